package pma

import (
	"fmt"
	"iter"
	"math/bits"
	"strings"
)

// Counter names one counter of a port, whichever attribute it is read from.
type Counter uint8

// The counters, in five groups: errors, traffic, the causes of receive errors,
// the causes of discards, and forward error correction. Each is read from the
// attributes that have a field of its name.
const (
	SymbolErrorCounter Counter = iota
	LinkErrorRecoveryCounter
	LinkDownedCounter
	PortRcvErrors
	PortRcvRemotePhysicalErrors
	PortRcvSwitchRelayErrors
	PortXmitDiscards
	PortXmitConstraintErrors
	PortRcvConstraintErrors
	LocalLinkIntegrityErrors
	ExcessiveBufferOverrunErrors
	VL15Dropped
	PortXmitWait // ticks with data to send and none sent: congestion, not damage
	QP1Dropped

	PortXmitData // 4-byte words, whatever the link's width
	PortRcvData  // 4-byte words
	PortXmitPkts
	PortRcvPkts
	PortUnicastXmitPkts
	PortUnicastRcvPkts
	PortMulticastXmitPkts
	PortMulticastRcvPkts

	PortLocalPhysicalErrors
	PortMalformedPktErrors
	PortBufferOverrunErrors
	PortDLIDMappingErrors
	PortVLMappingErrors
	PortLoopingErrors

	PortInactiveDiscards
	PortNeighborMTUDiscards
	PortSwLifetimeLimitDiscards
	PortSwHOQLifetimeLimitDiscards

	PortFECCorrectableBlockCounter
	PortFECUncorrectableBlockCounter
	PortFECCorrectedSymbolCounter

	numCounters
)

var counterNames = [numCounters]string{
	"SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors",
	"PortRcvRemotePhysicalErrors", "PortRcvSwitchRelayErrors", "PortXmitDiscards", "PortXmitConstraintErrors",
	"PortRcvConstraintErrors", "LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors", "VL15Dropped",
	"PortXmitWait", "QP1Dropped",
	"PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts", "PortUnicastXmitPkts", "PortUnicastRcvPkts",
	"PortMulticastXmitPkts", "PortMulticastRcvPkts",
	"PortLocalPhysicalErrors", "PortMalformedPktErrors", "PortBufferOverrunErrors", "PortDLIDMappingErrors",
	"PortVLMappingErrors", "PortLoopingErrors",
	"PortInactiveDiscards", "PortNeighborMTUDiscards", "PortSwLifetimeLimitDiscards",
	"PortSwHOQLifetimeLimitDiscards",
	"PortFECCorrectableBlockCounter", "PortFECUncorrectableBlockCounter", "PortFECCorrectedSymbolCounter",
}

// ParseCounter returns the counter that has this name, in any letter case.
func ParseCounter(name string) (Counter, error) {
	for c, known := range counterNames {
		if strings.EqualFold(name, known) {
			return Counter(c), nil
		}
	}
	return 0, fmt.Errorf("no counter is named %.64q", name)
}

// String returns the name of the counter's constant, such as "SymbolErrorCounter".
func (c Counter) String() string {
	if c >= numCounters {
		return fmt.Sprintf("Counter(%d)", uint8(c))
	}
	return counterNames[c]
}

// MarshalText returns the same text as [Counter.String].
func (c Counter) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads what [ParseCounter] reads.
func (c *Counter) UnmarshalText(text []byte) (err error) {
	*c, err = ParseCounter(string(text))
	return err
}

// Details returns the counters that split c by cause, if there are any.
func (c Counter) Details() CounterSet {
	switch c {
	case PortRcvErrors:
		return rcvErrorDetails
	case PortXmitDiscards:
		return xmitDiscardDetails
	}
	return 0
}

// CounterSet is a set of counters. Join sets with |, and subtract them with &^.
type CounterSet uint64

// The groups of counters.
const (
	// ErrorCounters holds the counters that can have a [Threshold].
	ErrorCounters CounterSet = 1<<SymbolErrorCounter | 1<<LinkErrorRecoveryCounter | 1<<LinkDownedCounter |
		1<<PortRcvErrors |
		1<<PortRcvRemotePhysicalErrors | 1<<PortRcvSwitchRelayErrors | 1<<PortXmitDiscards | 1<<PortXmitConstraintErrors |
		1<<PortRcvConstraintErrors | 1<<LocalLinkIntegrityErrors | 1<<ExcessiveBufferOverrunErrors | 1<<VL15Dropped |
		1<<PortXmitWait | 1<<QP1Dropped
	// TrafficCounters holds the counters of data and packets.
	TrafficCounters = dataAndPackets | 1<<PortUnicastXmitPkts | 1<<PortUnicastRcvPkts |
		1<<PortMulticastXmitPkts | 1<<PortMulticastRcvPkts
	// DetailCounters holds the causes of PortRcvErrors and of PortXmitDiscards.
	DetailCounters = rcvErrorDetails | xmitDiscardDetails
	// FECCounters holds the counters of Reed-Solomon forward error correction.
	FECCounters CounterSet = 1<<PortFECCorrectableBlockCounter | 1<<PortFECUncorrectableBlockCounter |
		1<<PortFECCorrectedSymbolCounter

	dataAndPackets  CounterSet = 1<<PortXmitData | 1<<PortRcvData | 1<<PortXmitPkts | 1<<PortRcvPkts
	rcvErrorDetails CounterSet = 1<<PortLocalPhysicalErrors | 1<<PortMalformedPktErrors | 1<<PortBufferOverrunErrors |
		1<<PortDLIDMappingErrors | 1<<PortVLMappingErrors | 1<<PortLoopingErrors
	xmitDiscardDetails CounterSet = 1<<PortInactiveDiscards | 1<<PortNeighborMTUDiscards | 1<<PortSwLifetimeLimitDiscards |
		1<<PortSwHOQLifetimeLimitDiscards
)

// SetOf returns the set of the given counters.
func SetOf(counters ...Counter) CounterSet {
	var s CounterSet
	for _, c := range counters {
		s |= 1 << c
	}
	return s
}

// Has reports whether c is in the set.
func (s CounterSet) Has(c Counter) bool { return s>>c&1 != 0 }

// All yields the set's counters in order.
func (s CounterSet) All() iter.Seq[Counter] {
	return func(yield func(Counter) bool) {
		for rest := uint64(s) & (1<<numCounters - 1); rest != 0; rest &= rest - 1 {
			if !yield(Counter(bits.TrailingZeros64(rest))) {
				return
			}
		}
	}
}
