// Pathcache preloads the path cache from a dump. The hosts of a large job can then find
// their SLs without all asking the subnet administrator (SA) at once.
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"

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
	client := ibmad.NewClient(sim.Demo().Attach()) // or umad.Open("", 0)
	defer client.Close()

	// One host writes the dump. OpenSM's dump_pr plug-in writes the same file.
	subnet, err := smp.Discover(ctx, client)
	if err != nil {
		return err // a dump of a part of the subnet would be mistaken for all of it
	}
	var dump bytes.Buffer
	if err := sa.WritePathDump(ctx, client, subnet, &dump, nil); err != nil {
		return err
	}

	// Every host loads it, and keeps only the paths from its own port.
	cache := sa.NewCache(client)
	warnings, err := cache.Preload(ctx, &dump)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		log.Print(warning)
	}

	before := client.Stats().Sent
	for leaf := range subnet.Switches() {
		path, err := cache.PathToLID(ctx, leaf.Port(0).LID())
		if err != nil {
			return err
		}
		fmt.Printf("%v: SL %d, MTU %v, %v Gb/s\n", leaf, path.SL, path.MTU, path.Rate)
	}
	fmt.Println("Queries to the SA for these paths:", client.Stats().Sent-before)
	return nil
}
