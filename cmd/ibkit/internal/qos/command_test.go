package qos_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

var storageConf = filepath.Join(testutil.Root(), "deploy", "storage.conf")

// save returns the flag that keeps a run's old state out of the source tree.
func save(t *testing.T) string {
	t.Helper()
	return "--save=" + filepath.Join(t.TempDir(), "before.json")
}

func TestDemo(t *testing.T) {
	conf := func(text string) string { return testutil.WriteFile(t, "opensm.conf", text) }
	dropsSL1 := conf("qos_sl2vl 0,15,2,3,4,5,6,7,0,1,2,3,4,5,6,7")
	const drops7 = "qos_sl2vl 0,1,2,3,4,5,6,15,0,1,2,3,4,5,6,7\n"
	dropsSL7, onSL7 := conf(drops7), conf("qos-ulps\ndefault : 0\nrds : 7\nend-qos-ulps\n")
	for _, c := range []struct {
		args           []string
		exit           int
		stdout, stderr string
	}{
		{[]string{storageConf}, 1, "75%", "nothing was written"},
		{[]string{storageConf, "--write"}, 0, "Written: high limit on", "subnet manager may write its own tables back"},
		{[]string{conf("qos_vlarb_high 0:0\nqos_vlarb_low 0:4,1:4,2:4,3:4,4:4,5:4,6:4,7:4")}, 0, "Nothing to change", ""},
		{[]string{dropsSL1}, 1, "UNSAFE", ""},
		{[]string{dropsSL1, "--write"}, 2, "Written: nothing", "drops SL 1"},
		{[]string{dropsSL1, "--write", "--allow", "starved"}, 2, "Written: nothing", "--allow dropped"},
		{[]string{dropsSL1, "--write", "--allow", "dropped"}, 0, "SL2VL on", "the old state is saved"},
		{[]string{dropsSL7, "--write"}, 2, "drops SL 7 (working today)", "--sls 0-3"},
		{[]string{dropsSL7, "--write", "--sls", "0-3"}, 0, "SL2VL on", ""},
		{[]string{"--undo", storageConf}, 2, "", "storage.conf: not a whole saved QoS state"},
		{[]string{"--undo", storageConf, "--sls", "0"}, 2, "", "--sls has no meaning"},
		{[]string{dropsSL1, "--write", "--force"}, 0, "SL2VL on", ""},
		{[]string{dropsSL1, "--write", "--sls", "0,2-3"}, 0, "Safe with SLs 0,2,3 in use", ""},
		{[]string{dropsSL1, "--sls", "16"}, 2, "", "not an SL"},
		{[]string{conf("\nqos_vlarb_low 0:256")}, 2, "", "opensm.conf:2: qos_vlarb_low"},
		{[]string{"testdata/classes.txt"}, 2, "", "a topology"},
		{[]string{dropsSL7, "--sls", "0", "--policy", onSL7}, 1, "drops SL 7 (in use)", ""},
		{[]string{dropsSL7, "--sls", "0", "--partitions", conf("a=0x1, sl=7 : ALL;")}, 1, "drops SL 7 (in use)", ""},
		{[]string{conf(drops7 + "qos_policy_file " + onSL7), "--sls", "0", "--write"}, 2, "drops SL 7 (in use)", "--allow dropped"},
		{[]string{conf(drops7 + "qos_policy_file missing.conf"), "--sls", "0", "--write"}, 0, "SL2VL on", "left out"},
		{[]string{dropsSL7, "--policy", "missing.conf"}, 2, "", "missing.conf"},
		{[]string{dropsSL7, "--topology", "testdata/classes.txt", "--sls", "0", "--policy", onSL7},
			1, "drops SL 7 (in use)", "taken to have 8 VLs"},
		{[]string{dropsSL7, "--topology", "testdata/classes.txt", "--write"}, 2, "", "takes no --write"},
		{nil, 2, "", "name one opensm.conf"},
	} {
		got := testutil.RunCommand(t, "qos", append(c.args, "--demo", save(t))...)
		if got.Exit != c.exit || !strings.Contains(got.Stdout, c.stdout) || !strings.Contains(got.Stderr, c.stderr) {
			t.Errorf("%q: %+v", c.args, got)
		}
	}
}

