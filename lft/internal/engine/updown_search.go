package engine

import (
	"slices"

	"github.com/ibkit/ibkit/lft/internal/graph"
)

// openSMHops counts hops as OpenSM's updn engine does.
func (r Ranking) openSMHops() graph.Hops {
	g, h := r.g, r.g.NewHops()
	n := len(g.Switches)
	into := [...][][]uint8{up: g.HopRows(n), down: g.HopRows(n)}
	steps := make([][2][]step, n)
	for i, v := range g.Switches {
		for _, l := range v.Links {
			h.Via[v.First+int32(l.Port)] = into[r.slope(l.To, int32(i))][l.To]
			s := step{l.To, r.slope(int32(i), l.To)}
			if slices.Contains(steps[i][up], s) {
				continue
			}
			steps[i][up] = append(steps[i][up], s)
			if s.slope == down {
				steps[i][down] = append(steps[i][down], s)
			}
		}
	}
	// A job takes a cache line's worth of destinations, as they are columns.
	const batch = 64
	newSearch := func() *search { return &search{steps: steps, state: make([]searchState, n)} }
	graph.InParallel((n+batch-1)/batch, newSearch, func(s *search, job int) {
		for dest := job * batch; dest < min(n, (job+1)*batch); dest++ {
			s.run(int32(dest))
			for i, state := range s.state {
				h.Least[i][dest], into[up][i][dest], into[down][i][dest] = state.least, state.offered[up], state.offered[down]
			}
		}
	})
	return h
}

type slope uint8

const (
	up slope = iota
	down
)

// slope says which way a step of the search goes. The search runs in the opposite
// direction to the packets.
func (r Ranking) slope(from, to int32) slope {
	if r.climbs(to, from) || from == to && r.rank[from] > 0 {
		return down
	}
	return up
}

type step struct {
	to    int32
	slope slope
}

// search spreads hop counts outwards from one destination.
type search struct {
	steps [][2][]step // for each switch, the steps allowed after a step of each slope
	state []searchState
	queue []step
}

type searchState struct {
	least   uint8
	offered [2]uint8 // the count that it gave its neighbors above and below
	queued  bool
}

// run must keep OpenSM's order to give its counts: a switch is queued again
// whenever any of its ports gets a better count, and while it waits it keeps the
// slope of the step that queued it.
func (s *search) run(dest int32) {
	state := s.state
	graph.Fill(state, searchState{least: graph.NoPath, offered: [2]uint8{graph.NoPath, graph.NoPath}})
	state[dest].least = 0
	queue := s.queue[:0]
	queue = append(queue, step{dest, up})
	for i := 0; i < len(queue); i++ {
		at := queue[i]
		here := &state[at.to]
		here.queued = false
		offer := here.least + 1
		better := [2]bool{up: at.slope == up && offer < here.offered[up], down: offer < here.offered[down]}
		if !better[up] && !better[down] {
			continue
		}
		for way, yes := range better {
			if yes {
				here.offered[way] = offer
			}
		}
		for _, next := range s.steps[at.to][at.slope] {
			if there := &state[next.to]; better[next.slope&1] {
				there.least = min(there.least, offer)
				if !there.queued {
					there.queued, queue = true, append(queue, next)
				}
			}
		}
	}
	s.queue = queue
}
