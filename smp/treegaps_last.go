package smp

import (
	"slices"
	"strings"
)

// lostAtTheEnd finds a lost leaf or spine that was the last of its row. Its ports look
// like spare ones, and it leaves no gap in the names. So it is reported only if the
// evidence fits exactly one switch.
func (t *treeSurvey) lostAtTheEnd(sides []side) []SwitchGap {
	if len(sides) == 0 {
		return nil
	}
	s := slices.MinFunc(sides, func(a, b side) int { return a.facing - b.facing })
	used := t.portsInUse(s)
	facing := used.numbers(facingUse)
	if len(s.switches) < 2 || len(facing) == 0 || s.inDirector || !used.isTidy() {
		return nil
	}
	var next []int
	for num := facing[len(facing)-1] + 1; used.at(num) == noUse && len(next) < s.parallel; num++ {
		next = append(next, num)
	}
	isSmallest := !slices.ContainsFunc(sides, func(other side) bool {
		return other.switches[0] != s.switches[0] && other.facing == s.facing
	})
	if len(next) < s.parallel || !isSmallest ||
		s.toward == 0 && !t.lacksLIDsOfALeaf() || s.toward == 1 && !t.isOneSpineShort(s, used) {
		return nil
	}
	return []SwitchGap{{Level: s.toward, Count: 1, Usual: s.facing + 1, Ports: s.portsAt(next), Likely: true}}
}

// lacksLIDsOfALeaf reports whether all leaves are equally full, and just as many LIDs are
// unused as one of them takes with all that is on it.
func (t *treeSurvey) lacksLIDsOfALeaf() bool {
	leaves := t.graph.those(func(v *vertex) bool { return v.level == 0 })
	lids, alike := mode(leaves, func(v *vertex) int {
		return 1 + len(v.portsThat(func(p *Port) bool { return p.Peer != nil && p.Peer.IsEndPort() }))
	})
	return alike == len(leaves) && lids > 2 && t.unusedLIDs() == lids
}

// isOneSpineShort reports whether one more spine would fill the leaves' last free
// ports, and make the tree non-blocking. If there is only one spine, its name must end
// in 1.
func (t *treeSurvey) isOneSpineShort(leaves side, used portUse) bool {
	uplinks := used.numbers(facingUse)
	if len(used.numbers(noUse)) != leaves.parallel || len(uplinks)+leaves.parallel != len(used.numbers(hostUse)) {
		return false
	}
	spines := leaves.switches[0].bundlesTo(1)
	return len(spines) > 1 || strings.HasSuffix(spines[0].to.node.ShortName(), "1") && spines[0].to.freePorts() == 0
}
