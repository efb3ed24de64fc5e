package dump_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// The inputs in this file are model-written, with invented names.
const elmTopology = `#
# Topology file: generated on Mon Mar  2 08:00:00 2026
#
# Initiated from node 0002c90000000010 port 0002c90000000011

vendid=0x2c9
devid=0xd2f2
sysimgguid=0x2c90000000a00
switchguid=0x2c90000000a00(2c90000000a00)
Switch	65 "S-0002c90000000a00"		# "elm-leaf" enhanced port 0 lid 1 lmc 0
[1]	"H-0002c90000000010"[1](2c90000000011) 		# "oak mlx5_0" lid 8 4xNDR
[65]	"H-0002c90000000020"[2](2c90000000027) 		# "ash mlx5_0" lid 12 4xFDR10

vendid=0x2c9
devid=0x1021
sysimgguid=0x2c90000000010
caguid=0x2c90000000010
Ca	1 "H-0002c90000000010"		# "oak mlx5_0"
[1](2c90000000011) 	"S-0002c90000000a00"[1]		# lid 8 lmc 2 "elm-leaf" lid 1 4xNDR

vendid=0x2c9
devid=0x1003
sysimgguid=0x2c90000000020
caguid=0x2c90000000020
Ca	2 "H-0002c90000000020"		# "ash mlx5_0"
[2](2c90000000027) 	"S-0002c90000000a00"[65]		# lid 12 lmc 2 "elm-leaf" lid 1 4xFDR10
`

const elmFacts = `ca a0010 "oak mlx5_0" of 1: [1] a0011 lid 8/2 to a0a00[1] 4xNDR
ca a0020 "ash mlx5_0" of 2: [2] a0027 lid 12/2 to a0a00[65] 4xFDR10
switch a0a00 "elm-leaf" of 65: [0] a0a00 lid 1/0 [1] to a0010[1] 4xNDR [65] to a0020[2] 4xFDR10`

const elmPorts = elmProgress + elmIdlePorts + elmCabledPorts

const elmProgress = `DR path slid 0; dlid 0; 0 -> new Channel Adapter {0002c90000000010} portnum 1 lid 0-0 "ibwarn: failed"
`

const elmIdlePorts = `SW     1  3 0x0002c90000000a00 4x ???                                    'elm-leaf'
SW     1  2 0x0002c90000000a00 4x QDR                                    'elm-leaf'
`

const elmCabledPorts = `SW     1  1 0x0002c90000000a00 4x NDR - CA     8  1 0x0002c90000000011 ( 'elm-leaf' - 'oak mlx5_0' )
CA     8  1 0x0002c90000000011 4x NDR - SW     1  1 0x0002c90000000a00 ( 'oak mlx5_0' - 'elm-leaf' )
`

const elmPortsFacts = `ca a0011 "oak mlx5_0" of 1: [1] a0011 lid 8/0 to a0a00[1] 4xNDR
switch a0a00 "elm-leaf" of 3: [0] a0a00 lid 1/0 [1] to a0011[1] 4xNDR`

const (
	elmLstSwitch = `{ SW Ports:41 SystemGUID:0002c90000000a00 NodeGUID:0002c90000000a00 PortGUID:0002c90000000a00 ` +
		`VenID:0002C9 DevID:D2F2 Rev:000000A1 {elm} LID:0001 PN:01 } } LID:0010 PN:11 }`
	elmLstHost = `{ CA-SM Ports:01 SystemGUID:0002c90000000010 NodeGUID:0002c90000000010 PortGUID:0002c90000000011 ` +
		`VenID:000002C9 DevID:10210000 Rev:00000000 {oak} { CA} LID:0020 PN:01 }`
	elmLst      = elmLstSwitch + " " + elmLstHost + " PHY=4x LOG=ACT SPD=50\n"
	elmLstBack  = elmLstHost + " " + elmLstSwitch + " PHY=4x LOG=ACT SPD=50\n"
	elmLstFacts = `ca a0010 "oak} { CA" of 1: [1] a0011 lid 32/0 to a0a00[17] 4xHDR
switch a0a00 "elm} LID:0001 PN:01 } " of 65: [0] a0a00 lid 16/0 [17] to a0010[1] 4xHDR`
)

