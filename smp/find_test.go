package smp_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestFindPort(t *testing.T) {
	subnet := sim.FatTree(4, 4)
	host, leaf := subnet.PortByLID(1), subnet.PortByLID(5)
	subnet.PortByLID(3).Node.Description = "twin mlx5_0"
	subnet.PortByLID(4).Node.Description = "twin mlx5_1"
	subnet.PortByLID(6).Node.Description = "rack[2]"
	for text, want := range map[string]string{
		"1": "host-001 mlx5_0[1]", "0x1": "host-001 mlx5_0[1]", "host-001": "host-001 mlx5_0[1]", host.String(): "host-001 mlx5_0[1]",
		host.GUID.String(): "host-001 mlx5_0[1]", host.Node.GUID.String(): "host-001 mlx5_0[1]",
		"leaf-01": "leaf-01[0]", "leaf-01[3]": "leaf-01[3]", "5[3]": "leaf-01[3]", leaf.GUID.String() + "[3]": "leaf-01[3]",
		"rack[2]": "rack[2][0]", "rack[2][1]": "rack[2][1]", "twin mlx5_1": "twin mlx5_1[1]",
		"twin": "stands for 2 ports", "twin[1]": "stands for 2 ports",
		"leaf-01[9]": "is not the", "leaf-01[259]": "is not the", "leaf-01[3": "is not the",
		"host": "is not the", "[1]": "is not the", "": "is not the",
	} {
		port, err := subnet.FindPort(text)
		if got := fmt.Sprint(port); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want %s", text, port, err, want)
		}
	}
}

func TestFindByShortNames(t *testing.T) {
	subnet := sim.FatTree(4, 16, sim.WithPlanes(2))
	leaf := subnet.PortByLID(1).Peer.Node
	leaf.Description, leaf.DeviceID = "MF0;Elm:MQM9700/U1", 0xd2f2
	subnet.PortByLID(2).Node.Description = "oak.lab  HCA-1"
	subnet.PortByLID(3).Node.Description = "OAK HCA-1"
	subnet.PortByLID(4).Node.Alias = "attic"
	for _, finder := range []struct {
		port func(string) (*smp.Port, error)
		node func(string) (*smp.Node, error)
	}{{subnet.FindPort, subnet.FindNode}, {smp.NewFinder(subnet).Port, smp.NewFinder(subnet).Node}} {
		for text, want := range map[string]*smp.Port{
			"Elm": leaf.Port(0), "elm[1/2/1]": leaf.Port(3), "mf0;elm:mqm9700/u1[3]": leaf.Port(3), "elm[1/19/1]": nil,
			"HOST-001": subnet.PortByLID(1), "host-001[2]": subnet.PortByLID(1).Node.Port(2),
			"oak": subnet.PortByLID(2), "oak.lab hca-1": subnet.PortByLID(2), "oak HCA-1": subnet.PortByLID(2),
			"OAK": subnet.PortByLID(3), "Oak": nil,
			"attic": subnet.PortByLID(4), "host-004 mlx5_0": subnet.PortByLID(4), "4": subnet.PortByLID(4), " ": nil,
			leaf.GUID.String(): leaf.Port(0),
		} {
			if got, err := finder.port(text); got != want || (err == nil) != (want != nil) {
				t.Errorf("port %q: got %v, %v; want %v", text, got, err, want)
			}
			if got, err := finder.node(text); !strings.Contains(text, "[") &&
				(want == nil && err == nil || want != nil && got != want.Node) {
				t.Errorf("node %q: got %v, %v", text, got, err)
			}
		}
	}
}

func TestADuplicateGUIDFindsNoOne(t *testing.T) {
	nodes := slices.Collect(sim.FatTree(4, 4).Hosts())
	nodes[1].GUID = nodes[0].GUID
	if n, err := smp.NewSubnet(nodes).FindNode(nodes[0].GUID.String()); err == nil ||
		!strings.Contains(err.Error(), "stands for 2 nodes") {
		t.Error(n, err)
	}
}
