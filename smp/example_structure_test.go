package smp_test

import (
	"fmt"

	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// List each host with its adapters, and the adapters that nobody has named.
func ExampleSubnet_GroupByHost() {
	subnet := sim.FatTree(3, 4, sim.WithAggregationNodes())
	subnet.PortByLID(2).Node.Description = "host-001 mlx5_1"
	subnet.PortByLID(3).Node.Description = "MT4129 ConnectX7 Mellanox Technologies"

	hosts, unnamed := subnet.GroupByHost()
	for _, host := range hosts {
		for _, adapter := range host.Adapters {
			fmt.Println(host.Name, adapter.DeviceName(), "on", adapter.Port(1).Peer)
		}
	}
	fmt.Println("unnamed:", unnamed)
	// Output:
	// host-001 mlx5_0 on leaf-01[1]
	// host-001 mlx5_1 on leaf-01[2]
	// unnamed: [MT4129 ConnectX7 Mellanox Technologies]
}

// See which leaves each rail has.
func ExampleSubnet_Rails() {
	subnet := sim.FatTree(4, 4)
	subnet.PortByLID(3).Node.Description = "host-001 mlx5_1"
	subnet.PortByLID(4).Node.Description = "host-002 mlx5_1"

	for _, rail := range subnet.Rails() {
		fmt.Println(rail.Device, "has", len(rail.Adapters), "adapters on", rail.Leaves)
	}
	// Output:
	// mlx5_0 has 2 adapters on [leaf-01]
	// mlx5_1 has 2 adapters on [leaf-02]
}

// Find the cables that run below what both their ends support.
func ExampleSubnet_Cables() {
	subnet := sim.FatTree(4, 4)
	subnet.PortByLID(2).SetLink(smp.Link{Width: smp.Width1x, Speed: smp.HDR})

	for cable := range subnet.Cables() {
		if cable.Link() != cable.A.BestLink() {
			fmt.Println(cable, "runs at", cable.Link(), "and could at", cable.A.BestLink())
		}
	}
	// Output:
	// host-002 mlx5_0[1] to leaf-01[2] runs at 1xHDR and could at 4xHDR
}
