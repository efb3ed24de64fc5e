package pma

import (
	"context"
	"errors"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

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
// tell which layout it has: [GetExtendedSpeeds] finds that out.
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

// GetExtendedSpeeds reads the physical layer's counters of a port in the layout that
// its link has now: a [*PortExtendedSpeedsCounters], or a
// [*PortExtendedSpeedsCountersRSFEC]. Only an SMP can tell which layout applies, so
// node must be the SMP address of the same node. The LID and the port are as for
// [Get].
func GetExtendedSpeeds(
	ctx context.Context, client *ibmad.Client, sls SLSource,
	lid ibmad.LID, port ibmad.PortNum, node smp.Address,
) (ibmad.Attribute, error) {
	const firstReedSolomon = 2 // of the values of FECModeActive

	var a agent
	if err := a.reach(ctx, client, sls, lid, 0); err != nil {
		return nil, err
	}
	var reply ibmad.Attribute = new(PortExtendedSpeedsCounters)
	if a.caps.Has(CapRSFEC) {
		link, err := smp.Get[smp.PortInfoExtended](ctx, client, node, port)
		if err != nil && !errors.Is(err, errors.ErrUnsupported) { // such a port has no choice of correction
			return nil, err
		}
		if link.FECModeActive >= firstReedSolomon {
			reply = new(PortExtendedSpeedsCountersRSFEC)
		}
	}
	if err := a.get(ctx, port, reply); err != nil {
		return nil, err
	}
	return reply, nil
}
