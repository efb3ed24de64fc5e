package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/errs"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

const checkNode = "check its power and its driver or firmware, and that you gave its M_Key if it has one"

// unanswered makes one finding of each node that is silent, however many cables lead to it.
func unanswered(f *Facts) (found []Finding, _ error) {
	var looseEnds []*smp.Port
	var leftOut []*smp.NodeError
	reported := map[*smp.Node]bool{}
	for _, failure := range f.Holes {
		switch port := failure.Node.Port(failure.Port); {
		case errors.Is(failure, smp.ErrDuplicateGUID) || errors.Is(failure, smp.ErrDuplicateLID):
		case isLooseEnd(port):
			looseEnds = append(looseEnds, port)
		case errors.Is(failure, dump.ErrIncomplete):
			leftOut = append(leftOut, failure)
		case !reported[failure.Node]:
			reported[failure.Node] = true
			found = append(found, Finding{
				Severity: Error, Node: failure.Node, Message: "it does not answer in full: " + failure.Err.Error(),
				Advice: checkNode,
			})
		}
	}
	for _, b := range f.breaks(looseEnds) {
		found = append(found, b.silence())
	}
	return slices.Concat(found, f.partOfSubnet(leftOut), f.silentAgents()), nil
}

// partOfSubnet returns a finding if a file shows that it lacks nodes or cables.
func (f *Facts) partOfSubnet(leftOut []*smp.NodeError) []Finding {
	finding := Finding{Severity: Warning, Advice: "make the file again, and keep all of it"}
	var signs []string
	if err := f.Gaps[TopicSubnet]; errors.Is(err, dump.ErrIncomplete) {
		signs = append(signs, oneLine(err))
	}
	if nodes := lists.Group(leftOut, func(e *smp.NodeError) *smp.Node { return e.Node }); len(nodes) > 0 {
		signs = append(signs, fmt.Sprintf("it names %s that it does not describe in full: %s",
			words.Count(len(nodes), "node", "nodes"),
			listed(lists.Map(nodes, func(own []*smp.NodeError) *smp.Node { return own[0].Node }))))
		finding.Figures = Figures{"nodes": float64(len(nodes))}
	}
	switch nodes := f.Subnet.Nodes; {
	case len(signs) > 0:
		finding.Message = "the file has only part of the subnet: " + strings.Join(signs, "; ")
	case !f.isLive() && len(nodes) == 1 && nodes[0].Type != smp.Switch:
		finding.Severity, finding.Node = Error, nodes[0]
		finding.Message = "the file has only this adapter, as when it is made on a port that has no link"
		finding.Advice = "check that port with ibstat, or make the file on another"
	default:
		return nil
	}
	return []Finding{finding}
}

func (b fabricBreak) silence() Finding {
	f := Finding{Severity: Error, Port: b.ports[0], Others: b.ports[1:], Advice: checkNode}
	switch {
	case b.node != nil:
		f.Node, f.Port, f.Others = b.node, nil, b.ports
		f.Message = "it does not answer, though its links are up: see " + listed(b.ports)
	case b.isCable:
		f.Message = "the cable at " + listed(b.ports) +
			" passes nothing, though its link is up and both nodes answer by other ways"
		f.Advice = "reset or disable the port; if it comes back, replace the cable"
	case len(b.ports) == 1:
		f.Message = "the link is up, but the node on it does not answer"
	default:
		f.Message = fmt.Sprintf("nothing answers on %d links where a switch should be: %s", len(b.ports), listed(b.ports))
		f.Figures = Figures{"links": float64(len(b.ports))}
	}
	return f
}

// isLooseEnd reports whether a port's link is up, and the node at its other end is not known.
func isLooseEnd(p *smp.Port) bool {
	return p != nil && p.Num != 0 && p.Peer == nil && p.Info.State != smp.StateDown
}

// silentAgents finds the nodes that answered discovery and then not a later request,
// unless another fault explains that.
func (f *Facts) silentAgents() (found []Finding) {
	reported, gone := f.unsoundNodes(), map[*smp.Node]bool{}
	for _, ports := range lists.Group(f.WentDown, func(p *smp.Port) *smp.Node { return p.Peer.Node }) {
		node := ports[0].Peer.Node
		reported[node], gone[node] = true, true
		found = append(found, Finding{
			Severity: Error, Node: node, Others: ports,
			Message: "its link went down during the check, and is still down: see " + listed(ports),
			Advice:  "nothing, if it was switched off or unplugged on purpose; otherwise check its power and its cable",
		})
	}
	for _, failure := range f.timeouts(TopicTables) {
		if !reported[failure.Node] {
			reported[failure.Node] = true
			found = append(found, Finding{
				Severity: Warning, Node: failure.Node, Message: "it does not answer requests for its forwarding table",
				Advice: checkNode,
			})
		}
	}
	if f.hasTwinSwitches() { // then packets by LID get lost anywhere
		return found
	}
	unread, silent := f.timeouts(TopicCounters), map[*smp.Node]bool{}
	for _, failure := range unread {
		silent[failure.Node] = true
	}
	for _, failure := range unread {
		port := failure.Node.Port(failure.Port)
		if reported[failure.Node] || port == nil || !f.joined(f.Subnet.Origin, port.EndPort()) {
			continue
		}
		// The hosts of a switch that is gone are silent too. Without SMPs, a dead switch shows only here.
		if port.Node.Type != smp.Switch && port.Peer != nil &&
			(gone[port.Peer.Node] || f.Tables == nil && silent[port.Peer.Node]) {
			continue
		}
		reported[failure.Node] = true
		found = append(found, Finding{
			Severity: Warning, Node: failure.Node, Message: "it does not answer requests for its counters",
			Advice: "check that it has not hung, that it is in the default partition, " +
				"and that you gave its PM_Key if it has one",
		})
	}
	return found
}

// timeouts returns the errors of a topic at the nodes that were asked and did not answer.
func (f *Facts) timeouts(topic Topic) []*smp.NodeError {
	partial, ok := errors.AsType[*smp.PartialError](f.Gaps[topic])
	if !ok {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(partial.Nodes), func(failure *smp.NodeError) bool { return !isSilence(failure) })
}

// joined reports whether the tables lead from each of two end ports to the other, over
// active links. Without tables it assumes that they do.
func (f *Facts) joined(a, b *smp.Port) bool {
	if f.Tables == nil || a == nil {
		return true
	}
	there, err := f.Tables.Trace(a, b.LID())
	back, backErr := f.Tables.Trace(b, a.LID())
	return err == nil && backErr == nil && !slices.ContainsFunc(slices.Concat(there, back), isInactive)
}

// isSilence reports whether the node itself timed out, and not the query to the SA for
// its SL.
func isSilence(err error) bool {
	return errors.Is(err, ibmad.ErrTimeout) && !errors.Is(err, errs.UnknownSL)
}
