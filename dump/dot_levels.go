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
	hosts     []*smp.Node
	neighbors []*box
}

// isFolded reports whether n is a host that is drawn as part of its switch.
func isFolded(n *smp.Node) bool {
	if n.Type != smp.CA {
		return false
	}
	folded := false
	for p := range n.Ports() {
		if p.Peer != nil {
			if folded = p.Peer.Node.Type == smp.Switch; !folded {
				break
			}
		}
	}
	return folded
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
		for p := range b.node.Ports() {
			if p.Peer == nil {
				continue
			}
			if next := byNode[p.Peer.Node]; next != nil && next != b && !slices.Contains(b.neighbors, next) {
				b.neighbors = append(b.neighbors, next)
			} else if next == nil && !p.Peer.Node.IsAggregationNode() && !slices.Contains(b.hosts, p.Peer.Node) {
				b.hosts = append(b.hosts, p.Peer.Node)
			}
		}
	}
	for _, b := range boxes {
		if b.node.Type != smp.Switch && len(b.neighbors) > 0 { // a router stands above its switch
			b.level = levels.Of(b.neighbors[0].node) + 1
		}
	}
	slices.SortStableFunc(boxes, func(a, b *box) int {
		return cmp.Or(cmp.Compare(a.level, b.level), words.CompareNatural(a.node.Name(), b.node.Name()), cmp.Compare(a.node.GUID, b.node.GUID))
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
