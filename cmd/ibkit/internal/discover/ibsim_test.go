package discover_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// oddities has a host with two cabled ports and one with only its second, a loop,
// a router, and descriptions that are hard to quote.
const oddities = `
Hca 2 "first"
[1] "left"[1]
[2] "right"[1]

Switch 8 "left" # "it's #1, lid 7  " enhanced port 0
[1] "first"[1]
[2] "second"[2]
[3] "left"[4]
[4] "left"[3]
[7] "right"[7]
[8] "right"[8]

Switch 8 "right" # "GUID=0x12 ' - ' (a)"
[1] "first"[2]
[2] "gateway"[1]
[7] "left"[7]
[8] "left"[8]

Hca 2 "second" # "0123456789012345678901234567890123456789012345678901234567890123"
[2] "left"[2]

rtguid=0x300000
Rt 2 "gateway"
[1] "right"[2]
`

const backToBack = `
Hca 1 "a"
[1] "b"[1]

Hca 1 "b"
[1] "a"[1]
`

// withoutDate returns the lines of a topology that are the same on every run.
func withoutDate(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.Contains(line, "generated on") })
}

// records returns a topology's records in a fixed order, or else its lines.
func records(text string) []string {
	parts := strings.Split(strings.TrimSpace(strings.Join(withoutDate(text), "\n")), "\n\n")
	if len(parts) == 1 {
		parts = strings.Split(parts[0], "\n")
	}
	return slices.Sorted(slices.Values(parts))
}

func sameRecords(t *testing.T, what string, got testutil.Result, want string) {
	t.Helper()
	if got.Exit != 0 || got.Stderr != "" {
		t.Fatalf("%s: exit %d: %s", what, got.Exit, got.Stderr)
	}
	ours, theirs := records(got.Stdout), records(want)
	if len(ours) != len(theirs) {
		t.Fatalf("%s: got\n%s\nwant\n%s", what, got.Stdout, want)
	}
	for i := range ours {
		if ours[i] != theirs[i] {
			t.Fatalf("%s: got\n%s\nwant\n%s", what, ours[i], theirs[i])
		}
	}
}

// compare runs both programs, and returns what ibnetdiscover printed.
func compare(t *testing.T, fabric testutil.Fabric, args ...string) string {
	t.Helper()
	theirs := fabric.RunTool(t, "ibnetdiscover", args...)
	if theirs.Exit != 0 || len(theirs.Lines()) < 2 {
		t.Fatalf("ibnetdiscover %v: %+v", args, theirs)
	}
	ours := fabric.RunCommand(t, "discover", args...)
	sameRecords(t, fmt.Sprint("discover ", args), ours, theirs.Stdout)
	if again := fabric.RunCommand(t, "discover", args...); !slices.Equal(withoutDate(again.Stdout), withoutDate(ours.Stdout)) {
		t.Errorf("discover %v: another order on the second run", args)
	}
	return theirs.Stdout
}

// compareLinks compares --links with iblinkinfo, node by node in any order.
func compareLinks(t *testing.T, fabric testutil.Fabric) string {
	t.Helper()
	heading := regexp.MustCompile(`(?m)^\S`)
	theirs, ours := fabric.RunTool(t, "iblinkinfo").Stdout, fabric.RunCommand(t, "discover", "--links")
	ours.Stdout = heading.ReplaceAllString(ours.Stdout, "\n$0")
	sameRecords(t, "discover --links", ours, heading.ReplaceAllString(theirs, "\n$0"))
	return theirs
}

func TestSlowAndDeadLinksAsIblinkinfoShowsThem(t *testing.T) {
	var file, hosts string
	links := []string{"1xSDR", "4xDDR", "4xQDR", "4xFDR10", "4xFDR", "4xEDR", "2xHDR", "4xHDR", "12xQDR", "8xSDR"}
	for i, link := range links {
		file += fmt.Sprintf("[%d] \"h%[1]d\"[1] # \"h\" lid 0 %s\n", i+1, link)
		hosts += fmt.Sprintf("\nHca 1 \"h%d\"\n[1] \"s\"[%[1]d] # lid 0 lmc 0 \"s\" lid 0 %s\n", i+1, link)
	}
	fabric := testutil.StartIBSimFile(t, testutil.WriteFile(t, "net", "devid=0xd2f0\nSwitch 12 \"s\"\n"+file+hosts))
	fabric.Console(t, `Unlink "s"[2]`)
	if theirs := compareLinks(t, fabric.Fabric); !strings.Contains(theirs, "Could be") || !strings.Contains(theirs, "Down/") {
		t.Errorf("no slow or dead link in\n%s", theirs)
	}
}

