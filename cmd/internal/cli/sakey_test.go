//go:build linux

package cli_test

import (
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

func TestTheSAKey(t *testing.T) {
	subnet := sim.New(sim.FatTree(8, 4))
	subnet.SetSAKey(0x5ec2e7)
	fabric, file := testutil.Serve(t, subnet), testutil.WriteFile(t, "ibdiag.conf", "sa_key=0x5ec2e7\n")
	host := subnet.Node("host-008 mlx5_0").Port(1).GUID.String()
	for line, stderr := range map[string]string{
		"query nr 2 --sa-key 0x5ec2e7":                           "",
		"queryerrors --sa -G " + host + " --sa-key-file " + file: "",
		"paths --dump --sa-key-file " + file:                     "",
		"query nr 2 -t 5":                                        "want an SA key",
		"query nr 2 -t 5 --sa-key 0x5ec2e70":                     "is the SA key (SM_Key) right",
		"query nr 2 --sa-key 5ec2e7":                             "--sa-key: a key is",
		"query nr 2 --sa-key 1 --sa-key-file " + file:            "not both",
	} {
		args := strings.Fields(line)
		got := fabric.RunCommand(t, args[0], args[1:]...)
		if (got.Exit == 0) != (stderr == "") || !strings.Contains(got.Stderr, stderr) ||
			strings.Contains(got.Stdout+got.Stderr, "5ec2e7") {
			t.Errorf("%s: %+v", line, got)
		}
	}
}
