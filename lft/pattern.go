package lft

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// Pattern is a kind of traffic. It has rounds, in each of which every port sends one
// flow and receives one. Where hosts have several adapters, every pattern but
// [Anywhere] runs on each rail by itself, and on all rails at once, as NCCL does.
type Pattern string

// The patterns.
const (
	// Shift has host i send to host i+k in round k, as all-to-all does. If there are more
	// than [MaxShifts] rounds, that many are picked at random.
	Shift Pattern = "shift"
	// Ring has each host send to the next, and then to the one before, as all-reduce does.
	Ring Pattern = "ring"
	// Random has 100 random permutations, the same on every run.
	Random Pattern = "random"
	// Anywhere is like Random, but a port may send to any other, whatever its rail.
	Anywhere Pattern = "anywhere"
)

// MaxShifts is the most rounds of [Shift] that are played.
const MaxShifts = 4096

// partners sets to[i] to the port that port i of a rail sends to in a round.
type partners func(round int, to []int32)

// rounds returns how many rounds the pattern has if the largest rail has n ports, and who sends to whom.
func (p Pattern) rounds(n int) (int, partners, error) {
	switch p {
	case Shift:
		shifts := rand.New(rand.NewPCG(0, 0)).Perm(n - 1)[:min(n-1, MaxShifts)]
		slices.Sort(shifts) // one round then reads much the same entries as the last
		// A smaller rail has fewer shifts, and starts again.
		return len(shifts), func(round int, to []int32) { shift(to, shifts[round]%(len(to)-1)+1) }, nil
	case Ring:
		return 2, func(round int, to []int32) { shift(to, [...]int{1, len(to) - 1}[round]) }, nil
	case Random, Anywhere:
		return 100, randomPartners, nil
	}
	return 0, nil, fmt.Errorf("there is no pattern %q: take %s, %s, %s or %s", p, Shift, Ring, Random, Anywhere)
}

func shift(to []int32, k int) {
	n := len(to)
	for i := range n - k {
		to[i] = int32(i + k)
	}
	for i := range k {
		to[n-k+i] = int32(i)
	}
}

// randomPartners is Sattolo's shuffle, in which no host sends to itself. Rails of one size
// get the same partners, as the ranks on one host talk to those on the same other host.
func randomPartners(round int, to []int32) {
	random := rand.New(rand.NewPCG(uint64(round), 1))
	to[0] = 0
	for i := 1; i < len(to); i++ {
		j := random.IntN(i)
		to[i], to[j] = to[j], int32(i)
	}
}
