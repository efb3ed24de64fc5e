package route_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

func TestMulticast(t *testing.T) {
	ibsim := testutil.StartIBSim(t, sim.FatTree(8, 4))
	sm := ibsim.StartOpenSM(t, "-D", "0x43")
	testutil.JoinGroups(t, ibsim, sm, ibsim.Discover(t))
	dumped, err := os.ReadFile(filepath.Join(sm.Dir, "opensm.mcfdbs"))
	if err != nil {
		t.Fatal(err)
	}
	// The first switch keeps its hosts, but no longer sends up to the others.
	broken := testutil.WriteFile(t, "broken",
		strings.Replace(string(dumped), "0xC000 : 0x001  0x002  0x003", "0xC000 : 0x001  0x002", 1))
	files := "opensm-subnet.lst opensm.fdbs --lmc 0"
	for _, c := range []struct {
		args           string
		exit           int
		stdout, stderr string // patterns
	}{
		{"read --multicast", 0, "^" + regexp.QuoteMeta(string(dumped)) + "$", "^$"},
		{"--multicast read --demo", 0, "^$", "no switch has a multicast entry"},
		{"read --multicast --json", 2, "^$", "no --json"},
		{"check " + files + " --multicast opensm.mcfdbs", 0,
			"multicast trees: 2\n.*: 2\nmulticast faults: 0\ncredit loops that need multicast: 0\n$", "^$"},
		{"check --multicast " + broken + " " + files, 1, "multicast faults: 1\n  unreached: MLID 0xc000: .* miss 6 members", "^$"},
		{"check " + files + " --json --multicast " + broken, 1, `"faults":\[{"kind":"unreached","mlid":49152`, "^$"},
		{"check " + files + " --multicast opensm.fdbs", 2, "^$", "it is a dump of unicast"},
		{"load " + files + " --multicast opensm.mcfdbs", 2, "^$", "load takes no --multicast"},
	} {
		cmd := ibsim.Command(t, "route", strings.Fields(c.args)...)
		cmd.Dir = sm.Dir
		got := testutil.Run(t, cmd)
		if got.Exit != c.exit || !regexp.MustCompile(c.stdout).MatchString(got.Stdout) ||
			!regexp.MustCompile(c.stderr).MatchString(got.Stderr) ||
			got.Exit == 1 && strings.Contains(c.args, "--json") && !json.Valid([]byte(got.Stdout)) {
			t.Errorf("%s: exit %d\n%.1500s\n%s", c.args, got.Exit, got.Stdout, got.Stderr)
		}
	}
}
