package engine

// mover is the state of the move at hand. A move reroutes all the paths to one
// destination that pass one switch, from that switch on.
type mover struct {
	moves           int64 // counts them
	moving          int64 // how many paths
	movingThrottled int64 // their throttles, summed
	throttle        int64 // the mean of those

	onward []onward // by switch
	cursor []int32  // by switch: the link that it last tried
	width  int      // how many other links a move tries at each switch
}

// onward is the cheapest way on from a switch.
type onward struct {
	move, cost int64
	link       int32
}

// move puts all that passes a switch on the cheapest path that it finds.
func (v *reliever) move(from int32) {
	v.moves, v.moving, v.movingThrottled = v.moves+1, v.flow[from], v.throttled.flow[from]
	v.throttle = v.movingThrottled / v.moving
	v.send(from, -1)
	v.cheapest(from)
	for s := from; s != v.dest.home; s = v.links[v.onward[s].link].to {
		v.take(v.c, v.onward[s].link)
	}
	v.send(from, 1)
}

// cheapest returns the cost of the best way on from a switch, and notes it in onward.
// It leaves alone the entries that carry other hosts' packets.
func (v *reliever) cheapest(s int32) int64 {
	if s == v.dest.home {
		return 0
	}
	if v.onward[s].move == v.moves {
		return v.onward[s].cost
	}
	present := v.linkOf(v.c, s)
	best, least := present, v.cost(present)+v.cheapest(v.links[present].to)
	if v.flow[s] == 0 && v.hasChoice(s) {
		first, end := v.w.span(v.network, s, v.detours)
		l := v.cursor[s]
		for left, tries := min(int(end-first), 8*v.width), v.width; left > 0 && tries > 0; left-- {
			if l++; l < first || l >= end {
				l = first
			}
			if v.steps--; l == present || !v.w.offers(&v.links[l], v.detours) {
				continue
			}
			tries--
			if cost := v.cost(l); cost < least {
				cost += v.cheapest(v.links[l].to)
				if cost < least && v.repeatsAtSource(l, v.dest) <= v.repeatsAtSource(present, v.dest) {
					best, least = l, cost
				}
			}
		}
		v.cursor[s] = l
	}
	v.onward[s] = onward{v.moves, least, best}
	return least
}

func (v *reliever) hasChoice(s int32) bool { return v.detours || v.w.choice[s] }

// met is the load that the moving flow meets on a link. Paths to its own destination do
// not count, as two hosts seldom send to one at the same time. Half of the harm is to the
// moving flow and half to the others, and a throttled flow suffers less.
func (v *reliever) met(l int32) int64 {
	link, load, throttled := &v.links[l], v.load[l], v.throttled.load[l]
	if v.linkOf(v.c, link.from) == l {
		load -= v.flow[link.from] * int64(link.weight)
		throttled -= v.throttled.flow[link.from] * int64(link.weight)
	}
	return load - (throttled+load*v.throttle)/(2*fullThrottle)
}

// cost is what the moving flow meets on a link, and more if it brings the link near its limit.
func (v *reliever) cost(l int32) int64 {
	v.steps -= 3
	cost, limit := v.met(l), v.limits[l]
	load := v.load[l] + v.moving*int64(v.links[l].weight)
	if over := load - limit*93/100; over > 0 {
		cost += 4 * over * (over*16/limit + 1)
	}
	if load > v.caps[l] {
		cost += 1 << 50
	}
	if v.surcharge != nil {
		cost += v.surcharge(l)
	}
	return cost
}

// send adds the moving flow to the path from a switch, or with a sign of -1 takes it off.
func (v *reliever) send(s int32, sign int64) {
	flow, throttled := sign*v.moving, sign*v.movingThrottled
	for l := range v.path(v.c, s) {
		link := &v.links[l]
		v.flow[link.from] += flow
		v.load[l] += flow * int64(link.weight)
		v.mark(l)
		v.throttled.flow[link.from] += throttled
		v.throttled.load[l] += throttled * int64(link.weight)
	}
}
