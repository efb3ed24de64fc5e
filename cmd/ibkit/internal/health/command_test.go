package health_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

type output struct {
	Checks []struct {
		Name, Reason string
		Ran          bool
	}
	Findings []struct {
		Kind, Severity, Message, Advice string
		GUID                            ibmad.GUID
		Port                            int
	}
}

// faults returns the kind, GUID and port of each error and warning.
func (o output) faults() (list []string) {
	for _, f := range o.Findings {
		if f.Severity != "note" {
			list = append(list, fmt.Sprint(f.Kind, " ", f.GUID, " ", f.Port))
		}
	}
	return list
}

func (o output) ranWhole(name string) bool {
	for _, check := range o.Checks {
		if check.Name == name {
			return check.Ran && check.Reason == ""
		}
	}
	return false
}

func check(t *testing.T, fabric testutil.Fabric, args ...string) (out output) {
	t.Helper()
	result := fabric.RunCommand(t, "health", append(args, "--json", "--wait", "0")...)
	if err := json.Unmarshal([]byte(result.Stdout), &out); err != nil || result.Exit != min(len(out.faults()), 1) {
		t.Fatalf("%v: %+v", err, result)
	}
	return out
}

func TestCommandLine(t *testing.T) {
	precious := testutil.WriteFile(t, "notes.txt", "keep this")
	for _, c := range []struct {
		args           []string
		exit           int
		stdout, stderr string
	}{
		{[]string{"--demo"}, 1, "warning  firmware: host-011 mlx5_0", ""},
		{[]string{"--demo", "--json"}, 1, `{"kind":"bit-errors","severity":"error","guid":"0x`, ""},
		{[]string{"--topology", testutil.WriteTopology(t, sim.FatTree(8, 8))}, 0, "a topology file has only", ""},
		{[]string{"--topology", precious}, 2, "", "notes.txt"},
		{[]string{"--demo", "--plan", precious}, 2, "", "notes.txt"},
		{[]string{"--demo", "--html", precious}, 2, "checks ran", "exists"},
		{[]string{"fabric.topo"}, 2, "", "--topology fabric.topo"},
	} {
		got := testutil.RunCommand(t, "health", append(c.args, "--wait", "0")...)
		if got.Exit != c.exit || !strings.Contains(got.Stdout, c.stdout) || !strings.Contains(got.Stderr, c.stderr) {
			t.Errorf("%q: %+v", c.args, got)
		}
	}
}

func TestEachEngineOfOpenSM(t *testing.T) {
	tree, torus := sim.FatTree(32, 8), sim.Torus([]int{5, 5}, 1)
	guid := func(subnet *smp.Subnet, name string) ibmad.GUID {
		node, err := subnet.FindNode(name)
		if err != nil {
			t.Fatal(err)
		}
		return node.GUID
	}
	var roots string
	for _, root := range tree.Levels().Roots() {
		roots += root.GUID.String() + "\n"
	}
	layout := fmt.Sprintf("torus 5 5 1\nxp_link %[1]v %v\nyp_link %[1]v %[3]v\n",
		guid(torus, "switch-0-0"), guid(torus, "switch-1-0"), guid(torus, "switch-0-1"))
	for _, c := range []struct {
		engine string
		subnet *smp.Subnet
		args   []string
		loops  bool
	}{
		{"minhop", tree, nil, false},
		{"minhop", tree, []string{"-l", "2"}, false},
		{"ftree", tree, nil, false},
		{"updn", tree, []string{"-a", testutil.WriteFile(t, "roots", roots)}, false},
		{"dnup", tree, nil, false},
		{"dor", sim.FatTree(8, 8), nil, false},
		{"sssp", tree, nil, false},
		{"nue", torus, nil, false},
		{"dfsssp", torus, []string{"-Q"}, false},
		{"lash", torus, []string{"-Q"}, false},
		{"torus-2QoS", torus, []string{"-Q", "--torus_config", testutil.WriteFile(t, "torus.conf", layout)}, false},
		{"minhop", torus, nil, true},
	} {
		t.Run(c.engine, func(t *testing.T) {
			ibsim := testutil.StartIBSim(t, c.subnet)
			ibsim.StartOpenSM(t, append(c.args, "-R", c.engine+",no_fallback")...)
			out := check(t, ibsim.Fabric)
			others := slices.DeleteFunc(out.faults(), func(f string) bool { return c.loops && strings.HasPrefix(f, "credit-loop") })
			if len(others) > 0 || c.loops != (len(out.faults()) > 0) || !out.ranWhole("credit-loop") || !out.ranWhole("counter") {
				t.Errorf("%+v", out)
			}
		})
	}
}

