package discover_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
)

func TestPartsOfASubnet(t *testing.T) {
	rails := filepath.Join(testutil.Root(), "health/testdata/rail-down.topo")
	whole := filepath.Join(testutil.Root(), "health/testdata/rails-whole.topo")
	plan := testutil.WriteFile(t, "pod.csv", "gpu01,1,su0-rail0,1\ngpu02,1,su0-rail0,2\ngpu03,1,su0-rail0,3\ngpu04,1,su0-rail0,4\n")
	hosts := testutil.WriteFile(t, "hosts", "gpu01:8\ngpu03:8\n")
	for _, c := range []struct {
		args           []string
		exit           int
		stdout, stderr string
	}{
		{[]string{"discover", rails, "--slurm"}, 0, "SwitchName=su0-rail0 Nodes=gpu[01-04]\n", ""},
		{[]string{"discover", rails, "--slurm", "--hosts", hosts}, 0, "SwitchName=su0-rail0 Nodes=gpu[01,03]\n", ""},
		{[]string{"discover", rails, "--slurm", "--devices", "mlx5_1"}, 0, "SwitchName=su0-rail1 Nodes=gpu[01-04]\n", ""},
		{[]string{"discover", rails, "--slurm", "--hosts", "gpu[08-09]"}, 2, "Nodes=gpu08\n", "not in the subnet: gpu09"},
		{[]string{"discover", rails, "--slurm", "--devices", "mlx5_[1"}, 2, "", "--devices wants a list"},
		{[]string{"discover", rails, "--hosts", "gpu01"}, 2, "", "go with --slurm"},
		{[]string{"discover", whole, "--plan", plan}, 1, "extra: ", "cables that touch no node of the plan"},
		{[]string{"health", whole, "--plan", plan}, 1, "extra: ", "cables that touch no node of the plan"},
	} {
		got := testutil.RunCommand(t, c.args[0], append([]string{"--topology"}, c.args[1:]...)...)
		if got.Exit != c.exit || !strings.Contains(got.Stdout, c.stdout) || !strings.Contains(got.Stderr, c.stderr) {
			t.Errorf("%q: %+v", c.args, got)
		}
	}
}
