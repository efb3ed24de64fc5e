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

// unusableKeys finds the faults of the P_Key tables that need no partitions.conf to
// see.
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
				Severity: Error, Port: end, Message: "it is not in the default partition, so it cannot ask the SA",
				Advice: adviceAt(end),
			})
			continue
		}
		for _, key := range gate.Keys {
			delete(own, key.Partition())
		}
		if len(own) > 0 && len(gate.Keys) > 0 && (gate.Inbound || gate.Outbound) {
			message := fmt.Sprintf("it is in partition %s, whose packets its switch port drops",
				listed(slices.Sorted(maps.Keys(own))))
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
