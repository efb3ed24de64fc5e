package health_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
)

// Yesterday's snapshot shows a host that is gone.
func ExampleFacts_Save() {
	fabric := sim.New(sim.FatTree(16, 8))
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()

	var snapshot bytes.Buffer // or facts.SaveFile
	facts, err := health.Gather(context.Background(), client, health.WithWait(0))
	if err == nil {
		err = facts.Save(&snapshot)
	}
	if err != nil {
		log.Print(err)
		return
	}

	fabric.Disconnect(fabric.Node("leaf-02").Port(1))

	yesterday, err := health.Load(&snapshot)
	if err == nil {
		facts, err = health.Gather(context.Background(), client, health.WithWait(0), health.WithEarlier(yesterday))
	}
	if err != nil {
		log.Print(err)
		return
	}
	worst := health.Judge(facts).Findings[0]
	fmt.Println(worst.Severity, worst.Kind, worst.Where())
	// Output: warning missing-adapter host-005 mlx5_0
}

// The faults of an earlier report no longer fail a run.
func ExampleReport_Accept() {
	client := ibmad.NewClient(sim.Demo().Attach())
	defer client.Close()
	facts, err := health.Gather(context.Background(), client, health.WithWait(0))
	if err != nil {
		log.Print(err)
		return
	}
	report := health.Judge(facts)
	earlier, _ := json.Marshal(report)
	known, err := health.ReadAccepted(bytes.NewReader(earlier))
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(report.OK())
	report.Accept(known)
	fmt.Println(report.OK())
	// Output:
	// false
	// true
}
