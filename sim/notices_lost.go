package sim

import (
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// This file has the three ways in which OpenSM leaves a subscriber without a notice.

// SetPKeys gives a port, or its switch, these partition keys and no others. The subnet
// manager reports a trap only to a subscriber that shares a partition with its source,
// and one of the two must be a full member. So with 0x7fff on every port but the
// manager's, as under "Default=0x7fff: ALL=limited, SELF=full;", no other host hears of
// any switch.
func (s *Subnet) SetPKeys(p *smp.Port, keys ...ibmad.PKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	end := s.port(p).end()
	table := make([]ibmad.PKey, len(end.pkeys()))
	require(len(keys) <= len(table), "%v has room for %d P_Keys, not %d", p, len(table), len(keys))
	copy(table, keys)
	end.editTables().pkeys = table
}

// defaultKey returns the port's best key to the default partition, or 0.
func (p *port) defaultKey() ibmad.PKey {
	for _, key := range [...]ibmad.PKey{ibmad.DefaultPKey, ibmad.DefaultPKey.Partition()} {
		if slices.Contains(p.pkeys(), key) {
			return key
		}
	}
	return 0
}

// mayHear reports whether a subscriber's port shares a partition with the source of a notice.
func (s *Subnet) mayHear(subscriber *port, notice *sa.Notice) bool {
	source := s.indexed().portOf(notice.IssuerLID)
	if n := notice.Decode(); n.Trap == smp.TrapPortUp || n.Trap == smp.TrapPortDown {
		source = s.indexed().byGUID[n.GID.GUID()]
	}
	return source == nil || slices.ContainsFunc(subscriber.pkeys(), func(own ibmad.PKey) bool {
		return own.Partition() != 0 && slices.ContainsFunc(source.pkeys(), func(other ibmad.PKey) bool {
			return own.Partition() == other.Partition() && (own | other).IsFullMember()
		})
	})
}

// linkTraps is a switch's latest run of traps about its links.
type linkTraps struct {
	count int
	last  time.Time
}

// mutes counts a link trap of a switch, and reports whether the subnet manager drops it.
func (s *Subnet) mutes(sw *node) bool {
	const most, pause = 10, 5 * time.Second

	if s.sm == nil || !s.has(MutedFlaps) {
		return false
	}
	run := stateOf[linkTraps](sw)
	if time.Since(run.last) >= pause {
		run.count = 0
	}
	run.count, run.last = run.count+1, time.Now()
	return run.count > most
}

// beforeLinkDown makes the Reports about a link take the routes that the subnet has
// while the link is still up, until the returned function is called.
func (s *Subnet) beforeLinkDown() (after func()) {
	if !s.has(ReportsBeforeReroute) || s.sm == nil || len(s.sa.subscriptions) == 0 {
		return func() {}
	}
	s.route()
	s.sa.onOldRoutes = true
	return func() { s.sa.onOldRoutes = false }
}

// isLostOnOldRoutes reports whether a Report to a port is lost because its route crosses the link
// that has gone down.
func (s *Subnet) isLostOnOldRoutes(to *port) bool {
	return s.sa.onOldRoutes && to != s.sm && followTables(s.sm, to.info.LID) == nil
}
