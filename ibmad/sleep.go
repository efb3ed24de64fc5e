package ibmad

import (
	"context"
	"time"
)

// sleeper is how a call waits: on one channel of its own, to which anything that
// concerns it sends. A select would lock the channels that all calls share, such as
// their context's. A signal can be stale, so the call looks at what has happened.
type sleeper struct {
	woken chan struct{}
	timer *time.Timer
	alarm time.Duration // when the timer fires, on the client's clock

	// The client's mutex guards its place among those who share its context.
	watcher *watcher
	index   int
}

func (s *sleeper) wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

// setAlarm makes sure of a signal at the given time or before. The timer is left
// running afterwards, so that a run of quick requests sets it only once.
func (s *sleeper) setAlarm(now, at time.Duration) {
	if now < s.alarm && s.alarm <= at {
		return
	}
	if s.alarm = at; s.timer == nil {
		s.timer = time.AfterFunc(at-now, s.wake)
	} else {
		s.timer.Reset(at - now)
	}
}

// now reads the client's clock.
func (c *Client) now() time.Duration { return time.Since(c.started) }

// watcher wakes the calls that share a context when that ends.
type watcher struct {
	done     <-chan struct{}
	stop     func() bool // nil if the context cannot end
	sleepers []*sleeper
}

func (w *watcher) wakeAll() {
	for _, s := range w.sleepers {
		s.wake()
	}
}

// watch has s woken when ctx ends or the client fails. The caller holds the mutex.
func (c *Client) watch(ctx context.Context, s *sleeper) {
	done := ctx.Done()
	w := c.watchers[done]
	if w == nil {
		w = &watcher{done: done}
		c.watchers[done] = w
		if done != nil {
			w.stop = context.AfterFunc(ctx, func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				w.wakeAll()
			})
		}
	}
	s.watcher, s.index = w, len(w.sleepers)
	w.sleepers = append(w.sleepers, s)
}

// unwatch undoes watch. The watcher that fell idle last is kept, for a caller who
// sends one request after the other.
func (c *Client) unwatch(s *sleeper) {
	w, last := s.watcher, len(s.watcher.sleepers)-1
	moved := w.sleepers[last]
	w.sleepers[s.index], moved.index = moved, s.index
	w.sleepers[last], w.sleepers, s.watcher = nil, w.sleepers[:last], nil
	if last > 0 {
		return
	}
	if w != c.idleWatcher {
		c.dropIdleWatcher()
		c.idleWatcher = w
	}
	if c.err != nil {
		c.dropIdleWatcher()
	}
}

func (c *Client) dropIdleWatcher() {
	if w := c.idleWatcher; w != nil && len(w.sleepers) == 0 {
		delete(c.watchers, w.done)
		if w.stop != nil {
			w.stop()
		}
	}
	c.idleWatcher = nil
}
