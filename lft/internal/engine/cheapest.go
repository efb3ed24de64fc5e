package engine

import (
	"math"

	"github.com/ibkit/ibkit/lft/internal/graph"
)

// unreachable is a cost that no path has, and to which one can still add.
const unreachable = math.MaxInt64 / 2

// pathFinder finds cheap paths that go up and then down. Neither the up links nor the
// down links have a cycle, so it visits each link once, and needs no queue.
type pathFinder struct {
	*network
	total    []int64 // by switch: the cost of its path
	mustDrop []bool  // by switch: packets come down to it, so it may not send them up
}

func newPathFinder(net *network) *pathFinder {
	return &pathFinder{net, make([]int64, len(net.order)), make([]bool, len(net.order))}
}

// cheapest fills a column with paths to a switch, given the cost of each link.
// An entry that differs from old, which may be nil, costs change more.
func (f *pathFinder) cheapest(c column, home int32, costs []int64, old column, change int64) {
	graph.Fill(c, noLink)
	graph.Fill(f.total, unreachable)
	clear(f.mustDrop)
	f.total[home], f.mustDrop[home] = 0, true
	if old == nil {
		change = 0
	}
	improve := func(s, first, end int32) {
		best, least := int32(-1), f.total[s]-change
		for l := first; l < end; l++ {
			if cost := costs[l] + f.total[f.links[l].to]; cost < least {
				best, least = l, cost
			}
		}
		least += change
		if old != nil {
			if l := f.linkOf(old, s); l >= first && l < end && costs[l]+f.total[f.links[l].to] < least {
				best, least = l, costs[l]+f.total[f.links[l].to]
			}
		}
		if best >= 0 {
			c[s], f.total[s] = uint8(best-f.first[s]), least
		}
	}
	for s := home - 1; s >= 0; s-- {
		improve(s, f.firstDown[s], f.first[s+1])
	}
	for s := range int32(len(c)) {
		if !f.mustDrop[s] {
			improve(s, f.first[s], f.firstDown[s])
		}
		if l := f.linkOf(c, s); c[s] != noLink && l >= f.firstDown[s] {
			f.mustDrop[f.links[l].to] = true
		}
	}
}
