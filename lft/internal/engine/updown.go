package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibkit/ibkit/lft/internal/check"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// UpDown is OpenSM's updn engine: [MinHop] along paths that go up towards the roots
// and then down. On an irregular subnet OpenSM's hop counts can let a path turn up
// again. If one does, UpDown counts anew by a rule that lets none.
type UpDown struct {
	Balance
	Ranking Ranking
}

// Route returns a table for each switch.
func (e UpDown) Route(g *graph.Graph) graph.Tables {
	tables := MinHop{e.Balance}.Route(g)
	if e.Ranking.mayTurnUp(e.Hops) && e.Ranking.turnsUp(tables) {
		e.Hops = e.Ranking.strictHops()
		return MinHop{e.Balance}.Route(g)
	}
	return tables
}

// Ranking says which way is up.
type Ranking struct {
	g    *graph.Graph
	rank []int32 // by switch: its distance from the nearest root
}

// NewRanking ranks the switches.
func NewRanking(g *graph.Graph, roots []int32) Ranking {
	r := Ranking{g, slices.Repeat([]int32{math.MaxInt32}, len(g.Switches))}
	for _, root := range roots {
		r.rank[root] = 0
	}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		for _, l := range g.Switches[queue[0]].Links {
			if next := r.rank[queue[0]] + 1; next < r.rank[l.To] {
				r.rank[l.To], queue = next, append(queue, l.To)
			}
		}
	}
	return r
}

// Hops returns OpenSM's hop counts, unless its tables would have a path that turns up.
func (r Ranking) Hops() graph.Hops {
	h := r.openSMHops()
	if r.mayTurnUp(h) && r.turnsUp(MinHop{Balance{Hops: h}}.Route(r.g)) {
		return r.strictHops()
	}
	return h
}

// compare is negative if a is above b: nearer the roots, or as near with a lower GUID.
func (r Ranking) compare(a, b int32) int {
	return cmp.Or(cmp.Compare(r.rank[a], r.rank[b]), cmp.Compare(r.g.Switches[a].Node.GUID, r.g.Switches[b].Node.GUID))
}

// climbs reports whether a link goes up. To OpenSM, none between two roots does.
func (r Ranking) climbs(from, to int32) bool { return r.rank[from] > 0 && r.compare(to, from) < 0 }

// mayTurnUp is a quick test, so that the tables of a tree need not be searched. It
// reports whether two roots are neighbors, or the counts let a path come down to a
// switch that may also climb.
func (r Ranking) mayTurnUp(h graph.Hops) bool {
	found := make([]bool, len(r.rank))
	graph.InParallel(len(found), func() []uint8 { return make([]uint8, len(found)) }, func(fewest []uint8, sw int) {
		v := &r.g.Switches[sw]
		graph.Fill(fewest, graph.NoPath)
		var from []int32 // the ports that lead down to it
		for _, l := range v.Links {
			found[sw] = found[sw] || r.rank[sw] == 0 && r.rank[l.To] == 0
			if r.climbs(int32(sw), l.To) {
				from = append(from, r.g.Switches[l.To].First+int32(v.Node.Port(l.Port).Peer.Num))
				for dest, hops := range h.Via[v.First+int32(l.Port)] {
					fewest[dest] = min(fewest[dest], hops)
				}
			}
		}
		if len(from) > 0 { // all of which share their counts
			for dest, hops := range h.Via[from[0]] {
				found[sw] = found[sw] || hops != graph.NoPath && fewest[dest] == h.Least[sw][dest]
			}
		}
	})
	return slices.Contains(found, true)
}

// turnsUp reports whether some path goes down and then up. Paths among the roots
// count if they close a credit loop, as they would in any order of the roots.
func (r Ranking) turnsUp(tables graph.Tables) bool {
	waits := check.Run(r.g, tables, check.Options{SwitchPaths: true}).Waits
	for sw, v := range r.g.Switches {
		for _, in := range v.Links {
			turns := func(out graph.Link) bool {
				return r.climbs(in.To, out.To) && waits.Has(v.First+int32(in.Port), out.Port)
			}
			if !r.climbs(int32(sw), in.To) && slices.ContainsFunc(r.g.Switches[in.To].Links, turns) {
				return true
			}
		}
	}
	return len(waits.Loops()) > 0
}

// strictHops counts along paths that go down wherever they can, so that none turns
// up. Roots that are neighbors hang below one of them.
func (r Ranking) strictHops() graph.Hops {
	g, order := r.g, allSwitches(r.g)
	slices.SortFunc(order, r.compare)
	byRank := grow(g, order, func(sw int32) int64 { return -int64(r.rank[sw]) }, func(int32) {})
	roots := slices.DeleteFunc(byRank, func(sw int32) bool { return r.rank[sw] > 0 })
	copy(order, roots)
	place, h := placesOf(order), g.NewHops()

	// via gives a port the counts of the switch that it leads to, for some destinations.
	via := func(sw int32, l graph.Link, counts []uint8, wanted func(dest int) bool) {
		row := g.HopRows(1)[0]
		for dest, hops := range counts {
			if hops != graph.NoPath && wanted(dest) {
				row[dest], h.Least[sw][dest] = hops+1, min(h.Least[sw][dest], hops+1)
			}
		}
		h.Via[g.Switches[sw].First+int32(l.Port)] = row
	}
	for _, sw := range slices.Backward(order) {
		h.Least[sw][sw] = 0
		for _, l := range g.Switches[sw].Links {
			if place[l.To] > place[sw] {
				via(sw, l, h.Least[l.To], func(int) bool { return true })
			}
		}
	}
	for _, sw := range order {
		down := slices.Clone(h.Least[sw])
		for _, l := range g.Switches[sw].Links {
			if place[l.To] < place[sw] {
				via(sw, l, h.Least[l.To], func(dest int) bool { return down[dest] == graph.NoPath })
			}
		}
	}
	return h
}
