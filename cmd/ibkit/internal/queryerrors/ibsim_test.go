package queryerrors_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// fabric is ibsim under OpenSM, and what discovery finds there.
type fabric struct {
	*testutil.IBSim
	sm     *testutil.OpenSM
	subnet *smp.Subnet
}

func start(t *testing.T, topology *smp.Subnet, openSMArgs ...string) *fabric {
	t.Helper()
	f := &fabric{IBSim: testutil.StartIBSim(t, topology)}
	f.sm = f.StartOpenSM(t, openSMArgs...)
	f.subnet = f.Discover(t)
	return f
}

func (f *fabric) set(t *testing.T, p *smp.Port, counter string, count uint64) {
	t.Helper()
	f.Console(t, "PerformanceSet %q[%d] %s=%d", testutil.NodeID(p.Node), p.Num, counter, count)
}

// inject gives errors of every kind to some ports, idle ones too, and returns them.
func (f *fabric) inject(t *testing.T, seed uint64) (bad []*smp.Port) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	counters := slices.Collect((pma.ErrorCounters &^ pma.SetOf(pma.QP1Dropped)).All())
	for p := range f.subnet.Ports() {
		if p.Num != 0 && random.IntN(4) == 0 {
			f.set(t, p, "PortCounters."+counters[len(bad)%len(counters)].String(), 1+random.Uint64N(15))
			f.set(t, p, "PortCounters."+counters[random.IntN(len(counters))].String(), 1+random.Uint64N(15))
			bad = append(bad, p)
		}
	}
	return bad
}

// dataValue matches the counts that grow with each MAD.
var dataValue = regexp.MustCompile(`(\[Port(Unicast|Multicast)?(Xmit|Rcv)(Data|Pkts)) == \d+ \(\d+\.\d{3}[KMGTPE]?B?\)`)

// canonical sorts the nodes of a report, and leaves out the values of data counters.
func canonical(stdout string) string {
	body, summary, _ := strings.Cut(dataValue.ReplaceAllString(stdout, "$1"), "\n## Summary")
	var nodes []string
	for line := range strings.Lines(body) {
		if nodes == nil || !strings.HasPrefix(line, " ") {
			nodes = append(nodes, "")
		}
		nodes[len(nodes)-1] += line
	}
	slices.Sort(nodes)
	return strings.Join(nodes, "") + "\n## Summary" + summary
}

func same(t *testing.T, args []string, ours, theirs testutil.Result) {
	t.Helper()
	if got, want := canonical(ours.Stdout), canonical(theirs.Stdout); got != want || ours.Exit != theirs.Exit {
		t.Errorf("%q: exit %d with\n%s%s\nibqueryerrors: exit %d with\n%s%s",
			args, ours.Exit, got, ours.Stderr, theirs.Exit, want, theirs.Stderr)
	}
	if !strings.Contains(theirs.Stdout, "## Summary") {
		t.Errorf("%q: ibqueryerrors printed no summary: %s", args, theirs.Stderr)
	}
}

func (f *fabric) compare(t *testing.T, args ...string) testutil.Result {
	t.Helper()
	ours := f.RunCommand(t, "queryerrors", args...)
	same(t, args, ours, f.RunTool(t, "ibqueryerrors", args...))
	return ours
}

// withoutHints leaves out what a link could be, which a file does not tell.
func withoutHints(r testutil.Result) testutil.Result {
	r.Stdout = regexp.MustCompile(`(?m)" \(.*\)$`).ReplaceAllString(r.Stdout, `"`)
	return r
}

func routeTo(p *smp.Port) string {
	route, _ := p.Address().Route()
	return route.String()
}

func withRouter(subnet *smp.Subnet) *smp.Subnet {
	subnet.Nodes[2].Type = smp.Router
	return subnet
}

func withBasePort0(subnet *smp.Subnet) *smp.Subnet {
	for n := range subnet.Switches() {
		n.Switch.EnhancedPort0 = false
	}
	return subnet
}

