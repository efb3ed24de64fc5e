package engine

import (
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// levels has the level of each switch of the graph: 0 for a leaf. Wrong levels give a
// poor balance, but never a lost path or a credit loop.
type levels []int32

// guessLevels returns the levels that the subnet may have, the likeliest first.
func guessLevels(g *graph.Graph) []levels {
	found := g.Subnet.Levels()
	guesses := []levels{lists.Map(g.Switches, func(v graph.Switch) int32 { return int32(found.Of(v.Node)) })}
	for _, hosts := range [...]int{usualHosts(g)/2 + 1, 1} {
		other := levelsAbove(g, hosts)
		if !slices.ContainsFunc(guesses, func(ls levels) bool { return slices.Equal(ls, other) }) {
			guesses = append(guesses, other)
		}
	}
	return guesses
}

// levelsAbove takes the switches with at least so many hosts
// for the leaves, and the distance from them for the level.
func levelsAbove(g *graph.Graph, hosts int) levels {
	found, seen := make(levels, len(g.Switches)), make([]bool, len(g.Switches))
	queue := slices.DeleteFunc(allSwitches(g), func(sw int32) bool { return len(g.Switches[sw].Hosts) < hosts })
	for _, sw := range queue {
		seen[sw] = true
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, l := range g.Switches[queue[0]].Links {
			if !seen[l.To] {
				seen[l.To], found[l.To], queue = true, found[queue[0]]+1, append(queue, l.To)
			}
		}
	}
	return found
}

// usualHosts returns how many hosts share a switch, as the median host sees it.
func usualHosts(g *graph.Graph) int {
	counts := []int{0}
	for _, v := range g.Switches {
		counts = append(counts, slices.Repeat([]int{len(v.Hosts)}, len(v.Hosts))...)
	}
	slices.Sort(counts)
	return counts[len(counts)/2]
}

func (ls levels) top() (top int32) {
	for _, level := range ls {
		top = max(top, level)
	}
	return top
}

// suitTree reports whether at least four in five cables of the leaves lead to a higher
// switch. Cables between spines do not count, so a Dragonfly+ passes.
func (ls levels) suitTree(g *graph.Graph) bool {
	flat, all := 0, 0
	for sw, v := range g.Switches {
		for _, l := range v.Links {
			if ls[sw] == 0 && l.To != int32(sw) {
				if all++; ls[l.To] == 0 {
					flat++
				}
			}
		}
	}
	return 5*flat <= all
}

// pods returns the sets of switches that hang together through switches up to a level,
// without the cables within a level. A switch above that level is a set by itself.
func (ls levels) pods(g *graph.Graph, level int32) [][]int32 {
	return components(g, func(a, b int32) bool { return ls[a] != ls[b] && max(ls[a], ls[b]) <= level })
}

// components returns the sets of switches that hang together by the cables that joins accepts.
func components(g *graph.Graph, joins func(a, b int32) bool) (sets [][]int32) {
	seen, all := make([]bool, len(g.Switches)), make([]int32, 0, len(g.Switches))
	for start := range int32(len(seen)) {
		if seen[start] {
			continue
		}
		first := len(all)
		seen[start], all = true, append(all, start)
		for i := first; i < len(all); i++ {
			for _, l := range g.Switches[all[i]].Links {
				if !seen[l.To] && joins(all[i], l.To) {
					seen[l.To], all = true, append(all, l.To)
				}
			}
		}
		sets = append(sets, slices.Clip(all[first:]))
	}
	return sets
}
