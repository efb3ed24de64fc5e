package lft_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func anySubnet(t *rapid.T) *smp.Subnet {
	return sim.Random(rapid.Uint64().Draw(t, "seed"),
		rapid.IntRange(1, 9).Draw(t, "switches"), rapid.IntRange(2, 9).Draw(t, "hosts"),
		sim.WithLMC(ibmad.LMC(rapid.IntRange(0, 2).Draw(t, "lmc"))))
}

// withLIDs gives some hosts' first ports, or switches, other LIDs.
func withLIDs(subnet *smp.Subnet, lids map[string]ibmad.LID) *smp.Subnet {
	for name, lid := range lids {
		node(subnet, name).Port(1).EndPort().Info.LID = lid
	}
	return smp.NewSubnet(subnet.Nodes)
}

func TestRouteOnRealSubnets(t *testing.T) {
	const line = "h1-A1 A2-B1 B2-i1 B3-j1" // LIDs: h 1, A 2, B 3, i 4, j 5
	for _, c := range []struct {
		name   string
		subnet *smp.Subnet
		wantA  string
		err    error
		check  string // paths and unreachable ones
	}{
		{"whole", cabled(line), "[255 1 0 2 2 2]", nil, "6 0"},
		{"host with no LID", withLIDs(cabled(line), map[string]ibmad.LID{"i": 0}), "[255 1 0 2 255 2]", ibmad.ErrNoLID, "2 0"},
		{"switch with no LID", withLIDs(cabled(line), map[string]ibmad.LID{"B": 0xffff}), "[255 1 0 255 2 2]", ibmad.ErrNoLID, "6 0"},
		{"duplicate LID", withLIDs(cabled(line), map[string]ibmad.LID{"i": 1}), "[255 255 0 2 255 2]", smp.ErrDuplicateLID, "0 0"},
		{"two parts", cabled("h1-A1 i1-B1 j1-B2"), "[255 1 0 255 255 255]", lft.ErrNoPath, "6 4"},
		{"a host is no bridge", cabled("h1-A1 h2-B1"), "[255 1 0 255 255]", lft.ErrNoPath, "2 2"},
		{"back to back beside a switch", cabled("h1-A1 i1-j1"), "[255 1 0 255 255]", lft.ErrNoPath, "6 4"},
		{"cable to itself", cabled("h1-A1 A2-A3 A4-B1 B2-r1"), "[255 1 0 4 4]", nil, "2 0"},
		{"high ports", cabled("h1-A128 A254-B1 A127-B2 B3-i1 B4-j1 B200-j2"), "[255 128 0 127 254 127 254]", nil, "12 0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			tables, err := lft.Route(c.subnet)
			if partial := new(smp.PartialError); !errors.Is(err, c.err) || errors.As(err, &partial) != (c.err != nil) {
				t.Errorf("got error %v, want %v", err, c.err)
			}
			if got := fmt.Sprintf("%d", tables.Of(node(c.subnet, "A"))); got != c.wantA {
				t.Errorf("got table %s, want %s", got, c.wantA)
			}
			result, err := tables.Check()
			if got := fmt.Sprint(result.Paths, result.Unreachable); got != c.check ||
				(err != nil) != (c.err != nil && !errors.Is(c.err, lft.ErrNoPath)) {
				t.Errorf("got %v and\n%v", err, result)
			}
		})
	}
}

func TestSubnetsWithoutSwitchesOrLIDs(t *testing.T) {
	for cables, paths := range map[string]int64{"": 0, "h1-i1": 2} {
		if result := must(must(lft.Route(cabled(cables)))(t).Check())(t); !result.OK() || result.Paths != paths {
			t.Errorf("%q:\n%v", cables, result)
		}
	}
	bare := withLIDs(cabled("h1-A1"), map[string]ibmad.LID{"h": 0, "A": 0})
	if tables, err := lft.Route(bare); tables != nil || !errors.Is(err, ibmad.ErrNoLID) {
		t.Errorf("Route: %v", err)
	}
	if result, err := lft.New(bare).Check(); result != nil || !errors.Is(err, ibmad.ErrNoLID) {
		t.Errorf("Check: %v", err)
	}
}

