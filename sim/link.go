package sim

import (
	"cmp"

	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// bothEnds returns the port and, if it has a cable, its peer.
func (p *port) bothEnds() []*port {
	if p.peer == nil {
		return []*port{p}
	}
	return []*port{p, p.peer}
}

func (s *Subnet) plug(a, b *port) {
	s.unplug(a)
	s.unplug(b)
	a.peer, b.peer = b, a
	s.linkUp(a)
}

func (s *Subnet) unplug(p *port) {
	s.linkDown(p)
	for _, end := range p.bothEnds() {
		end.peer = nil
	}
}

func (s *Subnet) linkDown(p *port) {
	defer s.beforeLinkDown()()
	wasUp := false
	for _, end := range p.bothEnds() {
		if end.info.PhysState == smp.PhysLinkUp {
			wasUp = true
			end.setState(smp.StateDown, smp.PhysPolling)
			if !s.has(UncountedLinkDowns) {
				end.addCount(pma.LinkDownedCounter, 1)
			}
		}
	}
	if wasUp {
		s.linkChanged(p)
	}
}

// linkUp trains a link, unless an end is disabled. A subnet manager activates it at once.
func (s *Subnet) linkUp(p *port) {
	if p.peer == nil || p.info.PhysState == smp.PhysDisabled || p.peer.info.PhysState == smp.PhysDisabled {
		return
	}
	state := smp.StateInit
	if s.sm != nil {
		state = smp.StateActive
	}
	for _, end := range p.bothEnds() {
		end.setState(state, smp.PhysLinkUp)
	}
	s.linkChanged(p)
}

func (p *port) setState(state smp.PortState, phys smp.PhysState) {
	info := p.edit()
	info.State, info.PhysState, p.up = state, phys, phys == smp.PhysLinkUp
	if p.node.isSwitch() {
		p.node.switchInfo.PortStateChange = true
	}
}

var anyHost = &smp.Node{Type: smp.CA}

// alone returns a copy of the port that holds its own capabilities, as a host's
// does, so that package smp can work on its speed without touching the topology.
func (p *port) alone() smp.Port {
	alone := smp.Port{Node: anyHost, Info: *p.info}
	alone.Info.Capabilities, alone.Info.Capabilities2 = p.end().info.Capabilities, p.end().info.Capabilities2
	if mellanox := p.mellanox(); mellanox != nil {
		alone.Mellanox = new(*mellanox)
	}
	return alone
}

func (p *port) link() smp.Link {
	alone := p.alone()
	return alone.Link()
}

// orLink fills in what a link leaves at zero.
func orLink(link, otherwise smp.Link) smp.Link {
	return smp.Link{Width: cmp.Or(link.Width, otherwise.Width), Speed: cmp.Or(link.Speed, otherwise.Speed)}
}

func (p *port) setLink(link smp.Link) {
	alone := p.alone()
	alone.SetLink(orLink(link, alone.Link()))
	caps, caps2 := alone.Info.Capabilities, alone.Info.Capabilities2
	alone.Info.Capabilities, alone.Info.Capabilities2 = p.info.Capabilities, p.info.Capabilities2
	*p.edit() = alone.Info
	end := p.end().edit()
	end.Capabilities, end.Capabilities2 = caps, caps2
	if alone.Mellanox != nil {
		p.editTables().mellanox = alone.Mellanox
	}
}

func (p *port) mellanox() *smp.MellanoxPortInfo {
	if p.tables != nil && p.tables.mellanox != nil {
		return p.tables.mellanox
	}
	return p.spec.Mellanox
}
