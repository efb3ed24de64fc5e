package engine

import (
	"math"
	"slices"
)

// lowerBound returns a load that some link must reach: what leaves a leaf or a
// pod, spread evenly over its links to higher switches.
func (r *treeRouter) lowerBound() (bound int64) {
	const unit = 1 << 20
	for level := range slices.Max(r.level) {
		for _, members := range r.groups(level, func(s int32) bool { return r.level[s] <= level }) {
			var hosts, capacity int64
			for _, s := range members {
				hosts += r.hosts[s]
				for l := r.first[s]; l < r.first[s+1]; l++ {
					if r.level[r.links[l].to] > level {
						capacity += unit / int64(r.links[l].weight)
					}
				}
			}
			if capacity > 0 {
				bound = max(bound, hosts*(int64(len(r.dests))-hosts)*unit/capacity)
			}
		}
	}
	return bound
}

// reliever moves paths off the links whose load is above a limit.
type reliever struct {
	*treeRouter
	limit  int64
	tries  int        // how many other paths a move looks at
	cursor []int32    // by switch: the link that it last tried
	paths  [2][]int32 // the memory of a move

	// Of the destination at hand.
	dest *destination
	c    column
	w    *ways
	hot  []bool // by switch: its path has such a link
}

// relieve brings the loads down to a goal, or as near as a few rounds can.
func (v *reliever) relieve(goal int64) {
	v.limit = goal
	for before, rounds := int64(math.MaxInt64), 0; rounds < 6; rounds++ {
		busiest := highest(v.load)
		if busiest <= goal || busiest > before-before/100 {
			return
		}
		if rounds > 0 { // the goal may be out of reach, so the busiest links go first
			v.limit = (goal + busiest) / 2
		}
		for i := range v.dests {
			v.relieveDest(i)
		}
		before = busiest
	}
}

func newReliever(r *treeRouter) *reliever {
	return &reliever{
		treeRouter: r, hot: make([]bool, len(r.order)), cursor: slices.Clone(r.first),
		tries: affordable(60e6, len(r.dests)*len(r.order), 4, 32),
	}
}

// begin turns to a destination, and reports whether any of its paths is hot.
func (v *reliever) begin(i int) (found bool) {
	v.dest, v.c, v.w = &v.dests[i], v.columns[i], v.ways[v.dests[i].home]
	copy(v.flow, v.hosts)
	clear(v.hot)
	for _, s := range v.w.farFirst {
		if flow := v.flow[s]; flow > 0 {
			l := v.linkOf(v.c, int32(s))
			v.flow[v.links[l].to] += flow
			if v.load[l] > v.limit {
				v.hot[s], found = true, true
			}
		}
	}
	return found
}

func (v *reliever) relieveDest(i int) {
	if !v.begin(i) {
		return
	}
	for _, s := range slices.Backward(v.w.farFirst) {
		s := int32(s)
		if v.flow[s] == 0 {
			continue
		}
		v.hot[s] = v.hot[s] || v.hot[v.links[v.linkOf(v.c, s)].to]
		if v.hot[s] && v.w.choice[s] && v.isStillHot(s) {
			v.move(s, v.cost)
		}
	}
}

func (v *reliever) isStillHot(s int32) bool {
	for l := range v.path(v.c, s) {
		if v.load[l] > v.limit {
			return true
		}
	}
	return false
}

// move tries other paths for all that passes a switch, and takes the cheapest.
// It returns how much more load the flow meets there.
func (v *reliever) move(s int32, cost func(path []int32, flow int64) int64) (worse int64) {
	flow := v.flow[s]
	v.send(s, -flow)
	best, path := slices.AppendSeq(v.paths[0][:0], v.path(v.c, s)), v.paths[1]
	least, repeats := cost(best, flow), v.repeatsAtSource(best[0], v.dest)
	worse = -v.met(best)
	for range v.tries {
		path = v.sample(path[:0], s)
		if c := cost(path, flow); c < least && v.repeatsAtSource(path[0], v.dest) <= repeats {
			best, path, least = path, best, c
		}
	}
	for _, l := range best {
		v.take(v.c, l)
	}
	worse += v.met(best)
	v.send(s, flow)
	v.paths = [2][]int32{best, path}
	return worse
}

// sample returns another path from a switch each time. It leaves alone the entries
// that carry other hosts' packets.
func (v *reliever) sample(path []int32, s int32) []int32 {
	for v.c[s] != noLink {
		l := v.linkOf(v.c, s)
		if v.flow[s] == 0 && v.w.choice[s] {
			for l = v.cursor[s] + 1; ; l++ {
				if l >= v.first[s+1] {
					l = v.first[s]
				}
				if v.w.allows(&v.links[l]) {
					break
				}
			}
			v.cursor[s] = l
		}
		path, s = append(path, l), v.links[l].to
	}
	return path
}

// met is the load that a flow meets on a path. Paths to its own destination do not
// count: two hosts seldom send to one at the same time.
func (v *reliever) met(path []int32) (load int64) {
	for _, l := range path {
		load += v.load[l] - v.flow[v.links[l].from]*int64(v.links[l].weight)
	}
	return load
}

// cost is what a flow meets on a path, and more for each link that it brings near the limit.
func (v *reliever) cost(path []int32, flow int64) int64 {
	cost := v.met(path)
	for _, l := range path {
		if over := v.load[l] + flow*int64(v.links[l].weight) - v.limit*93/100; over > 0 {
			cost += 4 * over * (over*16/v.limit + 1)
		}
	}
	return cost
}

// send adds a flow, which may be negative, to the path from a switch.
func (v *reliever) send(s int32, flow int64) {
	for l := range v.path(v.c, s) {
		v.flow[v.links[l].from] += flow
		v.load[l] += flow * int64(v.links[l].weight)
	}
}
