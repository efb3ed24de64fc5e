package sim

import (
	"encoding/binary"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/counterfield"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// Every attribute with counters starts with PortSelect and CounterSelect.
const portSelectOffset, counterSelectOffset, selectSize = 1, 2, 4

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
	case x.Attribute == samplesControl.id:
		return samplesControl.serve(x)
	case !n.hasCounters(x.Attribute):
		return ibmad.StatusUnsupportedAttribute
	}
	ports := x.selectedPorts()
	if ports == nil ||
		x.Attribute == idOf[pma.PortExtendedSpeedsCounters]() && len(ports) == 1 && ports[0].link().Speed < smp.FDR {
		return ibmad.StatusInvalidField
	}
	l, shown := layouts()[x.Attribute], shownCounters(n.pma, x.Attribute)
	if x.isSet() {
		clears := l.selected(x) & shown &^ x.uncounted()
		for i := range ports {
			ports[i].clear(x, clears)
		}
	}
	x.putCounters(ports, shown)
	copy(x.out()[:selectSize], x.in())
	return 0
}

func (n *node) hasCounters(id ibmad.AttributeID) bool {
	switch id {
	case idOf[pma.PortCountersExtended]():
		return n.pma&(pma.CapExtendedWidth|pma.CapExtendedWidthNoIETF) != 0
	case idOf[pma.SwPortVLCongestion]():
		return n.isSwitch()
	}
	return layouts()[id] != nil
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

// shownCounters returns the counters that such an agent has in an attribute that has a place for them.
func shownCounters(caps pma.Capabilities, id ibmad.AttributeID) pma.CounterSet {
	shown := allCounters
	need := func(capability pma.Capabilities, counters pma.CounterSet) {
		if !caps.Has(capability) {
			shown &^= counters
		}
	}
	need(pma.CapXmitWait, pma.SetOf(pma.PortXmitWait))
	need(pma.CapQP1Dropped, pma.SetOf(pma.QP1Dropped))
	need(pma.CapRSFEC, pma.FECCounters)
	need(pma.CapExtendedWidth,
		pma.SetOf(pma.PortUnicastXmitPkts, pma.PortUnicastRcvPkts, pma.PortMulticastXmitPkts, pma.PortMulticastRcvPkts))
	if id == idOf[pma.PortCountersExtended]() {
		need(pma.CapExtendedErrors, pma.ErrorCounters)
	}
	return shown
}

func (p *port) clear(x *exchange, set pma.CounterSet) {
	if p.counters == nil {
		return
	}
	for counter := range set.All() {
		p.setCount(counter, 0)
	}
	if x.Attribute == idOf[pma.PortExtendedSpeedsCounters]() && set != 0 {
		delete(p.counters.others, x.Attribute)
	}
	data, width := p.counters.others[x.Attribute], layouts()[x.Attribute].rowWidth
	for bit := 0; width > 0 && selectSize+bit/8 < len(data); bit++ {
		if x.counterSelect()>>(bit/width)&1 != 0 {
			data[selectSize+bit/8] &^= 0x80 >> (bit % 8)
		}
	}
}

// putCounters writes the sum of the ports' counters into the reply. Those that have
// no pma.Counter are not summed.
func (x *exchange) putCounters(ports []port, shown pma.CounterSet) {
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
		return
	default:
		c = ports[0].counts()
		_ = append(x.out(), ports[0].counters.others[x.Attribute]...)
	}
	for counter := range x.uncounted().All() {
		if counterfield.IsCount(c[counter]) {
			c[counter] = 0
		}
	}
	layouts()[x.Attribute].put(x, &c, shown)
}
