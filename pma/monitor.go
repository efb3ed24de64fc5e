package pma

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Monitor sweeps a subnet again and again, and keeps totals and rates for each
// port that has had a link. It knows a port by its node's GUID and its number. It
// is not safe for concurrent use, but the snapshots that it gives are.
//
// Most sweeps send only counter reads. The monitor looks at the subnet and its SLs
// again at an interval, and at once when a link has gone down or come back, a node
// has begun to fail, or the local port or the subnet manager has changed.
//
// A counter reply names no GUID. So if a counter falls, outruns its link or begins
// to move, a silent node answers, or two ports' readings could be each other's, the
// monitor asks who has that LID before it believes any of the sweep. A move that
// shows none of this, as among hosts that count little but MADs, is found by the
// next look, and from then on those totals are not [Exact].
type Monitor struct {
	monitorSettings
	connect Connect

	client *ibmad.Client // nil while the port is not open
	sls    SLSource
	local  ibmad.LocalPort

	roster
	lookErr  error
	lookedAt time.Time
	lookGap  time.Duration // from one look to the next
	stale    bool          // nothing is to be read until a look has succeeded
}

// Connect opens a port for a [Monitor], at first and whenever the port has been
// lost. On a host with several subnets, it must name the port. The monitor closes
// the client.
//
// If the SLSource has the methods Fill and InvalidateAll, as a *sa.Cache does, the
// monitor fills it at each look. If that fails after the subnet has changed, it
// empties it, and the nodes go unread until their SLs are known again.
type Connect func() (*ibmad.Client, SLSource, error)

// Snapshot is what a [Monitor] knew at the end of one sweep. It never changes.
type Snapshot struct {
	// Ports is in the order of node GUIDs and port numbers.
	Ports []PortTotals

	// Subnet is what the last look to succeed found. LookErr lists its holes, or
	// says why a later look failed.
	Subnet  *smp.Subnet
	LookErr error

	Time     time.Time     // when the sweep ended
	Duration time.Duration // of the sweep, with any look
	MADs     ibmad.Stats   // of this sweep alone
}

// NewMonitor returns a monitor, and opens and sends nothing.
func NewMonitor(connect Connect, options ...MonitorOption) *Monitor {
	return &Monitor{monitorSettings: newMonitorSettings(options), connect: connect}
}

// Close closes the monitor's port. Another sweep would open it again.
func (m *Monitor) Close() error {
	client := m.client
	if m.client = nil; client == nil {
		return nil
	}
	return client.Close()
}

// Watch yields the results of [Monitor.Sweep], the first at once and then one in
// each interval, until ctx ends. No error ends it.
func (m *Monitor) Watch(ctx context.Context, interval time.Duration) iter.Seq2[*Snapshot, error] {
	return func(yield func(*Snapshot, error) bool) {
		for {
			next := time.After(interval)
			snapshot, err := m.Sweep(ctx)
			if ctx.Err() != nil || !yield(snapshot, err) {
				return
			}
			select {
			case <-next:
			case <-ctx.Done():
				return
			}
		}
	}
}

// Sweep reads every port once. A snapshot may come with an error, which joins its
// LookErr and a [*smp.PartialError] of the nodes that are there but were not read.
// If nothing could be read or believed, as when the local port is lost, the
// snapshot is nil; the totals are kept, and the next sweep tries again.
func (m *Monitor) Sweep(ctx context.Context) (*Snapshot, error) {
	began := time.Now()
	if err := m.open(); err != nil {
		return nil, err
	}
	before := m.client.Stats()
	if err := m.gather(ctx); err != nil {
		for _, d := range m.devices {
			d.fail(err)
			d.settle()
		}
		if errors.Is(err, ibmad.ErrClosed) {
			_ = m.Close() // it has failed already
		}
		return nil, err
	}
	for _, d := range m.devices {
		d.settle()
	}
	clearErr := m.clearStuck(ctx)

	s := &Snapshot{Subnet: m.subnet, LookErr: m.lookErr, MADs: statsSince(before, m.client.Stats())}
	ports, holes := m.report()
	s.Ports, s.Time, s.Duration = ports, time.Now(), time.Since(began)
	return s, errors.Join(s.LookErr, smp.Partial("sweep", holes), clearErr)
}

