// Package words prepares text that people will read.
package words

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable makes a name safe on a terminal and in a line of a file: each rune
// that is not printable becomes a space.
func Printable(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, name)
}

// Count returns "1 switch" or "2 switches".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}
