package engine

import (
	"cmp"
	"slices"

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
	level []int // by switch of the graph
}

// NewTree returns false if the subnet is no tree: if many cables stay within a
// level, or most leaves have no switch above them in common with the first.
func NewTree(g *graph.Graph, levels smp.Levels) (Tree, bool) {
	t := Tree{level: make([]int, len(g.Switches))}
	for sw, v := range g.Switches {
		t.level[sw] = levels.Of(v.Node)
	}
	if !levels.IsTree || len(g.Switches) == 0 {
		return t, levels.IsTree
	}
	byLevel, reached := allSwitches(g), make([]bool, len(g.Switches))
	slices.SortStableFunc(byLevel, func(a, b int32) int { return cmp.Compare(t.level[a], t.level[b]) })
	spread := func(sign int) {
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
	for i := range dests {
		r.route(i)
	}
	r.relieve(max(enough, r.lowerBound()))
	return r.columns, slices.Max(r.load)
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
	load   []int64 // with one more, so that it is never empty
	trunks []int64 // how many have it, by weight
	used   []int32 // the last destination to reach its plane by it

	// By switch, for the destination at hand.
	flow  []int64
	fixed []int32 // the number of the destination, from 1, if its entry is chosen
}

func newTreeRouter(net *network, levels []int, dests []destination) *treeRouter {
	n := len(net.order)
	r := &treeRouter{
		network: net, dests: dests, columns: make([]column, len(dests)), ways: waysTo(net, dests),
		level: make([]int32, n), plane: make([]int32, n), into: make([][]int32, n),
		load: make([]int64, len(net.links)+1), trunks: make([]int64, len(net.links)), used: make([]int32, len(net.links)),
		flow: make([]int64, n), fixed: make([]int32, n),
	}
	for s, sw := range net.order {
		r.level[s] = int32(levels[sw])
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

// route gives a destination its first paths.
func (r *treeRouter) route(i int) {
	d, id := &r.dests[i], int32(i+1)
	w := r.ways[d.home]
	c := slices.Clone(w.any)
	r.columns[i] = c
	if d.old != nil {
		for s, entry := range d.old {
			if entry != noLink && w.allows(&r.links[r.linkOf(d.old, int32(s))]) {
				c[s], r.fixed[s] = entry, id
			}
		}
	} else {
		trunk := r.trunk(i)
		for _, s := range trunk {
			r.join(i, s)
		}
	}
	copy(r.flow, r.hosts)
	for _, s := range w.farFirst {
		s := int32(s)
		if r.flow[s] == 0 {
			continue
		}
		if w.choice[s] && (r.fixed[s] != id || d.old == nil && r.repeatsAtSource(r.linkOf(c, s), d) > 0) {
			r.take(c, r.leastLoaded(i, s))
		}
		l := r.linkOf(c, s)
		if r.fixed[s] == id {
			r.used[l] = id
		}
		r.flow[r.links[l].to] += r.flow[s]
		r.load[l] += r.flow[s] * int64(r.links[l].weight)
	}
}

// trunk chooses the switches above a destination, and sets their entries. Of the
// links with the fewest trunks it takes the one that was used longest ago. So
// hosts that follow each other take the planes in turn, in one order in all pods.
func (r *treeRouter) trunk(i int) (switches []int32) {
	d, id := &r.dests[i], int32(i+1)
	for s := d.home; ; {
		best, least := int32(-1), [3]int64{}
		for l := r.first[s]; l < r.first[s+1]; l++ {
			if !r.rises(l) || !r.ways[d.home].allows(&r.links[r.links[l].back]) {
				continue
			}
			key := [3]int64{r.repeatsTrunk(l, d), r.trunks[l] + int64(r.links[l].weight), int64(r.used[l])}
			if best < 0 || slices.Compare(key[:], least[:]) < 0 {
				best, least = l, key
			}
		}
		if best < 0 {
			return switches
		}
		r.trunks[best], r.used[best] = least[1], id
		r.take(r.columns[i], r.links[best].back)
		s = r.links[best].to
		switches, r.fixed[s] = append(switches, s), id
	}
}

// join leads the switches below a trunk's switch into its plane: to that switch
// itself if they can, and else by the link that was used longest ago.
func (r *treeRouter) join(i int, trunk int32) {
	c, w, id := r.columns[i], r.ways[r.dests[i].home], int32(i+1)
	for _, l := range r.into[r.plane[trunk]] {
		link := &r.links[l]
		if !w.allows(link) {
			continue
		}
		if s := link.from; r.fixed[s] == id {
			rival := r.linkOf(c, s)
			if direct := link.to == trunk; direct != (r.links[rival].to == trunk) {
				if !direct {
					continue
				}
			} else if r.used[rival] <= r.used[l] {
				continue
			}
		}
		r.take(c, l)
		r.fixed[link.from] = id
	}
}

// leastLoaded picks a link for a switch that cannot join the trunk.
func (r *treeRouter) leastLoaded(i int, s int32) int32 {
	d := &r.dests[i]
	best, fewest, least := int32(-1), int64(0), int64(0)
	for l := r.first[s]; l < r.first[s+1]; l++ {
		if link := &r.links[l]; r.ways[d.home].allows(link) {
			repeats, load := r.repeatsAtSource(l, d), r.load[l]+r.flow[s]*int64(link.weight)
			if best < 0 || repeats < fewest || repeats == fewest && load < least {
				best, fewest, least = l, repeats, load
			}
		}
	}
	return best
}

// repeatsAtSource is like repeats, but only for a switch with hosts. Paths that
// part there stay apart.
func (r *treeRouter) repeatsAtSource(l int32, d *destination) int64 {
	if len(d.lower) == 0 || r.hosts[r.links[l].from] == 0 {
		return 0
	}
	return r.repeats(l, d.lower)
}

// repeatsTrunk says how much a link's far end has in common with the switches by
// which a far host reaches the port's lower LIDs.
func (r *treeRouter) repeatsTrunk(l int32, d *destination) (score int64) {
	for _, c := range d.lower {
		for s := r.ways[d.home].farthest; c[s] != noLink; s = r.links[r.linkOf(c, s)].to {
			if to := r.links[l].to; r.level[s] == r.level[to] {
				score += r.likeness(s, to)
			}
		}
	}
	return score
}
