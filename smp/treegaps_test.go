package smp_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/shapes"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// gapTexts has a line for each gap. One that is not likely ends in a question mark.
func gapTexts(gaps smp.TreeGaps) string {
	var texts []string
	mark := map[bool]string{false: "?"}
	for _, gap := range gaps.Links {
		texts = append(texts, fmt.Sprintf("%v-%v x%d %v%s", gap.From, gap.To, gap.Cables,
			slices.Concat(gap.FromPorts, gap.ToPorts), mark[gap.Likely]))
	}
	for _, gap := range gaps.Switches {
		texts = append(texts, fmt.Sprintf("%d of %d on level %d %v at %v%s",
			gap.Count, gap.Usual, gap.Level, gap.Names, gap.Ports[0], mark[gap.Likely]))
	}
	for _, part := range gaps.CutOff {
		texts = append(texts, fmt.Sprintf("cut off %v%s", part.Switches, mark[part.Likely]))
	}
	return strings.Join(texts, "; ")
}

func TestTreeGapsOfGeneratedSubnets(t *testing.T) {
	t.Parallel()
	pair := func(a, b *smp.Node) [2]ibmad.GUID { return [2]ibmad.GUID{min(a.GUID, b.GUID), max(a.GUID, b.GUID)} }
	all, named := 0, 0
	for seed := range uint64(540) {
		spec := shapes.Draw(seed, shapes.Kinds(), 40, 500)
		spec.Wear = min(spec.Wear, 0.02)
		f := shapes.New(spec)
		lost, lostAt := map[[2]ibmad.GUID]int{}, map[ibmad.GUID]int{}
		for _, c := range f.LostLinks {
			lost[pair(c.A.Node, c.B.Node)]++
			lostAt[c.A.Node.GUID]++
			lostAt[c.B.Node.GUID]++
		}
		gaps := f.Subnet.TreeGaps(nil)
		for _, gap := range gaps.Links {
			switch {
			case !gap.Likely:
			case gap.Cables > lostAt[gap.From.GUID] || gap.To != nil && gap.Cables > lost[pair(gap.From, gap.To)]:
				t.Errorf("%v never had %+v", spec, gap)
			case gap.To != nil && spec.Kind.IsTree():
				named += gap.Cables
			}
		}
		if spec.Kind.IsTree() {
			all += len(f.LostLinks)
		}
		if len(gaps.CutOff) > 0 || slices.ContainsFunc(gaps.Switches, func(gap smp.SwitchGap) bool { return gap.Likely }) {
			t.Errorf("%v has lost no switch: %s", spec, gapTexts(gaps))
		}
	}
	if t.Logf("named %d of the %d cables that trees lost", named, all); 100*named < 95*all {
		t.Fail()
	}
}

func TestTreeGaps(t *testing.T) {
	two, three, twin := sim.FatTree(32, 8), sim.FatTree(128, 8), sim.FatTree(16, 8)
	for _, c := range []struct {
		name        string
		subnet      *smp.Subnet
		gone        string
		file, alive string // without and with the counters; alive is "" if it is the same
	}{
		{"whole", three, "", "", ""},
		{"half-filled last leaf", sim.FatTree(26, 8), "", "", ""},
		{"smaller pod", sim.FatTree(70, 8), "", "", ""},
		{"an uplink", two, "leaf-02[6]", "leaf-02-spine-02 x1 [leaf-02[6] spine-02[2]]", ""},
		{"one of two", twin, "leaf-02[6]", "leaf-02-spine-01 x1 [leaf-02[6] spine-01[4]]", ""},
		{"a cable to a core", three, "spine-05[5]", "spine-05-core-01 x1 [spine-05[5] core-01[2]]", ""},
		{
			"three of four", twin, "leaf-02[6] leaf-02[7] leaf-02[8]",
			"leaf-02-spine-01 x1 [leaf-02[6] spine-01[4]]; leaf-02-spine-02 x2 [leaf-02[7] leaf-02[8] spine-02[3] spine-02[4]]", "",
		},
		{
			"one to each spine", twin, "leaf-02[6] leaf-02[8]",
			"leaf-02-spine-01 x1 [leaf-02[6] spine-01[4]]; leaf-02-spine-02 x1 [leaf-02[8] spine-02[4]]", "",
		},
		{
			"most of a spine's", sim.FatTree(15, 10), "spine-02[1] spine-02[2]",
			"spine-02-leaf-01 x1 [spine-02[1] leaf-01[7]]; spine-02-leaf-02 x1 [spine-02[2] leaf-02[7]]", "",
		},
		{"a leaf", two, "leaf-03", "1 of 8 on level 0 [leaf-03] at spine-01[3]", ""},
		{"two leaves", two, "leaf-03 leaf-06", "2 of 8 on level 0 [leaf-03 leaf-06] at spine-01[3]", ""},
		{"the first leaf", two, "leaf-01", "1 of 8 on level 0 [leaf-01] at spine-01[1]", ""},
		{"the last leaf", two, "leaf-08", "1 of 8 on level 0 [] at spine-01[8]", ""},
		{"the last leaf and a host", two, "leaf-08 host-002", "", "1 of 8 on level 0 [] at spine-01[8]"},
		{"room for a leaf", sim.FatTree(28, 8), "", "", ""},
		{"a pod's last leaf", three, "leaf-08", "1 of 4 on level 0 [leaf-08] at spine-05[4]", ""},
		{"a spine", two, "spine-02", "1 of 4 on level 1 [spine-02] at leaf-01[6]", ""},
		{"the first spine", two, "spine-01", "1 of 4 on level 1 [spine-01] at leaf-01[5]", ""},
		{"the last spine", two, "spine-04", "1 of 4 on level 1 [] at leaf-01[8]", ""},
		{"the last two spines", two, "spine-03 spine-04", "", "2 of 4 on level 1 [] at leaf-01[7]"},
		{"one of two spines", twin, "spine-02", "1 of 2 on level 1 [] at leaf-01[7]", ""},
		{"the last spine of the last pod", three, "spine-32", "1 of 4 on level 1 [] at leaf-29[8]", ""},
		{"the last core", three, "core-16", "1 of 4 on level 2 [] at spine-04[8]", ""},
		{"all spines", twin, "spine-01 spine-02", "cut off [leaf-02]; cut off [leaf-03]; cut off [leaf-04]", ""},
		{"all but a leaf", sim.FatTree(8, 4), "spine-01 spine-02 leaf-02 leaf-03 leaf-04", "cut off [leaf-01]", ""},
		{"one switch", sim.FatTree(4, 8), "", "", ""},
		{"the same host port of each leaf", twin, "host-004 host-008 host-012 host-016", "", ""},
		{"a torus", sim.Torus([]int{5, 5}, 1), "switch-1-1[1]", "switch-1-1-switch-2-1 x1 [switch-1-1[1] switch-2-1[2]]", ""},
	} {
		less, err := c.subnet.Without(portsCalled(t, c.subnet, strings.Fields(c.gone)...)...)
		if err != nil {
			t.Fatal(err)
		}
		wentDown := func(p *smp.Port) bool { return c.subnet.NodeByGUID(p.Node.GUID).Port(p.Num).Peer != nil }
		if got := gapTexts(less.TreeGaps(nil)); got != c.file {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.file)
		}
		if c.alive == "" {
			c.alive = c.file
		}
		if got := gapTexts(less.TreeGaps(wentDown)); got != c.alive {
			t.Errorf("%s, with counters:\n got %s\nwant %s", c.name, got, c.alive)
		}
	}
}

