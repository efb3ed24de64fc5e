package sim_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func connect(t *testing.T, s *sim.Subnet) *ibmad.Client {
	t.Helper()
	client := ibmad.NewClient(s.Attach())
	t.Cleanup(func() { client.Close() })
	return client
}

// run runs a test on a fake clock, with a client at the subnet's origin.
func run(t *testing.T, topology *smp.Subnet, test func(*testing.T, *sim.Subnet, *ibmad.Client)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := sim.New(topology)
		test(t, s, connect(t, s))
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func is(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got error %v, want %v", what, err, want)
	}
}

// lines describes each port, in an order that does not depend on that of the nodes.
func lines(s *smp.Subnet) (all []string) {
	for p := range s.Ports() {
		info := p.Info
		info.LocalPort = 0
		all = append(all, fmt.Sprint(p, p.NodeInfo(), p.Node.Switch, p.Peer, p.Link(), info))
	}
	slices.Sort(all)
	return all
}

func sameLines(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("line %d:\ngot  %s\nwant %s", i, got[i], want[i])
		}
	}
	equal(t, "lines", len(got), len(want))
}

func TestDiscoveryFindsTheTopology(t *testing.T) {
	for name, topology := range map[string]*smp.Subnet{
		"fat tree": sim.FatTree(40, 8),
		"torus":    sim.Torus([]int{3, 2}, 2, sim.WithLink(smp.Link{Width: smp.Width4x, Speed: smp.FDR10})),
		"random":   sim.Random(1, 9, 40, sim.WithLMC(2)),
		"switches": sim.Torus([]int{3}, 0, sim.WithLink(smp.Link{Width: smp.Width2x, Speed: smp.XDR})),
	} {
		t.Run(name, func(t *testing.T) {
			run(t, topology, func(t *testing.T, _ *sim.Subnet, client *ibmad.Client) {
				found, err := smp.Discover(t.Context(), client)
				check(t, err)
				sameLines(t, lines(found), lines(topology))
				for p := range topology.EndPorts() {
					for lid := range p.LIDs() {
						check(t, smp.Verify(t.Context(), client, smp.ByLID(lid), p))
					}
				}
			})
		})
	}
}
