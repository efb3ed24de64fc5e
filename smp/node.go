package smp

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
)

// Node is a switch, a host's adapter or a router. Make one with [NewNode].
type Node struct {
	Type         NodeType
	GUID         ibmad.GUID
	SystemGUID   ibmad.GUID // shared by the nodes of one chassis
	VendorID     uint32
	DeviceID     uint16
	Revision     uint32
	PartitionCap uint16

	// Description is what the node calls itself, and Alias what you call it, as
	// in a node name map. [Node.Name] picks one and makes it safe to print.
	Description Description
	Alias       string

	// Switch is zero unless the node is a switch.
	Switch SwitchInfo

	ports []*Port // by number; nil where a port is not known
}

// NewNode returns the node that info describes. A switch has all its ports at
// once. Any other node gets each port from [Node.AddPort].
func NewNode(info NodeInfo) *Node {
	n := &Node{
		Type: info.Type, GUID: info.NodeGUID, SystemGUID: info.SystemGUID, VendorID: info.VendorID,
		DeviceID: info.DeviceID, Revision: info.Revision, PartitionCap: info.PartitionCap,
		ports: make([]*Port, int(min(info.NumPorts, ibmad.MaxPortNum))+1),
	}
	if n.Type == Switch {
		ports := make([]Port, len(n.ports))
		for i := range ports {
			ports[i].Node, ports[i].Num, ports[i].GUID = n, ibmad.PortNum(i), info.PortGUID
			n.ports[i] = &ports[i]
		}
	}
	return n
}

// NumPorts returns the number of the node's last port.
func (n *Node) NumPorts() ibmad.PortNum { return ibmad.PortNum(max(len(n.ports)-1, 0)) }

// Port returns a port by its number, or nil. Of a host, only the ports that are
// cabled into this subnet are known.
func (n *Node) Port(num ibmad.PortNum) *Port {
	if int(num) >= len(n.ports) {
		return nil
	}
	return n.ports[num]
}

// AddPort returns the port with this number, and first adds it, with this GUID,
// if it is not known. It returns nil if the node can have no such port.
func (n *Node) AddPort(num ibmad.PortNum, guid ibmad.GUID) *Port {
	if n.Port(num) == nil && num != 0 && num <= n.NumPorts() {
		n.ports[num] = &Port{Node: n, Num: num, GUID: guid}
	}
	return n.Port(num)
}

// Ports yields the known ports in order, a switch's port 0 too.
func (n *Node) Ports() iter.Seq[*Port] {
	return func(yield func(*Port) bool) {
		for _, p := range n.ports {
			if p != nil && !yield(p) {
				return
			}
		}
	}
}

// Neighbors yields each node that this one has a cable to, once, in the order
// of the ports.
func (n *Node) Neighbors() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		var seen []*Node
		for p := range n.Ports() {
			if p.Peer == nil || slices.Contains(seen, p.Peer.Node) {
				continue
			}
			if seen = append(seen, p.Peer.Node); !yield(p.Peer.Node) {
				return
			}
		}
	}
}

// Name returns the alias, or else the description, or else the GUID, with
// anything that is not printable turned into spaces.
func (n *Node) Name() string {
	switch {
	case n == nil:
		return "none"
	case n.Alias != "":
		return words.Printable(n.Alias)
	case n.Description != "":
		return n.Description.String()
	}
	return n.GUID.String()
}

// String returns the node's name for a message. That is its [Node.Name], except that a
// managed switch has its [Node.ShortName].
func (n *Node) String() string {
	if n != nil && n.Type == Switch {
		return n.ShortName()
	}
	return n.Name()
}

// Port is one port of a [Node].
type Port struct {
	Node *Node
	Num  ibmad.PortNum
	GUID ibmad.GUID // the ports of a switch share one
	Peer *Port      // the other end of the cable, or nil

	// Info is as much of the port's PortInfo as the source of the subnet had.
	Info PortInfo
	// Mellanox is nil unless it was needed to tell FDR10 from QDR.
	Mellanox *MellanoxPortInfo

	// Of an end port: how discovery reached it, and its M_Key.
	route  ibmad.Route
	routed bool
	key    *ibmad.Key // a pointer, since fmt would show the value of an unexported field
}

