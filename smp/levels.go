package smp

import (
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
)

// Levels is the switches of a subnet, from the leaves up.
type Levels struct {
	// Switches has the leaves first. Within a level they are in the order of their
	// names, with leaf-9 before leaf-10.
	Switches [][]*Node
	// IsTree says that at least four in five pairs of cabled switches are on different
	// levels. Cables among the top switches, as in Dragonfly+, do not count. In a subnet
	// that is not a tree, such as a torus or a dragonfly, every switch with hosts is a leaf.
	IsTree bool

	subnet *Subnet
	of     map[*Node]int
	graph  switchGraph
}

// Of returns the level of a switch of any discovery, which is 0 for a leaf. It is -1 for a
// node that is not a switch of the subnet.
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

// ByPod returns the Switches in the order for a drawing: on each level, those of one pod
// stand together. Within a pod they are in the order of their names.
func (l Levels) ByPod() [][]*Node {
	var order switchGraph
	parts := newPartition(len(l.graph))
	for level := range l.graph.top() + 1 {
		added := l.graph.those(func(v *vertex) bool { return v.level == level })
		parts.mergeBelow(added)
		order = slices.Concat(lists.Group(append(order, added...), parts.of)...)
	}
	return order.byLevel()
}

// Levels finds the levels from the cabling, and not from names. A leaf is a switch with
// hosts. But a spine or a core may have some hosts too, a leaf or a whole pod may have
// none yet, and aggregation nodes do not count. A switch with hosts that is cabled
// straight to the cores is on the level of the spines.
func (s *Subnet) Levels() Levels {
	g := newSwitchGraph(s)
	l := Levels{IsTree: g.rank(), subnet: s, of: make(map[*Node]int, len(g)), graph: g}
	l.Switches = g.byLevel()
	for _, v := range g {
		l.of[v.node] = v.level
	}
	return l
}

func (g switchGraph) byLevel() (levels [][]*Node) {
	for _, v := range g {
		for len(levels) <= v.level {
			levels = append(levels, nil)
		}
		levels[v.level] = append(levels[v.level], v.node)
	}
	return levels
}
