package smp

import (
	"cmp"
	"slices"

	"github.com/ibkit/ibkit/internal/words"
)

// Levels is the switches of a subnet, by their distance from the leaves.
type Levels struct {
	// Switches has the leaves first. Within a level they are in the order of their
	// names, with leaf-9 before leaf-10.
	Switches [][]*Node
	// IsTree says that at least four in five pairs of cabled switches are on
	// different levels. In a torus or a dragonfly every switch is a leaf.
	IsTree bool

	of map[*Node]int
}

// Of returns the level of a switch: 0 for a leaf, and -1 for any other node.
func (l Levels) Of(sw *Node) int {
	if level, ok := l.of[sw]; ok {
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

// Levels finds the levels from the cabling alone. A leaf is a switch with hosts.
// But a spine may have some hosts too, a leaf or a whole pod may have none yet, and
// aggregation nodes do not count.
func (s *Subnet) Levels() Levels {
	all := switchesByName(s)
	leaves := slices.DeleteFunc(slices.Clone(all), func(t *rankedSwitch) bool { return !t.isLeaf() })
	top := topLevel(all, leaves)
	measureFrom(all, leaves...)
	for _, t := range all {
		if t.level < 0 { // in a part with no hosts
			spread(t)
		}
	}
	var lowered []*rankedSwitch
	shared := make([]int, len(all))
	for _, t := range all {
		if t.level == 2 && t.isCabledLikeALeaf(shared) {
			lowered = append(lowered, t)
		}
	}
	for _, t := range lowered {
		t.level = 0
	}
	l := Levels{of: make(map[*Node]int, len(all))}
	for _, t := range all {
		if t.level > top { // down again, into a pod with no hosts
			t.level = max(2*top-t.level, 0)
		}
		for len(l.Switches) <= t.level {
			l.Switches = append(l.Switches, nil)
		}
		l.Switches[t.level], l.of[t.node] = append(l.Switches[t.level], t.node), t.level
	}
	within, pairs := 0, 0
	for _, t := range all {
		for _, next := range t.neighbors {
			pairs++
			if next.level == t.level {
				within++
			}
		}
	}
	l.IsTree = 5*within <= pairs
	return l
}

// rankedSwitch is a switch whose level is being found.
type rankedSwitch struct {
	node      *Node
	index     int
	name      string
	level     int
	hosts     int
	nearby    int // the hosts of its neighbors
	neighbors []*rankedSwitch
}

// switchesByName returns the switches in the order of their names.
func switchesByName(s *Subnet) (all []*rankedSwitch) {
	of := map[*Node]*rankedSwitch{}
	for sw := range s.Switches() {
		of[sw] = &rankedSwitch{node: sw, index: len(all), name: sw.Name()}
		all = append(all, of[sw])
	}
	for _, t := range all {
		for next := range t.node.Neighbors() {
			if of[next] != nil && next != t.node {
				t.neighbors = append(t.neighbors, of[next])
			} else if next.IsHost() {
				t.hosts++
			}
		}
		for _, next := range t.neighbors {
			next.nearby += t.hosts
		}
	}
	slices.SortStableFunc(all, func(a, b *rankedSwitch) int {
		return cmp.Or(words.CompareNatural(a.name, b.name), cmp.Compare(a.node.GUID, b.node.GUID))
	})
	return all
}

// isLeaf tells a leaf from a spine with hosts, which has far fewer than a neighbor,
// or no more than one and far more around it.
func (t *rankedSwitch) isLeaf() bool {
	return t.hosts > 0 && !slices.ContainsFunc(t.neighbors, func(next *rankedSwitch) bool {
		return next.hosts > 2*t.hosts || next.hosts >= t.hosts && t.nearby > 3*next.nearby
	})
}

// topLevel returns the level of a tree's roots, which is half the way from a leaf
// to the furthest other. A missing cable can lengthen that way, so it asks a few
// leaves. Up to three levels are believed even if no path needs them.
func topLevel(all, leaves []*rankedSwitch) int {
	if len(leaves) < 2 {
		return len(all)
	}
	const asked = 5
	var furthest [asked]int
	for i := range furthest {
		measureFrom(all, leaves[i*len(leaves)/asked])
		for _, leaf := range leaves {
			furthest[i] = max(furthest[i], leaf.level)
		}
	}
	slices.Sort(furthest[:])
	return max(2, (furthest[asked/2]+1)/2)
}

// measureFrom sets each level to the distance from the nearest start, or -1.
func measureFrom(all []*rankedSwitch, starts ...*rankedSwitch) {
	for _, t := range all {
		t.level = -1
	}
	spread(starts...)
}

func spread(starts ...*rankedSwitch) {
	for _, t := range starts {
		t.level = 0
	}
	for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
		for _, next := range queue[0].neighbors {
			if next.level < 0 {
				next.level, queue = queue[0].level+1, append(queue, next)
			}
		}
	}
}

// isCabledLikeALeaf reports whether one leaf is cabled to most of t's neighbors.
// That tells a leaf with no hosts from a core switch. It counts in shared, which has a
// zero for each switch before and after.
func (t *rankedSwitch) isCabledLikeALeaf(shared []int) (is bool) {
	for _, spine := range t.neighbors {
		for _, leaf := range spine.neighbors {
			if leaf.level == 0 {
				shared[leaf.index]++
				is = is || 3*shared[leaf.index] > 2*len(t.neighbors)
			}
		}
	}
	for _, spine := range t.neighbors {
		for _, leaf := range spine.neighbors {
			shared[leaf.index] = 0
		}
	}
	return is
}
