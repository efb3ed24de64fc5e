package bench_test

import (
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// BenchmarkSweep times "ibkit discover" and "ibkit queryerrors", as whole processes,
// beside ibnetdiscover and ibqueryerrors on a fat tree of 2,048 hosts: on our simulator
// with slow devices, and on ibsim with and without the relay.
func BenchmarkSweep(b *testing.B) { sweepBeside(b, sim.FatTree(2048, 64)) }

// BenchmarkShapes does the same on subnets of other sizes and shapes.
func BenchmarkShapes(b *testing.B) {
	b.Run("fat-tree-64", func(b *testing.B) { sweepBeside(b, sim.FatTree(64, 16)) })
	b.Run("torus-864", func(b *testing.B) { sweepBeside(b, sim.Torus([]int{6, 6, 6}, 4)) })
	b.Run("random-1000", func(b *testing.B) { sweepBeside(b, sim.Random(7, 80, 1000)) })
}

func sweepBeside(b *testing.B, subnet *smp.Subnet) {
	b.Helper()
	b.Run("simulate", func(b *testing.B) {
		ours := testutil.StartSimulate(b, "--sm", "--delay", testutil.DeviceTime.String(), testutil.WriteTopology(b, subnet))
		sweepOn(b, ours.Fabric, nil)
	})
	ibsim := func(b *testing.B) *testutil.IBSim {
		b.Helper()
		fabric := testutil.StartIBSim(b, subnet)
		fabric.StartOpenSM(b)
		return fabric
	}
	b.Run("relay", func(b *testing.B) {
		relay := ibsim(b).Relay(b, testutil.DeviceTime)
		sweepOn(b, relay.Fabric, relay)
	})
	b.Run("direct", func(b *testing.B) { sweepOn(b, ibsim(b).Fabric, nil) })
}

// sweepOn runs each job beside its peers. A relay also counts what we send.
func sweepOn(b *testing.B, fabric testutil.Fabric, relay *testutil.Relay) {
	b.Helper()
	for _, job := range []struct {
		name, ours string
		peers      []string
	}{
		{"discover", "discover", []string{"ibnetdiscover"}},
		{"skip-sl", "queryerrors --skip-sl", []string{"ibqueryerrors --skip-sl", "ibqueryerrors --skip-sl -o 128"}},
		{"with-sl", "queryerrors", []string{"ibqueryerrors"}},
	} {
		b.Run(job.name, func(b *testing.B) {
			peers := map[string]func(){}
			for _, line := range job.peers {
				words := strings.Fields(line)
				name := strings.NewReplacer(" --skip-sl", "", " ", "").Replace(line)
				peers[name] = func() { succeeded(b, fabric.RunTool(b, words[0], words[1:]...)) }
			}
			words := strings.Fields(job.ours)
			ours := func() { succeeded(b, fabric.RunCommand(b, words[0], words[1:]...)) }
			sideBySide(b, ours, peers)
			if relay == nil {
				return
			}
			relay.Traffic() // discards the peers' traffic
			ours()
			traffic := relay.Traffic()
			b.ReportMetric(float64(traffic.MADs), "MADs")
			if traffic.PeakInFlight > 2 {
				b.Fatalf("%d requests were in flight to one address", traffic.PeakInFlight)
			}
		})
	}
}
