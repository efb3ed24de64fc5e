package bench_test

import (
	"slices"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// BenchmarkSimulate times examples/simulate beside ibsim, on a fat tree of 2,048 hosts.
func BenchmarkSimulate(b *testing.B) {
	file := testutil.WriteTopology(b, sim.FatTree(2048, 64))
	b.Run("discover", func(b *testing.B) {
		ours, theirs := testutil.StartSimulate(b, file), testutil.StartIBSimFile(b, file)
		sideBySide(b, func() { ours.Discover(b) }, map[string]func(){"ibsim": func() { theirs.Discover(b) }})
	})
	b.Run("discover-example", func(b *testing.B) {
		ours, theirs := testutil.StartSimulate(b, file), testutil.StartIBSimFile(b, file)
		sideBySide(b, func() { succeeded(b, ours.RunExample(b, "discover")) },
			map[string]func(){"ibsim": func() { succeeded(b, theirs.RunExample(b, "discover")) }})
	})
	b.Run("opensm", func(b *testing.B) {
		// Each bring-up needs a simulator that is not yet set up. They start outside the timing.
		var ours, theirs []*testutil.IBSim
		for range 1 + 5 {
			ours, theirs = append(ours, testutil.StartSimulate(b, file)), append(theirs, testutil.StartIBSimFile(b, file))
		}
		bringUp := func(fresh *[]*testutil.IBSim) func() {
			return func() {
				if len(*fresh) == 0 {
					b.Fatal("give -benchtime 5x, or less")
				}
				(*fresh)[0].StartOpenSM(b).Stop(b)
				*fresh = (*fresh)[1:]
			}
		}
		sideBySide(b, bringUp(&ours), map[string]func(){"ibsim": bringUp(&theirs)})
	})
}

// BenchmarkSimulateLoad times examples/simulate from its start until it serves 41,000 hosts.
func BenchmarkSimulateLoad(b *testing.B) {
	file := testutil.WriteTopology(b, sim.FatTree(41000, 64))
	for name, args := range map[string][]string{"waiting": {file}, "sm": {"--sm", file}} {
		b.Run(name, func(b *testing.B) {
			sideBySide(b, func() { testutil.StartSimulate(b, args...) }, nil)
		})
	}
}

// BenchmarkSimulateDelay gives the time of a request for a client that waits for each reply.
func BenchmarkSimulateDelay(b *testing.B) {
	file := testutil.WriteTopology(b, sim.FatTree(8, 4))
	for _, delay := range []string{"0", "200us"} {
		b.Run(delay, func(b *testing.B) {
			client := testutil.StartSimulate(b, "--delay", delay, file).Client(b)
			var times []time.Duration
			for b.Loop() {
				for range 1000 {
					start := time.Now()
					_, err := smp.Get[smp.NodeInfo](b.Context(), client, smp.ByRoute(ibmad.NewRoute(1)), 0)
					must(b, err)
					times = append(times, time.Since(start))
				}
			}
			slices.Sort(times)
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(len(times)), "µs-mean")
			b.ReportMetric(times[len(times)/2].Seconds()*1e6, "µs-median")
			b.ReportMetric(0, "ns/op")
		})
	}
}
