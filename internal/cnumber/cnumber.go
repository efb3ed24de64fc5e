// Package cnumber reads numbers as the C tools write and read them. Its errors
// do not repeat the text, which may be a key.
package cnumber

import (
	"errors"
	"strconv"
	"strings"
)

// The reasons why a text is refused.
var (
	ErrSyntax = errors.New("not a number")
	ErrOctal  = errors.New("not a number: a leading 0 makes it octal")
	ErrRange  = errors.New("out of range")
)

// Parse reads a number that fits in so many bits, as strtoul does with base 0:
// 0x10 is 16, and 010 is 8. Unlike strtoul, it takes the whole text or nothing,
// and no minus sign.
func Parse(text string, bits int) (uint64, error) {
	text = strings.TrimPrefix(text, "+")
	if len(text) < 2 || text[0] != '0' || strings.Trim(text, "0123456789") != "" {
		return ParsePadded(text, bits)
	}
	if strings.ContainsAny(text, "89") {
		return 0, ErrOctal
	}
	return digits(text, 8, bits)
}

// ParsePadded is like [Parse] for what the tools print, which pad decimal
// numbers with zeros: 010 is 10.
func ParsePadded(text string, bits int) (uint64, error) {
	if len(text) > 2 && (text[:2] == "0x" || text[:2] == "0X") {
		return digits(text[2:], 16, bits)
	}
	return digits(text, 10, bits)
}

func digits(text string, base, bits int) (uint64, error) {
	n, err := strconv.ParseUint(text, base, bits)
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, strconv.ErrRange):
		return 0, ErrRange
	}
	return 0, ErrSyntax
}
