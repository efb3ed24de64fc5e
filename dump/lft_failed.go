package dump

import (
	"strconv"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// lftBlock is 64 entries of a switch's table.
type lftBlock struct {
	guid   ibmad.GUID
	number int
}

var failedBlockEnd = lazyPattern(`GUID\s+0x(\w+)\s+SMA LID \d+; MAD status \w+ AM 0x([0-9a-f]{1,3})$`)

// failedBlock deals with a block that dump_fts could not read. The tool prints the
// previous block in its place. Output buffering may put that block far from this
// line.
func (r *lftReader) failedBlock(line []byte) error {
	m := failedBlockEnd().FindSubmatch(line)
	if m == nil || len(r.failed) == maxTables {
		return r.s.Errorf("64 entries of a table are wrong: %s", excerpt(line))
	}
	guid, _ := ibmad.ParseGUID(string(m[1]))
	number, _ := strconv.ParseUint(string(m[2]), 16, 16)
	first := number * smp.LIDsPerLFTBlock
	r.failed = append(r.failed, lftBlock{guid, int(number)})
	r.incomplete = append(r.incomplete,
		r.s.Errorf("switch %v: dump_fts failed to read LIDs %d to %d", guid, first, first+smp.LIDsPerLFTBlock-1))
	return nil
}

func (r *lftReader) clearFailedBlocks() {
	for _, block := range r.failed {
		if i, ok := r.index[block.guid]; ok {
			ports, first := r.tables[i].Ports, block.number*smp.LIDsPerLFTBlock
			for lid := first; lid < min(first+smp.LIDsPerLFTBlock, len(ports)); lid++ {
				ports[lid] = smp.NoRoute
			}
		}
	}
}
