package qos_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// plain gives each of 8 VLs two SLs and the same weight. Nothing is found in it.
const plain = `qos TRUE
qos_sl2vl 0,1,2,3,4,5,6,7,0,1,2,3,4,5,6,7
qos_vlarb_high 0:0
qos_vlarb_low 0:4,1:4,2:4,3:4,4:4,5:4,6:4,7:4
`

// stateOf returns a subnet in which every port with a cable, and every port 0,
// has the tables that a file gives to hosts.
func stateOf(tb testing.TB, subnet *smp.Subnet, conf string, vls smp.VLCount) *qos.State {
	tb.Helper()
	state, tables := &qos.State{Subnet: subnet, Ports: map[*smp.Port]*qos.Tables{}}, build(tb, conf, portInfo(vls, 8))
	for p := range subnet.Ports() {
		if p.Peer != nil || p.Num == 0 {
			own := *tables
			state.Ports[p] = &own
		}
	}
	return state
}

func newPlan(tb testing.TB, state *qos.State, conf string, inUse qos.SLSet) *qos.Plan {
	tb.Helper()
	plan, err := qos.NewPlan(state, readConfig(tb, conf), inUse, qos.WithNoOtherSLs())
	if err != nil {
		tb.Fatal(err)
	}
	return plan
}

// brief returns the kind, the SLs, the number of ports and the options of each finding.
func brief(findings []qos.Finding) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%s [%v] %d %v", f.Kind, f.SLs, len(f.Ports), f.Sources))
	}
	return strings.Join(lines, "\n")
}

// The subnet has 2 host ports, 1 port 0 and 2 external ports.
func TestFindings(t *testing.T) {
	for _, c := range []struct {
		name, conf string
		vls        smp.VLCount
		want       string
	}{
		{"none", plain + "qos_policy_file /etc/policy\nqos_sw2sw_sl2vl (null)", smp.VLs8, ""},
		{"off", plain + "qos FALSE", smp.VLs8, "disabled [] 0 [qos at line 5]"},
		{"off by its case", plain + "qos true", smp.VLs8, "disabled [] 0 [qos at line 5]"},
		{"off by default", strings.TrimPrefix(plain, "qos TRUE"), smp.VLs8, "disabled [] 0 [default qos]"},
		{"hca", plain + "qos_hca_high_limit 1", smp.VLs8, "misnamed [] 0 [qos_hca_high_limit at line 5]"},
		{"misspelt", plain + "qos_vlarb_hi 1:1", smp.VLs8, "unknown [] 0 [qos_vlarb_hi at line 5]"},
		{"short list", plain + "qos_sl2vl 0,1", smp.VLs8, "short-list [] 0 [qos_sl2vl at line 5]"},
		{
			"no weight", plain + "qos_swe_vlarb_low 0:1,1:1,2:1,3:1,4:1,5:1\nqos_vlarb_high 6:1", smp.VLs8,
			"starved [7,15] 2 [qos_sl2vl at line 2 qos_vlarb_high at line 6 qos_swe_vlarb_low at line 5]",
		},
		{
			"weight past the capacity", plain + "qos_ca_vlarb_low 0:1,0:1,1:1,2:1,3:1,4:1,5:1,6:1,7:1", smp.VLs8,
			"starved [7,15] 2 [qos_sl2vl at line 2 qos_vlarb_high at line 3 qos_ca_vlarb_low at line 5]\n" +
				"past-capacity [] 2 [qos_ca_vlarb_low at line 5]",
		},
		{
			"few VLs", plain, smp.VLs4,
			"merged [0-15] 5 [qos_sl2vl at line 2]\nfolded [] 5 [qos_vlarb_low at line 4]",
		},
		{
			"defaults", "qos TRUE", smp.VLs8,
			"merged [0-6,8-14] 5 [default qos_sl2vl]\npast-capacity [] 5 [default qos_vlarb_low]",
		},
		{
			"port 0 gets the external ports' mapping too", plain + "qos_swe_sl2vl 0,8,0,0,0,0,0,0,0,0,0,0,0,0,0,0", smp.VLs8,
			"merged [0-15] 3 [qos_swe_sl2vl at line 5]",
		},
		{
			"no limit", plain + "qos_vlarb_high 0:1,1:1\nqos_ca_high_limit 255", smp.VLs8,
			"preempted [2-7,10-15] 2 [qos_ca_high_limit at line 6]",
		},
		{"max VLs", plain + "qos_ca_max_vls 7", smp.VLs8, "past-max-vls [7,15] 2 [qos_ca_max_vls at line 5 qos_sl2vl at line 2]"},
	} {
		plan := newPlan(t, stateOf(t, sim.FatTree(2, 4), plain, c.vls), c.conf, qos.SLs(0))
		if got := brief(plan.Warnings); got != c.want {
			t.Errorf("%s:\n%s\nwant\n%s", c.name, got, c.want)
		}
	}
}

