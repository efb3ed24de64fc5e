package smp_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func portsCalled(t *testing.T, subnet *smp.Subnet, names ...string) (ports []*smp.Port) {
	t.Helper()
	for _, name := range names {
		p, err := subnet.FindPort(name)
		if err != nil {
			t.Fatal(err)
		}
		ports = append(ports, p)
	}
	return ports
}

func withoutHosts(t *testing.T, subnet *smp.Subnet, first, last int) *smp.Subnet {
	t.Helper()
	var names []string
	for i := first; i <= last; i++ {
		names = append(names, fmt.Sprintf("host-%03d", i))
	}
	less, err := subnet.Without(portsCalled(t, subnet, names...)...)
	if err != nil {
		t.Fatal(err)
	}
	return less
}

func TestLevelsOfTrees(t *testing.T) {
	hostsOnSpine := sim.FatTree(15, 10) // its spines have ports to spare
	for i, host := range portsCalled(t, hostsOnSpine, "host-001", "host-006", "host-011") {
		host.Peer.Peer = nil
		smp.Connect(host, portsCalled(t, hostsOnSpine, fmt.Sprintf("spine-01[%d]", 10-i))[0])
	}
	for name, subnet := range map[string]*smp.Subnet{
		"two levels": sim.FatTree(32, 8), "three": sim.FatTree(128, 8), "one switch": sim.FatTree(2, 8),
		"aggregation nodes": sim.FatTree(128, 8, sim.WithAggregationNodes()),
		"worn":              sim.Worn(sim.FatTree(1024, 16), 1, 0.05),
		"an empty leaf":     withoutHosts(t, sim.FatTree(128, 8), 5, 8),
		"an empty pod":      withoutHosts(t, sim.FatTree(128, 8), 17, 32),
		"hosts on a spine":  hostsOnSpine,
	} {
		levels := subnet.Levels()
		for sw := range subnet.Switches() {
			kind, _, _ := strings.Cut(sw.Name(), "-")
			if want := slices.Index([]string{"leaf", "spine", "core"}, kind); levels.Of(sw) != want ||
				!slices.Contains(levels.Switches[want], sw) {
				t.Fatalf("%s: %v is on level %d", name, sw, levels.Of(sw))
			}
		}
		if !levels.IsTree || !slices.Equal(levels.Roots(), levels.Switches[len(levels.Switches)-1]) ||
			levels.Of(subnet.Origin.Node) != -1 {
			t.Errorf("%s: tree %v with roots %v", name, levels.IsTree, levels.Roots())
		}
	}
}

func TestOtherShapesAreNoTrees(t *testing.T) {
	for name, subnet := range map[string]*smp.Subnet{
		"torus": sim.Torus([]int{4, 4}, 1), "dragonfly": sim.Dragonfly(5, 4, 2), "random": sim.Random(1, 50, 400),
	} {
		if subnet.Levels().IsTree {
			t.Errorf("a %s is a tree", name)
		}
	}
	if levels := (*smp.Subnet)(nil).Levels(); len(levels.Roots()) > 0 {
		t.Error(levels)
	}
}

func TestWithout(t *testing.T) {
	subnet := sim.FatTree(8, 4, sim.WithAggregationNodes())
	size := func(s *smp.Subnet) string {
		ends := 0
		for p := range s.Ports() {
			if p.Peer != nil && p.Peer.Peer == p && s.NodeByGUID(p.Peer.Node.GUID) == p.Peer.Node {
				ends++
			}
		}
		return fmt.Sprintf("%d nodes, %d cables, from %v", len(s.Nodes), ends/2, s.Origin != nil)
	}
	for gone, want := range map[string]string{
		"":                                  "20 nodes, 22 cables, from true",
		"leaf-01[3] spine-01[1] leaf-01[3]": "20 nodes, 21 cables, from true",
		"spine-01":                          "18 nodes, 17 cables, from true",
		"leaf-01 host-002":                  "16 nodes, 17 cables, from false",
		"host-008 host-008":                 "19 nodes, 21 cables, from true",
	} {
		less, err := subnet.Without(portsCalled(t, subnet, strings.Fields(gone)...)...)
		if err != nil || size(less) != want || size(subnet) != "20 nodes, 22 cables, from true" {
			t.Errorf("without %q: %v, %v", gone, err, less)
		}
	}
	idle := sim.FatTree(1, 4)
	for _, p := range []*smp.Port{nil, portsCalled(t, subnet, "host-008")[0], idle.Origin.Peer.Node.Port(2)} {
		if _, err := idle.Without(p); err == nil {
			t.Errorf("took %v", p)
		}
	}
	if _, err := (*smp.Subnet)(nil).Without(); !errors.Is(err, smp.ErrNoSubnet) {
		t.Error(err)
	}
}

func TestLMCBounds(t *testing.T) {
	for lmc := range ibmad.LMC(4) {
		subnet, err := sim.FatTree(8, 4, sim.WithLMC(lmc)).WithLMC(0)
		if err != nil || subnet.MaxLMC() != lmc || subnet.Origin.LMC() != 0 {
			t.Fatalf("LMC %d: %v, at most %d", lmc, err, subnet.MaxLMC())
		}
		subnet.LMCUnknown = true
		known, err := subnet.WithLMC(lmc)
		if last := ibmad.LID(2*lmc.Count() - 1); err != nil || known.LMCUnknown || known.PortByLID(last) != known.Origin {
			t.Errorf("LMC %d: %v", lmc, err)
		}
		if _, err := subnet.WithLMC(lmc + 1); err == nil {
			t.Errorf("LMC %d has room for more", lmc)
		}
	}
}