func TestSameLinesAsIbqueryerrors(t *testing.T) {
	for _, tt := range []struct {
		name     string
		topology *smp.Subnet
		openSM   []string
	}{
		{"fat tree", withRouter(sim.FatTree(14, 8)), nil},
		{"fat tree with LMC", withBasePort0(sim.FatTree(14, 8, sim.WithLink(smp.Link{Width: smp.Width4x, Speed: smp.QDR}))),
			[]string{"-l", "2"}},
		{"torus under LASH", sim.Torus([]int{3, 3}, 1, sim.WithLink(smp.Link{Width: smp.Width1x, Speed: smp.FDR})),
			[]string{"-R", "lash", "-Q"}},
		{"random", sim.Random(1, 6, 20), nil},
		{"random with LMC", sim.Random(2, 5, 16), []string{"-l", "1"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := start(t, tt.topology, tt.openSM...)
			if clean := f.compare(t); clean.Exit != 0 {
				t.Errorf("exit %d with no errors", clean.Exit)
			}
			bad := f.inject(t, 7)
			thresholds := testutil.WriteFile(t, "thresholds",
				"# ours\nPortXmitWait=0x8\nSymbolErrorCounter=20\n\nPortRcvErrors=9\nLinkDownedCounter=010\nPortRcvErrors=12\n")
			names := testutil.WriteFile(t, "names",
				fmt.Sprintf("%v \"renamed one\"\n%v \"renamed two\"\n", bad[0].Node.GUID, bad[len(bad)-1].Node.GUID))
			for _, args := range [][]string{
				{"--skip-sl"}, {"-r"}, {"-c"}, {"-R", "-o", "4"}, {"--data"}, {"--details"}, {"--counters"}, {"--counters", "-r", "--ca"},
				{"-s", "VL15Dropped,SymbolErrorCounter", "-c", "-s", "PortXmitWait"},
				{"--switch"}, {"--ca"}, {"--router"}, {"--ca", "--router"},
				{"--threshold-file", thresholds}, {"--node-name-map", names, "-r"},
			} {
				f.compare(t, args...)
			}
			first := f.compare(t)
			if again := f.RunCommand(t, "queryerrors"); first.Exit != 1 || again.Stdout != first.Stdout {
				t.Errorf("exit %d with\n%s\nand then\n%s", first.Exit, first.Stdout, again.Stdout)
			}

			saved := testutil.WriteFile(t, "topology", f.RunTool(t, "ibnetdiscover").Stdout)
			same(t, []string{"--topology"}, f.RunCommand(t, "queryerrors", "--topology", saved), first)
			same(t, []string{"--topology", "-r"},
				withoutHints(f.RunCommand(t, "queryerrors", "--topology", saved, "-r")), withoutHints(f.compare(t, "-r")))
		})
	}
}

func TestEveryFormOfTopology(t *testing.T) {
	f := start(t, sim.Random(4, 4, 12), "-D", "0x43")
	f.inject(t, 2)
	want := f.RunTool(t, "ibqueryerrors", "--ca")
	// Only rows are compared, since -p does not say which ports share a host.
	rows := func(r testutil.Result) []string {
		isOther := func(line string) bool { return !strings.HasPrefix(line, "   GUID") }
		return slices.Sorted(slices.Values(slices.DeleteFunc(r.Lines(), isOther)))
	}
	files := []string{filepath.Join(f.sm.Dir, "opensm-subnet.lst")}
	for _, flag := range []string{"-f", "-g", "-p"} {
		files = append(files, testutil.WriteFile(t, "topology"+flag, f.RunTool(t, "ibnetdiscover", flag).Stdout))
	}
	for _, file := range files {
		if got := f.RunCommand(t, "queryerrors", "--ca", "--topology", file); got.Exit != 1 || !slices.Equal(rows(got), rows(want)) {
			t.Errorf("%s: exit %d with\n%s%s\nwant the rows of\n%s", file, got.Exit, got.Stdout, got.Stderr, want.Stdout)
		}
		if all := f.RunCommand(t, "queryerrors", "--topology", file); all.Exit != 1 {
			t.Errorf("%s: exit %d: %s", file, all.Exit, all.Stderr)
		}
	}
}

