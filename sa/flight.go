package sa

import (
	"context"
	"errors"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
)

// errAskAgain ends the flights that went to a subnet manager that has since moved,
// or from a LID that our port has since lost. Their callers start new ones.
var errAskAgain = errors.New("the local port has changed")

// destination is a LID or a GID or, for a Fill, neither.
type destination struct {
	lid ibmad.LID
	gid ibmad.GID

	ports *pendingSubnet // what a Fill asks for if no table comes; may be nil
}

func (d destination) isFill() bool { return d.lid == 0 && d.gid.IsZero() }

func (d destination) String() string {
	if d.lid != 0 {
		return "LID " + d.lid.String()
	}
	return d.gid.String()
}

// flight is a query to the SA that all callers who want its answer share. The first
// caller starts it, and it runs on a goroutine of its own, so that any caller can
// leave. It ends when it is answered, when the last caller has left, when the SA is
// given up on, or with errAskAgain. The cache's mutex guards it.
type flight struct {
	to      destination
	began   uint64 // the cache's count of invalidations when it started
	callers int
	cancel  context.CancelFunc

	done chan struct{} // closed once path and err are set
	path PathRecord
	err  error
}

// flights is the queries that a Cache has under way.
type flights struct {
	running map[*flight]bool
	latest  map[destination]*flight // the running flight that a new caller may join
	filling *flight                 // the newest running Fill

	// turns has a place for each query that the client lets through at once. The
	// others wait here and not in the client, so that none is sent to an SA that
	// has just been given up on.
	turns chan struct{}
}

// fetch returns the path to a destination, from the cache or else from the SA.
func (c *Cache) fetch(ctx context.Context, to destination) (PathRecord, error) {
	path, err := c.fetchOnce(ctx, to)
	if isUnanswered(err) && !to.isFill() && c.awaitFill(ctx) {
		err = errAskAgain
	}
	for errors.Is(err, errAskAgain) {
		path, err = c.fetchOnce(ctx, to)
	}
	return path, err
}

func (c *Cache) fetchOnce(ctx context.Context, to destination) (PathRecord, error) {
	c.keepCurrent()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e := c.find(to); {
	case e != nil:
		return e.PathRecord, nil
	case c.client == nil:
		return PathRecord{}, errNoClient
	case ctx.Err() != nil:
		return PathRecord{}, ctx.Err()
	}
	f := c.latest[to]
	if f == nil || c.invalidatedSince(f.began, to) {
		f = c.launch(to)
	}
	return c.await(ctx, f)
}

func (c *Cache) launch(to destination) *flight {
	ctx, cancel := context.WithCancel(context.Background())
	f := &flight{to: to, began: c.invalidations, cancel: cancel, done: make(chan struct{})}
	c.latest[to], c.running[f] = f, true
	if to.isFill() {
		c.filling = f
	}
	go c.run(ctx, f)
	return f
}

// await lets go of the mutex until the flight or ctx has ended.
func (c *Cache) await(ctx context.Context, f *flight) (PathRecord, error) {
	f.callers++
	c.mu.Unlock()
	select {
	case <-f.done:
	case <-ctx.Done():
	}
	c.mu.Lock()
	f.callers--
	if !c.running[f] {
		return f.path, f.err
	}
	if f.callers == 0 {
		c.end(f, ctx.Err())
	}
	return PathRecord{}, ctx.Err()
}

// end gives a flight its result, unless it has one.
func (c *Cache) end(f *flight, err error) {
	if !c.running[f] {
		return
	}
	delete(c.running, f)
	if c.latest[f.to] == f {
		delete(c.latest, f.to)
	}
	if c.filling == f {
		c.filling = nil
	}
	f.err = err
	f.cancel()
	close(f.done)
}

func (c *Cache) endAll(err error) {
	for f := range c.running {
		c.end(f, err)
	}
}

// run is the goroutine of a flight.
func (c *Cache) run(ctx context.Context, f *flight) {
	if !f.to.isFill() {
		select {
		case c.turns <- struct{}{}:
			defer func() { <-c.turns }()
		case <-ctx.Done():
			return
		}
	}
	var paths []PathRecord
	local, err := c.checkPort()
	if err == nil {
		paths, err = ourPaths(ctx, c.client, local, f.to)
	}
	if errors.Is(err, ibmad.ErrTimeout) {
		_, _ = c.checkPort() // if the manager has moved, this ends the flight
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.running[f] {
		return
	}
	if err == nil || errors.Is(err, errNoTable) {
		c.keep(f, paths)
	}
	c.end(f, err)
	// A timeout does not show that the SA is dead while a table has been asked for.
	// The SA may drop requests for tables, or be busy with this one.
	if f.to.isFill() || isUnanswered(err) && c.filling != nil {
		return
	}
	if c.outage.record(err, local.SMLID, len(c.running)) {
		c.endAll(err)
	}
}

// checkPort returns the local port as it is now, or why there is no SA to ask.
func (c *Cache) checkPort() (ibmad.LocalPort, error) {
	local, err := localPort(c.client)
	if err != nil {
		return local, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.observe(local)
	return local, c.outage.check(local.SMLID)
}

// keep stores a flight's answer, except for what was invalidated since it began.
func (c *Cache) keep(f *flight, paths []PathRecord) {
	if !f.to.isFill() {
		f.path = paths[0]
	}
	if f.began < c.allInvalidAt {
		return
	}
	if f.began < c.invalidations {
		paths = slices.DeleteFunc(paths, func(p PathRecord) bool { return f.began < c.lidsInvalidAt[p.DLID] })
	}
	if f.to.isFill() {
		c.replace(isLearned, paths, c.expiryFromNow())
		return
	}
	c.store(paths, c.expiryFromNow(), f.to.lid == 0)
	if e := c.byGID[f.path.DGID]; e != nil && f.to.lid == 0 {
		// The SA may give the GID with another prefix, because fe80:: stands for any.
		c.byGID[f.to.gid] = e
	}
}
