package health_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
)

func ExampleCheckPath() {
	fabric := sim.New(sim.FatTree(16, 8))
	fabric.SetPKeys(fabric.Node("host-005 mlx5_0").Port(1), 0x7fff)
	fabric.SetPKeys(fabric.Node("host-014 mlx5_0").Port(1), 0x7fff)
	client := ibmad.NewClient(fabric.Attach()) // or umad.Open("", 0)
	defer client.Close()

	report, err := health.CheckPath(context.Background(), client, "host-005", "host-014", health.WithWait(0))
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(report.Pairs[0].Blocker.Message) // or print the whole report
	// Output:
	// host-005 mlx5_0[1] and host-014 mlx5_0[1] share no partition with a full member: the first is in 0x7fff (limited), and the second in 0x7fff (limited)
}

func ExampleCheckJob() {
	fabric := sim.New(sim.FatTree(16, 8))
	fabric.SetStalled(fabric.Node("host-009 mlx5_0").Port(1).Peer, 0.5)
	client := ibmad.NewClient(fabric.Attach()) // or umad.Open("", 0)
	defer client.Close()

	hosts := []string{"host-001", "host-005", "host-009"} // or smp.ParseHostList
	report, err := health.CheckJob(context.Background(), client, hosts, health.WithWait(100*time.Millisecond))
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println("The worst link starts at", report.Links[0].Port)
	fmt.Println("The odd one out is", report.OddHosts[0].Name)
	// Output:
	// The worst link starts at leaf-03[1]
	// The odd one out is host-009
}
