package check

import (
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// walker checks one destination LID after another. The paths to a LID join
// into trees, so it visits each switch once, however many paths pass it.
type walker struct {
	*checker

	// Findings.
	result  Findings
	quota   quota
	waits   *Waits
	unknown map[*smp.Node]unjudged

	// tile has the part of each table that the job at hand needs.
	tile  []ibmad.PortNum
	width int
	first ibmad.LID

	visits []visit // by switch
	order  []int32 // the switches visited, each after the one that it forwards to
	stack  []int32

	vls       vlWalk
	diversity diversityWalk
}

// visit is what happens to the packets for one LID at one switch.
type visit struct {
	next    int32 // graph.NoSwitch at the root of a tree
	root    int32 // graph.NoSwitch until it is known
	link    int32 // the port, as in Graph.Peer
	paths   int32 // that pass
	depth   int32 // links to the root
	lid     ibmad.LID
	port    ibmad.PortNum
	arrives bool
	loops   bool // a root whose packets go back into its tree
}

func (c *checker) newWalker() *walker {
	n := len(c.g.Switches)
	return &walker{
		checker: c, result: Findings{Lengths: make([]int64, n+1), Loads: make([]Load, len(c.g.Peer))},
		visits: make([]visit, n),
		waits:  newWaits(c.g, c.SLs != nil), unknown: map[*smp.Node]unjudged{},
	}
}

func (w *walker) walkAll(dests []graph.EndPort) {
	last := dests[len(dests)-1]
	w.first, w.width = dests[0].Base, int(last.Base-dests[0].Base)+int(last.LIDs)
	w.tile = slices.Grow(w.tile[:0], w.width*len(w.rows))[:w.width*len(w.rows)]
	for i, table := range w.rows {
		part := w.tile[i*w.width:][:w.width]
		graph.Fill(part[copy(part, table[min(len(table), int(w.first)):]):], smp.NoRoute)
	}
	for _, dest := range dests {
		lost := w.result.Unreachable
		for lid := dest.Base; lid < dest.Base+ibmad.LID(dest.LIDs); lid++ {
			w.walk(dest, lid)
		}
		if dest.LIDs > 1 && w.result.Unreachable == lost {
			w.measureDiversity(dest)
		}
	}
}

func (w *walker) entry(sw int32, lid ibmad.LID) ibmad.PortNum {
	return w.tile[int(sw)*w.width+int(lid-w.first)]
}

func (w *walker) walk(dest graph.EndPort, lid ibmad.LID) {
	w.order = w.order[:0]
	for i := range w.starts {
		if sw := w.starts[i].sw; w.visits[sw].lid != lid {
			w.descend(sw, &dest, lid)
		}
	}
	if dest.Home != graph.NoSwitch {
		w.visits[dest.Home].paths-- // there is no path from a port to itself
		w.measureLengths(dest, lid)
	}
	for _, sw := range slices.Backward(w.order) {
		v := &w.visits[sw]
		if v.paths == 0 {
			continue
		}
		if v.arrives {
			w.result.Loads[v.link].Paths += uint32(v.paths)
			w.result.Loads[v.link].LIDs++
		}
		if v.next == graph.NoSwitch {
			w.result.Paths += int64(v.paths)
			if !v.arrives {
				w.lose(sw, dest, lid)
			}
			continue
		}
		next := &w.visits[v.next]
		next.paths += v.paths
		if v.arrives && v.depth > 1 && w.SLs == nil { // the last link waits for no other
			w.waits.Add(v.link, int32(next.port))
		}
	}
	if w.SLs != nil && dest.Home != graph.NoSwitch {
		w.walkVLs(dest, lid)
	}
	if len(w.backToBack) > 0 {
		w.walkBackToBack(dest, lid)
	}
}

// descend follows the entries from a switch until they end, loop, or join a
// path that was walked before.
func (w *walker) descend(sw int32, dest *graph.EndPort, lid ibmad.LID) {
	stack := w.stack[:0]
	root, depth, arrives := sw, int32(-1), false
	for {
		here, v := &w.switches[sw], &w.visits[sw]
		v.lid, v.port, v.paths = lid, w.entry(sw, lid), here.sources
		v.root, v.next, v.loops = graph.NoSwitch, graph.NoSwitch, false
		if int32(v.port) < here.ports {
			v.link = here.first + int32(v.port)
			v.next = w.g.Peer[v.link]
		}
		stack, root = append(stack, sw), sw
		if v.next == graph.NoSwitch {
			arrives = w.g.Delivers(sw, v.port, dest)
			break
		}
		sw = v.next
		if next := &w.visits[sw]; next.lid == lid {
			if next.root == graph.NoSwitch {
				v.next, v.loops = graph.NoSwitch, true
			} else {
				root, depth, arrives = next.root, next.depth, next.arrives
			}
			break
		}
	}
	for _, sw := range slices.Backward(stack) {
		depth++
		v := &w.visits[sw]
		v.root, v.depth, v.arrives = root, depth, arrives
		w.order = append(w.order, sw)
	}
	w.stack = stack
}

// measureLengths must run while each visit counts only its own sources.
func (w *walker) measureLengths(dest graph.EndPort, lid ibmad.LID) {
	r := &w.result
	for i := range w.starts {
		start := &w.starts[i]
		v := &w.visits[start.sw]
		if !v.arrives {
			continue
		}
		r.Lengths[v.depth+1] += int64(v.paths)
		if hops := w.least[v.root][start.sw]; v.depth > int32(hops) && hops != graph.NoPath {
			r.Longer += int64(v.paths)
			if r.Detour == nil {
				r.Detour = &Pair{start.sources[0].Port, dest.Port, lid}
			}
		}
	}
}

// lose records the paths that end at a root which does not deliver them.
func (w *walker) lose(root int32, dest graph.EndPort, lid ibmad.LID) {
	v := &w.visits[root]
	w.result.Unreachable += int64(v.paths)
	if v.loops {
		w.result.Looping += int64(v.paths)
	}
	if !w.quota.take(v.loops) {
		return
	}
	for _, start := range w.starts {
		for _, source := range start.sources {
			if w.visits[start.sw].root == root && source.Port != dest.Port {
				w.result.Losses = append(w.result.Losses,
					Loss{Pair: Pair{source.Port, dest.Port, lid}, Paths: int(v.paths), Loop: v.loops})
				return
			}
		}
	}
}

// walkBackToBack takes the hosts that are cabled back to back: each reaches only the other.
func (w *walker) walkBackToBack(dest graph.EndPort, lid ibmad.LID) {
	paths, arrive := len(w.backToBack), 0
	if dest.Home == graph.NoSwitch {
		paths--
		if peer := dest.Port.Peer; peer.Node.Type != smp.Switch && w.g.Subnet.PortByLID(peer.LID()) == peer {
			arrive = 1
		}
	}
	w.result.Paths += int64(paths)
	w.result.Lengths[0] += int64(arrive)
	w.result.Unreachable += int64(paths - arrive)
	if paths > arrive && w.quota.take(false) {
		i := slices.IndexFunc(w.backToBack, func(p *smp.Port) bool { return p != dest.Port && p != dest.Port.Peer })
		w.result.Losses = append(w.result.Losses, Loss{Pair: Pair{w.backToBack[i], dest.Port, lid}, Paths: paths - arrive})
	}
}
