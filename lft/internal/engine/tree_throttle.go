package engine

import "slices"

// A flow that must cross a bottleneck, such as the few cables between two sites, loses
// little by sharing its other links. Such throttled flows do best to keep to each other,
// and to leave the other links to local flows. Between two sites that is worth some 4% of
// bandwidth. A flow's throttle runs from 0 to nearly fullThrottle.
const fullThrottle = 16

// throttles sums the flows as [treeRouter] does, but with each flow counted by its throttle.
type throttles struct {
	between [][]uint8 // by the destination's switch, and the source's; nil if there is no bottleneck
	load    []int64   // by link
	flow    []int64   // by switch, for the destination at hand
}

// findThrottles returns the throttle between each two switches, or nil if all are slight.
func (r *treeRouter) findThrottles() [][]uint8 {
	means, atHosts := r.meanLoads(), []int64{0}
	for _, d := range r.dests {
		if l := r.first[d.home]; l < r.first[d.home+1] {
			atHosts = append(atHosts, means[l])
		}
	}
	slices.Sort(atHosts)
	// Under a permutation, a flow that shares a link with k others gets 1/(1+k) of it.
	// One more flow costs it about the square of that share.
	oneFlow := int64(len(r.dests)) * fullSpeed
	usual := oneFlow + atHosts[len(atHosts)/2]*11/10
	between, narrowest, matters := make([][]uint8, len(r.order)), make([]int64, len(r.order)), false
	for home, w := range r.ways {
		if w == nil {
			continue
		}
		between[home], narrowest[home] = make([]uint8, len(r.order)), 0
		for _, s := range slices.Backward(w.sendersFirst) {
			l := r.linkOf(w.any, int32(s))
			narrowest[s] = max(means[l], narrowest[r.links[l].to])
			if load := oneFlow + narrowest[s]; load > usual && r.hosts[s] > 0 {
				left := max(fullThrottle*usual/load*usual/load, 1)
				between[home][s], matters = uint8(fullThrottle-left), matters || left <= fullThrottle/2
			}
		}
	}
	if !matters {
		return nil
	}
	return between
}

// sumThrottled sets the throttled loads from the columns.
func (v *reliever) sumThrottled() {
	if v.throttled.between = v.findThrottles(); v.throttled.between == nil {
		return
	}
	for i := range v.dests {
		v.turnTo(i)
		for _, s := range v.w.sendersFirst {
			l := v.linkOf(v.c, int32(s))
			v.throttled.load[l] += v.throttled.flow[s] * int64(v.links[l].weight)
		}
	}
}

// gatherThrottled sets the throttled flows to the destination at hand.
func (v *reliever) gatherThrottled() {
	flow := v.throttled.flow
	for s, throttle := range v.throttled.between[v.dest.home] {
		flow[s] = v.hosts[s] * int64(throttle)
	}
	for _, s := range v.w.sendersFirst {
		if flow[s] > 0 {
			flow[v.links[v.linkOf(v.c, int32(s))].to] += flow[s]
		}
	}
}
