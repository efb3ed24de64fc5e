package health

import (
	"fmt"

	"github.com/ibkit/ibkit/smp"
)

// isInactive reports whether a port's link is up but carries no data.
func isInactive(p *smp.Port) bool {
	isWaiting := func(p *smp.Port) bool { return p.Info.State == smp.StateInit || p.Info.State == smp.StateArmed }
	return p.Peer != nil && (isWaiting(p) || isWaiting(p.Peer))
}

// inactiveCables returns a node's cabled ports if none of them is active, and else nil.
func inactiveCables(n *smp.Node) (ports []*smp.Port) {
	for p := range n.Ports() {
		if p.Peer != nil && !p.Peer.Node.IsAggregationNode() {
			if !isInactive(p) {
				return nil
			}
			ports = append(ports, p)
		}
	}
	return ports
}

const haveManagerSweep = "look in the subnet manager's log for why it does not set the port up, and have it sweep"

func inactiveLinks(f *Facts) (found []Finding, _ error) {
	if f.unmanaged() {
		return nil, errNoManager
	}
	// A switch with no active link at all is one cause.
	covered := f.unsoundNodes()
	for sw := range f.Subnet.Switches() {
		if cabled := inactiveCables(sw); len(cabled) > 1 && !covered[sw] {
			covered[sw] = true
			found = append(found, Finding{
				Severity: Error, Node: sw, Others: cabled, Advice: haveManagerSweep,
				Figures: Figures{"links": float64(len(cabled))},
				Message: fmt.Sprintf("its %d links are up, but none is active", len(cabled)),
			})
		}
	}
	for c := range f.Subnet.Cables() {
		if isInactive(c.A) && !covered[c.A.Node] && !covered[c.B.Node] {
			state := min(c.A.Info.State, c.B.Info.State)
			found = append(found, Finding{
				Severity: Error, Port: c.A, Advice: haveManagerSweep,
				Message: fmt.Sprintf("the link is up, but its state is %v, so it carries no data", state),
			})
		}
	}
	found = append(found, f.portsWithoutLID(covered)...)
	if noStates := f.Gaps[TopicPorts]; noStates != nil && f.Subnet.MaxLID() == 0 && len(found) == 0 {
		return nil, noStates
	}
	return found, incomplete(f.Gaps[TopicPorts])
}

// portsWithoutLID finds the end ports that have no LID though their link is active.
// It leaves out the covered nodes, which have a finding already.
func (f *Facts) portsWithoutLID(covered map[*smp.Node]bool) (found []Finding) {
	noneHasOne := f.Subnet.MaxLID() == 0 && !f.isLive()
	for end := range f.Subnet.EndPorts() {
		isActive := end.Num == 0 || end.Peer != nil && end.Info.State == smp.StateActive && !isInactive(end) &&
			!covered[end.Peer.Node]
		switch {
		case !isActive || end.LID().IsUnicast() || end.FirstPlane() != end || covered[end.Node] ||
			inactiveCables(end.Node) != nil:
		case !noneHasOne:
			found = append(found, Finding{
				Severity: Error, Port: end, Message: "the port has no LID, so nothing can be sent to it",
				Advice: haveManagerSweep,
			})
		case end.LID() != 0: // a file that only describes the cabling, as ibsim's do, leaves them all 0
			return []Finding{{
				Severity: Error, Message: "no port has a LID, so no subnet manager had set the subnet up",
				Advice: "start OpenSM, or the manager of a switch",
			}}
		}
	}
	return found
}
