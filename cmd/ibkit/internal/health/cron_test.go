package health_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestFlagsForCron(t *testing.T) {
	t.Parallel()
	dir, precious := t.TempDir(), testutil.WriteFile(t, "notes.txt", "keep this")
	snapshot, topology := filepath.Join(dir, "snapshot"), testutil.WriteTopology(t, sim.FatTree(8, 8))
	live := testutil.RunCommand(t, "health", "--demo", "--wait", "0", "--json", "--save", snapshot)
	known := testutil.WriteFile(t, "known.json", live.Stdout)
	whole, err := os.ReadFile(snapshot)
	if err != nil {
		t.Fatal(err, live)
	}
	cut := testutil.WriteFile(t, "cut", string(whole[:len(whole)/2]))
	names := strings.NewReplacer("SNAPSHOT", snapshot, "KNOWN", known, "CUT", cut, "NOTES", precious, "TOPOLOGY", topology,
		"ALONE", testutil.WriteFile(t, "alone.topo", "Ca\t1 \"H-0002c90000010010\"\n"))
	for _, c := range []struct {
		line           string
		exit           int
		stdout, stderr string
	}{
		{"health --topology SNAPSHOT --json", 1, live.Stdout, ""},
		{"health --topology CUT", 2, "", "cut: the snapshot is cut short"},
		{"health --demo --save NOTES", 2, "", "is not a snapshot, and is not replaced"},
		{"health --demo --since SNAPSHOT --accept KNOWN --wait 0", 0, "(accepted error)", ""},
		{"health --topology ALONE --since SNAPSHOT --save SNAPSHOT", 1, "Not fully read: earlier facts", "snapshot is kept"},
		{"health --demo --since NOTES", 2, "", "notes.txt"},
		{"health --demo --accept SNAPSHOT", 2, "", "not a report of ibkit health --json"},
		{"health --topology SNAPSHOT --only Firmware,fan", 1, "0 errors, 1 warning and 0 notes", ""},
		{"health --topology SNAPSHOT --skip firmware,counter --skip slow-link,light,bit-errors", 0, "0 errors", ""},
		{"health --topology TOPOLOGY --only slow-link,counter", 2, "Not fully read: counter.", "could not check everything"},
		{"health --demo --only slow", 2, "", `no check "slow"`},
		{"health --topology SNAPSHOT --nagios", 2, "INFINIBAND CRITICAL - 1 error", ""},
		{"health --topology SNAPSHOT --nagios --only firmware", 1, "| errors=0 warnings=1 notes=0 switches=6 adapters=15\n", ""},
		{"health --topology SNAPSHOT --nagios --accept KNOWN", 0, "INFINIBAND OK", ""},
		{"health --topology TOPOLOGY --nagios --only counter", 3, "INFINIBAND UNKNOWN", ""},
		{"health --topology CUT --nagios", 3, "cut short", ""},

		{"discover --topology SNAPSHOT", 0, `# "leaf-01"`, ""},
		{"discover --demo --diff SNAPSHOT", 0, "", ""},
		{"discover --demo --plan SNAPSHOT", 0, "", ""},
		{"queryerrors --demo --topology SNAPSHOT", 1, "SymbolErrorCounter", ""},
		{"route check SNAPSHOT", 0, "unreachable: 0", ""},
		{"route check SNAPSHOT SNAPSHOT --multicast SNAPSHOT", 0, "unreachable: 0", "no multicast entry"},
		{"route trace SNAPSHOT SNAPSHOT host-001 host-014", 0, "leaf-04", ""},
		{"route diff SNAPSHOT SNAPSHOT SNAPSHOT", 0, "", ""},
		{"route compute SNAPSHOT --keep SNAPSHOT", 0, "Unicast lids", ""},
		{"route apply --demo SNAPSHOT", 0, "nothing to write", ""},
	} {
		args := lists.Map(strings.Fields(c.line), names.Replace)
		got := testutil.RunCommand(t, args[0], args[1:]...)
		if got.Exit != c.exit || !strings.Contains(got.Stdout, c.stdout) || !strings.Contains(got.Stderr, c.stderr) {
			t.Errorf("%s: %.1500v", c.line, got)
		}
	}
}

