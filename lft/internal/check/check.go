// Package check follows every path through a set of forwarding tables.
package check

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// MaxLosses is how many forwarding loops are listed, and how many other losses.
const MaxLosses = 1000

// Options say which paths to follow, and how.
type Options struct {
	SwitchPaths bool
	// AlsoLIDs are of ports that the graph lacks. Their paths count only toward credit loops, on one VL.
	AlsoLIDs []ibmad.LID

	// Both or neither, as lft.SLs and lft.VLs. Without them all paths share one VL.
	SLs func(source *smp.Port, lid ibmad.LID) (ibmad.SL, error)
	VLs func(in, out *smp.Port) (smp.SL2VLTable, bool)
}

// Findings is what Run found. The fields are explained at lft.Result.
type Findings struct {
	Paths, Unreachable, Looping, Longer int64

	Lengths   []int64
	Detour    *Pair
	Losses    []Loss // by LID
	Loads     []Load // by port
	Diversity []Diversity
	Waits     *Waits
	Unknown   []*smp.NodeError // where an SL or a VL was not known
}

// Pair is the two ends of a path.
type Pair struct {
	Source, Dest *smp.Port
	LID          ibmad.LID
}

// Loss is some paths to one LID that end in the same wrong place.
type Loss struct {
	Pair      // one of them
	Paths     int
	Loop      bool
	DroppedAt *smp.Port // the port that has their SL on VL 15, if that is the cause
}

// Load counts the paths that leave by a port and arrive, and their LIDs. A uint32 holds
// the square of the number of LIDs.
type Load struct{ Paths, LIDs uint32 }

// checker is what the walkers of one check share.
type checker struct {
	Options
	g          *graph.Graph
	rows       graph.Tables
	least      [][]uint8
	starts     []start // the switches that have sources
	switches   []brief
	backToBack []*smp.Port // the sources that are cabled to no switch
	systems    []int32     // by switch: the first switch of its system
}

// brief is all that a walk needs of a switch, so that thousands fit in a cache.
type brief struct{ first, ports, sources int32 }

// start is a switch and the sources whose packets enter there.
type start struct {
	sw      int32
	sources []graph.EndPort
}

// Run follows the path from each source to each LID of the others. It costs the
// size of the tables, and with SLs the number of paths.
func Run(g *graph.Graph, tables graph.Tables, options Options) *Findings {
	c, dests := newChecker(g, tables, options), graph.ByLID(g.Hosts)
	if options.SwitchPaths {
		dests = g.EndPorts()
	}
	// A job is the ports whose base LIDs are in one block, so that it needs a
	// cache line or two of each table.
	jobs := lists.Runs(dests, func(a, b graph.EndPort) bool {
		return a.Base/smp.LIDsPerLFTBlock == b.Base/smp.LIDsPerLFTBlock
	})
	walkers := graph.InParallel(len(jobs), c.newWalker, func(w *walker, job int) { w.walkAll(jobs[job]) })
	if len(walkers) == 0 {
		walkers = append(walkers, c.newWalker())
	}
	for _, w := range walkers[1:] {
		walkers[0].absorb(w)
	}
	for _, lid := range options.AlsoLIDs {
		walkers[0].addWaitsFor(lid)
	}
	return walkers[0].finish()
}

func newChecker(g *graph.Graph, tables graph.Tables, s Options) *checker {
	n := len(g.Switches)
	c := &checker{
		Options: s, g: g, rows: tables, least: g.HopRows(n), switches: make([]brief, n), systems: make([]int32, n),
	}
	g.Distances(func(from, to int, hops uint8) { c.least[from][to] = hops })
	systems := map[ibmad.GUID]int32{}
	for i, v := range g.Switches {
		if _, known := systems[v.Node.SystemGUID]; !known || v.Node.SystemGUID == 0 {
			systems[v.Node.SystemGUID] = int32(i)
		}
		c.systems[i] = systems[v.Node.SystemGUID]
		sources := v.Hosts
		if s.SwitchPaths {
			sources = v.Attached()
		}
		if s.SwitchPaths && v.Self.LIDs > 0 {
			sources = append(sources, v.Self)
		}
		c.switches[i] = brief{v.First, v.Ports, int32(len(sources))}
		if len(sources) > 0 {
			c.starts = append(c.starts, start{int32(i), sources})
		}
	}
	for _, e := range g.Hosts {
		if e.Home == graph.NoSwitch {
			c.backToBack = append(c.backToBack, e.Port)
		}
	}
	return c
}

// absorb adds another walker's findings to w's.
func (w *walker) absorb(other *walker) {
	r, o := &w.result, &other.result
	r.Paths += o.Paths
	r.Unreachable += o.Unreachable
	r.Looping += o.Looping
	r.Longer += o.Longer
	r.Losses = append(r.Losses, o.Losses...)
	r.Diversity = append(r.Diversity, o.Diversity...)
	if r.Detour == nil || o.Detour != nil && o.Detour.LID < r.Detour.LID {
		r.Detour = o.Detour
	}
	for i, paths := range o.Lengths {
		r.Lengths[i] += paths
	}
	for i, load := range o.Loads {
		r.Loads[i].Paths += load.Paths
		r.Loads[i].LIDs += load.LIDs
	}
	w.waits.absorb(other.waits)
	for node, h := range other.unknown {
		if first, ok := w.unknown[node]; !ok || h.lid < first.lid {
			w.unknown[node] = h
		}
	}
}

// finish puts the findings in an order that does not depend on which walker found them.
func (w *walker) finish() *Findings {
	r := w.result
	slices.SortStableFunc(r.Losses, func(a, b Loss) int { return cmp.Compare(a.LID, b.LID) })
	var room quota
	r.Losses = slices.DeleteFunc(r.Losses, func(l Loss) bool { return !room.take(l.Loop) })
	slices.SortFunc(r.Diversity, func(a, b Diversity) int { return cmp.Compare(a.Port.LID(), b.Port.LID()) })
	for len(r.Lengths) > 0 && r.Lengths[len(r.Lengths)-1] == 0 {
		r.Lengths = r.Lengths[:len(r.Lengths)-1]
	}
	byGUID := func(a, b *smp.Node) int { return cmp.Compare(a.GUID, b.GUID) }
	for _, node := range slices.SortedFunc(maps.Keys(w.unknown), byGUID) {
		r.Unknown = append(r.Unknown, w.unknown[node].err)
	}
	r.Waits = w.waits
	return &r
}

// quota counts the losses that were listed. Loops have a share of their own, so
// that thousands of missing entries do not hide them.
type quota struct{ loops, others int }

func (q *quota) take(loop bool) bool {
	n := &q.others
	if loop {
		n = &q.loops
	}
	*n = min(*n, MaxLosses) + 1
	return *n <= MaxLosses
}
