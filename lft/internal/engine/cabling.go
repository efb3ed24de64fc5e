package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibkit/ibkit/lft/internal/graph"
)

// fullSpeed is the weight of the fastest link. A link of half that speed has twice the weight.
const fullSpeed = 16

// cabling is what [Auto] knows about a subnet, whatever the order of its switches.
type cabling struct {
	g       *graph.Graph
	byName  []graph.EndPort // the hosts that are on a switch
	offsets int             // the most LIDs that one of them has, and 1 at least

	// By port of the graph, for those that lead to a switch.
	far       []int32  // the port at the other end
	weights   []uint16 // what a path adds to the load
	fairLoads []int64  // what the load would be in a perfect routing
}

func newCabling(g *graph.Graph, guesses []levels) *cabling {
	c := &cabling{g: g, offsets: 1, far: make([]int32, len(g.Peer)), weights: make([]uint16, len(g.Peer))}
	c.byName = slices.DeleteFunc(graph.ByName(g.Hosts), func(e graph.EndPort) bool { return e.Home == graph.NoSwitch })
	for _, host := range c.byName {
		c.offsets = max(c.offsets, int(host.LIDs))
	}
	speeds, fastest := make([]float64, len(g.Peer)), 0.0
	for _, v := range g.Switches {
		for _, l := range v.Links {
			port, number := v.Node.Port(l.Port), v.First+int32(l.Port)
			c.far[number] = g.Switches[l.To].First + int32(port.Peer.Num)
			speeds[number] = cmp.Or(port.Link().Gbps(), port.Peer.Link().Gbps())
			fastest = max(fastest, speeds[number])
		}
	}
	for number, speed := range speeds {
		c.weights[number] = fullSpeed
		if speed > 0 { // some files give none
			c.weights[number] = uint16(math.Round(fullSpeed * fastest / speed))
		}
	}
	c.setFairLoads(guesses)
	return c
}

// setFairLoads sets the load that each link aims at. If all links have one speed, they
// all get the same load. With several speeds the slowest part of the subnet sets the
// lower bound, and the rest could be far out of balance below that bound. So a link
// aims at no more paths than the bound that ignores speeds, unless it has to make up
// for slow links beside it.
func (c *cabling) setFairLoads(guesses []levels) {
	c.fairLoads = make([]int64, len(c.weights))
	var paths, load int64 = 1, fullSpeed
	for cut := range cuts(c.g, guesses) {
		const unit = 1 << 20
		var capacity int64
		for _, port := range cut.ports {
			capacity += unit / int64(c.weights[port])
		}
		even := (cut.paths*unit + capacity - 1) / capacity
		paths, load = max(paths, cut.busiest()), max(load, even)
		for _, port := range cut.ports {
			c.fairLoads[port] = max(c.fairLoads[port], even)
			c.fairLoads[c.far[port]] = c.fairLoads[port]
		}
	}
	for port, weight := range c.weights {
		weight := int64(weight)
		fair := max(c.fairLoads[port], min(load, paths*weight))
		c.fairLoads[port] = (fair + weight - 1) / weight * weight // a path cannot be split
	}
}
