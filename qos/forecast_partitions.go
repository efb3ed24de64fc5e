package qos

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// partitions is what is known of a subnet's partitions.
type partitions struct {
	byKey  map[ibmad.PKey]*partition
	byName map[string]*partition
	keys   []ibmad.PKey // in rising order

	complete bool           // there are no others
	named    bool           // their names and SLs are known
	tables   smp.PKeyTables // nil if their members are not known
}

type partition struct {
	key     ibmad.PKey
	name    string
	sl      ibmad.SL
	groups  SLSet // of its multicast groups
	members map[ibmad.GUID]smp.Membership
}

func (p *partition) String() string {
	if p.name == "" {
		return "partition " + p.key.String()
	}
	return fmt.Sprintf("partition %s (%v)", p.name, p.key)
}

// openSMOrder compares P_Keys as OpenSM does on x86 and ARM, with their bytes swapped.
func openSMOrder(a, b ibmad.PKey) int {
	return cmp.Compare(bits.ReverseBytes16(uint16(a)), bits.ReverseBytes16(uint16(b)))
}

func (ps *partitions) get(key ibmad.PKey, name string) *partition {
	if ps.byKey[key] == nil {
		ps.byKey[key] = &partition{key: key, name: name, members: map[ibmad.GUID]smp.Membership{}}
	}
	return ps.byKey[key]
}

func (c *checker) readPartitions() {
	const advice = "Give the partitions.conf (--partitions), if OpenSM has one."
	ps, conf := &c.partitions, c.partitionConf
	ps.byKey, ps.byName, ps.tables = map[ibmad.PKey]*partition{}, map[string]*partition{}, c.pkeyTables
	ps.get(defaultPartition, "Default")
	if conf != nil {
		ps.named, ps.tables = true, conf.Tables(c.subnet)
		for _, d := range conf.Definitions {
			p := ps.get(d.PKey, d.Name)
			if p.sl = d.SL; d.IPoIB { // the last definition sets the SL, to 0 if it names none
				p.groups |= SLs(d.SL)
			}
			for _, group := range d.Groups {
				p.groups |= SLs(group.SL)
			}
		}
	}
	for _, warning := range c.partitionWarnings {
		c.add(Misread, Warning, warning.Line, says("%v", warning.Err).so("Mend the partitions.conf.")).File = warning.File
	}
	for _, found := range ps.tables.Partitions() {
		for _, m := range found.Members {
			ps.get(found.PKey, "").members[m.Port.GUID] = m.Membership
		}
	}
	if ps.complete = conf != nil || ps.tables != nil; ps.tables != nil {
		maps.DeleteFunc(ps.byKey, func(_ ibmad.PKey, p *partition) bool { return len(p.members) == 0 }) // as OpenSM does
	}
	ps.keys = slices.Sorted(maps.Keys(ps.byKey))
	for _, key := range slices.SortedFunc(slices.Values(ps.keys), openSMOrder) {
		if p := ps.byKey[key]; ps.byName[p.name] == nil {
			ps.byName[p.name] = p
		}
	}
	switch {
	case !ps.complete:
		c.assume(says("the partitions are not known, so every port is taken for a full member of the default partition").
			so(advice))
	case !ps.named && len(ps.keys) > 1:
		c.assume(says("the ports' P_Key tables tell neither the names of the partitions nor their SLs").so(advice))
	}
}

// missing returns the first key of a span that is known to be no partition's.
func (ps *partitions) missing(s span) (ibmad.PKey, bool) {
	next := s.first
	for _, key := range among(s, ps.keys) {
		if uint64(key) == next {
			next++
		}
	}
	return ibmad.PKey(next), ps.complete && next <= s.last
}

// lacks reports whether no partition has a key of the span.
func (ps *partitions) lacks(s span) bool { return ps.complete && len(among(s, ps.keys)) == 0 }

// keyOf returns the key with which a port sends to another in a partition, or 0 if it cannot.
func (ps *partitions) keyOf(key ibmad.PKey, from, to *smp.Port) ibmad.PKey {
	const fullMember = 0x8000
	p := ps.byKey[key.Partition()]
	if p == nil {
		return 0
	}
	own, other := p.members[from.GUID], p.members[to.GUID]
	switch {
	case ps.tables == nil || own >= smp.FullMember && other != smp.NotMember:
		return p.key | fullMember
	case own == smp.LimitedMember && other >= smp.FullMember:
		return p.key
	}
	return 0
}

// checkPartitions checks the P_Keys of the rules and the levels.
func (c *checker) checkPartitions() {
	const advice = "Mend the P_Key, or add the partition to partitions.conf."
	ps := &c.partitions
	for _, r := range c.policy.rules {
		for _, s := range r.pkeys {
			if r.ipoib {
				c.checkIPoIB(s)
			} else if ps.lacks(s) {
				c.unmatched(s.line, says("no partition has the P_Key %s", s.format(pkeyVerb)).so(advice))
			}
		}
	}
	for _, l := range c.policy.levels {
		if len(l.pkeys) > 0 && !slices.ContainsFunc(l.pkeys, func(s span) bool { return !ps.lacks(s) }) {
			c.add(NoPath, Error, l.pkeys[0].line,
				says("no partition has the P_Key %s, so the SA gives no path to what gets this level",
					l.pkeys.format(pkeyVerb)).
					so(advice))
		}
	}
}

func (c *checker) checkIPoIB(s span) {
	const advice = `Mend the partition, or write "any, pkey", which matches the same and is not checked.`
	ps := &c.partitions
	if key, is := ps.missing(s); is {
		c.discard(s.line, says("ipoib names the partition %v, which does not exist or has no members", key).so(advice))
		return
	}
	for _, key := range among(s, ps.keys) {
		full := 0
		for _, membership := range ps.byKey[key].members {
			if membership >= smp.FullMember {
				full++
			}
		}
		switch {
		case ps.tables == nil || full >= 2:
		case full == 1 && ps.named && c.manager == nil:
			c.add(Unchecked, Warning, s.line,
				says("OpenSM discards the whole file unless its own port is a second full member of %v", ps.byKey[key]).
					so(advice))
		default:
			c.discard(s.line, says("ipoib names %v, which has fewer than two full members", ps.byKey[key]).so(advice))
			return
		}
	}
}
