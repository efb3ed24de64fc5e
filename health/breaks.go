package health

import (
	"cmp"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/smp"
)

// behind identifies the cause that some ports with no peer have in common. One field is
// set.
type behind struct {
	node  ibmad.GUID    // as the SA remembers it
	cable [2]ibmad.GUID // between two nodes that are both there
	host  *smp.Port     // the host on this port
	slot  slot          // a switch that the SA does not remember
}

// slot tells apart the switches that are missing from a tree. The neighbors of a
// missing switch are all on even levels or all on odd ones, and each neighbor has its
// cables in the same order.
type slot struct {
	side, nth int
	pod       *smp.Node // for a leaf: the first switch of its pod
}

// fabricBreak is the ports that have no peer because of one fault.
type fabricBreak struct {
	ports   []*smp.Port
	node    *smp.Node // the node behind the ports, if the SA knows it
	isCable bool      // the ports are the ends of one cable
}

// breaks divides ports without a peer by the node or cable that has failed. Where the
// SA does not remember, it goes by the cabling of the other switches. That decides
// only which ports share a finding.
func (f *Facts) breaks(ports []*smp.Port) (all []fabricBreak) {
	if len(ports) == 0 {
		return nil
	}
	ports = slices.SortedFunc(slices.Values(ports), comparePorts)
	cabling := newCablingPattern(f.Subnet)
	causes, unknown := map[*smp.Port]behind{}, map[*smp.Node][]*smp.Port{}
	for _, p := range ports {
		switch far := f.Lost[p]; {
		case far != nil && f.Subnet.NodeByGUID(far.GUID) != nil:
			causes[p] = cableBetween(p.Node, far)
		case far != nil:
			causes[p] = behind{node: far.GUID}
		case cabling.leadsToHost(p, ports):
			causes[p] = behind{host: p}
		default:
			unknown[p.Node] = append(unknown[p.Node], p)
		}
	}
	for sw, own := range unknown {
		if other := cabling.lacksCableTo(sw, unknown); other != nil && cabling.lacksCableTo(other, unknown) == sw {
			for _, p := range own {
				causes[p] = cableBetween(sw, other)
			}
		}
	}
	// The SA may remember a switch at only some of its cables.
	slots, named, before := map[*smp.Port]slot{}, map[slot]behind{}, map[[2]*smp.Node]int{}
	for _, p := range ports {
		cause, known := causes[p]
		if !known || cause.node != 0 && f.Lost[p].Type == smp.Switch {
			pod := cabling.podBelow(p)
			way := [2]*smp.Node{p.Node, pod}
			slots[p] = slot{cabling.side(p.Node), before[way] / cabling.parallel(p.Node), pod}
			before[way]++
			named[slots[p]] = cmp.Or(named[slots[p]], cause)
		}
	}
	causeOf := func(p *smp.Port) behind { return cmp.Or(causes[p], named[slots[p]], behind{slot: slots[p]}) }
	for _, group := range lists.Group(ports, causeOf) {
		b := fabricBreak{ports: group, isCable: causeOf(group[0]).cable[1] != 0}
		for _, p := range group {
			if !b.isCable {
				b.node = cmp.Or(b.node, f.Lost[p])
			}
		}
		all = append(all, b)
	}
	return all
}

func cableBetween(a, b *smp.Node) behind {
	return behind{cable: [2]ibmad.GUID{min(a.GUID, b.GUID), max(a.GUID, b.GUID)}}
}

// cablingPattern is how a subnet's switches are cabled where nothing is missing.
type cablingPattern struct {
	smp.Levels
	cables map[*smp.Node]map[*smp.Node]int // from each switch to each other
	pods   map[*smp.Node]*smp.Node         // the first switch of each switch's pod
}

func newCablingPattern(subnet *smp.Subnet) cablingPattern {
	c := cablingPattern{subnet.Levels(), map[*smp.Node]map[*smp.Node]int{}, map[*smp.Node]*smp.Node{}}
	for sw := range subnet.Switches() {
		c.cables[sw] = map[*smp.Node]int{}
		for p := range sw.Ports() {
			if p.Peer != nil && p.Peer.Node.Type == smp.Switch {
				c.cables[sw][p.Peer.Node]++
			}
		}
	}
	for sw := range subnet.Switches() {
		c.joinPod(sw, sw)
	}
	return c
}

func (c cablingPattern) joinPod(sw, first *smp.Node) {
	if c.Of(sw) > 1 || c.pods[sw] != nil {
		return
	}
	c.pods[sw] = first
	for next := range c.cables[sw] {
		c.joinPod(next, first)
	}
}

// podBelow returns the pod of the leaf that a port should lead to, or nil if the same
// port of the other switches on its level mostly leads elsewhere.
func (c cablingPattern) podBelow(p *smp.Port) *smp.Node {
	if !c.IsTree || c.Of(p.Node) != 1 || len(c.Switches) < 3 {
		return nil
	}
	votes := 0
	for _, sw := range c.Switches[1] {
		if same := sw.Port(p.Num); same != nil && same.Peer != nil {
			votes += 1 - c.Of(same.Peer.Node) // for a leaf, against a core
		}
	}
	if votes <= 0 {
		return nil
	}
	return c.pods[p.Node]
}

func (c cablingPattern) side(sw *smp.Node) int {
	if !c.IsTree {
		return 0
	}
	return c.Of(sw) % 2
}

// parallel returns how many cables a switch has to a neighbour that lacks none.
func (c cablingPattern) parallel(sw *smp.Node) int {
	most := 1
	for _, n := range c.cables[sw] {
		most = max(most, n)
	}
	return most
}

// leadsToHost guesses whether a port leads to a host, from the same port of the other
// switches on its level. A port that is in broken, which is sorted, counts as a cable
// to a switch.
func (c cablingPattern) leadsToHost(p *smp.Port, broken []*smp.Port) bool {
	level, votes := c.Of(p.Node), 0
	if level < 0 {
		return true
	}
	for _, sw := range c.Switches[level] {
		switch same := sw.Port(p.Num); {
		case same == nil || same == p:
		case same.Peer != nil && same.Peer.Node.Type != smp.Switch:
			votes++
		case same.Peer != nil:
			votes--
		default:
			if _, isBroken := slices.BinarySearchFunc(broken, same, comparePorts); isBroken {
				votes--
			}
		}
	}
	return votes > 0 || votes == 0 && level == 0
}

// lacksCableTo returns the switch at which a switch's broken cables end, if only one
// fits: it has as many broken ports, and fewer cables to this one than is usual.
func (c cablingPattern) lacksCableTo(sw *smp.Node, broken map[*smp.Node][]*smp.Port) (found *smp.Node) {
	usual := c.parallel(sw)
	for other := range broken {
		if other == sw || c.cables[sw][other] >= usual || c.IsTree && c.side(other) == c.side(sw) {
			continue
		}
		if found != nil {
			return nil
		}
		found = other
	}
	if len(broken[found]) != len(broken[sw]) {
		return nil
	}
	return found
}
