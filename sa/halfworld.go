package sa

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/smp"
)

// tablePatience is how long a table is waited for before its records are asked for
// singly as well. A slow SA cannot be told from one that drops requests for
// tables.
const tablePatience = 3 * time.Second

var errNoTable = errors.New("the SA gives single paths, but neither a table of them nor the LIDs in use")

// pathsFrom returns the filter for one path from a port to each other port.
func pathsFrom(source ibmad.GID) *PathRecord {
	return &PathRecord{SGID: source, NumbPath: 1, Reversible: true}
}

func isNoPath(err error) bool {
	return errors.Is(err, StatusNoRecords) || errors.Is(err, StatusInvalidGID)
}

// ourPaths asks for the path from the local port to one destination, or to all.
func ourPaths(ctx context.Context, client *ibmad.Client, local ibmad.LocalPort, to destination) ([]PathRecord, error) {
	if to.isFill() {
		paths, _, err := halfWorld(ctx, client, local, to.ports)
		return paths, err
	}
	path, err := onePath(ctx, client, local, local.GID, to)
	return []PathRecord{path}, err
}

func onePath(
	ctx context.Context, client *ibmad.Client, local ibmad.LocalPort, source ibmad.GID, to destination,
) (PathRecord, error) {
	filter := pathsFrom(source)
	filter.DLID, filter.DGID = to.lid, to.gid
	path, err := Get(ctx, client, filter, from(local))
	if err == nil && (to.lid != 0 && path.DLID != to.lid || to.lid == 0 && path.DGID.GUID() != to.gid.GUID()) {
		return PathRecord{}, fmt.Errorf("the SA answered with the path to LID %d, %v", path.DLID, path.DGID)
	}
	return path, err
}

// halfWorld returns a path from the local port to each port, and whether they had
// to be asked for singly.
func halfWorld(
	ctx context.Context, client *ibmad.Client, local ibmad.LocalPort, ports *pendingSubnet,
) (paths []PathRecord, singly bool, err error) {
	type answer struct {
		paths []PathRecord
		err   error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	singles := make(chan answer, 1)
	askSingly := func() {
		paths, err := singlePaths(ctx, client, local, ports)
		singles <- answer{paths, err}
		if err == nil || errors.Is(err, errNoTable) {
			cancel() // stop waiting for the table
		}
	}
	patience := time.AfterFunc(tablePatience, askSingly)
	paths, err = getTable(ctx, client, pathsFrom(local.GID), from(local), once)
	switch inTime := patience.Stop(); {
	case err == nil:
		return paths, false, nil
	case inTime && errors.Is(err, ErrCut):
		paths, err = restOfTable(ctx, client, local, paths)
		return paths, true, err
	case inTime:
		askSingly()
	}
	single := <-singles
	return single.paths, true, single.err
}

func restOfTable(
	ctx context.Context, client *ibmad.Client, local ibmad.LocalPort, start []PathRecord,
) (paths []PathRecord, err error) {
	routed, err := routedLIDs(ctx, client, local)
	if err == nil {
		paths, err = complete(ctx, client, local, start, routed)
	}
	if err != nil {
		return nil, fmt.Errorf("%w, and asking for the rest failed: %w", ErrCut, err)
	}
	return paths, nil
}

// singlePaths asks for the path to each of the ports or, with none, to each port that is routed.
func singlePaths(
	ctx context.Context, client *ibmad.Client, local ibmad.LocalPort, ports *pendingSubnet,
) ([]PathRecord, error) {
	if ports != nil {
		select {
		case <-ports.found:
			return complete(ctx, client, local, nil, slices.Clone(ports.isBase))
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	own, err := onePath(ctx, client, local, local.GID, destination{lid: local.LID})
	if err != nil {
		return nil, err
	}
	routed, err := routedLIDs(ctx, client, local)
	if err != nil {
		return []PathRecord{own}, errNoTable
	}
	return complete(ctx, client, local, []PathRecord{own}, routed)
}

// firstSwitch returns the switch that our port is on or cabled to. If our port is
// cabled to a host instead, the error matches StatusNoRecords, and the record has
// only its LID.
func firstSwitch(ctx context.Context, client *ibmad.Client, local ibmad.LocalPort) (SwitchInfoRecord, error) {
	first := local.LID
	if local.Num != 0 {
		link, err := Get(ctx, client, &LinkRecord{FromLID: local.LID}, from(local))
		if err != nil {
			return SwitchInfoRecord{}, err
		}
		first = link.ToLID
	}
	info, err := Get(ctx, client, &SwitchInfoRecord{LID: first}, from(local))
	info.LID = first
	return info, err
}

// routedLIDs tells for each LID whether we can send to it. It reads the forwarding
// table of our first switch, which takes one MAD for each 64 LIDs.
func routedLIDs(ctx context.Context, client *ibmad.Client, local ibmad.LocalPort) ([]bool, error) {
	info, err := firstSwitch(ctx, client, local)
	if errors.Is(err, StatusNoRecords) && info.LID != 0 { // two hosts, back to back
		routed := make([]bool, int(max(info.LID, local.LID))+1)
		routed[info.LID], routed[local.LID] = true, true
		return routed, nil
	} else if err != nil {
		return nil, err
	}
	ports, err := completeLFT(ctx, client, info, nil, []Option{from(local)})
	routed := make([]bool, len(ports))
	for lid, port := range ports {
		routed[lid] = port != smp.NoRoute && lid != 0
	}
	return routed, err
}

// complete adds to the start of a table a path to each other port that is routed.
//
// A port's LIDs are an aligned block whose size we are not told. So it asks for
// the multiples of 128, then of 64, and so on. When the start and the middle of a
// block lead to the same port, the rest of the block does too.
func complete(
	ctx context.Context, client *ibmad.Client, local ibmad.LocalPort, paths []PathRecord, wanted []bool,
) ([]PathRecord, error) {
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
			found[lids[i]], err = onePath(ctx, client, local, local.GID, destination{lid: lids[i]})
			if isNoPath(err) {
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
