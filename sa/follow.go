package sa

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Subscribe is [Subscribe] on the cache's client, and until the subscription is closed
// the cache follows its notices. You need not read them; if you do, the cache has
// acted on each before you get it.
//
// When a port comes or goes, the paths to it are dropped. When a link changes, or
// notices were missed, all paths are dropped, pinned ones too, since the manager may
// give any of them another SL. Nothing reports when it has rerouted, so they are
// dropped again after 2, 10 and 60 s.
//
// The manager does not report every change, and the cache never reads the subnet itself.
// Such a change reaches it by [Cache.TakeChanges], or when its entries expire.
func (c *Cache) Subscribe(ctx context.Context) (smp.Subscription, error) {
	return subscribe(ctx, c.client, c)
}

// TakeChanges drops all paths, as a notice of a link change does, unless only names have
// changed. [smp.Watch] and [smp.Follower] call it when the cache is their subscriber.
func (c *Cache) TakeChanges(changes []smp.Change) {
	if slices.ContainsFunc(changes, func(c smp.Change) bool { return c.Kind != smp.NodeRenamed }) {
		c.awaitReroute()
	}
}

// takeEvent drops what an event of a subscription makes stale.
func (c *Cache) takeEvent(e event) {
	switch trap := e.notice.Trap; {
	case trap == smp.TrapLinkChanged || errors.Is(e.err, smp.ErrNoticesMissed):
		c.awaitReroute()
	case trap == smp.TrapPortUp || trap == smp.TrapPortDown:
		c.Invalidate(c.lidsOf(e.notice.GID.GUID())...)
	}
}

// awaitReroute drops all paths, at once and again while the manager may be rerouting.
func (c *Cache) awaitReroute() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.invalidateAll(isAny)
	c.stopDrops()
	for _, delay := range [...]time.Duration{2 * time.Second, 10 * time.Second, time.Minute} {
		c.drops = append(c.drops, time.AfterFunc(delay, c.InvalidateAll))
	}
}

// stopDrops stops the timers of awaitReroute. The caller holds the mutex.
func (c *Cache) stopDrops() {
	for _, timer := range c.drops {
		timer.Stop()
	}
	c.drops = nil
}

// unfollow cancels the drops that are still to come.
func (c *Cache) unfollow() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopDrops()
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
