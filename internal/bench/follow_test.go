package bench_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// BenchmarkFollow pulls one cable between switches after another, on sim's server with slow
// devices. It times each from before its notice until the new routing file is on the disk
// under its name. OpenSM's time to load the file is not in that.
func BenchmarkFollow(b *testing.B) {
	b.Run("hosts=8192", func(b *testing.B) { followChanges(b, sim.FatTree(8192, 64)) })
	b.Run("hosts=8192-worn", func(b *testing.B) { followChanges(b, sim.Worn(sim.FatTree(8192, 64), 1, 0.02)) })
}

func followChanges(b *testing.B, topology *smp.Subnet) {
	b.Helper()
	var cables []*smp.Port
	for p := range topology.Ports() {
		if p.Peer != nil && p.Node.Type == smp.Switch && p.Peer.Node.Type == smp.Switch && p.Node.GUID < p.Peer.Node.GUID {
			cables = append(cables, p)
		}
	}
	fabric := sim.New(topology)
	fabric.SetResponseTime(testutil.DeviceTime)
	client, file := testutil.Serve(b, fabric).Client(b), filepath.Join(b.TempDir(), "routes")

	var (
		written *lft.Tables
		pulled  time.Time
		times   []time.Duration
	)
	reload := func(context.Context) error {
		fabric.SetTables(written)
		return nil
	}
	for event, err := range lft.Follow(b.Context(), client, sa.NewCache(client), file, reload) {
		must(b, err)
		if event.Kind == lft.FileWritten {
			if written = event.Tables; !pulled.IsZero() {
				times = append(times, event.Time.Sub(pulled))
			}
		}
		if event.Kind != lft.Published {
			continue
		}
		if !b.Loop() {
			break
		}
		pulled = time.Now()
		fabric.Disconnect(cables[(len(times)+1)*7919%len(cables)])
	}
	info, err := os.Stat(file)
	must(b, err)
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds(), "s-median")
	b.ReportMetric(times[len(times)-1].Seconds(), "s-max")
	b.ReportMetric(float64(info.Size())/1e6, "MB-file")
}
