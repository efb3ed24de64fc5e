package lft_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// engines lists every engine, and what it promises.
var engines = []struct {
	name                   string
	option                 func(t failer, subnet *smp.Subnet) lft.RouteOption
	shortest, noCreditLoop bool
}{
	{"minhop", always(lft.WithMinHop()), true, false},
	{"dor", always(lft.WithDOR()), true, false},
	{"auto", always(lft.WithAuto()), false, true},
	{"updn", func(t failer, subnet *smp.Subnet) lft.RouteOption {
		return lft.WithHops(must(lft.UpDownHops(subnet, []ibmad.GUID{slices.Min(guidsOf(subnet, ""))}))(t))
	}, false, true},
}

func always(option lft.RouteOption) func(failer, *smp.Subnet) lft.RouteOption {
	return func(failer, *smp.Subnet) lft.RouteOption { return option }
}

func TestEveryEngineOnEveryShape(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for name, subnet := range map[string]*smp.Subnet{
		"one switch":        sim.FatTree(2, 8),
		"two levels":        sim.FatTree(22, 12, sim.WithLMC(2)),
		"three levels":      sim.FatTree(54, 6, sim.WithLMC(1)),
		"worn":              sim.Worn(sim.FatTree(128, 8), 1, 0.05),
		"aggregation nodes": sim.Worn(sim.FatTree(54, 6, sim.WithAggregationNodes()), 2, 0.03),
		"planes":            sim.FatTree(16, 4, sim.WithPlanes(2)),
		"hosts on cores":    storageOnCores(),
		"torus":             sim.Torus([]int{5, 4}, 2),
		"dragonfly":         sim.Dragonfly(5, 4, 1, sim.WithLMC(1)),
		"random":            sim.Random(1, 70, 60),
		"odd":               cabled(odd),
	} {
		for _, e := range engines {
			t.Run(name+"/"+e.name, func(t *testing.T) {
				route := func(subnet *smp.Subnet, more ...lft.RouteOption) *lft.Tables {
					return must(lft.Route(subnet, append(more, e.option(t, subnet))...))(t)
				}
				runtime.GOMAXPROCS(3)
				tables := route(subnet)
				hosts, all := must(tables.Check())(t), must(tables.Check(lft.WithSwitchPaths()))(t)
				if hosts.Paths == 0 || all.Unreachable > 0 || e.shortest && all.Longer > 0 || e.noCreditLoop && !hosts.OK() {
					t.Fatalf("%v\nwith switches:\n%v", hosts, all)
				}
				sameTables(t, route(subnet, lft.WithKeep(tables)), tables)

				// Neither the CPUs nor the order of the nodes mean anything.
				runtime.GOMAXPROCS(1)
				nodes := slices.Clone(subnet.Nodes)
				slices.Reverse(nodes)
				sameTables(t, route(smp.NewSubnet(nodes)), tables)
			})
		}
	}
}

func TestDefaultEngine(t *testing.T) {
	for want, subnet := range map[lft.Engine]*smp.Subnet{
		lft.AutoTree: sim.FatTree(16, 4), lft.AutoGeneral: sim.Torus([]int{5, 5}, 1),
	} {
		tables := routed(t, subnet)
		sameTables(t, tables, routed(t, subnet, lft.WithAuto()))
		if tables.Engine() != want {
			t.Errorf("took %q, want %q", tables.Engine(), want)
		}
		for _, option := range []lft.RouteOption{lft.WithSwitchLoad(), lft.WithHops(minHops(subnet))} {
			if got := routed(t, subnet, option).Engine(); got != lft.MinHop {
				t.Errorf("an option of OpenSM's engines took %q", got)
			}
		}
	}
}

func TestAggregationNodesAreNoHosts(t *testing.T) {
	subnet := sim.FatTree(54, 6, sim.WithAggregationNodes())
	tables := routed(t, subnet, lft.WithMinHop())
	if result := must(tables.Check())(t); !result.OK() || result.Paths != 54*53 ||
		must(tables.Check(lft.WithSwitchPaths()))(t).OK() {
		t.Fatalf("want a credit loop only with their paths:\n%v", result)
	}
	core := node(subnet, "core-01")
	agent := core.Port(core.NumPorts()).Peer
	for _, lid := range []ibmad.LID{agent.LID(), subnet.Origin.LID()} {
		broken := tables.Clone()
		set(t, broken, "core-01", lid, smp.NoRoute)
		concernsAgent := func(f *lft.Fault) bool { return f.Source == agent || f.Dest == agent }
		if result := must(broken.Check())(t); !slices.ContainsFunc(result.Faults, concernsAgent) {
			t.Errorf("the manager is cut off from %v, but:\n%v", agent, result)
		}
	}
}

func TestNilAndZeroValues(t *testing.T) {
	second := func(_ any, err error) error { return err }
	third := func(_, _ any, err error) error { return err }
	subnet := cabled("h1-A1")
	file, matrix := dumpOf(t, routed(t, subnet)), matrixOf(t, minHops(subnet))
	errs := []error{
		second(lft.Route(nil)), second(lft.Route(nil, lft.WithAuto())), second(lft.RouteFunc(nil, nil)),
		second(lft.LeastBusiest(nil)), second(lft.MinHops(nil)), second(lft.UpDownHops(nil, nil)),
		third(lft.Load(strings.NewReader(file), nil)), third(lft.LoadHops(strings.NewReader(matrix), nil)),
		lft.WriteHops(io.Discard, new(lft.Hops)),
		second(lft.LoadSLs(strings.NewReader(""), nil)), second(lft.LoadVLs(strings.NewReader(""), nil)),
		second(lft.LoadHosts(strings.NewReader(""), nil)),
		lft.WriteTables(io.Discard, nil), lft.WriteHops(io.Discard, nil), lft.WriteJSON(io.Discard, nil),
	}
	for _, tables := range []*lft.Tables{lft.New(nil), new(lft.Tables), new(lft.Tables).Clone()} {
		errs = append(errs, second(tables.Check()), second(tables.Trace(subnet.PortByLID(1), 2)),
			second(tables.Crossing(subnet.PortByLID(1))),
			second(tables.Congestion(lft.Ring)), second(tables.Without()), lft.WriteTables(io.Discard, tables))
		if tables.Of(node(subnet, "A")) != nil || tables.Set(nil, 1, 1) == nil || len(slices.Collect(lft.Diff(tables, nil))) > 0 {
			t.Error("tables without a subnet have entries")
		}
	}
	for i, err := range errs {
		if !errors.Is(err, smp.ErrNoSubnet) {
			t.Errorf("call %d: %v", i, err)
		}
	}
	if second(lft.Route(subnet, lft.WithHops(new(lft.Hops)))) == nil || second(lft.RouteFunc(subnet, nil)) == nil ||
		new(lft.Hops).Ports(node(subnet, "A"), subnet.PortByLID(1)) != nil {
		t.Error("zero hops or a nil function were of use")
	}
	text := fmt.Sprint(new(lft.Result), new(lft.Fault), new(lft.Congestion),
		lft.Difference{}, lft.Pair{}, lft.Path{nil}, lft.CreditLoop{{}})
	if strings.Contains(text, "PANIC") {
		t.Error(text)
	}
	for _, e := range engines[:3] {
		if result := must(routed(t, new(smp.Subnet), e.option(t, nil)).Check())(t); !result.OK() {
			t.Error(e.name, result)
		}
	}
}
