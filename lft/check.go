package lft

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// CheckOption changes which paths [Tables.Check] and [NewPlan] judge, and how.
type CheckOption func(*checkSettings)

type checkSettings struct {
	switchPaths bool
	sl          SLs
	vl          VLs
}

// WithSwitchPaths checks the paths from and to switches too. Most routings leave
// credit loops or gaps among those, which carry only management traffic.
func WithSwitchPaths() CheckOption { return func(s *checkSettings) { s.switchPaths = true } }

// WithLanes judges credit loops for each VL, as a routing such as LASH needs. See
// [LoadSLs] and [LoadVLs]. The check fails if only one of the two is nil.
func WithLanes(sls SLs, vls VLs) CheckOption {
	return func(s *checkSettings) { s.sl, s.vl = sls, vls }
}

func (s checkSettings) validate() error {
	if (s.sl == nil) != (s.vl == nil) {
		return errors.New("to judge each VL, a check needs both the SLs and the SL2VL tables")
	}
	return nil
}

// Check follows the path from each port of a host or router to each LID of the
// others. A switch without a table drops everything. Without [WithLanes], credit
// loops are judged as if all traffic shared one VL. The check knows nothing of
// adaptive routing or multicast.
//
// If it had to leave out ports that have no LID or share one, or paths whose SL
// or VL is not known, the result comes with a [*smp.PartialError]. With any
// other error the result is nil.
func (t *Tables) Check(options ...CheckOption) (*Result, error) {
	s := settingsOf(options)
	if err := cmp.Or(s.validate(), t.g.routable()); err != nil {
		return nil, err
	}
	result, holes := t.check(s)
	return result, smp.Partial("check", slices.Concat(t.g.unfit, holes))
}

// checker is what the walkers of one check share.
type checker struct {
	*Tables
	checkSettings
	least   [][]uint8
	starts  []start     // the switches that have sources
	sources []int32     // by switch: how many
	strays  []*smp.Port // the sources that are cabled to no switch
	systems []int32     // by switch: the first switch of its system
}

// start is a switch and the sources whose packets enter there.
type start struct {
	sw      int32
	sources []endpoint
}

func (t *Tables) check(s checkSettings) (*Result, []*smp.NodeError) {
	c, dests := newChecker(t, s), t.g.byLID(true, s.switchPaths)
	// A job is the ports whose base LIDs are in one block, so that it needs a
	// cache line or two of each table.
	var jobs [][]endpoint
	for len(dests) > 0 {
		n := 1
		for n < len(dests) && dests[n].base/smp.LIDsPerLFTBlock == dests[0].base/smp.LIDsPerLFTBlock {
			n++
		}
		jobs, dests = append(jobs, dests[:n]), dests[n:]
	}
	walkers := inParallel(len(jobs), c.newWalker, func(w *walker, job int) { w.walkAll(jobs[job]) })
	if len(walkers) == 0 {
		walkers = append(walkers, c.newWalker())
	}
	for _, w := range walkers[1:] {
		walkers[0].absorb(w)
	}
	return walkers[0].finish()
}

func newChecker(t *Tables, s checkSettings) *checker {
	g := t.g
	n := len(g.switches)
	c := &checker{Tables: t, checkSettings: s, least: g.hopRows(n), sources: make([]int32, n), systems: make([]int32, n)}
	g.distances(func(from, to int, hops uint8) { c.least[from][to] = hops })
	systems := map[ibmad.GUID]int32{}
	for i, v := range slices.Backward(g.switches) {
		systems[v.node.SystemGUID] = int32(i)
	}
	for i, v := range g.switches {
		if c.systems[i] = int32(i); v.node.SystemGUID != 0 {
			c.systems[i] = systems[v.node.SystemGUID]
		}
		sources := v.hosts
		if s.switchPaths && v.self.lids > 0 {
			sources = append(slices.Clip(sources), v.self)
		}
		if c.sources[i] = int32(len(sources)); len(sources) > 0 {
			c.starts = append(c.starts, start{int32(i), sources})
		}
	}
	for _, e := range g.hosts {
		if e.home == noSwitch {
			c.strays = append(c.strays, e.port)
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
	r.Faults = append(r.Faults, o.Faults...)
	r.Diversity = append(r.Diversity, o.Diversity...)
	if r.Detour == nil || o.Detour != nil && o.Detour.LID < r.Detour.LID {
		r.Detour = o.Detour
	}
	for i, paths := range o.Lengths {
		r.Lengths[i] += paths
	}
	for i, load := range other.loads {
		w.loads[i].paths += load.paths
		w.loads[i].lids += load.lids
	}
	w.waits.absorb(other.waits)
	for node, h := range other.holes {
		if first, ok := w.holes[node]; !ok || h.lid < first.lid {
			w.holes[node] = h
		}
	}
}

// finish puts the findings in an order that does not depend on who found them.
func (w *walker) finish() (*Result, []*smp.NodeError) {
	r := w.result
	slices.SortStableFunc(r.Faults, func(a, b *Fault) int { return cmp.Compare(a.LID, b.LID) })
	var room faultQuota
	r.Faults = slices.DeleteFunc(r.Faults, func(f *Fault) bool { return !room.take(f.Kind == ForwardingLoop) })
	slices.SortFunc(r.Diversity, func(a, b Diversity) int { return cmp.Compare(a.Port.LID(), b.Port.LID()) })
	for len(r.Lengths) > 0 && r.Lengths[len(r.Lengths)-1] == 0 {
		r.Lengths = r.Lengths[:len(r.Lengths)-1]
	}
	r.Loads = make([]LinkLoad, 0, len(w.loads))
	for _, v := range w.g.switches {
		for p := range v.node.Ports() {
			if load := w.loads[v.first+int32(p.Num)]; p.Peer != nil {
				r.Loads = append(r.Loads, LinkLoad{p, int64(load.paths), int(load.lids)})
			}
		}
	}
	r.CreditLoops = w.waits.loops()

	var holes []*smp.NodeError
	for _, node := range slices.SortedFunc(maps.Keys(w.holes), func(a, b *smp.Node) int { return cmp.Compare(a.GUID, b.GUID) }) {
		holes = append(holes, w.holes[node].err)
	}
	return &r, holes
}

// faultQuota counts the faults that were listed. Loops have a share of their
// own, so that thousands of missing entries do not hide them.
type faultQuota struct{ loops, others int }

func (q *faultQuota) take(loop bool) bool {
	n := &q.others
	if loop {
		n = &q.loops
	}
	*n = min(*n, MaxFaults) + 1
	return *n <= MaxFaults
}
