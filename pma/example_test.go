package pma_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func Example() {
	ctx := context.Background()
	client := ibmad.NewClient(sim.Demo().Attach())
	defer client.Close()

	subnet, err := smp.Discover(ctx, client)
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	thresholds := pma.Thresholds{{Counter: pma.LinkDownedCounter, Limit: 10}, {Counter: pma.PortXmitDiscards, Limit: 100}}
	for r, err := range pma.Sweep(ctx, client, subnet, sa.NewCache(client), pma.WithThresholds(thresholds)) {
		if err != nil {
			log.Print(err) // one node or port; the sweep goes on
			continue
		}
		for counter, value := range r.Errors() {
			fmt.Println(r.Port, "->", r.Port.Peer, counter, value)
		}
	}
	// Output:
	// leaf-03[6] -> spine-01[6] SymbolErrorCounter 1274
	// leaf-03[6] -> spine-01[6] PortRcvErrors 12
	// leaf-04[2] -> host-014 mlx5_0[1] LinkErrorRecoveryCounter >=255
}

func ExampleRead() {
	client := ibmad.NewClient(sim.Demo().Attach())
	defer client.Close()

	const lid, port = 18, 6
	counters, err := pma.Read(context.Background(), client, sa.NewCache(client), lid, port, pma.PortRcvErrors.Details())
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(counters.Get(pma.PortLocalPhysicalErrors))
	// Output: 12 true
}

func ExampleGet() {
	client := ibmad.NewClient(sim.Demo().Attach())
	defer client.Close()

	const lid, port = 18, 6
	counters, err := pma.Get[pma.PortCounters](context.Background(), client, sa.NewCache(client), lid, port)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(counters.SymbolErrorCounter)
	// Output: 1274
}
