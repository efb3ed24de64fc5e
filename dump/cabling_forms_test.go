package dump_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/smp"
)

// plannedSubnet has the hosts oak and elm, with mlx5_0 on leaf-a and mlx5_1 on leaf-b.
func plannedSubnet(t *testing.T, replacements ...string) *smp.Subnet {
	t.Helper()
	text, err := os.ReadFile("testdata/plans/planned.topo")
	if err != nil {
		t.Fatal(err)
	}
	return wholeTopology(t, replaced(string(text), replacements...))
}

func review(t *testing.T, text string, subnet *smp.Subnet) *dump.CablingReview {
	t.Helper()
	plan, err := readPlanText(text)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	review, err := plan.Review(subnet)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return review
}

const numberedPlan = "oak,1,leaf-a,1\nelm,1,leaf-a,2\noak,2,leaf-b,1\nelm,2,leaf-b,2\nleaf-a,21,leaf-b,21\n"

// Each form passes the subnet that it describes, and finds two plugs swapped.
func TestFormsOfPlans(t *testing.T) {
	const devices = "oak,mlx5_0,leaf-a,1\nelm,mlx5_0,leaf-a,2\noak,mlx5_1,leaf-b,1\nelm,mlx5_1,leaf-b,2\nleaf-a,21,leaf-b,21\n"
	type form struct {
		plan   string
		subnet []string // replacements
	}
	forms := map[string]form{
		"NetBox's export": {plan: "ID,Label,Device A,Termination A,Device B,Termination B,Status,Type\n7,," +
			strings.TrimSuffix(replaced(devices, "\n", ",Connected,AOC\n7,,"), "7,,")},
		"NDT with more columns": {plan: "rack #,U height,#Fields:StartDevice,StartPort,EndDevice,EndPort,LinkType\n,," +
			replaced(devices, "oak,", "OAK,OAK ", "elm,", "elm.lab,elm ", "\n", ",Data\n,,")},
		"a director": {replaced(devices, "leaf-a,21", "core,Blade 16_Port 2/21",
			"leaf-a,", "core,Blade 16_Port 2/", "leaf-b,", "core,Blade 3_Port 1/"),
			[]string{"leaf-a:MQM8700/U1", "core:MCS8500/L16/U2", "leaf-b:MQM8700/U1", "core:MCS8500/L03/U1"}},
		"domains":             {plan: replaced(devices, "oak", "oak.lab.example", "leaf-b", "leaf-b.mgmt.example")},
		"domains and numbers": {plan: replaced(numberedPlan, "oak", "oak.lab.example")},
		"ports of devices":    {plan: replaced(devices, "mlx5_0", "mlx5_0/1", "mlx5_1", "mlx5_1:1")},
		"interfaces":          {plan: replaced(devices, "mlx5_", "ib", "leaf-a,21", "leaf-a,ib21")},
		"OFED's names":        {devices, []string{"mlx5_0", "HCA-1", "mlx5_1", "HCA-2"}},
		"device first":        {devices, []string{"oak mlx5_0", "mlx5_0 oak"}},
		"numbers with a gap":  {numberedPlan, []string{"mlx5_1", "mlx5_4"}},
		"numbers of devices":  {replaced(numberedPlan, "k,2", "k,5", "m,2", "m,5"), []string{"mlx5_1", "mlx5_4"}},
		"numbers and udev":    {numberedPlan, []string{"mlx5_0", "ibp9s0", "mlx5_1", "ibp10s0"}},
		"no port of a host": {replaced(devices, "oak,mlx5_0", "oak,", "oak,mlx5_1", "ash,-",
			"leaf-a,21,leaf-b,21", "leaf-a,21,leaf-b,21\nleaf-a,3,,"),
			[]string{"oak mlx5_1", "ash mlx5_1"}},
		"spare ports": {plan: devices + "N/A,N/A,leaf-a,3\n-,-,leaf-a,4\nleaf-b,5,spare,\nleaf-b,6,#N/A,1\n"},
		"merged cells": {plan: "Switch,Port,Host,HCA\nleaf-a,1,oak,1\n,2,elm,1\n,3,,1\n,21,leaf-b,21\n,,,\n" +
			"leaf-b,3,,\n,1,oak,2\n,2,elm,2\n"},
		"a footer": {plan: devices + "\nCables,5\nApproved by,A. Name,Date,2026-03-01\nPage 1 of 1\n"},
	}
	files, _ := filepath.Glob("testdata/plans/*.csv")
	for _, file := range files {
		forms[file] = form{plan: topologyFile(t, file)}
	}
	for name, f := range forms {
		t.Run(name, func(t *testing.T) {
			subnet := plannedSubnet(t, f.subnet...)
			if got := review(t, f.plan, subnet); got.Faults != nil || got.LeftOut != nil {
				t.Errorf("%v for\n%s", got, f.plan)
			}
			swapPlugs(subnet.PortByLID(12).Peer, subnet.PortByLID(14).Peer)
			if got := review(t, f.plan, subnet).Faults; len(got) != 1 || got[0].Kind != dump.CablesSwapped {
				t.Errorf("after a swap: %v", got)
			}
		})
	}
}

func TestPlansOfHostsThatLackAdapters(t *testing.T) {
	for _, c := range []struct {
		plan, second string
		gone         []string
		want         string
	}{
		{numberedPlan, "mlx5_1", []string{"oak mlx5_0"}, `oak[1] to leaf-a[1]: no node is called "oak mlx5_0"`},
		{numberedPlan, "mlx5_1", []string{"oak mlx5_1"}, `oak[2] to leaf-b[1]: no node is called "oak mlx5_1"`},
		{numberedPlan, "mlx5_4", []string{"oak mlx5_0"}, `oak[1] to leaf-a[1]: no node is called "oak mlx5_0"`},
		{topologyFile(t, "testdata/plans/plan-ndt.csv"), "mlx5_1", []string{"oak mlx5_0", "oak mlx5_1"},
			`oak[mlx5_0] to leaf-a[1], oak[mlx5_1] to leaf-b[1]: no node is called "oak"`},
	} {
		subnet := plannedSubnet(t, "mlx5_1", c.second)
		nodes := slices.DeleteFunc(slices.Clone(subnet.Nodes), func(n *smp.Node) bool {
			if !slices.Contains(c.gone, n.Name()) {
				return false
			}
			unplug(n.Port(1))
			return true
		})
		if got := review(t, c.plan, smp.NewSubnet(nodes)).Faults; len(got) != 1 || got[0].Message != c.want {
			t.Errorf("without %q: got %v, want %s", c.gone, got, c.want)
		}
	}
}

func TestAPlanForOnePod(t *testing.T) {
	const hosts = "host-001,1,leaf-01,1\nhost-002,1,leaf-01,2\n"
	subnet, _ := smallSubnet(t)
	for plan, want := range map[string]string{
		hosts + "leaf-01,3,spine-01,1\nleaf-01,4,spine-02,1\n": `[extra: leaf-02[3] to spine-01[2], ` +
			`leaf-02[4] to spine-02[2]: the plan has no "leaf-02"; ` +
			"add that switch's cables to the plan, or take them out] " +
			"left out 2 cables that touch no node of the plan, such as host-003 mlx5_0[1] to leaf-02[1]",
		smallPlan: "[] ",
	} {
		if got := review(t, plan, subnet); fmt.Sprint(got.Faults, " ", got.Caveat()) != want {
			t.Errorf("got  %v %s\nwant %s", got.Faults, got.Caveat(), want)
		}
	}
}
