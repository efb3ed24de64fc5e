package pma

import "github.com/ibkit/ibkit/ibmad"

// AllPorts as a port's number selects the sum of a node's ports, on an agent with
// [CapAllPortSelect]. Some switches get the sum wrong.
const AllPorts ibmad.PortNum = 255

// PortCounters holds the counters that every port has (IBA 16.1.3.5). They are 4
// to 32 bits wide, and stick at their maximum.
//
// A Set clears the counters that it selects. A field's tag gives its bit in
// CounterSelect or CounterSelect2.
//
//ib:wire size=44 id=0x0012
type PortCounters struct {
	PortSelect                   ibmad.PortNum `ib:"8,8"`
	CounterSelect                uint16        `ib:"16,16"`
	SymbolErrorCounter           uint16        `ib:"32,16" select:"0"`
	LinkErrorRecoveryCounter     uint8         `ib:"48,8" select:"1"`
	LinkDownedCounter            uint8         `ib:"56,8" select:"2"`
	PortRcvErrors                uint16        `ib:"64,16" select:"3"`
	PortRcvRemotePhysicalErrors  uint16        `ib:"80,16" select:"4"`
	PortRcvSwitchRelayErrors     uint16        `ib:"96,16" select:"5"`
	PortXmitDiscards             uint16        `ib:"112,16" select:"6"`
	PortXmitConstraintErrors     uint8         `ib:"128,8" select:"7"`
	PortRcvConstraintErrors      uint8         `ib:"136,8" select:"8"`
	CounterSelect2               uint8         `ib:"144,8"`
	LocalLinkIntegrityErrors     uint8         `ib:"152,4" select:"9"`
	ExcessiveBufferOverrunErrors uint8         `ib:"156,4" select:"10"`
	QP1Dropped                   uint16        `ib:"160,16" select2:"1"` // with [CapQP1Dropped]
	VL15Dropped                  uint16        `ib:"176,16" select:"11"`
	PortXmitData                 uint32        `ib:"192,32" select:"12"` // 4-byte words
	PortRcvData                  uint32        `ib:"224,32" select:"13"` // 4-byte words
	PortXmitPkts                 uint32        `ib:"256,32" select:"14"`
	PortRcvPkts                  uint32        `ib:"288,32" select:"15"`
	PortXmitWait                 uint32        `ib:"320,32" select2:"0"` // ticks; with [CapXmitWait]
	reserved                     [1]byte
}

// PortCountersExtended holds 64-bit counters (IBA 16.1.4.11). An agent has the first
// four with [CapExtendedWidthNoIETF], the first eight with [CapExtendedWidth], and
// the rest with [CapExtendedErrors].
//
// A Set clears the counters that it selects. A field's tag gives its bit in
// CounterSelect or CounterSelect2.
//
//ib:wire size=184 id=0x001d
type PortCountersExtended struct {
	PortSelect                   ibmad.PortNum `ib:"8,8"`
	CounterSelect                uint16        `ib:"16,16"`
	CounterSelect2               uint32        `ib:"32,32"`
	PortXmitData                 uint64        `ib:"64,64" select:"0"`  // 4-byte words
	PortRcvData                  uint64        `ib:"128,64" select:"1"` // 4-byte words
	PortXmitPkts                 uint64        `ib:"192,64" select:"2"`
	PortRcvPkts                  uint64        `ib:"256,64" select:"3"`
	PortUnicastXmitPkts          uint64        `ib:"320,64" select:"4"`
	PortUnicastRcvPkts           uint64        `ib:"384,64" select:"5"`
	PortMulticastXmitPkts        uint64        `ib:"448,64" select:"6"`
	PortMulticastRcvPkts         uint64        `ib:"512,64" select:"7"`
	SymbolErrorCounter           uint64        `ib:"576,64" select2:"0"`
	LinkErrorRecoveryCounter     uint64        `ib:"640,64" select2:"1"`
	LinkDownedCounter            uint64        `ib:"704,64" select2:"2"`
	PortRcvErrors                uint64        `ib:"768,64" select2:"3"`
	PortRcvRemotePhysicalErrors  uint64        `ib:"832,64" select2:"4"`
	PortRcvSwitchRelayErrors     uint64        `ib:"896,64" select2:"5"`
	PortXmitDiscards             uint64        `ib:"960,64" select2:"6"`
	PortXmitConstraintErrors     uint64        `ib:"1024,64" select2:"7"`
	PortRcvConstraintErrors      uint64        `ib:"1088,64" select2:"8"`
	LocalLinkIntegrityErrors     uint64        `ib:"1152,64" select2:"9"`
	ExcessiveBufferOverrunErrors uint64        `ib:"1216,64" select2:"10"`
	VL15Dropped                  uint64        `ib:"1280,64" select2:"11"`
	PortXmitWait                 uint64        `ib:"1344,64" select2:"12"` // ticks; with [CapXmitWait]
	QP1Dropped                   uint64        `ib:"1408,64" select2:"13"` // with [CapQP1Dropped]
	reserved                     [1]byte
}

// PortRcvErrorDetails splits a port's receive errors by cause (IBA 16.1.4.1).
//
//ib:wire size=16 id=0x0015
type PortRcvErrorDetails struct {
	PortSelect              ibmad.PortNum `ib:"8,8"`
	CounterSelect           uint16        `ib:"16,16"`
	PortLocalPhysicalErrors uint16        `ib:"32,16" select:"0"`
	PortMalformedPktErrors  uint16        `ib:"48,16" select:"1"`
	PortBufferOverrunErrors uint16        `ib:"64,16" select:"2"`
	PortDLIDMappingErrors   uint16        `ib:"80,16" select:"3"`
	PortVLMappingErrors     uint16        `ib:"96,16" select:"4"`
	PortLoopingErrors       uint16        `ib:"112,16" select:"5"`
	reserved                [1]byte
}

// PortXmitDiscardDetails splits a port's discards by cause (IBA 16.1.4.2).
//
//ib:wire size=12 id=0x0016
type PortXmitDiscardDetails struct {
	PortSelect                     ibmad.PortNum `ib:"8,8"`
	CounterSelect                  uint16        `ib:"16,16"`
	PortInactiveDiscards           uint16        `ib:"32,16" select:"0"`
	PortNeighborMTUDiscards        uint16        `ib:"48,16" select:"1"`
	PortSwLifetimeLimitDiscards    uint16        `ib:"64,16" select:"2"`
	PortSwHOQLifetimeLimitDiscards uint16        `ib:"80,16" select:"3"`
	reserved                       [1]byte
}
