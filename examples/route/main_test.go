package main_test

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
	minhop, dor, root := routed(t, tree), routed(t, tree, lft.WithDOR()), ring.Origin.Peer.Node.GUID
	files := map[string]string{
		"tree": written(t, dump.WriteTopology, tree), "minhop": minhop, "dor": dor,
		"hole": regexp.MustCompile(`(?m)^0x0003 .*\n`).ReplaceAllString(minhop, ""),
		"bad":  strings.Replace(minhop, "0x0002 002", "0x0002 019", 1),
		"ring": written(t, dump.WriteTopology, ring), "ring.lfts": routed(t, ring), "roots": fmt.Sprintf("%v\n0x1234\n", root),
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
		{"compute tree", 0, exactly(minhop), "^$"},
		{"compute - --engine dor", 0, exactly(dor), "^$"},
		{"compute tree --keep dor --write-matrix new", 0, "lids dumped", "^$"},
		{"compute tree --matrix new", 0, exactly(minhop), "^$"},
		{"compute tree --write-matrix new", 2, "^$", "exists"},
		{"compute tree --timing", 0, exactly(minhop), `^read-topology \d+\.\d{3}\ncompute \d+\.\d{3}\nwrite \d+\.\d{3}\n$`},
		{"compute tree --json", 0, `^\[{"switch":{"name":"leaf-01".*"ports":\[255,1,2,3,4,`, "^$"},
		{"compute ring --engine updn --roots roots", 0, "lids dumped", "root 0x0000000000001234 is no switch"},
		{"compute ring --engine updn", 2, "^$", "--roots"},
		{"compute ring --engine lash", 2, "^$", "no engine"},
		{"compute minhop", 2, "^$", "a dump of unicast forwarding tables"},
		{"compute alone", 0, "^$", "no switches"},
		{"load tree dor", 0, exactly(dor), "^$"},
		{"load tree bad", 2, "^$", "bad:3: .*port 19"},
		{"check tree minhop --timing", 0, "paths: 56\nunreachable: 0\n", `^read-topology .*\nread-tables .*\ncheck .*\nwrite .*\n$`},
		{"check tree minhop --all --json", 0, `^{"paths":182,"unreachable":0,"looping":0,"faults":\[\]`, "^$"},
		{"check tree hole", 1, "unreachable: 7\n", "^$"},
		{"check ring ring.lfts", 1, `credit loop 1:\n(    switch-\d\[\d\] -> switch-\d\[\d\] \(LID \d+ -> \d+\) VL 0\n){5}`, "^$"},
		{"check ring ring.lfts --paths x", 2, "^$", "--sl2vl"},
		{"check tree minhop --write", 2, "^$", "check takes no --write"},
		{"check tree", 2, "^$", "route check TOPOLOGY LFTS"},
		{"trace tree minhop 1 host-003", 0, `^host-001 mlx5_0\[1\] -> leaf-01\[1\] \(LID 1 -> 9\)\n.*\n.*\n.* -> host-003 mlx5_0\[1\] .*\n$`, "^$"},
		{"trace tree minhop leaf-01 " + tree.Origin.GUID.String() + " --json", 0, `^{"path":\[{"node":"leaf-01"[^{]*$`, "^$"},
		{"trace tree hole 1 0x3", 1, `leaf-01 \(LID 9\) has no entry`, "^$"},
		{"trace tree minhop 1 nobody", 2, "^$", "nobody"},
		{"diff tree minhop minhop", 0, "^$", "^$"},
		{"diff tree minhop dor", 1, `leaf-01 \(LID 9\): to LID 4: port 4 -> port 3\n`, "^$"},
		{"read --demo", 0, exactly(routed(t, demo)), "^$"},
		{"", 2, "^$", "name a command"},
	} {
		cmd := testutil.Example(t, "route", strings.Fields(c.args)...)
		cmd.Dir, cmd.Stdin = dir, strings.NewReader(files["tree"])
		got := testutil.Run(t, cmd)
		if got.Exit != c.exit || !regexp.MustCompile(c.stdout).MatchString(got.Stdout) || !regexp.MustCompile(c.stderr).MatchString(got.Stderr) ||
			strings.Contains(c.args, "--json") && !json.Valid([]byte(got.Stdout)) {
			t.Errorf("%s: exit %d\n%.1500s\n%s", c.args, got.Exit, got.Stdout, got.Stderr)
		}
	}
}

func TestLASH(t *testing.T) {
	dir := testutil.Shared(t, "opensm/torus-lash") + "/"
	args := []string{"check", dir + "ibnetdiscover.txt", dir + "opensm-lfts.dump"}
	plain := testutil.RunExample(t, "route", args...)
	lanes := testutil.RunExample(t, "route", append(args, "--paths", dir+"opensm-path-records.dump", "--sl2vl", dir+"opensm-sl2vl.dump")...)
	if plain.Exit != 1 || lanes.Exit != 0 {
		t.Errorf("%+v\n%+v", plain, lanes)
	}
}
