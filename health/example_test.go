package health_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
)

func Example() {
	client := ibmad.NewClient(sim.Demo().Attach()) // or umad.Open("", 0)
	defer client.Close()

	facts, err := health.Gather(context.Background(), client, health.WithWait(0))
	if err != nil {
		log.Print(err)
		return
	}
	report := health.Judge(facts) // print it, marshal it, or WriteHTML
	for _, f := range report.Findings {
		if f.Severity > health.Note {
			fmt.Println(f.Kind, "at", f.Where())
		}
	}
	// Output:
	// bit-errors at leaf-03[6] to spine-01[6]
	// slow-link at spine-01[6] to leaf-03[6]
	// counter at leaf-04[2] to host-014 mlx5_0[1]
	// firmware at host-011 mlx5_0
}

// A rule of your own, tried on a simulated subnet that breaks it.
func ExampleCheck() {
	fourUplinks := health.Check{Kind: "uplinks", Run: func(facts *health.Facts) (found []health.Finding, _ error) {
		for _, leaf := range facts.Subnet.Levels().Switches[0] {
			up := 0
			for p := range leaf.Ports() {
				if p.Peer != nil && !p.Peer.IsEndPort() {
					up++
				}
			}
			if up < 4 {
				found = append(found, health.Finding{Severity: health.Warning, Node: leaf, Message: fmt.Sprint(up, " of 4")})
			}
		}
		return found, nil
	}}

	fabric := sim.New(sim.FatTree(16, 8))
	fabric.Disconnect(fabric.Node("leaf-02").Port(5))
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()
	facts, err := health.Gather(context.Background(), client, health.WithWait(0))
	if err != nil {
		log.Print(err)
		return
	}
	for _, f := range health.Judge(facts, append(health.Checks(), fourUplinks)...).Findings {
		if f.Kind == fourUplinks.Kind {
			fmt.Println(f)
		}
	}
	// Output: warning uplinks: leaf-02: 3 of 4
}
