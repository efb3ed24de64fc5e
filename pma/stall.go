package pma

import (
	"context"
	"errors"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/mlxreg"
	"github.com/ibkit/ibkit/smp"
)

// PortSamplesControl describes an agent's sampling, and gives the unit of
// PortXmitWait (IBA 16.1.3.2). See [TickOf].
//
//ib:wire size=80 id=0x0010
type PortSamplesControl struct {
	OpCode                uint8         `ib:"0,8"`
	PortSelect            ibmad.PortNum `ib:"8,8"`
	Tick                  uint8         `ib:"16,8"` // the length of a tick in bytes, less one
	CounterWidth          uint8         `ib:"29,3"`
	CounterMask0          uint8         `ib:"34,3"`
	CounterMasks1to9      uint32        `ib:"37,27"`
	CounterMasks10to14    uint16        `ib:"65,15"`
	SampleMechanisms      uint8         `ib:"80,8"`
	SampleStatus          uint8         `ib:"94,2"`
	OptionMask            uint64        `ib:"96,64"`
	VendorMask            uint64        `ib:"160,64"`
	SampleStart           uint32        `ib:"224,32"`
	SampleInterval        uint32        `ib:"256,32"`
	Tag                   uint16        `ib:"288,16"`
	CounterSelects        [15]uint16    `ib:"304,240"`
	SamplesOnlyOptionMask uint64        `ib:"576,64"`
	reserved              [8]byte
}

// Tick is the time, in seconds, that one count of a port's PortXmitWait stands for.
// Zero means that the time is not known.
type Tick float64

// TickOf returns the tick of a port that runs at this width and speed.
//
// Devices differ in what they count, so only the two kinds that NVIDIA documents are
// known. With a Tick of 7 (Quantum and later), a count is the time that the port takes
// for 8 bytes. ConnectX adapters that report 7 are taken to count the same way. With a
// Tick of 31 (SwitchX and Switch-IB), a count is the time that one lane takes for 32 bytes.
func TickOf(node *smp.Node, link smp.Link, control PortSamplesControl) Tick {
	const ofPort, ofLane = 7, 31

	gbps := link.Gbps()
	if link.Speed <= smp.QDR {
		gbps *= 0.8 // these speeds are named for the signal, which has 10 bits to a byte
	}
	if gbps == 0 || !mlxreg.IsVendor(node.VendorID) {
		return 0
	}
	switch control.Tick {
	case ofPort:
		return Tick((ofPort + 1) * 8 / (gbps * 1e9))
	case ofLane:
		return Tick(float64((ofLane+1)*8*link.Width.Lanes()) / (gbps * 1e9))
	}
	return 0
}

// Stall is how long a port had data to send and could not send it, in one interval.
type Stall struct {
	Ticks uint64        // the growth of PortXmitWait
	Over  time.Duration // the interval

	// Known reports whether the ticks could be turned into time. If not, Time is zero.
	Known bool
	Time  time.Duration

	// AtLeast means that the counter was stuck or was cleared, so the port may have stalled for longer.
	AtLeast bool
}

// Stall turns the growth of PortXmitWait over an interval into time. The result is not
// Known if the tick is not, or if the time would be longer than the interval: the device
// then counts in some other unit. Zero ticks give a known time of zero, whatever the
// tick.
func (t Tick) Stall(ticks uint64, over time.Duration) Stall {
	// Link rates are nominal, and either reply may have been held up.
	const faster, longer = 1.1, 100 * time.Millisecond

	s := Stall{Ticks: ticks, Over: over, Known: ticks == 0}
	if seconds := float64(ticks) * float64(t); t > 0 && seconds <= faster*over.Seconds()+longer.Seconds() {
		s.Known, s.Time = true, min(time.Duration(seconds*float64(time.Second)), over)
	}
	return s
}

// Share returns the part of the interval for which the port was stalled, from 0 to 1,
// and false if that is not known.
func (s Stall) Share() (float64, bool) {
	if !s.Known || s.Over <= 0 {
		return 0, false
	}
	return float64(s.Time) / float64(s.Over), true
}

// StallSince returns how long the port was stalled since an earlier reading of it. It
// reports false if either reading lacks PortXmitWait. To get time as well as ticks,
// take the later reading with [WithTicks].
func (r *Reading) StallSince(earlier *Reading) (Stall, bool) {
	before, had := earlier.Counters.Get(PortXmitWait)
	now, has := r.Counters.Get(PortXmitWait)
	if !had || !has {
		return Stall{}, false
	}
	ticks, cleared := now.Count, now.Count < before.Count
	if !cleared {
		ticks -= before.Count
	}
	s := r.Tick.Stall(ticks, r.Time.Sub(earlier.Time))
	s.AtLeast = cleared || now.Stuck || now.Invalid
	return s, true
}

// tick returns the tick of a port that has been read, if the port has ever waited.
// The agent is asked once for all its ports, so calls must not overlap.
func (a *agent) tick(ctx context.Context, r *Reading, link smp.Link) Tick {
	if r.Counters.counts[PortXmitWait] == 0 || !mlxreg.IsVendor(r.Port.Node.VendorID) {
		return 0
	}
	if !a.askedTick {
		// The counters are good without a tick, so an agent that ignores the request costs only a short wait.
		brief, cancel := context.WithTimeout(ctx, shortWait)
		defer cancel()
		var control PortSamplesControl
		err := a.get(brief, r.Port.Num, &control)
		_, refused := errors.AsType[ibmad.Status](err)
		a.askedTick, a.tickSettled, a.tickCode = true, err == nil || refused, control.Tick
	}
	return TickOf(r.Port.Node, link, PortSamplesControl{Tick: a.tickCode})
}
