package qos

import (
	"fmt"
	"iter"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// ErrUnsafe means that a plan could stop or deadlock the fabric: see [Plan.Hazards].
var ErrUnsafe = smp.ErrUnsafe

const overwritesRouted = "overwrites SL2VL tables that differ by input port, which a routing engine owns"

// hazards returns the harm that a change would do to the SLs in use and to those that
// are protected. Harm that today's tables do already is not blamed on the change,
// except for the SLs that a policy names.
func (r *review) hazards(s portKind, plan *Plan) []Finding {
	inUse, protected, named := plan.InUse, plan.Protected, plan.named
	if r.class == Port0 {
		named = 0 // it carries no data
	}
	r.eachMapping(func(pick func(*Tables) *Tables) { r.harm(pick(s.from), pick(r.to), inUse, protected, named) })
	if r.class == External && len(s.from.SL2VL) > 1 && !s.halfWritten(r.to.SL2VL[0]) {
		r.add(Routed, 0, overwritesRouted, sl2vlField)
	}
	return r.found
}

func (r *review) harm(from, to *Tables, inUse, protected, named SLSet) {
	var dropped, starved, preempted SLSet
	var merges []SLSet
	var starving Mapping
	for before, after := range mappings(from, to) {
		dropped |= after.On(ibmad.VL15) &^ (before.On(ibmad.VL15) &^ named)
		newly := to.starved(after)
		if from.weighted() {
			newly &^= from.starved(before) &^ named
		}
		for sl := range newly.All() {
			starving[sl] = after[sl]
		}
		starved |= newly
		preempted |= to.preempted(after, protected) &^ from.preempted(before, protected)
		merges = append(merges, merged(before, after, inUse)...)
	}

	remark := func(sls SLSet) string {
		switch seen := sls & inUse; seen {
		case sls:
			return " (in use)"
		case 0:
			return " (working today)"
		default:
			return fmt.Sprintf(" (working today, %s in use)", seen.named())
		}
	}
	dropped, starved = dropped&protected, starved&protected
	if dropped != 0 {
		r.add(Dropped, dropped, fmt.Sprintf("drops %s%s: VL 15 carries no data", dropped.named(), remark(dropped)),
			sl2vlField)
	}
	r.starved(starved, starving, remark(starved))
	r.preempted(preempted, remark(preempted))
	slices.Sort(merges)
	r.merges(slices.Compact(merges), "merges ", " (in use), which are apart today: that can deadlock")
}

// mappings yields the old and the new mapping for each input port, but no pair
// twice in a row. A port that cannot map SLs is taken to send them all on VL 0.
func mappings(from, to *Tables) iter.Seq2[Mapping, Mapping] {
	return func(yield func(before, after Mapping) bool) {
		if len(to.SL2VL) == 0 {
			yield(Mapping{}, Mapping{})
			return
		}
		for in := range max(len(from.SL2VL), len(to.SL2VL)) {
			before, after := from.mapping(in), to.mapping(in)
			repeated := in > 0 && before == from.mapping(in-1) && after == to.mapping(in-1)
			if !repeated && !yield(before, after) {
				return
			}
		}
	}
}

// inputAt returns the input port whose SL2VL table is written at a given step,
// of one for each input. The order starts after the output port and goes round.
// No routing engine's tables follow that order: see [portKind.halfWritten].
func inputAt(step, inputs int, out ibmad.PortNum) int { return (int(out) + 1 + step) % inputs }

// halfWritten reports whether the tables differ by input port only because an
// earlier run stopped among them: in the order of writing, some have the new
// mapping, and then all the rest have one old one. A routing engine's tables do
// not look like that, even if the new mapping is among them.
func (s portKind) halfWritten(want Mapping) bool {
	var rest []Mapping
	for step := range s.inputs {
		in := inputAt(step, s.inputs, s.out)
		if m := s.from.SL2VL[in]; (m != want || len(rest) > 0) && (in > 0 || !s.skipsPort0) {
			rest = append(rest, m)
		}
	}
	return len(compact(rest)) <= 1
}
