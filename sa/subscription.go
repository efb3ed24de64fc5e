package sa

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Subscribe asks the SA to report all of the IBA's traps to the client's port, until
// the subscription or the client is closed. ctx only limits the time that
// subscribing takes.
//
// Each Report is answered at once, whether or not anybody reads, and its repeats are
// dropped. Up to 4,096 notices wait for a slow reader, which then gets
// [smp.ErrNoticesMissed] in place of the rest. One small query every 3 s shows
// whether the SA still knows us. If the manager has restarted or moved, the
// subscription is renewed, and the reader gets that same error.
//
// The SA does not report every change: see [smp.Watch], which makes up for that.
//
// Close waits at most half a second for the SA to confirm.
// Any number of subscriptions can share a client. But only one client on a port can
// receive Reports: for a second, the error matches [ibmad.ErrClaimed]. With a
// transport that receives no requests it matches [errors.ErrUnsupported].
func Subscribe(ctx context.Context, client *ibmad.Client) (smp.Subscription, error) {
	return subscribe(ctx, client, nil)
}

// event is one notice or error for a subscription's reader.
type event struct {
	notice smp.Notice
	err    error
}

// subscription is one reader's queue of the events of a receiver.
type subscription struct {
	cache *Cache // sees each event before the reader can; may be nil
	close func() error

	mu      sync.Mutex
	queue   []event
	changed sync.Cond
	closed  bool
}

func subscribe(ctx context.Context, client *ibmad.Client, cache *Cache) (smp.Subscription, error) {
	s := &subscription{cache: cache}
	s.changed.L = &s.mu
	r := receiverOf(client)
	if err := r.inTurn(ctx, func() error { return r.add(ctx, s) }); err != nil {
		if errors.Is(err, ibmad.ErrClosed) {
			receivers.Delete(client)
		}
		return nil, fmt.Errorf("subscribe to notices: %w", err)
	}
	s.close = sync.OnceValue(func() error {
		s.end()
		ctx := context.WithoutCancel(ctx)
		if err := r.inTurn(ctx, func() error { return r.remove(ctx, s) }); err != nil {
			return fmt.Errorf("end the subscription: %w", err)
		}
		return nil
	})
	return s, nil
}

func (s *subscription) Close() error { return s.close() }

func (s *subscription) Notices(ctx context.Context) iter.Seq2[smp.Notice, error] {
	return func(yield func(smp.Notice, error) bool) {
		defer context.AfterFunc(ctx, s.wake)()
		for {
			e, ok := s.next(ctx)
			if !ok || !yield(e.notice, e.err) || errors.Is(e.err, ibmad.ErrClosed) {
				return
			}
		}
	}
}

// next waits for an event. There is none once ctx has ended or s is closed.
func (s *subscription) next(ctx context.Context) (event, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ctx.Err() == nil && !s.closed {
		if len(s.queue) > 0 {
			e := s.queue[0]
			if !errors.Is(e.err, ibmad.ErrClosed) { // which every later reader gets too
				s.queue = s.queue[1:]
			}
			return e, true
		}
		s.changed.Wait()
	}
	return event{}, false
}

// push queues an event, and never waits for the reader.
func (s *subscription) push(e event) {
	const most = 4096

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if s.cache != nil {
		s.cache.takeEvent(e)
	}
	full := len(s.queue) >= most
	if full {
		s.queue = append(s.queue[:most], event{err: smp.ErrNoticesMissed})
	}
	if !full || e.err != nil && !errors.Is(e.err, smp.ErrNoticesMissed) {
		s.queue = append(s.queue, e)
	}
	s.changed.Broadcast()
}

func (s *subscription) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cache != nil {
		s.cache.unfollow()
	}
	s.closed, s.queue = true, nil
	s.changed.Broadcast()
}

func (s *subscription) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed.Broadcast()
}
