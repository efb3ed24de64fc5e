package lft_test

import (
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/shapes"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

var generatedTrees = 300

// hasHostsAboveLeaves reports whether some paths between hosts must go down and then up
// again. One VL allows that at only a few leaves, and the lower bound does not know it.
func hasHostsAboveLeaves(f *shapes.Fabric) bool {
	for p := range f.Subnet.EndPorts() {
		if p.Node.IsHost() && p.Peer != nil && f.Level[p.Peer.Node.GUID] > 0 {
			return true
		}
	}
	return false
}

func TestAutoIsNearTheLowerBound(t *testing.T) {
	const mostOnLeaves, mostAboveLeaves, mostOnAverage = 1.2, 1.6, 1.04
	var sum float64
	for seed := range uint64(generatedTrees) {
		f := shapes.New(shapes.Draw(seed, shapes.Trees(), 40, 200))
		tables := must(lft.Route(f.Subnet))(t)
		if all := must(tables.Check(lft.WithSwitchPaths()))(t); !all.OK() {
			t.Fatalf("%v:\n%v", f.Spec, all)
		}
		busiest, bound := must(tables.Check())(t).Busiest().Paths, must(lft.LeastBusiest(f.Subnet))(t)
		factor, most := float64(busiest)/float64(bound), mostOnLeaves
		if hasHostsAboveLeaves(f) {
			most = mostAboveLeaves
		}
		if factor < 1 || factor > most {
			t.Errorf("%v: the busiest link has %d paths, and the lower bound is %d", f.Spec, busiest, bound)
		}
		sum += factor
	}
	if mean := sum / float64(generatedTrees); mean > mostOnAverage {
		t.Errorf("the busiest link has %.3f times the lower bound on average", mean)
	}
}

func TestAutoOnShapesThatSitesBuild(t *testing.T) {
	for name, want := range map[string]int64{"shared-cores": 88, "storage-on-cores": 480, "dragonfly-plus": 138} {
		subnet := must(dump.ReadTopology(open(t, "testdata/"+name+".topo")))(t)
		tables := must(lft.Route(subnet))(t)
		holdsItsPromises(t, tables)
		if got := must(tables.Check())(t).Busiest().Paths; got != want || tables.Engine() != lft.AutoTree {
			t.Errorf("%s: %s has %d paths on the busiest link, want %d", name, tables.Engine(), got, want)
		}
	}
}

func TestAutoKeepsOnEveryShape(t *testing.T) {
	for seed := range uint64(generatedTrees / 5) {
		spec := shapes.Draw(1000+seed, shapes.Kinds(), 40, 120)
		spec.Wear = 0.02
		f := shapes.New(spec)
		whole := routed(t, f.Whole)
		sameTables(t, routed(t, f.Whole, lft.WithKeep(whole)), whole)
		kept, fresh := routed(t, f.Subnet, lft.WithKeep(whole)), routed(t, f.Subnet)
		holdsItsPromises(t, kept)
		if got, want := must(kept.Check())(t).Busiest().Paths, must(fresh.Check())(t).Busiest().Paths; got > want*14/10 {
			t.Errorf("%v: the busiest link has %d paths, against %d when routed afresh", spec, got, want)
		}
	}
}

func TestLeastBusiest(t *testing.T) {
	for name, c := range map[string]struct {
		subnet *smp.Subnet
		want   int64
	}{
		"no cables between switches": {cabled("h1-A1 i1-A2"), 0},
		"a leaf's uplinks":           {sim.FatTree(128, 8), 124},
		"two LIDs for each host":     {sim.FatTree(128, 8, sim.WithLMC(1)), 248},
		"rounded up":                 {cabled("h1-A1 i1-A2 j1-A3 k1-B1 A4-B2 A5-B3"), 2},
		"two parts":                  {cabled("h1-A1 i1-B1 A2-B2 j1-C1 k1-C2"), 1},
		"a cable between two sites":  {cabled("h1-A1 i1-B1 A2-C1 B2-C2 j1-D1 k1-E1 D2-F1 E2-F2 C3-F3"), 4},
	} {
		if got := must(lft.LeastBusiest(c.subnet))(t); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