func TestRouteTakesLeastHopPorts(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		subnet := anySubnet(t)
		hops, dor := minHops(subnet), must(lft.Route(subnet, lft.WithDOR()))(t)
		for _, tables := range []*lft.Tables{must(lft.Route(subnet, lft.WithMinHop()))(t), dor} {
			for sw, table := range tables.All() {
				for dest := range subnet.EndPorts() {
					for lid := range dest.LIDs() {
						path := must(tables.Trace(sw.Port(0), lid))(t)
						if n, ok := hops.Count(sw, dest); !ok || n != len(path) || !slices.Contains(hops.Ports(sw, dest), table[lid]) {
							t.Fatalf("%v to LID %d: %d hops by ports %v, but the path is\n%v", sw, lid, n, hops.Ports(sw, dest), path)
						}
					}
				}
			}
		}
		sameTables(t, must(lft.Route(subnet, lft.WithMinHop(), lft.WithKeep(dor)))(t), dor)

		// The order of the nodes means nothing.
		nodes := slices.Clone(subnet.Nodes)
		slices.Reverse(nodes)
		sameTables(t, must(lft.Route(smp.NewSubnet(nodes), lft.WithDOR()))(t), dor)
	})
}

func TestMoreSwitchesThanOneSearchTakes(t *testing.T) {
	subnet := sim.Torus([]int{150}, 1)
	hops, switches := minHops(subnet), slices.Collect(subnet.Switches())
	for i, from := range switches {
		for j, to := range switches {
			if n, _ := hops.Count(from, to.Port(0)); n != min((i-j+150)%150, (j-i+150)%150) {
				t.Fatalf("%v to %v: %d hops", from, to, n)
			}
		}
	}
}

func TestLargestLMC(t *testing.T) {
	subnet := sim.FatTree(16, 8, sim.WithLMC(ibmad.MaxLMC))
	result := must(must(lft.Route(subnet))(t).Check())(t)
	if !result.OK() || result.Paths != 16*15*128 || len(result.Diversity) != 16 || result.Diversity[0].Fewest < 4 {
		t.Error(result)
	}
}

func TestRouteRefusals(t *testing.T) {
	subnet := cabled("h1-A1")
	a, h := node(subnet, "A"), node(subnet, "h")
	small := sim.FatTree(2, 4)
	huge := sim.Torus([]int{129, 128}, 0)
	second := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"another subnet":         second(lft.Route(subnet, lft.WithHops(minHops(cabled("h1-A1"))))),
		"the limit is 16384":     second(lft.Route(huge)),
		"has 16512 switches":     second(lft.New(huge).Check()),
		"at least one root":      second(lft.UpDownHops(subnet, nil)),
		"0010 is not a switch":   second(lft.UpDownHops(subnet, []ibmad.GUID{a.GUID, h.GUID})),
		"h is not a switch":      lft.New(subnet).Set(h, 1, 1),
		"49152 is not a unicast": lft.New(subnet).Set(a, 0xc000, 1),
		"port 5, but the last":   lft.New(small).Set(node(small, "leaf-01"), 1, 5),
		"port 77, but the last": second(lft.RouteFunc(sim.FatTree(4, 4), func(*smp.Node, *smp.Port, ibmad.LID) ibmad.PortNum {
			return 77
		})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDiff(t *testing.T) {
	before := must(lft.Route(cabled("h1-A1 A2-B1 B2-i1")))(t)
	after := before.Clone()
	set(t, after, "A", 4, smp.NoRoute)
	set(t, after, "B", 70, 2)
	want := "[A (LID 2): to LID 4: port 2 -> no route B (LID 3): to LID 70: no route -> port 2]"
	if got := fmt.Sprint(slices.Collect(lft.Diff(before, after))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	empty := lft.New(cabled("h1-A1 A2-B1 B2-i1"))
	if a, b := slices.Collect(lft.Diff(empty, before)), slices.Collect(lft.Diff(before, empty)); len(a) != 8 || len(b) != 8 {
		t.Errorf("against no tables: %v and %v", a, b)
	}
}

func TestJSON(t *testing.T) {
	subnet := cabled("h1-A1 A2-B1")
	for want, tables := range map[string]*lft.Tables{
		"[]": lft.New(subnet), "[{{A} [255 1 0 2]} {{B} [255 1 1 0]}]": must(lft.Route(subnet))(t),
	} {
		var got []struct {
			Switch struct{ Name string }
			Ports  []int
		}
		if must(0, json.Unmarshal(must(json.Marshal(tables))(t), &got))(t); fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
