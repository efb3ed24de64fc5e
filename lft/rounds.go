package lft

import (
	"math/bits"
	"slices"

	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Entries are written in rounds, so that no forwarding loop arises on the way.
//
// An entry is ready once every entry further along its new path is confirmed. Such
// a path stays as it is, so a packet that takes a new entry never meets an old one
// again, whichever of a round's Sets are lost. Each round brings the entries one hop
// further from their destinations within reach, so there are about as many rounds as
// the longest path has hops.

// entrySet has, by block and switch, a bit for each entry of the block.
type entrySet [][]uint64

// stage says which entries a round takes.
type stage int

const (
	// wholeBlocks takes the blocks whose entries are all ready. One such round lets
	// most changes to a fat tree get by with one Set for each block.
	wholeBlocks stage = iota
	// newRoutes takes the ready entries that lead somewhere.
	newRoutes
	// removals takes those that drop their LID too, now that no old path needs them.
	removals
	// wantedLoops takes the rest, whose new paths loop.
	wantedLoops
)

// nextRound returns the entries that a stage may write now, and whether there are any.
func (j *applyJob) nextRound(s stage) (entrySet, bool) {
	round := graph.Rows[uint64](len(j.pending), len(j.writers), 0)
	graph.InParallel(len(round), j.wanted.newPathSearch, func(search *pathSearch, block int) {
		if slices.Max(j.pending[block]) == 0 {
			return
		}
		search.start(block, j.pending[block])
		for sw, pending := range j.pending[block] {
			if pending != 0 && j.visit.Device(sw).Err() == nil {
				round[block][sw] = s.ready(search, sw, block, pending)
			}
		}
	})
	return round, slices.ContainsFunc(round, func(bySwitch []uint64) bool { return slices.Max(bySwitch) != 0 })
}

// ready returns those of the pending entries of a block that the stage may write now.
func (s stage) ready(search *pathSearch, sw, block int, pending uint64) (ready uint64) {
	if s == wantedLoops {
		return pending
	}
	wanted := search.tables.rows[sw].block(block)
	for ; pending != 0; pending &= pending - 1 {
		i := bits.TrailingZeros64(pending)
		if (wanted[i] != smp.NoRoute || s == removals) && search.leadsOn(sw, i) {
			ready |= 1 << i
		} else if s == wholeBlocks {
			return 0
		}
	}
	return ready
}