func (m *Monitor) open() error {
	if m.client != nil {
		return nil
	}
	client, sls, err := m.connect()
	if err == nil {
		m.client, m.sls, m.stale = client, sls, true
	}
	return err
}

// gather leaves each device with readings that can be believed, or with an error.
func (m *Monitor) gather(ctx context.Context) error {
	local, err := m.client.LocalPort()
	switch {
	case err != nil:
		_ = m.Close() // its device may be back under another name
		return err
	case !local.LID.IsUnicast():
		m.stale = true
		return fmt.Errorf("the local port: %w", ibmad.ErrNoLID)
	case local != m.local:
		m.local, m.stale = local, true
	}
	if m.stale || time.Since(m.lookedAt) >= m.lookGap {
		if err := m.look(ctx, false); err != nil {
			return err
		}
	}
	if err := m.read(ctx, true); err != nil {
		return err
	}
	changed := m.showsChange()
	if suspects := m.suspects(); !changed && !m.isMost(suspects) {
		if m.stale = m.check(ctx, suspects); !m.stale {
			return ctx.Err()
		}
	}

	if err := m.look(ctx, changed); err != nil {
		return err
	}
	if err := m.read(ctx, false); err != nil {
		return err
	}
	if m.stale = m.check(ctx, m.suspects()); m.stale {
		for _, d := range m.devices {
			if d.readings != nil && !d.checked {
				d.fail(errors.New("not believed, since LIDs are moving"))
			}
		}
	}
	return ctx.Err()
}

// pathCache is an SLSource that keeps what it has learnt.
type pathCache interface {
	Fill(ctx context.Context) error
	InvalidateAll()
}

// look gets the subnet and its SLs again; changed says that the counters have shown
// a change. It fails only if the sweep cannot go on with what was known before.
func (m *Monitor) look(ctx context.Context, changed bool) error {
	filled := make(chan error, 1)
	paths, cached := m.sls.(pathCache)
	if cached {
		go func() { filled <- paths.Fill(ctx) }()
	} else {
		filled <- nil
	}
	subnet, err := m.find(ctx, m.client)
	fillErr := <-filled
	switch {
	case subnet == nil && err == nil:
		err = errors.New("the look at the subnet gave nothing")
	case subnet == nil:
	case isCutOff(subnet): // which says nothing of the other nodes
		subnet, err, m.stale = nil, fmt.Errorf("the local port's state is %v", subnet.Origin.Info.State), true
	default:
		first := m.subnet == nil
		changed = m.update(subnet, m.counters, m.forgetAfter) && !first || changed
	}
	if fillErr != nil && (changed || m.stale) {
		paths.InvalidateAll()
	}
	m.schedule(changed || (err != nil || fillErr != nil) && m.lookErr == nil)
	m.lookErr = errors.Join(err, fillErr)
	if subnet == nil && (m.stale || ctx.Err() != nil || errors.Is(err, ibmad.ErrClosed)) {
		return err
	}
	m.stale = false
	return nil
}

func isCutOff(s *smp.Subnet) bool {
	return s.Origin != nil && s.Origin.Num != 0 && s.Origin.Info.State >= smp.StateDown && s.Origin.Info.State < smp.StateActive
}

// schedule sets the time of the next look. The subnet manager takes a while to
// answer a change with new LIDs and routes, so after one the looks come sooner, and
// then ever further apart.
func (m *Monitor) schedule(unsettled bool) {
	const soon = 5 * time.Second

	now := time.Now()
	switch {
	case unsettled:
		m.lookGap = soon
	case m.lookedAt.IsZero():
		m.lookGap = m.lookEvery
	default:
		m.lookGap = 2 * max(m.lookGap, now.Sub(m.lookedAt))
	}
	m.lookedAt, m.lookGap = now, min(m.lookGap, m.lookEvery)
}

func statsSince(before, now ibmad.Stats) ibmad.Stats {
	return ibmad.Stats{
		Sent: now.Sent - before.Sent, Replies: now.Replies - before.Replies, Retries: now.Retries - before.Retries,
		Timeouts: now.Timeouts - before.Timeouts, Ignored: now.Ignored - before.Ignored,
	}
}
