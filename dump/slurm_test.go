package dump_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/shapes"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// awkwardSubnet has a host on a spine, hosts on two leaves, and names that Slurm cannot take.
func awkwardSubnet() *smp.Subnet {
	var nodes []*smp.Node
	add := func(t smp.NodeType, name smp.Description) *smp.Node {
		guid := ibmad.GUID(0xa00 + 0x10*len(nodes))
		n := smp.NewNode(smp.NodeInfo{Type: t, NumPorts: 16, NodeGUID: guid, PortGUID: guid, SystemGUID: guid})
		n.Description, nodes = name, append(nodes, n)
		return n
	}
	free := func(n *smp.Node) *smp.Port {
		for p := range n.Ports() {
			if p.Num > 0 && p.Peer == nil {
				return p
			}
		}
		return n.AddPort(1, n.GUID+1)
	}
	spine := add(smp.Switch, "MF0;spine:MQM9700/U1")
	smp.Connect(free(spine), free(add(smp.CA, "ufm mlx5_0")))
	for _, names := range [][]smp.Description{
		{"top of rack, #1", "n9 mlx5_0", "n10 mlx5_0", "n11 mlx5_0", "n13 mlx5_0", "n08.lab HCA-1", "login"},
		{"the other rail", "n9 mlx5_1", "n10 mlx5_1", "n11 mlx5_1", "n13 mlx5_1"},
		{"Quantum Mellanox Technologies", "7 mlx5_0", "8 mlx5_0", "MT4129 ConnectX7 Mellanox Technologies", "a[1-9] mlx5_0"},
		{"spine-hosts", "io1 mlx5_0", "twin mlx5_0", "twin mlx5_0", "x\nSwitchName=y mlx5_0"},
	} {
		leaf := add(smp.Switch, names[0])
		smp.Connect(free(leaf), free(spine))
		for _, name := range names[1:] {
			smp.Connect(free(leaf), free(add(smp.CA, name)))
		}
	}
	return smp.NewSubnet(nodes)
}

func TestSlurmTopology(t *testing.T) {
	var text strings.Builder
	err := dump.WriteSlurmTopology(&text, awkwardSubnet())
	const want = `SwitchName=switch-0000000000000ae0 Nodes=7,8
SwitchName=spine-hosts Nodes=io1
SwitchName=top-of-rack-1 Nodes=login,n08,n9,n[10-11,13]
SwitchName=spine-hosts-2 Nodes=ufm
SwitchName=spine Switches=spine-hosts,spine-hosts-2,switch-0000000000000ae0,top-of-rack-1
`
	if text.String() != want {
		t.Errorf("got\n%swant\n%s", &text, want)
	}
	var leftOut []string
	if partial, ok := errors.AsType[*smp.PartialError](err); ok {
		for _, at := range partial.Nodes {
			leftOut = append(leftOut, strings.Fields(at.Node.Name())[0])
		}
	}
	if got := fmt.Sprint(leftOut); got != "[MT4129 x twin twin a[1-9]]" {
		t.Errorf("left out %s: %v", got, err)
	}
}

func TestSlurmTopologyForSome(t *testing.T) {
	for _, c := range []struct{ hosts, devices, want, err string }{
		{"n10 N9 ufm", "", "SwitchName=top-of-rack-1 Nodes=n9,n10\nSwitchName=spine-hosts Nodes=ufm\n", ""},
		{"", "mlx5_1", "# Left out for their devices: 7,8,io1,login,ufm\nSwitchName=the-other-rail Nodes=n08,n9,n[10-11,13]\n", "twin"},
		{"n9 n20 n21", "", "SwitchName=top-of-rack-1 Nodes=n9\n", "not in the subnet: n[20-21]"},
		{"n9 ufm", "mlx5_1", "SwitchName=the-other-rail Nodes=n9\n", "none of the selected devices"},
		{"n9", "mlx5_7", "", `no host has a device called "mlx5_7"`},
	} {
		var text strings.Builder
		only := dump.SlurmSelection{Hosts: strings.Fields(c.hosts), Devices: strings.Fields(c.devices)}
		err := dump.WriteSlurmTopologyFor(&text, awkwardSubnet(), only)
		got, _, _ := strings.Cut(text.String(), "SwitchName=spine Switches=")
		if got != c.want || (err == nil) != (c.err == "") || !strings.Contains(fmt.Sprint(err), c.err) {
			t.Errorf("%v: got %v and\n%swant %s and\n%s", only, err, got, c.err, c.want)
		}
	}
}

