package words

import "strings"

// WithoutDigits removes the digits 0 to 9 from a name, so that gpu001 and gpu064 are equal.
func WithoutDigits(name string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, name)
}
