package smp

import (
	"cmp"
	"slices"

	"github.com/ibkit/ibkit/internal/words"
)

// Levels is the switches of a subnet, from the leaves up.
type Levels struct {
	// Switches has the leaves first. Within a level they are in the order of their
	// names, with leaf-9 before leaf-10.
	Switches [][]*Node
	// IsTree says that at least four in five pairs of cabled switches are on different
	// levels. Cables among the top switches, as in Dragonfly+, do not count. In a subnet
	// that is no tree, such as a torus or a dragonfly, every switch with hosts is a leaf.
	IsTree bool

	subnet *Subnet
	of     map[*Node]int
}

// Of returns the level of a switch of any discovery, which is 0 for a leaf. It is -1 for a
// node that is no switch of the subnet.
func (l Levels) Of(sw *Node) int {
	if level, ok := l.of[l.subnet.OwnNode(sw)]; ok {
		return level
	}
	return -1
}

// Roots returns the switches that have no neighbor on a higher level.
func (l Levels) Roots() []*Node {
	return slices.DeleteFunc(slices.Concat(l.Switches...), func(sw *Node) bool {
		return slices.ContainsFunc(slices.Collect(sw.Neighbors()), func(next *Node) bool { return l.Of(next) > l.Of(sw) })
	})
}

// Levels finds the levels from the cabling, and not from names. A leaf is a switch with
// hosts. But a spine or a core may have some hosts too, a leaf or a whole pod may have
// none yet, and aggregation nodes do not count. A switch with hosts that is cabled
// straight to the cores is on the level of the spines.
func (s *Subnet) Levels() Levels {
	g := newSwitchGraph(s)
	l := Levels{IsTree: g.rank(), subnet: s, of: make(map[*Node]int, len(g))}
	for _, v := range g {
		for len(l.Switches) <= v.level {
			l.Switches = append(l.Switches, nil)
		}
		l.Switches[v.level], l.of[v.node] = append(l.Switches[v.level], v.node), v.level
	}
	return l
}

// switchGraph is the switches of a subnet, in the order of their names.
type switchGraph []*vertex

// vertex is a switch in a switchGraph.
type vertex struct {
	node    *Node
	index   int
	name    string
	level   int
	hosts   int
	cables  int // to other switches
	bundles []bundle
}

// bundle is the parallel cables to one other switch.
type bundle struct {
	to     *vertex
	cables int
}

const unranked = -1

func newSwitchGraph(s *Subnet) (g switchGraph) {
	of := map[*Node]*vertex{}
	for sw := range s.Switches() {
		of[sw] = &vertex{node: sw, name: sw.Name()}
		g = append(g, of[sw])
	}
	slices.SortStableFunc(g, func(a, b *vertex) int {
		return cmp.Or(words.CompareNatural(a.name, b.name), cmp.Compare(a.node.GUID, b.node.GUID))
	})
	for i, v := range g {
		v.index = i
	}
	place := make([]int, len(g)) // of each neighbor in the bundles of the switch at hand
	for _, v := range g {
		for p := range v.node.Ports() {
			switch {
			case p.Peer == nil || p.Peer.Node == v.node:
			case p.Peer.Node.IsHost():
				if isFirstCable(p.Peer) {
					v.hosts++
				}
			case of[p.Peer.Node] != nil:
				to := of[p.Peer.Node]
				if i := place[to.index]; i >= len(v.bundles) || v.bundles[i].to != to {
					place[to.index], v.bundles = len(v.bundles), append(v.bundles, bundle{to: to})
				}
				v.bundles[place[to.index]].cables++
				v.cables++
			}
		}
	}
	return g
}

// isFirstCable reports whether no lower port of an adapter leads to the same switch.
func isFirstCable(p *Port) bool {
	return !slices.ContainsFunc(p.Node.ports[:p.Num], func(lower *Port) bool {
		return lower != nil && lower.Peer != nil && lower.Peer.Node == p.Peer.Node
	})
}

// those returns the switches that fit.
func (g switchGraph) those(fit func(*vertex) bool) (some switchGraph) {
	for _, v := range g {
		if fit(v) {
			some = append(some, v)
		}
	}
	return some
}

// rank sets every switch's level, and reports whether the subnet is a tree.
func (g switchGraph) rank() (isTree bool) {
	g.rankAsTree()
	if isTree = g.isTree(); !isTree {
		g.unrank()
		spread(g.those(func(v *vertex) bool { return v.hosts > 0 }))
		g.rankHostless()
	}
	return isTree
}

func (g switchGraph) unrank() {
	for _, v := range g {
		v.level = unranked
	}
}

// rankHostless ranks each part that has no hosts from its first switch.
func (g switchGraph) rankHostless() {
	for _, v := range g {
		if v.level == unranked {
			spread(switchGraph{v})
		}
	}
}

// spread gives each unranked switch its distance from the nearest leaf.
func spread(leaves switchGraph) {
	for _, v := range leaves {
		v.level = 0
	}
	for len(leaves) > 0 {
		leaves = leaves.rankNeighbors(leaves[0].level + 1)
	}
}

// rankNeighbors puts the unranked neighbors of the switches on a level, and returns them.
func (g switchGraph) rankNeighbors(level int) (ranked switchGraph) {
	for _, v := range g {
		for _, b := range v.bundles {
			if b.to.level == unranked {
				b.to.level, ranked = level, append(ranked, b.to)
			}
		}
	}
	return ranked
}

func (g switchGraph) top() (level int) {
	for _, v := range g {
		level = max(level, v.level)
	}
	return level
}

func (g switchGraph) isTree() bool {
	within, pairs, top := 0, 0, g.top()
	for _, v := range g {
		for _, b := range v.bundles {
			switch {
			case b.to.level != v.level:
				pairs++
			case v.level < top || top == 0:
				pairs, within = pairs+1, within+1
			}
		}
	}
	return 5*within <= pairs
}

// partition divides switches into sets that can be merged. It is indexed by vertex.index.
type partition []int

func newPartition(size int) partition {
	p := make(partition, size)
	for i := range p {
		p[i] = i
	}
	return p
}

// of returns the number of a switch's set.
func (p partition) of(v *vertex) int {
	i := v.index
	for p[i] != i {
		p[i] = p[p[i]]
		i = p[i]
	}
	return i
}

func (p partition) merge(a, b *vertex) { p[p.of(a)] = p.of(b) }

// mergeBelow merges each switch with its neighbors on the level below.
func (p partition) mergeBelow(switches switchGraph) {
	for _, v := range switches {
		for _, b := range v.bundles {
			if b.to.level == v.level-1 {
				p.merge(v, b.to)
			}
		}
	}
}
