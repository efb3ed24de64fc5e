package sa

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/errs"
)

// DefaultExpiry is how long a [Cache] keeps what the SA told it.
const DefaultExpiry = 5 * time.Minute

// ErrNoPath means that a destination has no path from our port, or that a cache
// with no client does not hold it. It is the same value as lft.ErrNoPath.
var ErrNoPath = errs.NoPath

// Cache knows the path from the local port to each destination, and so the SL on
// which to send there. It is safe for concurrent use. The zero Cache is one with
// no client.
//
// A hit by LID takes no lock and allocates nothing. A miss asks the SA for that
// one destination, and callers that miss the same one share the query. Once the SA
// has failed to answer, misses fail at once for 10 s, or until the subnet manager
// has moved.
//
// Within a second of a change of subnet manager, the cache drops what the old one
// said. It learns of a reroute only from [Cache.Subscribe] or from a watch, and never
// scans the subnet, since every host may have a cache. Entries therefore also expire,
// and [Cache.Fill] and [Cache.InvalidateAll] get rid of them sooner.
type Cache struct {
	client *ibmad.Client
	expiry time.Duration

	// A hit reads only these two fields. Reading the clock would cost more than
	// the rest of a hit, so a timer clears current when keepCurrent has work to
	// do.
	current atomic.Bool
	byLID   [ibmad.MaxUnicastLID + 1]atomic.Pointer[entry]

	mu sync.Mutex
	entries
	flights
	outage outage
	drops  []*time.Timer // see awaitReroute
}

// CacheOption changes a setting of a [Cache].
type CacheOption func(*Cache)

// WithExpiry sets the longest time for which an answer of the SA is kept. With
// zero or less it is kept for ever.
func WithExpiry(d time.Duration) CacheOption { return func(c *Cache) { c.expiry = d } }

// NewCache returns an empty cache, and sends nothing. With a nil client it holds
// only what you put in, and a miss is [ErrNoPath].
func NewCache(client *ibmad.Client, options ...CacheOption) *Cache {
	c := &Cache{client: client, expiry: DefaultExpiry}
	c.flights = flights{
		running: map[*flight]bool{}, latest: map[destination]*flight{}, turns: make(chan struct{}, ibmad.MaxPerSA),
	}
	for _, option := range options {
		option(c)
	}
	return c
}

// SL returns the SL on which to send to a LID. With an LMC, each LID of a port
// may have its own.
func (c *Cache) SL(ctx context.Context, lid ibmad.LID) (ibmad.SL, error) {
	if e := c.hit(lid); e != nil {
		return e.SL, nil
	}
	path, err := c.PathToLID(ctx, lid)
	return path.SL, err
}

// GID returns the GID of the port that has a LID.
func (c *Cache) GID(ctx context.Context, lid ibmad.LID) (ibmad.GID, error) {
	path, err := c.PathToLID(ctx, lid)
	return path.DGID, err
}

// PathToLID returns the path to a LID.
func (c *Cache) PathToLID(ctx context.Context, lid ibmad.LID) (PathRecord, error) {
	if e := c.hit(lid); e != nil {
		return e.PathRecord, nil
	}
	if !lid.IsUnicast() {
		return PathRecord{}, fmt.Errorf("%w to LID %d: %w", ErrNoPath, lid, ibmad.ErrNoLID)
	}
	return c.lookUp(ctx, destination{lid: lid})
}

// PathToGID returns the path to the base LID of the port with this GID.
func (c *Cache) PathToGID(ctx context.Context, gid ibmad.GID) (PathRecord, error) {
	if gid.GUID() == 0 {
		return PathRecord{}, fmt.Errorf("%w to %v: it has no GUID", ErrNoPath, gid)
	}
	return c.lookUp(ctx, destination{gid: gid})
}

// PathToGUID returns the path to the base LID of the port with this port GUID.
func (c *Cache) PathToGUID(ctx context.Context, guid ibmad.GUID) (PathRecord, error) {
	c.keepCurrent()
	c.mu.Lock()
	prefix := cmp.Or(c.prefix, ibmad.DefaultSubnetPrefix)
	c.mu.Unlock()
	return c.PathToGID(ctx, ibmad.NewGID(prefix, guid))
}

// Paths yields the paths that the cache holds, in the order of their DLIDs.
func (c *Cache) Paths() iter.Seq[PathRecord] {
	return func(yield func(PathRecord) bool) {
		c.keepCurrent()
		for lid := range c.byLID {
			if e := c.byLID[lid].Load(); e != nil && !yield(e.PathRecord) {
				return
			}
		}
	}
}

// Pin puts in paths that never expire, in place of those to the same LIDs. They
// are dropped only when they are invalidated, when a [Cache.Fill] brings newer
// ones, or when the local port's LID changes. Of several paths to one GID, a
// look-up by GID gets the one with the lowest DLID.
func (c *Cache) Pin(paths []PathRecord) {
	c.keepCurrent()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store(paths, pinned, true)
}

// Invalidate drops the paths to these LIDs, so that the next look-up asks the SA.
// An answer that is already on its way is not kept either.
func (c *Cache) Invalidate(lids ...ibmad.LID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lidsInvalidAt == nil {
		c.lidsInvalidAt = map[ibmad.LID]uint64{}
	}
	c.invalidations++
	for _, lid := range lids {
		if lid.IsUnicast() {
			c.lidsInvalidAt[lid] = c.invalidations
			c.byLID[lid].Store(nil)
		}
	}
}

// InvalidateAll drops every path, pinned ones too.
func (c *Cache) InvalidateAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.invalidateAll(isAny)
}

func (c *Cache) hit(lid ibmad.LID) *entry {
	if lid > ibmad.MaxUnicastLID || !c.current.Load() {
		return nil
	}
	return c.byLID[lid].Load()
}

func (c *Cache) lookUp(ctx context.Context, to destination) (PathRecord, error) {
	path, err := c.fetch(ctx, to)
	switch {
	case err == nil:
		return path, nil
	case errors.Is(err, errNoClient):
		return path, fmt.Errorf("%w to %v in the cache, and no SA to ask", ErrNoPath, to)
	case isNoPath(err):
		return path, fmt.Errorf("%w to %v: %w", ErrNoPath, to, err)
	}
	return path, fmt.Errorf("path to %v: %w", to, err)
}
