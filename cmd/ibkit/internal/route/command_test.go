package route_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func written[T any](t *testing.T, write func(io.Writer, T) error, value T) string {
	t.Helper()
	var text strings.Builder
	if err := write(&text, value); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func routed(t *testing.T, subnet *smp.Subnet, options ...lft.RouteOption) string {
	t.Helper()
	tables, err := lft.Route(subnet, options...)
	if err != nil {
		t.Fatal(err)
	}
	return written(t, lft.WriteTables, tables)
}

func TestCommands(t *testing.T) {
	tree, ring, demo := sim.FatTree(8, 4), sim.Torus([]int{5}, 1), sim.Demo().Topology()
	auto, minhop, dor := routed(t, tree), routed(t, tree, lft.WithMinHop()), routed(t, tree, lft.WithDOR())
	root := ring.Origin.Peer.Node.GUID
	files := map[string]string{
		"tree": written(t, dump.WriteTopology, tree), "minhop": minhop, "dor": dor,
		"gap":  regexp.MustCompile(`(?m)^0x0003 .*\n`).ReplaceAllString(minhop, ""),
		"bad":  strings.Replace(minhop, "0x0002 002", "0x0002 019", 1),
		"ring": written(t, dump.WriteTopology, ring), "ring.lfts": routed(t, ring, lft.WithMinHop()),
		"roots": fmt.Sprintf("%v\n0x1234\n", root),
		"job":   "host-008 slots=2\n# the other end\nhost-001\nhost-008\n",
		"alone": "Ca 1 \"H-0000000000000010\" # \"h\"\n",
	}
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	exactly := func(text string) string { return "^" + regexp.QuoteMeta(text) + "$" }
	for _, c := range []struct {
		args           string
		exit           int
		stdout, stderr string // patterns
	}{
		{"compute tree", 0, exactly(auto), "^ibkit route: the engine is auto, as a tree\n$"},
		{"compute tree --engine minhop", 0, exactly(minhop), "^$"},
		{"compute tree --switch-load", 0, exactly(routed(t, tree, lft.WithMinHop(), lft.WithSwitchLoad())), "^$"},
		{"compute - --engine dor", 0, exactly(dor), "^$"},
		{"compute tree --keep dor --write-matrix new", 0, "lids dumped", "^$"},
		{"compute tree --matrix new", 0, exactly(minhop), "^$"},
		{"compute tree --write-matrix new", 2, "^$", "exists"},
		{"compute tree --timing", 0, exactly(auto), `a tree\nread-topology \d+\.\d{3}\ncompute \d+\.\d{3}\nwrite \d+\.\d{3}\n$`},
		{"compute tree --engine minhop --json", 0, `^\[{"switch":{"name":"leaf-01".*"ports":\[255,1,2,3,4,`, "^$"},
		{"compute ring --engine updn --roots roots", 0, "lids dumped", "root 0x0000000000001234 is not a switch"},
		{"compute ring", 0, exactly(routed(t, ring, lft.WithAuto())), "the engine is auto, as a general subnet"},
		{"compute ring --write-matrix ring.matrix", 1, exactly(files["ring.lfts"]), "have a credit loop"},
		{"compute ring --engine minhop", 1, exactly(files["ring.lfts"]), "have a credit loop"},
		{"compute ring --engine dor", 1, "lids dumped", "have a credit loop"},
		{"compute ring --engine minhop --without switch-0[1]", 0, "lids dumped", "^$"},
		{"compute tree --engine auto", 0, exactly(auto), "^ibkit route: the engine is auto, as a tree\n$"},
		{"compute tree --engine auto --keep minhop --without spine-01", 0, "lids dumped",
			"^ibkit route: the engine is auto, as a tree\n$"},
		{"compute tree --engine auto --switch-load", 2, "^$", "auto takes no"},
		{"compute tree --without spine-09", 2, "^$", "--without: .*spine-09"},
		{"compute tree --demo -C mlx5_0", 2, "^$", "compute takes no --demo"},
		{"check tree minhop --capture x", 2, "^$", "check takes no --capture"},
		{"compute tree --lmc 1", 2, "^$", "has LMC 0"},
		{"check tree minhop --without spine-01", 1, "unreachable: 24\n", "^$"},
		{"check tree minhop --without spine-01 --engine auto --pattern shift", 0,
			`(?s)unreachable: 0\n.*before, shift.*mean 1.00.*after, shift.*worst 2`, "as a tree"},
		{"check tree --engine auto --pattern ring --hosts job --json", 0, `"congestion":{"pattern":"ring","hosts":2,`, "as a tree"},
		{"check tree minhop --pattern ring --hosts job --without host-001", 2, "^$",
			"--without takes away hosts that the pattern needs: .*host-001"},
		{"check tree minhop --pattern ring --hosts host-[001-003,008]", 0, "ring traffic among 4 hosts", "^$"},
		{"check tree minhop --pattern ring --hosts host-[007-010]", 2, "^$", "no host host-009, host-010"},
		{"check tree minhop --pattern ring --hosts host-[001", 2, "^$", "--hosts: .*brackets"},
		{"check tree minhop --pattern zigzag", 2, "^$", "no pattern"},
		{"check tree minhop --hosts job", 2, "^$", "needs a --pattern"},
		{"plot tree minhop dor", 0, `(?s)^<svg .*minhop: at most 6<.*dor: at most 12<.*</svg>\n$`, "^$"},
		{"plot tree", 2, "^$", "the form is"},
		{"compute ring --engine updn", 2, "^$", "--roots"},
		{"compute ring --engine lash", 2, "^$", "no engine"},
		{"compute minhop", 2, "^$", "a dump of unicast forwarding tables"},
		{"compute alone", 0, "^$", "no switches"},
		{"load tree dor", 0, exactly(dor), "^$"},
		{"load tree bad", 2, "^$", "bad:3: .*port 19"},
		{"check tree minhop --timing", 0, "paths: 56\nunreachable: 0\n", `^read-topology .*\nread-tables .*\ncheck .*\nwrite .*\n$`},
		{"check tree minhop --all --json", 0, `^{"paths":182,"unreachable":0,"looping":0,"faults":\[\]`, "^$"},
		{"check tree gap", 1, "unreachable: 7\n", "^$"},
		{"check ring ring.lfts", 1, `credit loop 1:\n(    switch-\d\[\d\] -> switch-\d\[\d\] \(LID \d+ -> \d+\) VL 0\n){5}`, "^$"},
		{"check ring ring.lfts --paths x", 2, "^$", "--sl2vl"},
		{"check tree minhop --write", 2, "^$", "check takes no --write"},
		{"check tree", 2, "^$", "has no forwarding tables"},
		{"trace tree minhop 1 host-003", 0,
			`^host-001 mlx5_0\[1\] -> leaf-01\[1\] \(LID 1 -> 9\)\n.*\n.*\n.* -> host-003 mlx5_0\[1\] .*\n$`, "^$"},
		{"trace tree minhop leaf-01 " + tree.Origin.GUID.String() + " --json", 0, `^{"path":\[{"node":"leaf-01"[^{]*$`, "^$"},
		{"trace tree gap 1 0x3", 1, `leaf-01 \(LID 9\) has no entry`, "^$"},
		{"trace tree minhop 1 nobody", 2, "^$", "nobody"},
		{"diff tree minhop minhop", 0, "^$", "^$"},
		{"diff tree minhop dor", 1, `leaf-01 \(LID 9\): to LID 4: port 4 -> port 3\n`, "^$"},
		{"read --demo", 0, exactly(routed(t, demo, lft.WithMinHop())), "^$"},
		{"", 2, "^$", "name a command"},
	} {
		cmd := testutil.Command(t, "route", strings.Fields(c.args)...)
		cmd.Dir, cmd.Stdin = dir, strings.NewReader(files["tree"])
		got := testutil.Run(t, cmd)
		if got.Exit != c.exit || !regexp.MustCompile(c.stdout).MatchString(got.Stdout) ||
			!regexp.MustCompile(c.stderr).MatchString(got.Stderr) ||
			strings.Contains(c.args, "--json") && !json.Valid([]byte(got.Stdout)) {
			t.Errorf("%s: exit %d\n%.1500s\n%s", c.args, got.Exit, got.Stdout, got.Stderr)
		}
	}
}

// The inputs are opensm-subnet.lst and opensm.fdbs of a subnet with LMC 2, and others
// on which a plausible answer is wrong.
func TestTraps(t *testing.T) {
	for _, c := range []struct {
		args           string
		exit           int
		stdout, stderr string
	}{
		{"compute tree-lmc2/opensm-subnet.lst", 2, "",
			"the LMC is unknown: the topology does not say, and its LIDs allow 0 to 2: give --lmc"},
		{"compute tree-lmc2/opensm-subnet.lst --lmc 2", 0, "\n0x0007 ", "as a tree"},
		{"compute tree-lmc2/opensm-subnet.lst --lmc 3", 2, "", "room for 2 at most"},
		{"compute tree-lmc2/opensm-subnet.lst --keep tree-lmc2/opensm.fdbs", 0, "\n0x0007 ", "as a tree"},
		{"check tree-lmc2/opensm-subnet.lst tree-lmc2/opensm.fdbs", 0, "paths: 48\n", ""},
		{"check tree-lmc2/opensm-subnet.lst tree-lmc2/opensm.fdbs --lmc 1", 0, "paths: 24\n", "more LIDs to most hosts than --lmc 1"},
		{"trace tree-lmc2/opensm-subnet.lst tree-lmc2/opensm.fdbs host-004 5", 0, "leaf-02[4] -> spine-01", ""},
		{"compute turns-up.topo --engine updn --roots turns-up.roots", 0, "lids dumped", ""},
		{"check high-ports.topo high-ports.fts", 1, "unreachable: 4",
			"none by its ports above 127: dump_fts and ibroute 44 leave those out"},
	} {
		cmd := testutil.Command(t, "route", strings.Fields(c.args)...)
		cmd.Dir = filepath.Join(testutil.Root(), "lft/testdata")
		got := testutil.Run(t, cmd)
		if got.Exit != c.exit || !strings.Contains(got.Stdout, c.stdout) || !strings.Contains(got.Stderr, c.stderr) ||
			c.stderr == "" && got.Stderr != "" {
			t.Errorf("%s: exit %d\n%.600s\n%s", c.args, got.Exit, got.Stdout, got.Stderr)
		}
	}
}

func TestLASH(t *testing.T) {
	dir := filepath.Join(testutil.Root(), "lft/testdata/ring-lash") + "/"
	args := []string{"check", dir + "ibnetdiscover.txt", dir + "opensm-lfts.dump"}
	plain := testutil.RunCommand(t, "route", args...)
	byVL := testutil.RunCommand(t, "route",
		append(args, "--paths", dir+"opensm-path-records.dump", "--sl2vl", dir+"opensm-sl2vl.dump")...)
	if plain.Exit != 1 || byVL.Exit != 0 {
		t.Errorf("%+v\n%+v", plain, byVL)
	}
}
