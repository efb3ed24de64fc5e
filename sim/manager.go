package sim

import (
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// MoveSM stops the built-in subnet manager and starts a new one, with its SA, at a
// port, which may be the same. The new subnet manager gives a LID to each port
// that has none, makes all links active and writes its forwarding tables. It knows
// no subscriptions.
//
// With nil, no new subnet manager starts. The ports keep their LIDs and the old
// manager's address, where nothing answers. The switches keep their tables,
// whatever happens to the links.
func (s *Subnet) MoveSM(to *smp.Port) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if to == nil {
		s.freezeTables()
		s.stopSM()
		return
	}
	at := s.port(to).end()
	s.stopSM()
	s.giveLIDs()
	for p := range s.ports {
		if p.up && p.info.State != smp.StateActive {
			p.edit().State = smp.StateActive
		}
	}
	s.startSM(at)
	s.rewriteTables()
}

// AddSM makes a port show a further subnet manager in this state, in its SMInfo and
// in the SA's records. That subnet manager does nothing else.
func (s *Subnet) AddSM(p *smp.Port, state smp.SMState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.port(p).end()
	require(at != s.sm, "the subnet manager runs at %v already", p)
	at.edit().Capabilities |= smp.CapIsSM
	s.otherSMs[at] = state
}

// Unconfigure stops the built-in subnet manager and leaves the subnet for another to
// bring up: links are in the state Initialize, and forwarding tables are empty. As on
// ibsim, ports keep the LIDs that they have.
func (s *Subnet) Unconfigure() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopSM()
	for p := range s.ports {
		if p.up {
			p.edit().State = smp.StateInit
		}
	}
	for p := range s.endPorts {
		info := p.edit()
		info.SMLID, info.SMSL = 0, 0
		info.Capabilities &^= smp.CapIsSM
	}
	clear(s.otherSMs)
	s.emptyTables()
}

func (s *Subnet) findSM() *port {
	for p := range s.endPorts {
		if p.info.Capabilities.Has(smp.CapIsSM) && p.info.LID.IsUnicast() {
			return p
		}
	}
	if origin := s.origin(); origin != nil && origin.info.LID.IsUnicast() {
		return origin
	}
	return nil
}

func (s *Subnet) startSM(at *port) {
	s.sm, s.smStarted = at, time.Now()
	delete(s.otherSMs, at)
	at.edit().Capabilities |= smp.CapIsSM
	s.announceSM()
}

func (s *Subnet) stopSM() {
	if s.sm != nil {
		s.sm.edit().Capabilities &^= smp.CapIsSM
	}
	s.sm, s.sa.subscriptions = nil, nil
	clear(s.sa.unanswered)
}

// announceSM tells each port with a LID where the subnet manager is.
func (s *Subnet) announceSM() {
	lid := s.sm.info.LID
	sl, known := s.sls[lid]
	for p := range s.endPorts {
		if p.info.LID.IsUnicast() && (p.info.SMLID != lid || known && p.info.SMSL != sl) {
			info := p.edit()
			info.SMLID, info.SMSL = lid, sl
		}
	}
}

// giveLIDs gives the next free LIDs to the switches, and the ports with a link, that have none.
func (s *Subnet) giveLIDs() {
	next := max(len(s.indexed().byLID), 1)
	for p := range s.endPorts {
		if p.info.LID.IsUnicast() || !p.up && !p.node.isSwitch() {
			continue
		}
		count := p.info.LMC.Count()
		if base := ceilDiv(next, count) * count; base+count-1 <= int(ibmad.MaxUnicastLID) {
			p.setLID(ibmad.LID(base))
			next = base + count
			s.changed()
		}
	}
}

// smInfo describes the subnet manager at an end port, and reports false if none runs there.
func (s *Subnet) smInfo(p *port) (smp.SMInfo, bool) {
	state, runs := s.otherSMs[p]
	if p == s.sm {
		state, runs = smp.SMMaster, true
	}
	activity := 1 + uint32(time.Since(s.smStarted)/time.Second)
	return smp.SMInfo{GUID: p.spec.GUID, ActivityCount: activity, State: state}, runs
}

func serveSMInfo(x *exchange, v *smp.SMInfo) ibmad.Status {
	info, runs := x.subnet.smInfo(x.entry.end())
	if !runs {
		return unsupported
	}
	*v = info
	return 0
}
