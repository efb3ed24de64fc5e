package lft_test

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// turnsUp returns a path that goes away from the roots and then towards them, or nil.
func turnsUp(tables *lft.Tables, roots []ibmad.GUID) lft.Path {
	subnet := tables.Subnet()
	hops, rank := minHops(subnet), map[*smp.Node]int{}
	for sw := range subnet.Switches() {
		rank[sw] = 1000
		for _, root := range roots {
			n, _ := hops.Count(sw, subnet.NodeByGUID(root).Port(0))
			rank[sw] = min(rank[sw], n)
		}
	}
	climbs := func(out *smp.Port) bool {
		from, to := out.Node, out.Peer.Node
		return to.Type == smp.Switch && rank[from] > 0 && cmp.Or(cmp.Compare(rank[to], rank[from]), cmp.Compare(to.GUID, from.GUID)) < 0
	}
	for sw := range subnet.Switches() {
		for lid := range subnet.MaxLID() {
			path, err := tables.Trace(sw.Port(0), lid+1)
			for i := 1; i < len(path) && err == nil; i++ {
				if !climbs(path[i-1]) && climbs(path[i]) {
					return path
				}
			}
		}
	}
	return nil
}

func TestUpDownNeverTurnsUp(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		subnet := sim.Random(rapid.Uint64().Draw(t, "seed"), 20, 25, sim.WithLMC(ibmad.LMC(rapid.IntRange(0, 1).Draw(t, "lmc"))))
		roots := rapid.SliceOfN(rapid.SampledFrom(guidsOf(subnet, "switch")), 1, 8).Draw(t, "roots")
		hops := must(lft.UpDownHops(subnet, roots))(t)
		other := rapid.SampledFrom([]lft.RouteOption{
			lft.WithMinHop(), lft.WithSwitchLoad(), lft.WithKeep(routed(t, subnet, lft.WithDOR())),
		}).Draw(t, "option")
		tables := routed(t, subnet, lft.WithHops(hops), other)
		result := must(tables.Check(lft.WithSwitchPaths()))(t)
		if path := turnsUp(tables, roots); path != nil || len(result.CreditLoops) > 0 || result.Looping > 0 ||
			len(roots) == 1 && !result.OK() {
			t.Fatalf("%v\n%v", path, result)
		}
	})
}

func TestUpDownWhereOpenSMHasACreditLoop(t *testing.T) {
	irregular, ring := must(dump.ReadTopology(open(t, "testdata/turns-up.topo")))(t), sim.Torus([]int{6}, 1)
	for subnet, roots := range map[*smp.Subnet][]ibmad.GUID{
		irregular: must(dump.ReadGUIDs(open(t, "testdata/turns-up.roots")))(t),
		ring:      slices.Clone(guidsOf(ring, "switch")),
	} {
		tables := must(lft.Route(subnet, lft.WithHops(must(lft.UpDownHops(subnet, roots))(t))))(t)
		if result := must(tables.Check())(t); !result.OK() || tables.Engine() != lft.UpDown {
			t.Error(tables.Engine(), result)
		}
	}
}
