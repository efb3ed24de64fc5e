package smp

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// inbox takes a watch's notices as they arrive, so that none waits for a slow reader.
type inbox struct {
	started chan struct{} // closed once the first attempt to subscribe is over
	arrived chan struct{} // has a token if there may be mail

	mu        sync.Mutex
	mail      mail
	interrupt func()
	noticed   time.Time // when the last notice came, or was missed
	busy      bool      // the reader has not been at rest since
}

// mail is what has arrived since it was last taken.
type mail struct {
	notices      []Notice
	missed       bool
	lapse        error // why no notices arrive now
	lapseChanged bool
}

func (m *mail) hasNotices() bool { return m.notices != nil || m.missed }

func newInbox() *inbox { return &inbox{started: make(chan struct{}), arrived: make(chan struct{}, 1)} }

// listen subscribes, again and again until that succeeds, and takes notices until ctx ends.
func (in *inbox) listen(ctx context.Context, subscriber Subscriber) {
	const pause = 5 * time.Second

	start := sync.OnceFunc(func() { close(in.started) })
	defer start()
	if subscriber == nil {
		in.put(Notice{}, errors.New("there is no subscriber"))
		return
	}
	subscription, err := subscriber.Subscribe(ctx)
	for err != nil {
		in.put(Notice{}, err)
		start()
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
	start()
	for notice, err := range subscription.Notices(ctx) {
		in.put(notice, err)
	}
	if ctx.Err() == nil {
		in.put(Notice{}, ibmad.ErrClosed)
	}
}

func (in *inbox) put(notice Notice, err error) {
	// After so many, a discovery is no dearer than following each.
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
		m.lapse, m.lapseChanged = err, m.lapseChanged || m.lapse == nil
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
	select {
	case in.arrived <- struct{}{}:
	default:
	}
}

func (t Trap) changesSubnet() bool {
	return t == TrapLinkChanged || t == TrapPortUp || t == TrapPortDown || t == TrapPortChanged
}

func (in *inbox) awaitStart(ctx context.Context) error {
	select {
	case <-in.started:
	case <-ctx.Done():
	}
	return ctx.Err()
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
	in.busy = in.mail.hasNotices()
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
