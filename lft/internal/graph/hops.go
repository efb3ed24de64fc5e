package graph

import "math/bits"

// NoPath is the hop count where there is no way, or none of under 255 hops.
const NoPath = 255

// Hops says how many links lie between each two switches. A row has a count for
// each destination switch.
type Hops struct {
	Least [][]uint8 // by switch

	// Via has the counts by way of each port, or nil for one that leads nowhere.
	// Ports that lead to one switch mostly share a row, which keeps the size at
	// the square of the switches, whatever their radix.
	Via [][]uint8
}

// NewHops returns hop counts in which there is no path.
func (g *Graph) NewHops() Hops {
	return Hops{g.HopRows(len(g.Switches)), make([][]uint8, len(g.Peer))}
}

// HopRows returns n rows in which there is no path.
func (g *Graph) HopRows(n int) [][]uint8 { return Rows[uint8](n, len(g.Switches), NoPath) }

// MinHops counts the hops along the shortest paths.
func (g *Graph) MinHops() Hops {
	h := g.NewHops()
	into := g.HopRows(len(g.Switches)) // from a neighbor of each switch, through that switch
	g.Distances(func(from, to int, hops uint8) { h.Least[from][to], into[from][to] = hops, hops+1 })
	for i, v := range g.Switches {
		for _, l := range v.Links {
			if l.To != int32(i) {
				h.Via[v.First+int32(l.Port)] = into[l.To]
			}
		}
	}
	return h
}

// Distances calls found once for each two switches that have a path, from many
// goroutines. It searches breadth first from 64 switches at once, a bit for each.
func (g *Graph) Distances(found func(from, to int, hops uint8)) {
	n := len(g.Switches)
	InParallel((n+63)/64, func() []uint64 { return make([]uint64, 3*n) }, func(words []uint64, batch int) {
		clear(words)
		// By switch, the searches that have reached it: at all, in the last step, and in this one.
		seen, last, now := words[:n], words[n:2*n], words[2*n:]
		var front, next []int32
		for to := batch * 64; to < min(n, batch*64+64); to++ {
			now[to], next = 1<<(to%64), append(next, int32(to))
		}
		for hops := uint8(0); len(next) > 0 && hops < NoPath; hops++ {
			front, next = next, front[:0]
			for _, sw := range front {
				seen[sw], last[sw], now[sw] = seen[sw]|now[sw], now[sw], 0
				for rest := last[sw]; rest != 0; rest &= rest - 1 {
					found(int(sw), batch*64+bits.TrailingZeros64(rest), hops)
				}
			}
			for _, sw := range front {
				for _, l := range g.Switches[sw].Links {
					reached := last[sw] &^ seen[l.To]
					if reached != 0 && now[l.To] == 0 {
						next = append(next, l.To)
					}
					now[l.To] |= reached
				}
			}
		}
	})
}
