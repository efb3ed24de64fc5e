// Planqos gives storage traffic, on SL 1, three quarters of each link. It shows the plan,
// and then applies it.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	client := ibmad.NewClient(sim.New(sim.FatTree(8, 8)).Attach())
	defer client.Close()

	subnet, err := smp.Discover(ctx, client)
	if err != nil {
		return err
	}
	state, err := qos.Read(ctx, client, subnet) // qos.WriteState saves it, to go back to
	if err != nil {
		return err
	}

	const compute, storage = 0, 1         // both the SL and its VL
	config := qos.NewConfig(qos.Settings{ // or qos.ReadConfig, for an opensm.conf
		SL2VL: qos.Mapping{compute: compute, storage: storage},
		Low:   qos.Arbitration{{VL: compute, Weight: 64}, {VL: storage, Weight: 192}},
	})
	plan, err := qos.NewPlan(state, config, qos.SLs(compute, storage))
	if err != nil {
		return err
	}
	fmt.Print(plan) // nothing has been written yet

	// Apply refuses a plan that would drop or starve an SL that works.
	report, err := plan.Apply(ctx, client)
	fmt.Print(report) // says what was written, even after an error
	return err
}
