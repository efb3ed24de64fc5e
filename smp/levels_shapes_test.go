package smp_test

import (
	"os"
	"slices"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/shapes"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/smp"
)

// A switch with no hosts that wear has left with one cable can be anything, so one
// worn subnet in a hundred may have one switch wrong.
func TestLevelsOfGeneratedSubnets(t *testing.T) {
	t.Parallel()
	const subnets = 540
	var excused []shapes.Spec
	for seed := range uint64(subnets) {
		f := shapes.New(shapes.Draw(seed, shapes.Kinds(), 40, 400))
		levels := f.Subnet.Levels()
		wrong := slices.DeleteFunc(slices.Collect(f.Subnet.Switches()), func(sw *smp.Node) bool {
			isEmpty := !slices.ContainsFunc(slices.Collect(sw.Neighbors()), (*smp.Node).IsHost)
			return levels.Of(sw) == f.Level[sw.GUID] || isEmpty && !f.Kind.IsTree()
		})
		if levels.IsTree != f.Kind.IsTree() || len(wrong) > 1 || len(wrong) > 0 && f.Wear == 0 {
			t.Errorf("%v: tree %v, and these are on the wrong level: %v", f, levels.IsTree, wrong)
		} else if len(wrong) > 0 {
			excused = append(excused, f.Spec)
		}
	}
	if len(excused) > subnets/150 {
		t.Errorf("one switch is on the wrong level in %v", excused)
	}
}

// drawing builds a subnet switch by switch.
type drawing struct{ nodes []*smp.Node }

func (d *drawing) node(kind smp.NodeType, name string, ports ibmad.PortNum) *smp.Node {
	guid := ibmad.GUID(16 * (len(d.nodes) + 1))
	n := smp.NewNode(smp.NodeInfo{Type: kind, NumPorts: ports, NodeGUID: guid, PortGUID: guid})
	n.Description, d.nodes = smp.Description(name), append(d.nodes, n)
	return n
}

func nextPort(sw *smp.Node) *smp.Port {
	for p := range sw.Ports() {
		if p.Num > 0 && p.Peer == nil {
			return p
		}
	}
	return nil
}

// switches adds switches that each have so many hosts, and a cable to each of the others.
func (d *drawing) switches(count, hosts int, others ...*smp.Node) (added []*smp.Node) {
	for range count {
		sw := d.node(smp.Switch, "switch", 64)
		for range hosts {
			host := d.node(smp.CA, "host", 1)
			smp.Connect(host.AddPort(1, host.GUID+1), nextPort(sw))
		}
		for _, other := range others {
			smp.Connect(nextPort(sw), nextPort(other))
		}
		added = append(added, sw)
	}
	return added
}

// pods adds pods of six leaves and four spines, with each spine on each core, and returns the spines.
func (d *drawing) pods(count int, cores []*smp.Node) (spines []*smp.Node) {
	for range count {
		own := d.switches(4, 0, cores...)
		d.switches(6, 12, own...)
		spines = append(spines, own...)
	}
	return spines
}

func levelSizes(l smp.Levels) []int {
	return lists.Map(l.Switches, func(level []*smp.Node) int { return len(level) })
}

func TestLevelsOfOddTrees(t *testing.T) {
	for name, test := range map[string]struct {
		draw func(*drawing)
		want []int
	}{
		"storage switches on the cores": {func(d *drawing) {
			cores := d.switches(4, 0)
			d.pods(3, cores)
			d.switches(2, 16, cores...)
		}, []int{18, 14, 4}},
		"a login switch on two cores": {func(d *drawing) {
			cores := d.switches(4, 0)
			d.pods(3, cores)
			d.switches(1, 3, cores[:2]...)
		}, []int{18, 13, 4}},
		"a login switch on two spines": {func(d *drawing) { d.switches(1, 1, d.pods(3, d.switches(4, 0))[:2]...) }, []int{19, 12, 4}},
		"a switch chained to a leaf": {func(d *drawing) {
			d.switches(1, 2, d.switches(4, 12, d.switches(2, 0)...)[0])
		}, []int{5, 2}},
		"many hosts on the spines": {func(d *drawing) { d.switches(6, 16, d.switches(4, 10)...) }, []int{6, 4}},
		"one leaf far fuller":      {func(d *drawing) { d.switches(1, 50, d.pods(1, nil)...) }, []int{7, 4}},
		"one pod under its cores": {func(d *drawing) {
			for _, spine := range d.pods(1, nil) {
				d.switches(2, 0, spine)
			}
		}, []int{6, 4, 8}},
	} {
		d := new(drawing)
		test.draw(d)
		if levels := smp.NewSubnet(d.nodes).Levels(); !levels.IsTree || !slices.Equal(levelSizes(levels), test.want) {
			t.Errorf("%s: tree %v with levels of %v, want %v", name, levels.IsTree, levelSizes(levels), test.want)
		}
	}
}

// sharedTopology reads a reference file, which may lack some nodes.
func sharedTopology(t *testing.T, name string) *smp.Subnet {
	t.Helper()
	file, err := os.Open(testutil.Shared(t, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	subnet, err := dump.ReadTopology(file)
	if subnet == nil {
		t.Fatal(err)
	}
	return subnet
}

func TestLevelsOfReferenceFiles(t *testing.T) {
	for name, want := range map[string][]int{
		"public/topology/topograph-example.topo":     {31, 9},
		"public/topology/loginoff.topo":              {6, 2},
		"public/topology/superbench.topo":            {5, 2, 1},
		"public/topology-ports/hwloc-avakas.ports":   {16, 9},
		"public/topology-ports/hwloc-plafrim2.ports": {5, 2},
		"public/subnet-lst/ibutils-subnet.lst":       {22, 28, 12},
		"faults/storage-on-cores.topo":               {8, 6, 4},
		"faults/shared-cores.topo":                   {12, 24, 8},
		"faults/dragonfly-plus.topo":                 {24, 24},
	} {
		if levels := sharedTopology(t, name).Levels(); !levels.IsTree || !slices.Equal(levelSizes(levels), want) {
			t.Errorf("%s: tree %v with levels of %v, want %v", name, levels.IsTree, levelSizes(levels), want)
		}
	}
}

func TestByPodKeepsPodsTogether(t *testing.T) {
	f := shapes.New(shapes.Spec{Kind: shapes.FatTree, Hosts: 128, Radix: 8, Names: shapes.RackNames})
	levels := f.Subnet.Levels()
	rows := levels.ByPod()
	if !slices.Equal(lists.Map(rows, func(row []*smp.Node) int { return len(row) }), levelSizes(levels)) {
		t.Fatal(rows)
	}
	for i, leaf := range rows[0] {
		for _, spine := range rows[1][i/4*4:][:4] {
			if !slices.Contains(slices.Collect(leaf.Neighbors()), spine) {
				t.Fatalf("%v stands below %v, which is in another pod", leaf, spine)
			}
		}
	}
}
