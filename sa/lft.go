package sa

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/smp"
)

// ReadLFT returns the subnet manager's own copy of a switch's forwarding table: the
// port for each LID up to its LinearFDBTop, or [smp.NoRoute]. The switch holds
// something else if anyone but the manager has written to it. It takes two queries
// or, where tables arrive cut or not at all, one more for each 64 LIDs.
func ReadLFT(ctx context.Context, client *ibmad.Client, sw *smp.Node, options ...Option) ([]ibmad.PortNum, error) {
	if sw == nil || sw.Type != smp.Switch || sw.Port(0) == nil {
		return nil, errors.New("read a forwarding table from the SA: the node is not a switch")
	}
	ports, err := readLFT(ctx, client, sw.Port(0).LID(), options)
	if err != nil {
		return nil, fmt.Errorf("read the forwarding table of %v from the SA: %w", sw, err)
	}
	return ports, nil
}

func readLFT(ctx context.Context, client *ibmad.Client, sw ibmad.LID, options []Option) ([]ibmad.PortNum, error) {
	if !sw.IsUnicast() {
		return nil, ibmad.ErrNoLID
	}
	info, err := Get(ctx, client, &SwitchInfoRecord{LID: sw}, options...)
	if err != nil {
		return nil, err
	}
	// Any block that the table lacks is asked for singly, so the error does not matter here.
	impatient := append([]Option{once, WithTimeout(tablePatience)}, options...)
	blocks, _ := getTable(ctx, client, &LFTRecord{LID: sw}, impatient...)
	return completeLFT(ctx, client, info, blocks, options)
}

// completeLFT returns a switch's table, and asks for each block that is not among those given.
func completeLFT(
	ctx context.Context, client *ibmad.Client, sw SwitchInfoRecord, given []LFTRecord, options []Option,
) ([]ibmad.PortNum, error) {
	ports := make([]ibmad.PortNum, int(min(sw.LinearFDBTop, ibmad.MaxUnicastLID))+1)
	blocks := make([]*LFTRecord, (len(ports)-1)/smp.LIDsPerLFTBlock+1)
	for i, block := range given {
		if block.LID == sw.LID && int(block.Block) < len(blocks) {
			blocks[block.Block] = &given[i]
		}
	}
	err := fanout.Each(ctx, len(blocks), ibmad.MaxPerSA, func(i int) (err error) {
		block := blocks[i]
		if block == nil {
			block = &LFTRecord{LID: sw.LID, Block: uint16(i)}
			*block, err = Get(ctx, client, block, append(slices.Clip(options), WithZero(&block.Block))...)
		}
		copy(ports[i*smp.LIDsPerLFTBlock:], block.Ports[:])
		return err
	})
	if err != nil {
		return nil, err
	}
	return ports, nil
}
