package words_test

import (
	"cmp"
	"testing"

	"github.com/ibkit/ibkit/internal/words"
)

func TestCompareNatural(t *testing.T) {
	sorted := []string{"", "0", "9", "10", "a", "a-09", "a-9", "a-9 b2", "a-09 b10", "a-10",
		"a-99999999999999999999", "a-100000000000000000000", "a-b", "b"}
	for i, a := range sorted {
		for j, b := range sorted {
			if got := words.CompareNatural(a, b); got != cmp.Compare(i, j) {
				t.Errorf("%q and %q: got %d", a, b, got)
			}
		}
	}
}
