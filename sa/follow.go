package sa

import (
	"context"
	"errors"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Subscribe is [Subscribe] on the cache's client, and until the subscription is closed
// the cache follows its notices. You need not read them; if you do, the cache has
// acted on each before you get it.
//
// When a port comes or goes, the paths to it are dropped. When a link changes, or
// notices were missed, all paths are, pinned ones too, since the manager may give any
// of them another SL. Nothing reports when it has rerouted, so they are dropped again
// after 2, 10 and 60 s.
func (c *Cache) Subscribe(ctx context.Context) (smp.Subscription, error) {
	return subscribe(ctx, c.client, &follower{cache: c})
}

// follower drops from a cache what the events of a subscription make stale. The
// subscription's mutex guards it.
type follower struct {
	cache  *Cache
	timers []*time.Timer
}

func (f *follower) see(e event) {
	switch trap := e.notice.Trap; {
	case trap == smp.TrapLinkChanged || errors.Is(e.err, smp.ErrNoticesMissed):
		f.cache.InvalidateAll()
		f.stop()
		for _, delay := range [...]time.Duration{2 * time.Second, 10 * time.Second, time.Minute} {
			f.timers = append(f.timers, time.AfterFunc(delay, f.cache.InvalidateAll))
		}
	case trap == smp.TrapPortUp || trap == smp.TrapPortDown:
		f.cache.Invalidate(f.cache.lidsOf(e.notice.GID.GUID())...)
	}
}

func (f *follower) stop() {
	for _, timer := range f.timers {
		timer.Stop()
	}
	f.timers = f.timers[:0]
}

// lidsOf returns the LIDs at which the cache has a port.
func (c *Cache) lidsOf(port ibmad.GUID) (lids []ibmad.LID) {
	for path := range c.Paths() {
		if path.DGID.GUID() == port {
			lids = append(lids, path.DLID)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.byGID[ibmad.NewGID(c.prefix, port)]; e != nil { // a virtual port is only here
		lids = append(lids, e.DLID)
	}
	return lids
}
