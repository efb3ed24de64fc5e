package smp_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestHostAndDeviceNames(t *testing.T) {
	for description, want := range map[smp.Description]string{
		"oak mlx5_0":                "oak|mlx5_0|oak|false",
		" oak.lab.example  HCA-2 ":  "oak|HCA-2|oak|false",
		"oak ibp1s0f0":              "oak|ibp1s0f0|oak|false",
		"oak":                       "oak||oak|false",
		"MT12 HCA-1":                "MT12|HCA-1|MT12|false",
		"10.0.0.7 qib0":             "10.0.0.7|qib0|10.0.0.7|false",
		"oak HCA-1 (storage)":       "oak|HCA-1|oak|false",
		"HCA-1 fir":                 "fir|HCA-1|fir|false",
		"mlx5_0 yew.lab":            "yew|mlx5_0|yew|false",
		"db01 S 192.168.10.1 HCA-1": "db01|HCA-1|db01|false",
		"box_mlx5_0":                "box|mlx5_0|box|false",
		"lime:mlx5_0":               "lime|mlx5_0|lime|false",
		"teak/ibp59s0":              "teak|ibp59s0|teak|false",
		"bay  MT4119 ConnectX5":     "bay||bay|false",
		"0 HCA-1":                   "||0 HCA-1|true",
		"HCA-1 localhost":           "||HCA-1 localhost|false",
		"Windows Host":              "||Windows Host|false",
		"MF0;gw1:SX6036G/GW":        "||gw1/GW|false",
		"ConnectX-6":                "||ConnectX-6|true",
		"hca-1":                     "||hca-1|true",
		"the spare in rack 7":       "||the spare in rack 7|false",
		"MT4123 ConnectX6   Mellanox Technologies": "||MT4123 ConnectX6   Mellanox Technologies|true",
		"MT4131 ConnectX8 NVIDIA":                  "||MT4131 ConnectX8 NVIDIA|true",
		"QLogic Infiniband HCA":                    "||QLogic Infiniband HCA|true",
		"localhost.localdomain HCA-1":              "||localhost.localdomain HCA-1|true",
		" mlx5_0":                                  "||mlx5_0|true",
		"":                                         "||0x0000000000000007|true",
	} {
		n := smp.NewNode(smp.NodeInfo{Type: smp.CA, NodeGUID: 7})
		n.Description = description
		if got := fmt.Sprintf("%s|%s|%s|%v", n.HostName(), n.DeviceName(), n.ShortName(), n.HasFactoryDescription()); got != want {
			t.Errorf("%q: got %s, want %s", description, got, want)
		}
		n.Alias = "elm HCA-3"
		if n.HostName() != "elm" || n.DeviceName() != "HCA-3" {
			t.Errorf("%q with an alias: %q, %q", description, n.HostName(), n.DeviceName())
		}
	}
}

func TestShortNamesOfSwitches(t *testing.T) {
	for description, want := range map[smp.Description]string{
		"MF0;leaf-01:MQM9700/U1": "leaf-01", "MF0;core:MCS8500/L01/U1": "core/L01", "MF0;big:Q3400/U2": "big/U2",
		"MF0;:MQM9700/U1": "MF0;:MQM9700/U1", "top of rack": "top of rack",
	} {
		n := smp.NewNode(smp.NodeInfo{Type: smp.Switch})
		n.Description = description
		if n.ShortName() != want || n.HostName() != "" {
			t.Errorf("%q: got %q and host %q, want %q", description, n.ShortName(), n.HostName(), want)
		}
	}
}

func TestPortLabels(t *testing.T) {
	for _, c := range []struct {
		device  uint16
		ports   ibmad.PortNum
		labels  map[ibmad.PortNum]string
		refused []string
	}{
		{0xd2f2, 65, map[ibmad.PortNum]string{0: "0", 1: "1/1/1", 2: "1/1/2", 3: "1/2/1", 64: "1/32/2", 65: "65"},
			[]string{"", "66", "-1", "1/66", "2/3", "2/1/1", "1/0/1", "1/33/1", "1/1/3", "1/1/1/1", "1/2/2001", "1//1"}},
		{0xd2f2, 129, map[ibmad.PortNum]string{1: "1/1/1/1", 2: "1/1/1/2", 3: "1/1/2/1", 128: "1/32/2/2", 129: "129"},
			[]string{"1/1/1/3", "1/1/1/1/1"}},
		{0xd2f0, 41, map[ibmad.PortNum]string{3: "3"}, []string{"1/2/1"}},
	} {
		n := smp.NewNode(smp.NodeInfo{Type: smp.Switch, DeviceID: c.device, NumPorts: c.ports})
		for p := range n.Ports() {
			if num, ok := n.PortNumber(p.Label()); !ok || num != p.Num || c.labels[p.Num] != "" && p.Label() != c.labels[p.Num] {
				t.Errorf("port %d of %d is %q, which is port %d, %v", p.Num, c.ports, p.Label(), num, ok)
			}
		}
		for _, label := range c.refused {
			if num, ok := n.PortNumber(label); ok {
				t.Errorf("%q is port %d of %d", label, num, c.ports)
			}
		}
	}
}

