package lft

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/errs"
	"github.com/ibkit/ibkit/lft/internal/engine"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// ErrNoPath means that there is no way from one port to another: by the cables or
// the hop counts in [Route], or by the path records in [SLs].
var ErrNoPath = errs.NoPath

// Engine names the algorithm by which [Route] computed some tables.
type Engine string

// The engines. The last two are the two ways of [WithAuto].
const (
	MinHop      Engine = "minhop"
	DOR         Engine = "dor"
	UpDown      Engine = "updn"
	AutoTree    Engine = "auto, as a tree"
	AutoGeneral Engine = "auto, as a general subnet"
)

// Engine returns the engine that [Route] took, or "" for tables of another source.
func (t *Tables) Engine() Engine { return t.engine }

// RouteOption changes how [Route] works.
type RouteOption func(*routeSettings)

type routeSettings struct {
	auto, minHop, dor bool
	hops              *Hops
	keep              *Tables
	switchLoad        bool
}

// WithAuto takes our own engine, which is the default and needs no settings. Every port
// reaches every other that cables lead to, switches too, with no credit loop on one VL.
// It weighs loads by link speed. While its busiest link is far above [LeastBusiest], it
// tries other levels, orders and methods, and it keeps the best. A path may be longer
// than needed where that spares an overloaded link. The tables are the same on any machine.
func WithAuto() RouteOption { return func(s *routeSettings) { s.auto = true } }

// WithMinHop takes OpenSM's minhop engine, even if its tables have a credit loop.
// Each LID takes the least-used of the least-hop ports, and the LIDs of a port with
// an LMC go through different systems if they can, or else different switches.
func WithMinHop() RouteOption { return func(s *routeSettings) { s.minHop = true } }

// WithHops is like [WithMinHop], but routes by these hop counts, such as those of
// [UpDownHops], and not by [MinHops]. They must be of the same [smp.Subnet] value.
func WithHops(hops *Hops) RouteOption { return func(s *routeSettings) { s.hops = hops } }

// WithDOR routes in dimension order, as OpenSM's dor engine does: to the neighbor
// on the lowest least-hop port, spread over the links to it.
func WithDOR() RouteOption { return func(s *routeSettings) { s.dor = true } }

// WithKeep stays close to these tables, whose entries are matched by LID. OpenSM's
// engines keep each entry that is still on a least-hop port, as OpenSM does between
// sweeps. [WithAuto] moves the entries that broke, and as few others as it takes to
// bring the load on the busiest link within 10% of a fresh routing's. If it cannot get
// within 30%, it returns the fresh routing.
func WithKeep(old *Tables) RouteOption { return func(s *routeSettings) { s.keep = old } }

// WithSwitchLoad makes OpenSM's engines count the LIDs of switches in the load on
// a port, as its port_profile_switch_nodes does. By itself it selects [WithMinHop].
func WithSwitchLoad() RouteOption { return func(s *routeSettings) { s.switchLoad = true } }

// Route computes tables. The default engine is that of [WithAuto], whose tables are
// free of credit loops. [WithHops] and [WithSwitchLoad] select min-hop, unless
// another option names one of OpenSM's engines. [Tables.Engine] says which ran.
//
// If some ports have no LID or share one, or some hosts have no path between
// them, it routes the rest and returns the tables with a [*smp.PartialError].
// With any other error the tables are nil.
func Route(subnet *smp.Subnet, options ...RouteOption) (*Tables, error) {
	s := settingsOf(options)
	likeOpenSM := s.minHop || s.dor || s.hops != nil || s.switchLoad
	switch {
	case s.auto && likeOpenSM:
		return nil, errors.New("the auto engine takes no option of OpenSM's engines")
	case s.hops != nil && subnet != nil && (s.hops.g == nil || s.hops.g.Subnet != subnet):
		return nil, errors.New("the hop counts are of another subnet")
	}
	t := New(subnet)
	if err := t.g.Routable(); err != nil {
		return nil, err
	}
	var rows graph.Tables
	if likeOpenSM {
		t.engine, rows = s.routeLikeOpenSM(t.g)
	} else {
		t.engine, rows = s.routeByAuto(t.g)
	}
	t.rows = convert(rows, func(ports []ibmad.PortNum) Table { return ports })
	return t, smp.Partial("compute routes", slices.Concat(t.g.Unfit, t.cutOff()))
}

