package pma_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func ExampleMonitor() {
	fabric := sim.Demo()
	monitor := pma.NewMonitor(func() (*ibmad.Client, pma.SLSource, error) {
		client := ibmad.NewClient(fabric.Attach()) // or umad.Open
		return client, sa.NewCache(client), nil
	})
	defer monitor.Close()

	for snapshot, err := range monitor.Watch(context.Background(), 15*time.Second) {
		if smp.IsPartial(err) {
			log.Print(err) // go on with the rest
		} else if err != nil {
			log.Print(err)
			continue // the next sweep tries again
		}
		for _, p := range snapshot.Ports {
			if total, _ := p.Get(pma.LinkErrorRecoveryCounter); total.Count > 0 {
				fmt.Println(p.Port, "->", p.Peer, total.Count, total.Accuracy)
			}
		}
		break
	}
	// Output: leaf-04[2] -> host-014 mlx5_0[1] 255 lower bound
}

func ExampleNewMonitorOn() {
	client := ibmad.NewClient(sim.Demo().Attach())
	defer client.Close()

	betweenSwitches := func(p *smp.Port) bool {
		return p.Node.Type == smp.Switch && p.Peer != nil && p.Peer.Node.Type == smp.Switch
	}
	monitor := pma.NewMonitorOn(client, sa.NewCache(client), pma.WithWatchedPorts(betweenSwitches))
	defer monitor.Close()

	snapshot, err := monitor.Sweep(context.Background())
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(len(snapshot.Ports), "ports")
	// Output: 32 ports
}
