package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// places has the labels that say where each node is: its host, rail and level.
type places struct {
	subnet *smp.Subnet // that the labels are from
	labels map[ibmad.GUID]string
}

// update refreshes the labels from a sweep. A node that has left the subnet keeps its
// labels, so that an alert can still name its host.
func (p *places) update(s *pma.Snapshot) {
	if s.Subnet == p.subnet {
		return
	}
	levels, rails := s.Subnet.Levels(), s.Subnet.RailNumbers()
	labels := make(map[ibmad.GUID]string, len(s.Subnet.Nodes))
	for i := range s.Ports {
		guid := s.Ports[i].Port.Node.GUID
		labels[guid] = p.labels[guid]
	}
	for _, n := range s.Subnet.Nodes {
		var place string
		if host := n.HostName(); host != "" {
			place += label("host", host)
		}
		if on := railsOf(n, rails); len(on) > 0 {
			place += label("rail", strings.Join(lists.Map(on, strconv.Itoa), ","))
		}
		if level := levels.Of(n); level >= 0 {
			place += label("level", strconv.Itoa(level))
		}
		labels[n.GUID] = place
	}
	p.subnet, p.labels = s.Subnet, labels
}

// railsOf returns the rails of an adapter's ports, or the rail of a leaf that serves only one.
func railsOf(n *smp.Node, rails map[*smp.Port]int) (on []int) {
	for port := range n.Ports() {
		if n.Type == smp.Switch {
			port = port.Peer
		}
		if rail, ok := rails[port]; ok && !slices.Contains(on, rail) {
			on = append(on, rail)
		}
	}
	if n.Type == smp.Switch && len(on) > 1 {
		return nil
	}
	return on
}
