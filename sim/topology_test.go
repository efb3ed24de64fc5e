package sim_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// checkTopology checks what every builder promises.
func checkTopology(t *testing.T, s *smp.Subnet, hosts, switches int) {
	t.Helper()
	if h, sw := len(slices.Collect(s.Hosts())), len(slices.Collect(s.Switches())); h != hosts || sw != switches {
		t.Errorf("%d hosts and %d switches, want %d and %d", h, sw, hosts, switches)
	}
	if err := s.Conflicts(); err != nil {
		t.Error(err)
	}
	if s.Origin.Node != s.Nodes[0] || (hosts > 0 && s.Origin.Node.Type != smp.CA) {
		t.Errorf("the origin is %v", s.Origin)
	}
	reached := map[*smp.Node]bool{s.Nodes[0]: true}
	for queue := s.Nodes[:1:1]; len(queue) > 0; queue = queue[1:] {
		for p := range queue[0].Ports() {
			if !p.LID().IsUnicast() || int(p.LID())%p.LMC().Count() != 0 {
				t.Fatalf("%v has LID %d at LMC %d", p, p.LID(), p.LMC())
			}
			if p.Peer == nil {
				continue
			}
			if p.Peer.Peer != p || p.Info.State != smp.StateActive || p.Link() != p.BestLink() {
				t.Fatalf("%v: bad cable to %v", p, p.Peer)
			}
			if next := p.Peer.Node; !reached[next] {
				reached[next] = true
				if next.Type == smp.Switch {
					queue = append(queue, next)
				}
			}
		}
	}
	if len(reached) != len(s.Nodes) {
		t.Errorf("%d of %d nodes can be reached", len(reached), len(s.Nodes))
	}
}

func TestFatTree(t *testing.T) {
	for _, c := range []struct{ hosts, radix, switches int }{
		{1, 2, 1}, {2, 2, 3}, {4, 8, 1}, {5, 8, 3}, {16, 8, 6}, {32, 8, 12}, {33, 8, 29}, {128, 8, 80},
		{648, 36, 54}, {2048, 64, 96}, {8192, 64, 640},
	} {
		checkTopology(t, sim.FatTree(c.hosts, c.radix, sim.WithLMC(2)), c.hosts, c.switches)
	}
}

func TestTorus(t *testing.T) {
	s := sim.Torus([]int{4, 3, 1}, 2)
	checkTopology(t, s, 24, 12)
	var peers []string
	for p := range s.Origin.Peer.Node.Ports() {
		peers = append(peers, p.Peer.String())
	}
	const want = "none switch-1-0-0[2] switch-3-0-0[1] switch-0-1-0[4] switch-0-2-0[3] " +
		"none none host-001 mlx5_0[1] host-002 mlx5_0[1]"
	if got := strings.Join(peers, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	checkTopology(t, sim.Torus([]int{2}, 0), 0, 2)
}

func TestRandom(t *testing.T) {
	for seed := range 200 {
		switches, hosts := 1+seed%17, seed%101
		checkTopology(t, sim.Random(uint64(seed), switches, hosts, sim.WithLMC(1)), hosts, switches)
	}
	cables := func(seed uint64) (all []string) {
		for p := range sim.Random(seed, 8, 20).Ports() {
			all = append(all, p.Peer.String())
		}
		return all
	}
	if first := cables(1); !slices.Equal(first, cables(1)) || slices.Equal(first, cables(2)) {
		t.Error("the seed does not decide the subnet")
	}
}

func TestImpossibleTopologies(t *testing.T) {
	for want, build := range map[string]func(){
		"even radix":      func() { sim.FatTree(4, 7) },
		"1 to 128 hosts":  func() { sim.FatTree(129, 8) },
		"49151 LIDs":      func() { sim.FatTree(400, 36, sim.WithLMC(7)) },
		"no LMC 8":        func() { sim.FatTree(4, 8, sim.WithLMC(8)) },
		"size [1000 100]": func() { sim.Torus([]int{1000, 100}, 1) },
		"not 0 and 1":     func() { sim.Random(1, 0, 1) },
	} {
		t.Run(want, func(t *testing.T) { panics(t, want, build) })
	}
}
