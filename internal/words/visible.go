package words

import (
	"strings"
	"unicode"
)

// Visible returns a text as a person sees it: with every space but a tab made a
// plain one, and without the characters that have no width.
func Visible(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsGraphic(r):
			return -1
		}
		return r
	}, text)
}
