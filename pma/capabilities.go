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
	CapKey                 Capabilities = 1 << 16 // a PM_Key: see [Keyed]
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

// basic returns the counters that an agent has, of those in [PortCounters].
func (c Capabilities) basic() CounterSet {
	return ^(c.unless(CapXmitWait, SetOf(PortXmitWait)) | c.unless(CapQP1Dropped, SetOf(QP1Dropped)))
}

// extended returns the counters that an agent has, of those in [PortCountersExtended].
func (c Capabilities) extended() CounterSet {
	if c&(CapExtendedWidth|CapExtendedWidthNoIETF) == 0 {
		return 0
	}
	return c.basic() &^ c.unless(CapExtendedWidth, TrafficCounters&^dataAndPackets) &^
		c.unless(CapExtendedErrors, ErrorCounters)
}

// unless returns the counters if the agent lacks the capability, and otherwise none.
func (c Capabilities) unless(capability Capabilities, counters CounterSet) CounterSet {
	if c.Has(capability) {
		return 0
	}
	return counters
}
