package lft

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// ErrNoPath means that there is no way from one port to another: by the hop counts
// in [Route], or by the path records in [SLs].
var ErrNoPath = errors.New("no path")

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
	if g.subnet != subnet {
		return nil, errors.New("the hop counts are of another subnet")
	}
	if err := g.routable(); err != nil {
		return nil, err
	}
	t, order := newTables(g), targetOrder(g, s.switchLoad)
	inParallel(len(g.switches), func() *balancer { return newBalancer(s, order) }, func(b *balancer, sw int) {
		t.rows[sw] = b.route(int32(sw))
	})
	return t, smp.Partial("compute routes", slices.Concat(g.unfit, s.hops.cutOff()))
}

// RouteFunc computes tables by a routing of your own. It calls choose for each
// switch and each LID that the switch does not deliver itself, for several
// switches at once, and for one switch in the order of the LIDs. choose returns
// the output port, or [smp.NoRoute]. The errors are those of [Route].
func RouteFunc(subnet *smp.Subnet, choose func(sw *smp.Node, dest *smp.Port, lid ibmad.LID) ibmad.PortNum) (*Tables, error) {
	t := New(subnet)
	if err := t.g.routable(); err != nil {
		return nil, err
	}
	dests, errs := t.g.byLID(true, true), make([]error, len(t.rows))
	inParallel(len(t.rows), func() *Tables { return t }, func(t *Tables, sw int) {
		v, table := &t.g.switches[sw], Table{}.grown(int(subnet.MaxLID())+1)
		for _, e := range dests {
			for lid := e.base; lid < e.base+ibmad.LID(e.lids) && errs[sw] == nil; lid++ {
				if table[lid] = e.exit; e.home != int32(sw) {
					table[lid] = choose(v.node, e.port, lid)
					errs[sw] = v.checkEntry(lid, table[lid])
				}
			}
		}
		t.rows[sw] = table
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return t, smp.Partial("compute routes", t.g.unfit)
}

// batch is LIDs that one switch delivers, all at the same offset from the base
// LIDs of their ports. Any other switch has the same choice of ports for them all.
type batch struct {
	lids   []ibmad.LID
	home   int32
	offset uint8
	loads  bool // whether they count in the load on a port
}

// targetOrder returns the LIDs in the order in which OpenSM routes them.
func targetOrder(g *graph, switchLoad bool) []batch {
	var leaves [][]endpoint
	selves := make([]endpoint, len(g.switches))
	for i, v := range g.switches {
		if selves[i] = v.self; len(v.hosts) > 0 {
			leaves = append(leaves, v.hosts)
		}
	}
	// OpenSM counts the hosts that have no LID too.
	cabled := make([]int, len(g.switches))
	for _, hosts := range leaves {
		for p := range g.switches[hosts[0].home].node.Ports() {
			if p.Peer != nil && p.Peer.Node.Type != smp.Switch {
				cabled[hosts[0].home]++
			}
		}
	}
	slices.SortStableFunc(leaves, func(a, b []endpoint) int { return cmp.Compare(cabled[b[0].home], cabled[a[0].home]) })
	slices.SortStableFunc(selves, func(a, b endpoint) int { return compareGUIDs(a.port.GUID, b.port.GUID) })

	var order []batch
	lids := make([]ibmad.LID, 0, g.subnet.MaxLID())
	add := func(ends []endpoint, offset uint8, loads bool) {
		start := len(lids)
		for _, e := range ends {
			if offset < e.lids {
				lids = append(lids, e.base+ibmad.LID(offset))
			}
		}
		if len(lids) > start {
			order = append(order, batch{lids[start:], ends[0].home, offset, loads})
		}
	}
	for offset, done := uint8(0), -1; done < len(order); offset++ {
		done = len(order)
		for _, hosts := range leaves {
			add(hosts, offset, true)
		}
		for i := range selves {
			add(selves[i:i+1], offset, switchLoad)
		}
	}
	return order
}

// cutOff lists the switches whose hosts have no path to some other hosts.
func (h *Hops) cutOff() (errs []*smp.NodeError) {
	var leaves []int
	for i, v := range h.g.switches {
		if len(v.hosts) > 0 {
			leaves = append(leaves, i)
		}
	}
	for _, from := range leaves {
		missing := len(h.g.hosts)
		for _, to := range leaves {
			if h.least[from][to] != noPath {
				missing -= len(h.g.switches[to].hosts)
			}
		}
		if missing > 0 {
			errs = append(errs, &smp.NodeError{Node: h.g.switches[from].node, Err: fmt.Errorf("%w to %d host ports", ErrNoPath, missing)})
		}
	}
	return errs
}
