package qos

import (
	"errors"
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
		// Last, so that a port that does not take it still gets its tables.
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

// write sends those of the parts that differ, and stops at the first that fails.
func (w *writer) write(j *job, parts ...Parts) {
	for _, part := range parts {
		if j.failed || !j.Parts.Has(part) {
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
	// Zero should mean "no change" here too, but ibsim stores it.
	info.OperationalVLs = now.OperationalVLs
	reply, err := set(w.device, ibmad.Modifier(j.Port.Num), info)
	if err == nil && reply.VLHighLimit != info.VLHighLimit {
		return notTaken(info.VLHighLimit, reply.VLHighLimit)
	}
	return err
}

// Bits of an SL2VL modifier that a switch with optimized programming knows
// (IBA 14.2.5.8). They take in port 0 only if it is enhanced.
const (
	allOutputs ibmad.Modifier = 1 << 16
	allInputs  ibmad.Modifier = 1 << 17
)

func (w *writer) optimized() bool {
	return w.end.Node.Type == smp.Switch && w.state.switchInfo(w.end.Node).OptimizedSL2VL&1 != 0
}

func (w *writer) setMapping(modifier ibmad.Modifier, m Mapping) error {
	reply, err := set(w.device, modifier, smp.SL2VLTable{VLs: m})
	if err == nil && reply.VLs != m {
		return notTaken(m, Mapping(reply.VLs))
	}
	return err
}

// has returns what the port now has for an input port.
func (w *writer) has(j *job, in int) Mapping {
	if j.filled != nil && (in > 0 || w.state.switchInfo(j.Port.Node).EnhancedPort0) {
		return *j.filled
	}
	return j.From.mapping(in)
}

func (w *writer) writeMappings(j *job) error {
	n := inputs(j.Port)
	if common := j.To.mapping(n - 1); w.optimized() {
		pending := 0
		for in := 1; in < n; in++ {
			if w.has(j, in) != common {
				pending++
			}
		}
		if pending > 1 {
			// A switch that refuses the short form still gets the long one.
			if err := w.setMapping(allInputs|mappingModifier(j.Port, 0), common); err == nil {
				j.filled = &common
			} else if !isRefusal(err) {
				return err
			}
		}
	}
	for step := range n {
		in := inputAt(step, n, j.Port.Num)
		if want := j.To.mapping(in); w.has(j, in) != want {
			if err := w.setMapping(mappingModifier(j.Port, in), want); err != nil {
				return err
			}
		}
	}
	return nil
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[ibmad.Status](err)
	return refused
}

// fillSwitch gives all ports of a switch the mapping that most of them want, in
// one Set, if that saves Sets and can harm none of the others.
func (w *writer) fillSwitch() {
	if !w.optimized() {
		return
	}
	var common Mapping
	votes, mapped := map[Mapping]int{}, map[*smp.Port]*job{}
	for _, j := range w.jobs {
		if j.failed {
			return
		}
		if j.Parts.Has(SL2VL) {
			mapped[j.Port] = j
			m := j.To.mapping(inputs(j.Port) - 1)
			if votes[m]++; votes[m] > votes[common] {
				common = m
			}
		}
	}
	if votes[common] < 2 {
		return
	}
	for p := range w.end.Node.Ports() {
		if !w.tolerates(p, mapped[p], common) {
			return
		}
	}
	err := w.setMapping(allInputs|allOutputs, common)
	for _, j := range mapped {
		if err == nil {
			j.filled = &common
		} else if !isRefusal(err) {
			j.failed = true
			w.fail(j.Port, fmt.Errorf("%v: %w", SL2VL, err))
		}
	}
}

// tolerates reports whether a port may be given m for all its inputs. One that
// has it already may. So may one whose SL2VL is about to be written, by j, if
// until then the SLs in use are on their right VLs.
func (w *writer) tolerates(p *smp.Port, j *job, m Mapping) bool {
	if j != nil {
		for _, want := range j.To.SL2VL {
			for sl := range w.inUse.All() {
				if want[sl] != m[sl] {
					return false
				}
			}
		}
		return true
	}
	if t, listed := w.state.Ports[p]; listed {
		return t != nil && slices.Equal(t.SL2VL, []Mapping{m})
	}
	// The caller may have taken a live port out of the state, to leave it alone.
	if p.Num == 0 {
		return !w.state.switchInfo(p.Node).EnhancedPort0
	}
	return p.Peer == nil && p.Info.State <= smp.StateDown
}
