package health

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// isRouted reports whether both ends were reached, so that their tables can be read.
func (p *Pair) isRouted() bool { return len(p.Hops) > 0 && len(p.HopsBack) > 0 }

// enforcingPorts returns the switch ports on either path that check the P_Keys of packets.
func (p *Pair) enforcingPorts() (ports []*smp.Port) {
	for _, hop := range slices.Concat(p.Hops, p.HopsBack) {
		for _, port := range [...]*smp.Port{hop.In, hop.Out} {
			if port == nil || port.IsEndPort() || port.Node.Switch.PartitionEnforcementCap == 0 || slices.Contains(ports, port) {
				continue
			}
			if port.Info.PartitionEnforcementInbound || port.Info.PartitionEnforcementOutbound {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

// sharedKeys returns the partitions in which two end ports can talk, if of all switch ports
// only the given ones enforce. It reports false if a table was not read.
func sharedKeys(tables smp.PKeyTables, a, b *smp.Port, enforcing ...*smp.Port) (_ []ibmad.PKey, known bool) {
	some := smp.PKeyTables{}
	for _, gate := range [...]*smp.Port{a.Peer, b.Peer} {
		if gate != nil {
			some[gate] = smp.PKeyTable{}
		}
	}
	for _, port := range append(enforcing, a, b) {
		if some[port], known = tables[port]; !known {
			return nil, false
		}
	}
	keys, err := some.Shared(a, b)
	for _, port := range enforcing {
		if port != a.Peer && port != b.Peer { // between switches, which Shared leaves out
			held := some[port].Memberships()
			keys = slices.DeleteFunc(keys, func(key ibmad.PKey) bool { return held[key] == smp.NotMember })
		}
	}
	return keys, err == nil
}

// checkPartitions reports whether a pair can talk in a partition, or in any if key is 0.
// Where the tables that were read do not tell, it reports false and finds nothing.
func (c *pathCheck) checkPartitions(p *Pair, key ibmad.PKey) bool {
	a, b := p.From.Port, p.To.Port
	if a == b {
		return true
	}
	fits := func(keys []ibmad.PKey) bool {
		return key == 0 && len(keys) > 0 || slices.Contains(keys, key.Partition())
	}
	shared, known := sharedKeys(c.PKeys, a, b)
	if known && !fits(shared) {
		p.block(&c.partitions, unshared(c.PKeys, a, b, key))
	}
	if !fits(shared) {
		return false
	}
	enforcing := p.enforcingPorts()
	for i, port := range enforcing {
		passed, known := sharedKeys(c.PKeys, a, b, slices.Clip(enforcing[:i+1])...)
		if known && !fits(passed) {
			if key != 0 {
				shared = []ibmad.PKey{key.Partition()}
			}
			p.block(&c.partitions, Finding{
				Kind: Partition, Severity: Error, Port: port,
				Message: fmt.Sprintf("this switch port enforces partitions, and drops the packets of %s, which %v and %v share",
					listed(shared), p.From, p.To),
				Advice: "look in the subnet manager's log for why it does not write the port's P_Key table, and have it sweep",
			})
		}
		if !fits(passed) {
			return false
		}
	}
	return true
}

// unshared explains why the two ends' own tables keep them apart.
func unshared(tables smp.PKeyTables, a, b *smp.Port, key ibmad.PKey) Finding {
	from, to := tables[a].Memberships(), tables[b].Memberships()
	f := Finding{Kind: Partition, Severity: Error, Port: b, Others: []*smp.Port{a}}
	f.Message = fmt.Sprintf("%v and %v share no partition with a full member", a, b)
	f.Advice = "in partitions.conf, put both ports in one partition, at least one as a full member, " +
		"and have the subnet manager read it"
	if key = key.Partition(); key != 0 {
		f.Message = fmt.Sprintf("%v and %v cannot talk in partition %v", a, b, key)
		if from[key] == smp.NotMember {
			f.Port, f.Others[0] = f.Others[0], f.Port
		}
	}
	f.Message += fmt.Sprintf(": the first is in %s, and the second in %s", membershipText(from), membershipText(to))
	return f
}

// membershipText returns a form such as "0x0010 (full), 0x7fff (limited)".
func membershipText(memberships map[ibmad.PKey]smp.Membership) string {
	if len(memberships) == 0 {
		return "none"
	}
	items := lists.Map(slices.Sorted(maps.Keys(memberships)), func(key ibmad.PKey) string {
		return fmt.Sprintf("%v (%v)", key, memberships[key])
	})
	return strings.Join(words.List(items, 8), ", ")
}

// hiddenFromUs returns why the SA will not tell us of the path between two ports, or nil.
func hiddenFromUs(tables smp.PKeyTables, own *smp.Port, ends ...*smp.Port) error {
	for _, end := range ends {
		switch keys, known := sharedKeys(tables, own, end); {
		case !known:
			return fmt.Errorf("could not ask the SA about %v, since a P_Key table was not read", end)
		case len(keys) == 0:
			return fmt.Errorf("could not ask the SA about %v, which shares no partition with our port", end)
		}
	}
	return nil
}