const handWritten = `# two hosts
Hca 2 "H-1"
[2] "S-1"[3]	w=1 s=4

Switch 8 "S-1" # top of rack
[3]	"H-1" [2]	w=1 s=4 # the "blue" cable, 3 m
[4]	"b"

hca 1 "b"
[1]	"S-1"[4]
`

// subnetFacts lists what a topology file can say of each node, in no order of
// the file's. The usual start of a GUID is shortened to "a".
func subnetFacts(subnet *smp.Subnet) string {
	var facts []string
	for _, n := range subnet.Nodes {
		line := fmt.Sprintf("%v %x %q of %d:", n.Type, uint64(n.GUID), string(n.Description), n.NumPorts())
		for p := range n.Ports() {
			if p.IsEndPort() {
				line += fmt.Sprintf(" [%d] %x lid %d/%d", p.Num, uint64(p.GUID), p.LID(), p.LMC())
			} else if p.Peer != nil {
				line += fmt.Sprintf(" [%d]", p.Num)
			}
			if p.Peer != nil {
				line += fmt.Sprintf(" to %x[%d] %v", uint64(p.Peer.Node.GUID), p.Peer.Num, p.Link())
			}
		}
		facts = append(facts, strings.ReplaceAll(line, "2c9000000", "a"))
	}
	slices.Sort(facts)
	return strings.Join(facts, "\n")
}

func readTopologyText(text string) (*smp.Subnet, error) {
	return dump.ReadTopology(strings.NewReader(text))
}

func wholeTopology(tb testing.TB, text string) *smp.Subnet {
	tb.Helper()
	subnet, err := readTopologyText(text)
	if err != nil {
		tb.Fatal(err)
	}
	return subnet
}

