package pma

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/smp"
)

// device is what a monitor keeps of one agent: a switch, or one port of a host.
type device struct {
	end   *smp.Port
	lid   ibmad.LID  // the last that it was seen to have
	ports []*history // in order
	agent agent

	presence  presence
	goneAt    time.Time
	displaced bool      // another device has its LID
	silent    bool      // it did not answer when it was last asked
	lookedFor bool      // a look has found it since it was last asked
	noFECTill time.Time // it answers, but not when asked for FEC counters
	fecMisses int

	// The sweep under way.
	readings  []result // for each of the ports
	err       error
	checked   bool // it has been seen to have its LID since the readings
	stirred   bool // it has begun to fail, or a hidden one has come back
	lookAlike bool // its readings and another's could be each other's

	failure error // err of the last sweep
}

// find returns where a port is among the ports, or where it would be.
func (d *device) find(num ibmad.PortNum) (i int, found bool) {
	return slices.BinarySearchFunc(d.ports, num, func(h *history, num ibmad.PortNum) int { return cmp.Compare(h.Port.Num, num) })
}

// restart drops the sweep's readings, and what a new start of the node may change.
func (d *device) restart() {
	d.readings, d.err, d.agent.probed, d.silent = nil, nil, false, false
	d.agent.refused.Store(0)
}

func (d *device) markMoved() {
	for _, h := range d.ports {
		h.moved = true
	}
}

func (d *device) fail(err error) { d.readings, d.err, d.checked = nil, err, false }

// displace stops the reading of a device until a look has found it.
func (d *device) displace(err error) {
	d.fail(err)
	d.displaced = true
}

// isDue reports whether the sweep under way has yet to read the device.
func (d *device) isDue() bool {
	return d.readings == nil && d.err == nil && d.presence != gone && len(d.ports) > 0
}

// read makes the visit, and keeps its results.
func (d *device) read(ctx context.Context, v *visit, fec CounterSet) {
	// Long enough for one attempt. A look that finds the device grants it them all.
	const patience = 300 * time.Millisecond

	if d.silent && !d.lookedFor {
		brief, cancel := context.WithTimeout(ctx, patience)
		if v.prepare(brief); errors.Is(v.failure, context.DeadlineExceeded) {
			v.failure = fmt.Errorf("LID %d: still %w", d.lid, ibmad.ErrTimeout)
		}
		cancel()
	}
	results := v.read(ctx)
	if v.failure == nil && d.showsJump(results) {
		results = v.read(ctx) // one garbled reply would stay in a total for good
	}
	if v.failure == nil {
		d.readFEC(ctx, fec, results)
	}
	if ctx.Err() != nil {
		return
	}
	silent := errors.Is(v.failure, ibmad.ErrTimeout) && !errors.Is(v.failure, ErrUnknownSL)
	if v.failure == nil {
		d.stirred = d.silent && d.presence == hidden
	} else { // the reading that is missing may be the one that shows a trade of LIDs
		d.stirred = silent && !d.silent || d.failure == nil
	}
	d.silent, d.lookedFor = silent || d.silent && v.failure != nil, false
	if v.failure != nil {
		d.fail(v.failure)
		d.agent.probed = false
		return
	}
	d.readings = results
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
func (d *device) readFEC(ctx context.Context, fec CounterSet, results []result) {
	const firstPause, maxDoublings = 10 * time.Minute, 7

	if fec == 0 || !d.agent.caps.Has(CapRSFEC) || time.Now().Before(d.noFECTill) {
		return
	}
	err := fanout.Each(ctx, len(results), fanout.PerDevice, func(i int) error {
		// A link that is down has no speed, and keeps its counts.
		if h, r := d.ports[i], &results[i].reading; r.Port != nil && (h.Link.Speed >= smp.FDR || h.present&fec != 0) {
			return d.agent.read(ctx, r.Port.Num, fec, &r.Counters)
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

// readPorts yields each port that the sweep has a reading of.
func (d *device) readPorts() iter.Seq2[*history, *Reading] {
	return func(yield func(*history, *Reading) bool) {
		for i := range d.readings {
			if r := &d.readings[i]; r.err == nil && !yield(d.ports[i], &r.reading) {
				return
			}
		}
	}
}

// showsChange reports whether the sweep has shown that the last look is out of date.
func (d *device) showsChange() bool {
	for h, r := range d.readPorts() {
		if h.showsLinkChange(r) {
			return true
		}
	}
	return d.stirred
}

// isSuspect reports whether its LID must be checked before its readings are
// believed, or before it is sent a clear.
func (d *device) isSuspect(clearsStuck bool) bool {
	if d.checked {
		return false
	}
	for i := range d.readings {
		// Another kind of device refuses what this one has answered.
		if d.readings[i].err != nil && !d.ports[i].missed {
			return true
		}
	}
	for h, r := range d.readPorts() {
		if d.presence == hidden || d.lookAlike || h.isSuspect(r) || clearsStuck && r.Counters.stuck&^FECCounters != 0 {
			return true
		}
	}
	return false
}

// settle ends the sweep, and adds the readings to the totals.
func (d *device) settle() {
	if d.presence == gone {
		d.fail(ErrGone)
	}
	for i, h := range d.ports {
		switch {
		case d.readings == nil:
			h.miss(d.err)
		case d.readings[i].err != nil:
			h.miss(d.readings[i].err.Err)
			d.agent.probed = false // it may not have what it had
		default:
			h.add(&d.readings[i].reading)
		}
	}
	d.failure, d.readings, d.err, d.checked, d.stirred = d.err, nil, nil, false, false
}
