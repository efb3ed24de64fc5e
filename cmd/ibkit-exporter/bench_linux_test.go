package main

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// scrapes takes turns at plain and gzipped scrapes over loopback, which it does not
// unpack, and reports the median and the longest time of each.
func scrapes(b *testing.B, address string, between func()) {
	b.Helper()
	times, sizes := map[string][]time.Duration{}, map[string]int64{}
	buffer := make([]byte, 256<<10)
	for b.Loop() {
		between()
		for _, encoding := range []string{"identity", "gzip"} {
			request, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, address, nil)
			request.Header.Set("Accept-Encoding", encoding)
			began := time.Now()
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				b.Fatal(err)
			}
			sizes[encoding], err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, response.Body, buffer)
			if response.Body.Close(); err != nil {
				b.Fatal(err)
			}
			times[encoding] = append(times[encoding], time.Since(began))
		}
	}
	b.ReportMetric(0, "ns/op")
	for encoding, took := range times {
		slices.Sort(took)
		b.ReportMetric(took[len(took)/2].Seconds(), "s-"+encoding)
		b.ReportMetric(took[len(took)-1].Seconds(), "s-max-"+encoding)
		b.ReportMetric(float64(sizes[encoding])/1e6, "MB-"+encoding)
	}
}

// BenchmarkScrape scrapes the exporter while it sweeps 2,048 hosts in ibsim, behind
// the relay, once a second.
func BenchmarkScrape(b *testing.B) {
	fabric := testutil.StartIBSim(b, sim.FatTree(2048, 64))
	fabric.StartOpenSM(b)
	relay := fabric.Relay(b, testutil.DeviceTime)
	address := start(b, relay.Command(b, "exporter", append(onAnyPort, "--interval", "1s")...))
	await(b, address, isUp)
	scrapes(b, address, func() { time.Sleep(130 * time.Millisecond) })
}

// BenchmarkLarge serves a large subnet on sim, with traffic on every link, and scrapes
// after each sweep, while that is being rendered. Run one size by itself: the peak is that
// of the whole process, with the simulator and the scraper.
func BenchmarkLarge(b *testing.B) {
	for _, hosts := range []int{16384, 41000} {
		b.Run(strconv.Itoa(hosts), func(b *testing.B) { serveLarge(b, sim.FatTree(hosts, 64)) })
	}
}

func serveLarge(b *testing.B, topology *smp.Subnet) {
	b.Helper()
	fabric := sim.New(topology)
	count := uint64(1)
	for p := range topology.Ports() {
		for _, counter := range []pma.Counter{pma.PortXmitData, pma.PortRcvData, pma.PortXmitPkts, pma.PortRcvPkts, pma.PortXmitWait} {
			count = count*6364136223846793005 + 1
			fabric.SetCounter(p, counter, count>>16)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	type sweep struct {
		ports int
		took  time.Duration
	}
	ctx, stop := context.WithCancel(b.Context())
	swept, stopped := make(chan sweep), make(chan error)
	go func() {
		monitor := monitorOf(b, fabric, pma.WithLookEvery(5*time.Second))
		stopped <- serve(ctx, listener, monitor, new(deviceWatcher), time.Second, func(s *pma.Snapshot, err error) {
			if err != nil {
				b.Error(err)
				s = new(pma.Snapshot)
			}
			select {
			case swept <- sweep{len(s.Ports), s.Duration}:
			case <-ctx.Done():
			}
		})
	}()
	quickest := <-swept
	scrapes(b, "http://"+listener.Addr().String()+"/metrics", func() { quickest.took = min(quickest.took, (<-swept).took) })
	stop()
	var usage syscall.Rusage
	if err := errors.Join(<-stopped, syscall.Getrusage(syscall.RUSAGE_SELF, &usage)); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(quickest.ports), "ports")
	b.ReportMetric(quickest.took.Seconds(), "s-sweep")
	b.ReportMetric(float64(usage.Maxrss)*1024/1e6, "MB-peak")
}

// BenchmarkDevices reads and renders the devices of 41,000 hosts on sim, each of which takes 200 µs to answer.
func BenchmarkDevices(b *testing.B) {
	fabric := sim.New(sim.FatTree(41000, 64))
	fabric.SetResponseTime(testutil.DeviceTime)
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()
	paths := sa.NewCache(client)
	subnet, err := paths.Discover(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		reading := new(deviceWatcher).read(b.Context(), client, paths, subnet)
		b.ReportMetric(float64(newPage(reading.render).size)/1e6, "MB")
	}
}
