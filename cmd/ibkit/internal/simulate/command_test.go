package simulate_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// withoutLIDs writes a topology file that leaves the LIDs to the subnet manager.
func withoutLIDs(t *testing.T, subnet *smp.Subnet) string {
	t.Helper()
	for p := range subnet.EndPorts() {
		p.Info.LID, p.Info.LMC = 0, 0
	}
	return testutil.WriteTopology(t, subnet)
}

// unlike is what the tools print of the time, and of what the two simulators' devices support.
var unlike = regexp.MustCompile(`generated on .*|(partition_cap|revision|mtu|capability_mask)\.+\w+`)

// printed returns what the C tools print about the subnet.
func printed(t *testing.T, fabric testutil.Fabric) (lines []string) {
	t.Helper()
	subnet := fabric.Discover(t)
	commands := [][]string{{"ibnetdiscover"}, {"dump_fts"}, {"saquery", "-s"}, {"saquery", "-g"}}
	hosts := slices.Collect(subnet.Hosts())
	for _, n := range []*smp.Node{hosts[1], hosts[len(hosts)/2], hosts[len(hosts)-1]} {
		for p := range n.Ports() {
			from, to := subnet.Origin.LID().String(), p.LID().String()
			commands = append(commands, []string{"ibtracert", from, to}, []string{"saquery", to},
				[]string{"saquery", "LR", to}, []string{"saquery", "LFTR", p.Peer.LID().String() + "/0"},
				[]string{"saquery", "PR", "--slid", from, "--dlid", to})
		}
	}
	for _, command := range commands {
		result := fabric.RunTool(t, command[0], command[1:]...)
		if result.Exit != 0 || result.Stdout == "" {
			t.Fatalf("%q: %+v", command, result)
		}
		for _, line := range result.Lines() {
			lines = append(lines, strings.Join(command, " ")+": "+unlike.ReplaceAllString(line, ""))
		}
	}
	return lines
}

func sameLines(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("line %d:\n%s\non ibsim:\n%s", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Errorf("%d lines, and %d on ibsim", len(got), len(want))
	}
}

func TestToolsPrintWhatTheyDoOnIBSim(t *testing.T) {
	edr := sim.WithLink(smp.Link{Speed: smp.EDR})
	for _, c := range []struct {
		name   string
		subnet *smp.Subnet
		args   []string
	}{
		{"fat tree", sim.FatTree(24, 8, edr), nil},
		{"torus under LASH", sim.Torus([]int{5, 5}, 1, edr), []string{"-R", "lash", "-Q"}},
		{"random with LMC 2", sim.Random(3, 6, 12, edr), []string{"-l", "2"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := withoutLIDs(t, c.subnet)
			var cable *smp.Port // the last between two switches
			for p := range c.subnet.Ports() {
				if p.Peer != nil && !p.IsEndPort() && !p.Peer.IsEndPort() {
					cable = p
				}
			}
			var results [2][]string
			for i, simulator := range []*testutil.IBSim{testutil.StartSimulate(t, file), testutil.StartIBSimFile(t, file)} {
				sm := simulator.StartOpenSM(t, c.args...)
				results[i] = printed(t, simulator.Fabric)
				for _, command := range []string{"Unlink", "ReLink"} {
					sm.SweepAfter(t, func() { simulator.Console(t, `%s "%s"[%d]`, command, testutil.NodeID(cable.Node), cable.Num) })
					results[i] = append(results[i], printed(t, simulator.Fabric)...)
					if linked := simulator.Discover(t).NodeByGUID(cable.Node.GUID).Port(cable.Num).Peer != nil; linked != (command == "ReLink") {
						t.Errorf("after %s, the cable is there: %t", command, linked)
					}
				}
			}
			sameLines(t, results[0], results[1])
		})
	}
}

func TestBuiltInManager(t *testing.T) {
	simulator := testutil.StartSimulate(t, "--sm", "--delay", "100us", withoutLIDs(t, sim.FatTree(8, 4)))
	simulator.Console(t, `PerformanceSet "leaf-02"[3] PortCounters.SymbolErrorCounter=7`)
	if said := simulator.Console(t, `Unlink "leaf-09"`); !strings.Contains(said, "leaf-09") {
		t.Errorf("for a node that is not there: %q", said)
	}
	got := simulator.RunCommand(t, "queryerrors")
	if got.Exit != 1 || !strings.Contains(got.Stdout, "port 3: [SymbolErrorCounter == 7 ") {
		t.Errorf("%+v", got)
	}
	second := simulator.RunCommand(t, "simulate", withoutLIDs(t, sim.FatTree(1, 2)))
	if second.Exit != 2 || !strings.Contains(second.Stderr, "another simulator has that name") {
		t.Errorf("a second one: %+v", second)
	}
}

func TestExitStatus(t *testing.T) {
	file := withoutLIDs(t, sim.FatTree(1, 2))
	for want, args := range map[string][]string{
		"give one topology file": {},
		"cannot be negative":     {"--delay", "-1s", file},
		"wrong kind of file":     {testutil.WriteFile(t, "bad", "Switch 999 x\n")},
	} {
		if got := testutil.RunCommand(t, "simulate", args...); got.Exit != 2 || !strings.Contains(got.Stderr, want) {
			t.Errorf("%q: %+v", args, got)
		}
	}
	cmd := testutil.StartSimulate(t, file).Command(t, "simulate", file)
	cmd.Env, cmd.Stdin = append(cmd.Env, "IBSIM_SOCKNAME="+file[max(0, len(file)-60):]), strings.NewReader("# nothing\r\nquit\r\n")
	if got := testutil.Run(t, cmd); got.Exit != 0 || got.Stderr != "" {
		t.Errorf("Quit: %+v", got)
	}
}
