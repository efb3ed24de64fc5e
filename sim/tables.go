package sim

import (
	"math"
	"slices"
	"sync"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// portTables holds what has been written to a port's tables. What is nil has its default.
type portTables struct {
	sl2vl    []smp.SL2VLTable // of the packets that leave here, by the port where they came in
	vlArb    [smp.VLArbHighSecond + 1]*smp.VLArbBlock
	pkeys    []ibmad.PKey
	guids    []ibmad.GUID
	extended *smp.PortInfoExtended
	mellanox *smp.MellanoxPortInfo
}

func (p *port) editTables() *portTables {
	if p.tables == nil {
		p.tables = new(portTables)
	}
	return p.tables
}

func hasSLMapping(x *exchange) bool { return x.entry.end().info.Capabilities.Has(smp.CapSLMapping) }

func hasPortInfoExtended(x *exchange) bool {
	info := x.entry.end().info
	return info.Capabilities.Has(smp.CapCapabilities2) && info.Capabilities2.Has(smp.Cap2PortInfoExtended)
}

// tablePort returns the port with this number on a switch, or nil. Other nodes
// ignore the number, and use the port that the request came in by.
func (x *exchange) tablePort(num ibmad.Modifier) *port {
	if x.entry.node.isSwitch() {
		return x.entry.node.port(uint32(num))
	}
	return x.entry
}

// sl2vl returns the table for packets from in. At first the SLs take the VLs in turn.
func (p *port) sl2vl(in *port) (table smp.SL2VLTable) {
	if p.tables != nil && p.tables.sl2vl != nil {
		return p.tables.sl2vl[in.num]
	}
	vls := max(p.info.OperationalVLs.VLs(), 1)
	for sl := range table.VLs {
		table.VLs[sl] = ibmad.VL(sl % vls)
	}
	return table
}

func (p *port) setSL2VL(in *port, table smp.SL2VLTable) {
	if t := p.editTables(); t.sl2vl == nil {
		t.sl2vl = slices.Repeat([]smp.SL2VLTable{p.sl2vl(in)}, len(p.node.ports))
	}
	p.tables.sl2vl[in.num] = table
}

func serveSL2VL(x *exchange, table *smp.SL2VLTable) ibmad.Status {
	const allOutputs, allInputs = 1 << 16, 1 << 17
	n := x.entry.node
	in, out := x.tablePort(x.Modifier>>8&0xff), x.tablePort(x.Modifier&0xff)
	optimized := n.isSwitch() && x.Modifier&(allInputs|allOutputs) != 0
	if in == nil || out == nil || optimized && (!x.isSet() || n.switchInfo.OptimizedSL2VL&1 == 0) {
		return invalid
	}
	if !x.isSet() {
		*table = out.sl2vl(in)
		return 0
	}
	if optimized && x.subnet.has(SlowOptimizedSL2VL) {
		x.took = workOff(&n.busyUntil, slowSL2VLTime)
	}
	chosen := func(one *port, all ibmad.Modifier) []port {
		switch {
		case !optimized || x.Modifier&all == 0:
			return n.ports[one.num:][:1]
		case n.switchInfo.EnhancedPort0:
			return n.ports
		}
		return n.ports[1:]
	}
	ins, outs := chosen(in, allInputs), chosen(out, allOutputs)
	for o := range outs {
		for i := range ins {
			outs[o].setSL2VL(&ins[i], *table)
		}
	}
	return 0
}

// vlArbSize returns how many of a block's entries the port has.
func (p *port) vlArbSize(part smp.VLArbPart) int {
	const perBlock = len(smp.VLArbBlock{}.Entries)
	low, high := int(p.info.VLArbLowCap), int(p.info.VLArbHighCap)
	sizes := [...]int{
		smp.VLArbLowFirst: low, smp.VLArbLowSecond: low - perBlock,
		smp.VLArbHighFirst: high, smp.VLArbHighSecond: high - perBlock,
	}
	if int(part) >= len(sizes) || p.info.VLCap <= smp.VLs1 || p.num == 0 && !p.node.switchInfo.EnhancedPort0 {
		return 0
	}
	return min(max(sizes[part], 0), perBlock)
}

// vlArb returns a block. At first each VL has the same weight, at low priority.
func (p *port) vlArb(part smp.VLArbPart) (block smp.VLArbBlock) {
	const weight = 4
	if p.tables != nil && p.tables.vlArb[part] != nil {
		return *p.tables.vlArb[part]
	}
	if part == smp.VLArbLowFirst {
		for vl := range min(p.info.OperationalVLs.VLs(), p.vlArbSize(part)) {
			block.Entries[vl] = smp.VLArbEntry{VL: ibmad.VL(vl), Weight: weight}
		}
	}
	return block
}

func serveVLArb(x *exchange, block *smp.VLArbBlock) ibmad.Status {
	p, part := x.tablePort(x.Modifier&0xffff), smp.VLArbPart(min(x.Modifier>>16, 0xff))
	if p == nil || p.vlArbSize(part) == 0 {
		return invalid
	}
	if x.isSet() {
		clear(block.Entries[p.vlArbSize(part):])
		p.editTables().vlArb[part] = new(*block)
	}
	*block = p.vlArb(part)
	return 0
}

// defaultPKeys is the longest partition table, as it is at first.
var defaultPKeys = sync.OnceValue(func() []ibmad.PKey {
	keys := make([]ibmad.PKey, math.MaxUint16)
	keys[0] = ibmad.DefaultPKey
	return keys
})

// pkeys returns the partition table, which is not to be written to.
func (p *port) pkeys() []ibmad.PKey {
	switch {
	case p.tables != nil && p.tables.pkeys != nil:
		return p.tables.pkeys
	case p.spec.IsEndPort():
		return defaultPKeys()[:p.nodeInfo().PartitionCap]
	}
	return defaultPKeys()[:p.node.switchInfo.PartitionEnforcementCap]
}

func servePKeys(x *exchange, block *smp.PKeyBlock) ibmad.Status {
	p, first := x.tablePort(x.Modifier>>16), int(x.Modifier&0xffff)*len(block.PKeys)
	if p == nil || first >= len(p.pkeys()) {
		return invalid
	}
	if x.isSet() {
		keys := slices.Clone(p.pkeys())
		copy(keys[first:], block.PKeys[:])
		p.editTables().pkeys = keys
	}
	clear(block.PKeys[copy(block.PKeys[:], p.pkeys()[first:]):])
	return 0
}

// guids returns a copy of an end port's GUIDs. The first is its own.
func (p *port) guids() []ibmad.GUID {
	guids := make([]ibmad.GUID, max(p.info.GUIDCap, 1))
	if p.tables != nil {
		copy(guids, p.tables.guids)
	}
	guids[0] = p.spec.GUID
	return guids
}

func serveGUIDs(x *exchange, block *smp.GUIDInfo) ibmad.Status {
	p, first := x.entry.end(), int64(x.Modifier)*int64(len(block.GUIDs))
	guids := p.guids()
	if first >= int64(len(guids)) {
		return invalid
	}
	if x.isSet() {
		copy(guids[first:], block.GUIDs[:])
		p.editTables().guids = guids
	}
	clear(block.GUIDs[copy(block.GUIDs[:], p.guids()[first:]):])
	return 0
}

// extended returns the port's FEC modes. At first it runs Reed-Solomon from EDR up.
func (p *port) extended() smp.PortInfoExtended {
	const hasFECMode, reedSolomon, noneOrReedSolomon = 1, 2, 1<<0 | 1<<2
	info := smp.PortInfoExtended{
		CapabilityMask:      hasFECMode,
		EDRFECModeSupported: noneOrReedSolomon, EDRFECModeEnabled: noneOrReedSolomon,
		HDRFECModeSupported: noneOrReedSolomon, HDRFECModeEnabled: noneOrReedSolomon,
		NDRFECModeSupported: noneOrReedSolomon, NDRFECModeEnabled: noneOrReedSolomon,
	}
	if p.tables != nil && p.tables.extended != nil {
		info = *p.tables.extended
	}
	if info.FECModeActive = 0; p.far() != nil && p.link().Speed >= smp.EDR {
		info.FECModeActive = reedSolomon
	}
	return info
}

func serveExtended(x *exchange, want *smp.PortInfoExtended) ibmad.Status {
	p := x.modifiedPort()
	if p == nil {
		return invalid
	}
	info := p.extended()
	if x.isSet() {
		info.FDRFECModeEnabled = want.FDRFECModeEnabled & info.FDRFECModeSupported
		info.EDRFECModeEnabled = want.EDRFECModeEnabled & info.EDRFECModeSupported
		info.HDRFECModeEnabled = want.HDRFECModeEnabled & info.HDRFECModeSupported
		info.NDRFECModeEnabled = want.NDRFECModeEnabled & info.NDRFECModeSupported
		p.editTables().extended = &info
	}
	*want = info
	return 0
}

func serveMellanox(x *exchange, want *smp.MellanoxPortInfo) ibmad.Status {
	var info smp.MellanoxPortInfo
	p := x.modifiedPort()
	switch {
	case p == nil:
		return invalid
	case p.mellanox() != nil:
		info = *p.mellanox()
	case p.node.spec.VendorID != vendorID:
		return unsupported
	case p.node.spec.IsAggregationNode():
		_ = info.UnmarshalBinary((&[64]byte{47: 0x80})[:]) // marks a special port
	}
	if x.isSet() {
		info.LinkSpeedEnabled = want.LinkSpeedEnabled & info.LinkSpeedSupported
		p.editTables().mellanox = &info
	}
	*want = info
	return 0
}
