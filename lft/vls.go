package lft

import (
	"errors"
	"io"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// SLs gives the SL of the path from an end port to a LID. An error that matches
// [ErrNoPath] says that the two never talk, as between partitions. Any other
// says that the SL is not known. It is called from many goroutines.
type SLs func(source *smp.Port, lid ibmad.LID) (ibmad.SL, error)

// VLs gives the SL2VL table for the packets that come in by one port of a switch
// and leave by another, and false if it is not known. For a host, in is out. It
// is called from many goroutines.
type VLs func(in, out *smp.Port) (smp.SL2VLTable, bool)

var errNotInDump = errors.New("the path records lack it")

// LoadSLs reads the SLs of all paths from a dump of path records, for
// [WithLanes]. Ports are matched by GUID, so their LIDs may have moved since.
func LoadSLs(r io.Reader, subnet *smp.Subnet) (SLs, error) {
	if subnet == nil {
		return nil, smp.ErrNoSubnet
	}
	// A row has a byte for each LID of the file: unknown, unreachable, or firstSL plus
	// the SL.
	const (
		unknown = iota
		unreachable
		firstSL
	)
	var (
		rows   = map[ibmad.GUID]string{}
		shared = map[string]string{} // the hosts of one switch mostly have the same row
		bases  = map[ibmad.LID]*smp.Port{}
		row    []byte
	)
	for block, err := range dump.ReadPaths(r) {
		if err != nil {
			return nil, err
		}
		source := subnet.PortByGUID(block.GUID)
		bases[block.LID] = source
		if source == nil {
			continue
		}
		row = row[:0]
		for _, path := range block.Paths {
			row = append(row, make([]byte, max(0, int(path.DLID)+1-len(row)))...)
			row[path.DLID] = unreachable
			if path.Reachable() {
				row[path.DLID] = firstSL + byte(path.SL)
			}
		}
		if _, ok := shared[string(row)]; !ok {
			text := string(row)
			shared[text] = text
		}
		rows[source.GUID] = shared[string(row)]
	}
	then := formerLIDs(subnet, bases)
	return func(source *smp.Port, lid ibmad.LID) (ibmad.SL, error) {
		row := rows[source.GUID]
		switch {
		case int(lid) >= len(then) || int(then[lid]) >= len(row) || row[then[lid]] == unknown:
			return 0, errNotInDump
		case row[then[lid]] == unreachable:
			return 0, ErrNoPath
		}
		return ibmad.SL(row[then[lid]] - firstSL), nil
	}, nil
}

// formerLIDs maps each of today's LIDs to the LID that it was when the ports had these
// base LIDs, or to 0. In bases, a port that has left the subnet is nil.
func formerLIDs(subnet *smp.Subnet, bases map[ibmad.LID]*smp.Port) []ibmad.LID {
	then := make([]ibmad.LID, int(subnet.MaxLID())+1)
	for base, p := range bases {
		if p == nil {
			continue
		}
		for i, lid := range slices.Collect(p.LIDs()) {
			former := base + ibmad.LID(i)
			if _, taken := bases[former]; taken && i > 0 { // the LMC has grown
				break
			}
			then[lid] = former
		}
	}
	return then
}

// LoadVLs reads the SL2VL tables of all ports from opensm-sl2vl.dump, for
// [WithLanes]. Ports are matched by GUID.
func LoadVLs(r io.Reader, subnet *smp.Subnet) (VLs, error) {
	if subnet == nil {
		return nil, smp.ErrNoSubnet
	}
	all, err := dump.ReadSL2VL(r)
	if err != nil {
		return nil, err
	}
	tables := make(map[ibmad.GUID]*dump.SL2VL, len(all))
	for _, t := range all {
		if subnet.PortByGUID(t.GUID) != nil {
			tables[t.GUID] = t
		}
	}
	return func(in, out *smp.Port) (smp.SL2VLTable, bool) {
		if t := tables[out.GUID]; t != nil {
			return t.Table(in.Num, out.Num)
		}
		return smp.SL2VLTable{}, false
	}, nil
}
