package dump_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/smp"
)

const (
	elmTable = `Unicast lids [0-5] of switch Lid 1 guid 0x0002c90000000a00 ('elm'):
0x0001 000 # Switch portguid 0x0002c90000000a00: 'elm'
0x0002 003 # unknown node and type
0x0004 019 # Channel Adapter portguid 0x0002c90000000011: 'oak'
0x0005 002 # Channel Adapter portguid 0x0002c90000000011: 'oak'
5 lids dumped
`
	firTable = `Unicast lids [0-5] of switch Lid 2 guid 0x0002c90000000b00 ('fir'):
0x0001 001 # Switch portguid 0x0002c90000000a00: 'elm'
0x0002 000 # unknown node and type
0x0004 007 # Channel Adapter portguid 0x0002c90000000011: 'oak'
0x0005 009 # Channel Adapter portguid 0x0002c90000000011: 'oak'
5 lids dumped
`
	elmIBRoute = `Unicast lids [0x0-0x5] of switch DR path slid 0; dlid 0; 0,1 guid 0x0002c90000000a00 (elm):
  Lid  Out   Destination
       Port     Info 
0x0000 255 : (path #0 - illegal port)
0x0001 000 : (Switch portguid 0x0002c90000000a00: 'elm')
0x0002 003 : (node info not available fabric scan)
0x0003 255 : (illegal port)
0x0004 019 : (Channel Adapter portguid 0x0002c90000000011: 'oak')
0x0005 002 : (path #2 out of 2: portguid 0x0002c90000000011)
6 lids dumped 
`
	elmBrief = `Unicast lids [0x0-0x5] of switch Lid 1 guid 0x0002c90000000a00 (elm):
0x0001 000 
0x0002 003 
0x0004 019 
0x0005 002 
4 valid lids dumped 
`
	elmFDBS = `osm_ucast_mgr_dump_ucast_routes: Switch 0x2c90000000a00
LID    : Port : Hops : Optimal
0x0001 : 000  : 00   : yes
0x0002 : 003  : HOPS UNKNOWN
0x0003 : UNREACHABLE
0x0004 : 019  : 04   : No 3 hop path possible via port 5!
0x0005 : 002  : 01   : yes
`
)

// lftDump is what ReadLFTs returns.
type lftDump struct {
	Tables   []*dump.LFT
	Warnings []*dump.Error
}

