package smp

import (
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
)

// The checks in this file are for the switches that no family has a norm for.

// findWithoutUplinks finds the spines that have lost all their uplinks, and still serve their pod.
func (r *tier) findWithoutUplinks(below *tier) {
	all := r.graph.those(func(v *vertex) bool { return v.level == r.level && below.down[v.index] > 0 })
	hasNone := func(v *vertex) bool { return r.uplinks(v) == 0 }
	stranded := len(all.those(hasNone))
	if stranded == 0 || 2*stranded > len(all) || !r.isRegular {
		return
	}
	for _, pod := range below.blocks {
		peers := pod.upper.those(func(v *vertex) bool { return !hasNone(v) })
		usual, _ := mode(peers, r.uplinks)
		for _, v := range pod.upper.those(hasNone) {
			if usual == 0 || v.looseEnds() > 0 || v.freePorts() < usual || 2*below.down[v.index] <= pod.usualDown {
				continue
			}
			gap := LinkGap{From: v.node, Cables: usual, Usual: usual, Toward: r.level + 1}
			gap.Likely = 3*stranded <= len(all) && v.isLike(peers)
			r.addBundles(gap, r.uppersFor(peers, usual))
		}
	}
}

// uppersFor returns the uplinks that one more spine of a pod would have, or nil. They are
// those that its peers share, or else they lead to the switches that are short of cables.
func (r *tier) uppersFor(peers switchGraph, cables int) []bundle {
	targets := r.modelOf(peers)
	if len(peers) < 2 || slices.ContainsFunc(peers, func(v *vertex) bool { return !v.isWithin(targets) }) {
		targets = nil
		upper := r.graph.those(func(u *vertex) bool { return r.down[u.index] > 0 })
		usual, _ := mode(upper, func(u *vertex) int { return r.down[u.index] })
		for _, u := range upper.those(func(u *vertex) bool { return r.down[u.index] < usual }) {
			targets = append(targets, bundle{u, usual - r.down[u.index]})
		}
	}
	if countCables(targets) != cables || !haveRoom(targets) {
		return nil
	}
	return targets
}

func haveRoom(targets []bundle) bool {
	return !slices.ContainsFunc(targets, func(b bundle) bool { return b.to.freePorts() < b.cables })
}

// findWithoutDownlinks finds a spine that has lost all its cables down, and still has its
// uplinks. It belongs to the one pod that has a spine too few.
func (r *tier) findWithoutDownlinks() {
	idle := r.graph.those(func(v *vertex) bool {
		return v.level == r.level+1 && v.load() == 0 && v.cables > 0 && v.looseEnds() == 0
	})
	usual, _ := mode(r.blocks, func(b *block) int { return len(b.upper) })
	short := slices.DeleteFunc(slices.Clone(r.blocks), func(b *block) bool {
		return len(b.upper)+len(idle) != usual || r.uplinks(b.lower[0]) >= r.usual
	})
	if len(idle) == 0 || len(short) != 1 {
		return
	}
	pod := short[0]
	targets := pod.upper[0].bundlesTo(r.level)
	for _, v := range idle {
		if cables := countCables(targets); haveRoom(targets) && v.freePorts() >= cables {
			gap := LinkGap{From: v.node, Usual: cables, Toward: r.level}
			gap.Likely = v.isLike(pod.upper) && 2*v.cables >= pod.upper[0].cablesTo(r.level+2)
			r.addBundles(gap, targets)
		}
	}
}

// addBundles records a gap for each target, or one with no far end if there are none.
func (r *tier) addBundles(gap LinkGap, targets []bundle) {
	if targets == nil {
		r.addLink(gap, nil, nil)
	}
	level := r.of[gap.From].level
	for _, b := range targets {
		gap.To, gap.Cables = b.to.node, b.cables
		peers := r.graph.those(func(v *vertex) bool { return v.level == b.to.level })
		gap.ToPorts = b.to.portsThat(func(p *Port) bool {
			return r.isOpen(p) &&
				2*len(peers.those(func(v *vertex) bool { return r.leadsToward(v.node.Port(p.Num), level) })) >= len(peers)
		})
		if len(gap.ToPorts) != b.cables {
			gap.ToPorts = nil
		}
		r.addLink(gap, nil, nil)
	}
}

// findLopsided notes a switch that is one of a kind, such as a storage leaf, if it has
// equally many cables to all upper switches of its block but one.
func (r *tier) findLopsided(b *block) {
	if len(b.upper) < 4 {
		return
	}
	for _, alike := range lists.Group(b.lower, r.uplinks) {
		v := alike[0]
		if len(alike) > 1 || len(b.lower) < 3 || v.looseEnds() > 0 ||
			slices.ContainsFunc(r.links, func(gap LinkGap) bool { return gap.From == v.node || gap.To == v.node }) {
			continue
		}
		each, _ := mode(b.upper, v.cablesWith)
		odd := b.upper.those(func(u *vertex) bool { return v.cablesWith(u) != each })
		if len(odd) != 1 {
			continue
		}
		if cables := each - v.cablesWith(odd[0]); cables > 0 && haveRoom([]bundle{{v, cables}, {odd[0], cables}}) {
			gap := LinkGap{From: v.node, To: odd[0].node, Cables: cables, Toward: r.level + 1}
			gap.Has, gap.Usual = r.uplinks(v), r.uplinks(v)+cables
			r.addLink(gap, nil, b.upper)
		}
	}
}
