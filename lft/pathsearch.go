package lft

import "github.com/ibkit/ibkit/lft/internal/graph"

// pathSearch follows the paths to the LIDs of one block, through each switch once.
type pathSearch struct {
	tables        *Tables
	next          [][blockSize]int16 // by switch and entry: the switch that it leads to
	seen, inPlace []uint64           // by switch, a bit for each LID
	path          []int16
}

func (t *Tables) newPathSearch() *pathSearch {
	n := len(t.rows)
	return &pathSearch{tables: t, next: make([][blockSize]int16, n), seen: make([]uint64, n), inPlace: make([]uint64, n)}
}

// start turns to another block, of which some entries are not on the switches yet.
func (p *pathSearch) start(number int, pending []uint64) {
	copy(p.seen, pending)
	clear(p.inPlace)
	g := p.tables.g
	for sw, table := range p.tables.rows {
		peers, next := g.Peer[g.Switches[sw].First:][:g.Switches[sw].Ports], &p.next[sw]
		for i, port := range table.block(number) {
			if next[i] = graph.NoSwitch; int(port) < len(peers) {
				next[i] = int16(peers[port]) // MaxSwitches fits
			}
		}
	}
}

// leadsOn reports whether the path that an entry of a switch leads onto comes to an end,
// with no loop and no pending entry on the way.
func (p *pathSearch) leadsOn(sw, entry int) bool {
	next := p.next[sw][entry]
	return next == graph.NoSwitch || p.inPlace[next]>>entry&1 != 0 || p.follow(next, entry)
}

func (p *pathSearch) follow(sw int16, entry int) bool {
	bit := uint64(1) << entry
	p.path = p.path[:0]
	for ; sw != graph.NoSwitch && p.inPlace[sw]&bit == 0; sw = p.next[sw][entry] {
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