func TestAValueChangedInGoHasNoLine(t *testing.T) {
	config := readConfig(t, plain)
	config.Settings[qos.Host].Low[7].Weight = 0
	plan, err := qos.NewPlan(stateOf(t, sim.FatTree(2, 4), plain, smp.VLs8), config, qos.SLs(0))
	if want := "starved [7,15] 2 [qos_sl2vl at line 2 qos_vlarb_high at line 3 qos_ca_vlarb_low]"; err != nil ||
		brief(plan.Warnings) != want {
		t.Errorf("%s, %v", brief(plan.Warnings), err)
	}
}

func kinds(findings []qos.Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, fmt.Sprintf("%s[%v]", f.Kind, f.SLs))
	}
	return strings.Join(slices.Compact(all), " ")
}

func TestHazards(t *testing.T) {
	const (
		drop1    = "qos_ca_sl2vl 0,15,2,3,4,5,6,7,0,1,2,3,4,5,6,7\n"
		merge12  = "qos_swe_sl2vl 0,1,1,3,4,5,6,7,0,1,2,3,4,5,6,7\n"
		starve7  = "qos_ca_vlarb_low 0:4,1:4,2:4,3:4,4:4,5:4,6:4\n"
		strict0  = "qos_ca_high_limit 255\nqos_ca_vlarb_high 0:4\n"
		newLimit = "qos_high_limit 3\n"
	)
	for _, c := range []struct {
		name, today, change string
		inUse               qos.SLSet
		want                string
	}{
		{"drop", "", drop1, qos.SLs(0, 1), "dropped[1]"},
		{"drop an idle SL", "", drop1, qos.SLs(0, 2), ""},
		{"drop with SLs unknown", "", drop1, 0, "dropped[1]"},
		{"dropped already", drop1, drop1 + newLimit, qos.SLs(0, 1), ""},
		{"starve", "", starve7, qos.SLs(0, 7), "starved[7]"},
		{"starve an idle SL", "", starve7, qos.SLs(0), ""},
		{"starved already", starve7, starve7 + newLimit, qos.SLs(7), ""},
		{"starve where no table was ever set", "qos_vlarb_low 0:0\n", starve7, qos.SLs(7), "starved[7]"},
		{"starve by priority", "", strict0, qos.SLs(0, 1), "preempted[1]"},
		{"priority for an idle SL", "", strict0, qos.SLs(1, 2), ""},
		{"merge", "", merge12, qos.SLs(0, 1, 2), "merged[1,2]"},
		{"merge with an idle SL", "", merge12, qos.SLs(0, 1), ""},
		{"together already", "", newLimit, qos.SLs(0, 8), ""},
		{"swap", "", "qos_sl2vl 1,0,2,3,4,5,6,7,1,0,2,3,4,5,6,7", qos.AllSLs, ""},
	} {
		plan := newPlan(t, stateOf(t, sim.FatTree(2, 4), plain+c.today, smp.VLs8), plain+c.change, c.inUse)
		if got := kinds(plan.Hazards); got != c.want || len(plan.Changes) == 0 {
			t.Errorf("%s: %q in %d changes, want %q", c.name, got, len(plan.Changes), c.want)
		}
	}
}

// One odd table is enough, wherever it is, even if all the others are the new one.
func TestTablesThatDifferByInputPort(t *testing.T) {
	subnet := sim.FatTree(4, 8)
	out := slices.Collect(subnet.Switches())[0].Port(2)
	for in := range 9 {
		state := stateOf(t, subnet, plain, smp.VLs8)
		tables := state.Ports[out]
		tables.SL2VL = slices.Repeat(tables.SL2VL, 9)
		tables.SL2VL[in][5] = 0
		want := "routed[]"
		if ibmad.PortNum(in) == out.Num {
			want = "" // no path turns back, and this is the last table that a run writes
		}
		if plan := newPlan(t, state, plain, qos.SLs(0)); kinds(plan.Hazards) != want || len(plan.Changes) != 1 {
			t.Errorf("input %d: %v, %v", in, plan.Hazards, plan.Changes)
		}
	}
}

