package pma

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/cnumber"
	"github.com/ibkit/ibkit/internal/lines"
)

// NoLimit as the limit of a [Threshold] keeps its counter from ever being reported.
const NoLimit uint64 = math.MaxUint64

// Threshold is the highest count of an error counter that is not reported.
type Threshold struct {
	Counter Counter `json:"counter"`
	Limit   uint64  `json:"limit"`
}

// Thresholds says which counts are errors. A counter that is not listed has the
// limit 0. Of two entries for one counter, the last holds.
type Thresholds []Threshold

// Limit returns the highest count of a counter that is not reported.
func (t Thresholds) Limit(counter Counter) uint64 {
	for _, threshold := range slices.Backward(t) {
		if threshold.Counter == counter {
			return threshold.Limit
		}
	}
	return 0
}

// Exceeded returns those of the [ErrorCounters] that are above their limits, or
// may be. The true count of one that is stuck or invalid is not known, so only
// [NoLimit] excuses it.
func (t Thresholds) Exceeded(c *Counters) CounterSet {
	var set CounterSet
	unknown := c.stuck | c.invalid
	for counter := range (ErrorCounters & c.present).All() {
		if c.counts[counter] == 0 && !c.invalid.Has(counter) {
			continue
		}
		if limit := t.Limit(counter); c.counts[counter] > limit || unknown.Has(counter) && limit != NoLimit {
			set |= 1 << counter
		}
	}
	return set
}

// ReadThresholds reads a file in the form of ibqueryerrors's error_thresholds:
// lines such as "SymbolErrorCounter=10", and comments from # on. Numbers are as in
// C, so 0x10 is 16 and 010 is 8. A line that is anything else, or names no error
// counter, is an error with the file and the line, a *dump.Error.
func ReadThresholds(r io.Reader) (Thresholds, error) {
	const maxEntries = 1000

	var thresholds Thresholds
	s := lines.NewScanner(r, lines.Thresholds)
	for s.Scan() {
		line, _, _ := strings.Cut(s.Text(), "#")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		threshold, err := parseThreshold(line)
		if err != nil {
			return nil, s.Errorf("%w", err)
		}
		if len(thresholds) == maxEntries {
			return nil, s.Errorf("more than %d thresholds", maxEntries)
		}
		thresholds = append(thresholds, threshold)
	}
	if err := s.Err(); err != nil {
		return nil, err
	}
	return thresholds, nil
}

func parseThreshold(line string) (Threshold, error) {
	name, number, ok := strings.Cut(line, "=")
	if !ok {
		return Threshold{}, fmt.Errorf("%.64q is not a threshold: want the form SymbolErrorCounter=10", line)
	}
	counter, err := ParseCounter(strings.TrimSpace(name))
	if err != nil {
		return Threshold{}, err
	}
	if !ErrorCounters.Has(counter) {
		return Threshold{}, fmt.Errorf("%v is not an error counter, and can have no threshold", counter)
	}
	number = strings.TrimSpace(number)
	limit, err := cnumber.Parse(number, 64)
	if err != nil {
		return Threshold{}, fmt.Errorf("%.64q is not a count for %v: %w", number, counter, err)
	}
	return Threshold{counter, limit}, nil
}
