package dump

import (
	"cmp"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// subnetSections make the subnet. Each builds on those before it.
var subnetSections = []sectionForm{
	{"NODES", []string{"NodeGUID", "NodeType", "NumPorts"}, (*databaseReader).readNode},
	{"PORTS", []string{"NodeGUID", "PortNum"}, (*databaseReader).readPort},
	{"LINKS", []string{"NodeGUID1", "PortNum1", "NodeGUID2", "PortNum2"}, (*databaseReader).readLink},
	{"SWITCHES", []string{"NodeGUID"}, (*databaseReader).readSwitch},
}

func (d *databaseReader) readNode(r *record) {
	info := smp.NodeInfo{
		Type: smp.NodeType(r.required("NodeType", 2)), NumPorts: ibmad.PortNum(r.required("NumPorts", 8)),
		NodeGUID: ibmad.GUID(r.required("NodeGUID", 64)), PortGUID: ibmad.GUID(r.number("PortGUID", 64)),
		SystemGUID: ibmad.GUID(r.number("SystemImageGUID", 64)), VendorID: uint32(r.number("VendorID", 24)),
		DeviceID: uint16(r.number("DeviceID", 16)), Revision: uint32(r.number("Revision", 32)),
		PartitionCap: uint16(r.number("PartitionCap", 16)),
	}
	info.PortGUID = cmp.Or(info.PortGUID, info.NodeGUID)
	description := strings.Clone(r.text("NodeDesc"))
	d.ports += int(info.NumPorts)
	switch {
	case info.Type == 0 || info.NumPorts > ibmad.MaxPortNum:
		r.fail("want a NodeType from 1 to 3, and up to %d ports", ibmad.MaxPortNum)
	case len(description) > MaxNameLength:
		r.fail("%w", errLongName)
	case len(d.nodes) == MaxNodes || d.ports > MaxPorts:
		r.fail("more than %d nodes, or %d ports", MaxNodes, MaxPorts)
	}
	if r.err != nil {
		return
	}
	n := (&draftNode{info: info, description: description}).build()
	d.nodes = append(d.nodes, n)
	if d.byGUID[n.GUID] == nil {
		d.byGUID[n.GUID] = n
	}
}

// node returns the node whose GUID is in a column. If NODES lacks it, that is
// reported, and the result is nil.
func (d *databaseReader) node(r *record, column string) *smp.Node {
	guid := ibmad.GUID(r.required(column, 64))
	if r.err != nil {
		return nil
	}
	if d.latest == nil || d.latest.GUID != guid { // The rows of a node come together.
		d.latest = d.byGUID[guid]
	}
	if d.latest == nil {
		d.damaged.add(d.s.ErrorAt(r.Line, "%w: %s: %s is not in NODES", ErrIncomplete, r.section.Name, column))
	}
	return d.latest
}

// place returns a node and the number of a port that it has, or a nil node.
func (d *databaseReader) place(r *record, guidColumn, numColumn string) (*smp.Node, ibmad.PortNum) {
	n, num := d.node(r, guidColumn), ibmad.PortNum(r.required(numColumn, 8))
	if n != nil && (num > n.NumPorts() || num == 0 && n.Type != smp.Switch) {
		r.fail("%v %v has %d ports, and so no port %d", n.Type, n.GUID, n.NumPorts(), num)
	}
	if r.err != nil {
		return nil, 0
	}
	return n, num
}

func (d *databaseReader) readPort(r *record) {
	n, num := d.place(r, "NodeGUID", "PortNum")
	lmc, hasLMC := r.optional("LMC", 3)
	info := smp.PortInfo{
		LID: ibmad.LID(r.number("LID", 16)), LMC: ibmad.LMC(lmc), SMLID: ibmad.LID(r.number("MSMLID", 16)),
		Capabilities: smp.Capabilities(r.number("CapMsk", 32)), Capabilities2: smp.Capabilities2(r.number("CapMsk2", 16)),
		State: smp.PortState(r.number("PortState", 4)), PhysState: smp.PhysState(r.number("PortPhyState", 4)),
		NeighborMTU: ibmad.MTU(r.number("NMTU", 4)), MTUCap: ibmad.MTU(r.number("MTUCap", 4)),
		OperationalVLs: smp.VLCount(r.number("OpVLs", 4)), VLCap: smp.VLCount(r.number("VLCap", 4)),
		LinkWidthActive: smp.Width(r.number("LinkWidthActv", 8)), LinkWidthSupported: smp.Width(r.number("LinkWidthSup", 8)),
		LinkWidthEnabled: smp.Width(r.number("LinkWidthEn", 8)),
	}
	guid := ibmad.GUID(r.number("PortGUID", 64))
	active, supported, enabled := r.number("LinkSpeedActv", 32), r.number("LinkSpeedSup", 32), r.number("LinkSpeedEn", 32)
	d.hasLMC = d.hasLMC || hasLMC
	// A subnet leaves out a host's ports that are down.
	isDown := info.State <= smp.StateDown && info.PhysState != smp.PhysLinkUp && (info.State != 0 || info.LID == 0)
	if n == nil || r.err != nil || n.Type != smp.Switch && isDown {
		return
	}
	p := n.AddPort(num, guid)
	if num == 0 { // It may say that it is down, and its row may follow those of the other ports.
		info.State, info.PhysState = p.Info.State, p.Info.PhysState
		info.Capabilities |= p.Info.Capabilities
		info.Capabilities2 |= p.Info.Capabilities2
	}
	p.Info = info
	setSpeeds(p, active, supported, enabled)
}

// setSpeeds decodes ibdiagnet's speeds. Each has one byte for each speed field:
// the base one, the extended, Mellanox's, and the second extended.
func setSpeeds(p *smp.Port, active, supported, enabled uint64) {
	field := func(i int) (uint8, uint8, uint8) {
		return uint8(active >> (8 * i)), uint8(supported >> (8 * i)), uint8(enabled >> (8 * i))
	}
	has := func(i int) bool { return uint8((active|supported)>>(8*i)) != 0 }
	info, caps := &p.Info, &p.EndPort().Info
	info.LinkSpeedActive, info.LinkSpeedSupported, info.LinkSpeedEnabled = field(0)
	info.LinkSpeedExtActive, info.LinkSpeedExtSupported, info.LinkSpeedExtEnabled = field(1)
	info.LinkSpeedExt2Active, info.LinkSpeedExt2Supported, info.LinkSpeedExt2Enabled = field(3)
	if has(1) {
		caps.Capabilities |= smp.CapExtendedSpeeds
	}
	if has(2) {
		p.Mellanox = new(smp.MellanoxPortInfo)
		p.Mellanox.LinkSpeedActive, p.Mellanox.LinkSpeedSupported, p.Mellanox.LinkSpeedEnabled = field(2)
	}
	if has(3) {
		caps.Capabilities |= smp.CapCapabilities2
		caps.Capabilities2 |= smp.Cap2ExtendedSpeeds2
	}
}

type databaseCable struct {
	smp.Cable
	line int
}

func (d *databaseReader) readLink(r *record) {
	a, aNum := d.place(r, "NodeGUID1", "PortNum1")
	b, bNum := d.place(r, "NodeGUID2", "PortNum2")
	switch {
	case a == nil || b == nil:
	case aNum == 0 || bNum == 0 || a == b && aNum == bNum:
		r.fail("a cable cannot end at port 0, or where it starts")
	default:
		d.cables = append(d.cables, databaseCable{smp.Cable{A: a.AddPort(aNum, 0), B: b.AddPort(bNum, 0)}, r.Line})
	}
}

func (d *databaseReader) readSwitch(r *record) {
	n := d.node(r, "NodeGUID")
	info := smp.SwitchInfo{
		LinearFDBCap: uint16(r.number("LinearFDBCap", 16)), LinearFDBTop: ibmad.LID(r.number("LinearFDBTop", 16)),
		MulticastFDBCap: uint16(r.number("MCastFDBCap", 16)), EnhancedPort0: r.number("ENP0", 1) == 1,
	}
	if n != nil && n.Type == smp.Switch {
		n.Switch = info
	}
}

// connect lays the cables, and notes the links that are up but lead to no known node.
func (d *databaseReader) connect() {
	report := func(p *smp.Port, line int, format string, args ...any) {
		d.faults = append(d.faults, &smp.NodeError{Node: p.Node, Port: p.Num, Err: d.s.ErrorAt(line, format, args...)})
	}
	for _, c := range d.cables {
		switch {
		case c.A.Peer == c.B:
		case c.A.Peer != nil || c.B.Peer != nil:
			report(c.A, c.line, "%w, or a wrong row: its cable ends at %v, but another row gives one of the two another peer",
				smp.ErrDuplicateGUID, c.B)
		default:
			for _, p := range [...]*smp.Port{c.A, c.B} {
				if p.Info == (smp.PortInfo{}) && d.Has("PORTS") {
					report(p, c.line, "%w: it has a cable, but PORTS does not show it as up", ErrIncomplete)
				}
			}
			smp.Connect(c.A, c.B)
		}
	}
	for _, n := range d.nodes {
		for p := range n.Ports() {
			// A host's other port may be in another subnet.
			if isLooseEnd(p) && n.Type == smp.Switch && d.Has("LINKS") {
				report(p, 0, "%w: its link is up, but LINKS has no cable for it", ErrIncomplete)
			}
		}
	}
}