func withoutLIDs(subnet *smp.Subnet) *smp.Subnet {
	for p := range subnet.EndPorts() {
		p.Info.LID, p.Info.LMC = 0, 0
	}
	return subnet
}

func TestSameLinesAsIbnetdiscover(t *testing.T) {
	fromSwitch := sim.Torus([]int{3, 4}, 1)
	fromSwitch.Origin = fromSwitch.Nodes[len(fromSwitch.Nodes)-1].Port(0)
	for name, c := range map[string]struct {
		subnet *smp.Subnet
		file   string
		lmc    string
	}{
		"fat tree":           {subnet: sim.FatTree(30, 8), lmc: "0"},
		"three levels":       {subnet: sim.FatTree(16, 4), lmc: "2"},
		"torus, from switch": {subnet: fromSwitch, lmc: "0"},
		"random":             {subnet: sim.Random(1, 12, 40), lmc: "0"},
		"random with LMC":    {subnet: sim.Random(2, 20, 25), lmc: "1"},
		"oddities":           {file: oddities, lmc: "1"},
		"back to back":       {file: backToBack, lmc: "0"},
	} {
		t.Run(name, func(t *testing.T) {
			var fabric *testutil.IBSim
			if c.subnet != nil {
				fabric = testutil.StartIBSim(t, withoutLIDs(c.subnet))
			} else {
				fabric = testutil.StartIBSimFile(t, testutil.WriteFile(t, "net", c.file))
			}
			compare(t, fabric.Fabric)
			compare(t, fabric.Fabric, "-p")
			compareLinks(t, fabric.Fabric)

			fabric.StartOpenSM(t, "-l", c.lmc)
			plain, ports := compare(t, fabric.Fabric), compare(t, fabric.Fabric, "-p")

			compareLinks(t, fabric.Fabric)

			names := "# every other node\n"
			subnet := fabric.Discover(t)
			for i, n := range subnet.Nodes {
				names += [...]string{
					fmt.Sprintf("%v \"rack %d\" # new\n%[1]v again\n", n.GUID, i),
					n.GUID.String() + "\n",
					fmt.Sprintf("%v row %d\n", n.GUID, i),
				}[i%3]
			}
			nameMap := testutil.WriteFile(t, "names", names)
			compare(t, fabric.Fabric, "--node-name-map", nameMap)
			compare(t, fabric.Fabric, "--node-name-map", nameMap, "-p")

			// Each form that the tool writes reads as the same subnet.
			for _, flag := range []string{"-g", "-f", "-s"} {
				file := testutil.WriteFile(t, "topology", fabric.RunTool(t, "ibnetdiscover", flag).Stdout)
				sameRecords(t, "file of "+flag, testutil.RunCommand(t, "discover", "--topology", file), plain)
			}
			file := testutil.WriteFile(t, "ports", ports)
			sameRecords(t, "file of -p", testutil.RunCommand(t, "discover", "-p", "--topology", file), ports)
			if diff := fabric.RunCommand(t, "discover", "--diff", file); diff != (testutil.Result{}) {
				t.Errorf("--diff with the output of -p: %+v", diff)
			}
		})
	}
}

func TestEverySpeedAndWidth(t *testing.T) {
	subnet := sim.FatTree(35, 70) // five widths at seven speeds: ibsim 0.10 ends at HDR
	links := map[smp.Link]bool{}
	hosts := slices.Collect(subnet.Hosts())
	for i, n := range hosts {
		widths := [...]smp.Width{smp.Width1x, smp.Width2x, smp.Width4x, smp.Width8x, smp.Width12x}
		link := smp.Link{Width: widths[i%5], Speed: smp.SDR + smp.Speed(i/5)}
		links[link] = true
		n.Port(1).SetLink(link)
		n.Port(1).Peer.SetLink(link)
	}
	fabric := testutil.StartIBSim(t, subnet)
	text := compare(t, fabric.Fabric)
	compare(t, fabric.Fabric, "-p")
	for link := range links {
		if !strings.Contains(text, " "+link.String()+"\n") {
			t.Errorf("ibsim ran no link at %v", link)
		}
	}
}

