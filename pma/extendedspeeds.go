package pma

import "github.com/ibkit/ibkit/ibmad"

// MaxLanes is the number of lanes of the widest link.
const MaxLanes = 12

// PortExtendedSpeedsCounters holds the physical layer's counters of a link at FDR
// or faster (IBA 16.1.4.12). While the link uses Reed-Solomon error correction, the
// attribute has the layout of [PortExtendedSpeedsCountersRSFEC] instead.
//
//ib:wire size=140 id=0x001f
type PortExtendedSpeedsCounters struct {
	PortSelect                       ibmad.PortNum    `ib:"8,8"`
	CounterSelect                    uint64           `ib:"64,64"`
	SyncHeaderErrorCounter           uint16           `ib:"128,16"`
	UnknownBlockCounter              uint16           `ib:"144,16"`
	ErrorDetectionCounterLane        [MaxLanes]uint16 `ib:"160,192"`
	FECCorrectableBlockCounterLane   [MaxLanes]uint32 `ib:"352,384"`
	FECUncorrectableBlockCounterLane [MaxLanes]uint32 `ib:"736,384"`
	reserved                         [7]byte
}

// PortExtendedSpeedsCountersRSFEC is [PortExtendedSpeedsCounters] on an agent with
// [CapRSFEC], while the link uses Reed-Solomon error correction. The reply does not
// tell which layout it has: FECModeActive in the port's smp.PortInfoExtended does.
//
//ib:wire size=152 id=0x001f
type PortExtendedSpeedsCountersRSFEC struct {
	PortSelect                       ibmad.PortNum    `ib:"8,8"`
	CounterSelect                    uint64           `ib:"64,64"`
	SyncHeaderErrorCounter           uint16           `ib:"128,16"`
	UnknownBlockCounter              uint16           `ib:"144,16"`
	FECCorrectableSymbolCounterLane  [MaxLanes]uint32 `ib:"352,384"`
	PortFECCorrectableBlockCounter   uint32           `ib:"1120,32"`
	PortFECUncorrectableBlockCounter uint32           `ib:"1152,32"`
	PortFECCorrectedSymbolCounter    uint32           `ib:"1184,32"`
	reserved                         [79]byte
}
