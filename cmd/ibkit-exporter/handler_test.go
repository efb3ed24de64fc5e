package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func monitorOf(tb testing.TB, fabric *sim.Subnet, options ...pma.MonitorOption) *pma.Monitor {
	tb.Helper()
	monitor := pma.NewMonitor(func() (*ibmad.Client, pma.SLSource, error) {
		client := ibmad.NewClient(fabric.Attach())
		return client, sa.NewCache(client), nil
	}, append(options, pma.WithTotals(exported()))...)
	tb.Cleanup(func() { _ = monitor.Close() })
	return monitor
}

// exporting returns a handler, and a function that sweeps for it.
func exporting(t *testing.T, fabric *sim.Subnet) (*handler, func()) {
	t.Helper()
	h, monitor := newHandler(new(deviceWatcher)), monitorOf(t, fabric)
	return h, func() {
		s, _ := monitor.Sweep(t.Context())
		h.publish(s)
	}
}

func get(h http.Handler, acceptEncoding string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/metrics", nil)
	r.Header.Set("Accept-Encoding", acceptEncoding)
	h.ServeHTTP(w, r)
	return w
}

// samples has each value by its series, less the prefix infiniband_.
type samples map[string]float64

func parse(t *testing.T, text string) samples {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	if _, err := parser.TextToMetricFamilies(strings.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	s := samples{}
	for line := range strings.Lines(text) {
		if line, ok := strings.CutPrefix(strings.TrimSpace(line), "infiniband_"); ok {
			split := strings.LastIndexByte(line, ' ')
			if _, twice := s[line[:split]]; twice {
				t.Errorf("twice: %s", line)
			}
			s[line[:split]], _ = strconv.ParseFloat(line[split+1:], 64)
		}
	}
	return s
}

func scrape(t *testing.T, h http.Handler) samples {
	t.Helper()
	return parse(t, get(h, "").Body.String())
}

func (s samples) want(t *testing.T, want samples) {
	t.Helper()
	for series, value := range want {
		if got, ok := s[series]; !ok || got != value {
			t.Errorf("%s is %v (there: %v), want %v", series, got, ok, value)
		}
	}
}

func at(name string, p *smp.Port, more ...string) string {
	return "port_" + name + `{guid="` + p.Node.GUID.String() + `",port="` + strconv.Itoa(int(p.Num)) + `"` +
		strings.Join(more, "") + "}"
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.Command(testutil.Need(t, "promtool", "prometheus"), args...)
	cmd.Stdin = strings.NewReader(stdin)
	if result := testutil.Run(t, cmd); result.Exit != 0 {
		t.Errorf("promtool %v: %s%s", args, result.Stdout, result.Stderr)
	}
}

func TestMetricsOfTheDemo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.Demo()
		h, sweep := exporting(t, fabric)
		scrape(t, h).want(t, samples{"up": 0, "sweep_age_seconds": math.Inf(1)})

		bad, stuck := fabric.Node("leaf-03").Port(6), fabric.Node("leaf-04").Port(2)
		fabric.SetCounter(bad, pma.PortXmitData, 0)
		fabric.SetRate(bad, pma.PortXmitData, 100)
		sweep()
		time.Sleep(10 * time.Second)
		synctest.Wait() // for the cables whose turn it is, which are no part of the sweep
		log := fabric.Record()
		sweep()
		sent := log.Count(func(r sim.Request) bool { return r.Class != ibmad.ClassSA })
		time.Sleep(3 * time.Second)
		scrape(t, h).want(t, samples{
			at("symbol_errors_total", bad): 1274, at("symbol_errors_total", bad.Peer): 0,
			at("fec_uncorrectable_blocks_total", bad): 12, at("transmit_wait_total", bad): 0,
			at("transmit_bytes_total", bad): 4000, at("transmit_bytes_per_second", bad): 400,
			at("state", bad): 4, at("width_lanes", bad): 2, at("speed_bytes_per_second", bad): 12.5e9,
			at("degraded", bad): 1, at("degraded", stuck): 0, at("read", bad): 1,
			at("accuracy", bad): 0, at("accuracy", stuck): 1, at("stuck", stuck, `,counter="link_error_recoveries"`): 1,
			at("info", bad, `,node="leaf-03",type="switch",lid="18",link="2xHDR",peer="spine-01",peer_guid="`,
				bad.Peer.Node.GUID.String(), `",peer_port="6"`): 1,
			"up": 1, "sweep_age_seconds": 3, "sweep_ports": 62, "sweeps_total": 2, "subscribed": 1, "look_complete": 1,
			`sweep_mads{kind="sent"}`: float64(sent),
		})
	})
}

func TestSeriesOutliveLinksAndNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.Demo()
		h, sweep := exporting(t, fabric)
		sweep()
		before := scrape(t, h)

		pulled, dead := fabric.Node("host-007 mlx5_0").Port(1), fabric.Node("host-010 mlx5_0").Port(1)
		fabric.Disconnect(pulled)
		fabric.Kill(dead.Node)
		sweep()
		after := scrape(t, h)
		for series := range before {
			if _, ok := after[series]; !ok && !strings.HasPrefix(series, "port_info") {
				t.Errorf("%s is gone", series)
			}
		}
		after.want(t, samples{
			at("state", pulled): 1, at("read", pulled): 0, at("state", pulled.Peer): 1, at("link_downed_total", pulled.Peer): 4,
			at("flaps_total", pulled): 1, at("flaps_total", pulled.Peer): 1, at("flaps_total", dead): 0,
			at("state", dead): 0, at("read", dead): 0, at("peer_unanswered", dead.Peer): 1, at("degraded", dead.Peer): 0,
			`node_unanswered{guid="` + dead.Node.GUID.String() + `",node="host-010 mlx5_0"}`: 1,
			"sweep_unanswered_nodes": 1, "look_complete": 0,
		})

		fabric.Kill(fabric.Topology().Origin.Node)
		time.Sleep(time.Minute)
		sweep()
		scrape(t, h).want(t, samples{"up": 0, "sweep_age_seconds": 60, "sweep_failures_total": 1, at("state", pulled): 1})
	})
}

func TestNoNameFailsAScrape(t *testing.T) {
	fabric := sim.Demo()
	names := []smp.Description{"\xff\xfe", `a"} 1`, "two\nlines\r", `back\`, `\n`, "twin", "twin", "", "\x1b[2J", "grün", " # HELP"}
	for i, name := range names {
		fabric.SetDescription(fabric.Topology().Nodes[i], name)
	}
	h, sweep := exporting(t, fabric)
	sweep()
	text := get(h, "").Body.String()
	parse(t, text).want(t, samples{"sweep_ports": 62})
	if !strings.Contains(text, `node="a\"} 1"`) {
		t.Error("a name was changed")
	}
	promtool(t, text, "check", "metrics")
}

func TestGzipIsTheSameText(t *testing.T) {
	h, sweep := exporting(t, sim.New(sim.FatTree(128, 16)))
	sweep()
	sweepOf := func(text string) string { return strings.Split(text, "# HELP go_")[0] }
	plain := get(h, "").Body.String()
	for accept, want := range map[string]bool{"gzip": true, "zstd, GZIP ; q=0.5": true, "gzip;q=0.0, identity": false, "br": false} {
		w := get(h, accept)
		if got := w.Header().Get("Content-Encoding") == "gzip"; got != want {
			t.Fatalf("%q: gzip is %v", accept, got)
		}
		text := w.Body.Bytes()
		if want {
			r, err := gzip.NewReader(bytes.NewReader(text))
			if err != nil {
				t.Fatal(err)
			}
			r.Multistream(false)
			if text, err = io.ReadAll(r); err != nil {
				t.Fatal(err)
			}
		}
		if sweepOf(string(text)) != sweepOf(plain) {
			t.Errorf("%q: the text differs", accept)
		}
		parse(t, string(text)).want(t, samples{"up": 1})
	}
}

func TestGzipScrapesAtOnce(t *testing.T) {
	h, sweep := exporting(t, sim.Demo())
	for _, scrapes := range []int{3, 5} {
		sweep()
		var scraping sync.WaitGroup
		for range scrapes {
			scraping.Go(func() {
				r, err := gzip.NewReader(get(h, "gzip").Body)
				if err != nil {
					t.Error(err)
					return
				}
				text, err := io.ReadAll(r)
				if err != nil || !bytes.Contains(text, []byte("_sweep_ports 62\n")) || !bytes.Contains(text, []byte("_up 1\n")) {
					t.Errorf("got %d bytes, %v", len(text), err)
				}
			})
		}
		scraping.Wait()
	}
}

func TestNodesSayWhereTheyAre(t *testing.T) {
	file, err := os.Open("testdata/rails.topo")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	topology, err := dump.ReadTopology(file)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.New(topology)
		h, sweep := exporting(t, fabric)
		adapter := fabric.Node("gpu03 mlx5_1")
		leaf := adapter.Port(1).Peer.Node
		of := func(n *smp.Node) string { return `{guid="` + n.GUID.String() + `",node="` + n.Name() + `"` }
		want := samples{
			"node_info" + of(adapter) + `,type="ca",host="gpu03",rail="1"}`: 1, "node_lost" + of(adapter) + "}": 0,
			"node_info" + of(leaf) + `,type="switch",rail="1",level="0"}`: 1,
		}
		sweep()
		scrape(t, h).want(t, want)

		fabric.Disconnect(adapter.Port(1))
		sweep()
		want["node_lost"+of(adapter)+"}"] = 1
		scrape(t, h).want(t, want)
	})
}

func TestOurOwnLinkDownIsNoQuietSubnet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.Demo()
		h, sweep := exporting(t, fabric)
		fabric.Disconnect(fabric.Topology().Origin)
		sweep()
		scrape(t, h).want(t, samples{"up": 0, "sweep_age_seconds": math.Inf(1)})
	})
}
