package smp

import (
	"cmp"
	"slices"

	"github.com/ibkit/ibkit/internal/words"
)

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
