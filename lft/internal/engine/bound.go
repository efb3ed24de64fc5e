package engine

import (
	"iter"
	"math"
	"slices"

	"github.com/ibkit/ibkit/lft/internal/graph"
)

// LeastBusiest returns a number of paths between hosts that some link must carry.
func LeastBusiest(g *graph.Graph) (paths int64) {
	lids := int64(math.MaxUint8) // that every host has
	for _, host := range g.Hosts {
		lids = min(lids, int64(host.LIDs))
	}
	for cut := range cuts(g, guessLevels(g)) {
		cut.paths *= lids
		paths = max(paths, cut.busiest())
	}
	return paths
}

// cut is the links that leave a set of switches. Any set gives a true lower bound, so
// wrong levels can only make the bound weaker.
type cut struct {
	ports []int32 // of the graph; there is one at least
	paths int64   // from the hosts in the set to the others
}

func (c cut) busiest() int64 { return (c.paths + int64(len(c.ports)) - 1) / int64(len(c.ports)) }

// cuts yields the likely bottlenecks: each switch, and each pod of each level. A site or
// a group of a Dragonfly+ is a pod of the top level. A cut is valid until the next.
func cuts(g *graph.Graph, guesses []levels) iter.Seq[cut] {
	return func(yield func(cut) bool) {
		sets := slices.Collect(slices.Chunk(allSwitches(g), 1))
		for _, ls := range guesses {
			for level := range ls.top() {
				pods := slices.DeleteFunc(ls.pods(g, level+1), func(pod []int32) bool { return len(pod) == 1 })
				sets = append(sets, pods...)
			}
		}
		r := newRegion(g)
		for _, set := range sets {
			r.become(set)
			if r.paths() > 0 && (!yield(r.cut()) || r.tighten() && !yield(r.cut())) {
				return
			}
		}
	}
}

// region is a set of switches within one part of the subnet.
type region struct {
	g            *graph.Graph
	hosts, exits int64   // in the region, and links that leave it
	partHosts    int64   // that its hosts can reach
	near         []int32 // the switches that are or were in it, and their neighbors
	ports        []int32 // the backing array of a cut's ports

	// By switch.
	has, isNear []bool
	linksIn     []int64 // to the region
	reach       []int64 // the hosts in its part of the subnet
}

func newRegion(g *graph.Graph) *region {
	n := len(g.Switches)
	r := &region{g: g, has: make([]bool, n), isNear: make([]bool, n), linksIn: make([]int64, n), reach: make([]int64, n)}
	for _, part := range components(g, func(int32, int32) bool { return true }) {
		var hosts int64
		for _, sw := range part {
			hosts += int64(len(g.Switches[sw].Hosts))
		}
		for _, sw := range part {
			r.reach[sw] = hosts
		}
	}
	return r
}

func (r *region) paths() int64 { return r.hosts * (r.partHosts - r.hosts) }

func (r *region) become(set []int32) {
	for _, sw := range r.near {
		r.has[sw], r.isNear[sw], r.linksIn[sw] = false, false, 0
	}
	r.near, r.hosts, r.exits, r.partHosts = r.near[:0], 0, 0, r.reach[set[0]]
	for _, sw := range set {
		r.toggle(sw)
	}
}

// toggled returns the hosts and exits that the region has once a switch has joined or left it.
func (r *region) toggled(sw int32) (hosts, exits int64) {
	v := &r.g.Switches[sw]
	hosts, exits = int64(len(v.Hosts)), -2*r.linksIn[sw]
	for _, l := range v.Links {
		if l.To != sw {
			exits++
		}
	}
	if r.has[sw] {
		return r.hosts - hosts, r.exits - exits
	}
	return r.hosts + hosts, r.exits + exits
}

func (r *region) toggle(sw int32) {
	step := int64(1)
	if r.has[sw] {
		step = -1
	}
	r.hosts, r.exits = r.toggled(sw)
	r.has[sw] = !r.has[sw]
	r.approach(sw)
	for _, l := range r.g.Switches[sw].Links {
		if l.To != sw {
			r.linksIn[l.To] += step
			r.approach(l.To)
		}
	}
}

func (r *region) approach(sw int32) {
	if !r.isNear[sw] {
		r.isNear[sw], r.near = true, append(r.near, sw)
	}
}

// tighten lets each nearby switch join or leave the region, if that raises the bound.
// For example, a spine with more uplinks than leaves is taken out. It reports whether
// the region changed.
func (r *region) tighten() (changed bool) {
	for _, sw := range r.near {
		if hosts, exits := r.toggled(sw); hosts*(r.partHosts-hosts)*r.exits > r.paths()*exits {
			r.toggle(sw)
			changed = true
		}
	}
	return changed
}

func (r *region) cut() cut {
	r.ports = r.ports[:0]
	for _, sw := range r.near {
		if v := &r.g.Switches[sw]; r.has[sw] {
			for _, l := range v.Links {
				if !r.has[l.To] {
					r.ports = append(r.ports, v.First+int32(l.Port))
				}
			}
		}
	}
	return cut{r.ports, r.paths()}
}
