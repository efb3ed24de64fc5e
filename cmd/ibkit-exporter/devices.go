package main

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/smp"
)

// deviceWatcher reads NVIDIA's devices now and then, beside the sweeps of the
// counters. With an interval of zero it reads nothing.
type deviceWatcher struct {
	interval time.Duration
	options  []mlx.Option

	reading  sync.WaitGroup
	refused  map[ibmad.GUID]bool // only the reading under way uses refused, askedAll and fault
	askedAll time.Time
	fault    cli.Fault

	mu      sync.Mutex
	client  *ibmad.Client
	sls     mlx.SLSource
	busy    bool
	started time.Time
	last    *page
}

// deviceReading is what the devices of a subnet told at one time.
type deviceReading struct {
	subnet     *smp.Subnet
	devices    []*mlx.Device
	unanswered int
	time       time.Time
}

// use makes the watcher share the monitor's client, so that the client's limits on the fabric cover both.
func (w *deviceWatcher) use(client *ibmad.Client, sls mlx.SLSource) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.client, w.sls = client, sls
}

// startIfDue starts a reading in the background if one is due.
func (w *deviceWatcher) startIfDue(ctx context.Context, subnet *smp.Subnet) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.interval == 0 || w.busy || time.Since(w.started) < w.interval {
		return
	}
	w.busy, w.started = true, time.Now()
	client, sls := w.client, w.sls
	w.reading.Go(func() {
		var rendered *page
		if reading := w.read(ctx, client, sls, subnet); reading != nil {
			rendered = newPage(reading.render)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.busy, w.last = false, cmp.Or(rendered, w.last)
	})
}

func (w *deviceWatcher) read(
	ctx context.Context, client *ibmad.Client, sls mlx.SLSource, subnet *smp.Subnet,
) *deviceReading {
	const requestsAtOnce = 32 // leaves three quarters of the client's window to the counters

	// A host may have refused only because it was starting.
	if time.Since(w.askedAll) >= time.Hour {
		w.refused, w.askedAll = nil, time.Now()
	}
	devices, err := mlx.Sweep(ctx, client, subnet, sls, append([]mlx.Option{
		mlx.WithFacts(mlx.AllFacts &^ mlx.FactLinkStatus), mlx.WithMaxRequests(requestsAtOnce),
		mlx.WithNodes(func(n *smp.Node) bool { return !w.refused[n.GUID] }),
		mlx.WithPorts(func(p *smp.Port) bool { return p.Peer != nil }),
	}, w.options...)...)
	if errors.Is(err, mlx.ErrNoMatch) { // every node has refused
		err = nil
	}
	if ctx.Err() == nil {
		w.fault.Tell(err)
	}
	if err != nil && !smp.IsPartial(err) {
		return nil
	}
	unanswered := map[ibmad.GUID]bool{}
	if partial, ok := errors.AsType[*smp.PartialError](err); ok {
		for _, unread := range partial.Nodes {
			unanswered[unread.Node.GUID] = true
		}
	}
	// A node that gave neither facts nor an error does not support NVIDIA's class, and is not asked
	// again for up to an hour.
	w.refused = map[ibmad.GUID]bool{}
	for _, n := range subnet.Nodes {
		w.refused[n.GUID] = !unanswered[n.GUID]
	}
	for _, d := range devices {
		delete(w.refused, d.GUID)
	}
	return &deviceReading{subnet, devices, len(unanswered), time.Now()}
}

// latest returns the metrics of the last reading. They are empty until the first has ended.
func (w *deviceWatcher) latest() *page {
	w.mu.Lock()
	defer w.mu.Unlock()
	return cmp.Or(w.last, new(page))
}