func readLFTs(t *testing.T, text string) lftDump {
	t.Helper()
	tables, warnings, err := dump.ReadLFTs(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return lftDump{tables, warnings}
}

func TestLFTFormats(t *testing.T) {
	oak := dump.EndPort{GUID: 0x0002c90000000011, Type: smp.CA, Name: "oak"}
	for _, c := range []struct {
		format, text, name string
		lid                ibmad.LID
		hasGUIDs           bool
	}{
		{"OpenSM", elmTable, "elm", 1, true},
		{"dump_fts -a", elmIBRoute, "elm", 0, true},
		{"ibroute -n", elmBrief, "elm", 1, false},
		{"ibroute that fails at the end", strings.Replace(elmBrief, "4 valid lids dumped", "ibroute: iberror: failed: dump tables", 1),
			"elm", 1, false},
		{"fdbs", elmFDBS, "", 0, false},
	} {
		t.Run(c.format, func(t *testing.T) {
			d := readLFTs(t, firTable+c.text)
			got := d.Tables[1]
			if got.Switch != 0x0002c90000000a00 || got.LID != c.lid || got.Name != c.name || got.Line != 7 || d.Warnings != nil ||
				!slices.Equal(got.Ports, []ibmad.PortNum{255, 0, 3, 255, 19, 2}) || got.Destination(2) != nil {
				t.Errorf("%+v, warnings %v", got, d.Warnings)
			}
			for _, lid := range []ibmad.LID{4, 5} {
				if dest := got.Destination(lid); (dest != nil) != c.hasGUIDs || dest != nil && *dest != oak {
					t.Errorf("LID %d stands for %+v", lid, dest)
				}
			}
		})
	}
}

func TestToolsAgreeOnLFTs(t *testing.T) {
	want := readLFTs(t, tableFile(t, "opensm-lfts.dump")).Tables
	for _, name := range []string{"dump_fts.txt", "opensm.fdbs"} {
		got := readLFTs(t, tableFile(t, name)).Tables
		slices.SortFunc(got, func(a, b *dump.LFT) int { return int(a.Switch - b.Switch) })
		if !slices.EqualFunc(got, want, func(a, b *dump.LFT) bool { return a.Switch == b.Switch && slices.Equal(a.Ports, b.Ports) }) {
			t.Errorf("%s differs from opensm-lfts.dump", name)
		}
	}
}

func TestLFTsShareDestinationsOnlyWhereTheyAgree(t *testing.T) {
	tables := readLFTs(t, elmTable+firTable).Tables
	if &tables[0].Destinations[0] != &tables[1].Destinations[0] {
		t.Error("not shared")
	}
	for _, edit := range [][2]string{
		{"0x0002c90000000011", "0x0002c90000000099"},
		{"unknown node and type", "Router portguid 0x0002c90000000077: 'ash'"},
		{"Switch portguid 0x0002c90000000a00: 'elm'", "unknown node and type"},
	} {
		text := elmTable + strings.Replace(firTable, edit[0], edit[1], 1) + strings.Replace(firTable, "0b00", "0c00", 1)
		if got, err := rewriter(rewriteLFTs).text(text); got != text {
			t.Errorf("%v:\n%s", err, got)
		}
	}
}

func TestCheckPorts(t *testing.T) {
	tables := readLFTs(t, elmTable+firTable).Tables
	for _, c := range []struct {
		table int
		ports ibmad.PortNum
		want  string
	}{
		{0, 19, "<nil>"},
		{0, 8, `line 4: switch 0x0002c90000000a00 "elm": LID 4 goes to port 19, but the switch has 8 ports`},
		{1, 8, `line 11: switch 0x0002c90000000b00 "fir": LID 5 goes to port 9, but the switch has 8 ports`},
		{1, 6, `line 10: switch 0x0002c90000000b00 "fir": LID 4 goes to port 7, but the switch has 6 ports`},
	} {
		if got := fmt.Sprint(tables[c.table].CheckPorts(c.ports)); got != c.want {
			t.Errorf("%s\nwant %s", got, c.want)
		}
	}
}

func TestLFTWarnings(t *testing.T) {
	for text, want := range map[string]string{
		strings.Replace(elmTable, "5 lids", "0x0004 001\n5 lids", 1): `line 6: switch 0x0002c90000000a00 "elm": ` +
			`LID 4 comes 2 times; the last entry counts`,
		elmTable + elmBrief: `line 7: switch 0x0002c90000000a00 "elm": this table replaces the one at line 1`,
		strings.Replace(elmBrief, "0x0002 003 \n", "", 1): "has 3 entries, but 4 were dumped",
		strings.Replace(elmBrief, "0x5]", "0x40]", 1):     "lacks LID 64",
		strings.Replace(elmIBRoute, "[0x0", "[0x2", 1):    "leaves out the LIDs below 2",
	} {
		if d := readLFTs(t, text); len(d.Tables) != 1 || len(d.Warnings) != 1 || !strings.Contains(d.Warnings[0].Error(), want) {
			t.Errorf("%v\nwant %s", d.Warnings, want)
		}
	}
	fdbs := elmFDBS + strings.NewReplacer("a00", "b00", "0x0005 : 002  : 01   : yes\n", "").Replace(elmFDBS) +
		strings.Replace(elmFDBS, "a00", "c00", 1)
	got := fmt.Sprint(readLFTs(t, fdbs).Warnings)
	if got != "[line 8: switch 0x0002c90000000b00: the table ends at LID 4, but those before it at 5]" {
		t.Error(got)
	}
	table := readLFTs(t, strings.Replace(elmTable, "5 lids", "0x0004 001\n5 lids", 1)).Tables[0]
	if old := table.Replaced; table.Ports[4] != 1 || table.Destination(4) != nil ||
		len(old) != 1 || old[0].Port != 19 || old[0].Destination.Name != "oak" {
		t.Errorf("%+v", table)
	}
}

func TestABlockThatDumpFTSFailedToReadHasNoRoutes(t *testing.T) {
	const failure = "SubnGet(LFT) failed on switch 'elm' DR path slid 0; dlid 0; 0,1 " +
		"Node GUID 0x2c90000000a00 SMA LID 1; MAD status 0x0 AM 0x0\n"
	for _, text := range []string{failure + elmBrief, elmBrief + failure} {
		tables, _, err := dump.ReadLFTs(strings.NewReader(text))
		if !smp.IsPartial(err) || !strings.Contains(err.Error(), "failed to read LIDs 0 to 63") || tables[0].Ports[2] != smp.NoRoute {
			t.Errorf("%v: %v", err, tables)
		}
	}
}

func TestLFTRefusals(t *testing.T) {
	const fir = `switch 0x0002c90000000b00 "fir": `
	wantRefusals(t, rewriteLFTs, elmTable+firTable, [][3]string{
		{"0x0004 007", "0x0004 256", "line 10: " + fir + "damaged entry"},
		{"0x0004 007", "0x0004 -07", "line 10: " + fir + "damaged entry"},
		{"0x0004 007", "0x0004 0 7", "line 10: " + fir + "damaged entry"},
		{"0x0004 007", "0x0004", "line 10: " + fir + "damaged entry"},
		{"0x0004 007", "0xc004 007", "line 10: " + fir + "damaged entry"},
		{"0x0004 007", "0x0000000004444444 007", "line 10: " + fir + "damaged entry"},
		{"'oak'\n0x0005 009", "'oak'0x0005 009", "line 10: " + fir + "damaged entry"},
		{"001 # Switch portguid 0x0002c90000000a00: 'elm'", "001 # Switch portguid", "line 8: " + fir + "damaged entry"},
		{"0x0004 007", "0x0006 007", "line 10: " + fir + "LID 6 is above the top LID"},
		{"guid 0x0002c90000000b00", "guid 0x0002c9000000?b00", "line 7: damaged header"},
		{"[0-5] of switch Lid 2", "[0-49152] of switch Lid 2", "line 7: damaged header"},
		{"Unicast lids [0-5] of switch Lid 2", "Unic", "line 8: entry outside any table"},
		{"5 lids dumped\n", "",
			`read tables: line 1: switch 0x0002c90000000a00 "elm": cut short: the table ends at LID 5 of 5, with no "lids dumped" line`},
		{"5 lids dumped\n", "5 lids dumped\nMulticast mlids [0xc000-0xc3ff] of switch Lid 1 guid 0xa00 (elm):\n",
			"line 7: wrong kind of file: here starts a dump of multicast"},
	})
	wantRefusals(t, rewriteLFTs, strings.Replace(elmBrief, "0x5]", "0x85]", 1), [][3]string{
		{"4 valid lids dumped", "ibroute: iberror: failed: dump tables",
			`read tables: line 1: switch 0x0002c90000000a00 "elm": cut short: the table ends at LID 5 of 133`},
	})
}

func TestLFTFolder(t *testing.T) {
	dir := t.TempDir()
	read := func(files map[string]string) (d lftDump, err error) {
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		f, err := os.Open(dir)
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		d.Tables, d.Warnings, err = dump.ReadLFTs(f)
		return d, err
	}
	if _, err := read(map[string]string{"README": "our tables\n", ".a.swp": "0x0001 ?"}); !errors.Is(err, dump.ErrWrongKind) {
		t.Errorf("no tables: %v", err)
	}
	d, err := read(map[string]string{"b": firTable, "a": elmIBRoute})
	if err != nil || len(d.Tables) != 2 || d.Tables[1].File != filepath.Join(dir, "b") ||
		len(d.Warnings) != 1 || filepath.Base(d.Warnings[0].File) != "README" {
		t.Errorf("%+v, %v", d, err)
	}
	// A file that mixes in multicast tables is not one to pass over.
	if _, err := read(map[string]string{"c": elmBrief + "Multicast mlids [0xc000-0xc3ff]\n" + firTable}); err == nil {
		t.Error("half a file was read")
	}
}

func TestHostileNamesStayText(t *testing.T) {
	pieces := []string{"'", `"`, "'):", ")", "#", " ", "\n", "\r", "\x00", "\x1b[2J", "\xff", "é",
		", port 7", `", port 7`, " guid 0x7 (",
		" portguid 0x7: '", "0x0001 001", "5 lids dumped", "Unicast lids", "iberror:", "dump_ucast_routes: Switch 0x7", ", LMC 1"}
	property.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "name"), "")
		port := dump.EndPort{GUID: 0xa00, Type: smp.Switch, Name: name[:min(len(name), 64)]}
		var lfts, sl2vl, paths strings.Builder
		err := errors.Join(
			dump.WriteLFTs(&lfts, []*dump.LFT{
				{Switch: 0xa00, Name: port.Name, Ports: []ibmad.PortNum{255, 3}, Destinations: []*dump.EndPort{nil, &port}},
			}),
			dump.WriteSL2VL(&sl2vl, []*dump.SL2VL{{EndPort: port, Tables: [][]smp.SL2VLTable{{{}}}}}),
			dump.WritePaths(&paths, slices.Values([]*dump.PathBlock{{EndPort: port, Paths: []dump.Path{{DLID: 1}}}})))
		if err != nil {
			t.Fatal(err)
		}
		rewriters := map[string]rewriter{lfts.String(): rewriteLFTs, sl2vl.String(): rewriteSL2VL, paths.String(): rewritePaths}
		for text, rewrite := range rewriters {
			var again strings.Builder
			tables, entries, err := rewrite(&again, strings.NewReader(text))
			if tables != 1 || entries != 1 || err != nil || again.String() != text ||
				strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
				t.Fatalf("%d tables, %d entries, %v:\n%q\n%q", tables, entries, err, text, again.String())
			}
		}
	})
}

