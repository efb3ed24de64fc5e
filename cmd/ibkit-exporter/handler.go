package main

import (
	"bufio"
	"bytes"
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/expfmt"

	"github.com/ibkit/ibkit/pma"
)

// handler serves the page of the last sweep, and after it the few metrics that
// change between sweeps.
type handler struct {
	registry      *prometheus.Registry
	up            prometheus.Gauge
	sweeps, fails prometheus.Counter
	mads          *prometheus.CounterVec
	devices       *deviceWatcher

	ready    chan struct{} // closed after the first sweep
	setReady func()

	mu    sync.RWMutex // so that a page and its age belong together
	page  *page
	swept time.Time
}

func newHandler() *handler {
	h := &handler{devices: new(deviceWatcher), registry: prometheus.NewRegistry(), ready: make(chan struct{}), page: newPage(1, func(*bufio.Writer) {})}
	h.setReady = sync.OnceFunc(func() { close(h.ready) })
	h.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	auto := promauto.With(h.registry)
	h.up = auto.NewGauge(prometheus.GaugeOpts{Name: "infiniband_up", Help: "Whether the last sweep finished. If not, an earlier one is served."})
	h.sweeps = auto.NewCounter(prometheus.CounterOpts{Name: "infiniband_sweeps_total", Help: "Sweeps that finished."})
	h.fails = auto.NewCounter(prometheus.CounterOpts{Name: "infiniband_sweep_failures_total", Help: "Sweeps that gave nothing."})
	h.mads = auto.NewCounterVec(prometheus.CounterOpts{Name: "infiniband_mads_total", Help: "MADs of the sweeps that finished."}, []string{"kind"})
	auto.NewGaugeFunc(prometheus.GaugeOpts{Name: "infiniband_sweep_age_seconds", Help: "Time since the end of the sweep that is served."}, func() float64 {
		if h.swept.IsZero() {
			return math.Inf(1)
		}
		return time.Since(h.swept).Seconds()
	})
	return h
}

// publish takes the result of a sweep, which is nil if it failed.
func (h *handler) publish(s *pma.Snapshot) {
	defer h.setReady()
	if s == nil {
		h.up.Set(0)
		h.fails.Inc()
		return
	}
	// Scrapers come at intervals, so this page will get as many as the last.
	page := newPage(h.page.gzipped.Load(), func(w *bufio.Writer) {
		render(w, s)
		renderDevices(w, h.devices.latest())
	})

	h.mu.Lock()
	defer h.mu.Unlock()
	h.page, h.swept = page, s.Time
	h.up.Set(1)
	h.sweeps.Inc()
	for _, m := range madCounts(s.MADs) {
		h.mads.WithLabelValues(m.kind).Add(float64(m.count))
	}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Just after the start, a short wait spares the scraper an empty page.
	select {
	case <-h.ready:
	case <-time.After(2 * time.Second):
	}
	page, end, err := h.current()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	w.Header().Set("Vary", "Accept-Encoding")
	// A write fails only if the scraper has left.
	if acceptsGzip(r) {
		w.Header().Set("Content-Encoding", "gzip")
		_ = page.writeGzip(r.Context(), w, end)
	} else {
		w.Header().Set("Content-Length", strconv.Itoa(page.packed.size+len(end)))
		_ = page.writePlain(w, end)
	}
}

func (h *handler) current() (*page, []byte, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	families, err := h.registry.Gather()
	var end bytes.Buffer
	for _, family := range families {
		_, writeErr := expfmt.MetricFamilyToText(&end, family)
		err = errors.Join(err, writeErr)
	}
	return h.page, end.Bytes(), err
}

func acceptsGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(strings.ToLower(r.Header.Get("Accept-Encoding")), ",") {
		if name, weight, weighted := strings.Cut(strings.ReplaceAll(coding, " ", ""), ";q="); name == "gzip" {
			return !weighted || strings.Trim(weight, "0.") != ""
		}
	}
	return false
}
