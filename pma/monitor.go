package pma

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Monitor sweeps a subnet again and again, and keeps totals and rates for each
// port that has had a link. It identifies a port by its node's GUID and its
// number. It is not safe for concurrent use, but the snapshots that it gives are.
//
// Most sweeps send only counter reads. If its [SLSource] is an [smp.Subscriber], as a
// *sa.Cache is, the monitor follows the subnet in the background until it is closed: it
// reads the switches that notices name, and all cables in turn. See [smp.Follower]. It
// discovers the whole subnet and gets its SLs at an interval. It discovers sooner if the
// counters show a link change that is not yet known, if a node has begun to fail, or if
// the local port or the subnet manager has changed.
//
// A counter reply does not carry a GUID, so it could come from another port that has
// taken over the LID. The monitor therefore checks who has a LID before it accepts any
// reading of the sweep, if the LID is new, a port has new errors, a counter falls or
// grows faster than its link allows, or a silent node answers again. Without notices,
// it also checks each node that carries traffic. A LID that moves without any of these
// signs is noticed when its cable is next read, and from then on the totals of that
// port are not [Exact].
type Monitor struct {
	monitorSettings
	connect Connect
	shared  bool // the client is the caller's

	client *ibmad.Client // nil while the port is not open
	sls    SLSource
	local  ibmad.LocalPort

	follower *smp.Follower // nil if notices are not available
	polling  error
	round    time.Duration
	filledAt time.Time // when the SLs were last asked for

	roster
	view         viewState
	discoveryErr error
	discoveredAt time.Time
	discoveryGap time.Duration // from one discovery to the next
}

// Connect opens a port for a [Monitor], at first and whenever the port has been
// lost. On a host with several subnets, it must name the port. The monitor closes
// the client.
//
// If the SLSource has the methods Fill and InvalidateAll, as a *sa.Cache does, the
// monitor fills it at each discovery. If that fails after the subnet has changed,
// the monitor empties the cache, and asks for each node's SL singly.
type Connect func() (*ibmad.Client, SLSource, error)

// Snapshot is what a [Monitor] knew at the end of one sweep. It never changes.
type Snapshot struct {
	// Ports is in the order of node GUIDs and port numbers.
	Ports []PortTotals

	// Subnet is the last discovery that succeeded, with the changes since. LookErr is
	// the error of discovery: it lists the nodes and ports of Subnet that could not be
	// read, or says why a later discovery failed.
	Subnet  *smp.Subnet
	LookErr error

	// Polling is nil while the monitor gets notices, and otherwise says why it does not.
	Polling error
	// Round is about how long the monitor takes to read every cable once between sweeps.
	// It is zero while the monitor does not read them: see [smp.FollowerStatus].
	Round time.Duration

	Time     time.Time     // when the sweep ended
	Duration time.Duration // of the sweep, with any discovery
	MADs     ibmad.Stats   // all that were sent during this sweep
}

// NewMonitor returns a monitor, and opens and sends nothing.
func NewMonitor(connect Connect, options ...MonitorOption) *Monitor {
	return &Monitor{monitorSettings: newMonitorSettings(options), connect: connect}
}

// NewMonitorOn returns a monitor that shares the caller's client, and so its limits
// on the fabric. It never closes the client, and cannot open a lost port again.
// [Snapshot.MADs] then counts the caller's own requests too.
func NewMonitorOn(client *ibmad.Client, sls SLSource, options ...MonitorOption) *Monitor {
	m := NewMonitor(func() (*ibmad.Client, SLSource, error) { return client, sls, nil }, options...)
	m.shared = true
	return m
}

