package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// maxShiftCounts is the most memory that spreadShifts takes, in bytes: enough for
// about 4,000 hosts. Larger trees do without it.
const maxShiftCounts = 1 << 26

// shifts counts, for each link and each k, the flows on the link while every host
// i sends to host i+k of its rail.
type shifts struct {
	*reliever
	flows   [][]uint8 // by link and k
	crowded []bool    // by link: it has more than allowed flows for some k
	allowed uint8

	leaves  []int32  // the switches with hosts
	members [][]seat // by switch: its hosts
	seats   []seat   // by destination
	ks      []int32  // of the flows at hand
}

// seat is the place of a host's port among those that it talks to.
type seat struct{ rail, rank, of int32 }

func (v *reliever) findSeats() []seat {
	seats := map[*smp.Port]seat{}
	for rail, ends := range v.g.ByRail(v.byName) {
		for rank, e := range ends {
			seats[e.Port] = seat{int32(rail), int32(rank), int32(len(ends))}
		}
	}
	return lists.Map(v.dests, func(d destination) seat { return seats[d.port] })
}

// spreadShifts separates the flows that share a link in some shift because cables are
// missing. Each move makes other traffic a little worse, so it stops when random
// traffic has lost 0.3%.
func (v *reliever) spreadShifts() {
	n := len(v.dests)
	if n*len(v.links) == 0 || n*len(v.links) > maxShiftCounts {
		return
	}
	seats := v.findSeats()
	largest := slices.MaxFunc(seats, func(a, b seat) int { return cmp.Compare(a.of, b.of) })
	s := &shifts{
		reliever: v, seats: seats, flows: graph.Rows[uint8](len(v.links), int(largest.of), 0),
		crowded: make([]bool, len(v.links)), members: make([][]seat, len(v.order)),
	}
	v.surcharge = s.crowding
	for i, d := range v.dests {
		if s.members[d.home] == nil {
			s.leaves = append(s.leaves, d.home)
		}
		s.members[d.home] = append(s.members[d.home], seats[i])
	}
	for i := range v.dests {
		s.c = v.columns[i]
		for _, leaf := range s.leaves {
			s.ks = s.appendKs(s.ks[:0], leaf, i)
			s.count(leaf, 1)
		}
	}
	s.allowed, s.steps = math.MaxUint8, spareSteps
	if s.findCrowded() {
		s.spreadAll()
	}
}

// spreadAll takes the most crowded links first. Where a link is missing, two flows must share one.
func (s *shifts) spreadAll() {
	homes := lists.Map(s.dests, func(d destination) int32 { return d.home })
	least, measured := s.randomBandwidth(homes, s.columns)*997/1000, s.moves
	for round := 0; round < 6 && (round == 0 || s.findCrowded()); round++ {
		for i := range s.dests {
			s.spread(i)
			if s.moves-measured > int64(len(s.dests))/2 {
				if measured = s.moves; s.steps <= 0 || s.randomBandwidth(homes, s.columns) < least {
					return
				}
			}
		}
	}
}

// appendKs adds the shifts in which the hosts of a switch send to a destination.
func (s *shifts) appendKs(ks []int32, leaf int32, dest int) []int32 {
	to := s.seats[dest]
	for _, from := range s.members[leaf] {
		if from.rail == to.rail {
			k := to.rank - from.rank
			if k < 0 {
				k += to.of
			}
			ks = append(ks, k)
		}
	}
	return ks
}

// count adds the flows at hand to the path from a switch, or with 255 takes them off.
func (s *shifts) count(from int32, step uint8) {
	for l := range s.path(s.c, from) {
		flows := s.flows[l]
		for _, k := range s.ks {
			flows[k] += step
		}
	}
}

// findCrowded lowers what is allowed by a step, and reports whether any link has more.
func (s *shifts) findCrowded() bool {
	most := make([]uint8, len(s.flows))
	for l, flows := range s.flows {
		most[l] = slices.Max(flows)
	}
	s.allowed = uint8(max(2, int(min(s.allowed, slices.Max(most)))*3/4))
	for l := range most {
		s.crowded[l] = most[l] > s.allowed
	}
	return slices.Contains(s.crowded, true)
}

// spread moves those paths to one destination that are crowded.
func (s *shifts) spread(i int) {
	s.turnTo(i)
	for _, leaf := range s.leaves {
		if !s.isCrowded(leaf, i) {
			continue
		}
		for l := range s.path(s.c, leaf) {
			from := s.links[l].from
			kept := s.dest.old != nil && s.dest.old[from] == s.c[from]
			if s.w.choice[from] && !kept && s.isCrowded(leaf, i) {
				s.moveAt(from, i)
			}
		}
	}
}

func (s *shifts) isCrowded(leaf int32, dest int) bool {
	for l := range s.path(s.c, leaf) {
		if s.crowded[l] {
			s.ks = s.appendKs(s.ks[:0], leaf, dest)
			if slices.ContainsFunc(s.ks, func(k int32) bool { return s.flows[l][k] > s.allowed }) {
				return true
			}
		}
	}
	return false
}

func (s *shifts) moveAt(from int32, dest int) {
	s.ks = s.ks[:0]
	s.gather(from, dest)
	s.count(from, 255)
	s.move(from)
	s.count(from, 1)
}

// crowding is what it costs to add the flows at hand to a link.
func (s *shifts) crowding(l int32) (cost int64) {
	s.steps -= len(s.ks) / 2
	for _, k := range s.ks {
		if n := s.flows[l][k]; n >= s.allowed {
			cost += s.limits[l] * 4 << min(2*(n-s.allowed), 8)
		}
	}
	return cost
}

// gather adds the shifts of all the flows that pass a switch to those at hand.
func (s *shifts) gather(at int32, dest int) {
	s.ks = s.appendKs(s.ks, at, dest)
	if s.flow[at] == s.hosts[at] {
		return
	}
	for _, out := range s.links[s.first[at]:s.first[at+1]] {
		if s.flow[out.to] > 0 && s.c[out.to] != noLink && s.linkOf(s.c, out.to) == out.back {
			s.gather(out.to, dest)
		}
	}
}
