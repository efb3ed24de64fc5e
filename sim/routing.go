package sim

import (
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

// routing is the state of the switches' linear forwarding tables.
type routing struct {
	computed bool // the switches have tables
	stale    bool // LIDs or links have changed since the start, or since they were computed
	written  bool // they are no longer the subnet manager's: it leaves them alone, and packets follow them
}

// route gives the switches the subnet manager's tables, when they are first needed.
func (s *Subnet) route() {
	r := &s.routing
	if r.written || r.computed && (!r.stale || s.sm == nil) {
		return
	}
	now := s.snapshot()
	// What cannot be routed, such as a port with no LID, is left without a route.
	tables, _ := lft.Route(now)
	for i, n := range s.nodes {
		if n.isSwitch() && tables != nil {
			n.lft = slices.Clip(tables.Of(now.Nodes[i]))
			s.switchInfoOf(n)
		}
	}
	r.computed, r.stale = true, false
}

// snapshot returns the subnet with the LIDs and links that it has now.
func (s *Subnet) snapshot() *smp.Subnet {
	if !s.routing.computed && !s.routing.stale {
		return s.topology
	}
	nodes, copies := make([]*smp.Node, len(s.nodes)), make(map[*node]*smp.Node, len(s.nodes))
	for i, n := range s.nodes {
		nodes[i] = smp.NewNode((&smp.Port{Node: n.spec, GUID: n.spec.GUID}).NodeInfo())
		copies[n] = nodes[i]
	}
	copyOf := func(p *port) *smp.Port { return copies[p.node].AddPort(p.num, p.spec.GUID) }
	for p := range s.ports {
		far := p.far()
		if far == nil && !p.node.isSwitch() {
			continue
		}
		c := copyOf(p)
		if c.GUID, c.Info = p.spec.GUID, *p.info; far != nil {
			c.Peer = copyOf(far)
		}
	}
	return smp.NewSubnet(nodes)
}

// SetTables puts forwarding tables on the switches for which there is one.
//
// At first the switches have min-hop tables, which follow each change to LIDs and
// links. Once a table was set, here or by an SMP, they all stay as they are, and a MAD
// by LID arrives only if they lead there and back.
func (s *Subnet) SetTables(tables *lft.Tables) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.route()
	s.routing.written = true
	for sw, table := range tables.All() {
		n := s.node(sw)
		n.lft, n.switchInfo.LinearFDBTop = slices.Clone(table), ibmad.LID(max(len(table)-1, 0))
	}
}

func serveLFT(x *exchange, v *smp.LFTBlock) ibmad.Status {
	s, n := x.subnet, x.entry.node
	first := int64(x.Modifier) * smp.LIDsPerLFTBlock
	if first >= int64(n.switchInfo.LinearFDBCap) {
		return invalid
	}
	s.route()
	if x.isSet() {
		if missing := int(first) + len(v.Ports) - len(n.lft); missing > 0 {
			n.lft = append(n.lft, slices.Repeat([]ibmad.PortNum{smp.NoRoute}, missing)...)
		}
		copy(n.lft[first:], v.Ports[:])
		s.routing.written = true
	}
	*v = n.lftBlock(int(x.Modifier))
	return 0
}

func (n *node) lftBlock(number int) (block smp.LFTBlock) {
	filled := copy(block.Ports[:], n.lft[min(number*smp.LIDsPerLFTBlock, len(n.lft)):])
	for i := filled; i < len(block.Ports); i++ {
		block.Ports[i] = smp.NoRoute
	}
	return block
}

// switchInfoOf returns a switch's SwitchInfo, with the top that the subnet manager
// would have set by now.
func (s *Subnet) switchInfoOf(n *node) *smp.SwitchInfo {
	if s.routing.stale && !s.routing.written {
		s.raiseTop(n)
	}
	return n.switchInfo
}

func (s *Subnet) raiseTop(n *node) {
	top := min(len(s.indexed().byLID), int(n.switchInfo.LinearFDBCap)) - 1
	n.switchInfo.LinearFDBTop = max(n.switchInfo.LinearFDBTop, ibmad.LID(max(top, 0)))
}

func serveSwitchInfo(x *exchange, want *smp.SwitchInfo) ibmad.Status {
	s := x.subnet
	info := s.switchInfoOf(x.entry.node)
	if x.isSet() {
		if uint16(want.LinearFDBTop) >= info.LinearFDBCap {
			return invalid
		}
		if want.LinearFDBTop != info.LinearFDBTop {
			s.route()
			s.routing.written = true
		}
		info.LinearFDBTop, info.MulticastFDBTop, info.LifeTimeValue = want.LinearFDBTop, want.MulticastFDBTop, want.LifeTimeValue
		info.DefaultPort = want.DefaultPort
		info.DefaultMulticastPrimary, info.DefaultMulticastNotPrimary = want.DefaultMulticastPrimary, want.DefaultMulticastNotPrimary
		info.PortStateChange = info.PortStateChange && !want.PortStateChange
	}
	*want = *info
	return 0
}

func splitMFTModifier(m ibmad.Modifier) (block uint16, position uint8) {
	return uint16(m & 0x1ff), uint8(m >> 28)
}

func serveMFT(x *exchange, masks *smp.MFTBlock) ibmad.Status {
	const lidsPerBlock, portsPerMask = 32, 16
	n := x.entry.node
	block, position := splitMFTModifier(x.Modifier)
	ports := len(n.ports) - int(position)*portsPerMask
	if int(block)*lidsPerBlock >= int(n.switchInfo.MulticastFDBCap) || ports <= 0 {
		return invalid
	}
	key := smp.MFTModifier(block, position)
	if x.isSet() {
		for i := range masks.PortMasks {
			masks.PortMasks[i] &= 1<<min(ports, portsPerMask) - 1
		}
		if n.mft == nil {
			n.mft = map[ibmad.Modifier]smp.MFTBlock{}
		}
		n.mft[key] = *masks
	}
	*masks = n.mft[key]
	return 0
}
