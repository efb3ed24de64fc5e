package health

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/smp"
)

// isInactive reports whether a port's link is up but carries no data.
func isInactive(p *smp.Port) bool {
	waits := func(p *smp.Port) bool { return p.Info.State == smp.StateInit || p.Info.State == smp.StateArmed }
	return p.Peer != nil && (waits(p) || waits(p.Peer))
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

func inactiveLinks(f *Facts) (found []Finding, _ error) {
	const advice = "look in the subnet manager's log for why it does not set it up, and have it sweep"
	if f.unmanaged() {
		return nil, errNoManager
	}
	// A switch with no active link at all is one cause.
	covered := f.unsoundNodes()
	for sw := range f.Subnet.Switches() {
		if cabled := inactiveCables(sw); len(cabled) > 1 && !covered[sw] {
			covered[sw] = true
			found = append(found, Finding{Severity: Error, Node: sw, Others: cabled, Message: fmt.Sprintf("its %d links are up, but none is active", len(cabled)), Advice: advice})
		}
	}
	for c := range f.Subnet.Cables() {
		if isInactive(c.A) && !covered[c.A.Node] && !covered[c.B.Node] {
			message := fmt.Sprintf("the link is up, but its state is %v, so it carries no data", min(c.A.Info.State, c.B.Info.State))
			found = append(found, Finding{Severity: Error, Port: c.A, Message: message, Advice: advice})
		}
	}
	for end := range f.Subnet.EndPorts() {
		isActive := end.Info.State == smp.StateActive && end.Peer != nil && !isInactive(end) && !covered[end.Peer.Node] || end.Num == 0
		if isActive && !end.LID().IsUnicast() && end.FirstPlane() == end && !covered[end.Node] && inactiveCables(end.Node) == nil {
			found = append(found, Finding{Severity: Error, Port: end, Message: "it has no LID, so nothing can be sent to it", Advice: advice})
		}
	}
	return found, nil
}

// downLinks warns of a cable that is plugged in and cannot make a link. Those that only
// find nothing at the other end, as when a host is switched off, share one note.
func downLinks(f *Facts) (found []Finding, _ error) {
	var alone []*smp.Port
	told := 0
	for port, facts := range f.devicePorts() {
		if facts.Status == nil || !isDown(port) {
			continue
		}
		told++
		switch code := facts.Status.Code; {
		case code == mlx.StatusOK || code == mlx.StatusDisabled || code == mlx.StatusNotKnown || code == mlx.StatusUnplugged:
		case isCableFault(code):
			found = append(found, Finding{Severity: Warning, Port: port, Message: "a cable is plugged in, but the link is down: " + facts.Status.String(), Advice: mendCable})
		default:
			alone = append(alone, port)
		}
	}
	// A file may leave out the ports that are down.
	if told == 0 && (f.Subnet.Seen.IsZero() || slices.ContainsFunc(slices.Collect(f.Subnet.Ports()), isDown)) {
		return nil, errors.New("no port tells why its link is down")
	}
	if len(alone) > 0 {
		found = append(found, Finding{
			Port: alone[0], Others: alone[1:], Advice: "nothing, if the other end is switched off or not in use",
			Message: fmt.Sprintf("%s a cable and no link: %s", words.Count(len(alone), "port has", "ports have"), listed(alone)),
		})
	}
	return found, nil
}

// isDown reports whether a port has no link, and was not told to have none.
func isDown(p *smp.Port) bool {
	return p.Num != 0 && p.Info.State == smp.StateDown && p.Info.PhysState != smp.PhysDisabled
}

// isCableFault reports whether a link fails in training or in its signal, or has a module that is refused or broken.
func isCableFault(code mlx.StatusCode) bool {
	const firstOfTraining, lastOfCables, lastOfModules = 5, 32, 1032
	return firstOfTraining <= code && code <= lastOfCables || mlx.StatusUnplugged < code && code <= lastOfModules
}

// slowLinks warns of the cables that are slower than their like. Where most are so,
// that is how the fabric was built, and they share one note.
func slowLinks(f *Facts) (found []Finding, _ error) {
	capable, all := map[smp.Link]int{}, 0
	for c := range f.Subnet.Cables() {
		capable[c.BestLink()]++
		all++
	}
	supportKnown := f.Gaps[TopicPorts] == nil
	for _, cables := range lists.Group(f.Subnet.SlowCables(), func(c smp.Cable) [2]smp.Link { return [2]smp.Link{c.Link(), c.BestLink()} }) {
		link, best := cables[0].Link(), cables[0].BestLink()
		ports := lists.Map(cables, func(c smp.Cable) *smp.Port { return c.A })
		comparison, isRare := "below most others", len(ports) <= max(1, all/20)
		if link.Compare(best) < 0 {
			comparison, isRare = fmt.Sprintf("though both ends support %v", best), 2*len(ports) <= capable[best]
		} else if supportKnown {
			continue // an older device, at its best
		}
		if !isRare {
			found = append(found, Finding{
				Port: ports[0], Others: ports[1:], Advice: "nothing, if the cables or the ports' settings allow no more",
				Message: fmt.Sprintf("%s at %v, %s", words.Count(len(ports), "link runs", "links run"), link, comparison),
			})
			continue
		}
		for _, port := range ports {
			found = append(found, Finding{
				Severity: Warning, Port: port, Message: fmt.Sprintf("it runs at %v, %s", link, comparison),
				Advice: "reseat both plugs and reset the port; if it stays slow, replace the cable",
			})
		}
	}
	if !supportKnown {
		return found, incomplete(errors.New("the file does not say what ports support, so links were only compared with each other"))
	}
	return found, nil
}
