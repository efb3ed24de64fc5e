package smp

import (
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/lists"
)

// cutOff returns all but the largest part of a subnet that has fallen apart, as a file can show it.
func (t *treeSurvey) cutOff() (cut []CutOff) {
	if len(t.graph) == 1 {
		return t.loneLeaf(t.graph[0])
	}
	joined := newPartition(len(t.graph))
	for _, v := range t.graph {
		for _, b := range v.bundles {
			joined.merge(v, b.to)
		}
	}
	parts := lists.Group(t.graph, joined.of)
	slices.SortStableFunc(parts, func(a, b []*vertex) int { return len(b) - len(a) })
	for _, part := range parts[min(1, len(parts)):] {
		cut = append(cut, CutOff{Switches: lists.Map(part, func(v *vertex) *Node { return v.node }), Likely: true})
	}
	return cut
}

// loneLeaf judges whether a subnet of one switch is what a leaf sees when it has lost all
// its uplinks. That takes a sign that the switch is a leaf, and a sign that the subnet was larger.
func (t *treeSurvey) loneLeaf(v *vertex) []CutOff {
	free := v.portsThat(isFree)
	if v.hosts == 0 || len(free) < 2 || v.looseEnds() > 0 {
		return nil
	}
	down := slices.DeleteFunc(slices.Clone(free), func(p *Port) bool { return !t.wentDown(p) })
	isCalledLeaf := strings.Contains(strings.ToLower(v.name), "leaf")
	isHalfFull := len(free) == v.hosts && int(free[0].Num) > v.hosts
	hasLostLIDs := 2*t.unusedLIDs() > int(t.subnet.MaxLID())
	lostLinks := len(down) >= 2 && (4*len(down) >= v.hosts || len(down) == len(free))
	likely := isCalledLeaf && (lostLinks || hasLostLIDs) || isHalfFull && 2*len(down) >= len(free)
	if !likely && (!isHalfFull || !hasLostLIDs) {
		return nil
	}
	return []CutOff{{Switches: []*Node{v.node}, Ports: down, Likely: likely}}
}

// unusedLIDs counts the LIDs below the highest that no port has. A subnet manager hands
// them out in a row, and keeps those of a port that is gone for its return.
func (t *treeSurvey) unusedLIDs() (unused int) {
	top := t.subnet.MaxLID()
	if top > 0 && len(t.graph) > 1 && t.graph[0].node.Switch.LinearFDBTop.IsUnicast() {
		top = max(top, t.graph[0].node.Switch.LinearFDBTop)
	}
	for lid := range top {
		if t.subnet.PortByLID(lid+1) == nil {
			unused++
		}
	}
	return unused
}
