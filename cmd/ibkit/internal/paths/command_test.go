package paths_test

import (
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
)

const records = `Channel Adapter 0x0002c90300000061, base LID 12, "oak", port 1
# LID  : SL : MTU : RATE
0x0001 : 1  : 4   : 16  

Channel Adapter 0x0002c90300000011, base LID 1, "elm", port 1
# LID  : SL : MTU : RATE
0x0001 : 0  : 5   : 17  
0x0005 : 0  : 3   : 2   
0x000C : 1  : 4   : 16  
0x000D : 2  : 4   : 16  
0x000E : UNREACHABLE

`

func TestPaths(t *testing.T) {
	const (
		self   = "dlid=1 dgid=fe80::2:c903:0:11 sl=0 mtu=4096 rate=200\n"
		orphan = "dlid=5 dgid=:: sl=0 mtu=1024 rate=2.5\n"
		base   = "dlid=12 dgid=fe80::2:c903:0:61 sl=1 mtu=2048 rate=100\n"
		second = "dlid=13 dgid=fe80::2:c903:0:61 sl=2 mtu=2048 rate=100\n"
	)
	file := testutil.WriteFile(t, "records.dump", records)
	for _, c := range []struct {
		args, stdout, stderr string
		exit                 int
	}{
		{"FILE --port 0x0002c90300000011", self + orphan + base + second, "records.dump:5: no block, and so no GID, for LID 5", 0},
		{"- --port 0002:c903:0000:0011 0xd fe80::2:c903:0:61", second + base, "", 0},
		{"FILE --port 2c90300000011 14 ash 1", self, "no path to LID 14", 2},
		{"FILE --port 2c90300000011 --prefix fec0:: fec0::2:c903:0:61", strings.Replace(base, "fe80", "fec0", 1), "", 0},
		{"FILE --port 2c90300000011 --lid 2", "", "records.dump:5: the dump is stale", 2},
		{"FILE --port 2c90300000010", "", "the dump is stale", 2},
		{"FILE --port ELM oak", base, "", 0},
		{"FILE --port ash", "", `"ash" is not the LID, GUID or name`, 2},
		{"- --port elm", "", "give --port a GUID", 2},
		{"FILE", "", "--port", 2},
		{"FILE --port 2c90300000011 --demo", "", "--demo goes only with --dump", 2},
		{"FILE --port 2c90300000011 --dump", "", "--port does not go with --dump", 2},
	} {
		args := strings.Fields(c.args)
		args[0] = strings.Replace(args[0], "FILE", file, 1)
		cmd := testutil.Command(t, "paths", args...)
		cmd.Stdin = strings.NewReader(records)
		if got := testutil.Run(t, cmd); got.Stdout != c.stdout || !strings.Contains(got.Stderr, c.stderr) || got.Exit != c.exit {
			t.Errorf("%s: %+v", c.args, got)
		}
	}
}
