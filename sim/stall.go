package sim

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// quantumTick is the Tick of Quantum switches and of ConnectX adapters.
const quantumTick = 7

// tickSetting has what [Subnet.SetTick] gave a node.
type tickSetting struct {
	tick  uint8
	isSet bool
}

// SetTick sets the Tick in a node's [pma.PortSamplesControl]. At first it is 7, as on
// Quantum switches. Switch-IB has 31.
func (s *Subnet) SetTick(n *smp.Node, tick uint8) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*stateOf[tickSetting](s.node(n)) = tickSetting{tick, true}
}

func (n *node) tick() uint8 {
	if setting := stateOf[tickSetting](n); setting.isSet {
		return setting.tick
	}
	return quantumTick
}

// SetStalled makes a port wait to send for a share of the time, from 0 to 1: its
// PortXmitWait grows with the clock. Set the port's link and its node's tick first.
func (s *Subnet) SetStalled(p *smp.Port, share float64) {
	require(share >= 0 && share <= 1, "a port cannot be stalled for %v of the time", share)
	s.SetRate(p, pma.PortXmitWait, share*s.ticksPerSecond(p))
}

func (s *Subnet) ticksPerSecond(p *smp.Port) float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.port(p)
	link, tick := at.link(), at.node.tick()
	bytesPerSecond := link.Gbps() * 1e9 / 8
	if link.Speed <= smp.QDR {
		bytesPerSecond *= 0.8 // 8b/10b
	}
	bytesPerTick := int(tick) + 1
	if tick != quantumTick { // the IBA counts the bytes of one lane
		bytesPerTick *= max(link.Width.Lanes(), 1)
	}
	return bytesPerSecond / float64(bytesPerTick)
}

var samplesControl = answer(func(x *exchange, v *pma.PortSamplesControl) ibmad.Status {
	const anyOpCode, width32Bits = 0xff, 4
	if len(x.selectedPorts()) != 1 {
		return invalid
	}
	v.OpCode, v.CounterWidth, v.Tick = anyOpCode, width32Bits, x.entry.node.tick()
	v.PortSelect = ibmad.PortNum(x.in()[portSelectOffset])
	return 0
}).readOnly()
