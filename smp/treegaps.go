package smp

import (
	"cmp"
	"slices"
)

// TreeGaps is what a subnet lacks, judged from its own regularity.
type TreeGaps struct {
	Links    []LinkGap   // in the order of the names of their From
	Switches []SwitchGap // from the leaves up
	// CutOff has each set of switches from which no cable leads to the rest of the
	// subnet. If the subnet is one leaf that seems to have lost all its uplinks, it has that leaf.
	CutOff []CutOff
}

// LinkGap is one or more parallel cables that a switch lacks, and the switches like it have.
type LinkGap struct {
	From *Node
	To   *Node // nil if the cabling does not show which switch the cables should reach
	// Cables is how many are missing. Usual is how many cables the switches like From
	// have in all to the level of To, and Has is how many From has.
	Cables, Usual, Has int
	Level, Toward      int // the levels of From and of To

	// The ports that the cabling of the other switches points to. Each is nil, or has
	// one port for each cable.
	FromPorts, ToPorts []*Port

	Likely bool // false if the subnet may well be built that way
}

// SwitchGap is one or more switches that are missing with all their cables.
type SwitchGap struct {
	Level int
	Count int
	Usual int      // how many switches the neighbors would have on that level with them
	Names []string // what the numbering of the other switches leaves out, or nil
	Ports []*Port  // the ports of the neighbors that should lead to them

	Likely bool // false if the ports may well be spare
}

// CutOff is switches that have no way to the rest of the subnet.
type CutOff struct {
	Switches []*Node
	Ports    []*Port // that went down, if any are known
	Likely   bool    // false if it may well be a subnet of one switch
}

// TreeGaps compares each switch with those that are cabled like it. It needs no plan.
// A cable counts as missing only if both switches have a port for it with no link. A
// half-filled leaf, a smaller pod and a subnet with no regular shape lack nothing.
//
// wentDown reports whether a port has had a link, as its LinkDownedCounter shows. It may
// be nil. Such a port makes a gap that the cabling points to [LinkGap.Likely].
func (s *Subnet) TreeGaps(wentDown func(*Port) bool) TreeGaps {
	t := &treeSurvey{subnet: s, graph: newSwitchGraph(s), wentDown: wentDown, claimed: map[*Port]int{}}
	if wentDown == nil {
		t.wentDown = func(*Port) bool { return false }
	}
	isTree := t.graph.rank()
	t.of = make(map[*Node]*vertex, len(t.graph))
	for _, v := range t.graph {
		t.of[v.node] = v
	}
	var tiers []*tier
	for level := 0; isTree && level < t.graph.top(); level++ {
		tiers = append(tiers, t.newTier(level))
		tiers[level].findLinks()
		if level > 0 {
			tiers[level].findWithoutUplinks(tiers[level-1])
		}
	}
	if isTree {
		t.findLinksWithin(t.graph.top())
	} else {
		t.findLinksWithin(0)
	}
	slices.SortStableFunc(t.links, func(a, b LinkGap) int { return cmp.Compare(t.of[a.From].index, t.of[b.From].index) })
	return TreeGaps{Links: t.links, Switches: t.lostSwitches(tiers), CutOff: t.cutOff()}
}

// treeSurvey is the state of [Subnet.TreeGaps].
type treeSurvey struct {
	subnet   *Subnet
	graph    switchGraph
	of       map[*Node]*vertex
	wentDown func(*Port) bool
	links    []LinkGap
	claimed  map[*Port]int // by a missing cable: the level that it should lead to
}

// addLink records a gap, with the ports that the switches like each end point to.
func (t *treeSurvey) addLink(gap LinkGap, likeFrom, likeTo switchGraph) {
	from, to := t.of[gap.From], t.of[gap.To]
	gap.Level = from.level
	if to != nil && gap.FromPorts == nil {
		gap.FromPorts = t.likelyPorts(from, to, gap.Cables, likeFrom)
	}
	if to != nil && gap.ToPorts == nil {
		gap.ToPorts = t.likelyPorts(to, from, gap.Cables, likeTo)
	}
	t.claim(gap.FromPorts, gap.Toward)
	t.claim(gap.ToPorts, gap.Level)
	// A leaf's port also goes down when a host does, so both ends must have gone down.
	gap.Likely = gap.Likely ||
		slices.ContainsFunc(gap.FromPorts, t.wentDown) && slices.ContainsFunc(gap.ToPorts, t.wentDown)
	t.links = append(t.links, gap)
}

func (t *treeSurvey) claim(ports []*Port, toward int) {
	for _, p := range ports {
		t.claimed[p] = toward
	}
}

// isOpen reports whether a port has no link, and no gap accounts for it yet.
func (t *treeSurvey) isOpen(p *Port) bool {
	_, isClaimed := t.claimed[p]
	return p != nil && isFree(p) && !isClaimed
}

func (v *vertex) portsThat(fit func(*Port) bool) (ports []*Port) {
	for p := range v.node.Ports() {
		if p.Num != 0 && fit(p) {
			ports = append(ports, p)
		}
	}
	return ports
}

func (v *vertex) freePorts() int { return len(v.portsThat(isFree)) }

// looseEnds counts the links behind which nothing answered. Each may be a cable that seems to be missing.
func (v *vertex) looseEnds() int {
	return len(v.portsThat(func(p *Port) bool { return p.Peer == nil && !isFree(p) }))
}

// cablesWith counts the cables to one switch.
func (v *vertex) cablesWith(other *vertex) int {
	for _, b := range v.bundles {
		if b.to == other {
			return b.cables
		}
	}
	return 0
}

// bundlesTo returns the switch's cables to one level.
func (v *vertex) bundlesTo(level int) []bundle {
	return slices.DeleteFunc(slices.Clone(v.bundles), func(b bundle) bool { return b.to.level != level })
}

// mode returns the number that the most items have, and how many have it. Of two
// equally common numbers it takes the greater, since faults only take cables away.
func mode[T any](items []T, number func(T) int) (value, count int) {
	counts := map[int]int{}
	for _, item := range items {
		n := number(item)
		if counts[n]++; counts[n] > count || counts[n] == count && n > value {
			value, count = n, counts[n]
		}
	}
	return value, count
}
