package lft

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// balancer fills the table of one switch after another.
type balancer struct {
	routeSettings
	order []batch

	// Of the switch at hand.
	table, old           Table
	load                 [256]uint32
	sameNode, sameSystem [256]portSet // for each port, all that lead where it does
	leastHop             [4][]uint64  // for each destination switch, the words of a portSet

	// Of the batch at hand. While the choices stay the same, a round goes on
	// from one batch to the next, and most LIDs cost no search.
	choices portSet
	round   portSet // the choices with the least load; when it is empty they are not known
}

func newBalancer(s routeSettings, order []batch) *balancer {
	b := &balancer{routeSettings: s, order: order}
	for i := range b.leastHop {
		b.leastHop[i] = make([]uint64, len(s.hops.least[0]))
	}
	return b
}

func (b *balancer) route(sw int32) Table {
	g := b.hops.g
	v := &g.switches[sw]
	b.table, b.old = Table{}.grown(int(g.subnet.MaxLID())+1), nil
	if b.keep != nil {
		b.old = b.keep.Of(v.node)
	}
	b.load, b.choices, b.round = [256]uint32{}, portSet{}, portSet{}
	b.groupPorts(v)
	b.findLeastHop(sw)
	for i := range b.order {
		if batch := &b.order[i]; batch.home != sw {
			b.place(batch)
		}
	}
	for _, ends := range [...][]endpoint{v.hosts, {v.self}} {
		for _, e := range ends {
			for offset := range ibmad.LID(e.lids) {
				b.table[e.base+offset] = e.exit
			}
		}
	}
	return b.table
}

func (b *balancer) groupPorts(v *vertex) {
	if !b.dor && (len(b.order) == 0 || b.order[len(b.order)-1].offset == 0) {
		return
	}
	var systems [256]ibmad.GUID
	for i, l := range v.links {
		systems[i] = b.hops.g.switches[l.to].node.SystemGUID
	}
	for i, l := range v.links {
		var node, system portSet
		for j, other := range v.links {
			if systems[j] == systems[i] {
				system = system.or(onlyPort[other.port])
				if other.to == l.to {
					node = node.or(onlyPort[other.port])
				}
			}
		}
		b.sameNode[l.port], b.sameSystem[l.port] = node, system
	}
}

// findLeastHop compares each port's hop counts with the least, for eight
// destinations and eight ports at a time.
func (b *balancer) findLeastHop(sw int32) {
	v, least := &b.hops.g.switches[sw], b.hops.least[sw]
	for _, words := range b.leastHop {
		clear(words)
	}
	for links := v.links; len(links) > 0; {
		var rows [8][]uint8
		group := links[0].port / 8
		for ; len(links) > 0 && links[0].port/8 == group; links = links[1:] {
			rows[links[0].port%8] = b.hops.via[v.first+int32(links[0].port)]
		}
		words, shift := b.leastHop[group/8], group%8*8
		for dest := 0; dest < len(least); dest += 8 {
			want := binary.LittleEndian.Uint64(least[dest:])
			var found uint64 // a byte for each destination, with a bit for each port
			for i, row := range &rows {
				if row != nil {
					found |= zeroBytes(binary.LittleEndian.Uint64(row[dest:])^want) << (i & 7)
				}
			}
			for i := dest; found != 0; i, found = i+1, found>>8 {
				words[i] |= found & 0xff << (shift & 63)
			}
		}
	}
	for dest, hops := range least {
		if hops == noPath {
			b.leastHop[0][dest], b.leastHop[1][dest], b.leastHop[2][dest], b.leastHop[3][dest] = 0, 0, 0, 0
		}
	}
}

// zeroBytes returns a word with 1 in each byte that is 0 in w, and 0 in the others.
func zeroBytes(w uint64) uint64 {
	const low7 = 0x7f7f7f7f7f7f7f7f
	return ^(w&low7 + low7 | w | low7) >> 7
}

func (b *balancer) place(batch *batch) {
	leastHop := portSet{b.leastHop[0][batch.home], b.leastHop[1][batch.home], b.leastHop[2][batch.home], b.leastHop[3][batch.home]}
	if leastHop.isEmpty() {
		return
	}
	choices, first := leastHop, leastHop.first()
	if b.dor {
		choices = choices.and(b.sameNode[first])
	}
	if choices != b.choices {
		b.choices, b.round = choices, portSet{}
	}
	var weight uint32
	if batch.loads {
		weight = 1
	}
	table := b.table
	if leastHop == onlyPort[first] {
		for _, lid := range batch.lids {
			table[lid] = first
		}
		b.load[first] += weight * uint32(len(batch.lids))
		return
	}
	// Where all choices lead to one switch, LMC paths cannot be told apart. Nor
	// does OpenSM keep a record of where LIDs went that are no load.
	plain := !b.dor && (!batch.loads || choices.minus(b.sameNode[first]).isEmpty())
	round := b.round
	for _, lid := range batch.lids {
		if round.isEmpty() {
			round = b.leastLoaded(choices)
		}
		port := b.old.Port(lid)
		switch {
		case port != smp.NoRoute && leastHop.has(port):
		case batch.offset == 0 || b.dor && !batch.loads:
			port = round.first()
		case plain:
			port = round.after(table[lid-1])
		default:
			port = b.diversify(round, table[lid-ibmad.LID(batch.offset):lid])
		}
		table[lid] = port
		if batch.loads {
			b.load[port]++
			round = round.minus(onlyPort[port])
		}
	}
	b.round = round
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

// diversify picks the port for a LID, given the ports that the lower LIDs of its
// end port took. The search starts after the last of those.
func (b *balancer) diversify(round portSet, taken []ibmad.PortNum) ibmad.PortNum {
	last := taken[len(taken)-1]
	if b.dor { // which starts at port 1, and tells links apart
		if first := round.first(); !slices.Contains(taken, first) {
			return first
		}
		return b.breakTie(taken, &onlyPort, 0)
	}
	for _, same := range [...]*[256]portSet{&b.sameSystem, &b.sameNode} {
		unused := b.choices
		for _, port := range taken {
			unused = unused.minus(same[port])
		}
		if best := unused.and(round); !best.isEmpty() {
			return best.after(last)
		}
		if !unused.isEmpty() {
			return b.leastLoaded(unused).after(last)
		}
	}
	return b.breakTie(taken, &b.sameNode, last)
}

// breakTie picks the choice with the least load. Among equals, a later one wins
// if fewer of the taken ports lead where it does than for any choice that was
// best before it: as in OpenSM, even one that a lighter port has since beaten.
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
