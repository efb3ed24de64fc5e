package lft

import (
	"math/bits"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// rounds decides in which order entries are written, so that no forwarding loop
// arises on the way.
//
// An entry is ready once every entry further along its new path is confirmed. Such
// a path stays as it is, so a packet that takes a new entry never meets an old one
// again, whichever of a round's Sets are lost. Each round brings the entries one hop
// further from their destinations within reach, so there are about as many rounds as
// the longest path has hops.
type rounds struct {
	g       *graph.Graph
	wanted  []Table
	pending entrySet   // not confirmed to be as wanted
	visit   *smp.Visit // the entries of a switch that it has given up on stay pending
}

// entrySet has, by block and switch, a bit for each entry of the block.
type entrySet [][]uint64

func newEntrySet(blocks, switches int) entrySet {
	set := make(entrySet, blocks)
	for block := range set {
		set[block] = make([]uint64, switches)
	}
	return set
}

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

// next returns the entries of the next round, or nil if the stage has none.
func (r *rounds) next(s stage) entrySet {
	n := len(r.g.Switches)
	round := newEntrySet(len(r.pending), n)
	workers := graph.InParallel(len(round), func() *pathSearch {
		return &pathSearch{rounds: r, seen: make([]uint64, n), inPlace: make([]uint64, n)}
	}, func(search *pathSearch, block int) {
		clear(search.seen)
		clear(search.inPlace)
		for sw := range int32(n) {
			round[block][sw] = search.ready(s, sw, block)
			search.found = search.found || round[block][sw] != 0
		}
	})
	for _, search := range workers {
		if search.found {
			return round
		}
	}
	return nil
}

// pathSearch follows the new paths of the LIDs of one block, through each switch once.
type pathSearch struct {
	*rounds
	seen, inPlace []uint64 // by switch, a bit for each LID
	path          []int32
	found         bool
}

// ready returns the entries of a block that a stage may write now.
func (p *pathSearch) ready(s stage, sw int32, block int) (ready uint64) {
	pending := p.pending[block][sw]
	if pending == 0 || p.visit.Device(int(sw)).Err() != nil {
		return 0
	}
	if s == wantedLoops {
		return pending
	}
	for ; pending != 0; pending &= pending - 1 {
		i := bits.TrailingZeros64(pending)
		lid := ibmad.LID(block*blockSize + i)
		port := p.wanted[sw][lid]
		if (port != smp.NoRoute || s == removals) && p.isInPlace(p.g.Next(sw, port), lid) {
			ready |= 1 << i
		} else if s == wholeBlocks {
			return 0
		}
	}
	return ready
}

// isInPlace reports whether the new path from a switch is confirmed to its end.
func (p *pathSearch) isInPlace(sw int32, lid ibmad.LID) bool {
	pending, bit := p.pending[lid/blockSize], uint64(1)<<(lid%blockSize)
	p.path = p.path[:0]
	for ; sw != graph.NoSwitch && p.inPlace[sw]&bit == 0; sw = p.g.Next(sw, p.wanted[sw].Port(lid)) {
		if (pending[sw]|p.seen[sw])&bit != 0 {
			return false
		}
		p.seen[sw] |= bit
		p.path = append(p.path, sw)
	}
	for _, sw := range p.path {
		p.inPlace[sw] |= bit
	}
	return true
}
