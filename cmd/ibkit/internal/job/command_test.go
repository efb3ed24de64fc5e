package job_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

func TestCommandLines(t *testing.T) {
	file := testutil.WriteFile(t, "hosts", "host-001 slots=4\r\nhost-002 slots=4\r\n")
	for _, tc := range []struct {
		hosts          string
		exit           int
		stdout, stderr string
	}{
		{file, 0, "0 errors and 0 warnings on the 2 links that 2 hosts use on 1 rail.\n", ""},
		{"host-[005-012]", 1, "2xHDR (slow)", ""},
		{"host-[001-002],gpu[1-2]", 2, "Not everything could be checked", "called otherwise there: gpu[1-2]"},
		{"host-001", 2, "", "at least two hosts"},
		{"host-[1", 2, "", "host-[1"},
	} {
		got := testutil.RunCommand(t, "job", tc.hosts, "--demo", "--wait", "0")
		if got.Exit != tc.exit || !strings.Contains(got.Stdout, tc.stdout) || !strings.Contains(got.Stderr, tc.stderr) {
			t.Errorf("%s: %+v", tc.hosts, got)
		}
	}
}

func TestAFaultCountsOnlyOnThePaths(t *testing.T) {
	fabric := testutil.StartIBSim(t, sim.FatTree(40, 6))
	fabric.StartOpenSM(t)
	type port struct {
		GUID ibmad.GUID
		Port ibmad.PortNum
	}
	job := func() (exit int, report struct{ Findings, Links []port }) {
		got := fabric.RunCommand(t, "job", "host-[004,017,033]", "--json", "--wait", "0")
		if err := json.Unmarshal([]byte(got.Stdout), &report); err != nil {
			t.Fatalf("%v: %+v", err, got)
		}
		return got.Exit, report
	}
	_, sound := job()
	var onPaths port
	for c := range fabric.Discover(t).Cables() {
		a, b := port{c.A.Node.GUID, c.A.Num}, port{c.B.Node.GUID, c.B.Num}
		if slices.Contains(sound.Links, a) || slices.Contains(sound.Links, b) {
			onPaths = b
		} else {
			fabric.Console(t, "PerformanceSet %q[%d] PortCounters.SymbolErrorCounter=65535", testutil.NodeID(c.B.Node), c.B.Num)
		}
	}
	if exit, got := job(); exit != 0 || len(got.Findings) != len(sound.Findings) {
		t.Errorf("with a fault on every other cable: exit %d, %v", exit, got.Findings)
	}
	fabric.Console(t, "PerformanceSet \"S-%016x\"[%d] PortCounters.SymbolErrorCounter=65535", uint64(onPaths.GUID), onPaths.Port)
	if exit, got := job(); exit != 1 || got.Findings[0] != onPaths {
		t.Errorf("with a fault at %v: exit %d, %v", onPaths, exit, got.Findings)
	}
}
