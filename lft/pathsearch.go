package lft

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// pathSearch follows the paths to the LIDs of one block, through each switch once.
type pathSearch struct {
	tables        *Tables
	seen, inPlace []uint64 // by switch, a bit for each LID
	path          []int32
}

func (t *Tables) newPathSearch() *pathSearch {
	return &pathSearch{tables: t, seen: make([]uint64, len(t.rows)), inPlace: make([]uint64, len(t.rows))}
}

// start turns to another block, of which some entries are not on the switches yet.
func (p *pathSearch) start(pending []uint64) {
	copy(p.seen, pending)
	clear(p.inPlace)
}

// isInPlace reports whether the path from a switch comes to an end, with no loop and
// no pending entry on the way.
func (p *pathSearch) isInPlace(sw int32, lid ibmad.LID) bool {
	bit := uint64(1) << (lid % blockSize)
	p.path = p.path[:0]
	for ; sw != graph.NoSwitch && p.inPlace[sw]&bit == 0; sw = p.tables.g.Next(sw, p.tables.rows[sw].Port(lid)) {
		if p.seen[sw]&bit != 0 {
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
