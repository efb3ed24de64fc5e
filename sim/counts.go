package sim

import (
	"math"

	"github.com/ibkit/ibkit/pma"
)

// counts has a count for each [pma.Counter]. Its methods fit them to the attributes.
type counts [pma.PortFECCorrectedSymbolCounter + 1]uint64

func (c *counts) u4(i pma.Counter) uint8   { return uint8(min(c[i], 0xf)) }
func (c *counts) u8(i pma.Counter) uint8   { return uint8(min(c[i], math.MaxUint8)) }
func (c *counts) u16(i pma.Counter) uint16 { return uint16(min(c[i], math.MaxUint16)) }
func (c *counts) u32(i pma.Counter) uint32 { return uint32(min(c[i], math.MaxUint32)) }

func (c *counts) basic() *pma.PortCounters {
	return &pma.PortCounters{
		SymbolErrorCounter:           c.u16(pma.SymbolErrorCounter),
		LinkErrorRecoveryCounter:     c.u8(pma.LinkErrorRecoveryCounter),
		LinkDownedCounter:            c.u8(pma.LinkDownedCounter),
		PortRcvErrors:                c.u16(pma.PortRcvErrors),
		PortRcvRemotePhysicalErrors:  c.u16(pma.PortRcvRemotePhysicalErrors),
		PortRcvSwitchRelayErrors:     c.u16(pma.PortRcvSwitchRelayErrors),
		PortXmitDiscards:             c.u16(pma.PortXmitDiscards),
		PortXmitConstraintErrors:     c.u8(pma.PortXmitConstraintErrors),
		PortRcvConstraintErrors:      c.u8(pma.PortRcvConstraintErrors),
		LocalLinkIntegrityErrors:     c.u4(pma.LocalLinkIntegrityErrors),
		ExcessiveBufferOverrunErrors: c.u4(pma.ExcessiveBufferOverrunErrors),
		QP1Dropped:                   c.u16(pma.QP1Dropped),
		VL15Dropped:                  c.u16(pma.VL15Dropped),
		PortXmitData:                 c.u32(pma.PortXmitData),
		PortRcvData:                  c.u32(pma.PortRcvData),
		PortXmitPkts:                 c.u32(pma.PortXmitPkts),
		PortRcvPkts:                  c.u32(pma.PortRcvPkts),
		PortXmitWait:                 c.u32(pma.PortXmitWait),
	}
}

func (c counts) extended(caps pma.Capabilities) *pma.PortCountersExtended {
	if !caps.Has(pma.CapExtendedWidth) {
		clear(c[pma.PortUnicastXmitPkts:])
	}
	if !caps.Has(pma.CapExtendedErrors) {
		clear(c[:pma.PortXmitData])
	}
	return &pma.PortCountersExtended{
		PortXmitData:                 c[pma.PortXmitData],
		PortRcvData:                  c[pma.PortRcvData],
		PortXmitPkts:                 c[pma.PortXmitPkts],
		PortRcvPkts:                  c[pma.PortRcvPkts],
		PortUnicastXmitPkts:          c[pma.PortUnicastXmitPkts],
		PortUnicastRcvPkts:           c[pma.PortUnicastRcvPkts],
		PortMulticastXmitPkts:        c[pma.PortMulticastXmitPkts],
		PortMulticastRcvPkts:         c[pma.PortMulticastRcvPkts],
		SymbolErrorCounter:           c[pma.SymbolErrorCounter],
		LinkErrorRecoveryCounter:     c[pma.LinkErrorRecoveryCounter],
		LinkDownedCounter:            c[pma.LinkDownedCounter],
		PortRcvErrors:                c[pma.PortRcvErrors],
		PortRcvRemotePhysicalErrors:  c[pma.PortRcvRemotePhysicalErrors],
		PortRcvSwitchRelayErrors:     c[pma.PortRcvSwitchRelayErrors],
		PortXmitDiscards:             c[pma.PortXmitDiscards],
		PortXmitConstraintErrors:     c[pma.PortXmitConstraintErrors],
		PortRcvConstraintErrors:      c[pma.PortRcvConstraintErrors],
		LocalLinkIntegrityErrors:     c[pma.LocalLinkIntegrityErrors],
		ExcessiveBufferOverrunErrors: c[pma.ExcessiveBufferOverrunErrors],
		VL15Dropped:                  c[pma.VL15Dropped],
		PortXmitWait:                 c[pma.PortXmitWait],
		QP1Dropped:                   c[pma.QP1Dropped],
	}
}

func (c *counts) rcvDetails() *pma.PortRcvErrorDetails {
	return &pma.PortRcvErrorDetails{
		PortLocalPhysicalErrors: c.u16(pma.PortLocalPhysicalErrors),
		PortMalformedPktErrors:  c.u16(pma.PortMalformedPktErrors),
		PortBufferOverrunErrors: c.u16(pma.PortBufferOverrunErrors),
		PortDLIDMappingErrors:   c.u16(pma.PortDLIDMappingErrors),
		PortVLMappingErrors:     c.u16(pma.PortVLMappingErrors),
		PortLoopingErrors:       c.u16(pma.PortLoopingErrors),
	}
}

func (c *counts) xmitDetails() *pma.PortXmitDiscardDetails {
	return &pma.PortXmitDiscardDetails{
		PortInactiveDiscards:           c.u16(pma.PortInactiveDiscards),
		PortNeighborMTUDiscards:        c.u16(pma.PortNeighborMTUDiscards),
		PortSwLifetimeLimitDiscards:    c.u16(pma.PortSwLifetimeLimitDiscards),
		PortSwHOQLifetimeLimitDiscards: c.u16(pma.PortSwHOQLifetimeLimitDiscards),
	}
}
