package health

import (
	"errors"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

const checkNode = "check its power and its driver or firmware, and that you gave its M_Key if it has one"

// unanswered makes one finding of each node that is silent, however many cables lead to it.
func unanswered(f *Facts) (found []Finding, _ error) {
	var (
		switchLinks []*smp.Port
		index       = map[ibmad.GUID]int{}
		leadsToHost = hostPorts(f.Subnet)
	)
	silent := func(node *smp.Node, message string) *Finding {
		if _, known := index[node.GUID]; !known {
			index[node.GUID] = len(found)
			found = append(found, Finding{Severity: Error, Node: node, Message: message, Advice: checkNode})
		}
		return &found[index[node.GUID]]
	}
	for _, hole := range f.Holes {
		port := hole.Node.Port(hole.Port)
		switch {
		case errors.Is(hole, smp.ErrDuplicateGUID) || errors.Is(hole, smp.ErrDuplicateLID):
		case !isLooseEnd(port):
			silent(hole.Node, "it does not answer in full: "+hole.Err.Error())
		case f.Lost[port] != nil:
			finding := silent(f.Lost[port], "it does not answer, though its links are up")
			finding.Others = append(finding.Others, port)
		case leadsToHost(port):
			found = append(found, Finding{Severity: Error, Port: port, Message: "the link is up, but the node on it does not answer", Advice: checkNode})
		default:
			switchLinks = append(switchLinks, port)
		}
	}
	if len(switchLinks) > 0 {
		found = append(found, Finding{
			Severity: Error, Port: switchLinks[0], Others: switchLinks[1:], Advice: checkNode,
			Message: "nothing answers on " + words.Count(len(switchLinks), "link", "links") + " where a switch should be",
		})
	}
	for i := range found {
		if others := found[i].Others; len(others) > 0 {
			found[i].Message += ": see " + listed(others)
		}
	}
	return append(found, f.silentAgents(index)...), nil
}

// isLooseEnd reports whether a hole at this port is one behind its cable.
func isLooseEnd(p *smp.Port) bool {
	return p != nil && p.Num != 0 && p.Peer == nil && p.Info.State != smp.StateDown
}

// hostPorts returns a guess at whether a host is behind a port, from the same port of
// the other switches on its level. It decides only how findings are grouped.
func hostPorts(subnet *smp.Subnet) func(*smp.Port) bool {
	var levels smp.Levels
	return func(p *smp.Port) bool {
		if levels.Switches == nil {
			levels = subnet.Levels()
		}
		level := levels.Of(p.Node)
		if level < 0 || len(levels.Switches[level]) == 1 {
			return true
		}
		votes := 0
		for _, sw := range levels.Switches[level] {
			switch same := sw.Port(p.Num); {
			case same == nil || same.Peer == nil:
			case same.Peer.Node.Type == smp.Switch:
				votes--
			default:
				votes++
			}
		}
		return votes > 0
	}
}

// silentAgents finds the nodes that answer SMPs but give no counters, unless the
// routing explains that, or they are among the nodes already reported.
func (f *Facts) silentAgents(reported map[ibmad.GUID]int) (found []Finding) {
	partial, ok := errors.AsType[*smp.PartialError](f.Gaps[TopicCounters])
	if !ok {
		return nil
	}
	for _, hole := range partial.Nodes {
		_, known := reported[hole.Node.GUID]
		port := hole.Node.Port(hole.Port)
		if known || port == nil || !errors.Is(hole, ibmad.ErrTimeout) || !f.joined(f.Subnet.Origin, port.EndPort()) {
			continue
		}
		reported[hole.Node.GUID] = 0
		found = append(found, Finding{
			Severity: Warning, Node: hole.Node, Message: "it does not answer requests for its counters",
			Advice: "check that it is in the default partition, and that you gave its PM_Key if it has one",
		})
	}
	return found
}

// joined reports whether the tables lead from each of two end ports to the other,
// over active links. Without tables it takes that to be so.
func (f *Facts) joined(a, b *smp.Port) bool {
	if f.Tables == nil || a == nil {
		return true
	}
	there, err := f.Tables.Trace(a, b.LID())
	back, backErr := f.Tables.Trace(b, a.LID())
	return err == nil && backErr == nil && !slices.ContainsFunc(slices.Concat(there, back), isInactive)
}
