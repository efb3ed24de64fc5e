package health

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

const reroute = "have the subnet manager write all tables anew, as by restarting OpenSM; " +
	"if it comes back, look at its routing engine or file"

var errNoTables = errors.New("no forwarding tables are known")

// ownFaults returns the routing's faults, without those that only show a silent
// node, a table that was not read, or a node that has not been set up.
func (f *Facts) ownFaults() (_ []*lft.Fault, err error) {
	if f.Routing == nil || f.Tables == nil {
		return nil, errNoTables
	}
	if len(f.Routing.Faults) >= lft.MaxFaults {
		err = incomplete(fmt.Errorf("packets are lost in over %d places, which may hide other faults", lft.MaxFaults))
	}
	unread := f.unreadPorts()
	return slices.DeleteFunc(slices.Clone(f.Routing.Faults), func(fault *lft.Fault) bool {
		notSetUp := inactiveCables(fault.Node) != nil || fault.Dest != nil && isInactive(fault.Dest)
		return notSetUp || unread[fault.Node.Port(fault.Port)] ||
			fault.Node.Type == smp.Switch && f.Tables.Of(fault.Node) == nil
	}), err
}

// downPortOf returns the port without a link into which a fault's packets are sent, or nil.
func downPortOf(fault *lft.Fault) *smp.Port {
	if fault.Kind != lft.BadPort {
		return nil
	}
	return fault.Node.Port(fault.Port)
}

// routedDownPorts returns the ports that have no link, and are still routed to.
func (f *Facts) routedDownPorts() (ports []*smp.Port) {
	faults, _ := f.ownFaults()
	for _, group := range lists.Group(faults, downPortOf) {
		if port := downPortOf(group[0]); port != nil {
			ports = append(ports, port)
		}
	}
	return ports
}

// unreachable blames a cable or node that is gone, a destination that many switches
// lose, or else the switch.
func unreachable(f *Facts) (found []Finding, _ error) {
	faults, err := f.ownFaults()
	for _, b := range f.breaks(f.routedDownPorts()) {
		lost := slices.DeleteFunc(slices.Clone(faults), func(fault *lft.Fault) bool {
			return !slices.Contains(b.ports, downPortOf(fault))
		})
		finding := Finding{
			Severity: Error, Port: b.ports[0], Others: b.ports[1:],
			Advice:  "mend the link, or have the subnet manager route without it; a routing file must be computed anew",
			Message: fmt.Sprintf("%s, as they are routed to %s, with no link", f.lostPaths(lost), listed(b.ports)),
			Figures: pathFigures(lost),
		}
		if b.node != nil {
			finding.Message += " to " + b.node.String()
		}
		found = append(found, finding)
	}
	faults = slices.DeleteFunc(faults, func(fault *lft.Fault) bool {
		return fault.Kind == lft.ForwardingLoop || downPortOf(fault) != nil
	})
	atNode, toDest := map[*smp.Node]int{}, map[*smp.Port]int{}
	for _, fault := range faults {
		atNode[fault.Node]++
		toDest[fault.Dest]++
	}
	blame := func(fault *lft.Fault) *smp.Port {
		if fault.Dest != nil && toDest[fault.Dest] > max(atNode[fault.Node], fault.Dest.LMC().Count()) {
			return fault.Dest
		}
		return firstPorts([]*smp.Node{fault.Node})[0]
	}
	for _, group := range lists.Group(faults, blame) {
		found = append(found, Finding{
			Severity: Error, Port: blame(group[0]), Advice: reroute, Figures: pathFigures(group),
			Message: fmt.Sprintf("%s; for one, %v", f.lostPaths(group), group[0]),
		})
	}
	return found, err
}

func forwardingLoops(f *Facts) (found []Finding, _ error) {
	faults, err := f.ownFaults()
	faults = slices.DeleteFunc(faults, func(fault *lft.Fault) bool { return len(fault.Loop) == 0 })
	first := func(fault *lft.Fault) *smp.Port { return slices.MinFunc(fault.Loop, comparePorts) }
	for _, group := range lists.Group(faults, first) {
		loop := group[0].Loop
		found = append(found, Finding{
			Severity: Error, Port: first(group[0]), Others: without(loop, first(group[0])), Advice: reroute,
			Message: fmt.Sprintf("%s, as packets for LID %d go round by %s", f.lostPaths(group), group[0].LID, listed(loop)),
			Figures: pathFigures(group),
		})
	}
	return found, err
}

func countPaths(faults []*lft.Fault) (paths int) {
	for _, fault := range faults {
		paths += fault.Paths
	}
	return paths
}

func pathFigures(faults []*lft.Fault) Figures {
	return Figures{"paths": float64(countPaths(faults)), "lid": float64(faults[0].LID)}
}

// lostPaths returns the form "12 paths do not arrive".
func (f *Facts) lostPaths(faults []*lft.Fault) string {
	text := words.Count(countPaths(faults), "path does", "paths do") + " not arrive"
	if len(f.Routing.Faults) >= lft.MaxFaults {
		return "at least " + text
	}
	return text
}

func creditLoops(f *Facts) (found []Finding, _ error) {
	if f.Routing == nil {
		return nil, errNoTables
	}
	// A forwarding loop also shows as a credit loop, and is reported only as the former.
	looping := map[*smp.Port]bool{}
	for _, fault := range f.Routing.Faults {
		for _, port := range fault.Loop {
			looping[port] = true
		}
	}
	for _, loop := range f.Routing.CreditLoops {
		finding := creditLoop(loop)
		if looping[finding.Port] || slices.ContainsFunc(finding.Others, func(p *smp.Port) bool { return looping[p] }) {
			continue
		}
		finding.Severity = Error
		finding.Advice = "route free of credit loops: with ibkit route compute and opensm -R file, or with updn, ftree or nue"
		found = append(found, finding)
	}
	return found, nil
}

func creditLoop(loop lft.CreditLoop) Finding {
	ports := lists.Map(loop, func(c lft.Channel) *smp.Port { return c.Port })
	return Finding{
		Port: ports[0], Others: ports[1:], Figures: Figures{"links": float64(len(ports)), "vl": float64(loop[0].VL)},
		Message: fmt.Sprintf("under load %d links can wait for each other for good, on VL %d: %s", len(ports), loop[0].VL,
			listed(ports)),
	}
}
