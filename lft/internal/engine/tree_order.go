package engine

import (
	"cmp"
	"iter"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// heads returns the switches by how well each would head the order. The leaves come
// first, and within a level those with the most ways to a root. Of those, the one with
// the fewest hosts has the most room for the paths that must turn at the head.
func (ls levels) heads(g *graph.Graph) []int32 {
	all, ways := allSwitches(g), make([]int64, len(g.Switches))
	slices.SortStableFunc(all, func(a, b int32) int { return cmp.Compare(ls[b], ls[a]) })
	for _, sw := range all {
		for _, l := range g.Switches[sw].Links {
			if ls[l.To] > ls[sw] {
				ways[sw] = min(ways[sw]+max(ways[l.To], 1), 1<<40)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b int32) int {
		return cmp.Or(
			cmp.Compare(ls[a], ls[b]), cmp.Compare(ways[b], ways[a]),
			cmp.Compare(len(g.Switches[a].Hosts), len(g.Switches[b].Hosts)),
		)
	})
	return all
}

// otherHeads yields every head except the first, taking the levels below the roots in
// turn. A spine that is cabled to all the cores makes a head that forbids no path
// between leaves.
func (ls levels) otherHeads(heads []int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		top := ls.top()
		others := slices.DeleteFunc(slices.Clone(heads[min(1, len(heads)):]), func(sw int32) bool { return ls[sw] == top })
		byLevel := lists.Group(others, func(sw int32) int32 { return ls[sw] })
		for i := range others {
			for _, level := range slices.Backward(byLevel) {
				if i < len(level) && !yield(level[i]) {
					return
				}
			}
		}
	}
}

// order starts with a head, or if that is nil with the first of heads. Next come the
// switches that are higher than the head, level by level: so the head can use all its
// uplinks. The rest follow from the roots to the leaves. On a fat tree that allows every
// shortest path between leaves, and gives the roots a way to each other, through the head.
// Where some roots are not above the head, further switches come before their parents,
// as few and as high as can be.
func (ls levels) order(g *graph.Graph, head, heads []int32) []int32 {
	rank := make([]int64, len(g.Switches))
	for i, sw := range head {
		rank[sw] = int64(len(head) - i)
	}
	waiting := make([]int64, len(g.Switches)) // links to higher switches that are not yet placed
	aboveOne := make([]bool, len(g.Switches)) // a switch below it is placed
	for sw, v := range g.Switches {
		for _, l := range v.Links {
			if ls[l.To] > ls[sw] {
				waiting[sw]++
			}
		}
	}
	return grow(g, slices.Concat(head, heads), func(sw int32) int64 {
		switch level := int64(ls[sw]); {
		case rank[sw] > 0:
			return 1<<48 + rank[sw]
		case aboveOne[sw]:
			return 1<<40 - level
		case waiting[sw] == 0:
			return 1<<32 + level
		default:
			return level<<8 + waiting[sw]
		}
	}, func(sw int32) {
		for _, l := range g.Switches[sw].Links {
			if ls[l.To] < ls[sw] {
				waiting[l.To]--
			} else if ls[l.To] > ls[sw] {
				aboveOne[l.To] = true
			}
		}
	})
}

// wideHead returns a head of up to so many leaves, or nil if it would not help. The paths
// between hosts on spines or cores must turn at a leaf of the head, and can overload a
// single one. The price is that the head's leaves reach each other by only some of their
// spines: those that come before the further leaves.
func (ls levels) wideHead(g *graph.Graph, heads []int32, leaves int) []int32 {
	if !slices.ContainsFunc(heads, func(sw int32) bool { return ls[sw] > 0 && len(g.Switches[sw].Hosts) > 0 }) {
		return nil
	}
	var spines []int32
	for _, l := range g.Switches[heads[0]].Links {
		if ls[l.To] > ls[heads[0]] && !slices.Contains(spines, l.To) {
			spines = append(spines, l.To)
		}
	}
	hostsAbove, shared := make([]int, len(ls)), make([]int, len(ls))
	for _, spine := range spines {
		hostsAbove[spine] = len(g.Switches[spine].Hosts)
		for _, l := range g.Switches[spine].Links {
			if ls[l.To] >= ls[spine] {
				hostsAbove[spine] += len(g.Switches[l.To].Hosts)
			} else {
				shared[l.To]++
			}
		}
	}
	partners := slices.DeleteFunc(slices.Clone(heads[1:]), func(sw int32) bool { return shared[sw] == 0 })
	if len(spines) < 2 || len(partners) < leaves/2 {
		return nil
	}
	slices.SortStableFunc(partners, func(a, b int32) int { return cmp.Compare(shared[b], shared[a]) })
	slices.SortStableFunc(spines, func(a, b int32) int { return cmp.Compare(hostsAbove[a], hostsAbove[b]) })
	early := (len(spines) + leaves - 1) / leaves
	for early < len(spines)-1 && hostsAbove[spines[early]] == 0 {
		early++
	}
	return slices.Concat(heads[:1], spines[:early], partners[:min(leaves-1, len(partners))])
}