// longNames has a spine with hosts whose name is as long as Slurm allows, and a leaf whose name is longer.
func longNames(*testing.T) *smp.Subnet {
	subnet := awkwardSubnet()
	subnet.Nodes[0].Alias, subnet.Nodes[2].Alias = strings.Repeat("s", 64), strings.Repeat("l", 65)
	return subnet
}

func TestSlurmNamesAreShortEnough(t *testing.T) {
	var text strings.Builder
	_ = dump.WriteSlurmTopology(&text, longNames(t))
	if regexp.MustCompile(`SwitchName=\S{65}`).MatchString(text.String()) || !strings.Contains(text.String(), "s-hosts Nodes=ufm") {
		t.Error(&text)
	}
}

func storageOnCores(*testing.T) *smp.Subnet {
	return shapes.New(shapes.Spec{Kind: shapes.Islands, Hosts: 150}).Subnet
}

func TestSlurmNeedsNoRootAboveCoresWithHosts(t *testing.T) {
	var text strings.Builder
	err := dump.WriteSlurmTopology(&text, storageOnCores(t))
	if err != nil || strings.Count(text.String(), "-hosts Nodes=") < 2 || strings.Contains(text.String(), "root") {
		t.Errorf("%v\n%s", err, &text)
	}
}

func TestSlurmLoadsTheTopology(t *testing.T) {
	published := func(name string) func(*testing.T) *smp.Subnet {
		return func(t *testing.T) *smp.Subnet {
			t.Helper()
			subnet, _ := readTopologyText(topologyFile(t, testutil.Shared(t, "public/"+name)))
			return subnet
		}
	}
	complaint := regexp.MustCompile(`(?i)(warning|error).*\bswitch.*`)
	for name, subnet := range map[string]func(*testing.T) *smp.Subnet{
		"awkward":      func(*testing.T) *smp.Subnet { return awkwardSubnet() },
		"long names":   longNames,
		"storage":      storageOnCores,
		"three levels": func(*testing.T) *smp.Subnet { return sim.FatTree(50, 6, sim.WithAggregationNodes()) },
		"torus":        func(*testing.T) *smp.Subnet { return sim.Torus([]int{3, 4}, 2) },
		"random":       func(*testing.T) *smp.Subnet { return sim.Random(3, 30, 40) },
		"rails":        published("topology/topograph-example.topo"),
		"directors":    published("topology-ports/hwloc-avakas.ports"),
	} {
		t.Run(name, func(t *testing.T) {
			subnet := subnet(t)
			var text strings.Builder
			err := dump.WriteSlurmTopology(&text, subnet)
			hosts, _ := subnet.GroupByHost()
			var nodes []string
			for _, host := range slices.DeleteFunc(hosts, func(h smp.Host) bool { return strings.Contains(h.Name, "[") }) {
				nodes = append(nodes, host.Name)
			}
			log := testutil.LoadInSlurm(t, text.String(), nodes)
			found := complaint.FindAllString(log, -1)
			if found != nil || strings.Count(log, "Switch level:") != strings.Count(text.String(), "\n") {
				t.Errorf("%v\n%s\n%s", err, &text, log)
			}
		})
	}
	t.Run("a bad one", func(t *testing.T) {
		log := testutil.LoadInSlurm(t, "SwitchName=a Nodes=n1\nSwitchName=b Nodes=n1,n2\n", []string{"n1", "n2", "n3"})
		if len(complaint.FindAllString(log, -1)) != 3 {
			t.Errorf("want three complaints in\n%s", log)
		}
	})
}
