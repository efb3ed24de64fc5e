package sa

import (
	"errors"
	"fmt"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// tables is the records that make a subnet, or a part of one.
type tables struct {
	nodes     []NodeRecord
	ports     []PortInfoRecord
	switches  []SwitchInfoRecord
	links     []LinkRecord
	withLinks bool // links were asked for, so a missing link is an error
}

// subnet returns the graph, with the end port at this LID as its origin. A partial error lists the
// nodes and ports that the tables do not describe in full.
func (t *tables) subnet(op string, origin ibmad.LID) (*smp.Subnet, error) {
	b := newBuilder()
	b.addNodes(t.nodes)
	b.addPorts(t.ports)
	b.addSwitches(t.switches)
	b.addLinks(t.links)
	b.findUnread(t.withLinks)
	if b.byLID[origin] == nil {
		return nil, fmt.Errorf("%s: it does not list the port to start from, LID %d", op, origin)
	}
	subnet := smp.NewSubnetFrom(b.byLID[origin], b.nodes)
	subnet.Seen = time.Now()
	if conflicts, ok := errors.AsType[*smp.PartialError](subnet.Conflicts()); ok {
		b.unread = append(b.unread, conflicts.Nodes...)
	}
	return subnet, smp.Partial(op, b.unread)
}

// builder joins the SA's tables into a graph. The tables name a port by the LID
// of its end port and by its number.
type builder struct {
	nodes     []*smp.Node
	byLID     map[ibmad.LID]*smp.Port // end ports; nil for a LID that several have
	described map[*smp.Port]bool      // the ports that had a PortInfoRecord
	unread    []*smp.NodeError
}

func newBuilder() *builder {
	return &builder{byLID: map[ibmad.LID]*smp.Port{}, described: map[*smp.Port]bool{}}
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
			b.unread = append(b.unread, (&smp.Port{Node: node, Num: num}).Errorf("the node has %d ports", node.NumPorts()))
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
			if near.Info.State <= smp.StateDown { // else findUnread reports it
				b.unread = append(b.unread, near.Errorf("its link leads to LID %d, which the SA does not list", r.ToLID))
			}
		case near.Peer != nil || far.Peer != nil || near == far || near.Num == 0 || far.Num == 0:
			b.unread = append(b.unread, near.Errorf("the SA's link from it to %v contradicts another record", far))
		default:
			smp.Connect(near, far)
		}
	}
}

// findUnread notes each port whose records are missing from a table.
func (b *builder) findUnread(withLinks bool) {
	for _, node := range b.nodes {
		for port := range node.Ports() {
			switch {
			case port.IsEndPort() && !port.LID().IsUnicast():
				b.unread = append(b.unread, port.Errorf("%w", ibmad.ErrNoLID))
			case !b.described[port] && (port.IsEndPort() || port.Peer != nil):
				b.unread = append(b.unread, port.Errorf("the SA has no PortInfo for it"))
			case port.Num == 0 && node.Switch == smp.SwitchInfo{}:
				b.unread = append(b.unread, port.Errorf("the SA has no SwitchInfo for it"))
			case withLinks && port.Num != 0 && port.Peer == nil && port.Info.State > smp.StateDown:
				b.unread = append(b.unread, port.Errorf("its link is up, but the SA does not show the other end"))
			}
		}
	}
}
