package pma

import "github.com/ibkit/ibkit/ibmad"

// Capabilities says what a performance agent can do (IBA 16.1.3.1). Its low 16 bits
// are the CapabilityMask of its [ibmad.ClassPortInfo], and the rest CapabilityMask2.
type Capabilities uint64

// Bits of [Capabilities].
const (
	CapAllPortSelect       Capabilities = 1 << 8  // [AllPorts]
	CapExtendedWidth       Capabilities = 1 << 9  // the traffic counters of [PortCountersExtended]
	CapExtendedWidthNoIETF Capabilities = 1 << 10 // the same, without unicast and multicast
	CapXmitWait            Capabilities = 1 << 12 // [PortXmitWait]
	CapRSFEC               Capabilities = 1 << 14 // [PortExtendedSpeedsCountersRSFEC]
	CapQP1Dropped          Capabilities = 1 << 15 // [QP1Dropped]
	CapExtendedErrors      Capabilities = 1 << 17 // the error counters of [PortCountersExtended]
)

// CapabilitiesOf returns the capabilities in a performance agent's ClassPortInfo.
func CapabilitiesOf(info ibmad.ClassPortInfo) Capabilities {
	return Capabilities(info.CapabilityMask) | Capabilities(info.CapabilityMask2)<<16
}

// Masks returns the CapabilityMask and the CapabilityMask2 of a ClassPortInfo.
func (c Capabilities) Masks() (uint16, uint32) { return uint16(c), uint32(c >> 16) }

// Has reports whether all of the given bits are set.
func (c Capabilities) Has(bits Capabilities) bool { return c&bits == bits }

// counters returns the counters that an agent may have. No bit vouches for the
// details: only asking tells.
func (c Capabilities) counters() CounterSet {
	set := c.basic() | c.extended() | DetailCounters
	if c.Has(CapRSFEC) {
		set |= FECCounters
	}
	return set
}

const dataAndPackets CounterSet = 1<<PortUnicastXmitPkts - 1<<PortXmitData

// basic returns the counters in an agent's [PortCounters].
func (c Capabilities) basic() CounterSet {
	set := ErrorCounters | dataAndPackets
	if !c.Has(CapXmitWait) {
		set &^= SetOf(PortXmitWait)
	}
	if !c.Has(CapQP1Dropped) {
		set &^= SetOf(QP1Dropped)
	}
	return set
}

// extended returns the counters in an agent's [PortCountersExtended].
func (c Capabilities) extended() CounterSet {
	var set CounterSet
	switch {
	case c.Has(CapExtendedWidth):
		set = TrafficCounters
	case c.Has(CapExtendedWidthNoIETF):
		set = dataAndPackets
	default:
		return 0
	}
	if c.Has(CapExtendedErrors) {
		set |= c.basic() & ErrorCounters
	}
	return set
}
