package lft_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// smallSubnet has switch A (GUID 0x20) with LID 2, h (port GUID 0x11) with LID 1,
// i (0x31) with LIDs 4 and 5, and j (0x41) with none.
func smallSubnet() *smp.Subnet {
	subnet := cabled("h1-A1 i1-A2 j1-A3")
	node(subnet, "i").Port(1).Info.LMC = 1
	return withLIDs(subnet, map[string]ibmad.LID{"i": 4, "j": 0})
}

func entry(lid, port int, guid ibmad.GUID) string {
	if guid == 0 {
		return fmt.Sprintf("0x%04x %03d # unknown node and type\n", lid, port)
	}
	return fmt.Sprintf("0x%04x %03d # Channel Adapter portguid %v: 'x'\n", lid, port, guid)
}

func table(sw ibmad.GUID, entries ...string) string {
	return fmt.Sprintf("Unicast lids [0-40] of switch Lid 2 guid %v ('A'):\n%s40 lids dumped\n", sw, strings.Join(entries, ""))
}

func TestLoad(t *testing.T) {
	for _, c := range []struct {
		name, file, want string
		warnings         []error
	}{
		{"moves, with the offset", table(0x20, entry(9, 1, 0x11), entry(20, 2, 0x31), entry(21, 3, 0x31)), "[255 1 255 255 2 3]", nil},
		{"no GUID", table(0x20, entry(3, 1, 0), entry(7, 2, 0)), "[255 255 255 1 255 255 255 2]", nil},
		{"unknown GUID", table(0x20, entry(3, 1, 0x99)), "[255 255 255 1 255 255]", []error{lft.ErrUnknownPort}},
		{"port with no LID", table(0x20, entry(1, 3, 0x41)), "[255 255 255 255 255 255]", []error{ibmad.ErrNoLID}},
		{"unknown switch", table(0x77, entry(1, 9, 0x11)) + table(0x20, entry(1, 1, 0x11)),
			"[255 1 255 255 255 255]", []error{lft.ErrUnknownSwitch}},
		{"the last wins", table(0x20, entry(8, 7, 0x11), entry(9, 6, 0x11)), "[255 6 255 255 255 255]", []error{lft.ErrCollision}},
		{"one LID, two ports", table(0x20, entry(8, 1, 0x11), entry(8, 2, 0x31)), "[255 1 255 255 2 255]", []error{nil}},

		// Here OpenSM does otherwise.
		{"a GUID beats a later kept LID", table(0x20, entry(2, 2, 0x31), entry(4, 9, 0)),
			"[255 255 255 255 2 255]", []error{lft.ErrCollision}},
		{"a GUID beats an earlier kept LID", table(0x20, entry(4, 9, 0), entry(8, 2, 0x31)),
			"[255 255 255 255 2 255]", []error{lft.ErrCollision}},
		{"port 255", table(0x20, entry(1, 255, 0x11), entry(4, 2, 0x31)), "[255 255 255 255 2 255]", nil},
		{"LMC lines of dump_fts", `Unicast lids [0x0-0x9] of switch Lid 2 guid 0x0000000000000020 (A):
0x0008 002 : (Channel Adapter portguid 0x0000000000000031: 'i')
0x0009 003 : (path #2 out of 2: portguid 0x0000000000000031)
2 valid lids dumped
`, "[255 255 255 255 2 3]", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			subnet := smallSubnet()
			tables, warnings, err := lft.Load(strings.NewReader(c.file), subnet)
			if got := fmt.Sprintf("%d", must(tables, err)(t).Of(node(subnet, "A"))); got != c.want || len(warnings) != len(c.warnings) {
				t.Fatalf("got %s with warnings %v, want %s with %v", got, warnings, c.want, c.warnings)
			}
			for i, want := range c.warnings {
				if want != nil && !errors.Is(warnings[i], want) || warnings[i].Line == 0 {
					t.Errorf("got warning %v, want %v with a line", warnings[i], want)
				}
			}
		})
	}
}

type namedReader struct{ io.Reader }

func (namedReader) Name() string { return "my.dump" }

