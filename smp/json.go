package smp

import (
	"encoding/json"

	"github.com/ibkit/ibkit/ibmad"
)

// The graph has cycles, so only a subnet marshals in full. Nodes and ports are
// short references, which suits the results that point at them.

type nodeRef struct {
	Name string     `json:"name"`
	Type NodeType   `json:"type"`
	GUID ibmad.GUID `json:"guid"`
}

type portRef struct {
	Node     string        `json:"node"`
	NodeGUID ibmad.GUID    `json:"node_guid"`
	Port     ibmad.PortNum `json:"port"`
	PortGUID ibmad.GUID    `json:"port_guid"`
	LID      ibmad.LID     `json:"lid"`
}

type nodeDetail struct {
	nodeRef
	Description string        `json:"description"`
	SystemGUID  ibmad.GUID    `json:"system_guid"`
	VendorID    uint32        `json:"vendor_id"`
	DeviceID    uint16        `json:"device_id"`
	NumPorts    ibmad.PortNum `json:"num_ports"`
	Ports       []portDetail  `json:"ports"`
}

type portDetail struct {
	Port      ibmad.PortNum `json:"port"`
	PortGUID  ibmad.GUID    `json:"port_guid"`
	LID       ibmad.LID     `json:"lid"`
	LMC       ibmad.LMC     `json:"lmc"`
	State     PortState     `json:"state,omitzero"`
	PhysState PhysState     `json:"phys_state,omitzero"`
	Link      Link          `json:"link,omitzero"`
	Gbps      float64       `json:"gbps,omitzero"`
	Peer      *portRef      `json:"peer,omitzero"`
}

func (n *Node) ref() nodeRef { return nodeRef{n.Name(), n.Type, n.GUID} }

func (p *Port) ref() *portRef {
	if p == nil {
		return nil
	}
	return &portRef{p.Node.Name(), p.Node.GUID, p.Num, p.GUID, p.LID()}
}

// MarshalJSON returns a reference to the node: its name, type and guid.
func (n *Node) MarshalJSON() ([]byte, error) { return json.Marshal(n.ref()) }

// MarshalJSON returns a reference to the port: node, node_guid, port, port_guid
// and lid.
func (p *Port) MarshalJSON() ([]byte, error) { return json.Marshal(p.ref()) }

// MarshalJSON returns the origin, and each node with its ports. A port with a
// cable has its link and a reference to its peer. No key is included.
func (s *Subnet) MarshalJSON() ([]byte, error) {
	nodes := make([]nodeDetail, len(s.Nodes))
	for i, n := range s.Nodes {
		ports := make([]portDetail, 0, len(n.ports))
		for p := range n.Ports() {
			port := portDetail{
				Port: p.Num, PortGUID: p.GUID, LID: p.LID(), LMC: p.LMC(),
				State: p.Info.State, PhysState: p.Info.PhysState, Peer: p.Peer.ref(),
			}
			if p.Peer != nil {
				port.Link, port.Gbps = p.Link(), p.Link().Gbps()
			}
			ports = append(ports, port)
		}
		nodes[i] = nodeDetail{n.ref(), n.Description.String(), n.SystemGUID, n.VendorID, n.DeviceID, n.NumPorts(), ports}
	}
	return json.Marshal(struct {
		Origin *portRef     `json:"origin,omitzero"`
		Nodes  []nodeDetail `json:"nodes"`
	}{s.Origin.ref(), nodes})
}

// MarshalJSON returns a reference to the node, the port's number unless it is 0,
// and the cause as text.
func (e *NodeError) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Node  *Node         `json:"node"`
		Port  ibmad.PortNum `json:"port,omitzero"`
		Error string        `json:"error"`
	}{e.Node, e.Port, e.Err.Error()})
}