// output is what the tests look at in the JSON.
type output struct {
	InUse      string `json:"sls_in_use"`
	Hazards    []struct{ Kind string }
	Changes    []struct{ Parts []string }
	Written    []struct{ Parts []string }
	NotWritten []struct{ Parts []string } `json:"not_written"`
}

func decode(t *testing.T, result testutil.Result) (out output) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &out); err != nil {
		t.Fatalf("%v: %+v", err, result)
	}
	return out
}

func TestJSONFromStandardInput(t *testing.T) {
	cmd := testutil.Command(t, "qos", "--demo", "--json", "--write", save(t), "-")
	cmd.Stdin = strings.NewReader("qos_high_limit 1")
	result := testutil.Run(t, cmd)
	if out := decode(t, result); result.Exit != 0 || len(out.Changes) == 0 || len(out.Written) != len(out.Changes) {
		t.Errorf("%+v", result)
	}
}

// tables returns what smpquery shows of each port's tables, and of the fields
// of its PortInfo that must stay as they are.
func tables(t *testing.T, fabric testutil.Fabric) map[string]string {
	t.Helper()
	kept := regexp.MustCompile(`(?m)^(Lid|SMLid|LMC|LinkState|PhysLinkState|OperVLs|VLHighLimit|Link\w+Active|HoqLife):.*$`)
	all := map[string]string{}
	for p := range fabric.Discover(t).Ports() {
		route, _ := p.Address().Route()
		for _, query := range []string{"sl2vl", "vlarb", "portinfo"} {
			result := fabric.RunTool(t, "smpquery", "-D", query, route.String(), fmt.Sprint(p.Num))
			if result.Exit != 0 || result.Stdout == "" {
				t.Fatalf("smpquery %s of %v: %+v", query, p, result)
			}
			if query == "portinfo" {
				result.Stdout = strings.Join(kept.FindAllString(result.Stdout, -1), "\n")
			}
			all[fmt.Sprint(query, " of ", p)] = result.Stdout
		}
	}
	return all
}

const eachClassItsOwn = `qos TRUE
qos_max_vls 4
qos_vlarb_high 0:32, 1:0x40;2:010 9:16,
qos_vlarb_low '0:8,1:16,2:128,3:255,4:4,1:7,13:9,7:1,6:200' # one too many
qos_sl2vl 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
qos_ca_vlarb_high 0:192,1:192
qos_ca_sl2vl (null)
qos_sw0_vlarb_low 0:1,5:2
qos_sw0_sl2vl 0,7,6,5
qos_swe_vlarb_low 0:1,1:2,2:3,3:4,4:5,5:6,6:7,7:8
qos_swe_sl2vl 0,0,1,1,2,2,3,3,4,4,5,5,6,6,7,7
qos_rtr_vlarb_high 3:33
qos_rtr_sl2vl 0,3,3,3,15,9
`

func TestSameTablesAsOpenSM(t *testing.T) {
	withLimits, err := os.ReadFile("../../../../qos/testdata/opensm.conf")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ vls, conf string }{
		"8 VLs":       {"max_op_vls 4\n", eachClassItsOwn},
		"2 VLs":       {"max_op_vls 2\n", eachClassItsOwn},
		"defaults":    {"max_op_vls 3\n", "qos TRUE\n"},
		"high limits": {"", string(withLimits)},
	} {
		t.Run(name, func(t *testing.T) {
			theirs, ours := testutil.StartIBSimFile(t, "testdata/classes.txt"), testutil.StartIBSimFile(t, "testdata/classes.txt")
			// OpenSM's first sweep fits the tables before it has lowered the ports' VLs.
			theirs.StartOpenSMIn(t, t.TempDir(), c.vls).Stop(t)
			theirs.StartOpenSMIn(t, t.TempDir(), c.vls+c.conf, "-Q")
			ours.StartOpenSMIn(t, t.TempDir(), c.vls)
			relay, conf := ours.Relay(t, 0), testutil.WriteFile(t, "opensm.conf", c.vls+c.conf)

			dry := relay.RunCommand(t, "qos", conf)
			if sets := relay.Traffic().Sets; dry.Exit != 1 || sets != 0 {
				t.Errorf("a dry run sent %d Sets: %+v", sets, dry)
			}
			writeTwice(t, relay, conf, name == "high limits")
			got, want := tables(t, ours.Fabric), tables(t, theirs.Fabric)
			if len(want) != 3*15 {
				t.Errorf("%d answers from 15 ports", len(want))
			}
			for query := range want {
				if got[query] != want[query] {
					t.Errorf("%s:\n%s\nOpenSM gives\n%s", query, got[query], want[query])
				}
			}
		})
	}
}

