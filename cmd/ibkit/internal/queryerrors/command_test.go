package queryerrors_test

import (
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func topologyFile(t *testing.T, subnet *smp.Subnet) string {
	t.Helper()
	var text strings.Builder
	if err := dump.WriteTopology(&text, subnet); err != nil {
		t.Fatal(err)
	}
	return testutil.WriteFile(t, "topology", text.String())
}

func demo(t *testing.T, args ...string) testutil.Result {
	t.Helper()
	none := testutil.WriteFile(t, "none", "")
	return testutil.RunCommand(t, "queryerrors", append([]string{"--demo", "--threshold-file", none}, args...)...)
}

func TestSourcesAgree(t *testing.T) {
	const leaf3, host7 = "0x2c90300200020", "0x2c90300100061"
	saved := topologyFile(t, sim.Demo().Topology())
	for _, args := range [][]string{nil, {"--details"}, {"-G", leaf3}, {"-G", host7}, {"-G", host7, "-r"}, {"-G", leaf3, "-r"},
		{"host-007"}, {"leaf-03[6]", "-r"}} {
		discovered := demo(t, args...)
		if discovered.Exit != 1 {
			t.Errorf("%q: exit %d: %s", args, discovered.Exit, discovered.Stderr)
		}
		same(t, append(args, "--sa"), demo(t, append(args, "--sa")...), discovered)
		same(t, append(args, "--topology"), demo(t, append(args, "--topology", saved)...), discovered)
	}
}

func TestEveryNameOfANode(t *testing.T) {
	host := sim.Demo().Node("host-007 mlx5_0")
	want := demo(t, "-G", host.Port(1).GUID.String())
	for _, args := range [][]string{{"host-007"}, {"-G", "host-007"}, {host.GUID.String()}, {host.Port(1).LID().String()}} {
		same(t, args, demo(t, args...), want)
	}
	if got := demo(t, "leaf-03[5]"); got.Exit != 0 || !strings.Contains(got.Stdout, " 1 ports checked") {
		t.Errorf("a sound port beside a bad one: %+v", got)
	}
}

func TestOldTopology(t *testing.T) {
	s := sim.Demo()
	bad, good := s.Node("host-007 mlx5_0").Port(1), s.Node("host-008 mlx5_0").Port(1)
	bad.Info.LID, good.Info.LID = good.Info.LID, bad.Info.LID
	result := demo(t, "--ca", "-k", "--topology", topologyFile(t, s.Topology()))
	if result.Exit != 2 || strings.Contains(result.Stdout, "Errors for") ||
		strings.Count(result.Stderr, smp.ErrWrongNode.Error()) != 2 {
		t.Errorf("exit %d with\n%s%s", result.Exit, result.Stdout, result.Stderr)
	}
}

func TestStuckCounterIsNamed(t *testing.T) {
	if result := demo(t); !strings.Contains(result.Stderr, "leaf-04[2]: stuck") || strings.Count(result.Stderr, "\n") != 1 {
		t.Errorf("got %s", result.Stderr)
	}
}

func TestRefusals(t *testing.T) {
	for _, tt := range []struct {
		args []string
		want string
	}{
		{[]string{"--load-cache", "cache"}, "--topology"},
		{[]string{"-s", "SymbolErrors"}, `no counter is named "SymbolErrors"`},
		{[]string{"--threshold-file", "missing"}, "missing"},
		{[]string{"--threshold-file", testutil.WriteFile(t, "limits", "\nVL15Dropped=x\n")}, "limits:2"},
		{[]string{"-G", "leaf"}, "GUID"},
		{[]string{"-G", "0"}, "GUID 0"},
		{[]string{"-G", "0x1234"}, "0x0000000000001234"},
		{[]string{"-G", "0x1234", "--skip-sl"}, "no path"},
		{[]string{"-G", "0x1234", "--sa"}, "0x0000000000001234"},
		{[]string{"-D", "0,1", "--sa"}, "-D follows a route"},
		{[]string{"-D", "0,1,99", "-t", "1"}, "0,1,99"},
		{[]string{"leaf-01", "leaf-02"}, "unexpected argument"},
		{[]string{"--pm-key", "open"}, "--pm-key"},
		{[]string{"--pm-key-file", testutil.WriteFile(t, "guid2pmkey", "0x0002c90300100001 0x0000000000000001\n0x0002c90300100011\n")},
			"guid2pmkey:2"},
	} {
		if result := demo(t, tt.args...); result.Exit != 2 || result.Stdout != "" || !strings.Contains(result.Stderr, tt.want) {
			t.Errorf("%q: exit %d with\n%s%s", tt.args, result.Exit, result.Stdout, result.Stderr)
		}
	}
}

func TestStuckBelowItsThreshold(t *testing.T) {
	high := testutil.WriteFile(t, "high",
		"SymbolErrorCounter=5000\nPortRcvErrors=5000\nPortXmitDiscards=5000\nLinkDownedCounter=500\nLinkErrorRecoveryCounter=500\n")
	if result := demo(t, "--threshold-file", high); result.Exit != 1 ||
		!strings.Contains(result.Stdout, "port 2: [LinkErrorRecoveryCounter == 255]") {
		t.Errorf("exit %d with\n%s", result.Exit, result.Stdout)
	}
	if result := demo(t, "--threshold-file", high, "-s", "LinkErrorRecoveryCounter"); result.Exit != 0 {
		t.Errorf("suppressed: exit %d with\n%s", result.Exit, result.Stdout)
	}
}

func TestPMKeyFlags(t *testing.T) {
	topology := sim.FatTree(4, 4)
	host, fabric := topology.Nodes[1].Port(1), sim.New(topology)
	fabric.SetPMKeys(smp.Keys{Default: 0x5ec2e7, ByPort: map[ibmad.GUID]ibmad.Key{host.GUID: 0xabcdef}})
	fabric.SetCounter(host, pma.SymbolErrorCounter, 3)
	served := testutil.Serve(t, fabric)
	file := testutil.WriteFile(t, "guid2pmkey", host.GUID.String()+" 0x0000000000abcdef\n")

	both := served.RunCommand(t, "queryerrors", "--pm-key", "0x5ec2e7", "--pm-key-file", file)
	if both.Exit != 1 || !strings.Contains(both.Stdout, "[SymbolErrorCounter == 3 ") {
		t.Errorf("with both: %+v", both)
	}
	one := served.RunCommand(t, "queryerrors", "--pm-key", "0x5ec2e7")
	if one.Exit != 2 || strings.Count(one.Stderr, "PM_Key") != 1 || strings.Contains(one.Stdout+one.Stderr, "5ec2e7") {
		t.Errorf("without the host's own: %+v", one)
	}
}
