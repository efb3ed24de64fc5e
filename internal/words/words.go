// Package words prepares text that people will read.
package words

import (
	"fmt"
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

// AndMore returns "and 3 more", which ends a list that leaves out n items.
func AndMore(n int) string { return "and " + strconv.Itoa(n) + " more" }

// List returns the text of each item, or of the first most and then [AndMore].
func List[T any](items []T, most int) []string {
	var texts []string
	for _, item := range items[:min(most, len(items))] {
		texts = append(texts, fmt.Sprint(item))
	}
	if len(items) > most {
		texts = append(texts, AndMore(len(items)-most))
	}
	return texts
}

// Lines returns a line for each item, after a prefix.
func Lines[T any](prefix string, items []T) string {
	var text strings.Builder
	for _, item := range items {
		fmt.Fprintf(&text, "%s%v\n", prefix, item)
	}
	return text.String()
}
