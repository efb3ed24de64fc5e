package smp_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestTrace(t *testing.T) {
	const host4, leaf2 = 4, 6
	for _, tc := range []struct {
		name  string
		entry ibmad.PortNum // of leaf-02, for host-004
		spoil func(*sim.Subnet)
		to    ibmad.LID
		nodes string
		want  error
	}{
		{"a host", 2, nil, host4, "[host-001 mlx5_0 leaf-01 spine-01 leaf-02 host-004 mlx5_0]", nil},
		{"a switch", 2, nil, leaf2, "[host-001 mlx5_0 leaf-01 spine-01 leaf-02]", nil},
		{"ourselves", 2, nil, 1, "[host-001 mlx5_0]", nil},
		{"past the table", 2, nil, 40000, "[host-001 mlx5_0 leaf-01]", smp.ErrNoEntry},
		{"no entry", smp.NoRoute, nil, host4, "[host-001 mlx5_0 leaf-01 spine-01 leaf-02]", smp.ErrNoEntry},
		{"another host", 1, nil, host4, "[host-001 mlx5_0 leaf-01 spine-01 leaf-02 host-003 mlx5_0]", smp.ErrWrongNode},
		{"the switch takes it", 0, nil, host4, "[host-001 mlx5_0 leaf-01 spine-01 leaf-02]", smp.ErrWrongNode},
		{"a loop", 3, nil, host4, "[host-001 mlx5_0 leaf-01 spine-01 leaf-02 spine-01]", smp.ErrForwardingLoop},
		{"no link", 2, func(s *sim.Subnet) { s.Disconnect(s.Node("leaf-02").Port(2)) },
			host4, "[host-001 mlx5_0 leaf-01 spine-01 leaf-02]", smp.ErrLinkDown},
		{"a hung host", 2, func(s *sim.Subnet) { s.Kill(s.Node("host-004 mlx5_0")) },
			host4, "[host-001 mlx5_0 leaf-01 spine-01 leaf-02]", ibmad.ErrTimeout},
	} {
		for _, discovered := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				fabric, keys := sim.New(sim.FatTree(4, 4)), smp.Keys{Default: 7}
				tables, _ := lft.Route(fabric.Topology())
				tables.Of(fabric.Node("leaf-02"))[host4] = tc.entry
				fabric.SetTables(tables)
				fabric.SetKeys(keys)
				if tc.spoil != nil {
					tc.spoil(fabric)
				}
				client := ibmad.NewClient(fabric.Attach())
				defer client.Close()
				tracer, err := smp.NewTracer(t.Context(), client, smp.WithKeys(keys))
				if discovered {
					subnet, _ := smp.Discover(t.Context(), client, smp.WithKeys(keys))
					tracer, err = subnet.Tracer(client)
				}
				if err != nil {
					t.Fatal(err)
				}
				hops, err := tracer.Trace(t.Context(), nil, tc.to)
				if got := fmt.Sprint(lists.Map(hops, smp.Hop.Node)); got != tc.nodes || !errors.Is(err, tc.want) {
					t.Errorf("%s, discovered %v: got %s, %v", tc.name, discovered, got, err)
				}
			})
		}
	}
}

func TestATracerTakesPortsOfAnyDiscovery(t *testing.T) {
	fabric := sim.New(sim.FatTree(4, 4))
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()
	subnet, _ := smp.Discover(t.Context(), client)
	tracer, _ := subnet.Tracer(client)
	if hops, err := tracer.Trace(t.Context(), fabric.Node("host-003 mlx5_0").Port(1), 4); err != nil ||
		hops[0].Out != subnet.PortByLID(3) {
		t.Errorf("got %v, %v", hops, err)
	}
	tracer, _ = smp.NewTracer(t.Context(), client)
	if _, err := tracer.Trace(t.Context(), subnet.PortByLID(3), 4); !errors.Is(err, smp.ErrNotInSubnet) {
		t.Errorf("from a port that it has not reached: %v", err)
	}
}
