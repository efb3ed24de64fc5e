package qos

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/cnumber"
	"github.com/ibkit/ibkit/smp"
)

// OpenSM reads a number with strtoul, which skips the spaces before it, and then
// skips one character of any kind. So spaces may follow a separator or stand for
// one, but not come before one.
var (
	separator      = regexp.MustCompile(`[,; \t][ \t]*`)
	spaceAfterVL   = regexp.MustCompile(`:[ \t]+`)
	spaceTooEarly  = regexp.MustCompile(`[^ \t,;:]+[ \t]+[,;:]`)
	errEmptyOption = errors.New("no value, which OpenSM reads as all zeros")
)

// parse puts the text of an option into s. It reports false, and leaves s alone,
// for a value that means "not set".
func (f field) parse(text string, s *Settings) (isSet bool, err error) {
	switch {
	case text == null && f != highLimitField:
		return false, nil
	case strings.Trim(text, ",; \t") == "":
		return false, fmt.Errorf("%w; %s leaves it unset", errEmptyOption, fields[f].unset)
	}
	switch f {
	case maxVLsField:
		n, err := parseNumber(text, "the number of VLs", 0, NumDataVLs)
		if err != nil || n == 0 {
			return false, err
		}
		s.MaxVLs = n
	case highLimitField:
		n, err := parseNumber(text, "the limit", -1, NoLimit)
		if err != nil || n < 0 {
			return false, err
		}
		s.HighLimit = uint8(n)
	case highField:
		s.High, err = parseArbitration(text)
	case lowField:
		s.Low, err = parseArbitration(text)
	default:
		s.SL2VL, err = parseMapping(text)
	}
	return err == nil, err
}

// parseNumber reads a number as C writes it: 010 is 8, and 0x10 is 16.
func parseNumber(text, what string, lowest, highest int) (int, error) {
	text = strings.TrimSpace(text)
	digits, negative := strings.CutPrefix(text, "-")
	size, err := cnumber.Parse(digits, 31)
	n := int(size)
	if negative {
		n = -n
	}
	switch {
	case errors.Is(err, cnumber.ErrRange) || n < lowest || n > highest:
		return 0, fmt.Errorf("%s, %.20s, is not between %d and %d", what, text, lowest, highest)
	case err != nil:
		return 0, fmt.Errorf("%s, %.20q, is %w", what, text, err)
	}
	return n, nil
}

func splitList(text string) ([]string, error) {
	text = strings.TrimRight(strings.TrimSpace(text), ",; \t")
	if place := spaceTooEarly.FindString(text); place != "" {
		return nil, fmt.Errorf("the space in %.20q makes OpenSM misread the rest of the list", place)
	}
	return separator.Split(spaceAfterVL.ReplaceAllString(text, ":"), -1), nil
}

func parseArbitration(text string) (Arbitration, error) {
	items, err := splitList(text)
	if err != nil {
		return nil, err
	}
	table := make(Arbitration, len(items))
	for i, item := range items {
		if table[i], err = parseEntry(item); err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
	}
	return table, table.check()
}

func parseEntry(text string) (entry smp.VLArbEntry, err error) {
	const maxWeight = 255
	vlText, weightText, ok := strings.Cut(text, ":")
	if !ok {
		return entry, fmt.Errorf("%.20q is not VL:weight", text)
	}
	vl, err := parseNumber(vlText, "the VL", 0, NumDataVLs-1)
	if err != nil {
		return entry, err
	}
	weight, err := parseNumber(weightText, "the weight", 0, maxWeight)
	return smp.VLArbEntry{VL: ibmad.VL(vl), Weight: uint8(weight)}, err
}

func parseMapping(text string) (m Mapping, err error) {
	items, err := splitList(text)
	if err != nil {
		return m, err
	}
	if len(items) > len(m) {
		return m, fmt.Errorf("%d VLs are listed, but there are only %d SLs", len(items), len(m))
	}
	for sl, item := range items {
		vl, err := parseNumber(item, fmt.Sprintf("the VL of SL %d", sl), 0, int(ibmad.VL15))
		if err != nil {
			return m, err
		}
		m[sl] = ibmad.VL(vl)
	}
	return m, nil
}
