package dump_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func readPlanText(text string) (*dump.CablingPlan, error) {
	return dump.ReadCablingPlan(strings.NewReader(text))
}

func TestPlansAsPeopleKeepThem(t *testing.T) {
	const rows = "oak,1,elm,1/2/1\nash,mlx5_0,elm,7\n"
	withHeader := func(header, first, second string) string { return header + "\n" + first + "\n" + second + "\n" }
	for _, text := range []string{
		rows,
		"\ufeff" + replaced(rows, "\n", "\r\n"),
		replaced(rows, ",", ";"),
		replaced(rows, ",", "\t"),
		replaced(rows, ",", " , "),
		replaced(rows, "oak", `"oak"`, "elm,", ` "elm",`, "7", "7.0", ",1,", ",IB Port 1,"),
		"Cables of hall 2, March\n\n,,,\n" + rows + "Rack 2,,,\nelm,8,,\n# elm,9,fir,1\n",
		",oak,1,,elm,1/2/1\n,ash,mlx5_0,,elm,7\nTotal,,2,,,8\n",
		replaced(rows, "elm", "\u200belm\u00a0"),
		"sep=;\nVon;Anschluss;Nach;Anschluss\n" + replaced(rows, ",", ";"),
		"From,From port,To,To port\n" + rows + "From,From port,To,To port\n",
		"A side,port,B side,port\n" + rows,
		"#src_node,src_port,dst_node,dst_port\n" + rows,
		withHeader("Rack,Host,Host port,Length,Switch,Switch port,Notes",
			`R1,oak,1,3,elm,1/2/1,"blue, 19"" rack`+"\nsecond line\"", `R1,ash,mlx5_0,5,elm,7,6" bend`),
		withHeader("Port A;Port B;Device A;Device B", "1;1/2/1;oak;elm", "mlx5_0;7;ash;elm"),
		withHeader("#,Source Rack,Source Name,Source Port,Port Speed,Dest Rack,Dest Name,Dest Port",
			"#1,R1,oak,1,400,R2,elm,1/2/1", "#2,R1,ash,mlx5_0,400,R2,elm,7"),
		withHeader("Rack,U,Name,HCA/Port,Rack,U,Name,Port", "1,2,oak,1,3,4,elm,1/2/1", "1,2,ash,mlx5_0,3,4,elm,7"),
		withHeader("Cable,Server,NIC,Leaf,Port", "1,oak,1,elm,1/2/1", "2,ash,mlx5_0,elm,7"),
		withHeader("id\tSrcDevice\tSrcPort\tDstDevice\tDstPort", "\toak\t1\telm\t1/2/1", "\tash\tmlx5_0\telm\t7"),
		withHeader("StartDevice,StartPort,StartDeviceLocation,EndDevice,EndPort,EndDeviceLocation",
			"oak,1,U3,elm,1/2/1,U41", "ash,mlx5_0,U5,elm,P7,U41"),
		withHeader("CABLE TYPE,NODE1,PORT1,NODE2,PORT2", "DAC,oak,1,elm,1/2/1", "AOC,ash,mlx5_0,elm,7"),
	} {
		plan, err := readPlanText(text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		got := ""
		for _, cable := range plan.Cables {
			got += fmt.Sprint(cable.A, cable.B, " ")
		}
		if want := "oak[1] elm[1/2/1] ash[mlx5_0] elm[7] "; got != want {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func TestPlansThatCannotBeRead(t *testing.T) {
	const first = "oak,1,elm,1\n"
	for text, want := range map[string]string{
		"":                                "it is empty",
		"From,Port,To,Port\n":             "want a row for each cable",
		"oak 1 elm 1\n":                   "want a row for each cable",
		"PK\x03\x04":                      "save it as CSV",
		"0x0002c90000000a00 \"elm\"\n":    "it is a node name map, not a cabling plan",
		"oak,one,elm,1\n" + first:         `line 1: column 2 has "one" for a port`,
		"R1,oak,1,elm,1\n":                "in the first four columns",
		first + "ash,1\n":                 "line 2: column 3 has no name",
		first + "ash,,elm,\n":             `line 2: column 2 has "" for a port`,
		first + "ash,1,elm,5-Jan\n":       "the spreadsheet made a date",
		first + "\nash,x,fir,y\n" + first: `line 3: column 2 has "x"`,
		first + "ash,Port 1,elm,Port x\n": `line 2: column 4 has "Port x"`,
		"side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name\n" +
			"oak,dcim.interface,eth0,elm,dcim.interface,eth1\n": `line 2: column 3 has "eth0"`,
		first + "ash,x,elm,y\n":                 `line 2: column 2 has "x"`,
		first + "ash,1,elm,01/02/2001\n":        "line 2: column 4 has \"01/02/2001\" for a port: the spreadsheet made a date",
		first + "ash,1,elm,2,\"blue\n" + first:  "line 2: a quote is not closed",
		"Host,Port,Panel,Port,Switch,Port\n":    "line 1: cannot tell which two columns hold the ports",
		"Rack,Thing,Port,Rack,Thing,Port\n":     "line 1: cannot tell which two columns hold the nodes' names",
		strings.Repeat("x", 300) + ",1,elm,1\n": "line 1: a name is longer",
	} {
		if plan, err := readPlanText(text); plan != nil || !errors.As(err, new(*dump.Error)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: %v, want %s", text, err, want)
		}
	}
}

// smallPlan is that of smallSubnet, with one cable from both ends.
const smallPlan = `HOST-001,1,leaf-01,1
leaf-01,1/1/2,host-002,mlx5_0
host-003,1,leaf-02,1
host-004,1,leaf-02,2
leaf-01,3,spine-01,1
leaf-01,4,spine-02,1
leaf-02,3,spine-01,2
leaf-02,4,spine-02,2
spine-02,2,Leaf-02,4
`

func smallSubnet(tb testing.TB) (subnet *smp.Subnet, port func(string) *smp.Port) {
	tb.Helper()
	subnet, _ = readTopologyText(`Switch 5 "leaf-01"
[1] "host-001 mlx5_0"
[2] "host-002 mlx5_0"
[3] "spine-01"[1]
[4] "spine-02"[1]
[5] "Mellanox Technologies Aggregation Node"
Switch 5 "leaf-02"
[1] "host-003 mlx5_0"
[2] "host-004 mlx5_0"
[3] "spine-01"[2]
[4] "spine-02"[2]
Switch 4 "spine-01"
Switch 4 "spine-02"
`) // with each cable from one end only
	port = func(text string) *smp.Port {
		p, err := subnet.FindPort(text)
		if err != nil {
			tb.Fatal(err)
		}
		return p
	}
	port("leaf-01").Node.Description = "MF0;leaf-01:MQM9700/U1"
	return subnet, port
}

func unplug(ports ...*smp.Port) {
	for _, p := range ports {
		if peer := p.Peer; peer != nil {
			p.Peer, peer.Peer, p.Info.PhysState, peer.Info.PhysState = nil, nil, smp.PhysPolling, smp.PhysPolling
		}
	}
}

func swapPlugs(a, b *smp.Port) {
	toA, toB := a.Peer, b.Peer
	smp.Connect(a, toB)
	smp.Connect(b, toA)
}

func TestCablingFaults(t *testing.T) {
	type find = func(string) *smp.Port
	for name, c := range map[string]struct {
		change func(port find)
		gone   []string // nodes
		plan   []string // replacements
		want   []string // the start of each line
	}{
		"as planned": {},
		"missing": {change: func(port find) { unplug(port("leaf-02[3]")) },
			want: []string{"missing: leaf-02[3] to spine-01[2]; plug in"}},
		"extra": {change: func(port find) { smp.Connect(port("spine-01[3]"), port("spine-02[4]")) },
			want: []string{"extra: spine-01[3] to spine-02[4]; take"}},
		"miswired": {change: func(port find) { unplug(port("leaf-02[3]")); smp.Connect(port("leaf-02[3]"), port("spine-01[4]")) },
			want: []string{"miswired: leaf-02[3] goes to spine-01[4], not to spine-01[2]; move the plug from spine-01[4] to spine-01[2]"}},
		"hosts swapped": {change: func(port find) { swapPlugs(port("leaf-01[1]"), port("leaf-01[2]")) },
			want: []string{"swapped: host-001[1] goes to leaf-01[2], and host-002[1] to leaf-01[1]; " +
				"swap the plugs in leaf-01[2] and leaf-01[1]"}},
		"uplinks swapped": {change: func(port find) { swapPlugs(port("leaf-02[3]"), port("leaf-02[4]")) },
			want: []string{"swapped: leaf-02[3] goes to spine-02[2], and leaf-02[4] to spine-01[2]; " +
				"swap the plugs in leaf-02[3] and leaf-02[4]"}},
		"in a gone host's port": {gone: []string{"host-001"}, change: func(port find) {
			unplug(port("leaf-01[1]"), port("leaf-01[2]"))
			smp.Connect(port("host-002"), port("leaf-01[1]"))
		},
			want: []string{"miswired: host-002[1] goes to leaf-01[1], not to leaf-01[2]",
				`missing: HOST-001[1] to leaf-01[1]: no node is called "HOST-001"`}},
		"a dead leaf": {gone: []string{"leaf-02", "host-003", "host-004"},
			want: []string{`missing: host-003[1] to leaf-02[1], host-004[1] to leaf-02[2], leaf-02[3] to spine-01[2], ` +
				`and 1 more: no node is called "leaf-02"`}},
		"a typing error": {plan: []string{"spine-01", "spien-01"},
			want: []string{`unknown-name: no node is called "spien-01", and in its place at leaf-01[3] is "spine-01"`}},
		"a leaf and its host have other names": {plan: []string{"leaf-02", "elm", "Leaf-02", "elm", "host-004", "oak"},
			want: []string{`unknown-name: no node is called "elm"`,
				`unknown-name: no node is called "oak", and in its place at leaf-02[2] is "host-004 mlx5_0"`}},
		"a typing error in one row": {plan: []string{"3,spine-01,2", "3,spien-01,2"},
			want: []string{`miswired: leaf-02[3] goes to spine-01[2], not to spien-01[2], ` +
				`and no node is called "spien-01"; correct the name`}},
		"one name for two": {change: func(port find) { port("host-004").Node.Description = "host-003 mlx5_1" },
			plan: []string{"host-004", "host-003"},
			want: []string{`ambiguous-name: "host-003" fits 2 nodes: "host-003 mlx5_0"`}},
		"two such names": {change: func(port find) {
			port("spine-02").Node.Description, port("leaf-02").Node.Description = "spine-01", "leaf-01"
		}, plan: []string{"spine-02", "spine-01", "leaf-02", "leaf-01", "Leaf-02", "leaf-01", "leaf-01", "LEAF-01"},
			want: []string{`ambiguous-name: "LEAF-01" fits 2`, `ambiguous-name: "spine-01" fits 2`}},
		"no port":      {plan: []string{"leaf-02,2", "leaf-02,"}, want: []string{`unknown-port: the plan gives no port of "leaf-02"`}},
		"no such port": {plan: []string{"leaf-02,2", "leaf-02,22"}, want: []string{`unknown-port: "leaf-02" has no port "22"`}},
	} {
		t.Run(name, func(t *testing.T) {
			subnet, port := smallSubnet(t)
			if c.change != nil {
				c.change(port)
			}
			nodes := slices.Clone(subnet.Nodes)
			for _, name := range c.gone {
				gone := port(name).Node
				nodes = slices.DeleteFunc(nodes, func(n *smp.Node) bool { return n == gone })
				unplug(slices.Collect(gone.Ports())...)
			}
			plan, err := readPlanText(replaced(smallPlan, c.plan...))
			if err != nil {
				t.Fatal(err)
			}
			faults, err := plan.Compare(smp.NewSubnet(nodes))
			startsWith := func(f dump.CablingFault, want string) bool { return strings.HasPrefix(f.String(), want) }
			if err != nil || !slices.EqualFunc(faults, c.want, startsWith) {
				t.Errorf("got %q, %v\nwant %q", faults, err, c.want)
			}
		})
	}
}

func TestAPlanWithTwoCablesInAPort(t *testing.T) {
	subnet, _ := smallSubnet(t)
	plan, _ := readPlanText(smallPlan + "spine-01,4,leaf-01,1/1/1\n")
	const want = "line 10: the plan cables leaf-01[1/1/1] to spine-01[4], and on line 1 to HOST-001[1]"
	if _, err := plan.Compare(subnet); fmt.Sprint(err) != want {
		t.Error(err)
	}
	_, noSubnet := plan.Compare(nil)
	_, noPlan := (*dump.CablingPlan)(nil).Compare(subnet)
	if all, _ := new(dump.CablingPlan).Compare(subnet); !errors.Is(noSubnet, smp.ErrNoSubnet) || noPlan == nil || len(all) != 8 {
		t.Error(noSubnet, noPlan, all)
	}
}

func TestAnyTopologyIsAPlan(t *testing.T) {
	const byHand = "Switch 65 \"ELM-leaf\"\n[1] \"oak\"[1]\n[65] \"ash\"[2]\n\n" +
		"Hca 1 \"oak\"\n[1] \"ELM-leaf\"[1]\n\nHca 2 \"ash\"\n[2] \"ELM-leaf\"[65]\n"
	twins := replaced(elmTopology, "ash mlx5_0", "oak mlx5_0")
	for text, subnet := range map[string]string{
		byHand: elmTopology, replaced(elmTopology, "2c9000", "2c9777"): elmTopology,
		topologyFile(t, elmDatabase): elmTopology, twins: twins,
	} {
		plan, err := readPlanText(text)
		if err != nil {
			t.Fatal(err)
		}
		if faults, err := plan.Compare(wholeTopology(t, subnet)); len(plan.Cables) != 2 || faults != nil || err != nil {
			t.Errorf("%v, %v for\n%s", faults, err, text)
		}
	}
}

// Each swap is one fault, and doing as it says mends it.
func TestSwapsAreFoundAndMended(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		subnet := sim.FatTree(24, 6)
		plan := dump.NewCablingPlan(subnet)
		cables := rapid.Permutation(slices.Collect(subnet.Cables())).Draw(t, "cables")
		swaps := rapid.IntRange(0, 5).Draw(t, "swaps")
		for pair := range slices.Chunk(cables[:2*swaps], 2) {
			swapPlugs(pair[0].B, rapid.SampledFrom([]*smp.Port{pair[1].A, pair[1].B}).Draw(t, "end"))
		}
		faults, err := plan.Compare(subnet)
		if err != nil || len(faults) != swaps {
			t.Fatalf("%d swaps give %v, %v", swaps, faults, err)
		}
		for _, fault := range faults {
			one, another, _ := strings.Cut(strings.TrimPrefix(fault.Advice, "swap the plugs in "), " and ")
			a, errA := subnet.FindPort(one)
			b, errB := subnet.FindPort(another)
			if errA != nil || errB != nil {
				t.Fatalf("%v: %v, %v", fault, errA, errB)
			}
			swapPlugs(a, b)
		}
		if left, _ := plan.Compare(subnet); left != nil {
			t.Fatalf("after mending: %v", left)
		}
	})
}

func FuzzReadCablingPlan(f *testing.F) {
	f.Add(smallPlan)
	f.Add("leaf-01,IB1/1,host-001.lab,\n,2,host-002,mlx5_0:1\n,3,N/A,-\ncore,Blade 1_Port 2/3,host-003,ib0\n\nSigned,x,y,z\n")
	f.Add("Rack;Host;Host port;Switch;Switch port\n\"a\nb\";host-001;mlx5_0;leaf-01;1/1/1\n")
	subnet, _ := smallSubnet(f)
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := readPlanText(text)
		if plan != nil {
			var faults []dump.CablingFault
			faults, err = plan.Compare(subnet)
			if strings.ContainsAny(fmt.Sprint(faults), "\x1b\n\r") {
				t.Fatalf("%q", faults)
			}
		}
		if err != nil && !errors.As(err, new(*dump.Error)) {
			t.Fatal(err)
		}
	})
}

func TestPlansTakeTheUsualNamesOfDevices(t *testing.T) {
	for _, device := range []string{"mlx5_10", "HCA-2", "ibp12s0", "mlx5_ib0", "mlx5_bond_0", "hfi1_0"} {
		subnet, port := smallSubnet(t)
		port("host-002").Node.Description = smp.Description("host-002 " + device)
		plan, err := readPlanText(replaced(smallPlan, "mlx5_0", device))
		if err != nil {
			t.Fatal(err)
		}
		if faults, err := plan.Compare(subnet); err != nil || len(faults) > 0 {
			t.Errorf("%s: %v, %v", device, faults, err)
		}
	}
}
