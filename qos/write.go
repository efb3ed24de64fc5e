package qos

import (
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/smp"
)

// job is a change on its way to a port.
type job struct {
	Change
	written Parts
	failed  bool    // a table was not written, so the later ones are not sent
	later   []Parts // SL2VL, and what follows it

	// filled is what a Set for many input ports has put into the port's SL2VL tables.
	filled *Mapping
}

// writer carries out the changes to one device.
type writer struct {
	*smp.Sender
	plan *Plan
	jobs []*job
}

func (w *writer) run() error {
	if err := w.Verify(); err != nil {
		return err
	}
	err := w.eachJob(func(j *job) error {
		order := j.order(w.plan.Protected)
		at := slices.Index(order, SL2VL)
		j.later = order[at:]
		// While there is no limit, a new high table could shut out the low one, so the
		// limit goes first.
		if j.From.HighLimit == NoLimit {
			return w.write(j, slices.Concat([]Parts{HighLimit}, order[:at]))
		}
		return w.write(j, order[:at])
	})
	if err == nil {
		err = w.fillSwitch()
	}
	if err != nil {
		return err
	}
	// Otherwise the limit goes last, so that a port that does not take it still gets its tables.
	return w.eachJob(func(j *job) error { return w.write(j, slices.Concat(j.later, []Parts{HighLimit})) })
}

// eachJob calls do for each job that has not failed.
func (w *writer) eachJob(do func(*job) error) error {
	w.jobs = slices.DeleteFunc(w.jobs, func(j *job) bool { return j.failed })
	ports := lists.Map(w.jobs, func(j *job) *smp.Port { return j.Port })
	return w.EachPort(ports, func(i int) error {
		err := do(w.jobs[i])
		w.jobs[i].failed = err != nil
		return err
	})
}

var orders = [][]Parts{
	{LowTable, HighTable, SL2VL}, {HighTable, LowTable, SL2VL},
	{LowTable, SL2VL, HighTable}, {HighTable, SL2VL, LowTable},
	{SL2VL, LowTable, HighTable}, {SL2VL, HighTable, LowTable},
}

// order returns an order of the three tables in which no protected SL is left
// without a weight between two of them, if there is one. Then a run that stops
// half way stops no traffic.
func (c *Change) order(protected SLSet) []Parts {
	for _, order := range orders {
		if !c.stalls(order, protected) {
			return order
		}
	}
	return orders[0]
}

func (c *Change) stalls(order []Parts, protected SLSet) bool {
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
			if between.starved(m)&protected&^c.From.starved(before)&^c.To.starved(after) != 0 {
				return true
			}
		}
	}
	return false
}

// write sends those of the parts that still differ, and stops at the first that fails.
func (w *writer) write(j *job, parts []Parts) error {
	for _, part := range parts {
		if !(j.Parts &^ j.written).Has(part) {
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
		if err != nil {
			return fmt.Errorf("%v: %w", part, err)
		}
		j.written |= part
	}
	return nil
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
		if err := w.Set(arbitrationModifier(j.Port, part), &block); err != nil {
			return err
		}
		if got := plain(block)[:len(want)]; !slices.Equal(got, want) {
			return notTaken(want, got)
		}
	}
	return nil
}

func (w *writer) writeHighLimit(j *job) error {
	// All of PortInfo is written at once, and a subnet manager may have changed
	// any of it since the plan was made.
	var now smp.PortInfo
	if err := w.Get(ibmad.Modifier(j.Port.Num), &now); err != nil || now.VLHighLimit == j.To.HighLimit {
		return err
	}
	info := now.Unchanged()
	info.VLHighLimit = j.To.HighLimit
	err := w.Set(ibmad.Modifier(j.Port.Num), &info)
	if err == nil && info.VLHighLimit != j.To.HighLimit {
		return notTaken(j.To.HighLimit, info.VLHighLimit)
	}
	return err
}
