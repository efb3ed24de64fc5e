package sim

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// Demo returns a small subnet with something to find in it: a fat tree of 15 hosts,
// 4 leaves and 2 spines, with one idle port. Each leaf and its hosts have an SL of
// their own. One cable runs at half its width and has errors, a host's link has
// flapped, a port discards packets, and leaf-04 is an old switch with a counter that
// is stuck. The bad cable has weak light on one lane, host-011 has old firmware, and
// leaf-04 has no registers. Data flows on every link.
func Demo() *Subnet {
	s := New(FatTree(15, 8))
	for i, name := range []string{"leaf-01", "leaf-02", "leaf-03", "leaf-04"} {
		leaf := s.Node(name)
		s.SetSL(leaf.Port(0).LID(), ibmad.SL(i))
		for p := range leaf.Ports() {
			if p.Peer != nil && p.Peer.IsEndPort() {
				s.SetSL(p.Peer.LID(), ibmad.SL(i))
			}
		}
	}
	bad := s.Node("leaf-03").Port(6)
	s.SetLink(bad, smp.Link{Width: smp.Width2x, Speed: smp.HDR})
	s.SetCounter(bad, pma.SymbolErrorCounter, 1274)
	s.SetCounter(bad, pma.PortRcvErrors, 12)
	s.SetCounter(bad, pma.PortLocalPhysicalErrors, 12)
	s.SetCounter(bad, pma.PortFECUncorrectableBlockCounter, 12)
	s.SetRate(bad, pma.PortFECCorrectableBlockCounter, 250)

	flapping := s.Node("host-007 mlx5_0").Port(1)
	s.SetCounter(flapping, pma.LinkDownedCounter, 3)
	s.SetCounter(flapping.Peer, pma.LinkDownedCounter, 3)

	congested := s.Node("spine-01").Port(3)
	s.SetCounter(congested, pma.PortXmitDiscards, 41)
	s.SetCounter(congested, pma.PortSwHOQLifetimeLimitDiscards, 41)

	old := s.Node("leaf-04")
	s.SetPMA(old, pma.CapAllPortSelect|pma.CapExtendedWidth|pma.CapXmitWait)
	s.SetCounter(old.Port(2), pma.LinkErrorRecoveryCounter, 1000)

	s.wearDemo()
	s.startTraffic()
	return s
}

// startTraffic makes each link carry 1 to 9 GB/s in each direction, as it has for an hour.
func (s *Subnet) startTraffic() {
	const wordsPerGB, wordsPerPacket, hour = 250e6, 1000, 3600
	links := 0
	for p := range s.topology.Ports() {
		if p.Peer == nil {
			continue
		}
		words := float64(1+links*4%9) * wordsPerGB
		links++
		flow := func(p *smp.Port, data, packets, unicast pma.Counter) {
			rates := map[pma.Counter]float64{data: words, packets: words / wordsPerPacket, unicast: words / wordsPerPacket}
			for counter, rate := range rates {
				s.SetCounter(p, counter, uint64(rate*hour))
				s.SetRate(p, counter, rate)
			}
		}
		flow(p, pma.PortXmitData, pma.PortXmitPkts, pma.PortUnicastXmitPkts)
		flow(p.Peer, pma.PortRcvData, pma.PortRcvPkts, pma.PortUnicastRcvPkts)
	}
}
