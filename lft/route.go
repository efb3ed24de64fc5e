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

// ErrNoPath means that there is no way from one port to another: by the hop counts
// in [Route], or by the path records in [SLs].
var ErrNoPath = errs.NoPath

// RouteOption changes how [Route] works.
type RouteOption func(*routeSettings)

type routeSettings struct {
	hops       *Hops
	keep       *Tables
	dor        bool
	switchLoad bool
}

// WithHops routes by these hop counts, such as those of [UpDownHops], and not by
// [MinHops]. They must be of the same [smp.Subnet] value.
func WithHops(hops *Hops) RouteOption { return func(s *routeSettings) { s.hops = hops } }

// WithDOR routes in dimension order, as OpenSM's dor engine does: to the neighbor
// on the lowest least-hop port, spread over the links to it.
func WithDOR() RouteOption { return func(s *routeSettings) { s.dor = true } }

// WithKeep keeps each entry of these tables that is still on a least-hop port, as
// OpenSM does between sweeps. Entries are matched by LID.
func WithKeep(old *Tables) RouteOption { return func(s *routeSettings) { s.keep = old } }

// WithSwitchLoad counts the LIDs of switches in the load on a port, as OpenSM's
// port_profile_switch_nodes does.
func WithSwitchLoad() RouteOption { return func(s *routeSettings) { s.switchLoad = true } }

// Route computes the tables that OpenSM's minhop engine would. Each LID takes
// the least-used of the least-hop ports, and the LIDs of a port with an LMC go
// through different systems if they can, or else different switches.
//
// If some ports have no LID or share one, or some hosts have no path between
// them, it routes the rest and returns the tables with a [*smp.PartialError].
// With any other error the tables are nil.
func Route(subnet *smp.Subnet, options ...RouteOption) (*Tables, error) {
	s := settingsOf(options)
	if s.hops == nil {
		var err error
		if s.hops, err = MinHops(subnet); err != nil {
			return nil, err
		}
	}
	g := s.hops.g
	if g == nil || g.Subnet != subnet {
		return nil, errors.New("the hop counts are of another subnet")
	}
	if err := g.Routable(); err != nil {
		return nil, err
	}
	balance := engine.Balance{Hops: s.hops.counts, SwitchLoad: s.switchLoad}
	if s.keep != nil {
		balance.Keep = convert(g.Switches, func(v graph.Switch) []ibmad.PortNum { return s.keep.Of(v.Node) })
	}
	var e engine.Engine = engine.MinHop{Balance: balance}
	if s.dor {
		e = engine.DOR{Balance: balance}
	}
	t := &Tables{g: g, rows: convert(e.Route(g), func(ports []ibmad.PortNum) Table { return ports })}
	return t, smp.Partial("compute routes", slices.Concat(g.Unfit, s.hops.cutOff()))
}

// RouteFunc computes tables by a routing of your own. It calls choose for each
// switch and each LID that the switch does not deliver itself, for several
// switches at once, and for one switch in the order of the LIDs. choose returns
// the output port, or [smp.NoRoute]. The errors are those of [Route].
func RouteFunc(subnet *smp.Subnet, choose func(sw *smp.Node, dest *smp.Port, lid ibmad.LID) ibmad.PortNum) (*Tables, error) {
	t := New(subnet)
	if err := t.g.Routable(); err != nil {
		return nil, err
	}
	dests, failed := t.g.EndPorts(), make([]error, len(t.rows))
	graph.InParallel(len(t.rows), func() *Tables { return t }, func(t *Tables, sw int) {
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
func (h *Hops) cutOff() (cut []*smp.NodeError) {
	var leaves []int
	for i, v := range h.g.Switches {
		if len(v.Hosts) > 0 {
			leaves = append(leaves, i)
		}
	}
	for _, from := range leaves {
		missing := len(h.g.Hosts)
		for _, to := range leaves {
			if h.counts.Least[from][to] != graph.NoPath {
				missing -= len(h.g.Switches[to].Hosts)
			}
		}
		if missing > 0 {
			cut = append(cut, &smp.NodeError{Node: h.g.Switches[from].Node, Err: fmt.Errorf("%w to %d host ports", ErrNoPath, missing)})
		}
	}
	return cut
}
