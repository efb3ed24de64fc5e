package dump

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/smp"
)

// box is a node that is drawn: a switch, a router, or a host on no switch.
type box struct {
	node      *smp.Node
	order     string
	id        int
	level     int // 0 for a leaf
	hosts     []*smp.Node
	neighbors []*box
}

// isAggregationNode tells a switch's built-in adapter for SHARP, which must not
// make a leaf of every switch.
func isAggregationNode(n *smp.Node) bool {
	p := n.Port(1)
	return p != nil && p.Peer != nil && p.Peer.Num == p.Peer.Node.NumPorts() && strings.HasSuffix(string(n.Description), "Aggregation Node")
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
func newBoxes(subnet *smp.Subnet) ([]*box, map[*smp.Node]*box) {
	var boxes []*box
	byNode := map[*smp.Node]*box{}
	for _, n := range subnet.Nodes {
		if !isFolded(n) {
			byNode[n] = &box{node: n, order: naturalOrder(n.Name()), level: -1}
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
			} else if next == nil && !isAggregationNode(p.Peer.Node) && !slices.Contains(b.hosts, p.Peer.Node) {
				b.hosts = append(b.hosts, p.Peer.Node)
			}
		}
	}
	slices.SortStableFunc(boxes, func(a, b *box) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.node.GUID, b.node.GUID))
	})
	setLevels(boxes)
	slices.SortStableFunc(boxes, func(a, b *box) int { return cmp.Compare(a.level, b.level) })
	for i, b := range boxes {
		b.id = i
	}
	return boxes, byNode
}

var digitRun = lazyPattern(`\d+`)

// naturalOrder returns a sort key by which leaf-9 comes before leaf-10.
func naturalOrder(name string) string {
	return digitRun().ReplaceAllStringFunc(name, func(digits string) string { return strings.Repeat("0", max(0, 8-len(digits))) + digits })
}

// setLevels gives each box its distance from the nearest leaf.
func setLevels(boxes []*box) {
	var queue []*box
	for _, b := range boxes {
		// A spine may have a few hosts too, such as those that manage the fabric.
		fuller := func(next *box) bool { return len(next.hosts) > 2*len(b.hosts) }
		if len(b.hosts) > 0 && !slices.ContainsFunc(b.neighbors, fuller) {
			b.level, queue = 0, append(queue, b)
		}
	}
	spread := func(queue []*box) {
		for ; len(queue) > 0; queue = queue[1:] {
			for _, next := range queue[0].neighbors {
				if next.level < 0 {
					next.level, queue = queue[0].level+1, append(queue, next)
				}
			}
		}
	}
	spread(queue)
	for _, b := range boxes {
		if b.level < 0 { // in a part with no hosts
			b.level = 0
			spread([]*box{b})
		}
	}
	var empty []*box
	for _, b := range boxes {
		if b.level == 2 && b.isCabledLikeALeaf() {
			empty = append(empty, b)
		}
	}
	for _, b := range empty {
		b.level = 0
	}
}

// isCabledLikeALeaf reports whether one leaf is cabled to all of b's neighbors.
// That tells a leaf with no hosts from a core switch.
func (b *box) isCabledLikeALeaf() bool {
	return slices.ContainsFunc(b.neighbors[0].neighbors, func(leaf *box) bool {
		return leaf.level == 0 && !slices.ContainsFunc(b.neighbors, func(spine *box) bool { return !slices.Contains(leaf.neighbors, spine) })
	})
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
