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

func ExamplePlan_Apply() {
	fabric := sim.New(sim.FatTree(8, 4))
	fabric.MoveSM(nil) // a running subnet manager would be a hazard
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()

	ctx := context.Background()
	subnet, err := smp.Discover(ctx, client)
	if smp.IsPartial(err) {
		log.Print(err) // the plan has a hazard for what is missing
	} else if err != nil {
		log.Print(err)
		return
	}
	current, err := lft.Read(ctx, client, subnet)
	if smp.IsPartial(err) {
		log.Print(err)
	} else if err != nil {
		log.Print(err)
		return
	}
	wanted := current.Clone() // or lft.Route, or lft.Load
	if err := wanted.Set(subnet.Origin.Peer.Node, 3, 4); err != nil {
		log.Print(err)
		return
	}
	plan, err := lft.NewPlan(current, wanted) // sends nothing; fmt.Print shows it
	if err != nil {
		log.Print(err)
		return
	}
	report, err := plan.Apply(ctx, client)
	fmt.Print(report)
	if err != nil {
		log.Print(err)
		return
	}
	// Output: written: leaf-01 (LID 9): block 0
}