func TestLabelsOfConsoles(t *testing.T) {
	for _, c := range []struct {
		device uint16
		ports  ibmad.PortNum
		want   map[string]ibmad.PortNum
	}{
		{0xcf08, 36, map[string]ibmad.PortNum{"1/5": 5, "1/36": 36, "1/37": 0, "2/1": 0, "1/5/1": 0}},
		{0xd2f0, 81, map[string]ibmad.PortNum{"1/5": 9, "1/5/1": 9, "1/5/2": 10, "1/41": 0}},
		{0xd2f2, 65, map[string]ibmad.PortNum{"1/2": 2, "1/5": 5, "5/1": 9, "32/2": 64, "33/1": 0}},
		{0xd2f4, 145, map[string]ibmad.PortNum{"1/5": 5, "72/2": 144}},
	} {
		n := smp.NewNode(smp.NodeInfo{Type: smp.Switch, DeviceID: c.device, NumPorts: c.ports})
		for label, want := range c.want {
			if got, ok := n.PortNumber(label); got != want || ok != (want != 0) {
				t.Errorf("%s of %d ports is %d, %v; want %d", label, c.ports, got, ok, want)
			}
		}
	}
}

func TestHostsAndRails(t *testing.T) {
	subnet := sim.FatTree(8, 8, sim.WithAggregationNodes())
	adapters := slices.Collect(subnet.Adapters())
	if len(adapters) != 8 {
		t.Fatalf("adapters: %v", adapters)
	}
	for i, name := range []smp.Description{
		"gpu10 mlx5_10", "gpu9 mlx5_10", "ubuntu mlx5_0", "MT4129 ConnectX7 Mellanox Technologies",
		"gpu10 mlx5_2", "gpu9 mlx5_2", "ubuntu mlx5_0", "login",
	} {
		subnet.PortByLID(ibmad.LID(i + 1)).Node.Description = name
	}
	hosts, unnamed := subnet.GroupByHost()
	if got, want := fmt.Sprint(hosts, unnamed),
		"[{gpu9 [gpu9 mlx5_2 gpu9 mlx5_10]} {gpu10 [gpu10 mlx5_2 gpu10 mlx5_10]} {login [login]}] "+
			"[MT4129 ConnectX7 Mellanox Technologies ubuntu mlx5_0 ubuntu mlx5_0]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got, want := fmt.Sprint(subnet.Rails()),
		"[{mlx5_2 [gpu9 mlx5_2 gpu10 mlx5_2] [leaf-02]} {mlx5_10 [gpu9 mlx5_10 gpu10 mlx5_10] [leaf-01]}]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestCables(t *testing.T) {
	subnet := sim.FatTree(6, 8, sim.WithAggregationNodes())
	leaf := subnet.PortByLID(6).Peer.Node
	smp.Connect(leaf.Port(3), leaf.Port(4))
	seen := map[*smp.Port]int{}
	for cable := range subnet.Cables() {
		seen[cable.A]++
		seen[cable.B]++
		if cable.A.Peer != cable.B || cable.B.Node.Type != smp.Switch {
			t.Errorf("%v is no cable, or has its ends the wrong way round", cable)
		}
	}
	for p := range subnet.Ports() {
		isCable := p.Peer != nil && !p.Node.IsAggregationNode() && !p.Peer.Node.IsAggregationNode()
		if seen[p] > 1 || (seen[p] == 1) != isCable {
			t.Errorf("%v is in %d cables", p, seen[p])
		}
	}
	slow := smp.Link{Width: smp.Width1x, Speed: smp.EDR}
	host := subnet.PortByLID(1)
	host.Peer.SetLink(slow)
	if got := (smp.Cable{A: host, B: host.Peer}).Link(); got != slow {
		t.Errorf("link %v, want %v", got, slow)
	}
}

func TestStructureOfNothing(t *testing.T) {
	empty := &smp.Subnet{}
	hosts, unnamed := empty.GroupByHost()
	got := fmt.Sprint(hosts, unnamed, empty.Rails(), slices.Collect(empty.Cables()), smp.Cable{}, smp.Cable{}.Link().Gbps())
	if got != "[] [] [] [] none to none 0" {
		t.Error(got)
	}
	_, portErr := (*smp.Subnet)(nil).FindPort("a")
	_, nodeErr := smp.NewFinder(nil).Node("a")
	if !errors.Is(portErr, smp.ErrNoSubnet) || !errors.Is(nodeErr, smp.ErrNoSubnet) || new(smp.Finder).Nodes("a") != nil {
		t.Error(portErr, nodeErr)
	}
}
