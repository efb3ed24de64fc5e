package pma

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// ErrNoPorts means that a filter, such as that of [WithPorts], accepts none of the subnet's ports.
var ErrNoPorts = errors.New("the filter accepts no port of the subnet")

// Reading is the counters of one port, as a [Sweep] found them.
type Reading struct {
	Port *smp.Port
	// Sum marks a switch's own sum over its ports, which [WithSums] asks for. It comes
	// before the ports' readings, and Port is then port 0. Some switches get the sum
	// wrong.
	Sum bool

	Time         time.Time    // when the counters arrived
	Capabilities Capabilities // of the node's agent
	Counters     Counters
	Tick         Tick // with [WithTicks], if the port has a link and has waited

	thresholds Thresholds
}

// Errors yields the [ErrorCounters] that are above their thresholds, stuck or invalid.
func (r *Reading) Errors() iter.Seq2[Counter, Value] {
	return r.Counters.In(r.thresholds.Exceeded(&r.Counters))
}

// HasErrors reports whether [Reading.Errors] yields anything.
func (r *Reading) HasErrors() bool { return r.thresholds.Exceeded(&r.Counters) != 0 }

// Sweep reads the counters of every port of a subnet, of many nodes at once, and
// yields them in the subnet's order. It reads each port of a switch itself, those
// that are down too, and port 0 if that is an enhanced one. On an adapter it reads
// both forms of the [ErrorCounters], and gives the higher count. It writes nothing
// unless given [WithClear].
//
// Each turn of the loop has either a reading, which the caller may keep, or an
// error. After a [*smp.NodeError] the sweep goes on. A port that refused gives one
// such error. So does a whole LID that did not answer, has no known SL, is a
// duplicate or now belongs to another node. Any other error, as when ctx ends or
// the client is closed, ends the loop.
//
// When the loop ends, early or not, nothing more is sent.
func Sweep(
	ctx context.Context, client *ibmad.Client, subnet *smp.Subnet, sls SLSource, options ...Option,
) iter.Seq2[*Reading, error] {
	settings := newSettings(options)
	return func(yield func(*Reading, error) bool) {
		err := cmp.Or(ctx.Err(), checkClear(settings.clear))
		switch {
		case err != nil:
			yield(nil, err)
		case subnet == nil:
			yield(nil, smp.ErrNoSubnet)
		case client == nil:
			yield(nil, errNoClient)
		default:
			fresh := time.Since(subnet.Seen) < smp.FreshFor
			s := &sweep{client: client, sls: sls, settings: settings, subnet: subnet, fresh: fresh}
			switch jobs := s.plan(); {
			case len(jobs) == 0 && s.keep != nil:
				yield(nil, ErrNoPorts)
			case s.clear == 0:
				s.pass(ctx, jobs, s.read, yield)
			default:
				s.readAndClear(ctx, jobs, yield)
			}
		}
	}
}

// sweep is one run of [Sweep].
type sweep struct {
	client *ibmad.Client
	sls    SLSource
	settings
	subnet *smp.Subnet
	fresh  bool // the subnet's LIDs were seen just now
}

// plan returns a job for each end port that has ports to read.
func (s *sweep) plan() []*job {
	var jobs []*job
	for end := range s.subnet.EndPorts() {
		if end.FirstPlane() != end {
			continue // all planes are read at their one LID
		}
		ports := make([]*smp.Port, 0, end.Node.NumPorts()+1)
		for port := range end.Node.Ports() {
			counts := port.Num != 0 || end.Node.Switch.EnhancedPort0
			if port.FirstPlane() == end && counts && (s.keep == nil || s.keep(port)) {
				ports = append(ports, port)
			}
		}
		if len(ports) > 0 {
			jobs = append(jobs, &job{end: end, ports: ports})
		}
	}
	return jobs
}

func (s *sweep) visit(jobs []*job) *smp.Visit {
	ends := make([]*smp.Port, len(jobs))
	for i, j := range jobs {
		ends[i] = j.end
	}
	return smp.NewVisit(s.client, s.subnet, ends)
}

// pass runs step for many jobs at once, and yields their readings and errors in
// order. It reports whether the sweep goes on.
func (s *sweep) pass(
	ctx context.Context, jobs []*job,
	step func(context.Context, *smp.Device, *job) error, yield func(*Reading, error) bool,
) bool {
	do := func(ctx context.Context, d *smp.Device) error { return step(ctx, d, jobs[d.Index]) }
	for d, err := range s.visit(jobs).InOrder(ctx, do) {
		if err != nil {
			yield(nil, err)
			return false
		}
		readings := jobs[d.Index].readings
		jobs[d.Index].readings = nil
		for i := range readings {
			if readings[i].Port != nil && !yield(&readings[i], nil) {
				return false
			}
		}
		for _, unread := range d.Holes() {
			if !yield(nil, unread) {
				return false
			}
		}
	}
	return true
}

// readAndClear works in batches, because what a port counts between its read and
// its clear is lost. Dead nodes are found first, so that no batch waits for one.
func (s *sweep) readAndClear(ctx context.Context, jobs []*job, yield func(*Reading, error) bool) {
	const batchSize = 128

	err := s.visit(jobs).Each(ctx, func(ctx context.Context, d *smp.Device) error {
		return s.prepare(ctx, d, jobs[d.Index])
	})
	if err != nil {
		yield(nil, err)
		return
	}
	prepared := time.Now()
	for batch := range slices.Chunk(jobs, batchSize) {
		if time.Since(prepared) >= smp.FreshFor { // the loop was held up, and LIDs and SLs may have changed
			s.fresh = false
			for _, j := range batch {
				j.prepared = j.failure != nil
			}
		}
		if !s.pass(ctx, batch, s.read, yield) || !s.pass(ctx, batch, s.clearRead, yield) {
			return
		}
	}
}