// replaced fails where there is nothing to replace, so that no case tests the unchanged text.
func replaced(text string, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			panic("no " + pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

func TestReadTopologyForms(t *testing.T) {
	elm := func(pairs ...string) string { return replaced(elmTopology, pairs...) }
	for _, c := range []struct{ name, text, want string }{
		{"plain", elmTopology, elmFacts},
		{"spaces for tabs", elm("\t", "    "), elmFacts},
		{"no-break spaces", elm("\t", "\u00a0 "), elmFacts},
		{"tabs lost", elm("\t", ""), elmFacts},
		{"indented", elm("\n", "\n  "), elmFacts},
		{"blank lines with a space", elm("\n\n", "\n \n"), elmFacts},
		{"no blank lines", elm("\n\n", "\n"), elmFacts},
		{"no last newline", strings.TrimSpace(elmTopology), elmFacts},
		{"capitals", elm("Switch", "SWITCH", "lid", "LID", "2c9", "2C9", "4x", "4X"), elmFacts},
		{"GUIDs without zeros", elm(`[1]	"H-0002`, `[1]	"H-2`), elmFacts},
		{"terminal log", "\ufeffLast login: today\r\n[10:15:02] [root@elm ~]# ibnetdiscover\r\n[1] 4711\r\nSwitch 3 is next\r\n" +
			elm("\n", "\r\n") + "[1]+  Done  (x)\r\n[root@elm ~]# ", elmFacts},
		{"harmless warnings", "ibwarn: [77] sim_connect: attached as client 0 at node \"H-0002c90000000010\"\n" +
			"src/query_smp.c:199; mad (DR path slid 0; dlid 0; 0,1 Attr 0xff90:1) bad status 0xc\n" + elmTopology, elmFacts},
		{"-f", elm("4xNDR", "4xNDR s=4 w=2 v=4 e=8"), elmFacts},
		{"-g", elm("\nvendid=0x2c9\ndevid=0xd2f2",
			"\nChassis 1 (guid 0x2c90000000a00)\nHostname: x\n\n# Spine Nodes\nvendid=0x2c9\ndevid=0xd2f2",
			"sysimgguid=0x2c90000000a00", "sysimgguid=0x2c90000000a00\t\t# Chassis 1",
			"(2c90000000a00)", "(2c90000000a00)\t# ISR9288 Line 1 Chip 1",
			"[65]", "[65][ext 2]", "\nvendid=0x2c9\ndevid=0x1021", "\nNon-Chassis Nodes\n\nvendid=0x2c9\ndevid=0x1021",
			"4xNDR", "4xNDR slot 1", "FDR10", "FDR10 (scp)"), elmFacts},
		{"ibdiagnet", elm("[65]", "[65](65)", "[1](", "[1](1)(", "[2](", "[2](2)(",
			"[1]\t", "[1](1/1/1)\t", "Ca\t", "Hca\t"), elmFacts},
		{"the system's GUID in the setting", elm("switchguid=0x2c90000000a00", "switchguid=0x2c90000000f00",
			"caguid=0x2c90000000020", "caguid=0x2c90000000023"), elmFacts},
		{"the system's GUID alone", elm("=0x2c90000000a00(2c90000000a00)", "=0x2c90000000f00"), elmFacts},
		{"comments of links without #", elm("\t\t# lid", " lid", ") \t\t# ", ") "), elmFacts},
		{"a label and no GUID", elm("(2c90000000011)", "(1)"), elmFacts},
		{"a link at one end only", elm("lid 8 4xNDR", "lid 8"), elmFacts},
		{"a LID at the peer only", elm("port 0 lid 1 lmc 0", "port 0"), elmFacts},
		{"remarks", elm("4xNDR", "4xNDR since 3 May, was lid 5", "lmc 0", "lmc 0 rack 7"), elmFacts},
		{"unknown speed", elm("4xNDR", "4x???", "4xFDR10", "?????"), replaced(elmFacts, "4xNDR", "4x???", "4xFDR10", "?????")},
		{"no LIDs", elm("lid 8", "lid 0", "lid 12", "lid 0", "lid 1 ", "lid 65535 "),
			replaced(elmFacts, "lid 8", "lid 0", "lid 12", "lid 0", "lid 1/", "lid 65535/")},
		{"description like fields", elm("elm-leaf", `a" lid 7 4xSDR # "GUID=0x1,  `),
			replaced(elmFacts, "elm-leaf", `a\" lid 7 4xSDR # \"GUID=0x1,  `)},
		{"bare description", elm(`# "elm-leaf" enhanced`, `# elm-leaf enhanced`), elmFacts},
		{"-p", elmPorts, elmPortsFacts},
		{"-p after a shell's codes", "\x1b[?2004l\r" + elmIdlePorts + elmCabledPorts, elmPortsFacts},
		{"-p with the separator in a name", replaced(elmPorts, "oak mlx5_0", "x' - 'y"),
			replaced(elmPortsFacts, "oak mlx5_0", "x' - 'y")},
		{"-p idle", "SW    30 80 0x0002c90000000b00 4x QDR                                    'fir-leaf'\n",
			`switch a0b00 "fir-leaf" of 80: [0] a0b00 lid 30/0`},
		{"lst once", elmLst, elmLstFacts},
		{"lst twice", elmLst + elmLstBack, elmLstFacts},
		{"lst without speed", replaced(elmLst, " SPD=50", ""), replaced(elmLstFacts, "HDR", "???")},
		{"lst FDR10", replaced(elmLst, "SPD=50", "SPD=FDR10"), replaced(elmLstFacts, "HDR", "FDR10")},
		{"hand-written", handWritten, `ca 100000 "H-1" of 2: [2] 100002 lid 0/0 to 200000[3] 1xQDR
ca 100003 "b" of 1: [1] 100004 lid 0/0 to 200000[4] 4xSDR
switch 200000 "top of rack" of 8: [0] 200000 lid 0/0 [3] to 100000[2] 1xQDR [4] to 100003[1] 4xSDR`},
		{"words that ibsim passes over", "Switch 2 \"s\"\n[1] \"s\"[2] (blue) 4xDDR w = 1 length=3\n[2] \"s\"[1] w=1, since May\n",
			`switch 200000 "s" of 2: [0] 200000 lid 0/0 [1] to 200000[2] 1xSDR [2] to 200000[1] 1xSDR`},
		{"loop", "speed=2\nswitchguid=0x50\nSwitch 2 \"s\"\n[1] \"s\"[2]\n[2] \"s\"[1]\n",
			`switch 50 "s" of 2: [0] 50 lid 0/0 [1] to 50[2] 4xDDR [2] to 50[1] 4xDDR`},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := subnetFacts(wholeTopology(t, c.text)); got != c.want {
				t.Errorf("got\n%s\nwant\n%s", got, c.want)
			}
		})
	}
}

