package lft

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// UpDownHops counts hops as OpenSM's updn engine does: along paths that first
// go up towards the roots and then down. Each root is the node GUID of a switch.
// Give the result to [WithHops].
//
// Some pairs of switches get no path, such as two roots. On an irregular subnet
// OpenSM's search can admit a path that turns up again, so [Tables.Check] the result.
func UpDownHops(subnet *smp.Subnet, roots []ibmad.GUID) (*Hops, error) {
	h, err := newHops(subnet)
	if err != nil {
		return nil, err
	}
	g := h.g
	ranks, err := rank(g, roots)
	if err != nil {
		return nil, err
	}
	n := len(g.switches)
	into := [...][][]uint8{up: g.hopRows(n), down: g.hopRows(n)}
	steps := make([][2][]step, n)
	for i, v := range g.switches {
		for _, l := range v.links {
			h.via[v.first+int32(l.port)] = into[ranks.slope(l.to, int32(i))][l.to]
			s := step{l.to, ranks.slope(int32(i), l.to)}
			if slices.Contains(steps[i][up], s) {
				continue
			}
			if steps[i][up] = append(steps[i][up], s); s.slope == down {
				steps[i][down] = append(steps[i][down], s)
			}
		}
	}
	// A job takes a cache line's worth of destinations, as they are columns.
	const batch = 64
	inParallel((n+batch-1)/batch, func() *search { return &search{steps: steps, state: make([]searchState, n)} }, func(s *search, job int) {
		for dest := job * batch; dest < min(n, (job+1)*batch); dest++ {
			s.run(int32(dest))
			for i, state := range s.state {
				h.least[i][dest], into[up][i][dest], into[down][i][dest] = state.least, state.offered[up], state.offered[down]
			}
		}
	})
	return h, nil
}

type slope uint8

const (
	up slope = iota
	down
)

// ranking gives each switch's distance from the nearest root.
type ranking struct {
	g    *graph
	rank []int32
}

func rank(g *graph, roots []ibmad.GUID) (ranking, error) {
	r := ranking{g, slices.Repeat([]int32{math.MaxInt32}, len(g.switches))}
	var queue []int32
	for _, guid := range roots {
		i, ok := g.index[g.subnet.NodeByGUID(guid)]
		if !ok {
			return r, fmt.Errorf("root %v is no switch of the subnet", guid)
		}
		r.rank[i], queue = 0, append(queue, i)
	}
	if len(queue) == 0 {
		return r, errors.New("up/down routing needs at least one root")
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, l := range g.switches[queue[0]].links {
			if next := r.rank[queue[0]] + 1; next < r.rank[l.to] {
				r.rank[l.to], queue = next, append(queue, l.to)
			}
		}
	}
	return r, nil
}

// slope says which way a link goes. Between roots both ways are up, and
// elsewhere within a rank the lower GUID is above.
func (r ranking) slope(from, to int32) slope {
	a, b := r.rank[from], r.rank[to]
	if a > b || a == b && (a == 0 || r.g.switches[from].node.GUID > r.g.switches[to].node.GUID) {
		return up
	}
	return down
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
	fill(state, searchState{least: noPath, offered: [2]uint8{noPath, noPath}})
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
