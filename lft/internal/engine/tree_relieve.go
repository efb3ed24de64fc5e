package engine

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
)

// nearBound is a strain that takes few moves to reach. Each further percent takes many.
const nearBound strain = 1060

// goodIfLarge is a strain at which a large subnet gets no further round or try.
const goodIfLarge strain = 1150

// The most steps that a job of a [reliever] takes. A step is about 5 ns. So small
// subnets get more care than large ones, and the result depends on no clock.
const (
	ampleSteps = 150_000_000 // for what must be done
	spareSteps = 10_000_000  // for what gains a few percent
)

// reliever moves paths off the links that have too many. No move raises the strain.
type reliever struct {
	*treeRouter
	mover
	throttled throttles
	turns     []int // the destinations, shuffled, so that a job that is cut short has helped all leaves
	next      int   // of turns

	// Of the job at hand.
	over      []bool              // by link: its load is above its mark
	wereOver  []int32             // the links that have been, in this round
	listed    []bool              // by link: it is one of those
	marks     []int64             // by link: paths move if its load is higher
	limits    []int64             // by link: its cost rises steeply near this load
	caps      []int64             // by link: no move takes it above this load
	detours   bool                // a move may make a path longer
	surcharge func(l int32) int64 // a further cost of a link, or nil
	steps     int                 // how many are left

	// Of the destination at hand.
	dest *destination
	c    column
	w    *ways
	hot  []bool // by switch: its path has a link that is above its mark
}

func newReliever(r *treeRouter) *reliever {
	n := len(r.order)
	width := affordable(10e6, len(r.dests)*n, 2, 32)
	v := &reliever{
		treeRouter: r, turns: rand.New(rand.NewPCG(0, 0)).Perm(len(r.dests)),
		marks: r.fair, over: make([]bool, len(r.links)), listed: make([]bool, len(r.links)), hot: make([]bool, n),
		mover:     mover{onward: make([]onward, n), cursor: slices.Clone(r.first), width: width},
		throttled: throttles{load: make([]int64, len(r.links)), flow: make([]int64, n)},
	}
	v.sumThrottled()
	return v
}

// isLarge reports whether one round takes a good part of the spare steps: from about 4,000 hosts.
func (c *cabling) isLarge() bool { return len(c.byName)*len(c.g.Switches) > spareSteps/3 }

// relieve brings the strain down to a goal, or as near as a few rounds can.
func (v *reliever) relieve(goal strain, steps int) {
	v.steps = steps
	for before, rounds := strain(math.MaxInt64), 0; rounds < 6 && v.steps > 0; rounds++ {
		now, limit := v.strainOf(v.load), goal
		stalled, nearEnough := now > before-before/100, rounds > 0 && v.isLarge() && now <= goodIfLarge
		if now <= goal || stalled || nearEnough {
			return
		}
		halfway := (goal + now) / 2
		if rounds > 0 { // the goal may be out of reach, so the busiest links go first
			limit = halfway
		}
		v.limits = v.loadsAt(limit)
		if goal < nearBound { // most links are above such a goal
			limit = halfway
		}
		v.round(v.loadsAt(limit))
		before = now
	}
}

// even spreads the paths evenly over the links that leave a leaf or a pod, and over
// those that enter it. Most of them are not the busiest, but flows collide on them too.
func (v *reliever) even() {
	v.limits, v.steps = v.loadsAt(atBound), spareSteps
	marks := v.meanLoads()
	for l, mean := range marks {
		marks[l] = min(v.limits[l], mean*102/100+fullSpeed)
	}
	v.round(marks)
	v.round(marks)
}

// meanLoads returns for each link the mean load of those that leave, or enter, the same leaf or pod.
func (r *treeRouter) meanLoads() []int64 {
	type side struct {
		level, pod int32
		leaves     bool
	}
	means := make([]int64, len(r.links))
	for _, links := range lists.Group(upTo[int](len(r.links)), func(l int) side {
		lower := r.links[l].from
		if r.rises(r.links[l].back) {
			lower = r.links[l].to
		}
		return side{r.level[lower], r.pod[r.level[lower]][lower], lower == r.links[l].from}
	}) {
		var sum int64
		for _, l := range links {
			sum += r.load[l]
		}
		for _, l := range links {
			means[l] = sum / int64(len(links))
		}
	}
	return means
}

// polish offers every path a move, unless the first routing needed no move. Flows to
// one destination that earlier moves have separated come together again where they can.
func (v *reliever) polish() {
	if all := make([]int64, len(v.links)); v.moves > 0 && len(v.dests)*len(v.order) < spareSteps/10 {
		v.steps = spareSteps
		v.round(all)
		v.round(all)
	}
}

// round moves the paths that cross a link whose load is above its mark.
func (v *reliever) round(marks []int64) {
	v.marks, v.caps = marks, v.loadsAt(v.strainOf(v.load))
	v.wereOver = v.wereOver[:0]
	clear(v.listed)
	for l := range v.load {
		v.mark(int32(l))
	}
	if len(v.wereOver) == 0 {
		return
	}
	for n := 0; n < len(v.dests) && v.steps > 0; n++ {
		v.next = (v.next + 1) % len(v.dests)
		if i := v.turns[v.next]; len(v.wereOver) > len(v.order)/4 || v.mayCrossOver(v.columns[i]) {
			v.relieveDest(i)
		} else {
			v.steps -= len(v.order)
		}
	}
}

// mayCrossOver reports whether a column has a link that is above its mark. While few
// links are, that is much quicker than to follow the flows.
func (v *reliever) mayCrossOver(c column) bool {
	return slices.ContainsFunc(v.wereOver, func(l int32) bool { return v.over[l] && v.linkOf(c, v.links[l].from) == l })
}

// mark notes whether a link is above its mark.
func (v *reliever) mark(l int32) {
	over := v.load[l] > v.marks[l]
	if over && !v.listed[l] {
		v.wereOver, v.listed[l] = append(v.wereOver, l), true
	}
	v.over[l] = over
}

// turnTo makes a destination the one at hand, and reports whether any of its paths is hot.
func (v *reliever) turnTo(i int) (found bool) {
	v.dest, v.c, v.w = &v.dests[i], v.columns[i], v.ways[v.dests[i].home]
	v.steps -= len(v.order)
	if v.throttled.between != nil {
		v.gatherThrottled()
	}
	c, flows, hot, over, links, first := v.c, v.flow, v.hot, v.over, v.links, v.first // the hottest loop
	copy(flows, v.hosts)
	clear(hot)
	for _, s := range v.w.sendersFirst {
		if flow := flows[s]; flow > 0 {
			l := first[s] + int32(c[s])
			flows[links[l].to] += flow
			if over[l] {
				hot[s], found = true, true
			}
		}
	}
	return found
}

func (v *reliever) relieveDest(i int) {
	if !v.turnTo(i) {
		return
	}
	for _, s := range slices.Backward(v.w.sendersFirst) {
		s := int32(s)
		if v.flow[s] == 0 {
			continue
		}
		v.hot[s] = v.hot[s] || v.hot[v.links[v.linkOf(v.c, s)].to]
		if v.hot[s] && v.hasChoice(s) && v.isStillHot(s) {
			v.move(s)
		}
	}
}

func (v *reliever) isStillHot(s int32) bool {
	for l := range v.path(v.c, s) {
		if v.over[l] {
			return true
		}
	}
	return false
}
