package engine

import (
	"iter"
	"math"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// network is a graph whose switches are numbered by their place in an order. A
// link goes up if it leads to a lower number.
type network struct {
	*cabling
	order []int32 // the graph's number for each of ours
	place []int32 // and the reverse

	links     []link
	first     []int32 // by switch, and one more: where its links start
	firstDown []int32 // by switch: where those that go up end
	linkAt    []uint8 // by port of the graph: its entry in a column
	hosts     []int64 // by switch: how many ports of hosts it has
	fair      []int64 // by link: its load in a perfect routing
}

// link is one direction of a cable.
type link struct {
	from, to int32
	back     int32  // the other direction
	weight   uint16 // what a path adds to its load: fullSpeed, or more on a slower link
	port     ibmad.PortNum
}

// column holds the entries of all switches for one LID. An entry is a link,
// counted from the switch's first.
type column []uint8

// noLink is the entry of the switch that has the LID, and of those with no path to it.
const noLink = math.MaxUint8

func newNetwork(c *cabling, order []int32) *network {
	g, n := c.g, len(order)
	net := &network{
		cabling: c, order: order, place: placesOf(order), first: make([]int32, n+1), firstDown: make([]int32, n),
		linkAt: make([]uint8, len(g.Peer)), hosts: make([]int64, n), links: make([]link, 0, len(g.Peer)),
	}
	graph.Fill(net.linkAt, noLink)
	for s, sw := range order {
		net.addLinks(int32(s), true)
		net.firstDown[s] = int32(len(net.links))
		net.addLinks(int32(s), false)
		net.first[s+1], net.hosts[s] = int32(len(net.links)), int64(len(g.Switches[sw].Hosts))
	}
	net.fair = make([]int64, len(net.links))
	for i := range net.links {
		l := &net.links[i]
		port := g.Switches[order[l.from]].First + int32(l.port)
		l.back, l.weight = net.first[l.to]+int32(net.linkAt[c.far[port]]), c.weights[port]
		net.fair[i] = c.fairLoads[port]
	}
	return net
}

// strain is the highest load of any link, in thousandths of that link's fair load.
type strain int64

// atBound is the strain of a routing that cannot be bettered.
const atBound strain = 1000

func (net *network) strainOf(loads []int64) (most strain) {
	for l, load := range loads {
		most = max(most, strain((load*int64(atBound)+net.fair[l]-1)/net.fair[l]))
	}
	return most
}

// loadsAt returns the load that puts a strain on each link.
func (net *network) loadsAt(s strain) []int64 {
	return lists.Map(net.fair, func(fair int64) int64 { return fair * int64(s) / int64(atBound) })
}

func (net *network) addLinks(from int32, up bool) {
	v := &net.g.Switches[net.order[from]]
	for _, l := range v.Links {
		if to := net.place[l.To]; to != from && (to < from) == up {
			net.linkAt[v.First+int32(l.Port)] = uint8(int32(len(net.links)) - net.first[from])
			net.links = append(net.links, link{from: from, to: to, port: l.Port})
		}
	}
}

func placesOf(order []int32) []int32 {
	place := make([]int32, len(order))
	for i, sw := range order {
		place[sw] = int32(i)
	}
	return place
}

// linkOf returns the link that a switch's entry stands for.
func (net *network) linkOf(c column, s int32) int32 { return net.first[s] + int32(c[s]) }

// path yields the links from a switch to a column's destination.
func (net *network) path(c column, s int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for c[s] != noLink && yield(net.linkOf(c, s)) {
			s = net.links[net.linkOf(c, s)].to
		}
	}
}

// take makes a link the entry of its switch.
func (net *network) take(c column, l int32) {
	s := net.links[l].from
	c[s] = uint8(l - net.first[s])
}

// columnOf returns those entries for a LID that are links, or nil if none is.
func (net *network) columnOf(tables graph.Tables, lid int) column {
	if tables == nil {
		return nil
	}
	c, found := make(column, len(net.order)), false
	for s, sw := range net.order {
		c[s] = noLink
		if v, port := &net.g.Switches[sw], int32(tables.Port(sw, ibmad.LID(lid))); port < v.Ports {
			c[s] = net.linkAt[v.First+port]
		}
		found = found || c[s] != noLink
	}
	if !found {
		return nil
	}
	return c
}

// Scores for paths that are alike. Each score is higher than the next one summed over
// 127 LIDs.
const sameSystem, sameSwitch, sameLink = 1 << 16, 1 << 8, 1

// repeats says how much a link has in common with those that a port's lower LIDs
// take from the same switch. The same system counts most, then the same switch.
func (net *network) repeats(l int32, lower []column) (score int64) {
	s, to := net.links[l].from, net.links[l].to
	for _, c := range lower {
		if c[s] == noLink {
			continue
		}
		other := net.linkOf(c, s)
		score += net.likeness(to, net.links[other].to)
		if other == l {
			score += sameLink
		}
	}
	return score
}

func (net *network) likeness(a, b int32) int64 {
	system := net.g.Switches[net.order[a]].Node.SystemGUID
	switch {
	case a == b:
		return sameSystem + sameSwitch
	case system != 0 && system == net.g.Switches[net.order[b]].Node.SystemGUID:
		return sameSystem
	}
	return 0
}
