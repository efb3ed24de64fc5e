package qos

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

const entriesPerBlock = len(smp.VLArbBlock{}.Entries)

// arbitrationParts lists a port's blocks, the low table's first.
var arbitrationParts = [...]smp.VLArbPart{
	smp.VLArbLowFirst, smp.VLArbLowSecond, smp.VLArbHighFirst, smp.VLArbHighSecond,
}

// Tables is what one port has, or is to get. Ports that have the same may share
// one value, so do not change one that this package gave you by pointer.
type Tables struct {
	VLs smp.VLCount `json:"vls"` // operational
	MTU ibmad.MTU   `json:"mtu"` // of the link

	HighLimit uint8 `json:"high_limit"`

	// High and Low have as many entries as the port has room for: none if it
	// can only have one data VL.
	High Arbitration `json:"vlarb_high,omitempty"`
	Low  Arbitration `json:"vlarb_low,omitempty"`

	// SL2VL is empty if the port cannot map SLs. It has one mapping, unless this
	// is a switch's port at which the VL depends on the port that a packet came
	// in by. Then it has one for each of those, from port 0.
	SL2VL []Mapping `json:"sl2vl,omitempty"`
}

// Build fits the settings to a port, as OpenSM does. The arbitration tables are
// cut or padded to the port's capacities, and a VL that is not operational is
// replaced by its remainder: with 4 VLs, VL 5 becomes VL 1.
//
// A switch has its capabilities in port 0: for its other ports, copy them into
// info first.
func (s Settings) Build(info smp.PortInfo) (Tables, error) {
	if err := s.check(); err != nil {
		return Tables{}, err
	}
	room, err := blankTables(&info)
	if err != nil {
		return Tables{}, err
	}
	return s.fit(&room), nil
}

// blankTables returns zeroed tables of the sizes that a port has.
func blankTables(info *smp.PortInfo) (Tables, error) {
	t := Tables{VLs: info.OperationalVLs, MTU: info.NeighborMTU}
	if info.VLCap == smp.VLs1 {
		t.VLs = smp.VLs1
	} else {
		t.High = make(Arbitration, min(info.VLArbHighCap, MaxEntries))
		t.Low = make(Arbitration, min(info.VLArbLowCap, MaxEntries))
	}
	if info.Capabilities.Has(smp.CapSLMapping) {
		t.SL2VL = make([]Mapping, 1)
	}
	return t, t.check()
}

func (t *Tables) check() error {
	switch {
	case t.VLs.VLs() == 0:
		return fmt.Errorf("OperationalVLs is %d, which is not a number of VLs", uint8(t.VLs))
	case max(len(t.High), len(t.Low)) > MaxEntries:
		return fmt.Errorf("an arbitration table has at most %d entries", MaxEntries)
	}
	return nil
}

// fit returns the tables for a port whose tables have the sizes of those in room.
func (s *Settings) fit(room *Tables) Tables {
	t := Tables{VLs: room.VLs, MTU: room.MTU}
	t.High, t.Low = t.fitArbitration(s.High, len(room.High)), t.fitArbitration(s.Low, len(room.Low))
	if room.arbitrates() {
		t.HighLimit = s.HighLimit
	}
	if len(room.SL2VL) > 0 {
		t.SL2VL = []Mapping{t.fitMapping(s.SL2VL)}
	}
	return t
}

func (t *Tables) fitVL(vl ibmad.VL) ibmad.VL {
	if vl == ibmad.VL15 {
		return vl
	}
	return vl % ibmad.VL(t.VLs.VLs())
}

func (t *Tables) fitArbitration(list Arbitration, capacity int) Arbitration {
	if capacity == 0 {
		return nil
	}
	table := make(Arbitration, capacity)
	for i, e := range list[:min(len(list), capacity)] {
		table[i] = smp.VLArbEntry{VL: t.fitVL(e.VL), Weight: e.Weight}
	}
	return table
}

func (t *Tables) fitMapping(m Mapping) Mapping {
	for sl, vl := range m {
		m[sl] = t.fitVL(vl)
	}
	return m
}

// Block returns one of the four blocks of the arbitration tables, and false if
// the port has no such block.
func (t *Tables) Block(part smp.VLArbPart) (smp.VLArbBlock, bool) {
	var block smp.VLArbBlock
	return block, copy(block.Entries[:], t.entries(part)) > 0
}

