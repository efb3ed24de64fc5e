package sim

import (
	"encoding/binary"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// Every attribute with counters starts with PortSelect and CounterSelect.
const portSelectOffset, counterSelectOffset, selectSize = 1, 2, 4

// plainWidths has the attributes that are a row of like counters, each with its
// bit of CounterSelect, and the bits of one counter.
var plainWidths = map[ibmad.AttributeID]int{
	idOf[pma.PortOpRcvCounters](): 32, idOf[pma.PortFlowCtlCounters](): 32, idOf[pma.PortVLOpPackets](): 16,
	idOf[pma.PortVLOpData](): 32, idOf[pma.PortVLXmitFlowCtlUpdateErrors](): 2, idOf[pma.PortVLXmitWaitCounters](): 16,
	idOf[pma.SwPortVLCongestion](): 16, idOf[pma.PortRcvConCtrl](): 32, idOf[pma.PortSLRcvFECN](): 32,
	idOf[pma.PortSLRcvBECN](): 32, idOf[pma.PortXmitConCtrl](): 32, idOf[pma.PortVLXmitTimeCong](): 32,
	idOf[pma.PortXmitDataSL](): 32, idOf[pma.PortRcvDataSL](): 32,
}

// servePMA is a node's performance agent.
func servePMA(x *exchange) ibmad.Status {
	const hasPMKey = 1 // in CapabilityMask2
	n, key := x.entry.node, x.subnet.pmKeys.Of(x.entry.end().spec.GUID)
	switch {
	case key != 0 && x.key() != key && (x.isSet() || x.Attribute != idOf[ibmad.ClassPortInfo]()):
		return noReply
	case x.ClassVersion != 1:
		return ibmad.StatusBadVersion
	case x.Method != ibmad.MethodGet && !x.isSet():
		return ibmad.StatusUnsupportedMethod
	case x.Attribute == idOf[ibmad.ClassPortInfo]():
		info := ibmad.ClassPortInfo{BaseVersion: 1, ClassVersion: 1, RespTimeValue: respTimeValue}
		info.CapabilityMask, info.CapabilityMask2 = (n.pma &^ x.sender.hidden).Masks()
		if key != 0 {
			info.CapabilityMask2 |= hasPMKey
		}
		return encoded(info.AppendBinary(x.out()))
	case !n.hasCounters(x.Attribute):
		return ibmad.StatusUnsupportedAttribute
	}
	ports := x.selectedPorts()
	if ports == nil || x.Attribute == idOf[pma.PortExtendedSpeedsCounters]() && len(ports) == 1 && ports[0].link().Speed < smp.FDR {
		return ibmad.StatusInvalidField
	}
	if x.isSet() {
		clears := x.clears()
		for i := range ports {
			ports[i].clear(x, clears)
		}
	}
	status := x.putCounters(ports)
	copy(x.out()[:selectSize], x.in())
	return status
}

func (n *node) hasCounters(id ibmad.AttributeID) bool {
	switch id {
	case idOf[pma.PortCounters](), idOf[pma.PortRcvErrorDetails](), idOf[pma.PortXmitDiscardDetails](), idOf[pma.PortExtendedSpeedsCounters]():
		return true
	case idOf[pma.PortCountersExtended]():
		return n.pma&(pma.CapExtendedWidth|pma.CapExtendedWidthNoIETF) != 0
	case idOf[pma.SwPortVLCongestion]():
		return n.isSwitch()
	}
	return plainWidths[id] != 0
}

// selectedPorts returns the ports that PortSelect names, or nil if it is not valid.
func (x *exchange) selectedPorts() []port {
	n, num := x.entry.node, ibmad.PortNum(x.in()[portSelectOffset])
	switch own := x.entry.num; {
	case num == pma.AllPorts && n.pma.Has(pma.CapAllPortSelect):
		return n.ports[1:]
	case !n.isSwitch() && num == 0:
		return n.ports[own:][:1]
	case !n.isSwitch() && int(num) < len(n.ports) && x.entry.sharesLID(&n.ports[num]):
		return n.ports[num:][:1]
	case n.isSwitch() && int(num) < len(n.ports) && (num != 0 || n.switchInfo.EnhancedPort0):
		return n.ports[num:][:1]
	}
	return nil
}

func (x *exchange) counterSelect() uint16 {
	return binary.BigEndian.Uint16(x.in()[counterSelectOffset:])
}

// clears returns the counters that a Set selects.
func (x *exchange) clears() pma.CounterSet {
	// run maps the lowest select bits to the counters from first to last.
	run := func(bits uint32, first, last pma.Counter) pma.CounterSet {
		return pma.CounterSet(bits) << first & (2<<last - 1)
	}
	bits := uint32(x.counterSelect())
	switch x.Attribute {
	case idOf[pma.PortCounters]():
		var set pma.PortCounters
		x.decode(&set)
		return run(bits, pma.SymbolErrorCounter, pma.VL15Dropped) | run(bits>>12, pma.PortXmitData, pma.PortRcvPkts) |
			run(uint32(set.CounterSelect2), pma.PortXmitWait, pma.QP1Dropped)
	case idOf[pma.PortCountersExtended]():
		var set pma.PortCountersExtended
		if x.decode(&set); !x.entry.node.pma.Has(pma.CapExtendedErrors) {
			set.CounterSelect2 = 0
		}
		return run(bits, pma.PortXmitData, pma.PortMulticastRcvPkts) | run(set.CounterSelect2, pma.SymbolErrorCounter, pma.QP1Dropped)
	case idOf[pma.PortRcvErrorDetails]():
		return run(bits, pma.PortLocalPhysicalErrors, pma.PortLoopingErrors)
	case idOf[pma.PortXmitDiscardDetails]():
		return run(bits, pma.PortInactiveDiscards, pma.PortSwHOQLifetimeLimitDiscards)
	case idOf[pma.PortExtendedSpeedsCounters]():
		var set pma.PortExtendedSpeedsCounters
		if x.decode(&set); set.CounterSelect != 0 {
			return pma.FECCounters
		}
	}
	return 0
}

func (p *port) clear(x *exchange, set pma.CounterSet) {
	if p.counters == nil {
		return
	}
	for counter := range set.All() {
		p.setCount(counter, 0)
	}
	if set == pma.FECCounters {
		delete(p.counters.others, x.Attribute)
	}
	data, width := p.counters.others[x.Attribute], plainWidths[x.Attribute]
	for bit := 0; width > 0 && selectSize+bit/8 < len(data); bit++ {
		if x.counterSelect()>>(bit/width)&1 != 0 {
			data[selectSize+bit/8] &^= 0x80 >> (bit % 8)
		}
	}
}

// putCounters writes the sum of the ports' counters into the reply. Those that have
// no pma.Counter are not summed.
func (x *exchange) putCounters(ports []port) ibmad.Status {
	n, all := x.entry.node, ibmad.PortNum(x.in()[portSelectOffset]) == pma.AllPorts
	var c counts
	switch {
	case all:
		for i := range ports {
			for counter, count := range ports[i].counts() {
				c[counter] = add(c[counter], count)
			}
		}
		for counter, count := range stateOf[falseSums](n) {
			if count != nil {
				c[counter] = *count
			}
		}
	case ports[0].counters == nil:
		return 0
	default:
		c = ports[0].counts()
		_ = append(x.out(), ports[0].counters.others[x.Attribute]...)
	}
	if !n.pma.Has(pma.CapXmitWait) {
		c[pma.PortXmitWait] = 0
	}
	if !n.pma.Has(pma.CapQP1Dropped) {
		c[pma.QP1Dropped] = 0
	}
	switch x.Attribute {
	case idOf[pma.PortCounters]():
		return encoded(c.basic().AppendBinary(x.out()))
	case idOf[pma.PortCountersExtended]():
		return encoded(c.extended(n.pma).AppendBinary(x.out()))
	case idOf[pma.PortRcvErrorDetails]():
		return encoded(c.rcvDetails().AppendBinary(x.out()))
	case idOf[pma.PortXmitDiscardDetails]():
		return encoded(c.xmitDetails().AppendBinary(x.out()))
	case idOf[pma.PortExtendedSpeedsCounters]():
		if n.pma.Has(pma.CapRSFEC) {
			return x.putFEC(&c)
		}
	}
	return 0
}

// putFEC adds the port's totals to the lanes' counters that the reply has.
func (x *exchange) putFEC(c *counts) ibmad.Status {
	var v pma.PortExtendedSpeedsCountersRSFEC
	if err := v.UnmarshalBinary(x.reply[x.Class.DataOffset():]); err != nil {
		return ibmad.StatusInvalidField
	}
	v.PortFECCorrectableBlockCounter = max(v.PortFECCorrectableBlockCounter, c.u32(pma.PortFECCorrectableBlockCounter))
	v.PortFECUncorrectableBlockCounter = max(v.PortFECUncorrectableBlockCounter, c.u32(pma.PortFECUncorrectableBlockCounter))
	v.PortFECCorrectedSymbolCounter = max(v.PortFECCorrectedSymbolCounter, c.u32(pma.PortFECCorrectedSymbolCounter))
	return encoded(v.AppendBinary(x.out()))
}
