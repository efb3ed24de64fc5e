package check

import (
	"math/bits"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Channel is one VL of a link, in one direction.
type Channel struct {
	Port *smp.Port
	VL   ibmad.VL
}

// Waits records which channels wait for which. A channel's number is that of
// its port in Graph.Peer, shifted, plus its VL. It can wait only for channels
// of the switch that it leads to, so a few words hold a bit for each of those.
type Waits struct {
	g     *graph.Graph
	shift int32    // 0 for one VL
	words int32    // for each channel
	at    []int32  // by channel: where its words are, or 0 while it has none
	bits  []uint64 // starts with a channel's worth of zeros
}

func newWaits(g *graph.Graph, byVL bool) *Waits {
	w := &Waits{g: g}
	if byVL {
		w.shift = 4
	}
	for _, v := range g.Switches {
		w.words = max(w.words, (v.Ports<<w.shift+63)/64)
	}
	w.at, w.bits = make([]int32, len(g.Peer)<<w.shift), make([]uint64, w.words)
	return w
}

// Add records that a channel waits for one of the next switch, counted from
// that switch's first.
func (w *Waits) Add(channel, next int32) {
	at := w.at[channel]
	if at == 0 {
		at = w.makeRoom(channel)
	}
	w.bits[at+next>>6] |= 1 << (next & 63)
}

// Has reports whether a link waits for a port of the next switch, on one VL.
func (w *Waits) Has(link int32, next ibmad.PortNum) bool {
	return int32(next>>6) < w.words && w.bits[w.at[link]+int32(next>>6)]>>(next&63)&1 != 0
}

func (w *Waits) makeRoom(channel int32) int32 {
	w.at[channel] = int32(len(w.bits))
	w.bits = append(w.bits, w.bits[:w.words]...)
	return w.at[channel]
}

func (w *Waits) absorb(other *Waits) {
	for channel, from := range other.at {
		if from == 0 {
			continue
		}
		if w.at[channel] == 0 {
			w.makeRoom(int32(channel))
		}
		for i, word := range other.bits[from : from+w.words] {
			w.bits[int(w.at[channel])+i] |= word
		}
	}
}

// awaited returns the first channel, numbered from or higher, that the given channel
// waits for and that itself waits for another. It returns -1 if there is none.
func (w *Waits) awaited(channel, from int32) int32 {
	first := w.g.Switches[w.g.Peer[channel>>w.shift]].First << w.shift
	words := w.bits[w.at[channel]:][:w.words]
	for i := max(from-first, 0); i < w.words*64; {
		word := words[i/64] >> (i % 64)
		if word == 0 {
			i += 64 - i%64
			continue
		}
		i += int32(bits.TrailingZeros64(word))
		if w.at[first+i] != 0 {
			return first + i
		}
		i++
	}
	return -1
}

// Loops returns a cycle from each strongly connected component that has one.
func (w *Waits) Loops() [][]Channel {
	s := loopSearch{Waits: w, rank: make([]int32, len(w.at))}
	for channel, at := range w.at {
		if at != 0 && s.rank[channel] == 0 {
			s.visit(int32(channel))
		}
	}
	return s.found
}

// loopSearch is Tarjan's search for strongly connected components.
type loopSearch struct {
	*Waits
	rank  []int32 // by channel: 0 until it is seen, then its height on the stack, then settled
	stack []int32
	found [][]Channel
}

const settled = 1<<31 - 1

// visit keeps its own stack of calls, as a chain of waits can be millions long.
func (s *loopSearch) visit(start int32) {
	type call struct {
		channel, from int32
		low           int32 // the lowest rank on the stack that the channel leads to
	}
	var calls []call
	enter := func(channel int32) {
		s.stack, calls = append(s.stack, channel), append(calls, call{channel, 0, settled})
		s.rank[channel] = int32(len(s.stack))
	}
	for enter(start); len(calls) > 0; {
		c := &calls[len(calls)-1]
		if next := s.awaited(c.channel, c.from); next >= 0 {
			c.from = next + 1
			if s.rank[next] == 0 {
				enter(next)
			} else {
				c.low = min(c.low, s.rank[next])
			}
			continue
		}
		calls = calls[:len(calls)-1]
		rank := s.rank[c.channel]
		if c.low < rank {
			calls[len(calls)-1].low = min(calls[len(calls)-1].low, c.low)
			continue
		}
		if c.low == rank {
			s.found = append(s.found, s.shortestCycle(c.channel))
		}
		for _, member := range s.stack[rank-1:] {
			s.rank[member] = settled
		}
		s.stack = s.stack[:rank-1]
	}
}

// shortestCycle searches the component at the top of the stack, from its root.
func (s *loopSearch) shortestCycle(root int32) []Channel {
	before := map[int32]int32{}
	for queue := []int32{root}; len(queue) > 0; queue = queue[1:] {
		for next := s.awaited(queue[0], 0); next >= 0; next = s.awaited(queue[0], next+1) {
			if _, seen := before[next]; !seen && s.rank[next] != settled {
				before[next], queue = queue[0], append(queue, next)
			}
		}
		if _, closed := before[root]; closed {
			break
		}
	}
	var loop []Channel
	for channel := before[root]; ; channel = before[channel] {
		loop = append(loop, s.describe(channel))
		if channel == root {
			slices.Reverse(loop)
			return loop
		}
	}
}

func (w *Waits) describe(channel int32) Channel {
	return Channel{w.g.Port(channel >> w.shift), ibmad.VL(channel & (1<<w.shift - 1))}
}
