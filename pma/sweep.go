package pma

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/smp"
)

// Reading is the counters of one port, as a [Sweep] found them.
type Reading struct {
	Port *smp.Port
	// Sum marks a switch's own sum over its ports, which comes before them, and only
	// [WithSums]. Port is then its port 0. Some switches get the sum wrong.
	Sum bool

	Time         time.Time    // when the counters arrived
	Capabilities Capabilities // of the node's agent
	Counters     Counters

	thresholds Thresholds
}

// Errors yields the [ErrorCounters] that are above their thresholds.
func (r *Reading) Errors() iter.Seq2[Counter, Value] {
	return r.Counters.In(r.thresholds.Exceeded(&r.Counters))
}

// HasErrors reports whether [Reading.Errors] yields anything.
func (r *Reading) HasErrors() bool { return r.thresholds.Exceeded(&r.Counters) != 0 }

// Sweep reads the counters of every port of a subnet, of many nodes at once, and
// yields them in the subnet's order. It reads each port of a switch itself, those
// that are down too, and port 0 if that is an enhanced one. It writes nothing
// unless given [WithClear].
//
// Each turn of the loop has either a reading, which is the caller's to keep, or an
// error. After a [*smp.NodeError] the sweep goes on. There is one for a port that
// refused, and one in all for a LID that did not answer, has no known SL, is a
// duplicate or now belongs to another node. Any other error, as when ctx ends or
// the client is closed, is the last turn.
//
// When the loop ends, early or not, nothing more is sent.
func Sweep(ctx context.Context, client *ibmad.Client, subnet *smp.Subnet, sls SLSource, options ...Option) iter.Seq2[*Reading, error] {
	s := newSettings(options)
	return func(yield func(*Reading, error) bool) {
		err := cmp.Or(ctx.Err(), checkClear(s.clear))
		if err == nil && subnet == nil {
			err = errors.New("there is no subnet to sweep")
		}
		if err != nil {
			yield(nil, err)
			return
		}
		p := &pass{client: client, sls: sls, settings: s, subnet: subnet, trusted: !subnet.Seen.IsZero() && time.Since(subnet.Seen) < fresh}
		if s.verify != nil {
			p.trusted = !*s.verify
		}
		if s.clear == 0 {
			p.inOrder(ctx, p.visits(), (*visit).read, yield)
		} else {
			p.readAndClear(ctx, p.visits(), yield)
		}
	}
}

// fresh is how long a LID is taken to stay with its port: long enough for the
// discovery and the path query of the largest subnet.
const fresh = time.Minute

// pass is one sweep.
type pass struct {
	client *ibmad.Client
	sls    SLSource
	settings
	subnet  *smp.Subnet
	trusted bool // the subnet's LIDs need no check
}

// visits returns a visit for each end port that has ports to read.
func (p *pass) visits() []*visit {
	var visits []*visit
	for end := range p.subnet.EndPorts() {
		var ports []*smp.Port
		for port := range end.Node.Ports() {
			counts := port.Num != 0 || end.Node.Switch.EnhancedPort0
			if port.EndPort() == end && counts && (p.keep == nil || p.keep(port)) {
				ports = append(ports, port)
			}
		}
		if ports != nil {
			visits = append(visits, &visit{pass: p, agent: new(agent), end: end, ports: ports})
		}
	}
	return visits
}

// readAndClear works in batches, because what a port counts between its read and
// its clear is lost. Dead nodes are found first, so that no batch waits for one.
func (p *pass) readAndClear(ctx context.Context, visits []*visit, yield func(*Reading, error) bool) {
	const batchSize = 128

	// If ctx ends, the first batch says so.
	_ = fanout.Each(ctx, len(visits), fanout.Devices, func(i int) error {
		visits[i].prepare(ctx)
		return nil
	})
	prepared := time.Now()
	for batch := range slices.Chunk(visits, batchSize) {
		if time.Since(prepared) >= fresh { // the loop was held up, and LIDs and SLs may have changed
			p.trusted = p.verify != nil && !*p.verify
			for _, v := range batch {
				v.unprepare()
			}
		}
		if !p.inOrder(ctx, batch, (*visit).read, yield) || !p.inOrder(ctx, batch, (*visit).clear, yield) {
			return
		}
	}
}

// inOrder runs one step of many visits at once, and yields their results in the
// visits' order. It reports whether the sweep goes on, and leaves nothing running.
func (p *pass) inOrder(ctx context.Context, visits []*visit, step func(*visit, context.Context) []result, yield func(*Reading, error) bool) bool {
	var (
		results = make([][]result, len(visits))
		done    = make([]atomic.Bool, len(visits))
		awaited atomic.Int64 // only this visit's end wakes the loop
		wake    = make(chan struct{}, 1)
		stopped = make(chan struct{})
	)
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer close(stopped)
		_ = fanout.Each(ctx, len(visits), fanout.Devices, func(i int) error { // fails only with ctx
			results[i] = step(visits[i], ctx)
			done[i].Store(true)
			if awaited.Load() == int64(i) {
				select {
				case wake <- struct{}{}:
				default:
				}
			}
			return nil
		})
	}()
	defer func() {
		cancel()
		<-stopped
	}()

	for i := range visits {
		awaited.Store(int64(i))
		for !done[i].Load() && ctx.Err() == nil {
			select {
			case <-wake:
			case <-ctx.Done():
			}
		}
		if err := ctx.Err(); err != nil {
			yield(nil, err)
			return false
		}
		if !deliver(results[i], yield) {
			return false
		}
		results[i] = nil
	}
	return true
}

// deliver yields one visit's results, and reports whether the sweep goes on.
func deliver(results []result, yield func(*Reading, error) bool) bool {
	for i := range results {
		r := &results[i]
		if r.reading.Port != nil && !yield(&r.reading, nil) {
			return false
		}
		switch {
		case r.err == nil:
		case errors.Is(r.err, ibmad.ErrClosed):
			yield(nil, r.err.Err)
			return false
		case !yield(nil, r.err):
			return false
		}
	}
	return true
}