func TestNewPlanRefuses(t *testing.T) {
	subnet := sim.FatTree(2, 4)
	for want, spoil := range map[string]func(*qos.State, *qos.Config){
		"settings for router ports": func(_ *qos.State, c *qos.Config) { c.Settings[qos.Router].SL2VL[0] = 99 },
		"port 1: OperationalVLs":    func(s *qos.State, _ *qos.Config) { s.Ports[subnet.Origin].VLs = 0 },
		"2 SL2VL tables":            func(s *qos.State, _ *qos.Config) { s.Ports[subnet.Origin].SL2VL = make([]qos.Mapping, 2) },
		"no subnet":                 func(s *qos.State, _ *qos.Config) { s.Subnet = nil },
	} {
		state, config := stateOf(t, subnet, plain, smp.VLs8), readConfig(t, plain)
		spoil(state, config)
		if _, err := qos.NewPlan(state, config, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func samplePlan(t *testing.T, subnet *smp.Subnet) *qos.Plan {
	t.Helper()
	state := stateOf(t, subnet, plain, smp.VLs8)
	state.Ports[subnet.Nodes[1].Port(1)] = build(t, plain, portInfo(smp.VLs2, 8))
	state.Ports[subnet.Nodes[2].Port(1)] = nil
	plan, err := qos.NewPlan(state, readFile(t, "testdata/opensm.conf"), qos.SLs(0, 1), qos.WithNoOtherSLs())
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestPrintedPlan(t *testing.T) {
	want, err := os.ReadFile("testdata/plan.txt")
	got := samplePlan(t, sim.FatTree(8, 8)).String()
	if err != nil || got != string(want) {
		t.Errorf("%v:\n%s", err, got)
	}
	if large := samplePlan(t, sim.FatTree(8192, 32)).String(); strings.Count(large, "\n") != strings.Count(got, "\n") {
		t.Errorf("the plan for 8,192 hosts has another length:\n%s", large)
	}
}

func TestPortsThatGetTheSameChangeArePrintedOnce(t *testing.T) {
	subnet := sim.FatTree(8, 8)
	state := stateOf(t, subnet, plain, smp.VLs8)
	state.Ports[subnet.Origin].HighLimit = 9
	plan := newPlan(t, state, plain+"qos_high_limit 254\nqos_vlarb_high 0:1", qos.SLs(0))
	text := plan.String()
	for _, want := range []string{
		"35 ports with 8 VLs: change high limit and high table\n", "(2 different values) -> 254", "<0.1%",
	} {
		if !strings.Contains(text, want) || strings.Count(text, "->") != 2 {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	if got := plan.Changes[0].String(); got != "host-001 mlx5_0[1]: high limit and high table" {
		t.Error(got)
	}
}

func TestNamesStayText(t *testing.T) {
	subnet := sim.FatTree(8, 8)
	subnet.Nodes[0].Description = "a\x1b[2J\nSafe"
	if text := samplePlan(t, subnet).String(); !strings.Contains(text, "a [2J Safe[1]") || strings.Contains(text, "\x1b") {
		t.Error(text)
	}
}

func TestPlanAsJSON(t *testing.T) {
	text, err := json.Marshal(samplePlan(t, sim.FatTree(8, 8)))
	for _, want := range []string{
		`"parts":["high_limit","vlarb_high","vlarb_low","sl2vl"]`, `"class":"swe"`, `"vlarb_high":"0:192,1:192"`,
		`"shares":[0.5,0.5,0,`, `"sls_in_use":"0,1"`, `"hazards":[{"kind":"merged"`, `"unread":[{"node":"host-`,
		`{"option":"qos_swe_sl2vl","file":"testdata/opensm.conf","line":10}`,
	} {
		if err != nil || !strings.Contains(string(text), want) {
			t.Errorf("no %s: %v", want, err)
		}
	}
}
