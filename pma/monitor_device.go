package pma

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// device is what a monitor keeps of one agent: a switch, or one port of a host.
type device struct {
	state deviceState
	end   *smp.Port
	lid   ibmad.LID  // the last that it was seen to have
	links []*history // the ports that have had a link, in order
	ports []*history // those of them that are watched
	agent agent

	goneAt    time.Time
	noFECTill time.Time // it answers, but not when asked for FEC counters
	fecMisses int

	// These belong to the sweep under way.
	results  []result // for each of the ports, or nil
	err      error    // why there are none
	verified bool     // its LID has been confirmed since the results came
}

// result is a reading, or why the port gave none.
type result struct {
	reading Reading
	err     error
}

// find returns where a port is among the links, or where it would be.
func (d *device) find(num ibmad.PortNum) (i int, found bool) {
	return slices.BinarySearchFunc(d.links, num, func(h *history, num ibmad.PortNum) int {
		return cmp.Compare(h.Port.Num, num)
	})
}

// reset drops the sweep's results, and forgets the agent's capabilities, which a restart of the
// node may change.
func (d *device) reset() {
	d.fail(nil)
	d.agent.probed = false
	d.agent.refused.Store(0)
}

func (d *device) markMoved() {
	for _, h := range d.ports {
		h.moved = true
	}
}

func (d *device) fail(err error) { d.results, d.err, d.verified = nil, err, false }

// isDue reports whether the sweep under way has yet to read the device.
func (d *device) isDue() bool {
	return d.results == nil && d.err == nil && d.state != gone && d.state != displaced && len(d.ports) > 0
}

// readCounters reads the watched ports.
func (d *device) readCounters(ctx context.Context, at *smp.Device, counters CounterSet) ([]result, error) {
	ports, results := make([]*smp.Port, len(d.ports)), make([]result, len(d.ports))
	for i, h := range d.ports {
		ports[i] = h.Port
	}
	s := settings{counters: counters}
	return results, at.EachPort(ctx, ports, func(i int) error {
		results[i].err = s.readPort(ctx, &d.agent, ports[i], false, &results[i].reading)
		return results[i].err
	})
}

// showsJump reports whether a counter has moved by more than its link allows.
func (d *device) showsJump(results []result) bool {
	for i, h := range d.ports {
		if h.compare(&results[i].reading).impossible != 0 {
			return true
		}
	}
	return false
}

// readFEC adds the FEC counters. They come last and may fail, because some agents
// claim them and then do not answer.
func (d *device) readFEC(ctx context.Context, at *smp.Device, fec CounterSet) {
	const firstPause, maxDoublings = 10 * time.Minute, 7

	if fec == 0 || !d.agent.caps.Has(CapRSFEC) || time.Now().Before(d.noFECTill) {
		return
	}
	err := at.Each(ctx, len(d.results), func(i int) error {
		// A link that is down has no speed but keeps its counts, so also read a port that has given them before.
		if h, r := d.ports[i], &d.results[i].reading; r.Port != nil && (h.Link.Speed >= smp.FDR || h.present&fec != 0) {
			return d.agent.read(ctx, r.Port.Num, fec, 0, &r.Counters)
		}
		return nil
	})
	switch {
	case err == nil:
		d.fecMisses = 0
	case ctx.Err() == nil:
		d.noFECTill = time.Now().Add(firstPause << min(d.fecMisses, maxDoublings))
		d.fecMisses++
	}
}

// readTicks adds the ticks to the readings. An agent that gave no answer is asked again in the next sweep.
func (d *device) readTicks(ctx context.Context) {
	d.agent.askedTick = d.agent.askedTick && d.agent.tickSettled
	for h, r := range d.readings() {
		r.Tick = d.agent.tick(ctx, r, h.Link)
	}
}

// readings yields each port that the sweep has a reading of.
func (d *device) readings() iter.Seq2[*history, *Reading] {
	return func(yield func(*history, *Reading) bool) {
		for i := range d.results {
			if r := &d.results[i]; r.err == nil && !yield(d.ports[i], &r.reading) {
				return
			}
		}
	}
}

// anyReading reports whether one of the sweep's readings passes a test.
func (d *device) anyReading(test func(*history, *Reading) bool) bool {
	for h, r := range d.readings() {
		if test(h, r) {
			return true
		}
	}
	return false
}

// beganToRefuse reports whether a port refuses a request that it answered last
// time, as another kind of device at its LID would.
func (d *device) beganToRefuse() bool {
	for i := range d.results {
		if d.results[i].err != nil && !d.ports[i].missed {
			return true
		}
	}
	return false
}

// settle ends the sweep, and adds the readings to the totals. It returns what was
// not read, unless the device is gone.
func (d *device) settle() (unread []*smp.NodeError) {
	switch {
	case d.state == gone:
		d.fail(ErrGone)
	case d.state == displaced && d.err == nil:
		d.fail(smp.ErrWrongNode)
	}
	if d.results == nil && d.state != gone && len(d.ports) > 0 {
		unread = append(unread, d.end.Errorf("%w", d.err))
	}
	for i, h := range d.ports {
		switch {
		case d.results == nil:
			h.miss(d.err)
		case d.results[i].err != nil:
			h.miss(d.results[i].err)
			unread = append(unread, h.Port.Errorf("%w", h.Err))
			d.agent.probed = false // its capabilities may have changed
		default:
			h.add(&d.results[i].reading)
		}
	}
	d.fail(nil)
	return unread
}
