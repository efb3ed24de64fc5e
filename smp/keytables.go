package smp

import (
	"context"
	"math"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
)

// PKeyTableSize asks a node how many entries a port's P_Key table has. That is 0 for
// the ports of a switch that cannot enforce partitions.
func PKeyTableSize(ctx context.Context, client *ibmad.Client, to Address, port ibmad.PortNum) (int, error) {
	node, err := Get[NodeInfo](ctx, client, to, 0)
	if err != nil || node.Type != Switch || port == 0 {
		return int(node.PartitionCap), err
	}
	info, err := Get[SwitchInfo](ctx, client, to, 0)
	return int(info.PartitionEnforcementCap), err
}

// ReadPKeys returns a port's whole P_Key table, its empty entries too. The size is that
// of [PKeyTableSize]. Only a switch uses the port's number.
func ReadPKeys(
	ctx context.Context, client *ibmad.Client, to Address, port ibmad.PortNum, size int,
) ([]ibmad.PKey, error) {
	return readBlocks(size, func(index uint16) ([]ibmad.PKey, error) {
		block, err := Get[PKeyBlock](ctx, client, to, PKeyModifier(port, index))
		return block.PKeys[:], err
	})
}

// ReadGUIDs returns an end port's whole table of GUIDs, its empty entries too. The
// first is the port's own.
func ReadGUIDs(ctx context.Context, client *ibmad.Client, to Address) ([]ibmad.GUID, error) {
	port, err := Get[PortInfo](ctx, client, to, 0)
	if err != nil {
		return nil, err
	}
	return readBlocks(int(port.GUIDCap), func(index uint16) ([]ibmad.GUID, error) {
		block, err := Get[GUIDInfo](ctx, client, to, index)
		return block.GUIDs[:], err
	})
}

func readBlocks[E any](size int, read func(index uint16) ([]E, error)) ([]E, error) {
	table := slices.Grow([]E(nil), min(max(size, 0), math.MaxUint16))
	for index := uint16(0); len(table) < size; index++ {
		block, err := read(index)
		if err != nil {
			return nil, err
		}
		table = append(table, block[:min(len(block), size-len(table))]...)
	}
	return table, nil
}
