package sa

import (
	"context"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// pathDump is what preloading needs of a dump: our own block, and the port that
// each other block belongs to.
type pathDump struct {
	from     source
	ours     dump.PathBlock // its Line is 0 until it is found
	owners   []lidOwner     // by base LID
	warnings []*dump.Error
}

type lidOwner struct {
	guid     ibmad.GUID // zero if two ports claim the LID
	line     int        // zero if no block has this base LID
	repeated bool
	host     bool
}

func scanPathDump(ctx context.Context, r io.Reader, from source) (*pathDump, error) {
	d := &pathDump{from: from}
	var file string
	var moved *dump.Error
	hasHosts := false
	for block, err := range dump.ReadPaths(r) {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		file, hasHosts = block.File, hasHosts || block.Type != smp.Switch
		d.claim(block)
		switch {
		case block.GUID != from.guid:
		case !block.LID.IsUnicast():
			moved = errorAt(block, "%w: port %v has no LID in it", ErrStaleDump, from.guid)
		case from.lid != 0 && block.LID != from.lid:
			moved = errorAt(block, "%w: port %v has LID %d in it, but %d now", ErrStaleDump, from.guid, block.LID, from.lid)
		default:
			d.ours = *block
			d.ours.Paths = slices.Clone(block.Paths)
		}
	}
	switch {
	case d.ours.Line != 0:
		d.from.lid = d.ours.LID
		d.owners[d.ours.LID].guid = from.guid
		return d, nil
	case moved != nil:
		return nil, moved
	}
	err := fmt.Errorf("%w: it has no block for port %v", ErrStaleDump, from.guid)
	if !hasHosts {
		err = fmt.Errorf("%w; it has only switches, as dump_pr's file of switch-to-switch paths does", err)
	}
	return nil, &dump.Error{File: file, Err: err}
}

func errorAt(block *dump.PathBlock, format string, args ...any) *dump.Error {
	return &dump.Error{File: block.File, Line: block.Line, Err: fmt.Errorf(format, args...)}
}

func (d *pathDump) claim(block *dump.PathBlock) {
	if !block.LID.IsUnicast() {
		return
	}
	if more := int(block.LID) + 1 - len(d.owners); more > 0 {
		d.owners = append(d.owners, make([]lidOwner, more)...)
	}
	owner := &d.owners[block.LID]
	if owner.line == 0 {
		*owner = lidOwner{guid: block.GUID, line: block.Line, host: block.Type != smp.Switch}
		return
	}
	if !owner.repeated {
		d.warnings = append(d.warnings, errorAt(block, "%w %d: port %v has it here, and port %v at line %d",
			smp.ErrDuplicateLID, block.LID, block.GUID, owner.guid, owner.line))
	}
	owner.repeated = true
	if owner.guid != block.GUID {
		owner.guid = 0
	}
}

// records returns our paths in the order of their DLIDs.
func (d *pathDump) records() []PathRecord {
	paths := d.distinctPaths()
	bases := d.baseLIDs(paths, ibmad.MaxLMC.Count())
	bases = d.baseLIDs(paths, d.lidsOfAHost(bases))
	records := make([]PathRecord, 0, len(paths))
	var unowned []ibmad.LID
	for i, path := range paths {
		if bases[i] == 0 { // no block owns this LID
			unowned = append(unowned, path.DLID)
		}
		if path.Reachable() {
			records = append(records, d.from.record(path, d.owners[bases[i]].guid))
		}
	}
	if len(unowned) > 0 {
		d.warnings = append(d.warnings,
			errorAt(&d.ours, "no block, and so no GID, for %s: the file may be %w", listLIDs(unowned), dump.ErrTruncated))
	}
	return records
}

// baseLIDs returns, for each of the sorted paths, the base LID of the port that
// it leads to, or 0 if that is not known. It assumes that no port has more than
// limit LIDs.
func (d *pathDump) baseLIDs(paths []dump.Path, limit int) []ibmad.LID {
	bases := make([]ibmad.LID, len(paths))
	var base, last ibmad.LID
	for i, path := range paths {
		switch lid := path.DLID; {
		case int(lid) < len(d.owners) && d.owners[lid].line != 0:
			base = lid
		case lid != last+1 || int(lid-base) >= min(limit, mostLIDs(base)):
			base = 0
		}
		bases[i], last = base, path.DLID
	}
	return bases
}

// lidsOfAHost returns how many LIDs most hosts have, or the most that any can have
// if there are too few hosts to tell. OpenSM gives all of them one LMC, so a host
// that seems to have more is followed by a port whose block is lost.
func (d *pathDump) lidsOfAHost(bases []ibmad.LID) int {
	const enough = 8
	lids := make([]uint8, len(d.owners))
	for _, base := range bases {
		if d.owners[base].host {
			lids[base]++
		}
	}
	var hosts [ibmad.MaxLMC + 1]int
	for _, n := range lids {
		if n > 0 {
			hosts[bits.Len8(n-1)]++
		}
	}
	usual, most := ibmad.MaxLMC, enough
	for lmc, n := range hosts {
		if n >= most {
			usual, most = ibmad.LMC(lmc), n
		}
	}
	return usual.Count()
}

// mostLIDs returns how many LIDs a port can have that start at base. A block of
// LIDs starts at a multiple of its size.
func mostLIDs(base ibmad.LID) int { return int(base & -base) }

// distinctPaths sorts our paths, and keeps one for each LID. Where the lines for
// a LID differ it counts as unreachable, as an SL is never guessed.
func (d *pathDump) distinctPaths() []dump.Path {
	slices.SortStableFunc(d.ours.Paths, func(a, b dump.Path) int { return int(a.DLID) - int(b.DLID) })
	var repeated []ibmad.LID
	paths := d.ours.Paths[:0]
	for _, path := range d.ours.Paths {
		if len(paths) == 0 || paths[len(paths)-1].DLID != path.DLID {
			paths = append(paths, path)
			continue
		}
		repeated = append(repeated, path.DLID)
		if kept := &paths[len(paths)-1]; *kept != path {
			*kept = dump.Path{DLID: path.DLID}
		}
	}
	if len(repeated) > 0 {
		d.warnings = append(d.warnings, errorAt(&d.ours,
			"%w: the block has several lines for %s; a LID whose lines differ is left out",
			smp.ErrDuplicateLID, listLIDs(slices.Compact(repeated))))
	}
	return paths
}

// listLIDs returns "LID 7", or the first few of several.
func listLIDs(lids []ibmad.LID) string {
	if len(lids) == 1 {
		return "LID " + lids[0].String()
	}
	return "LIDs " + strings.Join(words.List(lids, 20), ", ")
}