func TestReadTopologyDetails(t *testing.T) {
	subnet := wholeTopology(t, replaced(elmTopology, "4xNDR", "4xNDR s=4 w=2 v=4 e=8", "elm-leaf", "Büro"))
	leaf := subnet.Nodes[0]
	if leaf.VendorID != 0x2c9 || leaf.DeviceID != 0xd2f2 || leaf.SystemGUID != leaf.GUID ||
		!leaf.Switch.EnhancedPort0 || leaf.Name() != "Büro" {
		t.Errorf("switch: %+v", *leaf)
	}
	origin := subnet.Origin
	if origin != subnet.PortByLID(11) || origin.Info.VLCap != smp.VLs8 || origin.Info.State != smp.StateActive {
		t.Errorf("origin %v: %+v", origin, origin.Info)
	}
	host := wholeTopology(t, replaced(elmLst, "ACT", "INI")).PortByLID(32)
	if host.Node.DeviceID != 0x1021 || host.Peer.Node.DeviceID != 0xd2f2 || host.Info.State != smp.StateInit {
		t.Errorf("subnet.lst: %+v in state %v", *host.Node, host.Info.State)
	}
	if origin := wholeTopology(t, handWritten).Origin; origin.String() != "H-1[2]" {
		t.Errorf("origin of a hand-written file: %v", origin)
	}
}

func TestAnUnknownLMCStaysUnknown(t *testing.T) {
	for text, unknown := range map[string]bool{
		elmTopology: false, handWritten: false, elmPorts: true, elmLst: true, replaced(elmTopology, " lmc 2", ""): true,
	} {
		subnet := wholeTopology(t, text)
		var written strings.Builder
		if err := dump.WriteTopology(&written, subnet); err != nil {
			t.Fatal(err)
		}
		json, _ := subnet.MarshalJSON()
		got := []bool{
			subnet.LMCUnknown, wholeTopology(t, written.String()).LMCUnknown, !strings.Contains(written.String(), "lmc"),
			!strings.Contains(string(json), "lmc"), dump.WriteGUID2LID(io.Discard, dump.NewGUID2LID(subnet)) != nil,
		}
		if slices.Contains(got, !unknown) {
			t.Errorf("unknown when read, read again, written, in JSON and in guid2lid: %v, for\n%s", got, text)
		}
	}
}

func TestPlanesAreNoDuplicates(t *testing.T) {
	want := sim.FatTree(4, 16, sim.WithPlanes(4))
	for _, write := range []func(io.Writer, *smp.Subnet) error{dump.WriteTopology, dump.WritePorts} {
		var text strings.Builder
		if err := write(&text, want); err != nil {
			t.Fatal(err)
		}
		got := wholeTopology(t, text.String())
		host := got.PortByLID(1).Node
		if host.NumPorts() != 4 || host.Port(4).FirstPlane() != host.Port(1) || dump.Diff(want, got) != nil {
			t.Errorf("%v has %d ports; changes: %v", host, host.NumPorts(), dump.Diff(want, got))
		}
	}
}

