package engine

import (
	"math/bits"

	"github.com/ibkit/ibkit/ibmad"
)

// portSet has a bit for each port number. It is a struct because the compiler keeps a
// struct in registers, but not an array.
type portSet struct{ a, b, c, d uint64 }

// onlyPort holds the set of each single port, and portsAbove that of all ports above it.
var onlyPort, portsAbove = func() (only, above [256]portSet) {
	for p := 255; p >= 0; p-- {
		var w [4]uint64
		w[p/64] = 1 << (p % 64)
		only[p] = portSet{w[0], w[1], w[2], w[3]}
		if p > 0 {
			above[p-1] = above[p].or(only[p])
		}
	}
	return only, above
}()

func (s portSet) or(t portSet) portSet  { return portSet{s.a | t.a, s.b | t.b, s.c | t.c, s.d | t.d} }
func (s portSet) and(t portSet) portSet { return portSet{s.a & t.a, s.b & t.b, s.c & t.c, s.d & t.d} }
func (s portSet) minus(t portSet) portSet {
	return portSet{s.a &^ t.a, s.b &^ t.b, s.c &^ t.c, s.d &^ t.d}
}
func (s portSet) isEmpty() bool            { return s.a|s.b|s.c|s.d == 0 }
func (s portSet) has(p ibmad.PortNum) bool { return !s.and(onlyPort[p]).isEmpty() }

// first returns the lowest port of a set that is not empty.
func (s portSet) first() ibmad.PortNum {
	switch {
	case s.a != 0:
		return ibmad.PortNum(bits.TrailingZeros64(s.a))
	case s.b != 0:
		return ibmad.PortNum(64 + bits.TrailingZeros64(s.b))
	case s.c != 0:
		return ibmad.PortNum(128 + bits.TrailingZeros64(s.c))
	}
	return ibmad.PortNum(192 + bits.TrailingZeros64(s.d))
}

// after returns the next port above p, or else the first, of a set that is not empty.
func (s portSet) after(p ibmad.PortNum) ibmad.PortNum {
	if above := s.and(portsAbove[p]); !above.isEmpty() {
		s = above
	}
	return s.first()
}
