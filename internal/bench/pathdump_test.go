package bench_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// BenchmarkLargePathDump writes the dump of all paths. In this process the SA's tables arrive
// whole, as on a real port, and the time includes the SA's. On ibsim they arrive cut, so
// each path takes a query.
func BenchmarkLargePathDump(b *testing.B) {
	for _, hosts := range []int{512, 4096} {
		b.Run(fmt.Sprint("sim-", hosts), func(b *testing.B) {
			topology := sim.FatTree(hosts, 64)
			client := ibmad.NewClient(sim.New(topology).Attach())
			defer client.Close()
			dumpPaths(b, client, topology)
		})
	}
	b.Run("opensm-256", func(b *testing.B) {
		fabric := testutil.StartIBSim(b, sim.FatTree(256, 64))
		fabric.StartOpenSM(b)
		dumpPaths(b, fabric.Client(b), fabric.Discover(b))
	})
}

func dumpPaths(b *testing.B, client *ibmad.Client, subnet *smp.Subnet) {
	b.Helper()
	b.ReportAllocs()
	for b.Loop() {
		if err := sa.WritePathDump(b.Context(), client, subnet, io.Discard, nil); err != nil {
			b.Fatal(err)
		}
	}
	paths := float64(len(subnet.Nodes) * len(subnet.Nodes))
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/paths, "ns/path")
}
