// Engines routes a fat tree with an LMC, and a torus in dimension order (DOR). It compares
// OpenSM's engines with ibkit's own, and needs no fabric.
package main

import (
	"fmt"
	"log"

	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func main() {
	// dump.ReadTopology and smp.Discover give such subnets too.
	tree := sim.FatTree(128, 8, sim.WithLMC(2)) // each host has four LIDs, and so four paths
	torus := sim.Torus([]int{5, 5}, 2)

	for _, try := range []struct {
		name   string
		subnet *smp.Subnet
		engine lft.RouteOption
	}{
		{"tree with LMC 2, min-hop", tree, lft.WithMinHop()},
		{"tree with LMC 2, auto", tree, lft.WithAuto()},
		{"torus, DOR", torus, lft.WithDOR()}, // it needs more than one VL, since each ring closes a loop
		{"torus, auto", torus, lft.WithAuto()},
	} {
		result, err := routeAndCheck(try.subnet, try.engine)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%-25s %4d paths on the busiest link, %2d credit loops\n",
			try.name, busiestBetweenSwitches(result), len(result.CreditLoops))
	}
}

func routeAndCheck(subnet *smp.Subnet, engine lft.RouteOption) (*lft.Result, error) {
	tables, err := lft.Route(subnet, engine) // lft.WriteTables makes a file of them for OpenSM
	if err != nil {
		return nil, err
	}
	return tables.Check()
}

func busiestBetweenSwitches(result *lft.Result) (paths int64) {
	for _, load := range result.Loads {
		if load.Port.Peer.Node.Type == smp.Switch {
			paths = max(paths, load.Paths)
		}
	}
	return paths
}
