// Oldtables loads yesterday's forwarding tables, moves them to today's LIDs, and checks
// whether they would still work.
package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	fabric := sim.New(sim.FatTree(16, 8))
	client := ibmad.NewClient(fabric.Attach()) // or umad.Open("", 0)
	defer client.Close()

	var yesterday bytes.Buffer // or OpenSM's opensm-lfts.dump
	if err := saveTables(ctx, client, &yesterday); err != nil {
		return err
	}

	// Overnight, a host got a new LID and an uplink failed.
	fabric.SetLID(fabric.Node("host-005 mlx5_0").Port(1), 40)
	fabric.Disconnect(fabric.Node("leaf-04").Port(5))

	today, err := smp.Discover(ctx, client)
	if err != nil {
		return err
	}
	tables, warnings, err := lft.Load(&yesterday, today) // each entry follows its port's GUID
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		log.Print(warning)
	}
	fmt.Println("leaf-02 sends LID 40 out of port", tables.Of(today.PortByLID(40).Peer.Node)[40])

	result, err := tables.Check()
	if err != nil {
		return err
	}
	fmt.Printf("%d of %d paths do not arrive.\n", result.Unreachable, result.Paths)
	if len(result.Faults) > 0 {
		fmt.Println("The first:", result.Faults[0])
	}
	return nil
}

func saveTables(ctx context.Context, client *ibmad.Client, w io.Writer) error {
	subnet, err := smp.Discover(ctx, client)
	if err != nil {
		return err
	}
	tables, err := lft.Read(ctx, client, subnet)
	if err != nil {
		return err
	}
	return lft.WriteTables(w, tables)
}