func TestFromSA(t *testing.T) {
	sameRecords(t, "--sa", testutil.RunCommand(t, "discover", "--demo", "--sa"), testutil.RunCommand(t, "discover", "--demo").Stdout)

	// ibsim passes only the first MAD of a table, which must not pass for a subnet.
	fabric := testutil.StartIBSim(t, sim.FatTree(4, 4))
	fabric.StartOpenSM(t)
	if got := fabric.RunCommand(t, "discover", "--sa"); got.Exit != 2 || got.Stdout != "" ||
		!strings.Contains(got.Stderr, "cut short") {
		t.Errorf("on ibsim: %+v", got)
	}
}

func TestFaultsGiveExit2(t *testing.T) {
	for name, c := range map[string]struct {
		console string // with the ids of host-003, spine-01 and leaf-02
		want    []string
		nodes   int
	}{
		"dead host":        {`Error "%[1]s" 100`, []string{`"leaf-02" port 1: the node beyond`}, 13},
		"dead spine":       {`Error "%[2]s" 100`, []string{`"leaf-01" port 3: the node beyond`, `"leaf-04" port 3`}, 13},
		"duplicate LID":    {`Baselid "%[1]s"[1] 2`, []string{"duplicate LID", "host-002", "host-003"}, 14},
		"duplicate host":   {`Guid "%[1]s" 0x0002c90300100010`, []string{"duplicate GUID", "0x0002c90300100010"}, 13},
		"duplicate switch": {`Guid "%[3]s" 0x0002c90300200000`, []string{"duplicate GUID", "0x0002c90300200000"}, 11},
	} {
		t.Run(name, func(t *testing.T) {
			subnet := sim.FatTree(8, 4)
			id := func(lid ibmad.LID) string { return testutil.NodeID(subnet.PortByLID(lid).Node) }
			fabric := testutil.StartIBSim(t, subnet)
			fabric.Console(t, c.console, id(3), id(13), id(10))
			got := fabric.RunCommand(t, "discover", "-t", "50")
			if got.Exit != 2 || slices.ContainsFunc(c.want, func(s string) bool { return !strings.Contains(got.Stderr, s) }) {
				t.Errorf("exit %d: %s\nwant exit 2 and %q", got.Exit, got.Stderr, c.want)
			}
			// What was printed has the rest, and does not pass for a whole subnet.
			saved, err := dump.ReadTopology(strings.NewReader(got.Stdout))
			if saved == nil || len(saved.Nodes) != c.nodes || err == nil {
				t.Errorf("want %d nodes and an error, got %v from\n%s", c.nodes, err, got.Stdout)
			}
		})
	}
}

func TestToolsOwnTimeoutWarning(t *testing.T) {
	subnet := sim.FatTree(8, 4)
	fabric := testutil.StartIBSim(t, subnet)
	fabric.Console(t, `Error "%s" 100`, testutil.NodeID(subnet.Nodes[2]))
	log := fabric.RunTool(t, "ibnetdiscover")
	got := testutil.RunCommand(t, "discover", "--topology", testutil.WriteFile(t, "log", log.Stderr+log.Stdout))
	if got.Exit != 2 || !strings.Contains(got.Stderr, `"leaf-02" port 1`) || !strings.Contains(got.Stderr, "timed out") {
		t.Errorf("exit %d: %s\nfor the warnings\n%s", got.Exit, got.Stderr, log.Stderr)
	}
}

func TestDiffAfterRecabling(t *testing.T) {
	subnet := sim.FatTree(7, 4)
	fabric := testutil.StartIBSim(t, subnet)
	saved := testutil.WriteFile(t, "saved", fabric.RunCommand(t, "discover").Stdout)
	host, leaf := testutil.NodeID(subnet.Nodes[2]), testutil.NodeID(subnet.Nodes[10])
	fabric.Console(t, `Unlink "%s"[1]`, host)
	fabric.Console(t, `Link "%s"[1] "%s"[2]`, host, leaf)
	fabric.Console(t, `Unlink "%s"[3]`, leaf)
	want := testutil.Result{Exit: 1, Stdout: `recabled: host-003 mlx5_0[1], from leaf-02[1] to leaf-04[2]
link lost: spine-01[4] to leaf-04[3], 4xHDR
slowed: host-003 mlx5_0[1] to leaf-04[2], from 4xHDR to 4xSDR
`} // A port that was idle in ibsim's file runs SDR.
	if got := fabric.RunCommand(t, "discover", "--diff", saved); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
