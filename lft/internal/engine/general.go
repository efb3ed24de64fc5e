package engine

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// general is the [method] for any subnet. Each destination in turn gets the cheapest
// paths, where a link's cost rises steeply with its load, and the rounds repeat.
// A round costs the number of LIDs times that of links.
type general struct{}

// generalOrder tries some orders, on one destination for each switch, and takes the best.
func generalOrder(c *cabling) []int32 {
	g := c.g
	homes := slices.DeleteFunc(allSwitches(g), func(sw int32) bool { return len(g.Switches[sw].Hosts) == 0 })
	links := 0
	for _, v := range g.Switches {
		links += len(v.Links)
	}
	type trial struct {
		order   []int32
		busiest int64
	}
	trials := make([]trial, affordable(20e6, links*len(homes), 1, min(2*len(homes)+1, 128)))
	if len(trials) == 1 {
		return compactOrder(g, 0)
	}
	graph.Each(len(trials), func(i int) {
		net := newNetwork(c, compactOrder(g, uint64(i)))
		r := newGeneralRouter(net, lists.Map(homes, func(sw int32) destination { return destination{home: net.place[sw]} }))
		r.round()
		r.round()
		trials[i] = trial{net.order, highest(r.load)}
	})
	return slices.MinFunc(trials, func(a, b trial) int { return cmp.Compare(a.busiest, b.busiest) }).order
}

// compactOrder starts anywhere, and always adds the switch with the most links to
// those above it. Such an order forbids far fewer useful turns than one by distance.
func compactOrder(g *graph.Graph, seed uint64) []int32 {
	starts := allSwitches(g)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(starts), func(i, j int) { starts[i], starts[j] = starts[j], starts[i] })
	tieBreak, above := placesOf(starts), make([]int64, len(starts))
	return grow(g, starts, func(sw int32) int64 { return above[sw]<<32 + int64(tieBreak[sw]) }, func(sw int32) {
		for _, l := range g.Switches[sw].Links {
			above[l.To]++
		}
	})
}

func (general) balance(net *network, dests []destination, enough strain) balanced {
	r := newGeneralRouter(net, dests)
	if enough > 0 {
		r.round()
		for range 8 {
			r.relieve(enough)
		}
	} else {
		for range affordable(60e6, len(dests)*len(net.links), 2, 10) {
			r.round()
		}
	}
	return balanced{r.columns, r.load, func() {}}
}

// The costs of a link at full speed, and of changing an entry that is to be kept.
const (
	costOfBusiest = 1 << 20 // for having the highest load
	costOfHop     = costOfBusiest / 8
	costToRelieve = costOfBusiest / 2
	costToChange  = costOfBusiest << 20 // more than any load outweighs
)

type generalRouter struct {
	*pathFinder
	dests   []destination
	turns   []int // the order in which they are routed
	columns []column

	load, costs []int64 // by link
	scale       int64   // the load that costs costOfBusiest
	perLoad     int64   // costOfBusiest/scale, shifted by 30 bits, as division is slow
	flow        []int64 // by switch
}

func newGeneralRouter(net *network, dests []destination) *generalRouter {
	return &generalRouter{
		pathFinder: newPathFinder(net), dests: dests, columns: make([]column, len(dests)),
		turns: rand.New(rand.NewPCG(0, 0)).Perm(len(dests)),
		load:  make([]int64, len(net.links)), costs: make([]int64, len(net.links)), flow: make([]int64, len(net.order)),
	}
}

func (r *generalRouter) round() {
	for n, i := range r.turns {
		if n%16 == 0 {
			r.rescale(highest(r.load))
		}
		r.reroute(i, costToChange)
	}
}

// relieve reroutes the destinations that use a link with more than enough strain.
func (r *generalRouter) relieve(enough strain) {
	limits := r.loadsAt(enough)
	r.rescale(highest(limits))
	for _, i := range r.turns {
		for s, entry := range r.columns[i] {
			if l := r.linkOf(r.columns[i], int32(s)); entry != noLink && r.load[l] > limits[l] {
				r.reroute(i, costToRelieve)
				break
			}
		}
	}
}

func (r *generalRouter) rescale(scale int64) {
	r.scale = max(scale, fullSpeed)
	r.perLoad = costOfBusiest << 30 / r.scale
	for l := range r.links {
		r.price(int32(l))
	}
}

// price makes a link's cost grow with the eighth power of its load.
func (r *generalRouter) price(l int32) {
	x := uint64(min(r.load[l], 2*r.scale)*r.perLoad) >> 30
	for range 3 {
		x = x * x / costOfBusiest
	}
	r.costs[l] = int64((costOfHop + x) * uint64(r.links[l].weight) / fullSpeed)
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

// surcharge raises the cost of the ways that a port's lower LIDs take, by about
// a hop for each. With a sign of -1 it takes that back.
func (r *generalRouter) surcharge(lower []column, sign int64) {
	if len(lower) == 0 {
		return
	}
	for l := range int32(len(r.links)) {
		r.costs[l] += sign * r.repeats(l, lower) * (costOfHop / sameSystem)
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
