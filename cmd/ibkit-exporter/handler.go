package main

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/expfmt"

	"github.com/ibkit/ibkit/pma"
)

// handler serves the pages of the last sweep and of the last reading of devices, and
// after them the few metrics that change in between.
type handler struct {
	registry      *prometheus.Registry
	up            prometheus.Gauge
	sweeps, fails prometheus.Counter
	mads          *prometheus.CounterVec
	devices       *deviceWatcher
	places        places // only publish touches it

	ready    chan struct{} // closed after the first sweep
	setReady func()

	mu    sync.RWMutex // so that a page and its age belong together
	page  *page
	swept time.Time
}

func newHandler(devices *deviceWatcher) *handler {
	h := &handler{devices: devices, registry: prometheus.NewRegistry(), ready: make(chan struct{}), page: new(page)}
	h.setReady = sync.OnceFunc(func() { close(h.ready) })
	h.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	auto := promauto.With(h.registry)
	h.up = auto.NewGauge(prometheus.GaugeOpts{
		Name: "infiniband_up", Help: "Whether the last sweep finished. If not, an earlier one is served.",
	})
	h.sweeps = auto.NewCounter(prometheus.CounterOpts{Name: "infiniband_sweeps_total", Help: "Sweeps that finished."})
	h.fails = auto.NewCounter(prometheus.CounterOpts{
		Name: "infiniband_sweep_failures_total", Help: "Sweeps that failed.",
	})
	h.mads = auto.NewCounterVec(prometheus.CounterOpts{
		Name: "infiniband_mads_total", Help: "MADs of the sweeps that finished.",
	}, []string{"kind"})
	auto.NewGauge(prometheus.GaugeOpts{
		Name: "infiniband_devices_interval_seconds", Help: "Time between two readings of devices; 0 if they are not read.",
	}).Set(devices.interval.Seconds())
	auto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "infiniband_sweep_age_seconds", Help: "Time since the end of the sweep that is served.",
	}, func() float64 {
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
	h.places.update(s)
	page := newPage(func(r *renderer) { renderSweep(r, s, &h.places) })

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
	pages, err := h.current()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	w.Header().Set("Vary", "Accept-Encoding")
	// A write fails only if the scraper has left.
	if acceptsGzip(r) {
		w.Header().Set("Content-Encoding", "gzip")
		z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // fails only for a bad level
		_, _ = writePages(z, pages), z.Close()
		return
	}
	size := 0
	for _, p := range pages {
		size += p.size
	}
	w.Header().Set("Content-Length", strconv.Itoa(size))
	_ = writePages(w, pages)
}

func (h *handler) current() ([]*page, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	families, err := h.registry.Gather()
	end := newPage(func(r *renderer) {
		for _, family := range families {
			_, writeErr := expfmt.MetricFamilyToText(r, family)
			err = errors.Join(err, writeErr)
		}
	})
	return []*page{h.page, h.devices.latest(), end}, err
}

func acceptsGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(strings.ToLower(r.Header.Get("Accept-Encoding")), ",") {
		if name, weight, weighted := strings.Cut(strings.ReplaceAll(coding, " ", ""), ";q="); name == "gzip" {
			return !weighted || strings.Trim(weight, "0.") != ""
		}
	}
	return false
}
