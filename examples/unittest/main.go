// Unittest is a small tool that lists the cables which have counted symbol errors.
// main_test.go tests it on a simulated subnet, with no hardware and no waiting.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func main() {
	cables, err := badCables(context.Background(), sim.Demo().Attach()) // or umad.Open("", 0)
	for _, cable := range cables {
		fmt.Println(cable)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// badCables takes a transport, so that a test can hand it a simulated one. It returns what
// it has found, and an error if it could not read all of the subnet.
func badCables(ctx context.Context, port ibmad.Transport) (cables []string, unread error) {
	client := ibmad.NewClient(port)
	defer client.Close()

	paths := sa.NewCache(client)
	subnet, unread := paths.Discover(ctx)
	if subnet == nil {
		return nil, unread
	}
	for reading, err := range pma.Sweep(ctx, client, subnet, paths) {
		if err != nil {
			unread = errors.Join(unread, err)
		} else if symbols, _ := reading.Counters.Get(pma.SymbolErrorCounter); symbols.Count > 0 {
			cables = append(cables, smp.Cable{A: reading.Port, B: reading.Port.Peer}.String())
		}
	}
	return cables, unread
}
