package smp

import (
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
)

// norm is what the switches that are like one another have.
type norm struct {
	*family
	peers   switchGraph
	near    switchGraph // the peers that have about the usual number of uplinks
	whole   switchGraph // those that have just that number
	uplinks int
	load    int  // the usual number of hosts and cables down
	backed  bool // switches outside the family have as many uplinks
	firm    bool // enough switches follow the norm to justify a warning
}

func (r *tier) findLinks() {
	inLayout := r.gapsInLayout()
	for _, f := range r.families {
		// Switches that are built with fewer uplinks are compared with each other.
		for _, smaller := range r.divide(f.block, r.compare(f, r.normOf(f, f.lower))) {
			r.compare(smaller, r.normOf(smaller, nil))
		}
		if f.isMain() {
			r.findThinUppers(f)
		}
	}
	r.addFromLayout(inLayout)
	r.findWithoutDownlinks()
	for _, b := range r.blocks {
		r.findLopsided(b)
	}
}

// normOf finds how many uplinks a family's members should have. The model can have more
// than any one member, as when 18 uplinks are spread in turn over 4 spines. A family of
// one or two, in a block of others, is compared with those.
func (r *tier) normOf(f *family, others switchGraph) norm {
	n := norm{family: f, peers: f.members, uplinks: countCables(f.model)}
	if len(f.members) <= 2 && len(others) > 2*len(f.members) {
		n.peers = others
	}
	usual, count := mode(n.peers, r.uplinks)
	outside := r.usualCount - len(n.peers.those(func(v *vertex) bool { return r.uplinks(v) == r.usual }))
	switch {
	case len(n.peers) > len(f.members):
		n.uplinks = usual
	case n.uplinks == r.usual && outside >= 2:
		n.backed = true
	case 2*count > len(n.peers):
		n.uplinks = usual
	default:
		n.uplinks = min(n.uplinks, slices.Max(lists.Map(n.peers, r.uplinks)))
	}
	n.near = n.peers.those(func(v *vertex) bool { return 4*abs(r.uplinks(v)-n.uplinks) <= n.uplinks })
	n.whole = n.peers.those(func(v *vertex) bool { return r.uplinks(v) == n.uplinks })
	more := n.peers.those(func(v *vertex) bool { return r.uplinks(v) > n.uplinks })
	n.firm = n.backed || len(n.near) >= 2 && 2*len(n.near) > len(n.peers) && len(n.whole) > 2*len(more)
	isCommon := f.isMain() || len(n.whole) >= 4 || n.uplinks == r.usual && r.usualCount >= 8
	n.firm = n.firm && isCommon && r.isRegular
	n.load, _ = mode(n.whole, (*vertex).load)
	return n
}

func abs(n int) int { return max(n, -n) }

// load counts what a switch's uplinks serve.
func (v *vertex) load() int {
	if v.level == 0 {
		return v.hosts
	}
	return v.hosts + v.cablesTo(v.level-1)
}

// compare records what each member lacks, and returns those that are built with fewer uplinks.
func (r *tier) compare(f *family, n norm) (smaller switchGraph) {
	for _, v := range f.members {
		has := r.uplinks(v)
		if has >= n.uplinks {
			continue
		}
		strength, short := r.weigh(v, n), n.uplinks-has-v.looseEnds()
		if strength == noEvidence {
			smaller = append(smaller, v)
		}
		if strength == noEvidence || short <= 0 || v.freePorts() < short {
			continue
		}
		gap := LinkGap{From: v.node, Usual: n.uplinks, Has: has, Toward: r.level + 1}
		targets := r.targets(v, n)
		if cables := countCables(targets); cables != short {
			if cables > 0 || !f.isMain() && f.hasRoom(short) {
				gap.Cables, gap.Likely = short, strength == strongEvidence && (cables > short || !f.isMain())
				r.addLink(gap, nil, nil)
			}
			continue
		}
		for _, b := range targets {
			gap.To, gap.Cables = b.to.node, b.cables
			gap.Likely = strength == strongEvidence && (n.backed || !f.manyLack(b.to, v.cablesWith(b.to)+b.cables))
			r.addLink(gap, n.peers, f.upper)
		}
	}
	return smaller
}

// targets returns the cables that could be the ones that v lacks.
func (r *tier) targets(v *vertex, n norm) (targets []bundle) {
	isClear := n.isMain() && countCables(n.model) == n.uplinks && v.isWithin(n.model)
	models := [][]bundle{n.model}
	if !isClear {
		if models = r.wholeModels(v, n); len(models) < 2 { // one may fit by chance
			return nil
		}
	}
	for _, b := range slices.Concat(models...) {
		lacks := b.cables - v.cablesWith(b.to)
		isShort := isClear || r.down[b.to.index]+lacks <= n.usualDown
		if lacks > 0 && isShort && b.to.freePorts() >= lacks && !slices.Contains(targets, bundle{b.to, lacks}) {
			targets = append(targets, bundle{b.to, lacks})
		}
	}
	return targets
}

// wholeModels returns the uplinks of the switches in v's block that have all of v's, and lack none.
func (r *tier) wholeModels(v *vertex, n norm) (models [][]bundle) {
	first := v.bundlesTo(r.level + 1)[0].to
	for _, b := range first.bundlesTo(r.level) {
		if r.uplinks(b.to) == n.uplinks && v.isWithin(b.to.bundles) {
			models = append(models, b.to.bundlesTo(r.level+1))
		}
	}
	return models
}

// isWithin reports whether a model has each of v's uplinks.
func (v *vertex) isWithin(model []bundle) bool {
	return !slices.ContainsFunc(v.bundles, func(own bundle) bool {
		return own.to.level > v.level &&
			!slices.ContainsFunc(model, func(b bundle) bool { return b.to == own.to && b.cables >= own.cables })
	})
}

// hasRoom reports whether the upper switches have free ports for so many cables.
func (b *block) hasRoom(cables int) bool {
	for _, u := range b.upper {
		cables -= u.freePorts()
	}
	return cables <= 0
}

// manyLack reports whether so many members have too few cables to a switch that they may be built that way.
func (f *family) manyLack(upper *vertex, cables int) bool {
	lacking := len(f.members.those(func(v *vertex) bool { return v.cablesWith(upper) < cables }))
	return lacking >= 2 && 3*lacking > len(f.members)
}

// findThinUppers finds the upper switches that have lost most of their cables, and so are not in the model.
func (r *tier) findThinUppers(f *family) {
	uppers := f.uppers()
	for _, u := range f.upper {
		lacking := f.members.those(func(v *vertex) bool { return v.cablesWith(u) == 0 && v.freePorts() >= f.parallel() })
		short := f.usualDown - r.down[u.index]
		if len(uppers) < 2 || slices.Contains(uppers, u) || len(lacking)*f.parallel() != short || u.freePorts() < short ||
			r.patternFollowedBy(u, uppers) == nil {
			continue
		}
		for _, v := range lacking {
			gap := LinkGap{From: u.node, To: v.node, Cables: f.parallel(), Toward: r.level}
			gap.Usual, gap.Has = f.usualDown, r.down[u.index]
			r.addLink(gap, uppers, f.members.those(func(v *vertex) bool { return v.cablesWith(u) > 0 }))
		}
	}
}
