package dump_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/smp"
)

const smallPaths = `Channel Adapter 0x0002c90000000011, base LID 203, "oak # 1", port 2
# LID  : SL : MTU : RATE
0x00CA : 0  : 4   : 6   
0x00CB : 0  : 5   : 16  
0x00CC : UNREACHABLE

Switch 0x0002c90000000a00, base LID 202, "elm", port 0
# LID  : SL : MTU : RATE
0x00CA : 0  : 4   : 6   
0x00CB : 11 : 4   : 21  

`

func TestPathsSurviveWriting(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		kinds := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) dump.Path {
			return dump.Path{
				SL: ibmad.SL(rapid.IntRange(0, 15).Draw(t, "SL")), MTU: ibmad.MTU(rapid.IntRange(1, 5).Draw(t, "MTU")),
				Rate: ibmad.Rate(rapid.IntRange(2, 63).Draw(t, "rate")),
			}
		}), 1, 4).Draw(t, "kinds")
		var blocks []*dump.PathBlock
		for i := range ibmad.LID(5) {
			block := &dump.PathBlock{EndPort: dump.EndPort{GUID: ibmad.GUID(i), Type: smp.Router}, LID: i, Port: 1}
			for lid := range ibmad.LID(12) {
				if kind := rapid.IntRange(0, len(kinds)+1).Draw(t, "kind"); kind <= len(kinds) {
					path := append(kinds, dump.Path{})[kind]
					path.DLID = 0xbff4 + lid
					block.Paths = append(block.Paths, path)
				}
			}
			blocks = append(blocks, block)
		}
		var out strings.Builder
		if err := dump.WritePaths(&out, slices.Values(blocks)); err != nil {
			t.Fatal(err)
		}
		for got, err := range dump.ReadPaths(strings.NewReader(out.String())) {
			if want := blocks[0]; err != nil || got.EndPort != want.EndPort || got.LID != want.LID ||
				!slices.Equal(got.Paths, want.Paths) {
				t.Fatalf("%+v, %v; want %+v", got, err, want)
			}
			blocks = blocks[1:]
		}
		if len(blocks) > 0 {
			t.Fatalf("%d blocks are missing", len(blocks))
		}
	})
}

func TestPathRefusals(t *testing.T) {
	wantRefusals(t, rewritePaths, smallPaths, [][3]string{
		{"11 : 4", "16 : 4", "line 10: damaged path"},
		{"11 : 4", "11 : 0", "line 10: damaged path"},
		{"11 : 4", "11 : 6", "line 10: damaged path"},
		{"21", "64", "line 10: damaged path"},
		{"21", "21 : 3", "line 10: damaged path"},
		{"0x00CB : 11", "0xC000 : 11", "line 10: damaged path"},
		{"21  \n\n", "2", "line 10: cut short"},
		{", port 0", "", "line 7: damaged header"},
		{`Switch 0x0002c90000000a00, base LID 202, "elm", port 0`, "", "line 9: the LIDs start again"},
		{"Channel", "version: 1\nrouting_engine: torus-2QoS\nChannel",
			"wrong kind of file: it is dump_pr's file of switch-to-switch paths"},
		{"203, ", "203, LMC 0, ", "wrong kind of file: it is dump_pr's file of peer paths"},
		{"0x00CC : UNREACHABLE\n", strings.Repeat("0x00CC : UNREACHABLE\n", 1<<16),
			"line 65539: the block of port 0x0002c90000000011 has more than 65536 paths"},
	})
}

func TestReadPathsStopsWithItsLoop(t *testing.T) {
	r := strings.NewReader(strings.Repeat(smallPaths, 10000))
	for _, err := range dump.ReadPaths(r) {
		if err != nil {
			t.Error(err)
		}
		break
	}
	if r.Len() < int(r.Size())/2 {
		t.Errorf("%d of %d bytes are left", r.Len(), r.Size())
	}
}

func ExampleReadPaths() {
	file := strings.NewReader(`Channel Adapter 0x0002c90000000011, base LID 3, "oak mlx5_0", port 1
# LID  : SL : MTU : RATE
0x0002 : 1  : 4   : 16
0x0003 : 0  : 5   : 17
0x0004 : UNREACHABLE

`)
	for block, err := range dump.ReadPaths(file) {
		if err != nil {
			fmt.Println(err)
			return
		}
		for _, path := range block.Paths {
			if path.Reachable() {
				fmt.Printf("%s to LID %d: SL %d, MTU %v, %v Gb/s\n", block.Name, path.DLID, path.SL, path.MTU, path.Rate)
			}
		}
	}
	// Output:
	// oak mlx5_0 to LID 2: SL 1, MTU 2048, 100 Gb/s
	// oak mlx5_0 to LID 3: SL 0, MTU 4096, 200 Gb/s
}
