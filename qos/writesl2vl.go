package qos

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Bits of an SL2VL modifier that a switch with optimized programming knows
// (IBA 14.2.5.8). They take in port 0 only if it is enhanced.
const (
	allOutputs ibmad.Modifier = 1 << 16
	allInputs  ibmad.Modifier = 1 << 17
)

func hasShortForms(sw *smp.SwitchInfo) bool { return sw.OptimizedSL2VL&1 != 0 }

func (w *writer) optimized() bool {
	return w.Device.End.Node.Type == smp.Switch && hasShortForms(w.plan.state.switchInfo(w.Device.End.Node))
}

func (w *writer) setMapping(modifier ibmad.Modifier, m Mapping) error {
	table := smp.SL2VLTable{VLs: m}
	err := w.Set(modifier, &table)
	if err == nil && table.VLs != m {
		return notTaken(m, Mapping(table.VLs))
	}
	return err
}

// has returns what the port now has for an input port.
func (w *writer) has(j *job, in int) Mapping {
	if j.filled != nil && (in > 0 || w.plan.state.switchInfo(j.Port.Node).EnhancedPort0) {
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
func (w *writer) fillSwitch() error {
	if !w.optimized() {
		return nil
	}
	var common Mapping
	votes, mapped := map[Mapping]int{}, map[*smp.Port]*job{}
	for _, j := range w.jobs {
		if j.failed {
			return nil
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
		return nil
	}
	for p := range w.Device.End.Node.Ports() {
		if !w.tolerates(p, mapped[p], common) {
			return nil
		}
	}
	switch err := w.setMapping(allInputs|allOutputs, common); {
	case isRefusal(err): // it still gets the longer forms
		return nil
	case err != nil:
		return fmt.Errorf("%v: %w", SL2VL, err)
	}
	for _, j := range mapped {
		j.filled = &common
	}
	return nil
}

// tolerates reports whether a port may be given m for all its inputs. It may if it has
// m already. It also may if job j is about to write its SL2VL tables, and m puts the
// protected SLs on the same VLs as j will.
func (w *writer) tolerates(p *smp.Port, j *job, m Mapping) bool {
	if j != nil {
		for _, want := range j.To.SL2VL {
			for sl := range w.plan.Protected.All() {
				if want[sl] != m[sl] {
					return false
				}
			}
		}
		return true
	}
	if t, listed := w.plan.state.Ports[p]; listed {
		return t != nil && slices.Equal(t.SL2VL, []Mapping{m})
	}
	// The caller may have taken a live port out of the state, to leave it alone.
	if p.Num == 0 {
		return !w.plan.state.switchInfo(p.Node).EnhancedPort0
	}
	return p.Peer == nil && p.Info.State <= smp.StateDown
}
