package smp

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// Follower keeps a subnet current in the background, as [Watch] does, for a program
// that works at its own pace and decides itself when to discover the whole subnet.
// While it gets notices it also reads cables in turn, as Watch does. While it gets none
// it sends nothing, and [FollowerStatus.Polling] says so. It is not safe for concurrent use.
type Follower struct {
	watcher       *watcher // belongs to the background goroutine while that runs
	stopFollowing func()

	mu     sync.Mutex
	status FollowerStatus
}

// FollowerStatus is what a [Follower] has learnt.
type FollowerStatus struct {
	// Subnet is the last discovery with the changes since. Holes is a [*PartialError]
	// that lists what could not be read, or nil. Both are nil while there is no subnet
	// that can be followed.
	Subnet *Subnet
	Holes  error

	// Downs counts how often each port's link has gone down since the last status.
	Downs map[PortID]uint64

	Noticed time.Time // when a change was last reported by a notice, or found
	Busy    bool      // Subnet may not show all notices yet
	Stale   bool      // something has changed that only a discovery can sort out
	Polling error     // nil while notices arrive, and otherwise why they do not

	// Round is about how long the follower takes to read every cable once. It is zero
	// while the follower does not read them.
	Round time.Duration
}

// NewFollower subscribes, and keeps trying if it cannot, until the follower is closed.
// It returns after the first attempt, or when ctx ends.
func NewFollower(ctx context.Context, client *ibmad.Client, subscriber Subscriber) *Follower {
	w := newWatcher(ctx, client, subscriber)
	w.neverDiscovers = true
	return &Follower{watcher: w}
}

// inBackground starts run, which outlives ctx, and returns a function that cancels it
// and waits for it.
func inBackground(ctx context.Context, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// Discover returns the result of find, and from then on follows that subnet, with the
// options that it was discovered with. Do not change the subnet afterwards.
//
// Only a whole subnet from [Discover] can be followed. With any other, such as the
// SA's, the follower sends nothing, and any notice makes it [FollowerStatus.Stale].
func (f *Follower) Discover(ctx context.Context, find func(context.Context) (*Subnet, error)) (*Subnet, error) {
	w := f.watcher
	if w == nil {
		return nil, errNoFollower
	}
	f.pause()
	w.takeMail() // find will see the changes that these notices report
	w.inbox.rest()
	subnet, err := find(ctx)
	f.status = FollowerStatus{Downs: f.status.Downs, Noticed: f.status.Noticed}
	if subnet == nil || subnet.discovery == nil || !subnet.discovery.isWhole() || w.client == nil {
		w.subnet = nil
		return subnet, err
	}
	w.settings, w.agenda, w.discovered = subnet.discovery.settings, agenda{}, time.Now()
	changes := w.adopt(subnet, nil)
	w.isNews(changes)
	f.note(&Update{Subnet: subnet, Changes: changes, Round: w.round()})
	f.stopFollowing = inBackground(ctx, f.follow)
	return subnet, err
}

var errNoFollower = errors.New("the follower was not made by NewFollower")

func (f *Follower) follow(ctx context.Context) {
	update, err := f.watcher.next(ctx)
	for ; update != nil; update, err = f.watcher.next(ctx) {
		f.note(update)
	}
	f.watcher.scanner.compareWith(nil)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.status.Stale = !errors.Is(err, context.Canceled)
}

// note puts an update into the status.
func (f *Follower) note(update *Update) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.status.Subnet, f.status.Holes = update.Subnet, update.Subnet.partial("discover")
	f.status.Round = update.Round
	if update.Changes != nil && update.Time.After(f.status.Noticed) {
		f.status.Noticed = update.Time
	}
	for _, c := range update.Changes {
		if c.Kind != LinkDown {
			continue
		}
		if f.status.Downs == nil {
			f.status.Downs = map[PortID]uint64{}
		}
		f.status.Downs[c.Port.ID()]++
		if c.Peer != nil {
			f.status.Downs[c.Peer.ID()]++
		}
	}
}

// Status returns at once, and sends nothing.
func (f *Follower) Status() FollowerStatus {
	if f.watcher == nil {
		return FollowerStatus{Polling: errNoFollower}
	}
	// Read the inbox first, so that a status that is not Busy includes every earlier
	// notice.
	noticed, busy, lapse := f.watcher.inbox.state()
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.status
	f.status.Downs = nil
	s.Busy, s.Polling = busy, lapse
	s.Stale = s.Stale || busy && s.Subnet == nil
	if noticed.After(s.Noticed) {
		s.Noticed = noticed
	}
	if s.Polling != nil || s.Stale {
		s.Round = 0
	}
	return s
}

// Close ends the subscription. Call it before you close the client.
func (f *Follower) Close() {
	f.pause()
	if f.watcher != nil {
		f.watcher.close()
	}
}

func (f *Follower) pause() {
	if f.stopFollowing != nil {
		f.stopFollowing()
	}
}
