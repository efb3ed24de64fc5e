package qos_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// Give SL 1 three quarters of each link.
func Example() {
	ctx := context.Background()
	client := ibmad.NewClient(sim.New(sim.FatTree(8, 8)).Attach())
	subnet, err := smp.Discover(ctx, client)
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Fatal(err)
	}
	state, err := qos.Read(ctx, client, subnet)
	if smp.IsPartial(err) {
		log.Print(err)
	} else if err != nil {
		log.Fatal(err)
	}
	config := qos.NewConfig(qos.Settings{
		SL2VL: qos.Mapping{1: 1},
		Low:   qos.Arbitration{{VL: 0, Weight: 64}, {VL: 1, Weight: 192}},
	})
	plan, err := qos.NewPlan(state, config, qos.SLs(0, 1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Groups[0].Shares[:2]) // or print the whole plan
	report, err := plan.Apply(ctx, client)
	fmt.Print(report) // valid even after an error
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [0.25 0.75]
	// Written: low table on 35 ports, SL2VL on 35 ports.
}

// Check a policy before it is put in place, and see what Lustre gets between two hosts.
func ExampleCheckPolicy() {
	policy, err := qos.ReadPolicy(strings.NewReader(`qos-ulps
    default                   : 0
    any, service-id 0x10603db : 1
    rds                       : 3
end-qos-ulps
`))
	if err != nil {
		log.Fatal(err)
	}
	config := qos.NewConfig(qos.Settings{
		SL2VL: qos.Mapping{1: 1, 3: ibmad.VL15},
		Low:   qos.Arbitration{{VL: 0, Weight: 64}, {VL: 1, Weight: 192}},
	})
	subnet := sim.FatTree(8, 8) // or from smp.Discover, or from a file
	hosts := slices.Collect(subnet.Hosts())
	lustre := qos.Query{Source: hosts[0].Port(1), Destination: hosts[7].Port(1), ServiceID: new(uint64(0x10603db))}

	forecast, err := qos.CheckPolicy(policy, subnet, qos.WithConfig(config), qos.WithQuery(lustre))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(forecast.Findings[0].Kind, "at line", forecast.Findings[0].Line) // or print the whole forecast
	fmt.Println(forecast.Traffic[0].Service, "gets", forecast.Traffic[0].Lanes[0].Lane)
	fmt.Println(forecast.Path)
	// Output:
	// dropped at line 4
	// service ID 0x10603db (Lustre) gets VL 1, weight 192, 75%
	// SL 1, P_Key 0xffff, MTU 4096, 200 Gb/s
}

func ExampleReadConfig() {
	config, err := qos.ReadConfig(strings.NewReader("qos_high_limit 6\nqos_swe_high_limit 0\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(config.Settings[qos.Host].HighLimit, config.Settings[qos.External].HighLimit)

	_, err = qos.ReadConfig(strings.NewReader("qos TRUE\nqos_vlarb_low 0:64,1:256\n"))
	fmt.Println(err)
	// Output:
	// 6 0
	// line 2: qos_vlarb_low: entry 2: the weight, 256, is not between 0 and 255
}

func ExampleSettings_Build() {
	tables, err := qos.Defaults().Build(smp.PortInfo{
		Capabilities: smp.CapSLMapping, VLCap: smp.VLs8, OperationalVLs: smp.VLs4, VLArbHighCap: 4, VLArbLowCap: 4,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tables.SL2VL[0])
	fmt.Println(tables.Low)
	// Output:
	// 0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3
	// 0:0,1:4,2:4,3:4
}
