package lft_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// These tables pass the check of the paths between hosts.
func TestHazardsBeyondTheCheck(t *testing.T) {
	type entry struct {
		sw   string
		lid  ibmad.LID
		port ibmad.PortNum
	}
	managedBySwitch := func(b *bench) {
		b.fabric.MoveSM(node(b.subnet, "spine-06").Port(0))
		b.fabric.MoveSM(nil)
		b.subnet = must(smp.Discover(b.Context(), b.client))(b)
	}
	initializing := func(ports func(*smp.Port) bool) func(*bench) {
		return func(b *bench) {
			for p := range b.subnet.Ports() {
				if p.Peer != nil && (ports(p) || ports(p.Peer)) {
					p.Info.State = smp.StateInit
				}
			}
		}
	}
	named := func(name string) func(*smp.Port) bool { return func(p *smp.Port) bool { return p.String() == name } }
	const unsafe = "unsafe: "
	for name, c := range map[string]struct {
		prepare func(*bench)
		entries []entry
		want    string
	}{
		"paths on a link that is not active": {initializing(named("leaf-02[7]")), nil,
			unsafe + "inactive-link: links that are not active"},
		"an idle link that is not active": {initializing(named("leaf-02[12]")), nil,
			"warning: ports with a link that is not active"},
		"a host that is not active": {initializing(named("leaf-02[1]")), nil, "warning: ports with a link that is not active"},
		"nothing is active": {initializing(func(*smp.Port) bool { return true }), nil,
			"warning: ports with a link that is not active"},

		"hosts lose the manager": {managedBySwitch, []entry{{"leaf-02", 90, smp.NoRoute}},
			unsafe + "manager-cut-off: ports that would have no path to or from the subnet manager: 7"},
		"the manager loses a host": {managedBySwitch, []entry{{"spine-06", 9, smp.NoRoute}},
			unsafe + "manager-cut-off: ports that would have no path to or from the subnet manager: 1"},
		"a switch loses the manager": {nil, []entry{{"spine-06", 1, smp.NoRoute}},
			unsafe + "manager-cut-off: ports that would have no path to or from the subnet manager: 1"},
		"a switch loses a host": {nil, []entry{{"spine-06", 9, smp.NoRoute}}, "warning: LIDs that some switches do not reach: 1"},

		"a loop for a LID that no port has": {nil, []entry{{"leaf-01", 99, 7}, {"spine-01", 99, 1}},
			unsafe + "forwarding-loop: LIDs whose entries form a loop that no path between hosts takes: 1"},
		"a route to a LID that no port has": {nil, []entry{{"leaf-01", 99, 7}, {"spine-01", 99, 2}}, "to write: "},
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, nil, func(b *bench) {
				if c.prepare != nil {
					c.prepare(b)
				}
				wanted := b.dor()
				for _, e := range c.entries {
					set(b, wanted, e.sw, e.lid, e.port)
				}
				plan := b.plan(wanted)
				_, err := b.apply(plan)
				refuse := strings.HasPrefix(c.want, unsafe)
				if !plan.Check.OK() || !strings.Contains(plan.String(), c.want) ||
					errors.Is(err, lft.ErrUnsafe) != refuse || (len(b.sets()) == 0) != refuse {
					b.Errorf("want %q, got %v\n%v", c.want, err, plan)
				}
			})
		})
	}
}

func TestOpenSMsTablesWithAggregationNodesAreSafe(t *testing.T) {
	m := manage(t, sim.FatTree(41, 6, sim.WithAggregationNodes()), "minhop", "")
	own := m.tables(t)
	wantKinds(t, must(lft.NewPlan(own, own))(t))

	// The subnet manager must still reach them.
	cut, core := own.Clone(), node(m.subnet, "core-01")
	set(t, cut, "core-01", core.Port(core.NumPorts()).Peer.LID(), smp.NoRoute)
	wantKinds(t, must(lft.NewPlan(own, cut))(t), lft.HazardUnreachable, lft.HazardManagerCutOff, lft.HazardSubnetManager)
}