func (s routeSettings) routeLikeOpenSM(g *graph.Graph) (Engine, graph.Tables) {
	if s.hops == nil {
		s.hops = &Hops{counts: g.MinHops()}
	}
	balance := engine.Balance{Hops: s.hops.counts, Keep: s.kept(g), SwitchLoad: s.switchLoad}
	switch {
	case s.dor:
		return DOR, engine.DOR{Balance: balance}.Route(g)
	case s.hops.ranking != nil:
		return UpDown, engine.UpDown{Balance: balance, Ranking: *s.hops.ranking}.Route(g)
	}
	return MinHop, engine.MinHop{Balance: balance}.Route(g)
}

func (s routeSettings) routeByAuto(g *graph.Graph) (Engine, graph.Tables) {
	tables, asTree := engine.Auto{Keep: s.kept(g)}.Route(g)
	if asTree {
		return AutoTree, tables
	}
	return AutoGeneral, tables
}

// LeastBusiest returns a lower bound for [Result.Busiest]: under any routing, some link
// between switches carries at least so many paths between hosts. The bound is what must
// leave a leaf, a pod or a site, spread evenly over its cables. On a tree the bound is
// close to what a routing can reach, and on a torus it is far below. It takes much less
// time than [Route].
func LeastBusiest(subnet *smp.Subnet) (paths int64, _ error) {
	g, err := graph.NewWithinLimit(subnet)
	if err != nil {
		return 0, err
	}
	return engine.LeastBusiest(g), nil
}

func (s routeSettings) kept(g *graph.Graph) graph.Tables {
	if s.keep == nil || !slices.ContainsFunc(s.keep.rows, func(table Table) bool { return table != nil }) {
		return nil
	}
	return convert(g.Switches, func(v graph.Switch) []ibmad.PortNum { return s.keep.Of(v.Node) })
}

// RouteFunc computes tables by a routing of your own. It calls choose for each
// switch and each LID that the switch does not deliver itself, for several
// switches at once, and for one switch in the order of the LIDs. choose returns
// the output port, or [smp.NoRoute]. The errors are those of [Route].
func RouteFunc(
	subnet *smp.Subnet, choose func(sw *smp.Node, dest *smp.Port, lid ibmad.LID) ibmad.PortNum,
) (*Tables, error) {
	t := New(subnet)
	if err := t.g.Routable(); err != nil {
		return nil, err
	}
	if choose == nil {
		return nil, errors.New("there is no function to choose the ports")
	}
	dests, failed := t.g.EndPorts(), make([]error, len(t.rows))
	graph.Each(len(t.rows), func(sw int) {
		v, table := &t.g.Switches[sw], Table{}.grown(int(subnet.MaxLID())+1)
		for _, e := range dests {
			for lid := e.Base; lid < e.Base+ibmad.LID(e.LIDs) && failed[sw] == nil; lid++ {
				table[lid] = e.Exit
				if e.Home != int32(sw) {
					table[lid] = choose(v.Node, e.Port, lid)
					failed[sw] = v.CheckEntry(lid, table[lid])
				}
			}
		}
		t.rows[sw] = table
	})
	if err := cmp.Or(failed...); err != nil {
		return nil, err
	}
	return t, smp.Partial("compute routes", t.g.Unfit)
}

// cutOff lists the switches whose hosts have no path to some other hosts.
func (t *Tables) cutOff() (cut []*smp.NodeError) {
	var leaves []int
	var lids []ibmad.LID // of a host on each
	backToBack := len(t.g.Hosts)
	for sw, v := range t.g.Switches {
		if len(v.Hosts) > 0 {
			leaves, lids = append(leaves, sw), append(lids, v.Hosts[0].Base)
			backToBack -= len(v.Hosts)
		}
	}
	for _, from := range leaves {
		missing := backToBack
		for i, lid := range lids {
			if t.rows[from][lid] == smp.NoRoute {
				missing += len(t.g.Switches[leaves[i]].Hosts)
			}
		}
		if missing > 0 {
			err := fmt.Errorf("%w to %d host ports", ErrNoPath, missing)
			cut = append(cut, &smp.NodeError{Node: t.g.Switches[from].Node, Err: err})
		}
	}
	return cut
}
