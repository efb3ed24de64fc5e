package engine

import (
	"math"
	"math/bits"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// Balance is what OpenSM's hop-counting engines share: on each switch, each LID
// in turn takes the least-used of the ports with the least hops. It costs the
// size of the tables, and the square of the switches times their radix.
type Balance struct {
	Hops       graph.Hops
	Keep       graph.Tables // entries that stay while they have the least hops
	SwitchLoad bool         // whether the LIDs of switches count in the load
}

// rule is the part in which those engines differ.
type rule interface {
	// choices returns those of the least-hop ports that the engine would take.
	choices(b *balancer, leastHop portSet) portSet
	// further picks the port for a LID above its end port's base LID, given the
	// ports that the lower ones took.
	further(b *balancer, batch *batch, taken []ibmad.PortNum) ibmad.PortNum
}

func (s Balance) route(g *graph.Graph, r rule) graph.Tables {
	tables, order := make(graph.Tables, len(g.Switches)), targetOrder(g, s.SwitchLoad)
	graph.InParallel(len(tables), func() *balancer {
		return &balancer{
			Balance: s, g: g, rule: r, leastHop: make([]uint64, 4*len(tables)),
			nodes: map[int32]portSet{}, systems: map[ibmad.GUID]portSet{},
		}
	}, func(b *balancer, sw int) {
		b.start(int32(sw))
		for i := range order {
			b.place(&order[i])
		}
		tables[sw] = b.table
	})
	return tables
}

// balancer fills the table of one switch after another.
type balancer struct {
	Balance
	g    *graph.Graph
	rule rule

	// Of the switch at hand.
	sw                   int32
	table, old           []ibmad.PortNum
	load                 [256]uint32
	sameNode, sameSystem [256]portSet      // for each port, all that lead where it does
	leastHop             []uint64          // for each of the 4 words of a portSet, one for each destination switch
	nodes                map[int32]portSet // the ports to each neighbor
	systems              map[ibmad.GUID]portSet

	// Of the batch at hand. While the choices stay the same, the least-used of them
	// are carried from one batch to the next, and most LIDs cost no search.
	choices   portSet
	leastUsed portSet // empty if they are not known
}

func (b *balancer) start(sw int32) {
	b.sw, b.table = sw, newTable(b.g, sw)
	if b.Keep != nil {
		b.old = b.Keep[sw]
	}
	b.load, b.choices = [256]uint32{}, portSet{}
	v, least := &b.g.Switches[sw], b.Hops.Least[sw]
	clear(b.leastHop)
	for _, l := range v.Links {
		words, bit := b.leastHop[int(l.Port/64)*len(least):][:len(least)], uint64(1)<<(l.Port%64)
		for dest, hops := range b.Hops.Via[v.First+int32(l.Port)] {
			if hops == least[dest] {
				words[dest] |= bit
			}
		}
	}
	nodes, systems := b.nodes, b.systems
	clear(nodes)
	clear(systems)
	for _, l := range v.Links {
		system := b.g.Switches[l.To].Node.SystemGUID
		nodes[l.To], systems[system] = nodes[l.To].or(onlyPort[l.Port]), systems[system].or(onlyPort[l.Port])
	}
	for _, l := range v.Links {
		b.sameNode[l.Port], b.sameSystem[l.Port] = nodes[l.To], systems[b.g.Switches[l.To].Node.SystemGUID]
	}
}

func (b *balancer) place(batch *batch) {
	words, n := b.leastHop[batch.home:], len(b.Hops.Least)
	leastHop := portSet{words[0], words[n], words[2*n], words[3*n]}
	if leastHop.isEmpty() || batch.home == b.sw || b.Hops.Least[b.sw][batch.home] == graph.NoPath {
		return
	}
	table, old := b.table, b.old
	if only := leastHop.first(); leastHop == onlyPort[only] {
		for _, lid := range batch.lids {
			table[lid] = only
		}
		b.load[only] += batch.weight * uint32(len(batch.lids))
		b.leastUsed = portSet{}
		return
	}
	if choices := b.rule.choices(b, leastHop); choices != b.choices {
		b.choices, b.leastUsed = choices, portSet{}
	}
	leastUsed := b.leastUsed
	for _, lid := range batch.lids {
		if leastUsed.isEmpty() {
			leastUsed = b.leastLoaded(b.choices)
		}
		port := leastUsed.first()
		if int(lid) < len(old) && leastHop.has(old[lid]) {
			port = old[lid]
		} else if batch.offset > 0 {
			b.leastUsed = leastUsed
			port = b.rule.further(b, batch, table[lid-batch.offset:lid])
		}
		table[lid] = port
		if batch.weight > 0 {
			b.load[port]++
			leastUsed = leastUsed.minus(onlyPort[port])
		}
	}
	b.leastUsed = leastUsed
}

// leastLoaded returns those of the ports that have the least load.
func (b *balancer) leastLoaded(ports portSet) portSet {
	least := uint32(math.MaxUint32)
	words := [...]uint64{ports.a, ports.b, ports.c, ports.d}
	var found [4]uint64
	for i, w := range &words {
		for ; w != 0; w &= w - 1 {
			switch load := b.load[uint8(64*i+bits.TrailingZeros64(w))]; {
			case load == least:
				found[i] |= w & -w
			case load < least:
				least, found = load, [4]uint64{}
				found[i] = w & -w
			}
		}
	}
	return portSet{found[0], found[1], found[2], found[3]}
}

// breakTie picks the choice with the least load. Among equals, a later choice wins if
// fewer of the taken ports lead where it does than for every earlier best choice. As in
// OpenSM, that includes an earlier best which a less loaded port has since beaten.
func (b *balancer) breakTie(taken []ibmad.PortNum, same *[256]portSet, last ibmad.PortNum) (best ibmad.PortNum) {
	var uses [256]uint8
	for _, port := range taken {
		uses[same[port].first()]++
	}
	leastLoad, fewestUses := uint32(math.MaxUint32), uint8(math.MaxUint8)
	for rest := b.choices; !rest.isEmpty(); rest = rest.minus(onlyPort[last]) {
		last = rest.after(last)
		load, used := b.load[last], uses[same[last].first()]
		if load < leastLoad || load == leastLoad && used < fewestUses {
			best, leastLoad, fewestUses = last, load, min(used, fewestUses)
		}
	}
	return best
}