// writeTwice checks that only the first run writes tables. ibsim forgets the high
// limit, so if the file has limits, each run tries them and reports them not taken.
func writeTwice(t *testing.T, relay *testutil.Relay, conf string, limits bool) {
	t.Helper()
	for _, first := range []bool{true, false} {
		result := relay.RunCommand(t, "qos", conf, "--write", save(t), "--sls", "0", "--json")
		out := decode(t, result)
		if (result.Exit == 2) != limits || strings.Contains(result.Stderr, "high limit: not taken") != limits {
			t.Fatalf("%d: %s", result.Exit, result.Stderr)
		}
		for _, change := range out.NotWritten {
			if fmt.Sprint(change.Parts) != "[high_limit]" {
				t.Errorf("not written: %v", change.Parts)
			}
		}
		if sets := relay.Traffic().Sets - len(out.NotWritten); (sets > 0) != first || (len(out.Written) > 0) != first {
			t.Errorf("first run %v: %d table Sets to %d ports", first, sets, len(out.Written))
		}
	}
}

func TestLASHKeepsItsSLsApart(t *testing.T) {
	ibsim := testutil.StartIBSim(t, sim.Torus([]int{5, 5}, 1))
	ibsim.StartOpenSM(t, "-R", "lash", "-Q")
	relay := ibsim.Relay(t, 0)
	result := relay.RunCommand(t, "qos", "--write", "--json", testutil.WriteFile(t, "opensm.conf", "qos_sl2vl 0,1,1"))
	out := decode(t, result)
	if result.Exit != 2 || !strings.HasPrefix(out.InUse, "0-") || out.InUse == "0-15" ||
		fmt.Sprint(out.Hazards) != "[{merged}]" || relay.Traffic().Sets > 0 {
		t.Errorf("exit %d, SLs %s, %v: %s", result.Exit, out.InUse, out.Hazards, result.Stderr)
	}
}

// ibsim cuts the SA's tables, so the paths of more than 64 ports are sampled.
func TestASampleOfThePathsIsNotTakenForAll(t *testing.T) {
	for engine, want := range map[string]string{"lash": "0-15", "minhop": "0"} {
		ibsim := testutil.StartIBSim(t, sim.Torus([]int{5, 5}, 2))
		ibsim.StartOpenSM(t, "-R", engine, "-Q")
		result := ibsim.RunCommand(t, "qos", "--json", testutil.WriteFile(t, "opensm.conf", "qos_sl2vl 0,1,2,3,4,5,6,15"))
		if out := decode(t, result); out.InUse != want || len(out.Hazards) == 0 || !strings.Contains(result.Stderr, "only a sample") {
			t.Errorf("%s: SLs %s, %v: %s", engine, out.InUse, out.Hazards, result.Stderr)
		}
	}
}

func TestTorus2QoSOwnsItsTables(t *testing.T) {
	torus := sim.Torus([]int{5, 5}, 1)
	guid := func(name string) string {
		for sw := range torus.Switches() {
			if sw.Name() == name {
				return sw.GUID.String()
			}
		}
		return "no " + name
	}
	layout := fmt.Sprintf("torus 5 5 1\nxp_link %[1]s %s\nyp_link %[1]s %[3]s\n",
		guid("switch-0-0"), guid("switch-1-0"), guid("switch-0-1"))
	ibsim := testutil.StartIBSim(t, torus)
	ibsim.StartOpenSM(t, "-Q", "-R", "torus-2QoS,no_fallback", "--torus_config", testutil.WriteFile(t, "torus.conf", layout))
	result := ibsim.RunCommand(t, "qos", "--write", "--sls", "0", testutil.WriteFile(t, "opensm.conf", "qos TRUE"))
	if result.Exit != 2 || !strings.Contains(result.Stdout, "a routing engine owns") ||
		!strings.Contains(result.Stdout, "Written: nothing") {
		t.Errorf("%+v", result)
	}
}

