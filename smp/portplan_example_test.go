package smp_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// A flap guard takes a link out of service once it has come back three times in an
// hour. It acts while the link is up, since only then can the plan see what is behind it.
func ExampleNewPortPlan_flapGuard() {
	fabric := sim.New(sim.FatTree(8, 4))
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()
	ctx, worn := context.Background(), fabric.Node("leaf-02").Port(3)

	type end struct {
		node ibmad.GUID
		port ibmad.PortNum
	}
	returns := map[end][]time.Time{}
	for update, err := range smp.Watch(ctx, client, sa.NewCache(client)) {
		if err != nil {
			log.Print(err) // Watch goes on
		}
		if update == nil {
			continue
		}
		for _, c := range update.Changes {
			if c.Kind != smp.LinkUp {
				continue
			}
			at := end{c.Port.Node.GUID, c.Port.Num}
			returns[at] = slices.DeleteFunc(append(returns[at], update.Time), func(t time.Time) bool { return time.Since(t) > time.Hour })
			if len(returns[at]) < 3 {
				continue
			}
			plan, err := smp.NewPortPlan(update.Subnet, c.Port, smp.Disable)
			if err == nil {
				err = plan.Apply(ctx, client) // refuses to cut off more than one host
			}
			fmt.Printf("disable the link from %v to %v: error %v\n", c.Port, c.Peer, err)
			return // a daemon would go on
		}
		flap(fabric, worn, update.Subnet)
	}
	// Output: disable the link from spine-01[2] to leaf-02[3]: error <nil>
}

// flap plays a bad cable: it takes its link down if that was seen up, and up if not.
func flap(fabric *sim.Subnet, port *smp.Port, seen *smp.Subnet) {
	if seen.NodeByGUID(port.Node.GUID).Port(port.Num).Peer != nil {
		fabric.Disconnect(port)
	} else {
		fabric.Connect(port, port.Peer)
	}
}
