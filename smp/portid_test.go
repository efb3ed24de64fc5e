package smp_test

import (
	"errors"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// discoverTwice returns two subnets of one fabric, which share no pointer.
func discoverTwice(t *testing.T, topology *smp.Subnet) (client *ibmad.Client, first, second *smp.Subnet) {
	t.Helper()
	client = ibmad.NewClient(sim.New(topology).Attach())
	t.Cleanup(func() { _ = client.Close() })
	first, err := smp.Discover(t.Context(), client)
	if err != nil {
		t.Fatal(err)
	}
	if second, err = smp.Discover(t.Context(), client); err != nil {
		t.Fatal(err)
	}
	return client, first, second
}

func TestPortID(t *testing.T) {
	for name, topology := range map[string]*smp.Subnet{
		"tree":   sim.FatTree(16, 8, sim.WithAggregationNodes()),
		"planes": sim.FatTree(8, 8, sim.WithPlanes(2)),
	} {
		t.Run(name, func(t *testing.T) {
			_, first, second := discoverTwice(t, topology)
			seen := map[smp.PortID]bool{}
			for p := range first.Ports() {
				want := second.NodeByGUID(p.Node.GUID).Port(p.Num)
				if own, err := second.Own(p); own != want || err != nil || second.PortByID(p.ID()) != want {
					t.Errorf("%v is %v by Own (%v), and %v by its ID", p, own, err, second.PortByID(p.ID()))
				}
				if seen[p.ID()] {
					t.Errorf("two ports have the ID %v", p.ID())
				}
				seen[p.ID()] = true
			}
		})
	}
}

func TestOwnRefusesOtherPorts(t *testing.T) {
	subnet := sim.FatTree(4, 4)
	stranger := smp.NewNode(smp.NodeInfo{Type: smp.CA, NodeGUID: 98, NumPorts: 1}).AddPort(1, 99)
	for _, p := range []*smp.Port{nil, {}, stranger} {
		if own, err := subnet.Own(p); own != nil || !errors.Is(err, smp.ErrNotInSubnet) || subnet.PortByID(p.ID()) != nil {
			t.Errorf("Own(%v) = %v, %v", p, own, err)
		}
	}
}

func TestCallsTakePortsOfAnyDiscovery(t *testing.T) {
	client, first, second := discoverTwice(t, sim.FatTree(8, 4))
	var hosts []*smp.Port
	for host := range second.Hosts() {
		hosts = append(hosts, host.Port(1))
	}
	a, b := hosts[0], hosts[len(hosts)-1]

	tables, err := smp.ReadPKeyTables(t.Context(), client, first)
	if err != nil {
		t.Fatal(err)
	}
	if shared, err := tables.Shared(a, b); len(shared) != 1 || err != nil {
		t.Errorf("Shared = %v, %v; want the default partition", shared, err)
	}
	if table, ok := tables.Of(b.Peer); !ok || len(table.Keys) == 0 {
		t.Errorf("Of = %v, %v", table, ok)
	}
	if rest, err := first.Without(b); err != nil || len(rest.Nodes) != len(first.Nodes)-1 {
		t.Errorf("Without: %v", err)
	}
}
