package smp_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// Write Slurm's topology.conf from a discovery.
func Example() {
	client := ibmad.NewClient(sim.New(sim.FatTree(4, 4)).Attach()) // or umad.Open("", 0)
	defer client.Close()

	subnet, err := smp.Discover(context.Background(), client)
	if err != nil {
		log.Print(err) // a subnet with holes would give a wrong file
		return
	}
	for sw := range subnet.Switches() {
		var hosts, switches []string
		for peer := range sw.Neighbors() {
			if peer.Type == smp.Switch {
				switches = append(switches, peer.Name())
			} else {
				host, _, _ := strings.Cut(peer.Name(), " ") // "host-001 mlx5_0"
				hosts = append(hosts, host)
			}
		}
		if len(hosts) > 0 {
			fmt.Printf("SwitchName=%v Nodes=%s\n", sw, strings.Join(hosts, ","))
		} else {
			fmt.Printf("SwitchName=%v Switches=%s\n", sw, strings.Join(switches, ","))
		}
	}
	// Output:
	// SwitchName=leaf-01 Nodes=host-001,host-002
	// SwitchName=spine-01 Switches=leaf-01,leaf-02
	// SwitchName=leaf-02 Nodes=host-003,host-004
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
