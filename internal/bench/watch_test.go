package bench_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// BenchmarkWatch pulls cables and plugs them in again, on sim's server with slow
// devices. It times each change from before its notice until the watch has yielded it,
// and counts all the MADs meanwhile. A discovery of the same subnet, as a poll
// would need, stands beside that.
func BenchmarkWatch(b *testing.B) {
	b.Run("fat-tree-4096", func(b *testing.B) { watchChanges(b, 4096, false) })
	b.Run("fat-tree-4096-hung-host", func(b *testing.B) { watchChanges(b, 4096, true) })
	b.Run("fat-tree-41000", func(b *testing.B) { watchChanges(b, 41000, false) })
}

func watchChanges(b *testing.B, hosts int, hang bool) {
	b.Helper()
	const settle = 300 * time.Millisecond

	topology := sim.FatTree(hosts, 64)
	leaf := topology.Nodes[4000].Port(1).Peer.Node
	fabric := sim.New(topology)
	fabric.SetResponseTime(testutil.DeviceTime)
	client := testutil.Serve(b, fabric).Client(b)
	ctx, stop := context.WithCancel(b.Context())
	linkChanged := make(chan time.Time, 16)
	began := time.Now()
	var round time.Duration
	go func() {
		defer close(linkChanged)
		first := true
		for update, err := range smp.Watch(ctx, client, sa.NewCache(client)) {
			if update == nil {
				b.Error(err)
				return
			}
			if first {
				round = update.Round
			}
			if first || slices.ContainsFunc(update.Changes, func(c smp.Change) bool { return c.Kind <= smp.LinkUp }) {
				linkChanged <- time.Now()
			}
			first = false
		}
	}()
	discovery, discoveryMADs := (<-linkChanged).Sub(began), client.Stats().Sent

	const quiet = 6 * time.Second
	time.Sleep(quiet)
	quietRate := float64(client.Stats().Sent-discoveryMADs) / quiet.Seconds()
	if hang {
		host := leaf.Port(1).Peer
		fabric.Kill(host.Node)
		gid := ibmad.NewGID(ibmad.DefaultSubnetPrefix, host.GUID)
		fabric.Raise(fabric.Topology().Origin, smp.Notice{Trap: smp.TrapPortDown, GID: gid})
	}
	var (
		times []time.Duration
		most  uint64
	)
	for b.Loop() {
		for _, p := range []*smp.Port{leaf.Port(2), leaf.Port(33)} { // to a host, and to a spine
			for _, change := range []func(){func() { fabric.Disconnect(p) }, func() { fabric.Connect(p, p.Peer) }} {
				sent := client.Stats().Sent
				notified := time.Now()
				change()
				times = append(times, (<-linkChanged).Sub(notified))
				most = max(most, client.Stats().Sent-sent)
				time.Sleep(settle)
			}
		}
	}
	stop()
	for range linkChanged {
		b.Error("a change that nobody made")
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(round.Seconds(), "s-round")
	b.ReportMetric(quietRate, "MADs/s-quiet")
	b.ReportMetric(times[len(times)/2].Seconds()*1e3, "ms-median")
	b.ReportMetric(times[len(times)-1].Seconds()*1e3, "ms-max")
	b.ReportMetric(float64(most), "MADs-max")
	b.ReportMetric(discovery.Seconds()*1e3, "ms-discovery")
	b.ReportMetric(float64(discoveryMADs), "MADs-discovery")
}
