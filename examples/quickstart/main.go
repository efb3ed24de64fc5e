// Quickstart lists the ports of a subnet that have counted errors. It runs on a
// simulated subnet, unless -C names an InfiniBand device.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/umad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func main() {
	device := flag.String("C", "", "InfiniBand `device`, such as mlx5_0 (default: a simulated subnet)")
	flag.Parse()
	if err := run(context.Background(), *device); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, device string) error {
	port, err := open(device)
	if err != nil {
		return err
	}
	client := ibmad.NewClient(port)
	defer client.Close()

	paths := sa.NewCache(client) // learns the SL on which to reach each node
	subnet, err := paths.Discover(ctx)
	if smp.IsPartial(err) {
		log.Print(err) // some nodes are missing; go on with the rest
	} else if err != nil {
		return err
	}
	fmt.Println("Found", len(subnet.Nodes), "nodes. Ports with errors:")

	for r, err := range pma.Sweep(ctx, client, subnet, paths) {
		if err != nil {
			log.Print(err) // one node or port; the sweep goes on
			continue
		}
		for counter, value := range r.Errors() {
			fmt.Println(" ", r.Port, "->", r.Port.Peer, counter, value)
		}
	}
	return nil
}

func open(device string) (ibmad.Transport, error) {
	if device == "" {
		fmt.Println("Using a simulated subnet; -C DEVICE uses a real one.")
		return sim.Demo().Attach(), nil
	}
	fmt.Println("Using the subnet at", device)
	return umad.Open(device, 0)
}
