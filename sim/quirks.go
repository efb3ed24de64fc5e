package sim

import (
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// Quirks is a set of ways in which the devices of some fabrics differ from most.
type Quirks uint

// The quirks.
const (
	// NoSMPsByLID leaves SMPs unanswered unless they have a directed route, as XDR fabrics may.
	NoSMPsByLID Quirks = 1 << iota
	// UncountedLinkDowns keeps LinkDownedCounter as it is when a link goes down.
	UncountedLinkDowns
	// HiddenExtendedSpeeds leaves the speeds from FDR up out of a Get or Set of PortInfo,
	// unless bit 31 of the modifier is set.
	HiddenExtendedSpeeds
	// SlowOptimizedSL2VL makes a switch take 400 ms for a Set of many SL2VL tables at once.
	SlowOptimizedSL2VL
	// AdaptiveRouting makes NVIDIA's switches say that they route adaptively.
	AdaptiveRouting
	// UncountedWideErrors leaves adapters' 64-bit error counters at 0 while the narrow ones
	// count, as on ConnectX-7. PortXmitWait still counts, and a value just under 2^64 still shows.
	UncountedWideErrors
	// MutedFlaps makes the built-in subnet manager drop a switch's link traps after ten that
	// came less than 5 s apart, as OpenSM does. It reports no more until the switch pauses.
	MutedFlaps
	// ReportsBeforeReroute makes the built-in subnet manager report a link that has gone
	// down before it reroutes, as OpenSM does. The Report is lost if that link was on its
	// path to the subscriber.
	ReportsBeforeReroute

	AllQuirks = NoSMPsByLID | UncountedLinkDowns | HiddenExtendedSpeeds | SlowOptimizedSL2VL | AdaptiveRouting |
		UncountedWideErrors | MutedFlaps | ReportsBeforeReroute
)

const slowSL2VLTime = 400 * time.Millisecond

// SetQuirks gives all devices these quirks, and no others. At first they have none.
func (s *Subnet) SetQuirks(quirks Quirks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quirks = quirks
}

func (s *Subnet) has(quirk Quirks) bool { return s.quirks&quirk != 0 }

// hidesExtendedSpeeds reports whether a request for PortInfo must leave out the extended speeds.
func (x *exchange) hidesExtendedSpeeds() bool {
	return x.subnet.has(HiddenExtendedSpeeds) && x.Modifier&(1<<31) == 0
}

// uncounted returns the counters that the requested attribute has, but leaves at 0.
func (x *exchange) uncounted() pma.CounterSet {
	if !x.subnet.has(UncountedWideErrors) || x.entry.node.isSwitch() || x.Attribute != idOf[pma.PortCountersExtended]() {
		return 0
	}
	return pma.ErrorCounters &^ pma.SetOf(pma.PortXmitWait)
}

func clearExtendedSpeeds(v *smp.PortInfo) {
	v.LinkSpeedExtActive, v.LinkSpeedExtSupported, v.LinkSpeedExtEnabled = 0, 0, 0
	v.LinkSpeedExt2Active, v.LinkSpeedExt2Supported, v.LinkSpeedExt2Enabled = 0, 0, 0
}

func serveAdaptiveRouting(x *exchange, v *smp.AdaptiveRoutingInfo) ibmad.Status {
	if x.entry.node.spec.VendorID != vendorID {
		return unsupported
	}
	v.Enabled = x.subnet.has(AdaptiveRouting)
	return 0
}
