package smp

import (
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
)

// The checks in this file go by port numbers, and not by counts. Counts take the majority
// for the norm, so they fail when most switches have lost a cable. But a lost cable leaves
// an open port at each end, where other switches have that cable.

// ends is a switch and one that it has, or should have, cables to.
type ends struct{ from, to *vertex }

// keptPorts has the open ports of a switch at which the others of its side reach one neighbor.
type keptPorts map[ends][]*Port

// add finds the kept ports of a side. It reports false if the switches share no layout.
func (kept keptPorts) add(t *treeSurvey, side switchGraph, toward int) bool {
	type cable struct {
		num ibmad.PortNum
		to  *vertex
	}
	cablesOf := func(v *vertex) []cable {
		return lists.Map(t.portsToward(v, toward), func(p *Port) cable { return cable{p.Num, t.of[p.Peer.Node]} })
	}
	votes, usual := map[cable]int{}, map[ibmad.PortNum]cable{}
	for _, v := range side {
		for _, c := range cablesOf(v) {
			if votes[c]++; votes[c] > votes[usual[c.num]] {
				usual[c.num] = c
			}
		}
	}
	follow := side.those(func(v *vertex) bool {
		own := cablesOf(v)
		return !slices.ContainsFunc(own, func(c cable) bool { return usual[c.num] != c }) &&
			slices.ContainsFunc(own, func(c cable) bool { return votes[c] > 1 })
	})
	if 4*len(follow) < 3*len(side) {
		return false
	}
	for _, v := range follow {
		for _, p := range v.portsThat(t.isOpen) {
			if to := usual[p.Num].to; to != nil {
				kept[ends{v, to}] = append(kept[ends{v, to}], p)
			}
		}
	}
	return true
}

func (t *treeSurvey) leadsToward(p *Port, level int) bool {
	return p != nil && p.Peer != nil && t.of[p.Peer.Node] != nil && t.of[p.Peer.Node].level == level
}

func (t *treeSurvey) portsToward(v *vertex, level int) []*Port {
	return v.portsThat(func(p *Port) bool { return t.leadsToward(p, level) })
}

// skipped counts the open ports that lie between two of a switch's cables to one level.
func (t *treeSurvey) skipped(v *vertex, level int) (ports int) {
	open := v.portsThat(isFree)
	for _, run := range lists.Runs(open, func(before, p *Port) bool { return p.Num == before.Num+1 }) {
		if t.leadsToward(v.node.Port(run[0].Num-1), level) && t.leadsToward(v.node.Port(run[len(run)-1].Num+1), level) {
			ports += len(run)
		}
	}
	return ports
}

// gapsInLayout returns the cables that the port numbers show to be missing. Most blocks
// must have a layout, since the switches of a small one can agree by chance.
func (r *tier) gapsInLayout() (gaps []LinkGap) {
	tidy := 0
	for _, b := range r.blocks {
		kept := keptPorts{}
		if kept.add(r.treeSurvey, b.lower, r.level+1) && kept.add(r.treeSurvey, b.upper, r.level) {
			gaps, tidy = append(gaps, r.gapsAt(kept, b)...), tidy+1
		}
	}
	if !r.isRegular || 2*tidy <= len(r.blocks) {
		return nil
	}
	return gaps
}

// gapsAt returns the cables that a block has kept ports for. That takes kept ports at
// both ends, or skipped ports at both ends.
func (r *tier) gapsAt(kept keptPorts, b *block) (gaps []LinkGap) {
	lacks := map[*vertex]int{}
	for _, v := range b.lower {
		for _, u := range b.upper {
			near, far := kept[ends{v, u}], kept[ends{u, v}]
			if cables := max(len(near), len(far)); cables > 0 {
				gaps = append(gaps, LinkGap{From: v.node, To: u.node, Cables: cables, FromPorts: near, ToPorts: far})
				lacks[v], lacks[u] = lacks[v]+cables, lacks[u]+cables
			}
		}
	}
	// Skipped ports count only if the missing cables would fill them all.
	skips := map[*vertex]bool{}
	for v, cables := range lacks {
		skipped := r.skipped(v, 2*r.level+1-v.level)
		skips[v] = skipped > 0 && skipped <= cables
	}
	return slices.DeleteFunc(gaps, func(gap LinkGap) bool {
		v, u := r.of[gap.From], r.of[gap.To]
		atBothEnds := gap.FromPorts != nil && gap.ToPorts != nil
		isShown := skips[v] && skips[u] || atBothEnds && (skips[v] || skips[u] || lacks[v] < r.uplinks(v))
		hasRoom := lacks[v] <= v.freePorts() && lacks[u] <= u.freePorts() && v.looseEnds()+u.looseEnds() == 0
		return !isShown || !hasRoom || !r.isAsFullAsItsLike(v, b, gap)
	})
}

// isAsFullAsItsLike reports whether v is of the kind of the switches that have the
// missing cables, and serves about as much.
func (r *tier) isAsFullAsItsLike(v *vertex, b *block, gap LinkGap) bool {
	peers := b.lower.those(func(peer *vertex) bool {
		return peer != v && (gap.FromPorts == nil || peerAt(peer.node, gap.FromPorts[0].Num) == gap.To)
	})
	load, _ := mode(peers, (*vertex).load)
	return 4*v.load() >= 3*load && v.isLike(peers)
}

// addFromLayout records gaps of the layout. Each takes the place of what the counts
// showed for the same two switches.
func (r *tier) addFromLayout(gaps []LinkGap) {
	for _, own := range lists.Group(gaps, func(gap LinkGap) *Node { return gap.From }) {
		v := r.of[own[0].From]
		for _, gap := range own {
			gap.Level, gap.Toward, gap.Has, gap.Likely = r.level, r.level+1, r.uplinks(v), true
			if len(gap.FromPorts) < gap.Cables {
				gap.FromPorts = nil
			}
			if len(gap.ToPorts) < gap.Cables {
				gap.ToPorts = nil
			}
			r.mergeLink(gap)
		}
		isOwn := func(gap LinkGap) bool { return gap.From == v.node && gap.Toward == r.level+1 }
		usual := r.uplinks(v)
		for _, gap := range r.links {
			usual += gap.Cables * oneIf(isOwn(gap))
		}
		for i, gap := range r.links {
			if isOwn(gap) {
				r.links[i].Usual = max(gap.Usual, usual)
			}
		}
	}
}

func (r *tier) mergeLink(gap LinkGap) {
	i := slices.IndexFunc(r.links, func(known LinkGap) bool {
		return known.From == gap.To && known.To == gap.From ||
			known.From == gap.From && known.Toward == gap.Toward && (known.To == gap.To || known.To == nil)
	})
	switch {
	case i < 0:
		r.addLink(gap, nil, nil)
	case r.links[i].To == nil || r.links[i].Cables >= gap.Cables:
		r.links[i].Likely = true
	default:
		r.links = slices.Delete(r.links, i, i+1)
		r.addLink(gap, nil, nil)
	}
}

// isBuiltSmaller reports whether a switch has fewer uplinks in step with its fewer
// hosts, and neither it nor the switches that it should reach have skipped a port.
func (r *tier) isBuiltSmaller(v *vertex, n norm) bool {
	if v.load()*n.uplinks > n.load*r.uplinks(v) {
		return false
	}
	ports := r.portsToward(v, r.level+1)
	return int(ports[len(ports)-1].Num-ports[0].Num) == len(ports)-1 && !slices.ContainsFunc(n.model, func(b bundle) bool {
		return v.cablesWith(b.to) < b.cables && r.skipped(b.to, r.level) > 0
	})
}
