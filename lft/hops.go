package lft

import (
	"math/bits"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// noPath is the hop count where there is no way, or none of under 255 hops.
const noPath = 255

// Hops says how many links lie between each two switches, by way of each port.
// OpenSM calls it the lid matrix. [Route] uses only the ports with the least hops.
type Hops struct {
	g *graph

	// A row has a count for each destination switch, and is padded with noPath
	// to whole words. Ports that lead to one switch mostly share a row, which
	// keeps the size at the square of the switches, whatever their radix.
	least [][]uint8 // by switch
	via   [][]uint8 // by port, as in graph.beyond; nil for a port that leads nowhere
}

// newHops returns hop counts in which there is no path.
func newHops(subnet *smp.Subnet) (*Hops, error) {
	g := newGraph(subnet)
	if err := g.checkSize(); err != nil {
		return nil, err
	}
	return &Hops{g: g, least: g.hopRows(len(g.switches)), via: make([][]uint8, len(g.beyond))}, nil
}

// hopRows returns n rows in which there is no path.
func (g *graph) hopRows(n int) [][]uint8 {
	width := (len(g.switches) + 7) &^ 7
	all, rows := make([]uint8, n*width), make([][]uint8, n)
	fill(all, noPath)
	for i := range rows {
		rows[i] = all[i*width : (i+1)*width]
	}
	return rows
}

// MinHops counts the hops along the shortest paths. It needs no LIDs, and fails
// only beyond [MaxSwitches].
func MinHops(subnet *smp.Subnet) (*Hops, error) {
	h, err := newHops(subnet)
	if err != nil {
		return nil, err
	}
	g := h.g
	into := g.hopRows(len(g.switches)) // from a neighbor of each switch, through that switch
	g.distances(func(from, to int, hops uint8) { h.least[from][to], into[from][to] = hops, hops+1 })
	for i, v := range g.switches {
		for _, l := range v.links {
			if l.to != int32(i) {
				h.via[v.first+int32(l.port)] = into[l.to]
			}
		}
	}
	return h, nil
}

// distances calls found once for each two switches that have a path, from many
// goroutines. It searches breadth first from 64 switches at once, a bit for each.
func (g *graph) distances(found func(from, to int, hops uint8)) {
	n := len(g.switches)
	inParallel((n+63)/64, func() []uint64 { return make([]uint64, 3*n) }, func(words []uint64, batch int) {
		clear(words)
		seen, front, next := words[:n], words[n:2*n], words[2*n:]
		for to := batch * 64; to < min(n, batch*64+64); to++ {
			seen[to], front[to] = 1<<(to%64), 1<<(to%64)
			found(to, to, 0)
		}
		for hops, more := uint8(1), true; more && hops < noPath; hops++ {
			more = false
			for from := range n {
				var reached uint64
				for _, l := range g.switches[from].links {
					reached |= front[l.to]
				}
				reached &^= seen[from]
				seen[from], next[from] = seen[from]|reached, reached
				for ; reached != 0; reached &= reached - 1 {
					more = true
					found(from, batch*64+bits.TrailingZeros64(reached), hops)
				}
			}
			front, next = next, front
		}
	})
}

// Count returns the least number of links from a switch to an end port, and
// false if there is no path.
func (h *Hops) Count(sw *smp.Node, dest *smp.Port) (int, bool) {
	from, e, ok := h.locate(sw, dest)
	if !ok {
		return 0, false
	}
	return int(h.least[from][e.home]) + int(min(e.exit, 1)), true
}

// Ports returns the ports by which a switch reaches an end port in the least
// number of hops, in rising order: none if there is no path.
func (h *Hops) Ports(sw *smp.Node, dest *smp.Port) []ibmad.PortNum {
	from, e, ok := h.locate(sw, dest)
	switch {
	case !ok:
		return nil
	case from == e.home:
		return []ibmad.PortNum{e.exit}
	}
	var ports []ibmad.PortNum
	v := &h.g.switches[from]
	for _, l := range v.links {
		if row := h.via[v.first+int32(l.port)]; row != nil && row[e.home] == h.least[from][e.home] {
			ports = append(ports, l.port)
		}
	}
	return ports
}

func (h *Hops) locate(sw *smp.Node, dest *smp.Port) (from int32, e endpoint, ok bool) {
	dest, err := h.g.own(dest)
	if from, ok = h.g.find(sw); !ok || err != nil {
		return 0, e, false
	}
	e, _ = h.g.endpoint(dest.EndPort()) // hops need no LIDs
	return from, e, e.home != noSwitch && h.least[from][e.home] != noPath
}