func TestLoadRefusals(t *testing.T) {
	subnet := sim.FatTree(2, 8)
	guid := node(subnet, "leaf-01").GUID
	for file, want := range map[string]string{
		table(guid, entry(1, 1, 0), entry(2, 19, 0)): "my.dump:3: switch " + guid.String() +
			` "A": LID 2 goes to port 19`,
		table(0x77, entry(1, 1, 0)):                                         "my.dump: no table for any switch",
		strings.TrimSuffix(table(guid, entry(1, 1, 0)), "40 lids dumped\n"): "cut short",
	} {
		tables, _, err := lft.Load(namedReader{strings.NewReader(file)}, subnet)
		if located := new(dump.Error); tables != nil || !errors.As(err, &located) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLoadedPathsCountInTheLoad(t *testing.T) {
	subnet := cabled("A1-B1 A2-B2 B3-h1 B4-i1 B5-j1 B6-k1")
	old := loaded(t, table(0x10, entry(3, 1, 0x31), entry(4, 1, 0x41)), subnet)
	a := node(subnet, "A")
	if got := old.Of(a).NumLIDs(1); got != 2 {
		t.Errorf("port 1 has a load of %d", got)
	}
	if got := fmt.Sprintf("%d", must(lft.Route(subnet, lft.WithMinHop(), lft.WithKeep(old)))(t).Of(a)[3:]); got != "[1 1 2 2]" {
		t.Errorf("got %s, want the new hosts on the port that is free", got)
	}
}

func TestWrittenTablesAlwaysLoad(t *testing.T) {
	subnet := sim.FatTree(2, 8)
	tables, leaf := must(lft.Route(subnet))(t), node(subnet, "leaf-01")
	tables.Of(leaf)[1] = 99
	got := fmt.Sprintf("%d %d", loaded(t, dumpOf(t, tables), subnet).Of(leaf), tables.Of(leaf))
	if got != "[255 255 2 0] [255 99 2 0]" {
		t.Error(got)
	}
}

// Each path stays what it was, and so does each hop count, when the LIDs move.
func TestFilesFollowTheLIDs(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		subnet := anySubnet(t)
		hops := must(lft.UpDownHops(subnet, guidsOf(subnet, "switch-01")))(t)
		paths := func(tables *lft.Tables) (all []string) {
			for dest := range subnet.EndPorts() {
				for lid := range dest.LIDs() {
					all = append(all, fmt.Sprint([]*smp.Port(must(tables.Trace(subnet.Origin, lid))(t))))
				}
			}
			return all
		}
		tables := must(lft.Route(subnet, lft.WithHops(hops)))(t)
		file, matrix, want := dumpOf(t, tables), matrixOf(t, hops), fmt.Sprint(paths(tables))

		moved := shuffled(subnet, rapid.Uint64().Draw(t, "shuffle"))
		hops, warnings, err := lft.LoadHops(strings.NewReader(matrix), moved)
		if err != nil || len(warnings) > 0 {
			t.Fatal(warnings, err)
		}
		for _, tables := range []*lft.Tables{loaded(t, file, moved), must(lft.Route(moved, lft.WithHops(hops)))(t)} {
			if got := fmt.Sprint(paths(tables)); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	})
}

func TestMatrixOfOtherCabling(t *testing.T) {
	matrix := matrixOf(t, minHops(cabled("h1-A1 A2-B1 B2-i1")))
	subnet := cabled("h1-A1 A3-B1 B2-i1")
	hops, warnings, err := lft.LoadHops(strings.NewReader(matrix), subnet)
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0].Error(), "port 2, which leads to no switch") {
		t.Fatal(warnings, err)
	}
	if _, err := lft.Route(subnet, lft.WithHops(hops)); !errors.Is(err, lft.ErrNoPath) {
		t.Error(err)
	}
}

func TestPublishedTables(t *testing.T) {
	subnet := must(dump.ReadTopology(open(t, testutil.Shared(t, "public/subnet-lst/ibutils-subnet.lst"))))(t)
	tables := loaded(t, fileText(t, testutil.Shared(t, "public/lft/ibutils-osm.fdbs")), subnet)
	got, want := must(tables.Check())(t), checkEachPath(tables, false, nil, nil)
	if got.Paths == 0 || got.Paths != want.paths || got.Unreachable != want.unreachable {
		t.Error(got)
	}
}

// FuzzLoad uses whatever loads, as a user would.
func FuzzLoad(f *testing.F) {
	subnet := sim.Random(1, 3, 3, sim.WithLMC(1))
	f.Add(dumpOf(f, must(lft.Route(subnet))(f)))
	f.Add(matrixOf(f, minHops(subnet)))
	f.Fuzz(func(t *testing.T, file string) {
		tables, _, err := lft.Load(strings.NewReader(file), subnet)
		if err != nil {
			hops, _, err := lft.LoadHops(strings.NewReader(file), subnet)
			if err != nil {
				return
			}
			tables = routed(t, subnet, lft.WithHops(hops))
		}
		got, want := must(tables.Check(lft.WithSwitchPaths()))(t), checkEachPath(tables, true, nil, nil)
		if got.Unreachable != want.unreachable {
			t.Errorf("want %d unreachable, got\n%v", want.unreachable, got)
		}
		sameTables(t, loaded(t, dumpOf(t, tables), subnet), tables)
	})
}
