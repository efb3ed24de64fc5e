package dump_test

import (
	"encoding/xml"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// renderedText returns each line of text that Graphviz puts into a subnet's picture.
func renderedText(t *testing.T, subnet *smp.Subnet) (texts []string) {
	t.Helper()
	cmd := exec.Command(testutil.Need(t, "dot", "graphviz"), "-Tsvg")
	cmd.Stdin = strings.NewReader(subnetText(dump.WriteDOT, subnet))
	result := testutil.Run(t, cmd)
	if result.Exit != 0 || strings.Contains(result.Stderr, "Error") {
		t.Fatalf("dot: %s", result.Stderr)
	}
	for _, element := range regexp.MustCompile(`<text .*</text>`).FindAllString(result.Stdout, -1) {
		var text string
		if err := xml.Unmarshal([]byte(element), &text); err != nil {
			t.Fatal(err)
		}
		texts = append(texts, strings.ReplaceAll(text, "\u00a0", " "))
	}
	return texts
}

// drawnLevels returns the first word of the names on each level, from the leaves up.
func drawnLevels(subnet *smp.Subnet) string {
	var levels []string
	for _, level := range strings.Split(subnetText(dump.WriteDOT, subnet), "rank=same")[1:] {
		var words []string
		for _, name := range regexp.MustCompile(`\bn\d+ \[label="([a-z]+)`).FindAllStringSubmatch(level, -1) {
			words = append(words, name[1])
		}
		levels = append(levels, strings.Join(slices.Compact(words), "+"))
	}
	return strings.Join(levels, " ")
}

func TestDOTLevels(t *testing.T) {
	hostOnSpine := editedSubnet{sim.FatTree(20, 8)}
	hostOnSpine.pull("host-001", 1)
	hostOnSpine.pull("spine-01", 1)
	smp.Connect(hostOnSpine.port("host-001", 1), hostOnSpine.port("spine-01", 1))

	emptyLeaf := editedSubnet{sim.FatTree(7, 4)}
	emptyLeaf.pull("host-007", 1)
	emptyLeaf.Nodes = slices.Delete(emptyLeaf.Nodes, 6, 7)

	for name, c := range map[string]struct {
		subnet *smp.Subnet
		want   string
	}{
		"two levels":        {sim.FatTree(1024, 64), "leaf spine"},
		"three levels":      {sim.FatTree(1024, 16), "leaf spine core"},
		"host on a spine":   {hostOnSpine.Subnet, "leaf spine"},
		"leaf with no host": {emptyLeaf.Subnet, "leaf spine"},
		"torus":             {sim.Torus([]int{3, 3}, 2), "switch"},
		"nothing":           {smp.NewSubnet(nil), ""},
	} {
		if got := drawnLevels(c.subnet); got != c.want {
			t.Errorf("%s: levels %q, want %q", name, got, c.want)
		}
	}
}

func TestDOTText(t *testing.T) {
	thousand := editedSubnet{sim.FatTree(1024, 64)}
	thousand.setLink("host-040", 1, smp.Width1x, smp.HDR)
	thousand.setLink("leaf-03", 33, smp.Width4x, smp.EDR)
	looseEnd := sim.Torus([]int{3, 3}, 2)
	editedSubnet{looseEnd}.port("switch-0-0", 5).Peer = nil
	looseEnd.Nodes = looseEnd.Nodes[1:]
	allDegraded := editedSubnet{sim.FatTree(1, 4)}
	allDegraded.setLink("host-001", 1, smp.Width4x, smp.EDR)

	for name, c := range map[string]struct {
		subnet *smp.Subnet
		lines  int
		want   []string
	}{
		// Through a file, which does not say what the ports support.
		"a thousand hosts": {wholeTopology(t, subnetText(dump.WriteTopology, thousand.Subnet)), 2 + 2*32 + 16 + 2, []string{
			"48 switches, 1024 hosts, 2 slow links", "leaf-32", "32 hosts",
			"port 8: 1xHDR to host-040 mlx5_0[1]", "port 33: 4xEDR to spine-01[5]",
		}},
		"below what both ends support": {allDegraded.Subnet, 5, []string{"port 1: 4xEDR to host-001 mlx5_0[1]"}},
		"loose end":                    {looseEnd, 2 + 2*9 + 1, []string{"port 5: unknown node", "1 host"}},
		"no switch": {wholeTopology(t, "Hca 1 \"a\"\n[1] \"r\"[1]\nRt 1 \"r\"\n[1] \"a\"[1]\n"), 4,
			[]string{"a", "r", "0 switches, 1 host, 1 router, 0 slow links"}},
		"shared name": {wholeTopology(t, "Switch 1 \"a\" # same\n[1] \"b\"[1]\nSwitch 1 \"b\" # same\n[1] \"a\"[1]\n"), 6,
			[]string{"same", "0x0000000000200001"}},
		"aggregation node": {wholeTopology(t, replaced(elmTopology,
			"[2]", "[1]", "ash mlx5_0", "Ash Aggregation Node", "FDR10", "NDR", "devid=", "#devid=")), 4,
			[]string{"1 host", "1 switch, 1 host, 1 aggregation node, 0 slow links"}},
	} {
		got := renderedText(t, c.subnet)
		if len(got) != c.lines || slices.ContainsFunc(c.want, func(line string) bool { return !slices.Contains(got, line) }) {
			t.Errorf("%s: got %d lines, %q; want %d with %q", name, len(got), got, c.lines, c.want)
		}
	}
}

func TestDOTKeepsNamesText(t *testing.T) {
	subnet := sim.Random(1, len(hostilePieces), 4)
	switches := slices.Collect(subnet.Switches())
	for i, n := range switches {
		n.Description = smp.Description("a" + hostilePieces[i] + `z\`)
	}
	got := renderedText(t, subnet)
	for _, n := range switches {
		if !slices.Contains(got, n.Name()) {
			t.Errorf("%q is not among %q", n.Name(), got)
		}
	}
}
