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

// BenchmarkSimulate times "ibkit simulate" beside ibsim, on a fat tree of 2,048 hosts.
func BenchmarkSimulate(b *testing.B) {
	file := testutil.WriteTopology(b, sim.FatTree(2048, 64))
	b.Run("discover", func(b *testing.B) {
		ours, theirs := testutil.StartSimulate(b, file), testutil.StartIBSimFile(b, file)
		sideBySide(b, func() { ours.Discover(b) }, map[string]func(){"ibsim": func() { theirs.Discover(b) }})
	})
	b.Run("discover-command", func(b *testing.B) {
		ours, theirs := testutil.StartSimulate(b, file), testutil.StartIBSimFile(b, file)
		sideBySide(b, func() { succeeded(b, ours.RunCommand(b, "discover")) },
			map[string]func(){"ibsim": func() { succeeded(b, theirs.RunCommand(b, "discover")) }})
	})
	b.Run("opensm", func(b *testing.B) {
		bringUp := func(fresh *testutil.IBSim) time.Duration {
			began := time.Now()
			sm := fresh.StartOpenSM(b)
			took := time.Since(began)
			sm.Stop(b)
			fresh.Stop()
			return took
		}
		timesSideBySide(b, func() time.Duration { return bringUp(testutil.StartSimulate(b, file)) },
			map[string]func() time.Duration{"ibsim": func() time.Duration { return bringUp(testutil.StartIBSimFile(b, file)) }})
	})
}

// BenchmarkSimulateLoad times "ibkit simulate" from its start until it serves 41,000
// hosts.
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
