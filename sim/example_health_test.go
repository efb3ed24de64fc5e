package sim_test

import (
	"context"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// checkHealth is the code under test. It takes a client, and so does not know
// whether the subnet is real.
func checkHealth(ctx context.Context, client *ibmad.Client) (problems []string, err error) {
	subnet, err := smp.Discover(ctx, client)
	if err != nil {
		return nil, err
	}
	paths := sa.NewCache(client)
	if err := paths.Fill(ctx); err != nil {
		return nil, err
	}
	for r, err := range pma.Sweep(ctx, client, subnet, paths) {
		if err != nil {
			return nil, err
		}
		if link, best := r.Port.Link(), r.Port.BestLink(); link != best {
			problems = append(problems, fmt.Sprintf("%v runs at %v, not %v", r.Port, link, best))
		}
		for counter, value := range r.Errors() {
			problems = append(problems, fmt.Sprintf("%v has %v %v", r.Port, counter, value))
		}
	}
	return problems, nil
}

// The unit test of a health check: plant faults, run the check, and compare what it
// found. In a Test function, put the body inside synctest.Test, and the lost
// requests' timeouts take no time.
func Example_healthCheck() {
	fabric := sim.New(sim.FatTree(16, 8))
	leaf := fabric.Node("leaf-02")
	fabric.SetLink(leaf.Port(1), smp.Link{Width: smp.Width1x, Speed: smp.HDR})
	fabric.SetCounter(leaf.Port(3), pma.SymbolErrorCounter, 7)
	fabric.Intercept(sim.Sometimes(1, 0.01, sim.Fault{Drop: true}))

	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()
	problems, err := checkHealth(context.Background(), client)
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, problem := range problems {
		fmt.Println(problem)
	}
	// Output:
	// leaf-02[1] runs at 1xHDR, not 4xHDR
	// leaf-02[3] has SymbolErrorCounter 7
	// host-005 mlx5_0[1] runs at 1xHDR, not 4xHDR
}
