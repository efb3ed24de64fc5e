package smp

import (
	"cmp"
	"iter"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// Subnet is a graph of nodes, joined by the [Port.Peer] of their ports. It is a
// snapshot, and safe to read from many goroutines. A nil Subnet is an empty one,
// except that a method with an error returns [ErrNoSubnet].
type Subnet struct {
	// Nodes is in the order of its source. Discovery gives the same order on
	// every run: nearest to the origin first, and then by port number.
	Nodes []*Node

	// Origin is the port from which the subnet was discovered, or nil.
	Origin *Port

	// Seen is when the fabric itself, or its SA, showed these nodes at these LIDs.
	// It is zero for a subnet that came from a file.
	Seen time.Time

	// LMCUnknown is true if the source gives base LIDs but no LMC, as
	// opensm-subnet.lst does. Every port's LMC then reads 0.
	LMCUnknown bool

	byGUID     map[ibmad.GUID]*Node
	byPortGUID map[ibmad.GUID]*Port
	byLID      []*Port
	unindexed  map[*Node]bool // those whose GUID an earlier node has
	conflicts  []*NodeError
	discovery  *discovery // nil unless the subnet was discovered
}

// NewSubnet indexes nodes by their GUIDs and LIDs. After a change to any of
// those, or to the set of nodes, make a new Subnet.
func NewSubnet(nodes []*Node) *Subnet {
	s := &Subnet{
		Nodes:      nodes,
		byGUID:     make(map[ibmad.GUID]*Node, len(nodes)),
		byPortGUID: make(map[ibmad.GUID]*Port, len(nodes)),
		unindexed:  map[*Node]bool{},
	}
	for _, n := range nodes {
		if first := s.byGUID[n.GUID]; first == nil {
			s.byGUID[n.GUID] = n
		} else if s.unindexed[n] = true; n.GUID != 0 {
			s.conflicts = append(s.conflicts, &NodeError{Node: n, Err: duplicateGUID(n.GUID, "%q has it too", first)})
		}
	}
	var disputed []ibmad.LID
	for p := range s.EndPorts() {
		if p.FirstPlane() != p {
			continue
		}
		if first := s.byPortGUID[p.GUID]; first == nil {
			s.byPortGUID[p.GUID] = p
		} else if p.GUID != 0 && (first.Node == p.Node || first.Node.GUID != p.Node.GUID) {
			s.conflicts = append(s.conflicts, p.Errorf("%w", duplicateGUID(p.GUID, "%v has port GUID %v too", first, p.GUID)))
		}
		disputed = append(disputed, s.claimLIDs(p)...)
	}
	for _, lid := range disputed {
		s.byLID[lid] = nil
	}
	return s
}

// NewSubnetFrom is like [NewSubnet], but sets the Origin and orders the nodes as
// [Discover] does. Those that no cable leads to come last, in the order given.
func NewSubnetFrom(origin *Port, nodes []*Node) *Subnet {
	ordered := make([]*Node, 0, len(nodes))
	seen := make(map[*Node]bool, len(nodes))
	add := func(n *Node) {
		if !seen[n] {
			ordered, seen[n] = append(ordered, n), true
		}
	}
	add(origin.Node)
	for next := 0; next != len(ordered); next++ { // it grows meanwhile
		for p := range ordered[next].Ports() {
			if p.Peer != nil {
				add(p.Peer.Node)
			}
		}
	}
	for _, n := range nodes {
		add(n)
	}
	s := NewSubnet(ordered)
	s.Origin = origin
	return s
}

var emptySubnet Subnet

func (s *Subnet) orEmpty() *Subnet { return cmp.Or(s, &emptySubnet) }

// claimLIDs enters p's LIDs in the index, and returns those that were taken.
func (s *Subnet) claimLIDs(p *Port) (taken []ibmad.LID) {
	for lid := range p.LIDs() {
		if missing := int(lid) + 1 - len(s.byLID); missing > 0 {
			s.byLID = append(s.byLID, make([]*Port, missing)...)
		}
		first := s.byLID[lid]
		if first == nil {
			s.byLID[lid] = p
			continue
		}
		if taken == nil {
			conflict := p.Errorf("%w: %v (%v) has LID %d too", ErrDuplicateLID, first, first.Node.GUID, lid)
			s.conflicts = append(s.conflicts, conflict)
		}
		taken = append(taken, lid)
	}
	return taken
}

// Conflicts returns nil, or a [*PartialError] that lists the GUIDs and LIDs that
// more than one node or port has.
func (s *Subnet) Conflicts() error {
	if s == nil {
		return ErrNoSubnet
	}
	return Partial("subnet", s.conflicts)
}

// NodeByGUID returns the node with this node GUID, or nil.
func (s *Subnet) NodeByGUID(guid ibmad.GUID) *Node { return s.orEmpty().byGUID[guid] }

// PortByGUID returns the end port with this port GUID, or nil.
func (s *Subnet) PortByGUID(guid ibmad.GUID) *Port { return s.orEmpty().byPortGUID[guid] }

// PortByLID returns the end port that has this LID, as its base LID or under its
// LMC. It returns nil if no port has it, or more than one. The planes of a port
// count as one: see [Port.FirstPlane].
func (s *Subnet) PortByLID(lid ibmad.LID) *Port {
	if int(lid) >= len(s.orEmpty().byLID) {
		return nil
	}
	return s.byLID[lid]
}

// MaxLID returns the highest LID in use, or 0 if none is.
func (s *Subnet) MaxLID() ibmad.LID { return ibmad.LID(max(len(s.orEmpty().byLID)-1, 0)) }

// Switches yields the nodes that are switches.
func (s *Subnet) Switches() iter.Seq[*Node] {
	return s.nodesThat(func(n *Node) bool { return n.Type == Switch })
}

// Hosts yields the nodes that are channel adapters.
func (s *Subnet) Hosts() iter.Seq[*Node] {
	return s.nodesThat(func(n *Node) bool { return n.Type == CA })
}

func (s *Subnet) nodesThat(fit func(*Node) bool) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, n := range s.orEmpty().Nodes {
			if fit(n) && !yield(n) {
				return
			}
		}
	}
}

// Ports yields every known port of every node.
func (s *Subnet) Ports() iter.Seq[*Port] {
	return func(yield func(*Port) bool) {
		for _, n := range s.orEmpty().Nodes {
			for p := range n.Ports() {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// EndPorts yields the ports that can have a LID: port 0 of each switch, and each
// known port of the other nodes.
func (s *Subnet) EndPorts() iter.Seq[*Port] {
	return func(yield func(*Port) bool) {
		for _, n := range s.orEmpty().Nodes {
			for p := range n.Ports() {
				if !yield(p) {
					return
				}
				if n.Type == Switch {
					break
				}
			}
		}
	}
}

// SetKeys puts each port's M_Key into its [Port.Address]. It is for a subnet
// that came from a file or from the SA: [Discover] does this itself.
func (s *Subnet) SetKeys(keys Keys) {
	for p := range s.EndPorts() {
		p.setKey(keys)
	}
}
