package engine

import "slices"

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
	limit        int64
	hot          []bool  // by switch: its path has such a link
	cursor       []int32 // by switch: the link that it last tried
	c            column
	w            *ways
	k, knee, own int64
	tries        int
}

// relieve brings the loads down to a goal, or as near as some rounds can.
func (r *treeRouter) relieve(goal int64) {
	v := &reliever{treeRouter: r, hot: make([]bool, len(r.order)), cursor: slices.Clone(r.first), k: int64(16), own: int64(1)}
	size := len(r.dests) * len(r.order)
	v.tries = min(max(60*1_000_000/size, 4), 64)
	rounds := min(max(30*1_000_000/size, 3), 12)
	for round := range rounds {
		busiest := slices.Max(r.load)
		if busiest <= goal+goal/64 {
			return
		}
		v.limit = goal + goal/64
		if round > 0 {
			v.limit = max(v.limit, busiest-(busiest-goal)*int64(50)/100)
		}
		v.knee = v.limit * int64(90) / 100
		for i := range r.dests {
			v.relieveDest(i)
		}
	}
}

func (v *reliever) relieveDest(i int) {
	d := &v.dests[i]
	v.c, v.w = v.columns[i], v.ways[d.home]
	copy(v.flow, v.hosts)
	found := false
	for _, s := range v.w.farFirst {
		if flow := v.flow[s]; flow > 0 {
			l := v.linkOf(v.c, int32(s))
			v.flow[v.links[l].to] += flow
			v.hot[s] = v.load[l] > v.limit
			found = found || v.hot[s]
		}
	}
	if !found {
		return
	}
	v.hot[d.home] = false
	for _, s := range slices.Backward(v.w.farFirst) {
		if v.flow[s] == 0 {
			v.hot[s] = false
			continue
		}
		s := int32(s)
		v.hot[s] = v.hot[s] || v.hot[v.links[v.linkOf(v.c, s)].to]
		if v.hot[s] && v.w.choice[s] && v.isHot(s) {
			v.move(s, d)
		}
	}
}

func (v *reliever) isHot(s int32) bool {
	for v.c[s] != noLink {
		l := v.linkOf(v.c, s)
		if v.load[l] > v.limit {
			return true
		}
		s = v.links[l].to
	}
	return false
}

// move tries other paths for all that passes a switch, and takes the cheapest.
func (v *reliever) move(s int32, d *destination) {
	flow := v.flow[s]
	v.send(s, -flow)
	var paths [2][16]int32
	old := v.linkOf(v.c, s)
	best := paths[0][:0]
	for at := s; v.c[at] != noLink; at = v.links[v.linkOf(v.c, at)].to {
		best = append(best, v.linkOf(v.c, at))
	}
	least, repeats, path := v.cost(best, flow), v.repeatsAtSource(old, d), paths[1][:0]
	for range v.tries {
		path = v.sample(path[:0], s)
		if cost := v.cost(path, flow); cost < least && v.repeatsAtSource(path[0], d) <= repeats {
			best, path, least = path, best, cost
		}
	}
	for _, l := range best {
		v.take(v.c, l)
	}
	v.send(s, flow)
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

// cost is what a flow would suffer and cause on a path. It meets the paths to
// other destinations, but not those to its own: two hosts seldom send to one at
// the same time. Near the limit the cost rises steeply.
func (v *reliever) cost(path []int32, flow int64) (cost int64) {
	for _, l := range path {
		weight := int64(v.links[l].weight)
		cost += v.load[l] - v.own*v.flow[v.links[l].from]*weight
		if over := v.load[l] + flow*weight - v.knee; over > 0 {
			cost += v.k * over * (over*16/v.limit + 1)
		}
	}
	return cost
}

// send adds a flow, which may be negative, to the path from a switch.
func (v *reliever) send(s int32, flow int64) {
	for v.c[s] != noLink {
		l := v.linkOf(v.c, s)
		v.flow[s] += flow
		v.load[l] += flow * int64(v.links[l].weight)
		s = v.links[l].to
	}
}
