package smp

import (
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
)

// ErrUnknownLMC means that a job needs every LID of every port, and the subnet's
// source has only the base LIDs. See [Subnet.WithLMC].
var ErrUnknownLMC = errors.New("the LMC is unknown")

// MaxLMC returns the highest LMC that the alignment and spacing of the hosts' base
// LIDs allow. Where it is 0, [Subnet.LMCUnknown] does not matter.
func (s *Subnet) MaxLMC() ibmad.LMC {
	lmc, hosts := ibmad.MaxLMC, false
	for p := range s.EndPorts() {
		if p.Node.Type != Switch && p.LID().IsUnicast() && !p.Node.IsAggregationNode() {
			hosts = true
			for lmc > 0 && !s.hasRoom(p, lmc) {
				lmc--
			}
		}
	}
	if !hosts {
		return 0
	}
	return lmc
}

func (s *Subnet) hasRoom(p *Port, lmc ibmad.LMC) bool {
	base, count := p.LID(), ibmad.LID(lmc.Count())
	for lid := base + 1; lid < base+count; lid++ {
		if other := s.PortByLID(lid); other != nil && other != p.FirstPlane() {
			return false
		}
	}
	return base%count == 0
}

// WithLMC returns a copy of the subnet in which hosts and routers have this LMC,
// and aggregation nodes too where their LIDs leave room. It fails if the LMC is
// above [Subnet.MaxLMC].
func (s *Subnet) WithLMC(lmc ibmad.LMC) (*Subnet, error) {
	if s == nil {
		return nil, ErrNoSubnet
	}
	if most := s.MaxLMC(); lmc > most {
		return nil, fmt.Errorf("the LMC cannot be %d: the hosts' LIDs leave room for %d at most", lmc, most)
	}
	c := s.copyNodes()
	for p := range s.EndPorts() {
		if p.Node.Type != Switch && s.hasRoom(p, lmc) {
			c.port(p).Info.LMC = lmc
		}
	}
	known := c.subnet(nil)
	known.LMCUnknown = false
	return known, nil
}
