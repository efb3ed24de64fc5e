package engine

import (
	"slices"

	"github.com/ibkit/ibkit/lft/internal/check"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// HasCreditLoop reports whether the paths between hosts have a credit loop, in
// tables that [MinHop] made from the graph's least hop counts.
func HasCreditLoop(g *graph.Graph, hops graph.Hops, tables graph.Tables) bool {
	return !isShallowTree(g, hops) && len(check.Run(g, tables, check.Options{}).Waits.Loops()) > 0
}

// isShallowTree reports whether every shortest path between leaves passes just a
// spine, or a spine, a core and a spine. Such paths cannot wait for each other in a
// cycle. It holds for most real subnets, where a check would double the time to route.
func isShallowTree(g *graph.Graph, hops graph.Hops) bool {
	const core, spine, leaf = 0, 1, 2
	kind := make([]uint8, len(g.Switches))
	leaves := slices.DeleteFunc(allSwitches(g), func(sw int32) bool { return len(g.Switches[sw].Hosts) == 0 })
	for _, sw := range leaves {
		kind[sw] = leaf
		for _, l := range g.Switches[sw].Links {
			kind[l.To] = max(kind[l.To], spine)
		}
	}
	for sw, v := range g.Switches {
		if kind[sw] != core && slices.ContainsFunc(v.Links, func(l graph.Link) bool { return kind[l.To] == kind[sw] }) {
			return false
		}
	}
	// No leaf may lie halfway between two others. So the leaves must fall into
	// pods, with 2 hops within each and 4 between them.
	pod := make([]int, len(leaves))
	for i, a := range leaves {
		pod[i] = slices.IndexFunc(leaves, func(b int32) bool { return hops.Least[a][b] <= 2 })
		for j, b := range leaves[:i] {
			if n := hops.Least[a][b]; n > 4 || (n == 2) != (pod[i] == pod[j]) {
				return false
			}
		}
	}
	return true
}
