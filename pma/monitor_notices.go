package pma

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// listener takes a monitor's notices between its sweeps. When a switch tells of a
// change it reads that switch's ports at once, since a link that flaps is up again
// by the next sweep.
type listener struct {
	client *ibmad.Client
	stop   func() error
	wake   chan struct{}

	mu      sync.Mutex
	subnet  *smp.Subnet // of the last look
	lapse   error       // why no notices arrive now
	changed bool        // a notice has come, or may have been missed
	toRead  map[*smp.Port]bool
	isDown  map[portID]bool
	downs   map[*smp.Port]uint64 // not yet in the totals
}

// portID names a port in any look.
type portID struct {
	node ibmad.GUID
	port ibmad.PortNum
}

func listen(ctx context.Context, client *ibmad.Client, subscriber smp.Subscriber) (*listener, error) {
	subscription, err := subscriber.Subscribe(ctx)
	if err != nil {
		return nil, err
	}
	l := &listener{client: client, wake: make(chan struct{}, 1), toRead: map[*smp.Port]bool{}, isDown: map[portID]bool{}, downs: map[*smp.Port]uint64{}}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx)) // it outlives the sweep
	var running sync.WaitGroup
	running.Go(func() {
		defer close(l.wake)
		for notice, err := range subscription.Notices(ctx) {
			l.note(notice, err)
		}
	})
	running.Go(func() {
		for range l.wake {
			l.readSwitches(ctx)
		}
	})
	l.stop = func() error {
		cancel()
		running.Wait()
		return subscription.Close()
	}
	return l, nil
}

func (l *listener) note(notice smp.Notice, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case errors.Is(err, smp.ErrNoticesMissed):
		l.lapse, l.changed = nil, true
	case err != nil:
		l.lapse = err
	case notice.Trap == smp.TrapPortUp, notice.Trap == smp.TrapPortDown, notice.Trap == smp.TrapLinkChanged:
		l.changed = true
	}
	if notice.Trap != smp.TrapLinkChanged || l.subnet == nil {
		return
	}
	if end := l.subnet.PortByLID(notice.LID); end != nil && hasRoute(end) {
		l.toRead[end] = true
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
}

// hasRoute reports whether the port was discovered, so that SMPs may be sent to it.
func hasRoute(p *smp.Port) bool {
	_, directed := p.Address().Route()
	return directed
}

// readSwitches counts the ports that have gone down. A switch whose route is cut does
// not answer, and the other end of that cable counts for it.
func (l *listener) readSwitches(ctx context.Context) {
	l.mu.Lock()
	subnet, ends := l.subnet, slices.Collect(maps.Keys(l.toRead))
	clear(l.toRead)
	l.mu.Unlock()

	_ = smp.NewVisit(l.client, subnet, ends).Each(ctx, func(ctx context.Context, d *smp.Device) error { // the sweep reports faults
		brief, cancel := context.WithTimeout(ctx, shortWait)
		defer cancel()
		if err := d.Verify(brief); err != nil {
			return err
		}
		return d.Each(ctx, int(d.End.Node.NumPorts()), func(i int) error {
			port := d.End.Node.Port(ibmad.PortNum(i + 1))
			info, err := smp.Get[smp.PortInfo](ctx, l.client, d.Address, port.Num)
			if err == nil {
				l.saw(port, info.State == smp.StateDown)
			}
			return err
		})
	})
}

func (l *listener) saw(p *smp.Port, down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := portID{p.Node.GUID, p.Num}
	wasDown, known := l.isDown[id]
	if !known {
		wasDown = p.Info.State <= smp.StateDown
	}
	if down && !wasDown {
		l.downs[p]++
	}
	l.isDown[id] = down
}

func (l *listener) setSubnet(subnet *smp.Subnet) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.subnet = subnet
	maps.DeleteFunc(l.isDown, func(id portID, _ bool) bool { return subnet.NodeByGUID(id.node) == nil })
}

// subscribe starts to listen, unless the monitor does already, or cannot.
func (m *Monitor) subscribe(ctx context.Context, sls SLSource) {
	subscriber, ok := sls.(smp.Subscriber)
	switch {
	case m.listener != nil:
	case m.noNotices:
		m.polling = errors.New("notices are turned off")
	case !ok:
		m.polling = errors.New("the SLSource cannot subscribe")
	default:
		m.listener, m.polling = listen(ctx, m.client, subscriber)
	}
}

// takeNotices takes in what the listener has heard, and reports whether the subnet
// manager vouches that no link or LID has changed since the last call.
func (m *Monitor) takeNotices() (quiet bool) {
	l := m.listener
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for p, downs := range l.downs {
		if h := m.historyOf(p); h != nil {
			h.downs[byNotices] += downs
			if peer := m.historyOf(h.Peer); peer != nil {
				peer.downs[byPeersNotices] += downs
			}
		}
	}
	clear(l.downs)
	if l.changed {
		m.on(changeSuspected)
		m.noticedAt = time.Now()
	}
	quiet = !l.changed && l.lapse == nil
	m.polling, l.changed = l.lapse, false
	return quiet
}
