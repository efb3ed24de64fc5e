package smp_test

import (
	"testing"

	"github.com/ibkit/ibkit/smp"
)

func TestLinkCompare(t *testing.T) {
	for _, c := range []struct {
		a, b smp.Link
		want int
	}{
		{smp.Link{Width: smp.Width4x, Speed: smp.HDR}, smp.Link{Width: smp.Width2x, Speed: smp.NDR}, 0},
		{smp.Link{Width: smp.Width4x, Speed: smp.QDR}, smp.Link{Width: smp.Width4x, Speed: smp.FDR10}, -1},
		{smp.Link{Width: smp.Width1x, Speed: smp.NDR}, smp.Link{Width: smp.Width4x, Speed: smp.HDR}, -1},
		{smp.Link{Width: smp.Width4x}, smp.Link{Width: smp.Width4x, Speed: smp.NDR}, 0},
	} {
		if got, back := c.a.Compare(c.b), c.b.Compare(c.a); got != c.want || back != -c.want {
			t.Errorf("%v against %v: %d and %d, want %d", c.a, c.b, got, back, c.want)
		}
	}
}
