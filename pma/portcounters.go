package pma

import "github.com/ibkit/ibkit/ibmad"

// AllPorts as a port's number selects the sum of a node's ports, on an agent with
// [CapAllPortSelect]. Some switches get the sum wrong.
const AllPorts ibmad.PortNum = 255

// PortCounters holds the counters that every port has (IBA 16.1.3.5). They are 4
// to 32 bits wide, and stick at their maximum.
//
// A Set clears the counters that it selects. The bits of CounterSelect, from bit 0,
// are the counters from SymbolErrorCounter to PortRcvPkts without QP1Dropped; those
// of CounterSelect2 are PortXmitWait and QP1Dropped.
//
//ib:wire size=44 id=0x0012
type PortCounters struct {
	PortSelect                   ibmad.PortNum `ib:"8,8"`
	CounterSelect                uint16        `ib:"16,16"`
	SymbolErrorCounter           uint16        `ib:"32,16"`
	LinkErrorRecoveryCounter     uint8         `ib:"48,8"`
	LinkDownedCounter            uint8         `ib:"56,8"`
	PortRcvErrors                uint16        `ib:"64,16"`
	PortRcvRemotePhysicalErrors  uint16        `ib:"80,16"`
	PortRcvSwitchRelayErrors     uint16        `ib:"96,16"`
	PortXmitDiscards             uint16        `ib:"112,16"`
	PortXmitConstraintErrors     uint8         `ib:"128,8"`
	PortRcvConstraintErrors      uint8         `ib:"136,8"`
	CounterSelect2               uint8         `ib:"144,8"`
	LocalLinkIntegrityErrors     uint8         `ib:"152,4"`
	ExcessiveBufferOverrunErrors uint8         `ib:"156,4"`
	QP1Dropped                   uint16        `ib:"160,16"` // with [CapQP1Dropped]
	VL15Dropped                  uint16        `ib:"176,16"`
	PortXmitData                 uint32        `ib:"192,32"` // 4-byte words
	PortRcvData                  uint32        `ib:"224,32"` // 4-byte words
	PortXmitPkts                 uint32        `ib:"256,32"`
	PortRcvPkts                  uint32        `ib:"288,32"`
	PortXmitWait                 uint32        `ib:"320,32"` // ticks; with [CapXmitWait]
	reserved                     [1]byte
}

// PortCountersExtended holds 64-bit counters (IBA 16.1.4.11). An agent has the first
// four with [CapExtendedWidthNoIETF], the first eight with [CapExtendedWidth], and
// the rest with [CapExtendedErrors].
//
// A Set clears the counters that it selects. The bits of CounterSelect, from bit 0,
// are the first eight counters, and those of CounterSelect2 the rest.
//
//ib:wire size=184 id=0x001d
type PortCountersExtended struct {
	PortSelect                   ibmad.PortNum `ib:"8,8"`
	CounterSelect                uint16        `ib:"16,16"`
	CounterSelect2               uint32        `ib:"32,32"`
	PortXmitData                 uint64        `ib:"64,64"`  // 4-byte words
	PortRcvData                  uint64        `ib:"128,64"` // 4-byte words
	PortXmitPkts                 uint64        `ib:"192,64"`
	PortRcvPkts                  uint64        `ib:"256,64"`
	PortUnicastXmitPkts          uint64        `ib:"320,64"`
	PortUnicastRcvPkts           uint64        `ib:"384,64"`
	PortMulticastXmitPkts        uint64        `ib:"448,64"`
	PortMulticastRcvPkts         uint64        `ib:"512,64"`
	SymbolErrorCounter           uint64        `ib:"576,64"`
	LinkErrorRecoveryCounter     uint64        `ib:"640,64"`
	LinkDownedCounter            uint64        `ib:"704,64"`
	PortRcvErrors                uint64        `ib:"768,64"`
	PortRcvRemotePhysicalErrors  uint64        `ib:"832,64"`
	PortRcvSwitchRelayErrors     uint64        `ib:"896,64"`
	PortXmitDiscards             uint64        `ib:"960,64"`
	PortXmitConstraintErrors     uint64        `ib:"1024,64"`
	PortRcvConstraintErrors      uint64        `ib:"1088,64"`
	LocalLinkIntegrityErrors     uint64        `ib:"1152,64"`
	ExcessiveBufferOverrunErrors uint64        `ib:"1216,64"`
	VL15Dropped                  uint64        `ib:"1280,64"`
	PortXmitWait                 uint64        `ib:"1344,64"` // ticks; with [CapXmitWait]
	QP1Dropped                   uint64        `ib:"1408,64"` // with [CapQP1Dropped]
	reserved                     [1]byte
}

// PortRcvErrorDetails splits a port's receive errors by cause (IBA 16.1.4.1).
//
//ib:wire size=16 id=0x0015
type PortRcvErrorDetails struct {
	PortSelect              ibmad.PortNum `ib:"8,8"`
	CounterSelect           uint16        `ib:"16,16"`
	PortLocalPhysicalErrors uint16        `ib:"32,16"`
	PortMalformedPktErrors  uint16        `ib:"48,16"`
	PortBufferOverrunErrors uint16        `ib:"64,16"`
	PortDLIDMappingErrors   uint16        `ib:"80,16"`
	PortVLMappingErrors     uint16        `ib:"96,16"`
	PortLoopingErrors       uint16        `ib:"112,16"`
	reserved                [1]byte
}

// PortXmitDiscardDetails splits a port's discards by cause (IBA 16.1.4.2).
//
//ib:wire size=12 id=0x0016
type PortXmitDiscardDetails struct {
	PortSelect                     ibmad.PortNum `ib:"8,8"`
	CounterSelect                  uint16        `ib:"16,16"`
	PortInactiveDiscards           uint16        `ib:"32,16"`
	PortNeighborMTUDiscards        uint16        `ib:"48,16"`
	PortSwLifetimeLimitDiscards    uint16        `ib:"64,16"`
	PortSwHOQLifetimeLimitDiscards uint16        `ib:"80,16"`
	reserved                       [1]byte
}
