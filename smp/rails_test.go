package smp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// cabled builds hosts on leaves. Each line has a list of hosts, and then DEVICE:LEAF for
// each adapter, with a plus between the leaves of an adapter's ports. A star in place of
// the plus makes the ports planes of one. Each host has the same port on all its leaves.
func cabled(tb testing.TB, plan string) *smp.Subnet {
	tb.Helper()
	r := rack{leaves: map[string]*smp.Node{}}
	for line := range strings.Lines(strings.TrimSpace(plan)) {
		fields := strings.Fields(line)
		hosts, err := smp.ParseHostList(fields[0])
		if err != nil {
			tb.Fatal(err)
		}
		for _, host := range hosts {
			r.position++
			for _, field := range fields[1:] {
				device, where, _ := strings.Cut(field, ":")
				r.addAdapter(host+" "+device, where)
			}
		}
	}
	return smp.NewSubnet(r.nodes)
}

type rack struct {
	nodes    []*smp.Node
	leaves   map[string]*smp.Node
	position ibmad.PortNum // of the current host
}

func (r *rack) add(kind smp.NodeType, ports int, name string) *smp.Node {
	n := smp.NewNode(smp.NodeInfo{Type: kind, NodeGUID: ibmad.GUID(len(r.nodes)+1) << 8, NumPorts: ibmad.PortNum(ports)})
	n.Description, r.nodes = smp.Description(name), append(r.nodes, n)
	return n
}

func (r *rack) addAdapter(name, where string) {
	leaves := strings.FieldsFunc(where, func(r rune) bool { return r == '+' || r == '*' })
	adapter := r.add(smp.CA, len(leaves), name)
	for i, leaf := range leaves {
		if leaf == "-" {
			continue
		}
		if r.leaves[leaf] == nil {
			r.leaves[leaf] = r.add(smp.Switch, 250, leaf)
		}
		guid, at := adapter.GUID, r.position
		if strings.Contains(where, "+") {
			guid += ibmad.GUID(i)
		}
		for r.leaves[leaf].Port(at).Peer != nil {
			at += 30
		}
		smp.Connect(adapter.AddPort(ibmad.PortNum(i+1), guid), r.leaves[leaf].Port(at))
	}
}

func TestRailNumbers(t *testing.T) {
	const unit = "gpu[1-4] mlx5_0:A mlx5_1:B mlx5_4:C mlx5_5:D\n"
	for _, c := range []struct{ name, plan, want string }{ // want has the rails of the host x
		{"other names in another rack", unit + "x HCA-1:E HCA-2:F HCA-5:G HCA-6:H", "0123 of 4"},
		{"udev's names in another rack", unit + "x ibp1s0:E ibp2s0:F ibp9s0:G ibp10s0:H", "0123 of 4"},
		{"another order on the same leaves", unit + "x,y ibp1s0:D ibp2s0:C ibp3s0:B ibp4s0:A", "3210 of 4"},
		{"a lost adapter", unit + "x mlx5_0:A mlx5_4:C mlx5_5:D", "023 of 4"},
		{"a lost adapter, the rest renumbered", unit + "x mlx5_0:A mlx5_1:C mlx5_2:D", "023 of 4"},
		{"a lost leaf", unit + "x,y HCA-1:E HCA-2:F HCA-6:H", "013 of 4"},
		{"crossed cables", unit + "x mlx5_0:A mlx5_1:B mlx5_4:D mlx5_5:C", "0132 of 4"},
		{"two adapters on one leaf", unit + "x mlx5_0:B mlx5_1:B mlx5_4:C mlx5_5:D", "0123 of 4"},
		{"a login host", unit + "x mlx5_0:C", "2 of 4"},
		{"a storage adapter", unit + "x,y mlx5_0:A mlx5_1:B mlx5_2:S mlx5_4:C mlx5_5:D", "01234 of 5"},
		{"all on one leaf", "x,y,z mlx5_0:A mlx5_1:A mlx5_2:A", "012 of 3"},
		{"two ports on two leaves", "x,y,z mlx4_0:A+B", "01 of 2"},
		{"planes", "w,y,z mlx5_0:A*B mlx5_1:C*D\nx mlx5_0:A*B mlx5_1:-*D", "001 of 2"},
		{"no rails", "n[1-4] mlx5_0:A\nm[1-2] qib0:B\nx mlx5_2:C", "0 of 1"},
	} {
		subnet, got := cabled(t, c.plan), ""
		numbers := subnet.RailNumbers()
		hosts, _ := subnet.FindHosts([]string{"x"})
		for _, adapter := range hosts[0].Adapters {
			for p := range adapter.Ports() {
				got += fmt.Sprint(numbers[p])
			}
		}
		if got += fmt.Sprint(" of ", len(subnet.Rails())); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestHomeLeaves(t *testing.T) {
	const unit = "gpu[1-3] mlx5_0:A mlx5_1:B\n"
	for _, c := range []struct{ name, plan, devices, want string }{ // want is the leaf of gpu4
		{"whole", unit + "gpu4 mlx5_0:A mlx5_1:B", "", "A"},
		{"no first adapter", unit + "gpu4 mlx5_1:B", "", "A"},
		{"most have no first adapter", unit + "gpu[4-9] mlx5_1:B", "", "A"},
		{"renumbered", unit + "gpu4 mlx5_0:B", "", "A"},
		{"crossed", unit + "gpu4 mlx5_0:B mlx5_1:A", "", "A"},
		{"beside storage servers", "io[1-3] mlx5_0:A mlx5_1:B\ngpu4 mlx5_0:B", "", "B"},
		{"beside a host on two leaves", "gpu1 mlx5_0:A mlx5_1:B\ngpu[2-4] mlx5_0:B mlx5_1:B", "", "B"},
		{"a device", unit + "gpu4 mlx5_0:A mlx5_1:B", "HCA-2", "B"},
		{"a device that it lacks", unit + "gpu4 mlx5_0:A", "mlx5_1", "B"},
		{"a device whose leaf is lost", unit + "gpu[4-6] mlx5_1:D", "mlx5_0", "D"},
		{"other devices", unit + "gpu4 qib0:C", "mlx5_0", "none"},
	} {
		if got := cabled(t, c.plan).HomeLeaves(strings.Fields(c.devices)...)["gpu4"]; got.Name() != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}
