package bench_test

import (
	"fmt"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func sweepDevices(b *testing.B, client *ibmad.Client, subnet *smp.Subnet, facts mlx.Facts) {
	b.Helper()
	devices, err := mlx.Sweep(b.Context(), client, subnet, sa.NewCache(client), mlx.WithFacts(facts))
	if err != nil || len(devices) != len(subnet.Nodes) {
		b.Fatalf("%d devices: %v", len(devices), err)
	}
}

// BenchmarkFirmware lists the firmware of 128 hosts and their switches, which take
// 200 µs a MAD, beside a loop over vendstat. Both have the LIDs already; we also
// verify each, and ask the SA for its SL.
func BenchmarkFirmware(b *testing.B) {
	fabric := testutil.StartSimulate(b, "--sm", "--delay", "200us", testutil.WriteTopology(b, sim.FatTree(128, 16)))
	client, subnet := fabric.Client(b), fabric.Discover(b)
	sideBySide(b, func() { sweepDevices(b, client, subnet, 0) }, map[string]func(){"vendstat": func() {
		for end := range subnet.EndPorts() {
			succeeded(b, fabric.RunTool(b, "vendstat", "-N", end.LID().String()))
		}
	}})
}

// BenchmarkDevices reads every fact from sim in the process, with devices that take no time.
func BenchmarkDevices(b *testing.B) {
	for _, hosts := range []int{2048, 41000} {
		b.Run(fmt.Sprint(hosts), func(b *testing.B) {
			fabric := sim.New(sim.FatTree(hosts, 64))
			client := ibmad.NewClient(fabric.Attach())
			defer client.Close()
			for b.Loop() {
				sweepDevices(b, client, fabric.Topology(), mlx.AllFacts)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(client.Stats().Sent), "ns/MAD")
		})
	}
}
