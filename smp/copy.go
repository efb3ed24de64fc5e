package smp

import "slices"

// Without returns a copy of the subnet as if some parts were gone. Port 0 of a
// switch stands for the whole switch, and any other port for its cable. A host that
// loses its last cable goes too. What is cut off from the rest stays in the copy.
//
// The ports may be of any discovery. The copy keeps the LIDs and the directed routes,
// even those that are broken in it.
func (s *Subnet) Without(ports ...*Port) (*Subnet, error) {
	if s == nil {
		return nil, ErrNoSubnet
	}
	c := s.copyNodes()
	var cables []*Port
	gone := map[*Node]bool{}
	for _, given := range ports {
		original, err := s.Own(given)
		switch p := c.port(original); {
		case err != nil:
			return nil, err
		case p.Num != 0 && original.Peer == nil:
			return nil, original.Errorf("it has no cable")
		case p.Num == 0:
			cables, gone[p.Node] = slices.AppendSeq(cables, p.Node.Ports()), true
		default:
			cables = append(cables, p)
		}
	}
	for _, p := range cables {
		if p.Peer == nil {
			continue
		}
		for _, end := range [...]*Port{p, p.Peer} {
			end.Peer, end.Info.State, end.Info.PhysState = nil, StateDown, PhysPolling
			if n := end.Node; n.Type != Switch { // discovery knows only the ports of a host that are cabled
				n.ports[end.Num] = nil
				gone[n] = len(slices.Collect(n.Neighbors())) == 0
			}
		}
	}
	return c.subnet(gone), nil
}

// copies holds a copy of each node of a subnet. The copies are changed, and then become
// a new subnet.
type copies struct {
	from *Subnet
	of   map[*Node]*Node
	all  []*Node // in the order of the subnet
}

// copyNodes allocates all ports at once and goes over them once, because a watch calls
// it for each change.
func (s *Subnet) copyNodes() copies {
	count := 0
	for _, n := range s.Nodes {
		count += len(n.ports)
	}
	c := copies{s, make(map[*Node]*Node, len(s.Nodes)), make([]*Node, len(s.Nodes))}
	nodes, slots := make([]Node, len(s.Nodes)), make([]*Port, count)
	ports := make([]Port, 0, count)
	for i, original := range s.Nodes {
		n, size := &nodes[i], len(original.ports)
		*n, c.of[original], c.all[i] = *original, n, n
		n.ports, slots = slots[:size:size], slots[size:]
		for num, from := range original.ports {
			if from == nil {
				continue
			}
			ports = append(ports, *from)
			p := &ports[len(ports)-1]
			p.Node, n.ports[num] = n, p
			if p.Peer = c.port(from.Peer); p.Peer != nil { // otherwise the other end is copied later, and joins the two
				p.Peer.Peer = p
			}
		}
	}
	return c
}

// port returns the copy of a port, or nil.
func (c copies) port(p *Port) *Port {
	if p == nil {
		return nil
	} else if n := c.of[p.Node]; n != nil {
		return n.Port(p.Num)
	}
	return nil
}

func (c copies) subnet(gone map[*Node]bool) *Subnet {
	s := NewSubnet(slices.DeleteFunc(c.all, func(n *Node) bool { return gone[n] }))
	s.Seen, s.LMCUnknown = c.from.Seen, c.from.LMCUnknown
	if origin := c.port(c.from.Origin); origin != nil && !gone[origin.Node] {
		s.Origin = origin
	}
	return s
}
