package dump_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

const smallSL2VL = `Switch 0x0002c90000000a00, base LID 1, "elm"
#in out : 0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15
#--------------------------------------------------------
0   1   : 0  1  2  3  0  1  2  3  0  1  2  3  0  1  2  3 
1   1   : 0  1  2  3  0  1  2  3  0  1  2  3  0  1  2  4 
0   3   : 0  1  0  1  0  1  0  1  0  1  0  1  0  1  0  1 
1   3   : 0  1  0  1  0  1  0  1  0  1  0  1  0  1  0  1 
#--------------------------------------------------------

Channel Adapter 0x0002c90000000011, base LID 4, "oak"
#in out : 0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15
#--------------------------------------------------------
0   0   : 0  1  2  3  4  5  6  7  0  1  2  3  4  5  6  15
#--------------------------------------------------------

`

func TestReadSL2VL(t *testing.T) {
	ports, err := dump.ReadSL2VL(strings.NewReader(smallSL2VL))
	if err != nil {
		t.Fatal(err)
	}
	if oak := ports[1]; oak.EndPort != (dump.EndPort{GUID: 0x0002c90000000011, Type: smp.CA, Name: "oak"}) || oak.LID != 4 {
		t.Errorf("%+v", oak)
	}
	for _, c := range []struct {
		block   int
		in, out ibmad.PortNum
		lastVL  ibmad.VL // 0 for no table
	}{{0, 0, 1, 3}, {0, 1, 1, 4}, {0, 1, 3, 1}, {0, 1, 2, 0}, {0, 2, 1, 0}, {0, 0, 9, 0}, {1, 0, 2, 15}} {
		if table, ok := ports[c.block].Table(c.in, c.out); ok != (c.lastVL != 0) || table.VLs[15] != c.lastVL {
			t.Errorf("%+v: %v, %v", c, table, ok)
		}
	}
}

func TestSL2VLRefusals(t *testing.T) {
	wantRefusals(t, rewriteSL2VL, smallSL2VL, [][3]string{
		{"2  4 \n", "2  16\n", "line 5: damaged row"},
		{"2  4 \n", "2\n", "line 5: damaged row"},
		{"2  4 \n", "2  4  4\n", "line 5: damaged row"},
		{"1   1   :", "2   1   :", "line 5: input port 2 of output port 1 is out of order"},
		{"1   3   :", "0   1   :", "line 7: output port 3 has 1 rows, but those before it have 2"},
		{"0x0002c90000000011", "0x0002c90000000a00", "line 10: port 0x0002c90000000a00 has a block at line 1 already"},
		{"base LID 4", "base LID", "line 10: damaged header"},
		{"Channel Adapter 0x0002c90000000011, base LID 4", "", "line 13: row"},
	})
}

func TestACutSL2VLDumpGivesTheBlocksBeforeTheCut(t *testing.T) {
	ports, err := dump.ReadSL2VL(strings.NewReader(smallSL2VL[:strings.LastIndex(smallSL2VL, "#---")]))
	if !errors.Is(err, dump.ErrTruncated) || len(ports) != 1 || ports[0].Name != "elm" {
		t.Errorf("%v, %v", ports, err)
	}
}
