package port_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

func TestCommandLine(t *testing.T) {
	for _, c := range []struct {
		args           string
		exit           int
		stdout, stderr string // patterns
	}{
		{"host-005 disable", 1,
			`^disable leaf-02\[1\], by route 0,1,5,3\nits cable leads to host-005 mlx5_0\[1\]\n` +
				`that cuts off host-005.*\nto undo it, enable 0x\w{16}\[1\]\n$`,
			"nothing was written"},
		{"leaf-02[5] Reset --write", 0, `warning: paths that cross.*\nwritten\n$`, "^$"},
		{"leaf-02[5] enable --write", 0, `^nothing to write: leaf-02\[5\] is enabled already`, "^$"},
		{"leaf-02[5] disable --write --json", 0, `"action":"disable".*"written":true`, "^$"},
		{"leaf-01[1] disable --write", 2, `unsafe: own-link: [^\n]*\n(unsafe: .*\n){2}$`,
			"add --allow own-link --allow manager-cut-off --allow nodes-cut-off\n$"},
		{"leaf-01[1] disable --write --force", 0, `^disable host-001 mlx5_0\[1\], by route 0\n`, "^$"},
		{"leaf-01 disable", 2, "^$", "port 0 of a switch has no cable"},
		{"nobody enable", 2, "^$", "name the switch's port"},
		{"host-005 off", 2, "^$", "want disable, enable or reset"},
		{"host-005", 2, "^$", "name a port"},
	} {
		got := testutil.RunCommand(t, "port", strings.Fields("--demo "+c.args)...)
		if got.Exit != c.exit || !regexp.MustCompile(c.stdout).MatchString(got.Stdout) ||
			!regexp.MustCompile(c.stderr).MatchString(got.Stderr) ||
			strings.Contains(c.args, "--json") && !json.Valid([]byte(got.Stdout)) {
			t.Errorf("%s: exit %d\n%s\n%s", c.args, got.Exit, got.Stdout, got.Stderr)
		}
	}
}

func TestIBPortStateConfirms(t *testing.T) {
	ibsim := testutil.StartIBSim(t, sim.FatTree(8, 4))
	ibsim.StartOpenSM(t).Stop(t)
	// ibsim only stores a port's physical state, so there an enabled port stays Polling.
	for name, c := range map[string]struct {
		fabric  testutil.Fabric
		enabled string
	}{"ibsim": {ibsim.Fabric, "Polling"}, "sim": {testutil.Serve(t, sim.New(sim.FatTree(8, 4))), "LinkUp"}} {
		for _, step := range []struct {
			args, route string
			port        int
			want        string
		}{
			{"host-003 disable", "0,1,3,2", 1, "LinkUp"},
			{"host-003 disable --write", "0,1,3,2", 1, "Disabled"},
			{"leaf-02[1] enable --write", "0,1,3,2", 1, c.enabled},
			{"leaf-03[3] disable --write", "0,1,3", 3, "Disabled"}, // at spine-01
			{"spine-01[3] enable --write", "0,1,3", 3, c.enabled},
			{"leaf-04[1] reset --write", "0,1,4,4", 1, c.enabled},
		} {
			got := c.fabric.RunCommand(t, "port", strings.Fields(step.args)...)
			shown := c.fabric.RunTool(t, "ibportstate", "-D", step.route, fmt.Sprint(step.port), "query").Stdout
			if (got.Exit == 0) != strings.Contains(step.args, "--write") ||
				!regexp.MustCompile(`PhysLinkState:\.*`+step.want).MatchString(shown) {
				t.Fatalf("%s: %s: %+v\nibportstate shows\n%s", name, step.args, got, shown)
			}
		}
	}
}

func TestEnableAtTheOtherEndIsNoSuccess(t *testing.T) {
	fabric := testutil.Serve(t, sim.New(sim.FatTree(8, 4)))
	fabric.RunCommand(t, "port", "leaf-03[3]", "disable", "--write")
	got := fabric.RunCommand(t, "port", "leaf-03[3]", "enable", "--write")
	if got.Exit != 2 || !strings.Contains(got.Stdout, "such as spine-01[3]") {
		t.Errorf("%+v", got)
	}
}