func TestOneNode(t *testing.T) {
	f := start(t, sim.Random(3, 5, 14), "-l", "1")
	f.inject(t, 1)
	for n := range f.subnet.Hosts() {
		for p := range n.Ports() {
			f.set(t, p, "PortCounters.SymbolErrorCounter", 5)
		}
	}
	whole := f.RunTool(t, "ibqueryerrors", "-r").Stdout
	for p := range f.subnet.EndPorts() {
		guid := p.GUID.String()
		byRoute := f.compare(t, "-D", routeTo(p))
		same(t, []string{"--sa", "-G", guid}, f.RunCommand(t, "queryerrors", "--sa", "-G", guid), byRoute)

		var withLinks testutil.Result
		if p.Node.Type == smp.Switch {
			withLinks = f.compare(t, "-D", routeTo(p), "-r")
			// For a switch, ibqueryerrors -G sends routes that ibsim drops.
			same(t, []string{"-G", guid}, f.RunCommand(t, "queryerrors", "-G", guid), byRoute)
		} else {
			f.compare(t, "-G", guid)
			// For a host, ibqueryerrors -D -r names a wrong port of the switch.
			withLinks = f.RunCommand(t, "queryerrors", "-D", routeTo(p), "-r")
			if rows := strings.Join(withLinks.Lines()[1:3], "\n"); !strings.Contains(whole, rows) || !strings.Contains(rows, "Link info") {
				t.Errorf("-D %s -r: got\n%s\nwhich is not in\n%s", routeTo(p), rows, whole)
			}
		}
		same(t, []string{"--sa", "-G", guid, "-r"}, f.RunCommand(t, "queryerrors", "--sa", "-G", guid, "-r"), withLinks)
		same(t, []string{"-S", guid, "-r"}, f.RunCommand(t, "queryerrors", "-S", guid, "-r", "--skip-sl"), withLinks)
	}
}

func TestOneNodeScansNothing(t *testing.T) {
	f := start(t, sim.FatTree(120, 16))
	host := f.subnet.Nodes[len(f.subnet.Nodes)-1].Port(1)
	relay := f.Relay(t, 0)
	for _, args := range [][]string{
		{"-G", host.GUID.String(), "-r"}, {"-D", routeTo(host)}, {"--sa", "-G", host.GUID.String(), "-r"},
	} {
		result := relay.RunCommand(t, "queryerrors", args...)
		if traffic := relay.Traffic(); result.Exit != 0 || traffic.MADs > 30 || traffic.Sets != 0 {
			t.Errorf("%q: exit %d after %+v: %s", args, result.Exit, traffic, result.Stderr)
		}
	}
	f.sm.Stop(t)
	result := relay.RunCommand(t, "queryerrors", "--skip-sl", "-t", "20", "-G", host.GUID.String())
	if traffic := relay.Traffic(); result.Exit != 2 || traffic.MADs > 30 || !strings.Contains(result.Stderr, "--topology") {
		t.Errorf("with no SA: exit %d after %+v: %s", result.Exit, traffic, result.Stderr)
	}
}

func TestUnitsAsIbqueryerrors(t *testing.T) {
	f := start(t, sim.FatTree(2, 64))
	leaf := f.subnet.Nodes[1]
	counts := []uint64{
		0, 1, 255, 256, 257, 1023, 1024, 1025, 1 << 18, 1<<18 + 1, 1<<20 - 1, 1<<30 - 1, 1<<38 + 1, 1<<40 - 1, 1<<63 - 1,
	}
	for random := rand.New(rand.NewPCG(1, 1)); len(counts) < 60; {
		counts = append(counts, random.Uint64()>>(1+random.IntN(60)))
	}
	for i, count := range counts { // on idle ports, where no MAD moves them
		f.set(t, leaf.Port(ibmad.PortNum(3+i)), "PortCountersExtended.PortXmitData", count)
		f.set(t, leaf.Port(ibmad.PortNum(3+i)), "PortCountersExtended.PortRcvPkts", count)
	}
	ours := f.RunCommand(t, "queryerrors", "--counters", "--switch").Lines()
	theirs := f.RunTool(t, "ibqueryerrors", "--counters", "--switch").Lines()
	first := slices.IndexFunc(theirs, func(line string) bool { return strings.Contains(line, " port 3:") })
	for i, count := range counts {
		if got, want := ours[first+i], theirs[first+i]; got != want ||
			!strings.Contains(got, fmt.Sprintf("PortXmitData == %d ", count)) {
			t.Errorf("%d: got\n%s\nwant\n%s", count, got, want)
		}
	}
}

