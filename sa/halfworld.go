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

// pathsFrom returns the filter for one path from a port to each other port.
func pathsFrom(source ibmad.GID) *PathRecord {
	return &PathRecord{SGID: source, NumbPath: 1, Reversible: true}
}

func isNoPath(err error) bool {
	return errors.Is(err, StatusNoRecords) || errors.Is(err, StatusInvalidGID)
}

// ourPaths asks for the path from the local port to one destination, or to all.
func ourPaths(ctx context.Context, client *ibmad.Client, local ibmad.LocalPort, to destination) ([]PathRecord, error) {
	if to == everywhere {
		paths, _, err := halfWorld(ctx, client, local)
		return paths, err
	}
	path, err := onePath(ctx, client, local, local.GID, to)
	return []PathRecord{path}, err
}

func onePath(ctx context.Context, client *ibmad.Client, local ibmad.LocalPort, source ibmad.GID, to destination) (PathRecord, error) {
	filter := pathsFrom(source)
	filter.DLID, filter.DGID = to.lid, to.gid
	path, err := Get(ctx, client, filter, from(local))
	if err == nil && (to.lid != 0 && path.DLID != to.lid || to.lid == 0 && path.DGID.GUID() != to.gid.GUID()) {
		return PathRecord{}, fmt.Errorf("the SA answered with the path to LID %d, %v", path.DLID, path.DGID)
	}
	return path, err
}

// halfWorld returns a path from the local port to each port, and whether the table
// had to be made whole.
func halfWorld(ctx context.Context, client *ibmad.Client, local ibmad.LocalPort) (paths []PathRecord, wasCut bool, err error) {
	paths, err = getTable(ctx, client, pathsFrom(local.GID), from(local))
	if !errors.Is(err, ErrCut) {
		return paths, false, err
	}
	routed, err := routedLIDs(ctx, client, local)
	if err == nil {
		paths, err = complete(ctx, client, local, paths, routed)
	}
	if err != nil {
		return nil, true, fmt.Errorf("%w, and asking for the rest failed: %w", ErrCut, err)
	}
	return paths, true, nil
}

// routedLIDs tells for each LID whether we can send to it. Our first switch knows,
// and its table comes 64 LIDs to a MAD.
func routedLIDs(ctx context.Context, client *ibmad.Client, local ibmad.LocalPort) ([]bool, error) {
	first := local.LID
	if local.Num != 0 {
		link, err := Get(ctx, client, &LinkRecord{FromLID: local.LID}, from(local))
		if err != nil {
			return nil, err
		}
		first = link.ToLID
	}
	info, err := Get(ctx, client, &SwitchInfoRecord{LID: first}, from(local))
	if errors.Is(err, StatusNoRecords) { // two hosts, back to back
		routed := make([]bool, int(max(first, local.LID))+1)
		routed[first], routed[local.LID] = true, true
		return routed, nil
	} else if err != nil {
		return nil, err
	}
	blocks := int(min(info.LinearFDBTop, ibmad.MaxUnicastLID))/smp.LIDsPerLFTBlock + 1
	routed := make([]bool, blocks*smp.LIDsPerLFTBlock)
	return routed, fanout.Each(ctx, blocks, ibmad.MaxPerSA, func(i int) error {
		filter := &LFTRecord{LID: first, Block: uint16(i)}
		block, err := Get(ctx, client, filter, WithZero(&filter.Block), from(local))
		for j, port := range block.Ports {
			lid := ibmad.LID(i*smp.LIDsPerLFTBlock + j)
			routed[lid] = port != smp.NoRoute && lid != 0 && lid <= info.LinearFDBTop
		}
		return err
	})
}

// complete adds to the start of a table a path to each other port that is routed.
//
// A port's LIDs are an aligned block whose size we are not told. So it asks for
// the multiples of 128, then of 64, and so on. When the start and the middle of a
// block lead to the same port, the rest of the block does too.
func complete(ctx context.Context, client *ibmad.Client, local ibmad.LocalPort, paths []PathRecord, wanted []bool) ([]PathRecord, error) {
	found := make([]PathRecord, len(wanted))
	for _, path := range paths {
		if int(path.DLID) < len(found) {
			found[path.DLID], wanted[path.DLID] = path, false
		}
	}
	for step := ibmad.MaxLMC.Count(); step > 0; step /= 2 {
		var lids []ibmad.LID
		for lid := step; lid < len(wanted); lid += step {
			if wanted[lid] {
				lids, wanted[lid] = append(lids, ibmad.LID(lid)), false
			}
		}
		err := fanout.Each(ctx, len(lids), ibmad.MaxPerSA, func(i int) (err error) {
			if found[lids[i]], err = onePath(ctx, client, local, local.GID, destination{lid: lids[i]}); isNoPath(err) {
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		for middle := step; middle < len(found); middle += 2 * step {
			if found[middle].DLID != 0 && found[middle].DGID == found[middle-step].DGID {
				clear(wanted[middle-step : min(middle+step, len(wanted))])
			}
		}
	}
	return slices.DeleteFunc(found, func(p PathRecord) bool { return p.DLID == 0 }), nil
}
