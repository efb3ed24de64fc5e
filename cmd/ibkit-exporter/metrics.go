package main

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// counters has each counter that is exported, as infiniband_port_NAME_total.
var counters = []struct {
	counter    pma.Counter
	name, help string
}{
	{pma.SymbolErrorCounter, "symbol_errors", "Minor errors on the link's lanes."},
	{pma.LinkErrorRecoveryCounter, "link_error_recoveries", "Times that the link was trained again without going down."},
	{pma.LinkDownedCounter, "link_downed", "Times that the link went down."},
	{pma.PortRcvErrors, "receive_errors", "Packets received with an error."},
	{pma.PortRcvRemotePhysicalErrors, "receive_remote_physical_errors", "Packets that an earlier hop had marked as bad."},
	{pma.PortRcvSwitchRelayErrors, "receive_switch_relay_errors", "Packets that the switch could not forward."},
	{pma.PortXmitDiscards, "transmit_discards", "Packets dropped because the port was down or congested."},
	{pma.PortXmitConstraintErrors, "transmit_constraint_errors",
		"Packets that a partition or raw filter kept from being sent."},
	{pma.PortRcvConstraintErrors, "receive_constraint_errors",
		"Packets that a partition or raw filter dropped on arrival."},
	{pma.LocalLinkIntegrityErrors, "local_link_integrity_errors",
		"Times that physical errors passed the port's threshold."},
	{pma.ExcessiveBufferOverrunErrors, "excessive_buffer_overrun_errors",
		"Times that buffer overruns passed the port's threshold."},
	{pma.VL15Dropped, "vl15_dropped", "Subnet management packets dropped because the buffer was full."},
	{pma.QP1Dropped, "qp1_dropped", "Other management packets dropped because the buffer was full."},
	{pma.PortXmitWait, "transmit_wait", "Ticks in which the port had data to send and sent none."},
	{pma.PortXmitData, "transmit_bytes", "Bytes sent."},
	{pma.PortRcvData, "receive_bytes", "Bytes received."},
	{pma.PortXmitPkts, "transmit_packets", "Packets sent."},
	{pma.PortRcvPkts, "receive_packets", "Packets received."},
	{pma.PortFECCorrectableBlockCounter, "fec_correctable_blocks", "Blocks that forward error correction mended."},
	{pma.PortFECUncorrectableBlockCounter, "fec_uncorrectable_blocks",
		"Blocks that forward error correction could not mend."},
	{pma.PortFECCorrectedSymbolCounter, "fec_corrected_symbols", "Symbols that forward error correction mended."},
}

func exported() (set pma.CounterSet) {
	for _, c := range counters {
		set |= pma.SetOf(c.counter)
	}
	return set
}

// portGauges has the other metrics of a port, as infiniband_port_NAME. A port for which
// value returns false has no series.
var portGauges = []struct {
	name, help string
	value      func(*pma.PortTotals) (uint64, bool)
}{
	{"flaps_total",
		"Times that the link was seen to go down since the exporter started, by its counter, a notice or a discovery.",
		func(p *pma.PortTotals) (uint64, bool) { return p.Flaps, true }},
	{"read", "Whether this sweep read the port. If not, its totals are older.",
		func(p *pma.PortTotals) (uint64, bool) { return oneIf(p.Err == nil), true }},
	{"accuracy", "Of the port's least accurate total: 0 exact, 1 a lower bound, 2 may hold another port's counts.",
		func(p *pma.PortTotals) (uint64, bool) { return uint64(p.Accuracy()), true }},
	{"state", "0 not known, 1 down, 2 initializing, 3 armed, 4 active.",
		func(p *pma.PortTotals) (uint64, bool) { return uint64(p.State), true }},
	{"width_lanes", "Lanes of the link; 0 while it is down.",
		func(p *pma.PortTotals) (uint64, bool) { return uint64(p.Link.Width.Lanes()), true }},
	{"speed_bytes_per_second", "Nominal rate of the link, over all its lanes; 0 while it is down.",
		func(p *pma.PortTotals) (uint64, bool) { return uint64(p.Link.Gbps() * 1e9 / 8), true }},
	{"degraded", "Whether the link is narrower or slower than what both ends support.",
		func(p *pma.PortTotals) (uint64, bool) { return oneIf(p.Link != p.BestLink), true }},
	{"transmit_bytes_per_second", "Rate between the port's last two readings, if it is known.", rateOf(pma.PortXmitData)},
	{"receive_bytes_per_second", "Rate between the port's last two readings, if it is known.", rateOf(pma.PortRcvData)},
	{"peer_unanswered", "The link is up, but the last discovery did not find its other end.",
		func(p *pma.PortTotals) (uint64, bool) { return 1, p.State > smp.StateDown && p.Port.Peer == nil }},
}

func rateOf(counter pma.Counter) func(*pma.PortTotals) (uint64, bool) {
	return func(p *pma.PortTotals) (uint64, bool) {
		total, _ := p.Get(counter)
		return uint64(total.Rate + 0.5), total.HasRate
	}
}

func oneIf(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

type madCount struct {
	kind  string
	count uint64
}

func madCounts(s ibmad.Stats) []madCount {
	return []madCount{
		{"sent", s.Sent}, {"answered", s.Replies}, {"retried", s.Retries},
		{"timed_out", s.Timeouts}, {"ignored", s.Ignored},
	}
}
