package pma

import (
	"context"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// source is an attribute that counters are read from.
type source struct {
	holds    func(Capabilities) CounterSet
	optional bool // an agent may refuse it
	read     readFunc
	clearing func(port ibmad.PortNum, set CounterSet) ibmad.Attribute
}

type readFunc func(ctx context.Context, to target, port ibmad.PortNum, want CounterSet, into *Counters) error

// sources has the wider form of a counter before the narrower. The order of the
// [Counter] constants is that of the attributes' select bits.
var sources = []source{{
	holds: Capabilities.extended,
	read:  reader((*PortCountersExtended).store),
	clearing: func(port ibmad.PortNum, set CounterSet) ibmad.Attribute {
		return &PortCountersExtended{PortSelect: port, CounterSelect: uint16(set >> PortXmitData), CounterSelect2: uint32(set & ErrorCounters)}
	},
}, {
	holds: Capabilities.basic,
	read:  reader((*PortCounters).store),
	clearing: func(port ibmad.PortNum, set CounterSet) ibmad.Attribute {
		return &PortCounters{
			PortSelect:     port,
			CounterSelect:  uint16(set&(1<<PortXmitWait-1) | set>>PortXmitData<<12),
			CounterSelect2: uint8(set & ErrorCounters >> PortXmitWait),
		}
	},
}, {
	holds:    func(Capabilities) CounterSet { return rcvErrorDetails },
	optional: true,
	read:     reader((*PortRcvErrorDetails).store),
	clearing: func(port ibmad.PortNum, set CounterSet) ibmad.Attribute {
		return &PortRcvErrorDetails{PortSelect: port, CounterSelect: uint16(set >> PortLocalPhysicalErrors)}
	},
}, {
	holds:    func(Capabilities) CounterSet { return xmitDiscardDetails },
	optional: true,
	read:     reader((*PortXmitDiscardDetails).store),
	clearing: func(port ibmad.PortNum, set CounterSet) ibmad.Attribute {
		return &PortXmitDiscardDetails{PortSelect: port, CounterSelect: uint16(set >> PortInactiveDiscards)}
	},
}, {
	// The port's totals are reserved bits in the attribute's other layout, so they
	// are zero without Reed-Solomon, and no SMP is needed to learn the link's mode.
	holds:    func(Capabilities) CounterSet { return FECCounters },
	optional: true,
	read:     reader((*PortExtendedSpeedsCountersRSFEC).store),
}}

func reader[A any, P smp.Attribute[A]](store func(P, CounterSet, *Counters)) readFunc {
	return func(ctx context.Context, to target, port ibmad.PortNum, want CounterSet, into *Counters) error {
		reply := P(new(A))
		err := to.get(ctx, port, reply)
		if err == nil {
			store(reply, want, into)
		}
		return err
	}
}

// putRun stores the wanted ones among values of consecutive counters.
func (c *Counters) putRun(want CounterSet, first Counter, values ...Value) {
	for i, v := range values {
		if counter := first + Counter(i); want.Has(counter) {
			c.Put(counter, v)
		}
	}
}

// value returns the value of a counter that is as wide as its type.
func value[T uint8 | uint16 | uint32 | uint64](count T) Value {
	return Value{Count: uint64(count), Stuck: count == ^T(0)}
}

// nibble returns the value of a counter of 4 bits.
func nibble(count uint8) Value { return Value{Count: uint64(count), Stuck: count == 0xf} }

func (v *PortCounters) store(want CounterSet, c *Counters) {
	c.putRun(want, SymbolErrorCounter,
		value(v.SymbolErrorCounter), value(v.LinkErrorRecoveryCounter), value(v.LinkDownedCounter), value(v.PortRcvErrors),
		value(v.PortRcvRemotePhysicalErrors), value(v.PortRcvSwitchRelayErrors), value(v.PortXmitDiscards),
		value(v.PortXmitConstraintErrors), value(v.PortRcvConstraintErrors), nibble(v.LocalLinkIntegrityErrors),
		nibble(v.ExcessiveBufferOverrunErrors), value(v.VL15Dropped), value(v.PortXmitWait), value(v.QP1Dropped),
		value(v.PortXmitData), value(v.PortRcvData), value(v.PortXmitPkts), value(v.PortRcvPkts))
}

func (v *PortCountersExtended) store(want CounterSet, c *Counters) {
	c.putRun(want, SymbolErrorCounter,
		value(v.SymbolErrorCounter), value(v.LinkErrorRecoveryCounter), value(v.LinkDownedCounter), value(v.PortRcvErrors),
		value(v.PortRcvRemotePhysicalErrors), value(v.PortRcvSwitchRelayErrors), value(v.PortXmitDiscards),
		value(v.PortXmitConstraintErrors), value(v.PortRcvConstraintErrors), value(v.LocalLinkIntegrityErrors),
		value(v.ExcessiveBufferOverrunErrors), value(v.VL15Dropped), value(v.PortXmitWait), value(v.QP1Dropped),
		value(v.PortXmitData), value(v.PortRcvData), value(v.PortXmitPkts), value(v.PortRcvPkts),
		value(v.PortUnicastXmitPkts), value(v.PortUnicastRcvPkts), value(v.PortMulticastXmitPkts), value(v.PortMulticastRcvPkts))
}

func (v *PortRcvErrorDetails) store(want CounterSet, c *Counters) {
	c.putRun(want, PortLocalPhysicalErrors,
		value(v.PortLocalPhysicalErrors), value(v.PortMalformedPktErrors), value(v.PortBufferOverrunErrors),
		value(v.PortDLIDMappingErrors), value(v.PortVLMappingErrors), value(v.PortLoopingErrors))
}

func (v *PortXmitDiscardDetails) store(want CounterSet, c *Counters) {
	c.putRun(want, PortInactiveDiscards,
		value(v.PortInactiveDiscards), value(v.PortNeighborMTUDiscards),
		value(v.PortSwLifetimeLimitDiscards), value(v.PortSwHOQLifetimeLimitDiscards))
}

func (v *PortExtendedSpeedsCountersRSFEC) store(want CounterSet, c *Counters) {
	c.putRun(want, PortFECCorrectableBlockCounter,
		value(v.PortFECCorrectableBlockCounter), value(v.PortFECUncorrectableBlockCounter), value(v.PortFECCorrectedSymbolCounter))
}