// Connect records a cable between two ports, as a link that is up. If the
// ports' states are not yet known, it makes them active. It sends nothing.
func Connect(a, b *Port) {
	a.Peer, b.Peer = b, a
	for _, info := range [...]*PortInfo{&a.Info, &b.Info} {
		if info.PhysState = PhysLinkUp; info.State <= StateDown {
			info.State = StateActive
		}
	}
}

func (p *Port) onSwitch() bool { return p.Node != nil && p.Node.Type == Switch }

// EndPort returns the port that holds p's LID and its management agents: port 0
// of a switch, and otherwise p itself.
func (p *Port) EndPort() *Port {
	if p.onSwitch() {
		return p.Node.ports[0]
	}
	return p
}

// IsEndPort reports whether p can have a LID of its own.
func (p *Port) IsEndPort() bool { return p.Num == 0 || !p.onSwitch() }

// FirstPlane returns the port that stands for p's [Port.EndPort] in a [Subnet]'s
// indexes. That is the end port itself, except on a multi-plane adapter, as for
// XDR, where several physical ports share one GUID and one LID: then it is the
// first of them.
func (p *Port) FirstPlane() *Port {
	if p.onSwitch() || p.GUID == 0 {
		return p.EndPort()
	}
	for plane := range p.Node.Ports() {
		if plane.GUID == p.GUID && plane.Info.LID == p.Info.LID {
			return plane
		}
	}
	return p
}

// LID returns the base LID of the port's [Port.EndPort]. Check it with
// [ibmad.LID.IsUnicast]: without a subnet manager there is none.
func (p *Port) LID() ibmad.LID { return p.EndPort().Info.LID }

// LMC returns the LMC of the port's [Port.EndPort].
func (p *Port) LMC() ibmad.LMC { return p.EndPort().Info.LMC }

// LIDs yields each LID of the port's [Port.EndPort], the base LID first.
func (p *Port) LIDs() iter.Seq[ibmad.LID] {
	return func(yield func(ibmad.LID) bool) {
		base := p.LID()
		for i := range ibmad.LID(min(p.LMC(), ibmad.MaxLMC).Count()) {
			if !(base + i).IsUnicast() || !base.IsUnicast() || !yield(base+i) {
				return
			}
		}
	}
}

// Address returns where to send SMPs about this port, with the M_Key: along the
// route by which it was discovered, or else to its LID.
func (p *Port) Address() Address {
	end := p.EndPort()
	to := ByLID(end.Info.LID)
	if end.routed {
		to = ByRoute(end.route)
	}
	if end.key != nil {
		to.Key = *end.key
	}
	return to
}

func (p *Port) setKey(keys Keys) {
	if p.key = nil; keys.Of(p.GUID) != 0 {
		p.key = new(keys.Of(p.GUID))
	}
}

// NodeInfo returns what the node answers to a request that enters by this port.
func (p *Port) NodeInfo() NodeInfo {
	n := cmp.Or(p.Node, &Node{})
	return NodeInfo{
		BaseVersion: 1, ClassVersion: 1, Type: n.Type, NumPorts: n.NumPorts(), SystemGUID: n.SystemGUID,
		NodeGUID: n.GUID, PortGUID: p.GUID, PartitionCap: n.PartitionCap, DeviceID: n.DeviceID,
		Revision: n.Revision, LocalPort: p.Num, VendorID: n.VendorID,
	}
}

// String returns the node's name and the port's number, as in "leaf-1[7]". For
// a nil port, such as a missing peer, it returns "none".
func (p *Port) String() string {
	if p == nil {
		return "none"
	}
	return fmt.Sprintf("%v[%d]", p.Node, p.Num)
}
