package sim

import (
	"maps"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// SetResponseTime makes each device take d for a MAD, one at a time. At first they take
// no time. A [Server] sends each reply early by 20 µs, or by a tenth of the time if
// that is less, to make up for the time that its client needs to wake.
func (s *Subnet) SetResponseTime(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.responseTime = d
}

// Kill makes a node fall silent. Its links stay up and the SA still lists it, as
// when a device hangs, but it answers nothing and forwards nothing. Transports that
// are attached to it fail for good, as when their device is removed.
func (s *Subnet) Kill(n *smp.Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	victim := s.node(n)
	victim.dead, s.index = true, nil
	for i := range victim.ports {
		for _, p := range s.programs[&victim.ports[i]] {
			if p != nil {
				p.removed()
			}
		}
	}
}

// Revive undoes [Subnet.Kill]. The node has kept its settings and counters.
func (s *Subnet) Revive(n *smp.Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.node(n).dead, s.index = false, nil
}

// Disconnect pulls a port's cable. Both ends go down and count a link down, and
// the SA no longer lists what is cut off.
func (s *Subnet) Disconnect(p *smp.Port) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unplug(s.port(p))
}

// Connect plugs a cable into two ports, after pulling any that they have. To undo
// [Subnet.Disconnect], connect p and p.Peer.
func (s *Subnet) Connect(a, b *smp.Port) {
	s.mu.Lock()
	defer s.mu.Unlock()
	from, to := s.port(a), s.port(b)
	require(from != to && a.Num != 0 && b.Num != 0, "no cable can join %v and %v", a, b)
	s.plug(from, to)
}

// SetLink makes both ends of a port's cable run at this width and speed. They still
// support what they did, so a slower link counts as degraded. A width or speed that
// is zero stays as it is.
func (s *Subnet) SetLink(p *smp.Port, link smp.Link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, end := range s.port(p).bothEnds() {
		end.setLink(link)
	}
	s.raiseLinkChanged(s.port(p))
}

// SetState puts both ends of a link that is up into a state, such as [smp.StateInit]
// for one that the subnet manager has failed to make active. Only SMPs pass a link
// that is not active.
func (s *Subnet) SetState(p *smp.Port, state smp.PortState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.port(p)
	require(at.up, "%v has no link that is up", p)
	require(state >= smp.StateInit && state <= smp.StateActive, "a link that is up cannot be %v", state)
	for _, end := range at.bothEnds() {
		end.edit().State = state
	}
}

// SetDescription changes what a node calls itself.
func (s *Subnet) SetDescription(n *smp.Node, text smp.Description) {
	const size = 64
	require(len(text) <= size, "a description has up to %d bytes, not %d", size, len(text))
	s.mu.Lock()
	defer s.mu.Unlock()
	renamed := s.node(n)
	renamed.description = text
	for i := range renamed.ports {
		if p := &renamed.ports[i]; p.spec != nil && p.spec.IsEndPort() {
			s.raisePortChanged(p, true)
		}
	}
}

// SetLID gives a port, or its switch, a new base LID; 0 takes it away. A LID that
// two ports have leads to the one that is first in the topology. The SA reports the
// port as gone, and then as new.
func (s *Subnet) SetLID(p *smp.Port, lid ibmad.LID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	end := s.port(p).end()
	for _, step := range []ibmad.LID{0, lid} {
		end.setLID(step)
		s.changed()
		if len(s.sa.subscriptions) > 0 && end != s.sm {
			s.reportPorts()
		}
	}
	switch {
	case end == s.sm:
		s.announceSM()
	case s.sm != nil:
		end.info.SMLID, end.info.SMSL = s.sm.info.LID, s.sm.info.SMSL
	}
}

// SetSL sets the SL of the paths to one LID, which is 0 at first. The SA gives it
// out, and a request on another SL is marked: see [Request.WrongSL].
func (s *Subnet) SetSL(lid ibmad.LID, sl ibmad.SL) {
	require(sl < ibmad.NumSLs, "there is no SL %d", sl)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sls == nil {
		s.sls = map[ibmad.LID]ibmad.SL{}
	}
	s.sls[lid] = sl
	if s.sm != nil && s.sm.info.LID == lid {
		s.announceSM()
	}
}

// SetKeys gives each port its M_Key, at the level of protection at which an SMP
// with another key gets no reply, not even a Get. It does not use keys.Neighbors.
func (s *Subnet) SetKeys(keys smp.Keys) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for p := range s.endPorts {
		info := p.edit()
		info.MKey, info.MKeyProtectBits = keys.Of(p.spec.GUID), protectGets
	}
}

// SetPMKeys gives each port's performance agent its PM_Key, and makes the agent
// advertise that it has one. With another key the agent answers only a Get of
// ClassPortInfo.
func (s *Subnet) SetPMKeys(keys smp.Keys) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pmKeys = smp.Keys{Default: keys.Default, ByPort: maps.Clone(keys.ByPort)}
}
