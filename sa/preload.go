package sa

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
)

// ErrStaleDump means that a dump of path records lacks our port, or has it at
// another LID.
var ErrStaleDump = errors.New("the dump is stale")

// DefaultSubnetTimeout is OpenSM's default, which stands for about a second.
const DefaultSubnetTimeout = 18

// PreloadOption tells [Cache.Preload] something that the dump does not hold.
type PreloadOption func(*source)

// WithPort names the port whose paths are wanted, by its port GUID and base LID.
// A cache with no client needs it. With LID 0, any LID in the dump will do.
func WithPort(guid ibmad.GUID, lid ibmad.LID) PreloadOption {
	return func(s *source) { s.guid, s.lid = guid, lid }
}

// WithPrefix sets the subnet prefix. The default is the local port's or, with no
// client, [ibmad.DefaultSubnetPrefix].
func WithPrefix(prefix ibmad.SubnetPrefix) PreloadOption {
	return func(s *source) { s.prefix = prefix }
}

// WithPKey sets the P_Key of the paths. The default is the local port's or, with
// no client, [ibmad.DefaultPKey].
func WithPKey(key ibmad.PKey) PreloadOption { return func(s *source) { s.pkey = key } }

// WithSubnetTimeout sets the packet lifetime of the paths, 4.096 µs × 2^timeout.
// The default is what the SA says or, with no client, [DefaultSubnetTimeout].
func WithSubnetTimeout(timeout uint8) PreloadOption {
	return func(s *source) { s.timeout, s.hasTimeout = timeout, true }
}

// source is the port that preloaded paths start from.
type source struct {
	guid       ibmad.GUID
	lid        ibmad.LID
	prefix     ibmad.SubnetPrefix
	pkey       ibmad.PKey
	timeout    uint8
	hasTimeout bool
}

// Preload fills the cache from opensm-path-records.dump, so that the hosts of a
// large job need not all ask the SA. It reads r once, and keeps only the local
// port's paths; a cache with no client needs [WithPort]. They take the place of
// all that was preloaded or pinned before, and stay as [Cache.Pin] says.
//
// Every reachable LID gets a whole record, the further LIDs of a port with an LMC
// too. If the dump does not show which port has a LID, its record has no DGID.
// The warnings name those LIDs, and any that come twice (smp.ErrDuplicateLID).
//
// The dump lacks the packet lifetime. Unless given [WithSubnetTimeout], Preload asks
// the SA for one path to learn it; if that fails, it takes [DefaultSubnetTimeout], and
// warns. After an error, such as [ErrStaleDump], the cache is as it was.
func (c *Cache) Preload(
	ctx context.Context, r io.Reader, options ...PreloadOption,
) (warnings []*dump.Error, err error) {
	var from source
	for _, option := range options {
		option(&from)
	}
	var local ibmad.LocalPort
	if c.client != nil {
		local, err = c.client.LocalPort()
		if err == nil {
			err = from.takeFrom(local)
		}
	}
	if err := cmp.Or(err, from.check()); err != nil {
		return nil, fmt.Errorf("preload the path cache: %w", err)
	}
	found, err := scanPathDump(ctx, r, from)
	if err != nil {
		return nil, err
	}
	paths := found.records()
	if c.client != nil && !from.hasTimeout {
		err := c.askTimeout(ctx, paths)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			found.warnings = append(found.warnings, errorAt(&found.ours, "the paths get the default packet lifetime: %w", err))
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if local.SMLID.IsUnicast() {
		c.observe(local) // so that a change of LID is counted from here
	}
	c.replace(isPinned, paths, pinned)
	return found.warnings, nil
}

// takeFrom fills in what the caller did not give.
func (s *source) takeFrom(local ibmad.LocalPort) error {
	switch {
	case !local.LID.IsUnicast():
		return ibmad.ErrNoLID
	case s.guid != 0 && s.guid != local.GID.GUID(), s.lid != 0 && s.lid != local.LID:
		return fmt.Errorf("the cache is for port %v at LID %d: use one with no client for the paths of another",
			local.GID.GUID(), local.LID)
	}
	s.guid, s.lid = local.GID.GUID(), local.LID
	s.prefix, s.pkey = cmp.Or(s.prefix, local.GID.Prefix()), cmp.Or(s.pkey, local.PKey)
	return nil
}

// askTimeout gives the paths the lifetime that the SA has for one of them. Our own port
// knows it too, but an SMP without its M_Key would raise a trap.
func (c *Cache) askTimeout(ctx context.Context, paths []PathRecord) error {
	local, err := localPort(c.client)
	leaves := func(p PathRecord) bool { return p.DGID != p.SGID }
	first := slices.IndexFunc(paths, leaves)
	if err != nil || first < 0 {
		return err
	}
	to := local.SMLID // the SM's LID surely has a path, but a path to our own port has no lifetime
	if to>>local.LMC == local.LID>>local.LMC {
		to = paths[first].DLID
	}
	asked, err := onePath(ctx, c.client, local, local.GID, destination{lid: to})
	for i := range paths {
		if err == nil && leaves(paths[i]) {
			paths[i].PacketLife = asked.PacketLife
		}
	}
	return err
}

func (s *source) check() error {
	const maxPacketLife = 63
	switch {
	case s.guid == 0:
		return errors.New("with no client, WithPort must give a port GUID")
	case s.timeout > maxPacketLife:
		return fmt.Errorf("a subnet timeout of %d is above %d", s.timeout, maxPacketLife)
	}
	return nil
}

// record returns what the SA would answer for a path to a port, whose GUID may be unknown.
func (s *source) record(path dump.Path, to ibmad.GUID) PathRecord {
	prefix := cmp.Or(s.prefix, ibmad.DefaultSubnetPrefix)
	record := PathRecord{
		SGID: ibmad.NewGID(prefix, s.guid), SLID: s.lid, DLID: path.DLID,
		Reversible: true, PKey: cmp.Or(s.pkey, ibmad.DefaultPKey), SL: path.SL,
		MTUSelector: Exactly, MTU: path.MTU, RateSelector: Exactly, Rate: path.Rate,
		PacketLifeSelector: Exactly, PacketLife: DefaultSubnetTimeout,
	}
	if to != 0 {
		record.DGID = ibmad.NewGID(prefix, to)
	}
	if to == s.guid {
		record.PacketLife = 0
	} else if s.hasTimeout {
		record.PacketLife = s.timeout
	}
	return record
}
