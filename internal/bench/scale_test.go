package bench_test

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// BenchmarkScale discovers the largest subnet, looks up its SLs and sweeps it, and
// does the same at a tenth of the size. Time and memory include the simulator's.
// The growth metrics are the cost of a port at full size over that at a tenth.
func BenchmarkScale(b *testing.B) {
	var tenth, full scaleRun
	for b.Loop() {
		tenth.add(b, 4100, 32)
		full.add(b, 41000, 64)
	}
	runs := float64(b.N)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(full.discover.Seconds()/runs, "discover-s")
	b.ReportMetric(full.lookUp.Seconds()/runs, "lookup-s")
	b.ReportMetric(full.sweep.Seconds()/runs, "sweep-s")
	b.ReportMetric(full.seconds()/runs, "total-s")
	b.ReportMetric(float64(full.mads)/runs, "MADs")
	b.ReportMetric(full.megabytes, "peak-MB")
	b.ReportMetric(tenth.seconds()/runs, "tenth-s")
	b.ReportMetric(tenth.megabytes, "tenth-MB")
	size := float64(full.ports) / float64(tenth.ports)
	b.ReportMetric(full.seconds()/tenth.seconds()/size, "time-growth")
	b.ReportMetric(full.megabytes/tenth.megabytes/size, "memory-growth")
}

// scaleRun has the sums over the runs at one size, and their peak of memory.
type scaleRun struct {
	discover, lookUp, sweep time.Duration
	ports                   int
	mads                    uint64
	megabytes               float64
}

func (r *scaleRun) seconds() float64 { return (r.discover + r.lookUp + r.sweep).Seconds() }

func (r *scaleRun) add(b *testing.B, hosts, radix int) {
	b.Helper()
	peak := watchMemory()
	topology := sim.FatTree(hosts, radix)
	fabric := sim.New(topology)
	want := 0
	for p := range topology.Ports() {
		want++
		if p.IsEndPort() {
			fabric.SetSL(p.LID(), ibmad.SL(p.LID()%8))
		}
	}
	fabric.SetCounter(topology.Nodes[hosts-1].Port(1), pma.SymbolErrorCounter, 7)
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()

	start := time.Now()
	lap := func(sum *time.Duration) {
		*sum += time.Since(start)
		start = time.Now()
	}
	subnet, err := smp.Discover(b.Context(), client)
	if err != nil {
		b.Fatal(err)
	}
	lap(&r.discover)
	paths := sa.NewCache(client)
	if err := paths.Fill(b.Context()); err != nil {
		b.Fatal(err)
	}
	lap(&r.lookUp)
	ports, bad := 0, 0
	for reading, err := range pma.Sweep(b.Context(), client, subnet, paths) {
		if err != nil {
			b.Fatal(err)
		}
		if ports++; reading.HasErrors() {
			bad++
		}
	}
	lap(&r.sweep)
	if ports != want || bad != 1 {
		b.Fatalf("read %d ports, %d with errors; want %d and 1", ports, bad, want)
	}
	r.ports += ports
	r.mads += client.Stats().Sent
	r.megabytes = max(r.megabytes, peak())
}

// watchMemory samples what the process holds from the operating system. The
// function that it returns stops that, and gives the peak in MB.
func watchMemory() (peak func() float64) {
	// The run before stays reachable until its timers have fired and its pools are emptied.
	time.Sleep(3 * time.Second / 2)
	runtime.GC()
	runtime.GC()
	debug.FreeOSMemory()
	result := make(chan float64)
	stop := make(chan struct{})
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		var most uint64
		for tick, stopped := time.Tick(5*time.Millisecond), false; !stopped; {
			select {
			case <-tick:
			case <-stop:
				stopped = true
			}
			metrics.Read(samples)
			most = max(most, samples[0].Value.Uint64()-samples[1].Value.Uint64())
		}
		result <- float64(most) / 1e6
	}()
	return func() float64 {
		close(stop)
		return <-result
	}
}
