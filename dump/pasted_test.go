package dump_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
)

const elmAndOak = `Switch	2 "S-0002c90000000a00"		# "elm" enhanced port 0 lid 4 lmc 2
[1]	"H-0002c90000000010"[1](2c90000000011) 		# "oak" lid 8 4xNDR

Ca	1 "H-0002c90000000010"		# "oak"
[1](2c90000000011) 	"S-0002c90000000a00"[1]		# lid 8 lmc 2 "elm" lid 4 4xNDR
`

// Mail programs and narrow terminals break long lines at a space.
func TestAWrappedLineLosesNoLIDs(t *testing.T) {
	for at, b := range elmAndOak {
		if b != ' ' && b != '\t' {
			continue
		}
		text := elmAndOak[:at] + "\n" + elmAndOak[at+1:]
		subnet, err := dump.ReadTopology(strings.NewReader(text))
		if err == nil && (subnet.PortByLID(7) == nil || subnet.PortByLID(11) == nil) {
			t.Errorf("LIDs are lost in silence:\n%s", text)
		}
	}
}

func TestAShellsJobNumberIsNoLink(t *testing.T) {
	if _, err := dump.ReadTopology(strings.NewReader(elmAndOak + "$ opensm &\n[1] 12345\n")); err != nil {
		t.Error(err)
	}
}

func TestOtherToolsOutputIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		`0x0002c90000000011 "  oak"  8  1[  ] ==( 4X  53.125 Gbps Active/  LinkUp)==>  ` +
			`0x0002c90000000a00  4  1[  ] "elm" ( )`: "iblinkinfo",
		`0x0002c90000000011  8  1[  ] ==( 4X  53.125 Gbps Active/  LinkUp)==>  4  1[  ] "elm" ( )`: "iblinkinfo",
		`Ca	 : 0x0002c90000000010 ports 1 devid 0x101b vendid 0x2c9 "oak"`:                         "a list of nodes",
		`Switch	: 0x0002c90000000a00 ports 8 "elm" enhanced port 0 lid 4 lmc 0`:                    "a list of nodes",
	} {
		_, topologyErr := dump.ReadTopology(strings.NewReader(text + "\n"))
		_, namesErr := dump.ReadNameMap(strings.NewReader(text + "\n"))
		for _, err := range []error{topologyErr, namesErr} {
			if !errors.Is(err, dump.ErrWrongKind) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v", text, err)
			}
		}
	}
}

func TestNoBreakSpacesKeepTheOrigin(t *testing.T) {
	text := "# Initiated from node 0002c90000000010 port 0002c90000000011\n" + elmAndOak
	subnet, err := dump.ReadTopology(strings.NewReader(strings.ReplaceAll(text, " ", "\u00a0")))
	if err != nil || subnet.Origin == nil {
		t.Error(err, "or no origin")
	}
}
