// Owncheck adds a rule of your own to the health checks: no host may be cabled to a spine.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	fabric := sim.New(sim.FatTree(24, 16))
	fabric.Connect(fabric.Node("host-024 mlx5_0").Port(1), fabric.Node("spine-01").Port(16))
	client := ibmad.NewClient(fabric.Attach()) // or umad.Open("", 0)
	defer client.Close()

	facts, err := health.Gather(ctx, client, health.WithWait(0))
	if err != nil {
		return err
	}
	own := health.Check{Kind: "host-on-spine", Run: hostsOnSpines}
	fmt.Print(health.Judge(facts, append(health.Checks(), own)...))
	return nil
}

// hostsOnSpines uses only the facts, so it can judge a file or a snapshot too.
func hostsOnSpines(facts *health.Facts) (found []health.Finding, _ error) {
	levels := facts.Subnet.Levels()
	for cable := range facts.Subnet.Cables() {
		if level := levels.Of(cable.B.Node); cable.A.Node.IsHost() && level > 0 {
			found = append(found, health.Finding{
				Severity: health.Warning,
				Port:     cable.A,
				Message:  fmt.Sprintf("the host is on a switch of level %d", level),
				Advice:   "move the cable to a leaf",
				Figures:  health.Figures{"level": float64(level)},
			})
		}
	}
	return found, nil
}
