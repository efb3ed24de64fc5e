package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// partitions makes one finding of a host's differences and those of its switch port.
func partitions(f *Facts) (found []Finding, _ error) {
	if f.Partitions == nil {
		return nil, errors.New("no partitions.conf was given")
	}
	absent, partial := f.gap(TopicPKeys)
	if absent != nil || len(f.PKeys) == 0 {
		return nil, cmp.Or(absent, errors.New("no P_Key table is known"))
	}
	differences, err := f.Partitions.Compare(f.Subnet, f.PKeys)
	if err != nil {
		return nil, err
	}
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
	for _, group := range groupBy(differences, causeOf) {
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
	return found, partial
}

func cabling(f *Facts) (found []Finding, _ error) {
	if f.Plan == nil {
		return nil, errors.New("no cabling plan was given")
	}
	faults, err := f.Plan.Compare(f.Subnet)
	if err != nil {
		return nil, err
	}
	holes, hidden := f.holePorts(), 0
	for _, fault := range faults {
		if fault.Kind == dump.CableMissing && len(holes) > 0 && (fault.Port == nil || holes[fault.Port]) {
			hidden++
			continue
		}
		finding := Finding{Severity: Error, Port: fault.Port, Message: fmt.Sprintf("%s: %s", fault.Kind, fault.Message), Advice: fault.Advice}
		if fault.Kind != dump.CablesSwapped && fault.Kind != dump.CableMiswired && fault.Kind != dump.CableMissing {
			finding.Severity = Warning
		}
		found = append(found, finding)
	}
	if hidden > 0 {
		return found, incomplete(errors.New("the cables at and behind nodes that do not answer were not compared"))
	}
	return found, nil
}
