package words

import (
	"cmp"
	"strings"
)

// CompareNatural orders names as people do, with numbers by their value: leaf-9
// comes before leaf-10. It gives 0 only for names that are the same.
func CompareNatural(a, b string) int {
	for x, y := a, b; ; {
		if x == "" || y == "" {
			return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(a, b))
		}
		restX, restY := strings.TrimLeftFunc(x, isDigit), strings.TrimLeftFunc(y, isDigit)
		var order int
		if len(restX) < len(x) && len(restY) < len(y) {
			m, n := strings.TrimLeft(x[:len(x)-len(restX)], "0"), strings.TrimLeft(y[:len(y)-len(restY)], "0")
			order, x, y = cmp.Or(cmp.Compare(len(m), len(n)), strings.Compare(m, n)), restX, restY
		} else {
			order, x, y = cmp.Compare(x[0], y[0]), x[1:], y[1:]
		}
		if order != 0 {
			return order
		}
	}
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// CutNumber splits off the digits at the end of a name.
func CutNumber(name string) (prefix, number string) {
	prefix = strings.TrimRightFunc(name, isDigit)
	return prefix, name[len(prefix):]
}
