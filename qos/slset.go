package qos

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
)

// SLSet is a set of service levels: bit n stands for SL n.
type SLSet uint16

// AllSLs holds all 16 service levels.
const AllSLs SLSet = 1<<ibmad.NumSLs - 1

// SLs returns the set of the given service levels.
func SLs(sls ...ibmad.SL) SLSet {
	var set SLSet
	for _, sl := range sls {
		set |= 1 << sl
	}
	return set
}

// Has reports whether sl is in the set.
func (s SLSet) Has(sl ibmad.SL) bool { return s>>sl&1 != 0 }

// Len returns the number of SLs in the set.
func (s SLSet) Len() int { return bits.OnesCount16(uint16(s)) }

// All yields the SLs in rising order.
func (s SLSet) All() iter.Seq[ibmad.SL] {
	return func(yield func(ibmad.SL) bool) {
		for sl := range ibmad.SL(ibmad.NumSLs) {
			if s.Has(sl) && !yield(sl) {
				return
			}
		}
	}
}

// String returns a list such as "0-2,8". That of the empty set is empty.
func (s SLSet) String() string { return ranges(slices.Collect(s.All())) }

// MarshalText returns the same text as [SLSet.String].
func (s SLSet) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what [SLSet.MarshalText] writes.
func (s *SLSet) UnmarshalText(text []byte) error {
	var set SLSet
	for item := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' || r == ' ' }) {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 4)
		last, lastErr := strconv.ParseUint(to, 10, 4)
		if firstErr != nil || lastErr != nil || first > last {
			return fmt.Errorf("%q is not an SL from 0 to 15, or a range such as 0-3", item)
		}
		for sl := first; sl <= last; sl++ {
			set |= 1 << sl
		}
	}
	*s = set
	return nil
}

// named returns "SL 3" or "SLs 0-2,8".
func (s SLSet) named() string { return named("SL", slices.Collect(s.All())) }

// ranges lists rising numbers, with three or more in a row as a range.
func ranges[N ~uint8](numbers []N) string {
	return join(lists.Runs(numbers, func(a, b N) bool { return b == a+1 }), ",", func(run []N) string {
		if len(run) > 2 {
			return fmt.Sprintf("%d-%d", run[0], run[len(run)-1])
		}
		return join(run, ",", func(n N) string { return strconv.Itoa(int(n)) })
	})
}

// named sorts some numbers, and returns "VL 3" or "VLs 0-2,8".
func named[N ~uint8](noun string, numbers []N) string {
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	if len(numbers) != 1 {
		noun += "s"
	}
	return noun + " " + ranges(numbers)
}

// counted returns "1 port" or "2 ports".
func counted(n int, noun string) string { return words.Count(n, noun, noun+"s") }