func TestReadTopologyFiles(t *testing.T) {
	for name, want := range map[string]string{
		"director.topo":        "0x0002c90000000a00 0x0002c90000000b00 4xHDR",
		"director-silent.topo": "0x0002c90000000a00 0x0002c90000000b00 4xHDR",
		"bare-speed.net":       "0x0000000000200000 4xSDR",
	} {
		subnet, got := wholeTopology(t, topologyFile(t, "testdata/topology/"+name)), ""
		for n := range subnet.Switches() {
			got += n.GUID.String() + " "
		}
		if got += subnet.Nodes[0].Port(1).Link().String(); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestReadTopologyIncomplete(t *testing.T) {
	const timeout = "src/query_smp.c:197; umad (DR path slid 0; dlid 0; 0,1,7 Attr 0x11:0) bad status 110; Connection timed out\n"
	before := func(text, mark string) string { return text[:strings.LastIndex(text, mark)] }
	for _, c := range []struct {
		name, text string
		nodes      int
		is         error
		at         string // the first place that a PartialError names
	}{
		{"timeout", timeout + elmTopology, 3, dump.ErrIncomplete, "elm-leaf[7]"},
		{"timeout at a known node", replaced(timeout, "0,1,7", "0,1,65") + elmTopology, 3, dump.ErrIncomplete, "ash mlx5_0[0]"},
		{"old warning", elmTopology + "ibwarn: [9] handle_port: NodeInfo on DR path 0,1,9 failed, skipping port\n",
			3, dump.ErrIncomplete, "elm-leaf[9]"},
		{"timeout with no route", "ibwarn: [9] _do_madrpc: recv failed: Connection timed out\n" + elmTopology,
			3, dump.ErrIncomplete, ""},
		{"timeout in -p", timeout + elmPorts, 2, dump.ErrIncomplete, ""},
		{"no record", before(elmTopology, "vendid"), 3, dump.ErrIncomplete, "ash mlx5_0[2]"},
		{"names with no record", "Switch 2 \"s\"\n[1] \"a\"\n[2] \"b\"\n", 3, dump.ErrIncomplete, "a[1]"},
		{"cut before a heading", before(elmTopology, "Ca\t"), 3, dump.ErrTruncated, "ash mlx5_0[2]"},
		{"cut after a heading", before(elmTopology, "[2](2c90000000027) \t\""), 3, dump.ErrIncomplete, "ash mlx5_0[2]"},
		{"cut after the first heading", before(elmTopology, "[1]\t\"H"), 1, dump.ErrIncomplete, ""},
		{"cut in a link", before(elmTopology, " 4xFDR10"), 3, dump.ErrTruncated, "ash mlx5_0[2]"},
		{"FDR10 cut to FDR", before(elmTopology, "10\n"), 3, dump.ErrTruncated, ""},
		{"-p cut", before(elmPorts, "CA     8  1 0x0002c90000000011 4x"), 2, dump.ErrIncomplete, "oak mlx5_0[1]"},
		{"lst cut", elmLst + before(elmLstBack, "0\n"), 2, dump.ErrTruncated, ""},
		{"duplicate LID", replaced(elmTopology, "lid 12", "lid 8"), 3, smp.ErrDuplicateLID, "ash mlx5_0[2]"},
		{"two cables in one port", replaced(elmTopology, `"H-0002c90000000020"[2]`, `"H-0002c90000000010"[1]`),
			3, smp.ErrDuplicateGUID, "elm-leaf[65]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			subnet, err := readTopologyText(c.text)
			if subnet == nil || len(subnet.Nodes) != c.nodes || !errors.Is(err, c.is) {
				t.Fatalf("got %v and error %v; want %d nodes and %v", subnet, err, c.nodes, c.is)
			}
			at := ""
			if partial, ok := errors.AsType[*smp.PartialError](err); !ok {
				t.Errorf("%v is not partial", err)
			} else if len(partial.Nodes) > 0 {
				at = fmt.Sprintf("%v[%d]", partial.Nodes[0].Node, partial.Nodes[0].Port)
			}
			if at != c.at {
				t.Errorf("the error is at %q, want %q: %v", at, c.at, err)
			}

			// The errors survive being written and read again.
			var again strings.Builder
			if err := errors.Join(dump.WriteHoles(&again, err), dump.WriteTopology(&again, subnet)); err != nil {
				t.Fatal(err)
			}
			if subnet, err := readTopologyText(again.String()); subnet == nil || err == nil {
				t.Errorf("read again: %v, %v\n%s", subnet, err, &again)
			}
		})
	}
}

func TestReadTopologyRefuses(t *testing.T) {
	elm := func(pairs ...string) string { return replaced(elmTopology, pairs...) }
	for _, c := range []struct{ name, text, want string }{
		{"empty", "", "wrong kind of file: it is empty"},
		{"prose", "Dear all,\nSwitch 3 is down.\n", "nothing in it looks like a topology"},
		{"tables", "Unicast lids [0-3] of switch Lid 1 guid 0x0002c90000000a00 ('elm'):\n",
			"it is a dump of unicast forwarding tables"},
		{"failed run", "ibnetdiscover: iberror: failed: discover failed\n", "line 1: incomplete topology: the tool warned"},
		{"port past the count", elm("Switch\t65", "Switch\t64"),
			`line 12: switch 0x0002c90000000a00 "elm-leaf" has 64 ports, and so no port 65`},
		{"port 0", elm("[65]\t\"H", "[0]\t\"H"), "line 12: damaged line: want a port number"},
		{"port 321", elm("[65]\t\"H", "[321]\t\"H"), "line 12: damaged line: want a port number"},
		{"letter for a port", elm("[65]\t\"H", "[6x]\t\"H"), "line 12: damaged line"},
		{"no bracket", elm("[65]\t\"H", "65]\t\"H"), "line 12: damaged line"},
		{"too many ports", elm("Switch\t65", "Switch\t255"), "line 10: a node has at most 254 ports"},
		{"misspelt heading", elm("Ca\t2", "Cx\t2"), "line 25: damaged line"},
		{"lost heading", elm("Ca\t2 \"H-0002c90000000020\"\t\t# \"ash mlx5_0\"\n", ""),
			"line 25: damaged line: a link must follow the heading"},
		{"LID too great", elm("lid 12 lmc", "lid 70000 lmc"), "line 26: damaged line: want a lid"},
		{"letter in a LID", elm("lid 12 lmc", "lid 1O lmc"), "line 26: damaged line: want a lid"},
		{"misspelt lid", elm("lid 12 lmc", "lod 12 lmc"), "line 26: damaged line"},
		{"LMC too great", elm("lmc 2", "lmc 8"), "line 19: damaged line: want a lid"},
		{"speed", elm("4xNDR", "4xFDR1"), `line 11: damaged line: "4xFDR1" is not a link`},
		{"port GUID", elm("(2c90000000027)", "(2c9000000002z)"), "line 12: damaged line: want a port GUID"},
		{"node GUID", elm("caguid=0x2c90000000020", "caguid=0x2c9000000002z"), "line 24: damaged line: want a GUID"},
		{"port twice", elm("[65]\t\"H", "[1]\t\"H"), "line 12: line 11 lists port 1 of this node already"},
		{"two topologies", elmTopology + elmTopology, "line 36: line 10 has a record for this node already"},
		{"two forms", elmTopology + elmPorts, "line 28: the output of ibnetdiscover -p follows a record for each node"},
		{"-p GUID", replaced(elmPorts, "2 0x0002c9", "2 0x0002z9"), "line 3: damaged line"},
		{"-p type", replaced(elmPorts, "SW     1  2", "SX     1  2"), "line 3: damaged line"},
		{"lst field", elmLst + replaced(elmLstBack, "PN:11", "PN:"), "line 2: damaged line"},
		{"two links on a line", replaced(handWritten, "[4]\t\"b\"", "[4] \"b\"[1] [5] \"c\"[1]"),
			"line 7: damaged line: want one link on a line"},
		{"include", handWritten + "include \"more\"\n", "line 11: ibsim's include, module and @ are not supported"},
		{"alias", handWritten + "@[1] \"x\"\n", "line 11: ibsim's include, module and @"},
		{"long name", elm("elm-leaf", strings.Repeat("x", dump.MaxNameLength+1)), "line 10: a name is longer than 256 bytes"},
	} {
		t.Run(c.name, func(t *testing.T) {
			subnet, err := readTopologyText(c.text)
			if _, ok := errors.AsType[*dump.Error](err); subnet != nil || !ok || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v and error %v; want only an error with %q", subnet, err, c.want)
			}
		})
	}
}

