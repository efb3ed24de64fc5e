package engine

import (
	"cmp"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Tree is the [Shape] for fat trees, whole or worn. Paths between hosts are the
// shortest that the order allows. Each destination gets a trunk: a chain of
// links from a root down to it, which all paths join if they can. On a whole tree
// that is D-mod-K. Then paths are moved off the links that wear has overloaded.
// It costs a few times the size of the tables.
//
// Here "higher" and "lower" are about the tree's levels, and "up" and "down" about
// the order of [Auto].
type Tree struct {
	level []int32 // by switch of the graph
}

// NewTree returns false if the subnet is no tree: if many cables stay within a
// level, or most leaves have no switch above them in common with the first.
func NewTree(g *graph.Graph, levels smp.Levels) (Tree, bool) {
	t := Tree{level: lists.Map(g.Switches, func(v graph.Switch) int32 { return int32(levels.Of(v.Node)) })}
	if !levels.IsTree || len(g.Switches) == 0 {
		return t, levels.IsTree
	}
	byLevel, reached := allSwitches(g), make([]bool, len(g.Switches))
	slices.SortStableFunc(byLevel, func(a, b int32) int { return cmp.Compare(t.level[a], t.level[b]) })
	spread := func(sign int32) {
		for _, sw := range byLevel {
			for _, l := range g.Switches[sw].Links {
				reached[l.To] = reached[l.To] || reached[sw] && sign*(t.level[l.To]-t.level[sw]) > 0
			}
		}
	}
	reached[t.starts(g)[0]] = true
	spread(1)
	slices.Reverse(byLevel)
	spread(-1)
	hosts := 0
	for sw, v := range g.Switches {
		if reached[sw] {
			hosts += len(v.Hosts)
		}
	}
	return t, 4*hosts >= 3*len(g.Hosts)
}

// starts returns the switches, and first the leaf with the most ways to a root.
func (t Tree) starts(g *graph.Graph) []int32 {
	all, ways := allSwitches(g), make([]int64, len(g.Switches))
	slices.SortStableFunc(all, func(a, b int32) int { return cmp.Compare(t.level[b], t.level[a]) })
	for _, sw := range all {
		for _, l := range g.Switches[sw].Links {
			if t.level[l.To] > t.level[sw] {
				ways[sw] = min(ways[sw]+max(ways[l.To], 1), 1<<40)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b int32) int {
		return cmp.Or(cmp.Compare(t.level[a], t.level[b]), cmp.Compare(ways[b], ways[a]))
	})
	return all
}

// order puts one leaf at the top, and below it the switches that are higher than
// it. The rest follow from the roots to the leaves. That allows every shortest
// path between hosts, and gives the roots a way to each other: through that leaf.
// Where missing cables hide some roots from it, further switches come before
// their parents, as few and as high as can be.
func (t Tree) order(g *graph.Graph) []int32 {
	waiting := make([]int64, len(g.Switches)) // links to higher switches that are not yet placed
	count := func(sw int32, step int64) {
		for _, l := range g.Switches[sw].Links {
			if t.level[l.To] < t.level[sw] {
				waiting[l.To] += step
			}
		}
	}
	for sw := range waiting {
		count(int32(sw), 1)
	}
	return grow(g, t.starts(g), func(sw int32) int64 {
		score := int64(t.level[sw])<<8 + waiting[sw]
		if waiting[sw] == 0 {
			score += 1 << 32
		}
		return score
	}, func(sw int32) { count(sw, -1) })
}

func (t Tree) balance(net *network, dests []destination, enough int64) ([]column, int64) {
	r := newTreeRouter(net, t.level, dests)
	for _, i := range r.byPlace() {
		r.route(i)
	}
	// To get much nearer to the bound would part so many paths that all traffic suffers.
	v, before := newReliever(r), highest(r.load)
	v.relieve(max(enough, r.lowerBound()*106/100, fullSpeed))
	v.spreadShifts(min(before, highest(r.load)*101/100))
	return r.columns, highest(r.load)
}

type treeRouter struct {
	*network
	dests   []destination
	columns []column
	ways    []*ways // by the switch that they lead to

	// By switch. A plane is the switches of one level that are joined through
	// higher ones, and has the number of one of them: the nth spine of every pod.
	level, plane []int32
	into         [][]int32 // by plane: the links from lower switches

	// By link.
	load   []int64
	trunks []int64 // how many have it, by weight
	used   []int32 // the last turn in which it led to a trunk's plane

	// By switch, for the destination at hand.
	flow  []int64
	fixed []int32 // turn, if its entry is chosen

	turn int32 // counts the destinations as they are routed
}

func newTreeRouter(net *network, levels []int32, dests []destination) *treeRouter {
	n := len(net.order)
	r := &treeRouter{
		network: net, dests: dests, columns: make([]column, len(dests)), ways: waysTo(net, dests),
		level: lists.Map(net.order, func(sw int32) int32 { return levels[sw] }), plane: make([]int32, n), into: make([][]int32, n),
		load: make([]int64, len(net.links)), trunks: make([]int64, len(net.links)), used: make([]int32, len(net.links)),
		flow: make([]int64, n), fixed: make([]int32, n),
	}
	for level := range slices.Max(r.level) + 1 {
		for _, members := range r.groups(level, func(s int32) bool { return r.level[s] >= level }) {
			for _, s := range members {
				if r.level[s] == level {
					r.plane[s] = members[0]
				}
			}
		}
	}
	for l, link := range net.links {
		if r.rises(int32(l)) {
			r.into[r.plane[link.to]] = append(r.into[r.plane[link.to]], int32(l))
		}
	}
	return r
}

func (r *treeRouter) rises(l int32) bool { return r.level[r.links[l].to] > r.level[r.links[l].from] }

// groups returns the sets of switches that hang together among those that are
// within. Each starts with a switch of the given level.
func (r *treeRouter) groups(level int32, within func(s int32) bool) (groups [][]int32) {
	seen := make([]bool, len(r.order))
	for start := range int32(len(seen)) {
		if seen[start] || r.level[start] != level {
			continue
		}
		seen[start] = true
		members := []int32{start}
		for i := 0; i < len(members); i++ {
			for _, l := range r.links[r.first[members[i]]:r.first[members[i]+1]] {
				if !seen[l.to] && within(l.to) {
					seen[l.to], members = true, append(members, l.to)
				}
			}
		}
		groups = append(groups, members)
	}
	return groups
}
