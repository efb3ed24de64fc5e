package health

import (
	"fmt"
	"strings"

	"github.com/ibkit/ibkit/smp"
)

func rails(f *Facts) (found []Finding, _ error) {
	for _, fault := range f.Subnet.RailFaults() {
		first := fault.Strays[0]
		finding := Finding{
			Port:    first.Port,
			Figures: Figures{"cables": float64(len(fault.Strays)), "usual_hosts": float64(first.Peers)},
		}
		for _, stray := range fault.Strays[1:] {
			finding.Others = append(finding.Others, stray.Port)
		}
		if fault.Crossed {
			finding.Message, finding.Advice = crossedCables(first.Port, fault.Strays[1].Port)
		} else {
			finding.Message, finding.Advice = strayCables(fault.Strays)
		}
		if fault.Likely {
			finding.Severity = Warning
		}
		found = append(found, finding)
	}
	return found, unnamedAdapters(f.Subnet)
}

func crossedCables(a, b *smp.Port) (message, advice string) {
	hostA, hostB := a.Node.HostName(), b.Node.HostName()
	advice = fmt.Sprintf("swap the plugs in %v and %v", a.Peer, b.Peer)
	if hostA != hostB {
		return fmt.Sprintf("%s of %s and %s of %s are on each other's leaves",
			deviceOf(a), hostA, deviceOf(b), hostB), advice
	}
	return fmt.Sprintf("%s and %s of %s are on each other's leaves", deviceOf(a), deviceOf(b), hostA),
		advice + ", or the two at the host"
}

func strayCables(strays []smp.StrayPort) (message, advice string) {
	var where, moves []string
	for _, s := range strays {
		where = append(where, fmt.Sprintf("%s is on %v, where %d similar hosts have %s",
			deviceOf(s.Port), s.Port.Peer.Node, s.Peers, deviceOf(s.Like)))
		to := "a leaf of its own rail"
		if s.Leaf != nil {
			to = s.Leaf.String()
		}
		moves = append(moves, fmt.Sprintf("from %v to %s", s.Port.Peer, to))
	}
	return strings.Join(where, "; "), "move the plug " + strings.Join(moves, ", and ")
}
