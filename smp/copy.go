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

// copies holds a copy of each node of a subnet, to change and make a new one of.
type copies struct {
	from *Subnet
	of   map[*Node]*Node
}

func (s *Subnet) copyNodes() copies {
	c := copies{s, make(map[*Node]*Node, len(s.Nodes))}
	for _, original := range s.Nodes {
		n := new(*original)
		n.ports = make([]*Port, len(original.ports))
		for p := range original.Ports() {
			n.ports[p.Num] = new(*p)
			n.ports[p.Num].Node = n
		}
		c.of[original] = n
	}
	for _, n := range c.of {
		for p := range n.Ports() {
			p.Peer = c.port(p.Peer)
		}
	}
	return c
}

// port returns the copy of a port, or nil.
func (c copies) port(p *Port) *Port {
	if p == nil || c.of[p.Node] == nil {
		return nil
	}
	return c.of[p.Node].Port(p.Num)
}

func (c copies) subnet(gone map[*Node]bool) *Subnet {
	var nodes []*Node
	for _, original := range c.from.Nodes {
		if n := c.of[original]; !gone[n] {
			nodes = append(nodes, n)
		}
	}
	s := NewSubnet(nodes)
	s.Seen, s.LMCUnknown = c.from.Seen, c.from.LMCUnknown
	if origin := c.port(c.from.Origin); origin != nil && !gone[origin.Node] {
		s.Origin = origin
	}
	return s
}
