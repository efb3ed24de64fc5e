package dump

import (
	"cmp"
	"slices"

	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// box is a node that is drawn: a switch, a router, or a host on no switch.
type box struct {
	node      *smp.Node
	id        int
	level     int // 0 for a leaf
	hosts     int
	neighbors []*box
}

// isFolded reports whether n is a host that is drawn as part of its switch.
func isFolded(n *smp.Node) bool {
	if n.Type != smp.CA {
		return false
	}
	neighbors := slices.Collect(n.Neighbors())
	return len(neighbors) > 0 &&
		!slices.ContainsFunc(neighbors, func(next *smp.Node) bool { return next.Type != smp.Switch })
}

// newBoxes returns the boxes of a subnet by level and name, and by their nodes.
func newBoxes(subnet *smp.Subnet, levels smp.Levels) ([]*box, map[*smp.Node]*box) {
	var boxes []*box
	byNode := map[*smp.Node]*box{}
	for _, n := range subnet.Nodes {
		if !isFolded(n) {
			byNode[n] = &box{node: n, level: max(levels.Of(n), 0)}
			boxes = append(boxes, byNode[n])
		}
	}
	for _, b := range boxes {
		for n := range b.node.Neighbors() {
			if next := byNode[n]; next != nil && next != b {
				b.neighbors = append(b.neighbors, next)
			} else if next == nil && n.IsHost() {
				b.hosts++
			}
		}
		if b.node.Type != smp.Switch && len(b.neighbors) > 0 { // a router stands above its switch
			b.level = levels.Of(b.neighbors[0].node) + 1
		}
	}
	slices.SortStableFunc(boxes, func(a, b *box) int {
		return cmp.Or(cmp.Compare(a.level, b.level), words.CompareNatural(a.node.Name(), b.node.Name()),
			cmp.Compare(a.node.GUID, b.node.GUID))
	})
	for i, b := range boxes {
		b.id = i
	}
	return boxes, byNode
}

// countCables counts the pairs of cabled boxes within a level, as in a torus,
// and between two, as in a tree.
func countCables(boxes []*box) (within, between int) {
	for _, b := range boxes {
		for _, next := range b.neighbors {
			if next.level == b.level {
				within++
			} else {
				between++
			}
		}
	}
	return within / 2, between / 2
}
