package bench_test

import (
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

// BenchmarkMulticastRead times "ibkit route read --multicast" beside dump_fts -M, with
// every host in a group. Both discover first.
func BenchmarkMulticastRead(b *testing.B) {
	fabric := testutil.StartIBSim(b, sim.FatTree(2048, 64))
	sm := fabric.StartOpenSM(b)
	testutil.JoinGroups(b, fabric, sm, fabric.Discover(b))
	sm.Stop(b)
	relay := fabric.Relay(b, testutil.DeviceTime)
	var ours, theirs testutil.Result
	sideBySide(b, func() { ours = relay.RunCommand(b, "route", "read", "--multicast") },
		map[string]func(){"dump_fts": func() { theirs = relay.RunTool(b, "dump_fts", "-M") }})
	succeeded(b, ours)
	if got, want := strings.Count(ours.Stdout, "\n0xC0"), strings.Count(theirs.Stdout, "\n0xc0"); got != want || got < 64 {
		b.Fatalf("%d entries, and dump_fts has %d", got, want)
	}
}
