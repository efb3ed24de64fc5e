package route_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
)

func TestApply(t *testing.T) {
	demo, dir := sim.Demo().Topology(), t.TempDir()
	for name, text := range map[string]string{
		"own": testutil.RunCommand(t, "route", "read", "--demo").Stdout,
		"dor": routed(t, demo, lft.WithDOR()),
		"gap": regexp.MustCompile(`(?m)^0x0003 .*\n`).ReplaceAllString(routed(t, demo, lft.WithDOR()), ""),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args           string
		exit           int
		stdout, stderr string // patterns
	}{
		{"own --write", 0, "^nothing to write", "^$"},
		{"dor", 1, "(?s)to write: 6 blocks on 6 switches.*unsafe: subnet-manager", "nothing was written"},
		{"dor --write", 2, "not written", "opensm -R file -U FILE; nothing was written; to accept that, add --allow subnet-manager\n$"},
		{"dor --write --allow subnet-manager", 0, `written: spine-02 \(LID \d+\): block 0\n$`, `saved in lfts-before-\d.*\.dump`},
		{"dor --write --allow subnet-manager --save own", 2, "-U FILE\n$",
			"nothing was written, as the old state could not be saved: own: file already exists"},
		{"dor --write --force --save -", 2, "-U FILE\n$", "--save needs the name of a file"},
		{"dor --allow everything", 2, "^$", "the kinds of hazard are .*credit-loop"},
		{"gap --write --allow subnet-manager", 2, "(?s)unsafe: unreachable: unreachable paths: 14\n.*\nnot written: leaf-01",
			"add --allow unreachable --allow manager-cut-off\n$"},
		{"gap --write --allow unreachable,manager-cut-off --allow subnet-manager", 0, "\nwritten: ", "saved"},
		{"gap --write --force --json", 0, `"hazards":\[{"kind":"unreachable".*"written":`, "saved"},
		{"--undo own", 0, "^nothing to write", "^$"},
		{"--undo own dor", 2, "^$", "the form is"},
		{"--undo none", 2, "^$", "none"},
	} {
		cmd := testutil.Command(t, "route", strings.Fields("apply --demo "+c.args)...)
		cmd.Dir = dir
		got := testutil.Run(t, cmd)
		if got.Exit != c.exit || !regexp.MustCompile(c.stdout).MatchString(got.Stdout) ||
			!regexp.MustCompile(c.stderr).MatchString(got.Stderr) ||
			strings.Contains(c.args, "--json") && !json.Valid([]byte(got.Stdout)) {
			t.Errorf("%s: exit %d\n%.1500s\n%s", c.args, got.Exit, got.Stdout, got.Stderr)
		}
	}
}

// entries returns each "switch LID port" of a dump, sorted. It is apart from our
// own reader on purpose.
func entries(text string) (all []string) {
	var sw string
	for _, m := range regexp.MustCompile(`(?m)^Unicast.* guid (0x\w+)|^0x\w{4} \d{3}`).FindAllStringSubmatch(text, -1) {
		if m[1] != "" {
			sw = m[1]
		} else {
			all = append(all, sw+" "+m[0])
		}
	}
	slices.Sort(all)
	return all
}

func TestApplyOnIBSim(t *testing.T) {
	model := sim.FatTree(72, 12)
	fabric := testutil.StartIBSim(t, model)
	fabric.StartOpenSM(t).Stop(t)
	subnet, relay := fabric.Discover(t), fabric.Relay(t, 0)
	before, wanted := fabric.RunTool(t, "dump_fts").Stdout, routed(t, subnet, lft.WithDOR())
	// Each switch gets an entry above its top, too.
	wanted = strings.NewReplacer("[0-90]", "[0-200]", "90 lids dumped", "0x00c8 001 # unknown node and type\n200 lids dumped").
		Replace(wanted)
	file, dir := testutil.WriteFile(t, "wanted.dump", wanted), t.TempDir()

	step := func(exit, sets int, shows string, args ...string) string {
		t.Helper()
		cmd := relay.Command(t, "route", args...)
		cmd.Dir = dir
		got := testutil.Run(t, cmd)
		// To the relay, a request that was never answered is still in flight.
		lossy := slices.Contains(args, "-t")
		if traffic := relay.Traffic(); got.Exit != exit || traffic.Sets != sets || traffic.PeakInFlight > 2 && !lossy {
			t.Fatalf("%q: %+v: %+v", args, traffic, got)
		}
		if shows != "" && !slices.Equal(entries(fabric.RunTool(t, "dump_fts").Stdout), entries(shows)) {
			t.Fatalf("after %q, dump_fts shows other tables", args)
		}
		return got.Stdout
	}
	if got := entries(step(0, 0, "", "read")); len(got) != 18*90 || !slices.Equal(got, entries(before)) {
		t.Errorf("read %d entries, and not those of dump_fts", len(got))
	}
	step(1, 0, before, "apply", file)

	// The spines get LID 200 in a second round, once leaf-01 has it.
	step(0, 12*4+6*3+18+6, wanted, "apply", file, "--write", "--save", "old.dump")
	step(0, 0, wanted, "apply", file, "--write")
	step(0, 12*3+6, before, "apply", "--undo", "old.dump", "--write")

	// A switch that stops answering makes the plan unsafe. Forced, the rest is written.
	leaf := testutil.NodeID(model.Nodes[71].Port(1).Peer.Node)
	fabric.Console(t, `Error "%s" 100 0x19`, leaf)
	step(2, 0, "", "apply", file, "--write", "-t", "100")
	if report := step(2, 11*3+6, "", "apply", file, "--write", "--force", "-t", "100"); strings.Count(report, "\nwritten: ") != 17 {
		t.Error(report)
	}
	fabric.Console(t, `Error "%s" 0`, leaf)
	step(0, 3, wanted, "apply", file, "--write")
}

// On a ring, up/down routing forbids the turn opposite its root. OpenSM's multicast tree takes
// all turns but two, so most roots close a credit loop with it.
func TestApplyHeedsTheMulticastTrees(t *testing.T) {
	t.Parallel()
	fabric := testutil.StartIBSim(t, sim.Torus([]int{6}, 1))
	sm := fabric.StartOpenSM(t)
	subnet := fabric.Discover(t)
	testutil.JoinGroups(t, fabric, sm, subnet)
	sm.Stop(t)
	refused := 0
	for root := range subnet.Switches() {
		hops, err := lft.UpDownHops(subnet, []ibmad.GUID{root.GUID})
		if err != nil {
			t.Fatal(err)
		}
		file := testutil.WriteFile(t, "wanted.dump", routed(t, subnet, lft.WithHops(hops)))
		if strings.Contains(fabric.RunCommand(t, "route", "apply", file).Stdout,
			"unsafe: credit-loop: credit loops that need multicast") {
			refused++
		}
	}
	if refused != 4 {
		t.Errorf("%d of 6 routings were refused", refused)
	}
}
