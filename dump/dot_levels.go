package dump

import (
	"cmp"
	"slices"

	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// box is a node that is drawn: a switch, a router, or a host on no switch.
type box struct {
	node  *smp.Node
	id    int
	level int // 0 for a leaf
	hosts int
	lines []dotLine // to the boxes that come before it, and so stand no higher
}

// dotLine stands for the parallel cables to one box: the slow ones, or the others.
type dotLine struct {
	to     *box
	slow   bool
	cables int
}

// isFolded reports whether n is a host that is drawn as part of its switch.
func isFolded(n *smp.Node) (folded bool) {
	if n.Type != smp.CA {
		return false
	}
	for p := range n.Ports() {
		if p.Peer != nil && p.Peer.Node.Type != smp.Switch {
			return false
		}
		folded = folded || p.Peer != nil
	}
	return folded
}

// newBoxes returns the boxes of a subnet by level and pod, and by their nodes.
func newBoxes(subnet *smp.Subnet, levels smp.Levels) ([]*box, map[*smp.Node]*box) {
	var boxes, others []*box
	for level, switches := range levels.ByPod() {
		for _, sw := range switches {
			boxes = append(boxes, &box{node: sw, level: level})
		}
	}
	for _, n := range subnet.Nodes {
		if n.Type == smp.Switch || isFolded(n) {
			continue
		}
		b := &box{node: n}
		if neighbors := slices.Collect(n.Neighbors()); len(neighbors) > 0 { // a router stands above its switch
			b.level = levels.Of(neighbors[0]) + 1
		}
		others = append(others, b)
	}
	slices.SortStableFunc(others, func(a, b *box) int {
		return cmp.Or(words.CompareNatural(a.node.Name(), b.node.Name()), cmp.Compare(a.node.GUID, b.node.GUID))
	})
	boxes = append(boxes, others...)
	slices.SortStableFunc(boxes, func(a, b *box) int { return cmp.Compare(a.level, b.level) })
	byNode := make(map[*smp.Node]*box, len(boxes))
	for i, b := range boxes {
		b.id, byNode[b.node] = i, b
	}
	return boxes, byNode
}

// survey counts a box's hosts, and gathers its cables into lines.
func (d *drawing) survey(b *box) {
	var hosts []*smp.Node
	for p := range b.node.Ports() {
		if p.Peer == nil {
			continue
		}
		switch to := d.boxOf[p.Peer.Node]; {
		case to == nil && p.Peer.Node.IsHost() && !slices.Contains(hosts, p.Peer.Node):
			hosts = append(hosts, p.Peer.Node)
		case to != nil && isDrawnFrom(p, b, to):
			b.lines = append(b.lines, dotLine{to, d.slow[p], 1})
		}
	}
	order := func(l dotLine) int {
		if l.slow { // on top of the others
			return len(d.boxes) + l.to.id
		}
		return l.to.id
	}
	slices.SortFunc(b.lines, func(x, y dotLine) int { return order(x) - order(y) })
	merged := b.lines[:0]
	for _, l := range b.lines {
		if last := len(merged) - 1; last >= 0 && order(merged[last]) == order(l) {
			merged[last].cables++
		} else {
			merged = append(merged, l)
		}
	}
	b.hosts, b.lines = len(hosts), merged
}

// isDrawnFrom reports whether p, a port of the box from, is the end from which its cable is drawn.
func isDrawnFrom(p *smp.Port, from, to *box) bool {
	return to.id < from.id || to == from && p.Num < p.Peer.Num
}

// countLines counts the lines within a level, as in a torus, and between two, as in a tree.
func countLines(boxes []*box) (within, between int) {
	for _, b := range boxes {
		for _, l := range b.lines {
			if l.to.level != b.level {
				between++
			} else if l.to != b {
				within++
			}
		}
	}
	return within, between
}
