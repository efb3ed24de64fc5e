package health

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

func partitions(f *Facts) ([]Finding, error) {
	if len(f.PKeys) == 0 {
		return nil, errors.New("no P_Key table is known")
	}
	if f.Partitions == nil {
		return append(f.unusableKeys(), f.limitedPartitions()...), nil
	}
	found, err := f.partitionDifferences()
	return append(found, f.limitedPartitions()...), err
}

const defaultPartition = ibmad.PKey(0x7fff)

// limitedPartitions finds the partitions in which no two members can talk. That is an
// error if it leaves the hosts no partition at all, or keeps them from the SA.
func (f *Facts) limitedPartitions() (found []Finding) {
	if f.Gaps[TopicPKeys] != nil { // a table that was not read may have the full member
		return nil
	}
	managers := map[*smp.Port]bool{}
	for _, m := range f.Managers {
		managers[m.Port] = true
	}
	isFull := func(m smp.Member) bool { return m.Membership != smp.LimitedMember }
	hosts, canTalk, noSA := 0, false, false
	for _, p := range f.PKeys.Partitions() {
		if len(p.Members) > 1 && !slices.ContainsFunc(p.Members, isFull) && len(f.Holes) == 0 {
			noSA = noSA || p.PKey == defaultPartition
			found = append(found, Finding{
				Message: fmt.Sprintf("the %d members of partition %v are all limited, so none can talk in it", len(p.Members), p.PKey),
				Advice:  "nothing, if its full members are switched off; otherwise mend partitions.conf",
				Figures: Figures{"members": float64(len(p.Members))},
			})
		}
		// The manager's port is a full member of the default partition whatever the file says.
		members := slices.DeleteFunc(p.Members, func(m smp.Member) bool {
			return !m.Port.Node.IsHost() || p.PKey == defaultPartition && managers[m.Port]
		})
		canTalk = canTalk || len(members) > 1 && slices.ContainsFunc(members, isFull)
		if p.PKey == defaultPartition {
			hosts = len(members)
		}
	}
	switch {
	case noSA: // its key is the highest, so its finding is the last
		last := &found[len(found)-1]
		last.Severity = Error
		last.Advice = "in partitions.conf, ALL alone means limited: write ALL=full, or at least add SELF=full so that hosts reach the SA"
	case hosts > 1 && !canTalk:
		found = append(found, Finding{
			Severity: Error, Figures: Figures{"total_ports": float64(hosts)},
			Message: fmt.Sprintf("no two of the %d host ports can talk: in the default partition only the subnet manager is a "+
				"full member, and they share no other", hosts),
			Advice: "in partitions.conf, ALL alone means limited: write ALL=full, or give the hosts a partition with a full member",
		})
	}
	return found
}

// fullSize returns the size of a port's P_Key table if it has no free entry, and else 0.
func (f *Facts) fullSize(p *smp.Port) int {
	keys := f.PKeys[p].Keys
	// A db_csv leaves out the empty entries.
	if !f.isLive() && len(keys) != int(p.Node.PartitionCap) || slices.ContainsFunc(keys, func(k ibmad.PKey) bool { return k.Partition() == 0 }) {
		return 0
	}
	return len(keys)
}

