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
	written  bool // the tables may differ from the subnet manager's, so packets must follow them
	fixed    bool // the subnet manager was given its tables, and computes none
}

// route brings the switches' tables up to date. The subnet manager would have done
// so at once, but most tests never need them.
func (s *Subnet) route() {
	r := &s.routing
	if r.computed && !s.mustReroute() {
		return
	}
	now := s.snapshot()
	// What cannot be routed, such as a port with no LID, is left without a route.
	hops, err := lft.MinHops(now)
	var tables *lft.Tables
	if err == nil {
		tables, _ = lft.Route(now, lft.WithHops(hops))
	}
	for i, n := range s.nodes {
		if n.isSwitch() && tables != nil {
			n.program(tables.Of(now.Nodes[i]))
			s.switchInfoOf(n)
		}
	}
	r.computed, r.stale = true, false
}

func (s *Subnet) mustReroute() bool { return s.routing.stale && !s.routing.fixed && s.sm != nil }

// program is how the subnet manager gives a switch a new table. As OpenSM does, it
// sends only the blocks that differ from its own copy, whatever the switch has by now.
func (n *node) program(table lft.Table) {
	old := n.smLFT
	if n.smLFT = table; !n.lftWritten {
		n.lft = table
		return
	}
	for number := range ceilDiv(max(len(table), len(old)), smp.LIDsPerLFTBlock) {
		if block := lftBlock(table, number); block != lftBlock(old, number) {
			n.writeBlock(number, &block)
		}
	}
}

func (n *node) writeBlock(number int, block *smp.LFTBlock) {
	if !n.lftWritten {
		n.lft, n.lftWritten = slices.Clone(n.lft), true
	}
	first := number * smp.LIDsPerLFTBlock
	if missing := first + len(block.Ports) - len(n.lft); missing > 0 {
		n.lft = append(n.lft, slices.Repeat([]ibmad.PortNum{smp.NoRoute}, missing)...)
	}
	copy(n.lft[first:], block.Ports[:])
}

// freezeTables makes packets follow the tables as they are now.
func (s *Subnet) freezeTables() {
	s.route()
	s.routing.written = true
}

// rewriteTables is what a new subnet manager does: it writes every block.
func (s *Subnet) rewriteTables() {
	for _, n := range s.nodes {
		n.lft, n.lftWritten = n.smLFT, false
	}
	s.routing.stale, s.routing.written = true, s.routing.fixed
}

func (s *Subnet) emptyTables() {
	for _, n := range s.nodes {
		if n.isSwitch() {
			n.lft, n.smLFT, n.mft, n.switchInfo.LinearFDBTop, n.switchInfo.PortStateChange = nil, nil, nil, 0, true
			n.switchInfo.MulticastFDBTop = noMulticastLIDs
		}
	}
	s.routing = routing{computed: true, written: true}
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

// SetTables hands forwarding tables to the subnet manager, as a file is handed to OpenSM.
// The subnet manager programs each switch that has a table there, and never reroutes.
// Until then the switches have min-hop tables, which follow each change to LIDs and links.
func (s *Subnet) SetTables(tables *lft.Tables) {
	require(tables != nil, "the tables are nil")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.freezeTables()
	s.routing.fixed = true
	for sw, table := range tables.All() {
		n := s.node(sw)
		n.lftWritten, n.switchInfo.LinearFDBTop = false, ibmad.LID(max(len(table)-1, 0))
		n.program(slices.Clone(table))
	}
}

func serveLFT(x *exchange, v *smp.LFTBlock) ibmad.Status {
	s, n := x.subnet, x.entry.node
	if int64(x.Modifier)*smp.LIDsPerLFTBlock >= int64(n.switchInfo.LinearFDBCap) {
		return invalid
	}
	if x.isSet() {
		s.freezeTables()
		n.writeBlock(int(x.Modifier), v)
		return 0
	}
	s.route()
	*v = lftBlock(n.lft, int(x.Modifier))
	return 0
}

func lftBlock(table lft.Table, number int) (block smp.LFTBlock) {
	filled := copy(block.Ports[:], table[min(number*smp.LIDsPerLFTBlock, len(table)):])
	for i := filled; i < len(block.Ports); i++ {
		block.Ports[i] = smp.NoRoute
	}
	return block
}

// switchInfoOf returns a switch's SwitchInfo, with the top that the subnet manager
// would have set by now.
func (s *Subnet) switchInfoOf(n *node) *smp.SwitchInfo {
	if s.mustReroute() {
		top := min(len(s.indexed().byLID), int(n.switchInfo.LinearFDBCap)) - 1
		n.switchInfo.LinearFDBTop = max(n.switchInfo.LinearFDBTop, ibmad.LID(max(top, 0)))
	}
	return n.switchInfo
}

func serveSwitchInfo(x *exchange, want *smp.SwitchInfo) ibmad.Status {
	s := x.subnet
	info := s.switchInfoOf(x.entry.node)
	if x.isSet() {
		if uint16(want.LinearFDBTop) >= info.LinearFDBCap {
			return invalid
		}
		if want.LinearFDBTop != info.LinearFDBTop {
			s.freezeTables()
		}
		info.LinearFDBTop, info.MulticastFDBTop = want.LinearFDBTop, want.MulticastFDBTop
		info.LifeTimeValue, info.DefaultPort = want.LifeTimeValue, want.DefaultPort
		info.DefaultMulticastPrimary = want.DefaultMulticastPrimary
		info.DefaultMulticastNotPrimary = want.DefaultMulticastNotPrimary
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
