package lft

import (
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// walker checks one destination LID after another. The paths to a LID join
// into trees, so it visits each switch once, however many paths pass it.
type walker struct {
	*checker

	// Findings.
	result Result
	quota  faultQuota
	loads  []struct{ paths, lids uint32 } // by port; 49,151 squared fits
	waits  *waitGraph
	holes  map[*smp.Node]hole

	// tile has the part of each table that the job at hand needs.
	tile  []ibmad.PortNum
	width int
	first ibmad.LID

	visits []visit // by switch
	order  []int32 // the switches visited, each after the one that it forwards to
	stack  []int32

	lanes     laneWalk
	diversity diversityWalk
}

// visit is what happens to the packets for one LID at one switch.
type visit struct {
	next  int32 // noSwitch at the root of a tree
	root  int32 // noSwitch until it is known
	link  int32 // the port, as in graph.beyond
	paths int32 // that pass
	depth int32 // links to the root
	lid   ibmad.LID
	port  ibmad.PortNum
	loops bool // a root whose packets go back into its tree
}

func (c *checker) newWalker() *walker {
	n := len(c.g.switches)
	return &walker{
		checker: c, result: Result{Faults: []*Fault{}, Lengths: make([]int64, n+1), Diversity: []Diversity{}},
		visits: make([]visit, n),
		loads:  make([]struct{ paths, lids uint32 }, len(c.g.beyond)),
		waits:  newWaitGraph(c.g, c.sl != nil), holes: map[*smp.Node]hole{},
	}
}

func (w *walker) walkAll(dests []endpoint) {
	last := dests[len(dests)-1]
	w.first, w.width = dests[0].base, int(last.base-dests[0].base)+int(last.lids)
	w.tile = slices.Grow(w.tile[:0], w.width*len(w.rows))[:w.width*len(w.rows)]
	for i, table := range w.rows {
		part := w.tile[i*w.width:][:w.width]
		fill(part[copy(part, table[min(len(table), int(w.first)):]):], smp.NoRoute)
	}
	for _, dest := range dests {
		lost := w.result.Unreachable
		for lid := dest.base; lid < dest.base+ibmad.LID(dest.lids); lid++ {
			w.walk(dest, lid)
		}
		if dest.lids > 1 && w.result.Unreachable == lost {
			w.measureDiversity(dest)
		}
	}
}

func (w *walker) entry(sw int32, lid ibmad.LID) ibmad.PortNum {
	return w.tile[int(sw)*w.width+int(lid-w.first)]
}

func (w *walker) walk(dest endpoint, lid ibmad.LID) {
	w.order = w.order[:0]
	for i := range w.starts {
		if sw := w.starts[i].sw; w.visits[sw].lid != lid {
			w.descend(sw, lid)
		}
	}
	good := int32(noSwitch) // the root of the tree that delivers
	if dest.home != noSwitch && w.visits[dest.home].lid == lid {
		home := &w.visits[dest.home]
		if dest.exit != 0 || w.switchPaths {
			home.paths-- // there is no path from a port to itself
		}
		if home.port == dest.exit {
			good = dest.home
			w.measureLengths(dest, lid)
		}
	}
	for _, sw := range slices.Backward(w.order) {
		v := &w.visits[sw]
		if v.paths == 0 {
			continue
		}
		if v.root == good {
			w.loads[v.link].paths += uint32(v.paths)
			w.loads[v.link].lids++
		}
		if v.next == noSwitch {
			if w.result.Paths += int64(v.paths); sw != good {
				w.lose(sw, dest, lid)
			}
			continue
		}
		next := &w.visits[v.next]
		next.paths += v.paths
		if v.root == good && v.depth > 1 && w.sl == nil { // the last link waits for no other
			w.waits.add(v.link, int32(next.port))
		}
	}
	if w.sl != nil && good != noSwitch {
		w.walkLanes(dest, lid)
	}
	if len(w.strays) > 0 {
		w.walkStrays(dest, lid)
	}
}

// descend follows the entries from a switch until they end, loop, or join a
// path that was walked before.
func (w *walker) descend(sw int32, lid ibmad.LID) {
	stack := w.stack[:0]
	root, depth := sw, int32(-1)
	for {
		vertex, v := &w.g.switches[sw], &w.visits[sw]
		v.lid, v.port, v.paths, v.root, v.next, v.loops = lid, w.entry(sw, lid), w.sources[sw], noSwitch, noSwitch, false
		if int32(v.port) < vertex.ports {
			v.link = vertex.first + int32(v.port)
			v.next = w.g.beyond[v.link]
		}
		stack, root = append(stack, sw), sw
		if v.next == noSwitch {
			break
		}
		sw = v.next
		if next := &w.visits[sw]; next.lid == lid {
			if next.root == noSwitch {
				v.next, v.loops = noSwitch, true
			} else {
				root, depth = next.root, next.depth
			}
			break
		}
	}
	for _, sw := range slices.Backward(stack) {
		depth++
		w.visits[sw].root, w.visits[sw].depth = root, depth
		w.order = append(w.order, sw)
	}
	w.stack = stack
}

// measureLengths must run while each visit counts only its own sources.
func (w *walker) measureLengths(dest endpoint, lid ibmad.LID) {
	r, least := &w.result, w.least[dest.home]
	for i := range w.starts {
		start := &w.starts[i]
		v := &w.visits[start.sw]
		if v.root != dest.home {
			continue
		}
		r.Lengths[v.depth+1] += int64(v.paths)
		if hops := least[start.sw]; v.depth > int32(hops) && hops != noPath {
			if r.Longer += int64(v.paths); r.Detour == nil {
				r.Detour = &Pair{start.sources[0].port, dest.port, lid}
			}
		}
	}
}

// lose records the paths that end at a root which does not deliver them.
func (w *walker) lose(root int32, dest endpoint, lid ibmad.LID) {
	v := &w.visits[root]
	if w.result.Unreachable += int64(v.paths); v.loops {
		w.result.Looping += int64(v.paths)
	}
	if !w.quota.take(v.loops) {
		return
	}
	for _, start := range w.starts {
		for _, source := range start.sources {
			if w.visits[start.sw].root == root && source.port != dest.port {
				w.list(source.port, lid, int(v.paths))
				return
			}
		}
	}
}

func (w *walker) list(source *smp.Port, lid ibmad.LID, paths int) {
	if _, fault := w.trace(source, lid); fault != nil {
		fault.Paths = paths
		w.result.Faults = append(w.result.Faults, fault)
	}
}

// walkStrays takes the hosts that are cabled back to back: each reaches only the other.
func (w *walker) walkStrays(dest endpoint, lid ibmad.LID) {
	paths, arrive := len(w.strays), 0
	if dest.home == noSwitch {
		paths--
		if peer := dest.port.Peer; peer.Node.Type != smp.Switch && w.g.subnet.PortByLID(peer.LID()) == peer {
			arrive = 1
		}
	}
	w.result.Paths += int64(paths)
	w.result.Lengths[0] += int64(arrive)
	w.result.Unreachable += int64(paths - arrive)
	if paths > arrive && w.quota.take(false) {
		i := slices.IndexFunc(w.strays, func(p *smp.Port) bool { return p != dest.port && p != dest.port.Peer })
		w.list(w.strays[i], lid, paths-arrive)
	}
}