// fullTables makes one finding of the ports that lack a key because their tables have
// no room for it. It returns the other differences.
func (f *Facts) fullTables(differences []dump.PartitionDifference) (found []Finding, rest []dump.PartitionDifference) {
	var lacking []*smp.Port
	for _, d := range differences {
		switch {
		case d.Kind != dump.WrongMembership || d.Got != smp.NotMember || f.fullSize(d.Port) == 0:
			rest = append(rest, d)
		case len(lacking) == 0 || lacking[len(lacking)-1] != d.Port:
			lacking = append(lacking, d.Port)
		}
	}
	type table struct {
		ofSwitch bool // its port 0, which carries only management traffic
		size     int
	}
	for _, ports := range lists.Group(lacking, func(p *smp.Port) table { return table{p.Num == 0, f.fullSize(p)} }) {
		size, whose := f.fullSize(ports[0]), words.Count(len(ports), "port", "ports")
		finding := Finding{
			Severity: Error, Port: ports[0], Others: ports[1:], Advice: "put these ports in fewer partitions in partitions.conf",
			Figures: Figures{"ports": float64(len(ports)), "limit_keys": float64(size)},
		}
		if ports[0].Num == 0 {
			finding.Severity, whose = Warning, words.Count(len(ports), "switch", "switches")
			finding.Advice = "switches need only the default partition: in the others, write ALL_CAS in place of ALL"
		}
		finding.Message = fmt.Sprintf("the P_Key table is full at %d keys on %s, so partitions of the file are left out: %s", size, whose, listed(ports))
		found = append(found, finding)
	}
	return found, rest
}

// unusableKeys finds what is wrong with the P_Key tables whatever was meant.
func (f *Facts) unusableKeys() (found []Finding) {
	adviceAt := func(p *smp.Port) string {
		if f.fullSize(p) > 1 {
			return fmt.Sprintf("the P_Key table of %v is full: put the host in fewer partitions in partitions.conf", p)
		}
		return "look in the subnet manager's log for why it does not write the table, and have it sweep"
	}
	for end := range f.Subnet.EndPorts() {
		table, known := f.PKeys[end]
		if !known || !end.Node.IsHost() || end.Peer == nil || isInactive(end) {
			continue
		}
		own, gate := table.Memberships(), f.PKeys[end.Peer]
		if own[defaultPartition] == smp.NotMember {
			found = append(found, Finding{
				Severity: Error, Port: end, Message: "it is not in the default partition, so it cannot ask the SA", Advice: adviceAt(end),
			})
			continue
		}
		for _, key := range gate.Keys {
			delete(own, key.Partition())
		}
		if len(own) > 0 && len(gate.Keys) > 0 && (gate.Inbound || gate.Outbound) {
			message := fmt.Sprintf("it is in partition %s, whose packets its switch port drops", listed(slices.Sorted(maps.Keys(own))))
			found = append(found, Finding{Severity: Error, Port: end, Message: message, Advice: adviceAt(end.Peer)})
		}
	}
	return found
}

// partitionDifferences makes one finding of a host's differences and those of its switch port.
func (f *Facts) partitionDifferences() (found []Finding, _ error) {
	differences, err := f.Partitions.Compare(f.Subnet, f.PKeys)
	if err != nil {
		return nil, err
	}
	found, differences = f.fullTables(differences)
	type cause struct {
		severity Severity
		port     *smp.Port
		guid     ibmad.GUID
	}
	causeOf := func(d dump.PartitionDifference) cause {
		switch {
		case d.Kind == dump.NotEnforced: // a setting of the whole subnet
			return cause{severity: Note}
		case d.Kind == dump.UnknownPort && d.Port == nil: // a host that is switched off
			return cause{severity: Note, guid: d.GUID}
		case d.Kind == dump.UnknownPort || d.Kind == dump.EnforcedBetweenSwitches:
			return cause{severity: Warning, port: d.Port}
		case !d.Port.IsEndPort() && d.Port.Peer != nil:
			return cause{severity: Error, port: d.Port.Peer}
		}
		return cause{severity: Error, port: d.Port}
	}
	for _, group := range lists.Group(differences, causeOf) {
		c := causeOf(group[0])
		finding := Finding{
			Severity: c.severity, Port: group[0].Port, Message: strings.Join(words.List(group, 3), "; "),
			Advice: "make sure that the subnet manager has this file, and have it read it again",
		}
		if slices.ContainsFunc(group, func(d dump.PartitionDifference) bool { return d.Port == c.port }) {
			finding.Port = c.port
		}
		if c.guid != 0 {
			finding.Advice = "nothing, if that host is switched off; otherwise mend the GUID"
		}
		found = append(found, finding)
	}
	return found, nil
}
