package dump_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
)

const (
	smallMCFDBs = `
Switch 0x0002c90000000a00
LID    : Out Port(s)
0xC000 : 0x000  0x002  0x00B 
0xC021 : 0x001  0x002 

Switch 0x0002c90000000b00
LID    : Out Port(s)
0xC000 : 0x003 
`
	smallIBRouteM = `Multicast mlids [0xc000-0xc3ff] of switch DR path slid 0; dlid 0; 0,1 guid 0x0002c90000000a00 (leaf guid 0x1):
            0                   1 
     Ports: 0 1 2 3 4 5 6 7 8 9 0 1 
 MLid
0xc000      x   x                 x 
0xc021        x x                   
2 valid mlids dumped 
Multicast mlids [0xc000-0xc3ff] of switch Lid 7 guid 0x0002c90000000b00 (spine):
     Ports: 0 1 2 3 
 MLid
0xc000            x 
1 valid mlids dumped 
`
)

func rewrittenMFTs(text string) (string, error) {
	tables, err := dump.ReadMFTs(strings.NewReader(text))
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = dump.WriteMFTs(&out, tables)
	return out.String(), err
}

func TestMFTsAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{smallMCFDBs, smallIBRouteM} {
		for name, variant := range map[string]string{
			"as it is":   text,
			"Windows":    "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
			"upper case": strings.ToUpper(text),
			"indented":   strings.ReplaceAll(text, "\n", "\n\n\t"),
			"trimmed":    strings.TrimSpace(text),
			"a session":  "Multicast tables of Tuesday\n$ dump_fts -M\n" + text + "$ exit\n",
		} {
			if got, err := rewrittenMFTs(variant); got != smallMCFDBs || err != nil {
				t.Errorf("%s: %v\n%s", name, err, got)
			}
		}
	}
	if got, err := rewrittenMFTs(""); got != "" || err != nil {
		t.Error("an empty file:", got, err)
	}
}

func TestMFTRefusals(t *testing.T) {
	listed := func(old, with string) string { return strings.Replace(smallMCFDBs, old, with, 1) }
	marked := func(old, with string) string { return strings.Replace(smallIBRouteM, old, with, 1) }
	for text, want := range map[string]string{
		listed("0xC021", "0x0021"):                                  "5: want a multicast LID",
		listed("0xC021", "0xC000"):                                  "2: switch 0x0002c90000000a00 has two entries for MLID 0xc000",
		listed("0x00B", "11"):                                       "4: want a colon and ports",
		listed("0x00B", "0x0FF"):                                    "4: want a colon and ports",
		listed("b00", "a00"):                                        "7: switch 0x0002c90000000a00 has a table at line 2 too",
		listed("Switch 0x0002c90000000b", "itch "):                  `8: the line above this one should be "Switch"`,
		listed("b00", "b00 0x1"):                                    "7: damaged header",
		strings.TrimSuffix(smallMCFDBs, "3 \n"):                     "ends in the middle",
		marked("      x   x ", " x x "):                             "5: the marks are not in the ports' columns",
		marked("2 valid", "3 valid"):                                "2 of the switch's 3 entries",
		marked("1 valid mlids dumped \n", ""):                       `8: ` + dump.ErrTruncated.Error(),
		marked(" MLid\n", " MLid       Port Mask\n"):                "without -n",
		marked(" MLid\n", "SubnGet(MFT) failed on switch 'leaf'\n"): "could not read a table",
		"Unicast lids [0-5] of switch Lid 1 guid 0x1 ('a'):\n":      "it is a dump of unicast forwarding tables",
		"some notes\n":                                              "nothing in it looks like",
	} {
		if _, err := rewrittenMFTs(text); !strings.Contains(fmt.Sprint(err), want) || !errors.As(err, new(*dump.Error)) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := dump.WriteMFTs(io.Discard, []*dump.MFT{nil}); err == nil {
		t.Error("a nil table was written")
	}
}

// endlessMFTs gives one full table after another.
type endlessMFTs struct {
	entries string
	table   strings.Reader
	guid    int
}

func (e *endlessMFTs) Read(p []byte) (int, error) {
	if e.table.Len() == 0 {
		e.guid++
		e.table.Reset(fmt.Sprintf("Switch %#x\n", e.guid) + e.entries)
	}
	return e.table.Read(p)
}

func TestMFTLimit(t *testing.T) {
	_, err := dump.ReadMFTs(&endlessMFTs{entries: "LID : Out Port(s)\n"})
	if !strings.Contains(fmt.Sprint(err), "more tables than") {
		t.Error(err)
	}
}

func FuzzReadMFTs(f *testing.F) {
	f.Add(smallMCFDBs)
	f.Add(smallIBRouteM)
	f.Fuzz(func(t *testing.T, text string) {
		once, err := rewrittenMFTs(text)
		if err != nil {
			return
		}
		if twice, err := rewrittenMFTs(once); twice != once || err != nil {
			t.Fatalf("%v\n%q\n%q", err, once, twice)
		}
	})
}
