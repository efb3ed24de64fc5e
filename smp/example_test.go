package smp_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// Discover a subnet in which one host hangs, and list where the others are cabled.
func Example() {
	fabric := sim.New(sim.FatTree(4, 4))
	fabric.Kill(fabric.Node("host-003 mlx5_0"))
	client := ibmad.NewClient(fabric.Attach()) // or umad.Open("", 0)
	defer client.Close()

	subnet, err := smp.Discover(context.Background(), client)
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	for adapter := range subnet.Adapters() {
		for port := range adapter.Ports() {
			fmt.Println(adapter.HostName(), "is on", port.Peer, "at", port.Link())
		}
	}
	// Output:
	// host-001 is on leaf-01[1] at 4xHDR
	// host-002 is on leaf-01[2] at 4xHDR
	// host-004 is on leaf-02[2] at 4xHDR
}

func ExampleGet() {
	client := ibmad.NewClient(sim.Demo().Attach())
	defer client.Close()

	nextDoor := smp.ByRoute(ibmad.NewRoute(1))
	info, err := smp.Get[smp.PortInfo](context.Background(), client, nextDoor, 2)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(info.State, info.LinkWidthActive, info.NeighborMTU)
	// Output: Active 4x 4096
}
