package qos

import (
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// job is a change on its way to a port.
type job struct {
	Change
	written Parts
	failed  bool    // a table was not written, so the later ones are not sent
	later   []Parts // what is left once SL2VL is written

	// filled is what a Set for many input ports has put into the port's SL2VL tables.
	filled *Mapping
}

// writer carries out the changes to one device.
type writer struct {
	*device
	state *State
	inUse SLSet
	jobs  []*job
}

func (w *writer) run() {
	if err := w.verify(); err != nil {
		w.fail(w.end, err)
		return
	}
	w.each(len(w.jobs), func(i int) {
		j := w.jobs[i]
		// Without a limit, new tables could let the high one shut out the low one.
		if j.From.HighLimit == NoLimit {
			w.write(j, HighLimit)
		}
		order := j.order(w.inUse)
		at := slices.Index(order, SL2VL)
		w.write(j, order[:at]...)
		j.later = order[at+1:]
	})
	w.fillSwitch()
	w.each(len(w.jobs), func(i int) {
		j := w.jobs[i]
		w.write(j, SL2VL)
		w.write(j, j.later...)
		// Otherwise last, so that a port that does not take it still gets its tables.
		w.write(j, HighLimit)
	})
}

var orders = [][]Parts{
	{LowTable, HighTable, SL2VL}, {HighTable, LowTable, SL2VL},
	{LowTable, SL2VL, HighTable}, {HighTable, SL2VL, LowTable},
	{SL2VL, LowTable, HighTable}, {SL2VL, HighTable, LowTable},
}

// order returns an order of the three tables in which no SL in use is left
// without a weight between two of them, if there is one. Then a run that stops
// half way stops no traffic.
func (c *Change) order(inUse SLSet) []Parts {
	for _, order := range orders {
		if !c.stalls(order, inUse) {
			return order
		}
	}
	return orders[0]
}

func (c *Change) stalls(order []Parts, inUse SLSet) bool {
	between, mapped := *c.From, false
	for _, part := range order[:len(order)-1] {
		switch part {
		case LowTable:
			between.Low = c.To.Low
		case HighTable:
			between.High = c.To.High
		default:
			mapped = true
		}
		for before, after := range mappings(c.From, c.To) {
			m := before
			if mapped {
				m = after
			}
			if between.starved(m)&inUse&^c.From.starved(before)&^c.To.starved(after) != 0 {
				return true
			}
		}
	}
	return false
}

// write sends those of the parts that still differ, and stops at the first that fails.
func (w *writer) write(j *job, parts ...Parts) {
	for _, part := range parts {
		if j.failed || !(j.Parts &^ j.written).Has(part) {
			continue
		}
		var err error
		switch part {
		case LowTable:
			err = w.writeBlocks(j, smp.VLArbLowFirst, smp.VLArbLowSecond)
		case HighTable:
			err = w.writeBlocks(j, smp.VLArbHighFirst, smp.VLArbHighSecond)
		case SL2VL:
			err = w.writeMappings(j)
		default:
			err = w.writeHighLimit(j)
		}
		if j.failed = err != nil; j.failed {
			w.fail(j.Port, fmt.Errorf("%v: %w", part, err))
		} else {
			j.written |= part
		}
	}
}

func notTaken[T any](sent, got T) error {
	return fmt.Errorf("%w: sent %v, the port has %v", ErrNotTaken, sent, got)
}

func (w *writer) writeBlocks(j *job, parts ...smp.VLArbPart) error {
	for _, part := range parts {
		want := j.To.entries(part)
		if slices.Equal(want, j.From.entries(part)) {
			continue
		}
		block, _ := j.To.Block(part)
		reply, err := set(w.device, arbitrationModifier(j.Port, part), block)
		if err != nil {
			return err
		}
		if got := plain(reply)[:len(want)]; !slices.Equal(got, want) {
			return notTaken(want, got)
		}
	}
	return nil
}

func (w *writer) writeHighLimit(j *job) error {
	// All of PortInfo is written at once, and a subnet manager may have changed
	// any of it since the plan was made.
	now, err := get[smp.PortInfo](w.device, ibmad.Modifier(j.Port.Num))
	if err != nil || now.VLHighLimit == j.To.HighLimit {
		return err
	}
	info := now.Unchanged()
	info.VLHighLimit = j.To.HighLimit
	reply, err := set(w.device, ibmad.Modifier(j.Port.Num), info)
	if err == nil && reply.VLHighLimit != info.VLHighLimit {
		return notTaken(info.VLHighLimit, reply.VLHighLimit)
	}
	return err
}
