package engine

import (
	"math/rand/v2"
	"slices"

	"github.com/ibkit/ibkit/lft/internal/graph"
)

// General is the [Shape] for any subnet. Each destination in turn gets the cheapest
// paths, where a link's cost rises steeply with its load, and the rounds repeat.
// A round costs the number of LIDs times that of links.
type General struct{}

func (General) order(g *graph.Graph) []int32 {
	var homes []int32
	links := 1
	for sw, v := range g.Switches {
		links += len(v.Links)
		if len(v.Hosts) > 0 {
			homes = append(homes, int32(sw))
		}
	}
	type trial struct {
		order   []int32
		busiest int64
	}
	trials := make([]trial, min(max(60*1_000_000/(links*max(len(homes), 1)), 1), 48))
	graph.Each(len(trials), func(i int) {
		t := &trials[i]
		t.order = growFrom(g, i)
		if len(trials) == 1 {
			return
		}
		net := newNetwork(g, t.order)
		dests := make([]destination, len(homes))
		for i, sw := range homes {
			dests[i].home = net.place[sw]
		}
		r := newGeneralRouter(net, dests)
		for range 2 {
			r.round(0)
		}
		t.busiest = slices.Max(r.load)
	})
	return slices.MinFunc(trials, func(a, b trial) int { return int(a.busiest - b.busiest) }).order
}

func growFrom(g *graph.Graph, trial int) []int32 {
	random := rand.New(rand.NewPCG(uint64(trial), 0))
	starts := allSwitches(g)
	random.Shuffle(len(starts), func(i, j int) { starts[i], starts[j] = starts[j], starts[i] })
	luck := placesOf(starts)
	above := make([]int64, len(starts))
	kind := trial % 4
	return grow(g, starts, func(sw int32) int64 {
		switch kind {
		case 0:
			return above[sw]
		case 1:
			return above[sw]<<16 + int64(luck[sw])
		case 2:
			return int64(luck[sw])
		}
		return above[sw]*int64(len(starts))/2 + int64(luck[sw])
	}, func(sw int32) {
		for _, l := range g.Switches[sw].Links {
			above[l.To]++
		}
	})
}

func (General) balance(net *network, dests []destination, enough int64) ([]column, int64) {
	r := newGeneralRouter(net, dests)
	if enough > 0 {
		r.round(keepAll)
		for i := 0; i < 8 && slices.Max(r.load) > enough; i++ {
			r.relieve(enough)
		}
		return r.columns, slices.Max(r.load)
	}
	for range min(max(100*1_000_000/(len(dests)*len(r.load)), 2), 10) {
		r.round(0)
	}
	return r.columns, slices.Max(r.load)
}

// Costs are in units that leave room for fractions.
const (
	costOfBusiest = 1 << 20 // of the link with the highest load
	keepAll       = 1 << 40 // a price for changing an entry that no load outweighs
)

type generalRouter struct {
	*pathFinder
	dests   []destination
	turns   []int // the order in which they are routed
	columns []column

	load, costs []int64 // by link, and one more
	scale       int64   // the load that costs costOfBusiest
	flow        []int64 // by switch
	base        int64
	pw          int
}

func newGeneralRouter(net *network, dests []destination) *generalRouter {
	return &generalRouter{
		pathFinder: newPathFinder(net), dests: dests, columns: make([]column, len(dests)),
		turns: rand.New(rand.NewPCG(0, 0)).Perm(len(dests)),
		load:  make([]int64, len(net.links)+1), costs: make([]int64, len(net.links)+1), flow: make([]int64, len(net.order)),
		base: costOfBusiest / int64(32), pw: 3,
	}
}

func (r *generalRouter) round(change int64) {
	for n, i := range r.turns {
		if n%16 == 0 {
			r.rescale(slices.Max(r.load))
		}
		r.reroute(i, change)
	}
}

// relieve reroutes the destinations that use a link with too high a load.
func (r *generalRouter) relieve(enough int64) {
	r.rescale(enough)
	for _, i := range r.turns {
		for s, entry := range r.columns[i] {
			if entry != noLink && r.load[r.linkOf(r.columns[i], int32(s))] > enough {
				r.reroute(i, costOfBusiest*int64(4)/8)
				break
			}
		}
	}
}

func (r *generalRouter) rescale(scale int64) {
	r.scale = max(scale, fullSpeed)
	for l := range r.links {
		r.price(int32(l))
	}
}

func (r *generalRouter) price(l int32) {
	x := min(r.load[l]*costOfBusiest/r.scale, 2*costOfBusiest)
	y := x
	for range r.pw {
		y = y * y / costOfBusiest
	}
	r.costs[l] = (r.base + y) * int64(r.links[l].weight) / fullSpeed
}

func (r *generalRouter) reroute(i int, change int64) {
	d := &r.dests[i]
	if r.columns[i] == nil {
		r.columns[i] = make(column, len(r.order))
	} else {
		r.send(r.columns[i], -1)
	}
	r.surcharge(d.lower, 1)
	r.cheapest(r.columns[i], d.home, r.costs, d.old, change)
	r.surcharge(d.lower, -1)
	r.send(r.columns[i], 1)
}

// surcharge raises the cost of the ways that a port's lower LIDs take, or with
// a sign of -1 takes that back.
func (r *generalRouter) surcharge(lower []column, sign int64) {
	if len(lower) == 0 {
		return
	}
	for l := range int32(len(r.links)) {
		r.costs[l] += sign * r.repeats(l, lower) * int64(2)
	}
}

// send adds the paths from all hosts to the loads, or with a sign of -1 takes them off.
func (r *generalRouter) send(c column, sign int64) {
	copy(r.flow, r.hosts)
	forward := func(s int32, up bool) {
		if l := r.linkOf(c, s); c[s] != noLink && (l < r.firstDown[s]) == up && r.flow[s] > 0 {
			r.flow[r.links[l].to] += r.flow[s]
			r.load[l] += sign * r.flow[s] * int64(r.links[l].weight)
			r.price(l)
		}
	}
	for s := int32(len(c)) - 1; s >= 0; s-- {
		forward(s, true)
	}
	for s := range int32(len(c)) {
		forward(s, false)
	}
}
