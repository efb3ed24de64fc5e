package cnumber

import (
	"errors"
	"strconv"
	"testing"
)

func TestParse(t *testing.T) {
	type result struct {
		n   uint64
		err error
	}
	bad, big := result{err: ErrSyntax}, result{err: ErrRange}
	for text, want := range map[string]struct{ c, padded result }{
		"0":     {result{n: 0}, result{n: 0}},
		"255":   {result{n: 255}, result{n: 255}},
		"0XfF":  {result{n: 255}, result{n: 255}},
		"010":   {result{n: 8}, result{n: 10}},
		"019":   {result{err: ErrOctal}, result{n: 19}},
		"+7":    {result{n: 7}, bad},
		"256":   {big, big},
		"0x100": {big, big},
		"":      {bad, bad},
		"0x":    {bad, bad},
		"-1":    {bad, bad},
		"++1":   {bad, bad},
		"1_0":   {bad, bad},
		"0b1":   {bad, bad},
		"0o7":   {bad, bad},
		"7 7":   {bad, bad},
	} {
		if n, err := Parse(text, 8); n != want.c.n || !errors.Is(err, want.c.err) {
			t.Errorf("Parse(%q) = %d, %v; want %v", text, n, err, want.c)
		}
		if n, err := ParsePadded(text, 8); n != want.padded.n || !errors.Is(err, want.padded.err) {
			t.Errorf("ParsePadded(%q) = %d, %v; want %v", text, n, err, want.padded)
		}
	}
}

// Go's own syntax for numbers includes all of C's.
func FuzzParse(f *testing.F) {
	f.Add("0x1f")
	f.Add("+017")
	f.Fuzz(func(t *testing.T, text string) {
		n, err := Parse(text, 63)
		if want, wantErr := strconv.ParseInt(text, 0, 64); err == nil && (wantErr != nil || int64(n) != want) {
			t.Errorf("Parse(%q) = %d, want %d, %v", text, n, want, wantErr)
		}
	})
}