func TestTreeGapsLeavesDesignsAlone(t *testing.T) {
	for name, draw := range map[string]func(d *drawing, spines []*smp.Node){
		"a login leaf on two spines": func(d *drawing, spines []*smp.Node) { d.switches(1, 3, spines[:2]...) },
		"a second pod's worth on half the spines": func(d *drawing, spines []*smp.Node) {
			d.switches(6, 6, spines[2:]...)
		},
		"a leaf with more uplinks": func(d *drawing, spines []*smp.Node) { d.switches(1, 24, slices.Repeat(spines, 2)...) },
		"uplinks spread in turn": func(_ *drawing, spines []*smp.Node) {
			for i, leaf := range slices.Collect(spines[0].Neighbors()) {
				smp.Connect(nextPort(leaf), nextPort(spines[i%4]))
				smp.Connect(nextPort(leaf), nextPort(spines[(i+1)%4]))
			}
		},
	} {
		d := new(drawing)
		draw(d, d.pods(1, nil))
		if got := gapTexts(smp.NewSubnet(d.nodes).TreeGaps(nil)); got != "" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestTreeGapsOfAnySubnet(t *testing.T) {
	for seed := range uint64(300) {
		subnet := sim.Random(seed, 1+int(seed%12), int(seed%40))
		gaps := subnet.TreeGaps(nil)
		if slices.ContainsFunc(gaps.Links, func(gap smp.LinkGap) bool { return gap.Likely }) ||
			slices.ContainsFunc(gaps.Switches, func(gap smp.SwitchGap) bool { return gap.Likely }) {
			t.Errorf("seed %d: %s", seed, gapTexts(gaps))
		}
		sim.Worn(subnet, seed, 0.3).TreeGaps(func(*smp.Port) bool { return true }) // it must not panic
	}
}

func TestTreeGapsOfPublishedSubnets(t *testing.T) {
	for name, want := range map[string][2]int{ // cables and switches that are likely lost
		"topology/topograph-example.topo":       {26, 1},
		"topology/loginoff.topo":                {1, 0},
		"topology/superbench.topo":              {0, 0},
		"topology-ports/hwloc-avakas.ports":     {0, 0},
		"topology-ports/hwloc-plafrim2.ports":   {1, 0},
		"topology-ports/hwloc-plafrim2-b.ports": {0, 0},
		"subnet-lst/ibutils-subnet.lst":         {0, 0},
	} {
		gaps := sharedTopology(t, "public/"+name).TreeGaps(nil)
		got := [2]int{0, len(gaps.CutOff)}
		for _, gap := range gaps.Links {
			if gap.Likely && len(gap.FromPorts) == gap.Cables && len(gap.ToPorts) == gap.Cables {
				got[0] += gap.Cables
			}
		}
		for _, gap := range gaps.Switches {
			if gap.Likely {
				got[1] += gap.Count
			}
		}
		if got != want {
			t.Errorf("%s: %s", name, gapTexts(gaps))
		}
	}
}

func ExampleSubnet_TreeGaps() {
	whole := sim.FatTree(32, 8)
	port, _ := whole.FindPort("leaf-02[6]")
	subnet, _ := whole.Without(port)

	for _, gap := range subnet.TreeGaps(nil).Links {
		fmt.Println(gap.From, "has", gap.Has, "of", gap.Usual, "uplinks, and lacks", gap.FromPorts, "to", gap.ToPorts)
	}
	// Output: leaf-02 has 3 of 4 uplinks, and lacks [leaf-02[6]] to [spine-02[2]]
}
