package engine

import (
	"github.com/ibkit/ibkit/internal/lists"
)

// tree is the [method] for subnets that have levels, whole or worn. Each destination
// gets a trunk: a chain of links from a root down to it, which all paths join if they
// can. On a whole fat tree that is D-mod-K. Then paths are moved off the links that are
// overloaded. It costs a few times the size of the tables.
//
// Here "higher" and "lower" are about the tree's levels, and "up" and "down" about
// the order of [Auto].
type tree struct {
	levels  levels
	detours bool // a path may be longer than the order needs, to spare an overloaded link
}

func (t tree) balance(net *network, dests []destination, enough strain) balanced {
	r := newTreeRouter(net, t.levels, dests)
	for _, i := range r.byPlace() {
		r.route(i, t.detours)
	}
	v, fresh := newReliever(r), enough == 0
	ample := max(ampleSteps, 8*len(dests)*len(net.order)) // a few whole rounds, on the largest subnets too
	v.relieve(max(enough, nearBound), ample)
	// On a large subnet the last few percent would double the time, if wear has cost much already.
	if fresh && (!v.isLarge() || ample-v.steps < spareSteps) {
		v.even()
		v.relieve(atBound, spareSteps)
	}
	if t.detours {
		v.detours = true
		v.relieve(max(enough, nearBound), ample)
		v.detours = false
	}
	return balanced{r.columns, r.load, func() {
		v.limits = r.loadsAt(r.strainOf(r.load))
		v.caps = v.limits
		if fresh {
			v.polish()
		}
		v.spreadShifts()
	}}
}

type treeRouter struct {
	*network
	dests   []destination
	columns []column
	ways    []*ways // by the switch that they lead to

	// By switch. A plane is the switches of one level that are joined through
	// higher ones: the nth spine of every pod.
	level []int32
	plane []*plane
	pod   [][]int32 // by level first: a number that its members share

	// By link.
	load    []int64
	trunks  []int64 // how many have it, by weight
	used    []int32 // the last turn in which it led to a trunk's plane
	uplinks *queues

	// By switch, for the destination at hand.
	flow  []int64
	fixed []int32 // turn, if its entry is chosen

	turn int32 // counts the destinations as they are routed
}

// plane has a queue for each lower switch, with that switch's links into the plane.
type plane struct{ entrances []int32 }

func newTreeRouter(net *network, levels levels, dests []destination) *treeRouter {
	n, links := len(net.order), len(net.links)
	r := &treeRouter{
		network: net, dests: dests, columns: make([]column, len(dests)), ways: waysTo(net, dests),
		level: lists.Map(net.order, func(sw int32) int32 { return levels[sw] }), plane: make([]*plane, n),
		load: make([]int64, links), trunks: make([]int64, links), used: make([]int32, links), uplinks: newQueues(links),
		flow: make([]int64, n), fixed: make([]int32, n),
	}
	for level := range levels.top() + 1 {
		r.pod = append(r.pod, r.numbered(levels.pods(net.g, level)))
		for _, members := range components(net.g, func(a, b int32) bool { return min(levels[a], levels[b]) >= level }) {
			shared := new(plane)
			for _, sw := range members {
				if levels[sw] == level {
					r.plane[net.place[sw]] = shared
				}
			}
		}
	}
	for l, link := range net.links {
		if !r.rises(int32(l)) {
			continue
		}
		// The links of a switch follow each other, so its queue can only be the last.
		p := r.plane[link.to]
		if n := len(p.entrances); n > 0 && net.links[r.uplinks.front[p.entrances[n-1]]].from == link.from {
			r.uplinks.add(p.entrances[n-1], int32(l))
		} else {
			p.entrances = append(p.entrances, r.uplinks.start(int32(l)))
		}
	}
	return r
}

func (r *treeRouter) rises(l int32) bool { return r.level[r.links[l].to] > r.level[r.links[l].from] }

// numbered returns for each switch a number that stands for its set.
func (r *treeRouter) numbered(sets [][]int32) []int32 {
	numbers := make([]int32, len(r.order))
	for _, set := range sets {
		for _, sw := range set {
			numbers[r.place[sw]] = r.place[set[0]]
		}
	}
	return numbers
}
