package qos

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
)

// span is the numbers from first to last, and the line that gives them.
type span struct {
	first, last uint64
	line        int
}

func (s span) format(verb string) string {
	if s.first == s.last {
		return fmt.Sprintf(verb, s.first)
	}
	return fmt.Sprintf(verb+"-"+verb, s.first, s.last)
}

// among returns those of some sorted numbers that are in the span.
func among[N ~uint16 | ~uint64](s span, sorted []N) []N {
	from, _ := slices.BinarySearchFunc(sorted, s.first, func(n N, first uint64) int {
		return cmp.Compare(uint64(n), first)
	})
	to, found := slices.BinarySearchFunc(sorted, s.last, func(n N, last uint64) int {
		return cmp.Compare(uint64(n), last)
	})
	if found {
		to++
	}
	return sorted[from:to]
}

// spanSet is sorted spans that neither overlap nor touch.
type spanSet []span

func newSpanSet(spans []span) (set spanSet) {
	for _, s := range slices.SortedFunc(slices.Values(spans),
		func(a, b span) int { return cmp.Compare(a.first, b.first) }) {
		if n := len(set) - 1; n >= 0 && (s.first <= set[n].last || s.first-1 == set[n].last) {
			set[n].last = max(set[n].last, s.last)
		} else {
			set = append(set, s)
		}
	}
	return set
}

// from returns the spans that end at n or later.
func (set spanSet) from(n uint64) spanSet {
	i, _ := slices.BinarySearchFunc(set, n, func(s span, n uint64) int { return cmp.Compare(s.last, n) })
	return set[i:]
}

func (set spanSet) has(n uint64) bool { return set.overlaps(span{first: n, last: n}) }

func (set spanSet) overlaps(s span) bool {
	rest := set.from(s.first)
	return len(rest) > 0 && rest[0].first <= s.last
}

func (set spanSet) holds(other spanSet) bool {
	return !slices.ContainsFunc(other, func(s span) bool {
		rest := set.from(s.first)
		return len(rest) == 0 || rest[0].first > s.first || rest[0].last < s.last
	})
}

// format lists the first few spans.
func (set spanSet) format(verb string) string {
	return strings.Join(words.List(lists.Map(set, func(s span) string { return s.format(verb) }), 3), ", ")
}

// The verbs for the kinds of number.
const (
	pkeyVerb    = "0x%04x"
	guidVerb    = "0x%016x"
	serviceVerb = "%#x"
)