func TestWriteLFTsKeepsATopLIDThatIsAMultipleOf64(t *testing.T) {
	ports := slices.Repeat([]ibmad.PortNum{smp.NoRoute}, 65)
	ports[64] = 254
	var out strings.Builder
	err := dump.WriteLFTs(&out, []*dump.LFT{{Switch: 10, LID: 3, Ports: ports}})
	want := "Unicast lids [0-64] of switch Lid 3 guid 0x000000000000000a (''):\n" +
		"0x0040 254 # unknown node and type\n64 lids dumped\n"
	if err != nil || out.String() != want {
		t.Errorf("%v:\n%s", err, &out)
	}
	if err := dump.WriteLFTs(io.Discard, []*dump.LFT{{Ports: make([]ibmad.PortNum, 0xc001)}}); err == nil {
		t.Error("wrote a multicast LID")
	}
}

func ExampleReadLFTs() {
	file := strings.NewReader(`Unicast lids [0x0-0x2] of switch Lid 1 guid 0x0002c90000000a00 (elm):
0x0001 000 : (Switch portguid 0x0002c90000000a00: 'elm')
0x0002 019 : (Channel Adapter portguid 0x0002c90000000011: 'oak mlx5_0')
2 valid lids dumped
`)
	tables, warnings, err := dump.ReadLFTs(file)
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Fatal(err)
	}
	for _, warning := range warnings {
		fmt.Println(warning)
	}
	for _, table := range tables {
		fmt.Println(table.Name, "reaches", table.Destination(2).Name, "by port", table.Ports[2])
		fmt.Println(table.CheckPorts(8))
	}
	// Output:
	// elm reaches oak mlx5_0 by port 19
	// line 3: switch 0x0002c90000000a00 "elm": LID 2 goes to port 19, but the switch has 8 ports
}

