package sa

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// retryAfter is how long an SA that did not answer is left alone.
const retryAfter = 10 * time.Second

// destination is a LID or a GID.
type destination struct {
	lid ibmad.LID
	gid ibmad.GID
}

// everywhere is the destination of a Fill.
var everywhere destination

func (d destination) String() string {
	if d.lid != 0 {
		return "LID " + d.lid.String()
	}
	return d.gid.String()
}

// flight is a query and the callers who wait for it. It runs on a goroutine and a
// context of its own, and ends early only when all of them have left.
type flight struct {
	to      destination
	began   uint64 // the count of invalidations when it asked
	waiters int
	cancel  context.CancelFunc // ends it
	abort   context.CancelFunc // ends its attempt at one subnet manager

	done chan struct{} // closed once the two below are set
	path PathRecord
	err  error
}

// flights is the queries of a Cache, and what they have shown of the SA's health.
// The cache's mutex guards all but turns.
type flights struct {
	joinable map[destination]*flight
	running  map[*flight]struct{}

	// turns holds back the flights that would only queue in the client. There, each one
	// that is given up on would let the next through to an SA that cannot keep up.
	turns chan struct{}

	lastFailed bool      // the last query to end got no answer
	deadLID    ibmad.LID // the SA that was given up on,
	deadUntil  moment    // until when,
	deadErr    error     // and why
}

// fetch returns the path to a destination: the one that is there, or the answer
// to a query that it joins or starts.
func (c *Cache) fetch(ctx context.Context, to destination) (PathRecord, error) {
	c.keepCurrent()
	c.mu.Lock()
	if e := c.find(to); e != nil {
		c.mu.Unlock()
		return e.PathRecord, nil
	}
	f, err := c.join(ctx, to)
	c.mu.Unlock()
	if err != nil {
		return PathRecord{}, err
	}
	select {
	case <-f.done:
		return f.path, f.err
	case <-ctx.Done():
		c.leave(f)
		return PathRecord{}, ctx.Err()
	}
}

func (c *Cache) join(ctx context.Context, to destination) (*flight, error) {
	if c.client == nil {
		return nil, errNoClient
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	f := c.joinable[to]
	if f == nil || c.outdated(f) {
		if c.running == nil {
			c.joinable, c.running = map[destination]*flight{}, map[*flight]struct{}{}
		}
		own, cancel := context.WithCancel(context.Background())
		f = &flight{to: to, began: c.invalidations, cancel: cancel, done: make(chan struct{})}
		c.joinable[to], c.running[f] = f, struct{}{}
		go c.fly(own, f)
	}
	f.waiters++
	return f, nil
}

// outdated reports whether what f asks for may have been invalidated since.
func (c *Cache) outdated(f *flight) bool {
	if f.to.lid == 0 {
		return f.began < c.invalidations
	}
	return f.began < max(c.allInvalidAt, c.lidsInvalidAt[f.to.lid])
}

func (c *Cache) leave(f *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.waiters--; f.waiters == 0 {
		c.end(f, context.Canceled)
	}
}

// end gives a flight its result, unless it has one. The caller holds the mutex.
func (c *Cache) end(f *flight, err error) {
	if _, ok := c.running[f]; !ok {
		return
	}
	delete(c.running, f)
	if c.joinable[f.to] == f {
		delete(c.joinable, f.to)
	}
	f.err = err
	f.cancel()
	close(f.done)
}

// fly asks, and asks again each time the subnet manager moves before it has answered.
func (c *Cache) fly(ctx context.Context, f *flight) {
	select {
	case c.turns <- struct{}{}:
		defer func() { <-c.turns }()
	case <-ctx.Done():
		return
	}
	for again := true; again; {
		attempt, abort := context.WithCancel(ctx)
		local, err := c.takeOff(f, abort)
		if err != nil {
			return
		}
		paths, err := ourPaths(attempt, c.client, local, f.to)
		if errors.Is(err, ibmad.ErrTimeout) {
			c.current.Store(false)
			c.keepCurrent()
		}
		c.mu.Lock()
		if again = attempt.Err() != nil && ctx.Err() == nil; attempt.Err() == nil {
			if err == nil {
				c.keep(f, paths)
			}
			c.end(f, err)
			c.judgeSA(err)
		}
		c.mu.Unlock()
	}
}

// takeOff returns the local port as it is now, or ends the flight if there is no SA to ask.
func (c *Cache) takeOff(f *flight, abort context.CancelFunc) (ibmad.LocalPort, error) {
	local, err := localPort(c.client)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.observe(local)
		f.began, f.abort = c.invalidations, abort
		if local.SMLID == c.deadLID && c.now() < c.deadUntil {
			err = c.deadErr
		}
	}
	if err != nil {
		c.end(f, err)
	}
	return local, err
}

// abortAttempts makes each flight start again.
func (c *Cache) abortAttempts() {
	for f := range c.running {
		if f.abort != nil {
			f.abort()
		}
	}
}

// keep stores an answer, except for what was invalidated while it was on its way.
func (c *Cache) keep(f *flight, paths []PathRecord) {
	if f.to != everywhere {
		f.path = paths[0]
	}
	if f.began < c.allInvalidAt {
		return
	}
	if f.began < c.invalidations {
		paths = slices.DeleteFunc(paths, func(p PathRecord) bool { return f.began < c.lidsInvalidAt[p.DLID] })
	}
	expires := never
	if now := c.now(); c.expiry > 0 && moment(c.expiry) < never-now {
		expires = now + moment(c.expiry)
	}
	if f.to == everywhere {
		// The old entries go last, so that no hit turns into a miss meanwhile.
		c.invalidations++
		defer c.drop(func(e *entry) bool { return isLearned(e) && e.stored < c.invalidations })
	}
	c.store(paths, expires, f.to.lid == 0)
	if e := c.byGID[f.path.DGID]; e != nil && !f.to.gid.IsZero() {
		// The SA may spell the GID otherwise: fe80:: stands for any prefix.
		c.byGID[f.to.gid] = e
	}
}

// judgeSA gives up on an SA that does not answer, for all who wait for it: the
// client would else try their queries a few at a time. A single failure among many
// queries may be only a loss, but when the SA is dead the next follows at once.
func (c *Cache) judgeSA(err error) {
	failed := errors.Is(err, ibmad.ErrTimeout) || errors.Is(err, ibmad.StatusBusy)
	dead := failed && (c.lastFailed || len(c.running) == 0)
	c.lastFailed = failed && !dead
	if !dead {
		return
	}
	c.deadLID, c.deadUntil, c.deadErr = c.local.SMLID, c.now()+moment(retryAfter), err
	for f := range c.running {
		c.end(f, err)
	}
}
