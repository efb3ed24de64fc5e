package qos

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/smp"
)

// members is the ports of a group, besides those whose GUIDs the group lists.
type members struct {
	ports      map[ibmad.GUID]bool
	types      map[smp.NodeType]bool
	partitions map[*partition]bool
	pkeys      spanSet
	// unknown is the line of a member that may stand for further ports, or 0.
	unknown int
}

var nodeTypes = map[string][]smp.NodeType{
	"CA": {smp.CA}, "SWITCH": {smp.Switch}, "ROUTER": {smp.Router}, "ALL": {smp.CA, smp.Switch, smp.Router},
}

// has reports whether a port is known to be in a group.
func (c *checker) has(g *portGroup, port *smp.Port) bool {
	m := c.members[g]
	if g.guidSet.has(uint64(port.GUID)) || m.ports[port.GUID] || m.types[port.Node.Type] {
		return true
	}
	return slices.ContainsFunc(c.partitions.keys, func(key ibmad.PKey) bool {
		p := c.partitions.byKey[key]
		return (m.partitions[p] || m.pkeys.has(uint64(key))) &&
			(c.partitions.tables == nil || p.members[port.GUID] != smp.NotMember)
	})
}

// portIndex finds the ports of a subnet as a policy names them.
type portIndex struct {
	guids         []ibmad.GUID // of the end ports, in rising order
	byDescription map[string][]*smp.Node
}

func newPortIndex(subnet *smp.Subnet) *portIndex {
	index := &portIndex{byDescription: map[string][]*smp.Node{}}
	for port := range subnet.EndPorts() {
		index.guids = append(index.guids, port.GUID)
	}
	slices.Sort(index.guids)
	for _, nodes := range lists.Group(subnet.Nodes, func(n *smp.Node) smp.Description { return n.Description }) {
		// Of several nodes with one description, OpenSM takes the first in the order of
		// their byte-swapped GUIDs.
		slices.SortFunc(nodes, func(a, b *smp.Node) int {
			return cmp.Compare(bits.ReverseBytes64(uint64(a.GUID)), bits.ReverseBytes64(uint64(b.GUID)))
		})
		index.byDescription[string(nodes[0].Description)] = nodes
	}
	return index
}

// findMembers works out who is in each group, and finds the members that stand for no port.
func (c *checker) findMembers() {
	var index *portIndex
	if c.subnet != nil {
		index = newPortIndex(c.subnet)
	}
	c.members = map[*portGroup]*members{}
	for _, g := range c.policy.groups {
		m := &members{ports: map[ibmad.GUID]bool{}, types: map[smp.NodeType]bool{}, partitions: map[*partition]bool{}}
		c.members[g] = m
		c.addPartitions(g, m)
		if index == nil {
			continue
		}
		c.addNodeTypes(g, m)
		for _, s := range g.guids {
			c.checkGUIDs(s, index)
		}
		for _, n := range g.portNames {
			if port := c.findPort(n, index); port != nil {
				m.ports[port.GUID] = true
			}
		}
	}
}

func (c *checker) addNodeTypes(g *portGroup, m *members) {
	for _, n := range g.nodeTypes {
		for _, kind := range nodeTypes[n.text] {
			m.types[kind] = true
		}
		if n.text == "SELF" && c.manager != nil {
			m.ports[c.manager.GUID] = true
		} else if n.text == "SELF" {
			m.unknown = n.line
		}
	}
}

func (c *checker) addPartitions(g *portGroup, m *members) {
	ps := &c.partitions
	m.pkeys = newSpanSet(g.pkeys)
	for _, s := range g.pkeys {
		if !ps.complete {
			m.unknown = s.line
		} else if ps.lacks(s) {
			c.unmatched(s.line, says("no partition has the P_Key %s, so it adds no port to the group", s.format(pkeyVerb)).
				so("Mend the P_Key, or add the partition to partitions.conf."))
		}
	}
	for _, n := range g.partNames {
		switch p := ps.byName[n.text]; {
		case p != nil && n.text != "":
			m.partitions[p] = true
		case n.squeezed(): // the dropped spaces have been reported already
		case ps.named || ps.complete && len(ps.keys) == 1:
			c.unmatched(n.line, says("there is no partition called %.60q, so it adds no port to the group", n.text).
				so("Write the name as partitions.conf has it, in the same case. The partition 0x7fff is always called Default."))
		default:
			m.unknown = n.line
			c.add(Unchecked, Note, n.line, says("it is not known whether there is a partition called %.60q", n.text).
				so("Give the partitions.conf (--partitions)."))
		}
	}
}

func (c *checker) checkGUIDs(s span, index *portIndex) {
	if len(among(s, index.guids)) > 0 {
		return
	}
	r := says("no port of the subnet has the GUID %s", s.format(guidVerb)).
		so("Mend the GUID. If the port is only down, OpenSM adds it when it comes up.")
	if node := c.subnet.NodeByGUID(ibmad.GUID(s.first)); node != nil {
		for port := range node.Ports() {
			r = says("%v is the GUID of the node %v and of none of its ports, so it matches nothing", node.GUID, node).
				so("Write the port's GUID, such as %v.", port.GUID)
			break
		}
	}
	c.unmatched(s.line, r)
}

func (c *checker) findPort(n name, index *portIndex) *smp.Port {
	description, num := splitPortName(n.text)
	nodes := index.byDescription[description]
	if len(nodes) == 0 {
		if !n.squeezed() {
			c.unmatched(n.line, says("no node has the description %.64q, so the name matches nothing", description).
				so("Write the node's whole description, in the same case and in quotes."))
		}
		return nil
	}
	node := nodes[0]
	if len(nodes) > 1 {
		c.misread(n.line, says("%d nodes have the description %.64q, and OpenSM takes only %v", len(nodes),
			description, node.GUID).
			so("Name the ports by port-guid."))
	}
	if num <= uint64(node.NumPorts()) {
		if port := node.Port(ibmad.PortNum(num)); port != nil && (port.Peer != nil || node.Type == smp.Switch) {
			return port
		}
	}
	c.discard(n.line, says("%v has no port %d with a link", node, num).
		so("Mend the number, or name the port by port-guid, which may be down."))
	return nil
}
