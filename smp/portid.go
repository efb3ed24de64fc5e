package smp

import (
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
)

// ErrNotInSubnet means that a [Subnet] lacks a port or node that a call was given.
var ErrNotInSubnet = errors.New("no such port in the subnet")

// PortID names a port without a [Subnet]. It is comparable: see [Port.ID].
type PortID struct {
	GUID ibmad.GUID // the port GUID
	Num  ibmad.PortNum
}

// ID returns the same value for this port in every discovery of a subnet, and in its
// topology files. Use it as the key of a map that outlives one [Subnet]: each discovery
// makes new Port values. A nil port gives the zero PortID.
func (p *Port) ID() PortID {
	switch {
	case p == nil:
		return PortID{}
	case p.GUID == 0 && p.Node != nil: // some files give no port GUIDs
		return PortID{p.Node.GUID, p.Num}
	}
	return PortID{p.GUID, p.Num}
}

// String returns the GUID and the port's number, as in "0x0002c90300001234[7]".
func (id PortID) String() string { return fmt.Sprintf("%v[%d]", id.GUID, id.Num) }

// PortByID returns the port that has this [Port.ID], or nil.
func (s *Subnet) PortByID(id PortID) *Port {
	if id.GUID == 0 {
		return nil
	}
	node := s.NodeByGUID(id.GUID)
	if end := s.PortByGUID(id.GUID); end != nil {
		node = end.Node
	}
	if node == nil || node.Port(id.Num).ID() != id {
		return nil
	}
	return node.Port(id.Num)
}

// Own returns this subnet's port for a port of any discovery or file of the same
// fabric. If the subnet has no such port, the error matches [ErrNotInSubnet].
func (s *Subnet) Own(p *Port) (*Port, error) {
	switch own := s.own(p); {
	case own != nil:
		return own, nil
	case s == nil:
		return nil, ErrNoSubnet
	case p == nil || p.Node == nil:
		return nil, ErrNotInSubnet
	}
	return nil, p.Errorf("%w", ErrNotInSubnet)
}

func (s *Subnet) own(p *Port) *Port {
	if p == nil {
		return nil
	}
	node := s.OwnNode(p.Node)
	if own := s.PortByID(p.ID()); node == nil || node != p.Node && own != nil {
		return own
	}
	return node.Port(p.Num)
}

// OwnNode returns this subnet's node for a node of any discovery or file of the same
// fabric, or nil.
func (s *Subnet) OwnNode(n *Node) *Node {
	if n == nil {
		return nil
	}
	if s.orEmpty().unindexed[n] {
		return n
	} else if own := s.NodeByGUID(n.GUID); own == n || own != nil && n.GUID != 0 {
		return own
	}
	// Some files, such as those of ibnetdiscover -p, know a host by its port GUID alone.
	for p := range n.Ports() {
		if end := s.PortByGUID(p.GUID); end != nil && end.GUID != 0 {
			return end.Node
		}
	}
	return nil
}
