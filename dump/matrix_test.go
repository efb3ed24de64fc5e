package dump_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
)

const smallMatrix = `Switch: guid 0x0002c90000000a00
0x0001: 00 ff 02 02 # portguid 0x0002c90000000a00
0x0002: 01 ff 01 01 # portguid 0x0002c90000000b00
0x0003: 01 01 ff 1a
Switch: guid 0x0002c90000000b00
0x0001: 01 01 01 # portguid 0x0002c90000000a00
0x0002: 00 02 02 # portguid 0x0002c90000000b00
0x0003: 00 02 02
`

func TestReadLIDMatrix(t *testing.T) {
	tables, err := dump.ReadLIDMatrix(strings.NewReader(smallMatrix))
	if err != nil {
		t.Fatal(err)
	}
	elm, fir := tables[0], tables[1]
	if fir.Switch != 0x0002c90000000b00 || fir.Line != 5 || &elm.Rows[0] != &fir.Rows[0] ||
		!slices.Equal(elm.Rows, []dump.HopRow{{1, 0x0002c90000000a00}, {2, 0x0002c90000000b00}, {3, 0}}) ||
		!slices.Equal(elm.Row(2), []uint8{1, 1, dump.NoHops, 26}) || !slices.Equal(fir.Row(2), []uint8{0, 2, 2}) {
		t.Errorf("%+v\n%+v", elm, fir)
	}
	elm.Hops = elm.Hops[1:]
	if err := dump.WriteLIDMatrix(io.Discard, tables); err == nil {
		t.Error("wrote rows of no whole length")
	}
}

func TestLIDMatrixRefusals(t *testing.T) {
	wantRefusals(t, rewriteMatrix, smallMatrix, [][3]string{
		{"01 ff 01 01", "01 ff 01", "line 3: the row for LID 2 has 3 hop counts, but those before it have 4"},
		{"01 ff 01 01", "01 ff 101 01", "line 3: damaged row"},
		{"01 ff 01 01", "", "line 3: damaged row"},
		{"00 ff 02 02", strings.Repeat("01 ", 256), "line 2: damaged row"},
		{"0x0002: 01", "0x0001: 01", "line 3: LID 1 has a row at line 2 already"},
		{"Switch: guid 0x0002c90000000b00", "Switch: guid 0x0002c90000000a00",
			"line 5: switch 0x0002c90000000a00 has a table at line 1 already"},
		{"Switch: guid 0x0002c90000000b00", "Switch: guid", "line 5: damaged header"},
		{"Switch: guid 0x0002c90000000a00\n", "", "line 1: row outside any table"},
	})
}

func TestLIDMatrixCutBetweenTables(t *testing.T) {
	text := tableFile(t, "opensm-lid-matrix.dump")
	for left := 8; left > 0; left-- {
		text = text[:strings.LastIndex(text, "Switch:")]
		if tables, err := dump.ReadLIDMatrix(strings.NewReader(text)); len(tables) != left || !errors.Is(err, dump.ErrTruncated) {
			t.Errorf("%d tables of %d: %v", len(tables), left, err)
		}
	}
}