// entries returns the stretch of High or Low that one block holds.
func (t *Tables) entries(part smp.VLArbPart) Arbitration {
	switch part {
	case smp.VLArbLowFirst:
		return t.Low[:min(len(t.Low), entriesPerBlock)]
	case smp.VLArbLowSecond:
		return t.Low[min(len(t.Low), entriesPerBlock):]
	case smp.VLArbHighFirst:
		return t.High[:min(len(t.High), entriesPerBlock)]
	case smp.VLArbHighSecond:
		return t.High[min(len(t.High), entriesPerBlock):]
	}
	return nil
}

// Table returns the SL2VL table for packets that come in by the given port,
// which only matters on a switch, and false if the port has none.
func (t *Tables) Table(in ibmad.PortNum) (smp.SL2VLTable, bool) {
	if len(t.SL2VL) == 0 || len(t.SL2VL) > 1 && int(in) >= len(t.SL2VL) {
		return smp.SL2VLTable{}, false
	}
	return smp.SL2VLTable{VLs: t.mapping(int(in))}, true
}

// mapping is [Tables.Table] for a table that is known to be there.
func (t *Tables) mapping(in int) Mapping { return t.SL2VL[min(in, len(t.SL2VL)-1)] }

func (t *Tables) arbitrates() bool { return len(t.High)+len(t.Low) > 0 }

// compact leaves one mapping in place of many that are the same.
func compact(byInput []Mapping) []Mapping {
	if len(byInput) < 2 || slices.ContainsFunc(byInput, func(m Mapping) bool { return m != byInput[0] }) {
		return byInput
	}
	return []Mapping{byInput[0]}
}

// Shares estimates each VL's share of a saturated link, from 0 to 1: every VL
// that has an SL always has a packet of the link's MTU waiting, or of 4,096
// bytes if that is not known.
//
// A turn is rounded up to whole packets, so with an MTU of 4,096 all weights from
// 1 to 64 are worth the same. The low table sends one packet each time the high
// table reaches its limit.
func (t *Tables) Shares() [NumDataVLs]float64 {
	const limitUnit = 4096
	if !t.arbitrates() {
		return [NumDataVLs]float64{0: 1}
	}
	high, highTotal := t.packets(t.High)
	low, lowTotal := t.packets(t.Low)
	burst := max(1, float64(int(t.HighLimit)*limitUnit/t.packetSize()))
	toHigh := burst / (burst + 1)
	switch {
	case highTotal == 0:
		toHigh = 0
	case lowTotal == 0 || t.HighLimit == NoLimit:
		toHigh = 1
	}
	var shares [NumDataVLs]float64
	for vl := range shares {
		shares[vl] = toHigh*high[vl]/max(highTotal, 1) + (1-toHigh)*low[vl]/max(lowTotal, 1)
	}
	return shares
}

func (t *Tables) packetSize() int { return cmp.Or(t.MTU.Bytes(), ibmad.MTU4096.Bytes()) }

// packets counts what each VL sends in one round of a table.
func (t *Tables) packets(table Arbitration) (byVL [NumDataVLs]float64, total float64) {
	const weightUnit = 64
	size := t.packetSize()
	for _, e := range table {
		if int(e.VL) < t.VLs.VLs() && (len(t.SL2VL) == 0 || t.on(e.VL) != 0) {
			n := float64((int(e.Weight)*weightUnit + size - 1) / size)
			byVL[e.VL] += n
			total += n
		}
	}
	return byVL, total
}

// on returns the SLs that take vl from some input port.
func (t *Tables) on(vl ibmad.VL) SLSet {
	var set SLSet
	for _, m := range t.SL2VL {
		set |= m.On(vl)
	}
	return set
}

// pool hands out one pointer for all tables that are the same, so that a subnet
// takes little memory and each kind of port is judged once.
type pool struct {
	byKey map[string]*Tables
	key   []byte
}

func (p *pool) share(t *Tables) *Tables {
	key := p.key[:0]
	key = append(key, byte(t.VLs), byte(t.MTU), t.HighLimit, byte(len(t.High)), byte(len(t.Low)))
	for _, table := range [...]Arbitration{t.High, t.Low} {
		for _, e := range table {
			key = append(key, byte(e.VL), e.Weight)
		}
	}
	for i := range t.SL2VL {
		for _, vl := range &t.SL2VL[i] {
			key = append(key, byte(vl))
		}
	}
	p.key = key
	if known := p.byKey[string(key)]; known != nil {
		return known
	}
	if p.byKey == nil {
		p.byKey = map[string]*Tables{}
	}
	p.byKey[string(key)] = t
	return t
}
