package bench_test

import (
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// BenchmarkMonitor times a monitor's repeat sweep, which reads the errors and the
// traffic of every linked port, beside ibqueryerrors --counters, which reads the
// traffic. Both go through the relay to ibsim.
func BenchmarkMonitor(b *testing.B) {
	b.Run("fat-tree-2048", func(b *testing.B) { monitorBeside(b, sim.FatTree(2048, 64)) })
	b.Run("fat-tree-64", func(b *testing.B) { monitorBeside(b, sim.FatTree(64, 16)) })
	b.Run("torus-864", func(b *testing.B) { monitorBeside(b, sim.Torus([]int{6, 6, 6}, 4)) })
}

func monitorBeside(b *testing.B, subnet *smp.Subnet) {
	b.Helper()
	direct := testutil.StartIBSim(b, subnet)
	direct.StartOpenSM(b)
	relay := direct.Relay(b, testutil.DeviceTime)
	monitor := pma.NewMonitor(func() (*ibmad.Client, pma.SLSource, error) {
		client := relay.Client(b)
		return client, sa.NewCache(client), nil
	})
	var last *pma.Snapshot
	sideBySide(b, func() {
		var err error
		if last, err = monitor.Sweep(b.Context()); err != nil {
			b.Fatal(err)
		}
	}, map[string]func(){"ibqueryerrors": func() { succeeded(b, relay.RunTool(b, "ibqueryerrors", "--counters")) }})
	b.ReportMetric(float64(len(last.Ports)), "ports")
	b.ReportMetric(float64(last.MADs.Sent), "MADs")
}