func TestFaultsOnIBSim(t *testing.T) {
	tree := sim.FatTree(16, 8)
	leaf, _ := tree.FindNode("leaf-03")
	host := leaf.Port(2).Peer
	withPartition := testutil.WriteFile(t, "partitions.conf",
		fmt.Sprintf("Default=0x7fff: ALL=full;\nstorage=0x20: %v=full;\n", host.GUID))
	for _, c := range []struct {
		name, console string
		args          []string
		want          string
	}{
		{"a dead switch", fmt.Sprintf("Error %q 100", testutil.NodeID(leaf)), nil, fmt.Sprint("unanswered ", leaf.GUID, " 0")},
		{"a dead host", fmt.Sprintf("Error %q 100", testutil.NodeID(host.Node)), nil, fmt.Sprint("unanswered ", host.Node.GUID, " 0")},
		{"a cable that passes nothing", fmt.Sprintf("Error %q[5] 100", testutil.NodeID(leaf)), nil,
			fmt.Sprint("unanswered ", leaf.GUID, " 5")},
		{"a lost cable", fmt.Sprintf("Unlink %q[5]", testutil.NodeID(leaf)), nil, fmt.Sprint("unreachable ", leaf.GUID, " 5")},
		{
			"a stuck counter", fmt.Sprintf("PerformanceSet %q[5] PortCounters.SymbolErrorCounter=65535", testutil.NodeID(leaf)), nil,
			fmt.Sprint("counter ", leaf.GUID, " 5"),
		},
		{"a partition that OpenSM was not given", "", []string{"--partitions", withPartition},
			fmt.Sprint("partition ", host.Node.GUID, " 1")},
	} {
		t.Run(c.name, func(t *testing.T) {
			ibsim := testutil.StartIBSim(t, tree)
			ibsim.StartOpenSMIn(t, t.TempDir(), "sweep_on_trap FALSE")
			if c.console != "" {
				ibsim.Console(t, "%s", c.console)
			}
			if out := check(t, ibsim.Fabric, c.args...); !slices.Equal(out.faults(), []string{c.want}) {
				t.Errorf("want %s, got %+v", c.want, out)
			}
		})
	}
	t.Run("the partitions that OpenSM was given", func(t *testing.T) {
		ibsim := testutil.StartIBSim(t, tree)
		ibsim.StartOpenSM(t, "-P", withPartition)
		if out := check(t, ibsim.Fabric, "--partitions", withPartition); len(out.faults()) > 0 || !out.ranWhole("partition") {
			t.Errorf("%+v", out)
		}
	})
	t.Run("a manager that has stopped", func(t *testing.T) {
		ibsim := testutil.StartIBSim(t, tree)
		ibsim.StartOpenSM(t).Stop(t)
		if out := check(t, ibsim.Fabric); len(out.faults()) != 1 || out.Findings[0].Kind != "subnet-manager" ||
			!out.ranWhole("unreachable") {
			t.Errorf("%+v", out)
		}
	})
}

// What the browser has made of the page shows whether a description stayed text.
func TestPageInABrowser(t *testing.T) {
	const description = `</title><img src=x><script>document.write(6*7+'!')</script>`
	chromium := testutil.Need(t, "chromium", "chromium")
	subnet := sim.FatTree(8, 8)
	leaf, _ := subnet.FindNode("leaf-02")
	leaf.Description, leaf.Port(1).Peer.Node.Description = description, description
	dir := t.TempDir()
	page := filepath.Join(dir, "report.html")
	topology := testutil.WriteTopology(t, subnet)
	if result := testutil.RunCommand(t, "health", "--topology", topology, "--html", page); result.Exit != 1 {
		t.Fatalf("%+v", result)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + filepath.Join(dir, "profile"), "--dump-dom", "file://" + page,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom := testutil.Run(t, exec.CommandContext(t.Context(), chromium, args...)).Stdout
	for _, want := range []string{
		`<p id="verdict" class="warning">0 errors, 1 warning`, `<a href="#finding-1"`, `<tr id="finding-1"`,
		"&lt;img src=x&gt;", "8 × adapter",
	} {
		if !strings.Contains(dom, want) {
			t.Errorf("no %s in\n%s", want, dom)
		}
	}
	for _, unwanted := range []string{"<img", "<script", "42!", "://"} {
		if strings.Contains(dom, unwanted) {
			t.Errorf("%s in\n%s", unwanted, dom)
		}
	}
}

func TestPartitionsUnderOpenSM(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		file    string
		compare bool
		want    string
	}{
		{"all-limited.conf", false, "are all limited, so none can talk"},
		{"all-limited.conf", true, "are all limited, so none can talk"},
		{"nine-partitions.conf", true, "full at 8 keys on 6 switches"},
	} {
		t.Run(c.file, func(t *testing.T) {
			t.Parallel()
			file, err := filepath.Abs("testdata/" + c.file)
			if err != nil {
				t.Fatal(err)
			}
			ibsim := testutil.StartIBSim(t, sim.FatTree(16, 8))
			ibsim.StartOpenSM(t, "-P", file)
			var args []string
			if c.compare {
				args = []string{"--partitions", file}
			}
			if out := check(t, ibsim.Fabric, args...); len(out.faults()) != 1 || !strings.Contains(out.Findings[0].Message, c.want) {
				t.Errorf("want %q, got %+v", c.want, out)
			}
		})
	}
}

func TestOurOwnLinkIsDown(t *testing.T) {
	t.Parallel()
	tree := sim.FatTree(16, 8)
	ibsim := testutil.StartIBSim(t, tree)
	ibsim.StartOpenSM(t)
	ibsim.Console(t, "Unlink %q[1]", testutil.NodeID(tree.Origin.Node))
	if out := check(t, ibsim.Fabric); len(out.faults()) != 1 ||
		!strings.Contains(out.Findings[0].Message, "our own port has no link") {
		t.Errorf("%+v", out)
	}
}