func TestWithoutAnSAEverySLIsInUse(t *testing.T) {
	subnet := sim.FatTree(2, 4)
	for p := range subnet.EndPorts() {
		p.Info.LID = 0
	}
	ibsim := testutil.StartIBSim(t, smp.NewSubnet(subnet.Nodes))
	conf := testutil.WriteFile(t, "opensm.conf", "qos_sl2vl 0,1,2,3,4,5,6,7,0,1,2,3,4,5,6,15")
	result := ibsim.RunCommand(t, "qos", "--write", "--json", conf)
	if out := decode(t, result); result.Exit != 2 || out.InUse != "0-15" || len(out.Written) > 0 ||
		!strings.Contains(result.Stderr, "--sls") {
		t.Errorf("%+v", result)
	}
	if result := ibsim.RunCommand(t, "qos", "--write", save(t), "--sls", "0", conf); result.Exit != 0 {
		t.Errorf("%+v", result)
	}
}

// The SA gives a path in one partition only, so SL 3 is in use and not seen.
func TestAPartitionsSLIsNotStarved(t *testing.T) {
	tree := sim.FatTree(8, 8)
	hosts := slices.Collect(tree.Hosts())
	members := fmt.Sprintf("%v=full,%v=full", hosts[3].Port(1).GUID, hosts[6].Port(1).GUID)
	partitions := fmt.Sprintf("Default=0x7fff,ipoib: ALL=full;\ncompute=0x0010,sl=1: %[1]s;\nstorage=0x0020,sl=3: %[1]s;\n", members)
	ibsim := testutil.StartIBSim(t, tree)
	ibsim.StartOpenSM(t, "-Q", "-P", testutil.WriteFile(t, "partitions.conf", partitions))
	relay := ibsim.Relay(t, 0)
	conf := testutil.WriteFile(t, "opensm.conf", "qos TRUE\nqos_vlarb_high 0:4\nqos_vlarb_low 0:4,1:4\n")
	result := relay.RunCommand(t, "qos", "--write", save(t), conf)
	if result.Exit != 2 || !strings.Contains(result.Stdout, "starves SLs 2-7") ||
		!strings.Contains(result.Stderr, "give --sls 0") || relay.Traffic().Sets > 0 {
		t.Errorf("%+v", result)
	}
}

func TestTablesThatAlreadyDropAnSLInUse(t *testing.T) {
	const options = "qos_swe_sl2vl 15,1,2,3,4,5,6,7,0,1,2,3,4,5,6,7\n"
	ibsim := testutil.StartIBSim(t, sim.FatTree(8, 8))
	ibsim.StartOpenSMIn(t, t.TempDir(), options, "-Q")
	conf := testutil.WriteFile(t, "opensm.conf", "qos TRUE\n"+options)
	for _, args := range [][]string{{conf}, {conf, "--sls", "0"}} {
		if got := ibsim.RunCommand(t, "qos", args...); got.Exit != 1 || !strings.Contains(got.Stdout, "drops SL 0") {
			t.Errorf("%v: %+v", args[1:], got)
		}
	}
}

// Going back merges SLs that the first run had parted, and needs no --allow.
func TestUndo(t *testing.T) {
	ibsim := testutil.StartIBSimFile(t, "testdata/classes.txt")
	ibsim.StartOpenSMIn(t, t.TempDir(), "qos TRUE\nqos_sl2vl 0,0,0,15\n", "-Q")
	before, saved := tables(t, ibsim.Fabric), filepath.Join(t.TempDir(), "before.json")
	defaults := testutil.WriteFile(t, "opensm.conf", "qos TRUE")
	if result := ibsim.RunCommand(t, "qos", "--write", "--sls", "0-3", "--save", saved, defaults); result.Exit != 0 {
		t.Fatalf("%+v", result)
	}
	if maps.Equal(tables(t, ibsim.Fabric), before) {
		t.Fatal("the first run changed nothing")
	}
	if result := ibsim.RunCommand(t, "qos", "--write", "--undo", saved, save(t)); result.Exit != 0 {
		t.Fatalf("%+v", result)
	}
	if !maps.Equal(tables(t, ibsim.Fabric), before) {
		t.Error("the tables are not those from before")
	}
}
