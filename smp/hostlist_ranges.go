package smp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/internal/words"
)

const (
	maxHostNameLength = 255 // of a name in the DNS
	maxRangeDigits    = 18  // which always fit 64 bits
)

// expandRanges returns the names that a pattern such as "rack[1-2]-node[01-16]" stands for.
func expandRanges(pattern string) ([]string, error) {
	parts, err := splitRanges(pattern)
	if err != nil {
		return nil, fmt.Errorf("%.80q: %w", pattern, err)
	}
	// In Slurm's order the last brackets change fastest, and then the first, the second and so on.
	names := []string{""}
	for i, choices := range parts {
		longer := make([]string, len(names)*len(choices))
		for n, name := range names {
			for c, choice := range choices {
				at := c*len(names) + n
				if i == len(parts)-2 {
					at = n*len(choices) + c
				}
				if longer[at] = name + choice; len(longer[at]) > maxHostNameLength {
					return nil, fmt.Errorf("%.80q: a name is longer than %d bytes", pattern, maxHostNameLength)
				}
			}
		}
		names = longer
	}
	return names, nil
}

// splitRanges returns the choices for each part of a name. Text and numbers alternate,
// with text first and last.
func splitRanges(pattern string) (parts [][]string, _ error) {
	for count := 1; ; {
		text, rest, opened := strings.Cut(pattern, "[")
		ranges, rest, closed := strings.Cut(rest, "]")
		if opened != closed || strings.Contains(text, "]") {
			return nil, errBrackets
		}
		if parts = append(parts, []string{text}); !opened {
			return parts, nil
		}
		numbers, err := numbersIn(ranges, MaxHosts/count)
		if err != nil {
			return nil, err
		}
		parts, pattern, count = append(parts, numbers), rest, count*len(numbers)
	}
}

// numbersIn returns the numbers of "01-03,07". It fails if there are more than limit.
func numbersIn(ranges string, limit int) (numbers []string, _ error) {
	for text := range strings.SplitSeq(ranges, ",") {
		first, last, isRange := strings.Cut(text, "-")
		if !isRange {
			last = first
		}
		first, last = strings.TrimSpace(first), strings.TrimSpace(last)
		if !isNumber(first) || !isNumber(last) || max(len(first), len(last)) > maxRangeDigits {
			return nil, fmt.Errorf("%.40q is neither a number nor a range such as 01-16", text)
		}
		low, _ := strconv.ParseInt(first, 10, 64)
		high, _ := strconv.ParseInt(last, 10, 64)
		switch {
		case high < low:
			return nil, fmt.Errorf("the range %s runs backwards", text)
		case high-low >= int64(limit-len(numbers)):
			return nil, errTooManyHosts
		}
		for number := low; number <= high; number++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(first), number))
		}
	}
	return numbers, nil
}

// FormatHostList joins names as Slurm does: "oak[01-03,07],elm". It keeps their order,
// so sorted names give the shortest list.
func FormatHostList(names []string) string {
	var parts []string
	for len(names) > 0 {
		prefix, number := words.CutNumber(names[0])
		count := slices.IndexFunc(names, func(name string) bool {
			otherPrefix, other := words.CutNumber(name)
			return otherPrefix != prefix || len(other) != len(number)
		})
		if count < 0 {
			count = len(names)
		}
		if count == 1 || prefix == "" || number == "" || len(number) > maxRangeDigits {
			parts = append(parts, names[:count]...)
		} else {
			parts = append(parts, prefix+"["+formatRanges(names[:count], len(prefix))+"]")
		}
		names = names[count:]
	}
	return strings.Join(parts, ",")
}

// formatRanges returns "01-03,07" for names that have those numbers from an offset on.
func formatRanges(names []string, offset int) string {
	var ranges []string
	var first string
	var previous int64
	for i, name := range names {
		number := name[offset:]
		value, _ := strconv.ParseInt(number, 10, 64)
		if i > 0 && value == previous+1 {
			ranges[len(ranges)-1] = first + "-" + number
		} else {
			first, ranges = number, append(ranges, number)
		}
		previous = value
	}
	return strings.Join(ranges, ",")
}
