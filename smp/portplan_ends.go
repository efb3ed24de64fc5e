package smp

import (
	"errors"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
)

// cableEnd returns the subnet's own port for one that may be of another discovery. That
// discovery may know the other end of a cable which is down in this one. The other end is
// then taken if the port is gone, or if that end is the disabled one or the one to disable.
func (s *Subnet) cableEnd(port *Port, action PortAction) (*Port, error) {
	if port == nil || port.Node == nil {
		return nil, errors.New("port control needs a port")
	}
	if port.Num == 0 {
		return nil, port.Errorf("port 0 of a switch has no cable: name another, as in %v[1]", port.Node)
	}
	own, err := s.Own(port)
	switch peer, _ := s.Own(port.Peer); {
	case peer == nil:
	case own == nil:
		return peer, nil
	case own.isUp() || peer.isUp() || own.isDisabled():
	case peer.isDisabled(), action != Enable && peer.hops() < own.hops():
		return peer, nil
	}
	return own, err
}

// hops returns the number of cables between the local port and p's node.
func (p *Port) hops() int { return p.EndPort().route.Len() }

// endToWrite returns the end of a port's cable that an action works on. routes are those
// without the cable.
func endToWrite(port *Port, action PortAction, routes map[*Port]ibmad.Route) *Port {
	peer := port.Peer
	if peer == nil {
		return port
	}
	_, reached := routes[port.EndPort()]
	if !reached || peer.isDisabled() || action != Enable && !port.isDisabled() && peer.hops() < port.hops() {
		return peer
	}
	return port
}

// findOtherEnds lists the ports that an earlier plan may have disabled in place of this one.
func (p *PortPlan) findOtherEnds(subnet *Subnet) {
	for other := range subnet.Ports() {
		if other.isDisabled() && other.Node != p.Port.Node && other.hops() <= p.Port.hops() {
			p.OtherEnds = append(p.OtherEnds, other)
		}
	}
	warning := "the port is enabled, but has no link: the other end may be the disabled one"
	if p.OtherEnds != nil {
		p.Warnings = append(p.Warnings, warning+", such as "+strings.Join(words.List(p.OtherEnds, 8), ", "))
	} else if p.Action == Enable {
		p.Warnings = append(p.Warnings, warning)
	}
}
