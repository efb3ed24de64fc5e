// Flapguard watches a subnet, and takes a link out of service once it has come back three
// times in an hour.
package main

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

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	fabric := sim.New(sim.FatTree(8, 4))
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()

	returns := map[smp.PortID][]time.Time{}
	for update, err := range smp.Watch(ctx, client, sa.NewCache(client)) {
		if err != nil {
			log.Print(err) // the watch goes on
		}
		if update == nil {
			continue
		}
		for _, change := range update.Changes {
			fmt.Println(change)
			if change.Kind != smp.LinkUp { // a plan can see what is behind a link only while the link is up
				continue
			}
			id := change.Port.ID()
			returns[id] = slices.DeleteFunc(append(returns[id], update.Time), isOld)
			if len(returns[id]) == 3 {
				return disable(ctx, client, update.Subnet, change.Port) // a daemon would go on
			}
		}
		flap(fabric, fabric.Node("leaf-02").Port(3), update.Subnet)
	}
	return ctx.Err()
}

func isOld(t time.Time) bool { return time.Since(t) > time.Hour }

func disable(ctx context.Context, client *ibmad.Client, subnet *smp.Subnet, port *smp.Port) error {
	plan, err := smp.NewPortPlan(subnet, port, smp.Disable)
	if err != nil {
		return err
	}
	fmt.Print(plan)
	return plan.Apply(ctx, client) // refuses to cut off a switch, the subnet manager or us
}

// flap simulates a bad cable. It takes the link down if the watch saw it up, and up if
// not.
func flap(fabric *sim.Subnet, port *smp.Port, seen *smp.Subnet) {
	if seen.PortByID(port.ID()).Peer != nil {
		fabric.Disconnect(port)
	} else {
		fabric.Connect(port, port.Peer)
	}
}
