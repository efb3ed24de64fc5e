package dump_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

const elmDatabase = "testdata/topology/ibdiagnet2.db_csv"

const elmDatabaseFacts = `managers [{oak mlx5_0[1] master 15}]
counters {[LinkDownedCounter SymbolErrorCounter PortXmitData PortXmitWait] [{oak mlx5_0[1] [3 70000 1099511627776 absent] [0] []} {elm-leaf[65] [0 7 9 absent] [1 2] []}]}
deltas {[LinkDownedCounter SymbolErrorCounter] [{oak mlx5_0[1] [0 12] [] []}]}
firmware [{elm-leaf 54002 MT_0000000001 31 2012 1024} {ash mlx5_0 4099 MT_0000000002 2 42 5}]
temperatures [{elm-leaf 62}]
P_Keys map[oak mlx5_0[1]:[0xffff 0x0012]]
modules [{elm-leaf[1] Acme, Inc. AC-400 S1 45 true} {elm-leaf[65] Acme AC-56  0 false}]
adaptive [elm-leaf]`

func databaseFacts(db *dump.Database) string {
	text := fmt.Sprintf("managers %v\ncounters %v\ndeltas %v\nfirmware %v\ntemperatures %v\nP_Keys %v\nmodules %v\nadaptive %v",
		db.Managers, db.Counters, db.Deltas, db.Firmware, db.Temperatures, db.PKeys, db.Modules, db.Adaptive)
	return strings.ReplaceAll(text, fmt.Sprint(dump.Absent), "absent")
}

func readDatabaseText(text string) (*dump.Database, error) {
	return dump.ReadDatabase(strings.NewReader(text))
}

func TestReadDatabase(t *testing.T) {
	text := topologyFile(t, elmDatabase)
	backwards := strings.Split(text, "\n\n")
	slices.Reverse(backwards)
	for name, text := range map[string]string{
		"plain":              text,
		"from Windows":       "\ufeff" + replaced(text, "\n", "\r\n"),
		"from a spreadsheet": replaced(text, "\n", ",,,\n"),
		"in a terminal log":  "$ cat ibdiagnet2.db_csv\n" + replaced(text, "\n0x", "\n\n0x") + "$ ",
		"no last newline":    strings.TrimSpace(text),
		"other spellings":    replaced(text, "NodeGUID", " nodeguid", ",PortNum,", ", PortNum ,"),
		"backwards":          strings.Join(backwards, "\n\n") + "\n",
	} {
		db, err := readDatabaseText(text)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := databaseFacts(db); !strings.EqualFold(got, elmDatabaseFacts) {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, elmDatabaseFacts)
		}
		for _, subnet := range []*smp.Subnet{db.Subnet, wholeTopology(t, text)} {
			if got := subnetFacts(subnet); got != elmFacts {
				t.Errorf("%s: got\n%s\nwant\n%s", name, got, elmFacts)
			}
		}
		ash := db.Subnet.PortByLID(12)
		got := fmt.Sprint(ash.Info.State, ash.Info.MKey, ash.BestLink(), ash.Peer.Node.Switch.LinearFDBTop, db.Subnet.LMCUnknown,
			db.Has("ROUTERS_INFO"), db.Has("VPORTS"), db.Counters.Column("portxmitdata"), " ", db.Firmware[0].Version())
		if want := fmt.Sprint(smp.StateInit, smp.PortInfo{}.MKey, " 4xFDR 15 false true false 2 31.2012.1024"); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	if db, err := readDatabaseText(elmTopology); err != nil || subnetFacts(db.Subnet) != elmFacts || db.Sections != nil {
		t.Errorf("another form of topology: %v, %v", db, err)
	}
}

func TestAnyDescriptionStaysInItsField(t *testing.T) {
	text := topologyFile(t, elmDatabase)
	for _, description := range []string{`a,b`, `a"`, `"`, `a",1,1,"b`, `say "hi", ok`, "END_NODES", "#7"} {
		got := wholeTopology(t, replaced(text, "oak mlx5_0", description))
		if len(got.Nodes) != 3 || string(got.Nodes[0].Description) != description {
			t.Errorf("%s became %s", description, got.Nodes[0].Description)
		}
	}
}

