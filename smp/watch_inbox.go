package smp

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// inbox takes a watch's notices, and the ports at which its scanner's checks have
// failed, as they arrive. So neither has to wait for a slow reader.
type inbox struct {
	arrived chan struct{} // has a token if there may be mail
	close   func()        // ends the subscription

	mu        sync.Mutex
	mail      mail
	interrupt func()
	noticed   time.Time // when the last notice came, or was missed
	busy      bool      // the reader has not yet dealt with all that has arrived
}

// mail is what has arrived since it was last taken.
type mail struct {
	notices []Notice
	doubts  map[PortID]bool // where a check has failed
	missed  bool
	lapse   error // why no notices arrive now
}

func (m *mail) hasNotices() bool { return m.notices != nil || m.missed }

// listen makes a first attempt to subscribe, which is all that ctx limits. From then on
// it takes notices in the background, until the inbox is closed.
func listen(ctx context.Context, subscriber Subscriber) *inbox {
	in := &inbox{arrived: make(chan struct{}, 1), close: func() {}}
	if subscriber == nil {
		in.mail.lapse = errors.New("there is no subscriber")
		return in
	}
	subscription, err := subscriber.Subscribe(ctx)
	in.mail.lapse = err
	in.close = inBackground(ctx, func(ctx context.Context) { in.receive(ctx, subscriber, subscription, err) })
	return in
}

// receive subscribes again and again until that succeeds, and takes notices until ctx ends.
func (in *inbox) receive(ctx context.Context, subscriber Subscriber, subscription Subscription, err error) {
	const pause = 5 * time.Second

	for err != nil {
		in.put(Notice{}, err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if subscription, err = subscriber.Subscribe(ctx); err == nil {
			in.put(Notice{}, ErrNoticesMissed)
		}
	}
	defer subscription.Close()
	for notice, err := range subscription.Notices(ctx) {
		in.put(notice, err)
	}
	if ctx.Err() == nil {
		in.put(Notice{}, ibmad.ErrClosed)
	}
}

func (in *inbox) put(notice Notice, err error) {
	// Beyond so many notices, one discovery costs no more than following each.
	const most = 1 << 16

	if err == nil && !notice.Trap.changesSubnet() {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	m := &in.mail
	switch {
	case errors.Is(err, ErrNoticesMissed):
		m.missed, m.lapse = true, nil
	case err != nil:
		m.lapse = err
	case len(m.notices) == most:
		m.missed = true
	default:
		m.notices = append(m.notices, notice)
	}
	if m.hasNotices() {
		in.noticed, in.busy = time.Now(), true
	}
	if in.interrupt != nil {
		in.interrupt()
	}
	signal(in.arrived)
}

// putDoubts takes the ports at which a check has failed. Unlike a notice, a failed
// check interrupts no job, because the checks behind a hung switch keep failing.
func (in *inbox) putDoubts(ports []PortID) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, id := range ports {
		if in.mail.doubts == nil {
			in.mail.doubts = map[PortID]bool{}
		}
		in.mail.doubts[id], in.busy = true, true
		signal(in.arrived)
	}
}

// signal puts a token into a channel that has room for one, unless one is there.
func signal(flag chan<- struct{}) {
	select {
	case flag <- struct{}{}:
	default:
	}
}

func (t Trap) changesSubnet() bool {
	return t == TrapLinkChanged || t == TrapPortUp || t == TrapPortDown || t == TrapPortChanged
}

func (in *inbox) take() mail {
	in.mu.Lock()
	defer in.mu.Unlock()
	taken := in.mail
	in.mail = mail{lapse: taken.lapse}
	return taken
}

// rest notes that the reader is done with all that it has taken.
func (in *inbox) rest() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.busy = in.mail.hasNotices() || in.mail.doubts != nil
}

func (in *inbox) state() (noticed time.Time, busy bool, lapse error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.noticed, in.busy, in.mail.lapse
}

// onArrival has f called when there is mail, until the returned function is called.
func (in *inbox) onArrival(f func()) (stop func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.mail.hasNotices() {
		f()
	}
	in.interrupt = f
	return func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.interrupt = nil
	}
}
