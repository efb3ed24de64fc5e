package engine

import (
	"math"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// ways are the shortest paths to one switch that go up and then down.
type ways struct {
	// By switch.
	hops   []uint16
	climbs []bool // some of its shortest paths start upwards, so none may come down to it
	drops  []bool // some start downwards
	choice []bool // it has several links to choose from
	any    column // the entries of one such path from each switch

	sendersFirst []uint16 // the other switches that have a path, each before those that it may send to
	farthest     int32    // of those with hosts
}

const noWay = math.MaxUint16

// isShortest reports whether a link starts such a path.
func (w *ways) isShortest(l *link) bool {
	return int(w.hops[l.to])+1 == int(w.hops[l.from]) && w.isSafe(l)
}

// isSafe reports whether a link starts a path of any length that goes up and then down.
func (w *ways) isSafe(l *link) bool {
	if l.to < l.from {
		return w.climbs[l.from] && w.hops[l.to] != noWay
	}
	return !w.climbs[l.to] && w.hops[l.to] != noWay
}

// offers reports whether a path may take a link.
func (w *ways) offers(l *link, detours bool) bool {
	if detours {
		return w.isSafe(l)
	}
	return w.isShortest(l)
}

// span returns the range of a switch's links that has all those that it offers.
func (w *ways) span(net *network, s int32, detours bool) (first, end int32) {
	first, end = net.first[s], net.first[s+1]
	if !w.climbs[s] {
		first = net.firstDown[s]
	} else if !w.drops[s] && !detours {
		end = net.firstDown[s]
	}
	return first, end
}

// waysTo returns the ways to each switch that has a destination.
func waysTo(net *network, dests []destination) []*ways {
	all, homes := make([]*ways, len(net.order)), lists.Map(dests, func(d destination) int32 { return d.home })
	slices.Sort(homes)
	homes = slices.Compact(homes)
	graph.Each(len(homes), func(i int) {
		home := homes[i]
		w := searchWays(net, home, make([]bool, len(net.order)))
		if len(w.sendersFirst) < len(net.order)-1 {
			// Switches that climb may bar every way down from the top. Keep one open.
			f := newPathFinder(net)
			f.cheapest(make(column, len(net.order)), home, slices.Repeat([]int64{1}, len(net.links)), nil, 0)
			w = searchWays(net, home, f.mustDrop)
		}
		all[home] = w
	})
	return all
}

// searchWays searches breadth first from the destination. The switches in mustDrop do not climb.
func searchWays(net *network, home int32, mustDrop []bool) *ways {
	n := len(net.order)
	w := &ways{
		hops: slices.Repeat([]uint16{noWay}, n), climbs: make([]bool, n), drops: make([]bool, n), choice: make([]bool, n),
		any: slices.Repeat(column{noLink}, n), farthest: home,
	}
	w.hops[home] = 0
	queue := append(make([]uint16, 0, n), uint16(home))
	for i := 0; i < len(queue); i++ {
		to := int32(queue[i])
		first, hops := net.first[to], w.hops[to]+1
		if w.climbs[to] {
			first = net.firstDown[to]
		}
		if net.hosts[to] > 0 {
			w.farthest = to
		}
		for _, out := range net.links[first:net.first[to+1]] {
			from := out.to
			if w.hops[from] < hops || from > to && mustDrop[from] {
				continue
			}
			if w.hops[from] == noWay {
				w.hops[from], w.any[from], queue = hops, uint8(out.back-net.first[from]), append(queue, uint16(from))
			} else {
				w.choice[from] = true
			}
			if from > to {
				w.climbs[from] = true
			} else {
				w.drops[from] = true
			}
		}
	}
	w.sendersFirst = queue[:0]
	for s := n - 1; s >= 0; s-- {
		if w.climbs[s] {
			w.sendersFirst = append(w.sendersFirst, uint16(s))
		}
	}
	for s := range home {
		if !w.climbs[s] && w.hops[s] != noWay {
			w.sendersFirst = append(w.sendersFirst, uint16(s))
		}
	}
	return w
}
