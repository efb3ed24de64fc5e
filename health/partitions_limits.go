package health

import (
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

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
				Message: fmt.Sprintf("the %d members of partition %v are all limited, so none can talk in it", len(p.Members),
					p.PKey),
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
		last.Advice = "in partitions.conf, ALL alone means limited: " +
			"write ALL=full, or at least add SELF=full so that hosts reach the SA"
	case hosts > 1 && !canTalk:
		found = append(found, Finding{
			Severity: Error, Figures: Figures{"total_ports": float64(hosts)},
			Message: fmt.Sprintf("no two of the %d host ports can talk: in the default partition only the subnet manager is a "+
				"full member, and they share no other", hosts),
			Advice: "in partitions.conf, ALL alone means limited: " +
				"write ALL=full, or give the hosts a partition with a full member",
		})
	}
	return found
}

// fullSize returns the size of a port's P_Key table if it has no free entry, and else 0.
func (f *Facts) fullSize(p *smp.Port) int {
	keys := f.PKeys[p].Keys
	// A db_csv leaves out the empty entries.
	if !f.isLive() && len(keys) != int(p.Node.PartitionCap) || slices.ContainsFunc(keys, func(k ibmad.PKey) bool {
		return k.Partition() == 0
	}) {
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
			Severity: Error, Port: ports[0], Others: ports[1:],
			Advice:  "put these ports in fewer partitions in partitions.conf",
			Figures: Figures{"ports": float64(len(ports)), "limit_keys": float64(size)},
		}
		if ports[0].Num == 0 {
			finding.Severity, whose = Warning, words.Count(len(ports), "switch", "switches")
			finding.Advice = "switches need only the default partition: in the others, write ALL_CAS in place of ALL"
		}
		finding.Message = fmt.Sprintf("the P_Key table is full at %d keys on %s, so partitions of the file are left out: %s",
			size, whose, listed(ports))
		found = append(found, finding)
	}
	return found, rest
}