// TestSameClears lets each program clear, and perfquery tell what is left.
func TestSameClears(t *testing.T) {
	const large = 4_000_000_000 // a count that MADs alone do not reach
	f := start(t, sim.FatTree(3, 8))
	ports := []*smp.Port{f.subnet.Nodes[1].Port(2), f.subnet.Nodes[1].Port(7), f.subnet.Nodes[2].Port(1)}
	fill := func() {
		for _, p := range ports {
			for counter := range (pma.ErrorCounters &^ pma.SetOf(pma.QP1Dropped)).All() {
				f.set(t, p, "PortCounters."+counter.String(), 3)
			}
			for _, name := range []string{
				"PortCounters.PortXmitData", "PortCountersExtended.PortRcvData", "PortCountersExtended.PortXmitData",
			} {
				f.set(t, p, name, large)
			}
			f.set(t, p, "PortRcvErrorDetails.PortLoopingErrors", 3)
			f.set(t, p, "PortXmitDiscardDetails.PortNeighborMTUDiscards", 3)
		}
	}
	marks := regexp.MustCompile(`(?m)^(\w+):\.*(?:3|40000\d{5})$`)
	left := func() (names []string) {
		for _, p := range ports {
			for _, flags := range [][]string{nil, {"-x"}, {"--rcverr"}, {"--xmtdisc"}} {
				out := f.RunTool(t, "perfquery", append(flags, p.LID().String(), fmt.Sprint(p.Num))...).Stdout
				for _, match := range marks.FindAllStringSubmatch(out, -1) {
					// A packet count can be 3 by chance, and libibmad's QP1Dropped is VL15Dropped again.
					if !strings.HasSuffix(match[1], "Pkts") && match[1] != "QP1Dropped" {
						names = append(names, fmt.Sprint(p, flags, match[1]))
					}
				}
			}
		}
		return names
	}
	for _, tt := range []struct {
		args []string
		left int // of the 18 counters of each port, in all
	}{
		{nil, 54}, {[]string{"-k"}, 15}, {[]string{"-K"}, 45}, {[]string{"-k", "-K", "-c"}, 6},
		{[]string{"-k", "--details"}, 9}, {[]string{"--counters", "-K"}, 45}, {[]string{"-k", "--ca"}, 41},
	} {
		fill()
		theirs := f.RunTool(t, "ibqueryerrors", tt.args...)
		want := left()
		fill()
		ours := f.RunCommand(t, "queryerrors", tt.args...)
		if got := left(); !slices.Equal(got, want) || len(got) != tt.left {
			t.Errorf("%q left %d: %q\nibqueryerrors left %d: %q", tt.args, len(got), got, len(want), want)
		}
		if !slices.Contains(tt.args, "--details") {
			same(t, tt.args, ours, theirs)
		}
	}
}

func TestSilentSwitch(t *testing.T) {
	f := start(t, sim.FatTree(12, 8))
	saved := testutil.WriteFile(t, "topology", f.RunTool(t, "ibnetdiscover").Stdout)
	spine := f.subnet.Nodes[slices.IndexFunc(f.subnet.Nodes, func(n *smp.Node) bool { return n.Name() == "spine-02" })]
	f.Console(t, "Error %q 100 %d", testutil.NodeID(spine), new(pma.PortCounters).AttributeID())
	for _, args := range [][]string{{"--switch"}, {"--switch", "--topology", saved}} {
		result := f.RunCommand(t, "queryerrors", args...)
		if result.Exit != 2 || !strings.Contains(result.Stderr, `"spine-02"`) ||
			!strings.Contains(result.Stdout, "PMA query failures") {
			t.Errorf("%q: exit %d with\n%s%s", args, result.Exit, result.Stdout, result.Stderr)
		}
	}
}

func TestWithoutSA(t *testing.T) {
	f := start(t, sim.FatTree(3, 8))
	own, host := f.subnet.Origin, f.subnet.Nodes[2].Port(1)
	f.set(t, own, "PortCounters.SymbolErrorCounter", 7)
	f.set(t, host, "PortCounters.SymbolErrorCounter", 7)
	saved := testutil.WriteFile(t, "topology", f.RunTool(t, "ibnetdiscover").Stdout)
	f.sm.Stop(t)
	for _, args := range [][]string{
		{"--skip-sl"}, {"--skip-sl", "-G", own.GUID.String()}, {"--skip-sl", "-D", routeTo(host)},
		{"--skip-sl", "--topology", saved, "-G", host.GUID.String()},
	} {
		if result := f.RunCommand(t, "queryerrors", args...); result.Exit != 1 ||
			!strings.Contains(result.Stdout, "[SymbolErrorCounter == 7]") {
			t.Errorf("%q: exit %d with\n%s%s", args, result.Exit, result.Stdout, result.Stderr)
		}
	}
}