func TestReadTopologyLimits(t *testing.T) {
	for want, c := range map[string]struct {
		heading string
		count   int
	}{
		"more than 131072 nodes":  {"Ca 1", dump.MaxNodes + 1},
		"more than 2097152 ports": {"Switch 254", dump.MaxPorts/254 + 1},
	} {
		var text strings.Builder
		for i := range c.count {
			fmt.Fprintf(&text, "%s \"%d\"\n", c.heading, i)
		}
		if _, err := readTopologyText(text.String()); err == nil || err.Error() != fmt.Sprintf("line %d: %s", c.count, want) {
			t.Errorf("got %v, want %q at line %d", err, want, c.count)
		}
	}
}

// Wherever a file is cut, it gives an error or all of the subnet.
func TestReadTopologyCutAnywhere(t *testing.T) {
	for _, text := range []string{elmTopology, elmCabledPorts} {
		want := subnetFacts(wholeTopology(t, text))
		for size := range len(text) {
			if subnet, err := readTopologyText(text[:size]); err == nil && subnetFacts(subnet) != want {
				t.Errorf("no error for\n%s", text[:size])
			}
		}
	}
}

func TestReadTopologyReferenceFiles(t *testing.T) {
	type counts struct{ switches, hosts, cables, unread int }
	want := map[string]counts{
		"ibtopotool-1.topo": {2, 4, 7, 0}, "ibtopotool-2.topo": {1, 2, 2, 0}, "ibtopotool-4.topo": {1, 1, 1, 0},
		"junousi-test2.topo": {2, 20, 25, 20}, "junousi-test4.topo": {1, 1, 1, 0}, "loginoff.topo": {8, 144, 192, 0},
		"sim-ibsim-net": {2, 2, 4, 0}, "sim-ibsim-net.1": {1, 2, 2, 0}, "sim-ibsim-net.2sw2path": {2, 2, 4, 0},
		"sim-ibsim-net.2sw2path4hca": {2, 4, 6, 0}, "sim-ibsim-net.2sw2path4hca2port": {2, 2, 6, 0},
		"superbench.topo": {8, 11, 18, 1}, "topograph-bad.topo": {0, 1, 0, 0}, "topograph-example.topo": {40, 582, 1114, 0},
		"hwloc-avakas.ports": {25, 281, 569, 0}, "hwloc-plafrim2-b.ports": {1, 23, 23, 0}, "hwloc-plafrim2.ports": {7, 96, 155, 0},
		"treydock-test.ports": {4, 3, 4, 1}, "treydock-test2.ports": {5, 2, 2, 3}, "ibutils-subnet.lst": {62, 3, 172, 0},
		// Folders with both ibnetdiscover.txt and opensm-subnet.lst, or only the first.
		"fattree": {8, 16, 32, 0}, "fattree-lmc2": {22, 21, 69, 0}, "irregular-lmc1": {9, 12, 29, 0}, "qos": {4, 4, 8, 0},
		"torus-dor": {12, 12, 36, 0}, "torus-lash": {25, 25, 75, 0}, "torus-minhop": {25, 25, 75, 0},
	}
	root := filepath.Dir(testutil.Shared(t, "public"))
	for _, pattern := range []string{"public/topology*/*", "public/subnet-lst/*", "opensm/*/ibnetdiscover.txt", "opensm/*/*.lst"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		if len(paths) == 0 {
			t.Errorf("no file is like %s", pattern)
		}
		for _, path := range paths {
			name := filepath.Base(path)
			if strings.HasPrefix(pattern, "opensm") {
				name = filepath.Base(filepath.Dir(path))
			}
			subnet, err := readTopologyText(topologyFile(t, path))
			var got counts
			if partial, ok := errors.AsType[*smp.PartialError](err); ok {
				got.unread = len(partial.Nodes)
			} else if err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			got.switches, got.hosts = len(slices.Collect(subnet.Switches())), len(slices.Collect(subnet.Hosts()))
			got.cables = len(dump.Diff(subnet, smp.NewSubnet(nil))) - len(subnet.Nodes)
			if expected, known := want[name]; known && got != expected {
				t.Errorf("%s: got %+v, want %+v", path, got, expected)
			}
		}
	}
}

