package smp_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// A plan refuses to disable the last uplink of a leaf. examples/flapguard is a whole
// program.
func ExampleNewPortPlan() {
	ctx, client := context.Background(), ibmad.NewClient(sim.New(sim.FatTree(4, 4)).Attach())
	defer client.Close()

	for _, name := range []string{"leaf-02[3]", "leaf-02[4]"} {
		subnet, err := smp.Discover(ctx, client)
		if err != nil {
			log.Print(err)
			return
		}
		port, err := subnet.FindPort(name)
		if err != nil {
			log.Print(err)
			return
		}
		plan, err := smp.NewPortPlan(subnet, port, smp.Disable)
		if err == nil {
			err = plan.Apply(ctx, client)
		}
		fmt.Println(name, "disabled:", err == nil)
	}
	// Output:
	// leaf-02[3] disabled: true
	// leaf-02[4] disabled: false
}