func TestExitsWith2WithoutItsKeys(t *testing.T) {
	t.Parallel()
	subnet := sim.New(sim.FatTree(8, 8))
	subnet.SetPMKeys(smp.Keys{Default: 7})
	fabric := testutil.Serve(t, subnet)
	if got := fabric.RunCommand(t, "health", "--wait", "0", "--timeout", "500"); got.Exit != 2 ||
		!strings.Contains(got.Stdout, "0 errors, 0 warnings") {
		t.Errorf("%+v", got)
	}
}

// OpenSM routes round each loss, so that only the snapshot shows it.
func TestSinceUnderOpenSM(t *testing.T) {
	t.Parallel()
	tree, snapshot := sim.FatTree(16, 8), filepath.Join(t.TempDir(), "snapshot")
	leaf, _ := tree.FindNode("leaf-03")
	ibsim := testutil.StartIBSim(t, tree)
	sm := ibsim.StartOpenSM(t)
	if out := check(t, ibsim.Fabric, "--save", snapshot); len(out.faults()) > 0 {
		t.Fatalf("%+v", out)
	}
	sm.SweepAfter(t, func() {
		ibsim.Console(t, "Unlink %q[2]", testutil.NodeID(leaf))
		ibsim.Console(t, "Unlink %q[5]", testutil.NodeID(leaf))
	})
	uplink := leaf.Port(5)
	lost := fmt.Sprint("missing-adapter ", leaf.Port(2).Peer.Node.GUID, " 0")
	for deadline := time.Now().Add(time.Minute); ; { // the sweep may have seen only the first
		got := check(t, ibsim.Fabric, "--since", snapshot).faults()
		if len(got) == 2 && got[1] == lost && slices.ContainsFunc([]*smp.Port{uplink, uplink.Peer}, func(p *smp.Port) bool {
			return got[0] == fmt.Sprint("missing-link ", p.Node.GUID, " ", p.Num)
		}) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("got %q", got)
		}
	}
}

func TestStatusAndMessages(t *testing.T) {
	t.Parallel()
	names := strings.NewReplacer("TOPOLOGY", testutil.WriteTopology(t, sim.FatTree(8, 8)),
		"PARTITIONS", testutil.WriteFile(t, "partitions.conf", "Default=0x7fff: ALL=full;\n"),
		"POLICY", testutil.WriteFile(t, "policy.conf", "qos-ulps\ndefault : 1\nend-qos-ulps\n"),
		"PLAIN", testutil.WriteFile(t, "plain.conf", "qos-ulps\ndefault : 0\nend-qos-ulps\n"))
	const unknown, unchecked = "INFINIBAND UNKNOWN - ", "could not check everything"
	for _, c := range []struct {
		line           string
		exit           int
		stdout, stderr string // "" stands for no output
	}{
		{"--topology TOPOLOGY --since TOPOLOGY", 0, "0 errors", ""},
		{"--nagios --bogus", 3, unknown + "unknown flag: --bogus", ""},
		{"--bogus --nagios", 3, unknown + "unknown flag: --bogus", ""},
		{"--wait 5 --nagios=true", 3, unknown + `invalid argument "5"`, ""},
		{"--nagios --wait", 3, unknown, ""},
		{"--nagios=perhaps", 3, unknown, ""},
		{"--bogus --nagios=false", 2, "", "unknown flag"},
		{"--bogus -- --nagios", 2, "", "unknown flag"},
		{"--topology TOPOLOGY --partitions PARTITIONS", 2, "Not fully read: partition.", unchecked},
		{"--topology TOPOLOGY --policy POLICY", 2, "Not fully read: qos.", unchecked},
		{"--topology TOPOLOGY --policy PLAIN", 2, "Not fully read: qos.", unchecked},
		{"--topology TOPOLOGY --policy POLICY --skip qos", 0, "0 errors", ""},
	} {
		got := testutil.RunCommand(t, "health", lists.Map(strings.Fields(c.line), names.Replace)...)
		has := func(text, want string) bool { return strings.Contains(text, want) && (text == "") == (want == "") }
		if got.Exit != c.exit || !has(got.Stdout, c.stdout) || !has(got.Stderr, c.stderr) ||
			c.exit == 3 && strings.Count(got.Stdout, "\n") != 1 {
			t.Errorf("%s: %+v", c.line, got)
		}
	}
}