// Close ends the monitor's subscription, and closes the port that it has opened.
// Another sweep would open it again.
func (m *Monitor) Close() error {
	client, follower := m.client, m.follower
	m.client, m.follower = nil, nil
	if follower != nil {
		follower.Close()
	}
	if client == nil || m.shared {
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

// Sweep reads every port once. The snapshot comes with a [*smp.PartialError] if discovery
// had an error ([Snapshot.LookErr]), if some nodes are there but were not read, or if
// [WithWatchedPorts] accepts no port. With any other error, as when the local port is
// lost, the snapshot is nil; the totals are kept, and the next sweep tries again.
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
	unread := &smp.PartialError{Op: "sweep", Err: m.discoveryErr}
	for _, d := range m.devices {
		unread.Nodes = append(unread.Nodes, d.settle()...)
	}
	if m.clearsStuck {
		unread.Err = errors.Join(unread.Err, m.clearStuck(ctx))
	}
	s := &Snapshot{Ports: m.report(), Subnet: m.subnet, LookErr: m.discoveryErr, Polling: m.polling, Round: m.round}
	if m.keep != nil && len(s.Ports) == 0 {
		unread.Err = errors.Join(unread.Err, ErrNoPorts)
	}
	s.Time, s.Duration, s.MADs = time.Now(), time.Since(began), statsSince(before, m.client.Stats())
	if unread.Err == nil && unread.Nodes == nil {
		return s, nil
	}
	return s, unread
}

func (m *Monitor) open() error {
	switch {
	case m.client != nil:
		return nil
	case m.connect == nil:
		return errors.New("the monitor has no way to connect")
	}
	client, sls, err := m.connect()
	if err != nil || client == nil {
		return cmp.Or(err, errNoClient)
	}
	m.client, m.sls = client, sls
	m.on(addressesLost)
	return nil
}

func (m *Monitor) checkLocalPort() error {
	local, err := m.client.LocalPort()
	if err != nil {
		_ = m.Close() // its device may be back under another name
		return err
	}
	if local != m.local {
		m.local = local
		m.on(addressesLost)
	}
	if !local.LID.IsUnicast() {
		return fmt.Errorf("the local port: %w", ibmad.ErrNoLID)
	}
	return nil
}

// gather leaves each device with readings that are known to be its own, or with an error.
func (m *Monitor) gather(ctx context.Context) error {
	if err := m.checkLocalPort(); err != nil {
		return err
	}
	status := m.takeNotices()
	m.catchUp(status)
	if m.view == viewCurrent && time.Since(m.discoveredAt) < m.discoveryGap {
		m.refill(ctx, status.Noticed)
	} else if err := m.discover(ctx); err != nil {
		return err
	}
	changed, err := m.read(ctx, true)
	status = m.takeNotices()
	quiet := m.isQuiet(status)
	if err == nil && !changed {
		changed, err = m.linksChanged(ctx, quiet, quiet && status.Subnet != nil)
	}
	if err != nil {
		return err
	}
	if changed {
		m.on(changeSuspected)
	}
	suspects := m.suspects(quiet)
	if m.view == viewCurrent && !m.prefersDiscovery(suspects) && (quiet || !m.hasUncheckedIdleLink()) {
		if err := m.verifyLIDs(ctx, suspects); err != nil || m.view == viewCurrent {
			return err
		}
	}
	return m.gatherAgain(ctx)
}

// gatherAgain discovers the subnet, and reads the devices that have changed.
func (m *Monitor) gatherAgain(ctx context.Context) error {
	if err := m.discover(ctx); err != nil {
		return err
	}
	if _, err := m.read(ctx, false); err != nil {
		return err
	}
	err := m.verifyLIDs(ctx, m.suspects(m.isQuiet(m.takeNotices())))
	for _, d := range m.devices {
		if m.view == viewVoid && d.results != nil && !d.verified {
			d.fail(errors.New("LIDs are moving, so the counters may be another port's"))
		}
	}
	return err
}

func statsSince(before, now ibmad.Stats) ibmad.Stats {
	return ibmad.Stats{
		Sent: now.Sent - before.Sent, Replies: now.Replies - before.Replies, Retries: now.Retries - before.Retries,
		Timeouts: now.Timeouts - before.Timeouts, Ignored: now.Ignored - before.Ignored,
	}
}
