package sa

import (
	"maps"
	"math"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// entry is a path in a Cache. It does not change once it is there.
type entry struct {
	PathRecord
	expires moment
	stored  uint64 // the count of invalidations when it was put in
}

// moment is a time, counted from a cache's first use.
type moment time.Duration

// Entries that expire at one of these moments never do.
const (
	pinned moment = math.MaxInt64
	never  moment = pinned - 1
)

// entries is what a Cache knows about its entries besides the table by LID. The
// cache's mutex guards it, and the methods in this file need that held, except
// for keepCurrent.
type entries struct {
	byGID  map[ibmad.GID]*entry
	prefix ibmad.SubnetPrefix
	local  ibmad.LocalPort // as last seen with a subnet manager

	start      time.Time
	nextExpiry moment // no entry expires before it
	timer      *time.Timer
	reviewAt   moment // when the timer fires

	// Invalidations are counted, so that an answer can be dropped if an
	// invalidation came between the query and the answer.
	invalidations uint64
	allInvalidAt  uint64
	lidsInvalidAt map[ibmad.LID]uint64
}

func (c *Cache) now() moment {
	if c.start.IsZero() {
		c.start = time.Now()
	}
	return moment(time.Since(c.start))
}

// expiryFromNow returns when an answer that arrives now expires.
func (c *Cache) expiryFromNow() moment {
	if now := c.now(); c.expiry > 0 && moment(c.expiry) < never-now {
		return now + moment(c.expiry)
	}
	return never
}

// find returns the entry for a destination, or nil.
func (c *Cache) find(to destination) *entry {
	if to.lid != 0 {
		return c.byLID[to.lid].Load()
	}
	// Invalidate does not clean byGID, because several GIDs can lead to one LID. A stale entry is
	// detected here instead.
	if e := c.byGID[to.gid]; e != nil && e.stored >= c.lidsInvalidAt[e.DLID] {
		return e
	}
	return nil
}

// store enters paths by LID and, if they include each port's base LID, by GID.
func (c *Cache) store(paths []PathRecord, expires moment, withBaseLIDs bool) {
	if c.byGID == nil {
		c.byGID = make(map[ibmad.GID]*entry, len(paths))
	}
	batch := make([]entry, len(paths))
	if withBaseLIDs {
		for i := range paths {
			delete(c.byGID, paths[i].DGID)
		}
	}
	// Go backwards, so that where virtual ports share a LID, the physical port, which comes first, is
	// stored last.
	for i := len(paths) - 1; i >= 0; i-- {
		e := &batch[i]
		*e = entry{paths[i], expires, c.invalidations}
		// The DLID of a path to another subnet is a router's.
		if e.DLID.IsUnicast() && (e.DGID.IsZero() || e.DGID.Prefix() == e.SGID.Prefix()) {
			// The answer to a single miss, such as for a virtual port's GID, does not replace a pinned path.
			if old := c.byLID[e.DLID].Load(); old == nil || isLearned(old) || !isLearned(e) || len(paths) > 1 {
				c.byLID[e.DLID].Store(e)
			}
		}
		if !withBaseLIDs || e.DGID.IsZero() {
			continue
		}
		if other := c.byGID[e.DGID]; other == nil || e.DLID <= other.DLID {
			c.byGID[e.DGID] = e
		}
	}
	if len(paths) > 0 && expires == pinned {
		c.prefix = paths[0].SGID.Prefix()
	}
	c.nextExpiry = min(c.nextExpiry, expires)
	if expires < c.reviewAt {
		c.current.Store(false)
	}
}

// replace stores paths in place of the entries that old picks. The old entries
// are dropped last, so that no hit turns into a miss meanwhile.
func (c *Cache) replace(old func(*entry) bool, paths []PathRecord, expires moment) {
	c.invalidations++
	c.store(paths, expires, true)
	c.drop(func(e *entry) bool { return old(e) && e.stored < c.invalidations })
}

// drop removes the entries that stale picks.
func (c *Cache) drop(stale func(*entry) bool) {
	c.nextExpiry = never
	check := func(e *entry) bool {
		if stale(e) {
			return true
		}
		c.nextExpiry = min(c.nextExpiry, e.expires)
		return false
	}
	for lid := range c.byLID {
		if e := c.byLID[lid].Load(); e != nil && check(e) {
			c.byLID[lid].Store(nil)
		}
	}
	maps.DeleteFunc(c.byGID, func(_ ibmad.GID, e *entry) bool { return check(e) })
}

func isLearned(e *entry) bool { return e.expires != pinned }
func isAny(*entry) bool       { return true }
func isPinned(e *entry) bool  { return e.expires == pinned }

func (c *Cache) invalidateAll(stale func(*entry) bool) {
	c.invalidations++
	c.allInvalidAt = c.invalidations
	c.drop(stale)
}

// invalidatedSince reports whether a destination may have been invalidated since
// c.invalidations had the value count.
func (c *Cache) invalidatedSince(count uint64, to destination) bool {
	if to.lid == 0 {
		return count < c.invalidations
	}
	return count < max(c.allInvalidAt, c.lidsInvalidAt[to.lid])
}

// observe drops what a change of the local port has made stale.
func (c *Cache) observe(local ibmad.LocalPort) {
	old := c.local
	c.local, c.prefix = local, local.GID.Prefix()
	switch {
	case old.SMLID == 0:
	case old.LID != local.LID || old.GID != local.GID:
		c.invalidateAll(isAny)
		c.endAll(errAskAgain)
	case old.SMLID != local.SMLID:
		c.invalidateAll(isLearned)
		c.endAll(errAskAgain)
	}
}

// keepCurrent drops the entries that have expired or that a change of the local
// port has made stale, when the timer says that a check is due. The timer is set
// only from here, so a cache that is not used does no work and can be collected.
func (c *Cache) keepCurrent() {
	const portInterval = moment(time.Second)

	if c.current.Load() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current.Load() {
		return
	}
	if local, err := localPort(c.client); err == nil {
		c.observe(local)
	}
	now := c.now()
	if now >= c.nextExpiry {
		// Also drop entries that expire soon, so that the table is scanned less often.
		limit := now + moment(max(c.expiry, 0)/16)
		c.drop(func(e *entry) bool { return e.expires <= limit })
	}
	c.reviewAt = min(now+portInterval, c.nextExpiry)
	c.current.Store(true)
	if c.timer != nil {
		c.timer.Stop()
	}
	c.timer = time.AfterFunc(time.Duration(c.reviewAt-now), func() { c.current.Store(false) })
}
