package engine

import (
	"cmp"
	"slices"
)

// byPlace returns the destinations pod by pod and leaf by leaf, and otherwise in
// their order. The two differ where the adapters of a host are on several rails.
func (r *treeRouter) byPlace() []int {
	order := upTo[int](len(r.dests))
	for _, group := range r.pod {
		first := make([]int, len(group)) // by group: its first destination
		for i, d := range slices.Backward(r.dests) {
			first[group[d.home]] = i
		}
		firstOf := func(dest int) int { return first[group[r.dests[dest].home]] }
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(firstOf(a), firstOf(b)) })
	}
	return order
}

// route gives a destination its first paths.
func (r *treeRouter) route(i int, keepDetours bool) {
	r.turn++
	d, id := &r.dests[i], r.turn
	w := r.ways[d.home]
	c := slices.Clone(w.any)
	r.columns[i] = c
	if d.old != nil {
		for s, entry := range d.old {
			if entry != noLink && w.offers(&r.links[r.linkOf(d.old, int32(s))], keepDetours) {
				c[s], r.fixed[s] = entry, id
			}
		}
	} else {
		for _, s := range r.trunk(i) {
			r.join(i, s)
		}
	}
	flows, fixed, links, first, loads := r.flow, r.fixed, r.links, r.first, r.load // a hot loop
	mayRepeat := d.old == nil && len(d.lower) > 0
	copy(flows, r.hosts)
	for _, s := range w.sendersFirst {
		s, flow := int32(s), flows[s]
		if flow == 0 {
			continue
		}
		isFixed := fixed[s] == id
		if (!isFixed || mayRepeat && r.repeatsAtSource(r.linkOf(c, s), d) > 0) && w.choice[s] {
			r.take(c, r.leastLoaded(i, s))
		}
		l := first[s] + int32(c[s])
		if isFixed {
			r.use(l)
		}
		flows[links[l].to] += flow
		loads[l] += flow * int64(links[l].weight)
	}
}

// trunk chooses the switches above a destination, and sets their entries. Of the
// links with the fewest trunks it takes the one that was used longest ago. So
// hosts that follow each other take the planes in turn, in one order in all pods.
func (r *treeRouter) trunk(i int) (switches []int32) {
	d, id := &r.dests[i], r.turn
	for s := d.home; ; {
		best, least := int32(-1), [3]int64{}
		for l := r.first[s]; l < r.first[s+1]; l++ {
			if !r.rises(l) || !r.ways[d.home].isShortest(&r.links[r.links[l].back]) {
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
		r.trunks[best] = least[1]
		r.use(best)
		r.take(r.columns[i], r.links[best].back)
		s = r.links[best].to
		switches, r.fixed[s] = append(switches, s), id
	}
}

// join leads the switches below a trunk's switch into its plane: to that switch
// itself if they can, and else by the link that was used longest ago.
func (r *treeRouter) join(i int, trunk int32) {
	c, w, id := r.columns[i], r.ways[r.dests[i].home], r.turn
	for _, out := range r.links[r.first[trunk]:r.first[trunk+1]] {
		l, s := out.back, out.to
		if !r.rises(l) || !w.isShortest(&r.links[l]) {
			continue
		}
		if rival := r.linkOf(c, s); r.fixed[s] != id || r.links[rival].to == trunk && r.used[l] < r.used[rival] {
			r.take(c, l)
			r.fixed[s] = id
		}
	}
	for _, queue := range r.plane[trunk].entrances {
		front := r.uplinks.front[queue]
		for l, s := front, r.links[front].from; r.fixed[s] != id; {
			if w.isShortest(&r.links[l]) {
				r.take(c, l)
				r.fixed[s] = id
			} else if l = r.uplinks.places[l].next; l == front {
				break
			}
		}
	}
}

// use notes that a link leads to the destination at hand.
func (r *treeRouter) use(l int32) {
	r.used[l] = r.turn
	r.uplinks.toBack(l)
}

// leastLoaded picks a link for a switch that cannot join the trunk.
func (r *treeRouter) leastLoaded(i int, s int32) int32 {
	d := &r.dests[i]
	best, fewest, least := int32(-1), int64(0), int64(0)
	for l, end := r.ways[d.home].span(r.network, s, false); l < end; l++ {
		if link := &r.links[l]; r.ways[d.home].isShortest(link) {
			repeats, load := r.repeatsAtSource(l, d), r.load[l]+r.flow[s]*int64(link.weight)
			if best < 0 || repeats < fewest || repeats == fewest && load < least {
				best, fewest, least = l, repeats, load
			}
		}
	}
	return best
}

// repeatsAtSource is like repeats, but only for a switch with hosts. Paths that
// separate there stay separate.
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
