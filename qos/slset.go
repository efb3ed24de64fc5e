package qos

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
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
func (s SLSet) named() string { return plural(s.Len(), "SL") + " " + s.String() }

// ranges lists rising numbers, with three or more in a row as a range.
func ranges[N ~uint8](numbers []N) string {
	var items []string
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[n-1]+1 {
			n++
		}
		item := strconv.Itoa(int(numbers[0]))
		if n > 2 {
			item += "-" + strconv.Itoa(int(numbers[n-1]))
		} else {
			n = 1
		}
		items, numbers = append(items, item), numbers[n:]
	}
	return strings.Join(items, ",")
}

func plural(n int, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// counted returns "1 port" or "2 ports".
func counted(n int, noun string) string { return words.Count(n, noun, noun+"s") }
