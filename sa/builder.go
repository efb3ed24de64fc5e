package sa

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// builder joins the SA's tables into a graph. They name a port by the LID of its
// end port and by its number.
type builder struct {
	nodes     []*smp.Node
	byLID     map[ibmad.LID]*smp.Port // end ports; nil for a LID that several have
	described map[*smp.Port]bool      // the ports that had a PortInfoRecord
	holes     []*smp.NodeError
}

func (b *builder) addNodes(records []NodeRecord) {
	byGUID := make(map[ibmad.GUID]*smp.Node, len(records))
	for i := range records {
		r := &records[i]
		num := r.LocalPort
		if r.Type == smp.Switch {
			num = 0
		}
		// A second node with the same GUID stays a node of its own, for NewSubnet to report.
		node := byGUID[r.NodeGUID]
		if node == nil || node.Type != r.Type || node.Port(num) != nil {
			node = smp.NewNode(r.NodeInfo)
			node.Description = r.Description
			b.nodes, byGUID[r.NodeGUID] = append(b.nodes, node), node
		}
		port := node.AddPort(num, r.PortGUID)
		if port == nil {
			b.holes = append(b.holes, (&smp.Port{Node: node, Num: num}).Errorf("the node has %d ports", node.NumPorts()))
			continue
		}
		port.Info.LID = r.LID
		if _, taken := b.byLID[r.LID]; taken || !r.LID.IsUnicast() {
			port = nil
		}
		b.byLID[r.LID] = port
	}
}

// port returns the port that a record names, or nil.
func (b *builder) port(lid ibmad.LID, num ibmad.PortNum) *smp.Port {
	end := b.byLID[lid]
	switch {
	case end == nil:
		return nil
	case end.Node.Type == smp.Switch:
		return end.Node.Port(num)
	}
	return end // a host's port number is reserved in some records
}

func (b *builder) addPorts(records []PortInfoRecord) {
	for i := range records {
		if port := b.port(records[i].EndPortLID, records[i].Port); port != nil {
			port.Info, b.described[port] = records[i].PortInfo, true
		}
	}
}

func (b *builder) addSwitches(records []SwitchInfoRecord) {
	for i := range records {
		if port := b.byLID[records[i].LID]; port != nil && port.Node.Type == smp.Switch {
			port.Node.Switch = records[i].SwitchInfo
		}
	}
}

func (b *builder) addLinks(records []LinkRecord) {
	for _, r := range records {
		near, far := b.port(r.FromLID, r.FromPort), b.port(r.ToLID, r.ToPort)
		switch {
		case near == nil || near.Peer == far && far != nil:
		case far == nil:
			if near.Info.State <= smp.StateDown { // else findHoles reports it
				b.holes = append(b.holes, near.Errorf("its link leads to LID %d, which the SA does not list", r.ToLID))
			}
		case near.Peer != nil || far.Peer != nil || near == far || near.Num == 0 || far.Num == 0:
			b.holes = append(b.holes, near.Errorf("the SA's link from it to %v contradicts another record", far))
		default:
			smp.Connect(near, far)
		}
	}
}

// findHoles reports what one table promises and another lacks.
func (b *builder) findHoles() {
	for _, node := range b.nodes {
		for port := range node.Ports() {
			switch {
			case port.IsEndPort() && !port.LID().IsUnicast():
				b.holes = append(b.holes, port.Errorf("%w", ibmad.ErrNoLID))
			case !b.described[port] && (port.IsEndPort() || port.Peer != nil):
				b.holes = append(b.holes, port.Errorf("the SA has no PortInfo for it"))
			case port.Num == 0 && node.Switch == smp.SwitchInfo{}:
				b.holes = append(b.holes, port.Errorf("the SA has no SwitchInfo for it"))
			case port.Num != 0 && port.Peer == nil && port.Info.State > smp.StateDown:
				b.holes = append(b.holes, port.Errorf("its link is up, but the SA does not show the other end"))
			}
		}
	}
}

// nearestFirst orders nodes by their distance from the origin, and then by port
// number. Those that no cable leads to come last.
func nearestFirst(nodes []*smp.Node, origin *smp.Node) []*smp.Node {
	ordered := make([]*smp.Node, 0, len(nodes))
	seen := make(map[*smp.Node]bool, len(nodes))
	add := func(node *smp.Node) {
		if !seen[node] {
			ordered, seen[node] = append(ordered, node), true
		}
	}
	add(origin)
	for next := 0; next != len(ordered); next++ { // it grows meanwhile
		for port := range ordered[next].Ports() {
			if port.Peer != nil {
				add(port.Peer.Node)
			}
		}
	}
	for _, node := range nodes {
		add(node)
	}
	return ordered
}