func topologyFile(tb testing.TB, path string) string {
	tb.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func TestSubnetListAgreesWithIbnetdiscover(t *testing.T) {
	noLMC := regexp.MustCompile(`(lid \d+)/\d`)
	for _, name := range []string{"", "fattree", "fattree-lmc2", "torus-lash"} {
		dir := "testdata/topology"
		if name != "" {
			dir = testutil.Shared(t, "opensm/"+name)
		}
		list := topologyFile(t, filepath.Join(dir, "opensm-subnet.lst"))
		want := noLMC.ReplaceAllString(subnetFacts(wholeTopology(t, topologyFile(t, filepath.Join(dir, "ibnetdiscover.txt")))), "$1/0")
		if got := subnetFacts(wholeTopology(t, list)); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
		lines := strings.SplitAfter(list, "\n")
		if _, err := readTopologyText(strings.Join(lines[:len(lines)*3/4], "")); !errors.Is(err, dump.ErrIncomplete) {
			t.Errorf("%s without its last lines: %v", name, err)
		}
	}
}

func FuzzReadTopology(f *testing.F) {
	for _, seed := range []string{elmTopology, elmPorts, elmLst + elmLstBack, handWritten,
		"x.c:1; DR path 0,1,2 timed out\n# Incomplete: \"S-0002c90000000a00\"[3] x\n" + elmTopology} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		subnet, err := readTopologyText(text)
		if subnet == nil {
			if _, ok := errors.AsType[*dump.Error](err); !ok {
				t.Fatalf("no subnet, and error %v", err)
			}
			return
		}
		for p := range subnet.Ports() {
			if p.Peer != nil && (p.Peer == p || p.Peer.Peer != p || p.Num == 0) {
				t.Fatalf("%v leads to %v, which leads to %v", p, p.Peer, p.Peer.Peer)
			}
		}
		if changes := dump.Diff(subnet, subnet); err == nil && len(changes) > 0 {
			t.Fatalf("differs from itself: %v", changes)
		}
		if err := errors.Join(dump.WriteHoles(io.Discard, err), dump.WriteTopology(io.Discard, subnet),
			dump.WritePorts(io.Discard, subnet), dump.WriteLinks(io.Discard, subnet), dump.WriteDOT(io.Discard, subnet)); err != nil {
			t.Fatal(err)
		}
	})
}