// A line that differs from the last table's only in its hops is not parsed again.
func TestFDBSHopsOfLaterTables(t *testing.T) {
	table := func(guid int, hops string) string {
		return fmt.Sprintf("dump_ucast_routes: Switch 0x%016x\n0x0001 : 001  : 01   : yes\n"+
			"0x0002 : 00%d  : %s   : yes\n0x0003 : 001  : 01   : yes\n", guid, guid, hops)
	}
	for hops, good := range map[string]bool{"01": true, "37": true, "7": true, "0x": false, "x1": false, "999": false} {
		tables, _, err := dump.ReadLFTs(strings.NewReader(table(1, "01") + table(2, hops)))
		if (err == nil) != good || good && tables[1].Ports[2] != 2 {
			t.Errorf("hops %q: %v", hops, err)
		}
	}
}

func TestASwitchThatIBRouteCouldNotReadIsReported(t *testing.T) {
	d := readLFTs(t, elmBrief+"ibroute: iberror: failed: dump tables: node info failed: valid addr?\n"+firTable)
	if len(d.Tables) != 2 || len(d.Warnings) != 1 || !strings.Contains(d.Warnings[0].Error(), "line 7: a table may be missing") {
		t.Error(d.Warnings)
	}
}

func TestPrivateTablesOfIBDiagnet(t *testing.T) {
	first := strings.Replace(elmFDBS, "LID    :", "PLFT_NUM: 0\nLID    :", 1)
	if d := readLFTs(t, first); d.Tables[0].Ports[4] != 19 || d.Warnings != nil {
		t.Error(d.Tables[0].Ports, d.Warnings)
	}
	_, _, err := dump.ReadLFTs(strings.NewReader(first + "PLFT_NUM: 1\n0x0004 : 007  : 00   : yes\n"))
	if err == nil || !strings.Contains(err.Error(), "line 9") {
		t.Error(err)
	}
}
