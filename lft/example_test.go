package lft_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// On a ring, the shortest paths can deadlock. Route takes others.
func Example() {
	ring := sim.Torus([]int{5}, 1) // or dump.ReadTopology, or smp.Discover
	tables, err := lft.Route(ring)
	if smp.IsPartial(err) {
		log.Print(err) // the rest is routed
	} else if err != nil {
		log.Print(err)
		return
	}
	result, err := tables.Check()
	if smp.IsPartial(err) {
		log.Print(err)
	} else if err != nil {
		log.Print(err)
		return
	}
	fmt.Printf("%s: %d credit loops, %d longer paths\n", tables.Engine(), len(result.CreditLoops), result.Longer)
	// Output: auto, as a general subnet: 0 credit loops, 2 longer paths
}

// What does it cost an all-to-all to drain a spine?
func ExampleTables_Congestion() {
	subnet := sim.FatTree(32, 8)
	spine, err := subnet.FindPort("spine-02")
	if err != nil {
		log.Print(err)
		return
	}
	drained, err := subnet.Without(spine)
	if err != nil {
		log.Print(err)
		return
	}
	var tables *lft.Tables
	for _, subnet := range []*smp.Subnet{subnet, drained} {
		tables, err = lft.Route(subnet, lft.WithAuto(), lft.WithKeep(tables))
		if smp.IsPartial(err) {
			log.Print(err)
		} else if err != nil {
			log.Print(err)
			return
		}
		congestion, err := tables.Congestion(lft.Shift)
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Printf("at worst %d on a link\n", congestion.Worst)
	}
	// Output:
	// at worst 1 on a link
	// at worst 2 on a link
}

// Which host pairs cross this cable?
func ExampleTables_Crossing() {
	ctx := context.Background()
	client := ibmad.NewClient(sim.New(sim.FatTree(4, 4)).Attach())
	defer client.Close()

	subnet, err := smp.Discover(ctx, client)
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	tables, err := lft.Read(ctx, client, subnet) // or lft.Load, for a file
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	cable, err := subnet.FindPort("leaf-01[3]")
	if err != nil {
		log.Print(err)
		return
	}
	pairs, err := tables.Crossing(cable)
	if err != nil {
		log.Print(err)
		return
	}
	for pair := range pairs {
		fmt.Println(pair)
	}
	// Output:
	// host-001 mlx5_0[1] to host-003 mlx5_0[1] (LID 3)
	// host-002 mlx5_0[1] to host-003 mlx5_0[1] (LID 3)
	// host-003 mlx5_0[1] to host-001 mlx5_0[1] (LID 1)
	// host-004 mlx5_0[1] to host-001 mlx5_0[1] (LID 1)
}

// A routing of your own: the destination's LID picks among the least-hop ports.
func ExampleRouteFunc() {
	subnet := sim.FatTree(4, 4)
	hops, err := lft.MinHops(subnet)
	if err != nil {
		log.Print(err)
		return
	}
	tables, err := lft.RouteFunc(subnet, func(sw *smp.Node, dest *smp.Port, lid ibmad.LID) ibmad.PortNum {
		ports := hops.Ports(sw, dest)
		if len(ports) == 0 {
			return smp.NoRoute
		}
		return ports[int(lid)%len(ports)]
	})
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	path, err := tables.Trace(subnet.PortByLID(1), 3)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Print(path)
	// Output:
	// host-001 mlx5_0[1] -> leaf-01[1] (LID 1 -> 5)
	// leaf-01[4] -> spine-01[2] (LID 5 -> 7)
	// spine-01[4] -> leaf-02[4] (LID 7 -> 6)
	// leaf-02[1] -> host-003 mlx5_0[1] (LID 6 -> 3)
}
