package engine

import (
	"slices"

	"github.com/ibkit/ibkit/lft/internal/check"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// grow orders the switches so that each has a neighbor above it, but for the
// first of each part of the subnet. Of those that could come next it takes the one
// with the highest score, and then calls placed. Each part starts with its first
// switch in starts, which has them all.
func grow(g *graph.Graph, starts []int32, score func(sw int32) int64, placed func(sw int32)) []int32 {
	order, seen := make([]int32, 0, len(g.Switches)), make([]bool, len(g.Switches))
	for _, start := range starts {
		if seen[start] {
			continue
		}
		seen[start] = true
		for next := []int32{start}; len(next) > 0; {
			best, highest := 0, score(next[0])
			for i, sw := range next {
				if s := score(sw); s > highest {
					best, highest = i, s
				}
			}
			sw := next[best]
			order, next = append(order, sw), slices.Delete(next, best, best+1)
			placed(sw)
			for _, l := range g.Switches[sw].Links {
				if !seen[l.To] {
					seen[l.To], next = true, append(next, l.To)
				}
			}
		}
	}
	return order
}

func allSwitches(g *graph.Graph) []int32 { return upTo[int32](len(g.Switches)) }

// upTo returns the numbers from 0 to n-1.
func upTo[N int | int32](n int) []N {
	all := make([]N, n)
	for i := range all {
		all[i] = N(i)
	}
	return all
}

// orderOf finds an order in which the paths of some tables go up and then down, or as
// many of them as possible. A switch can be the lowest if no path passes through it
// between two of the others, so orderOf removes such switches one by one. Where that
// leaves a choice, it follows the order given in like.
func orderOf(g *graph.Graph, tables graph.Tables, like []int32) []int32 {
	waits := check.Run(g, tables, check.Options{SwitchPaths: true}).Waits
	// passes counts the ways through a switch between one of its links and the
	// others that lead to switches still left.
	gone := make([]bool, len(like))
	passes := func(sw int32, l graph.Link) (ways int) {
		v := &g.Switches[sw]
		into := func(l graph.Link) int32 { return g.Switches[l.To].First + int32(v.Node.Port(l.Port).Peer.Num) }
		for _, other := range v.Links {
			if other.To != l.To && !gone[other.To] && (waits.Has(into(l), other.Port) || waits.Has(into(other), l.Port)) {
				ways++
			}
		}
		return ways
	}
	through := make([]int, len(like))
	for sw, v := range g.Switches {
		for _, l := range v.Links {
			through[sw] += passes(int32(sw), l) // each way twice
		}
	}
	order := slices.Clone(like)
	for left := len(order); left > 0; left-- {
		lowest := left - 1
		for i := lowest; i >= 0 && through[order[lowest]] > 0; i-- {
			if through[order[i]] < through[order[lowest]] {
				lowest = i
			}
		}
		sw := order[lowest]
		copy(order[lowest:], order[lowest+1:left])
		order[left-1], gone[sw] = sw, true
		for _, l := range g.Switches[sw].Links {
			through[l.To] -= 2 * passes(l.To, graph.Link{Port: g.Switches[sw].Node.Port(l.Port).Peer.Num, To: sw})
		}
	}
	// A failure may have left a switch with no neighbor above it.
	place := placesOf(order)
	return grow(g, order, func(sw int32) int64 { return -int64(place[sw]) }, func(int32) {})
}