func TestDamagedDatabases(t *testing.T) {
	text := topologyFile(t, elmDatabase)
	for _, c := range []struct {
		old, new, want string
		partial        bool
	}{
		{"65,2,1,1", "65,7,1,1", "line 12: NODES: NodeType is not a number of up to 2 bits", false},
		{"65,2,1,1", "255,2,1,1", "line 12: NODES: want a NodeType from 1 to 3, and up to 254 ports", false},
		{"NumPorts", "Ports", "line 9: NODES has no column NumPorts", false},
		{"11,1,0x0000000000c0ffee,8,8", "11,0x0000000000c0ffee,8,8,8", "line 18: PORTS: PortNum is not a number", false},
		{"0x0000000000c0ffee,8,8,", "0x0000000000c0ffee,8,", "line 18: PORTS: damaged row: want 19 fields", false},
		{"NodeGuid,PortGuid,PortNum,MKey", "#", "line 18: PORTS: damaged header", false},
		{"a00,65,0x0002c90000000020", "a00,66,0x0002c90000000020",
			"line 35: LINKS: switch 0x0002c90000000a00 has 65 ports, and so no port 66", false},
		{"END_PORTS\n", "", "line 26: section PORTS, from line 16, has no END_PORTS", false},
		{"_SWITCHES", "_NODES", "line 27: a second section NODES", false},
		{"_NODES\n", "_OTHERS\n", "it has no NODES", false},
		{"_LINKS", "_OTHERS", "it has no section LINKS", true},
		{"0x0002c90000000010,1,0x0002c90000000a00,1\n", "", `"elm-leaf" port 1: incomplete topology: its link is up`, true},
		{"65,0x0002c90000000020", "65,0x0002c90000000030", "line 35: incomplete topology: LINKS: NodeGUID2 is not in NODES", true},
		{"a00,65,0x0002c90000000020", "a00,1,0x0002c90000000020", "line 35: duplicate GUID, or a wrong row", true},
		{"0x0002c90000000010,0x0002c90000000011,1,0x0000000000c0ffee", "#",
			`"oak mlx5_0" port 1: line 34: incomplete topology: it has a cable, but PORTS`, true},
		{"c0ffee,8,12,", "c0ffee,8,8,", "duplicate LID", true},
		{"4711,3,15", "4711,master,15", "line 40: SM_INFO: SmState is not a number", true},
		{"3,65535", "3?,65535", `line 45: PM_INFO: "LinkDownedCounter" is not a number`, true},
		{"a00,62", "a00,hot", "line 63: TEMP_SENSING: CurrentTemperature is not a temperature", true},
	} {
		db, err := readDatabaseText(replaced(text, c.old, c.new))
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "c0ffee") ||
			smp.IsPartial(err) != c.partial || (db != nil) != c.partial {
			t.Errorf("%q for %q: %v\nwant %s", c.new, c.old, err, c.want)
		}
	}
}

// A cut between sections leaves no trace but the missing section.
func TestACutDatabaseIsNotTakenForWhole(t *testing.T) {
	text := topologyFile(t, elmDatabase)
	for size := 0; size < len(text); size += 7 {
		start := text[:size]
		_, err := readDatabaseText(start)
		if err == nil && (!strings.Contains(start, "END_LINKS") ||
			strings.Count(start, "START_") > strings.Count(start, "END_")+1) {
			t.Fatalf("no error for\n%s", start)
		}
	}
	db, err := readDatabaseText(text[:strings.Index(text, "END_PM_INFO")-3])
	if !errors.Is(err, dump.ErrTruncated) || !smp.IsPartial(err) || len(db.Counters.Rows) != 1 {
		t.Errorf("cut in a row: %v, %v", db, err)
	}
}

func TestSectionsHideKeys(t *testing.T) {
	var all strings.Builder
	for section, err := range dump.ReadSections(strings.NewReader(topologyFile(t, elmDatabase))) {
		if err != nil {
			t.Fatal(err)
		}
		for row, err := range section.Rows() {
			fmt.Fprintln(&all, section.Name, row.Line, strings.Join(row.Fields, "|"), err)
		}
	}
	wanted := []string{
		"|1|hidden|8|8|", "|hidden|4711|", "|0|0x7fff|1 <nil>", `|Node "ash", of its kind, is behind <nil>`, "INDEX_TABLE 95 NODES|210",
	}
	for _, want := range wanted {
		if !strings.Contains(all.String(), want) || strings.Contains(all.String(), "c0ffee") {
			t.Fatalf("a key, or no %q, in\n%s", want, &all)
		}
	}
	if _, ok := (dump.Row{}).Number("LID"); ok || new(dump.Section).Column("LID") != -1 {
		t.Error("a zero row has a number")
	}
	for row, err := range new(dump.Section).Rows() {
		t.Error("a zero section has", row, err)
	}
	_, err := dump.ReadNameMap(strings.NewReader(topologyFile(t, elmDatabase)))
	if !errors.Is(err, dump.ErrWrongKind) || !strings.Contains(err.Error(), "db_csv") {
		t.Error(err)
	}
}

func TestDatabasesOfOtherSubnets(t *testing.T) {
	for _, want := range []*smp.Subnet{
		sim.FatTree(40, 8, sim.WithAggregationNodes(), sim.WithLMC(1)), sim.FatTree(4, 16, sim.WithPlanes(4)), sim.Random(1, 10, 20),
	} {
		var text strings.Builder
		if err := testutil.WriteDatabase(&text, want); err != nil {
			t.Fatal(err)
		}
		db, err := readDatabaseText(text.String())
		if err != nil || subnetFacts(db.Subnet) != subnetFacts(want) || len(db.Firmware) != len(want.Nodes) {
			t.Errorf("%v, or another subnet", err)
		}
	}
}

func FuzzReadDatabase(f *testing.F) {
	f.Add(topologyFile(f, elmDatabase))
	f.Fuzz(func(t *testing.T, text string) {
		db, err := readDatabaseText(text)
		if (db == nil) != (err != nil && !smp.IsPartial(err)) || db == nil && !errors.As(err, new(*dump.Error)) {
			t.Fatalf("%v with error %v", db, err)
		}
		if db == nil {
			return
		}
		databaseFacts(db)
		for p := range db.Subnet.Ports() {
			if p.Peer != nil && (p.Peer == p || p.Peer.Peer != p || p.Num == 0) || p.Info.MKey != 0 {
				t.Fatalf("%v has a key, or leads to %v", p, p.Peer)
			}
		}
	})
}
