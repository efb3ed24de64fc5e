package bench_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// BenchmarkSweep times the examples discover and queryerrors, as whole processes,
// beside ibnetdiscover and ibqueryerrors on a fat tree of 2,048 hosts in ibsim.
func BenchmarkSweep(b *testing.B) { sweepBeside(b, sim.FatTree(2048, 64)) }

// BenchmarkShapes does the same on subnets of other sizes and shapes.
func BenchmarkShapes(b *testing.B) {
	b.Run("fat-tree-64", func(b *testing.B) { sweepBeside(b, sim.FatTree(64, 16)) })
	b.Run("torus-864", func(b *testing.B) { sweepBeside(b, sim.Torus([]int{6, 6, 6}, 4)) })
	b.Run("random-1000", func(b *testing.B) { sweepBeside(b, sim.Random(7, 80, 1000)) })
}

func sweepBeside(b *testing.B, subnet *smp.Subnet) {
	b.Helper()
	direct := testutil.StartIBSim(b, subnet)
	direct.StartOpenSM(b)
	relay := direct.Relay(b, testutil.DeviceTime)
	for _, way := range []struct {
		name   string
		fabric testutil.Fabric
	}{{"relay", relay.Fabric}, {"direct", direct.Fabric}} {
		for _, job := range []struct {
			name, ours string
			peers      []string
		}{
			{"discover", "discover", []string{"ibnetdiscover"}},
			{"skip-sl", "queryerrors --skip-sl", []string{"ibqueryerrors --skip-sl", "ibqueryerrors --skip-sl -o 128"}},
			{"with-sl", "queryerrors", []string{"ibqueryerrors"}},
		} {
			b.Run(fmt.Sprintf("%s/%s", way.name, job.name), func(b *testing.B) {
				peers := map[string]func(){}
				for _, line := range job.peers {
					words := strings.Fields(line)
					name := strings.NewReplacer(" --skip-sl", "", " ", "").Replace(line)
					peers[name] = func() { succeeded(b, way.fabric.RunTool(b, words[0], words[1:]...)) }
				}
				sideBySide(b, func() {
					words := strings.Fields(job.ours)
					relay.Traffic()
					succeeded(b, way.fabric.RunExample(b, words[0], words[1:]...))
					if traffic := relay.Traffic(); traffic.PeakInFlight > 2 {
						b.Fatalf("%d requests were in flight to one address", traffic.PeakInFlight)
					} else if traffic.MADs > 0 {
						b.ReportMetric(float64(traffic.MADs), "MADs")
					}
				}, peers)
			})
		}
	}
}
