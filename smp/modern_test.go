package smp_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestIsAggregationNode(t *testing.T) {
	const quantum2, connectX7, named = 0xd2f2, 0x1021, "Mellanox Technologies Aggregation Node"
	for _, c := range []struct {
		name        string
		at          ibmad.PortNum
		device      uint16
		system      ibmad.GUID
		description smp.Description
		want        bool
	}{
		{"by its own ID", 65, 0xcf09, 0, "", true},
		{"by the switch's ID and system", 65, quantum2, 7, "", true},
		{"by name, in a file with no IDs", 65, 0, 0, named, true},
		{"a host on the last port", 65, connectX7, 8, "node1 mlx5_0", false},
		{"a host that takes the name", 65, connectX7, 8, named, false},
		{"the name on another port", 3, 0, 0, named, false},
		{"a simulator that gives all one ID", 65, quantum2, 8, "node1", false},
	} {
		sw := smp.NewNode(smp.NodeInfo{Type: smp.Switch, NumPorts: 65, DeviceID: quantum2, SystemGUID: 7})
		node := smp.NewNode(smp.NodeInfo{Type: smp.CA, NumPorts: 1, DeviceID: c.device, SystemGUID: c.system})
		node.Description = c.description
		smp.Connect(sw.Port(c.at), node.AddPort(1, 1))
		if node.IsAggregationNode() != c.want || sw.IsAggregationNode() {
			t.Errorf("%s: got %v", c.name, !c.want)
		}
	}
}

func TestPlanesAreNoDuplicates(t *testing.T) {
	client := ibmad.NewClient(sim.New(sim.FatTree(4, 16, sim.WithPlanes(4))).Attach())
	defer client.Close()
	subnet, err := smp.Discover(t.Context(), client)
	if err != nil {
		t.Fatal(err)
	}
	host := subnet.Nodes[len(subnet.Nodes)-1]
	for num := range ibmad.PortNum(4) {
		plane := host.Port(num + 1)
		if plane.FirstPlane() != host.Port(1) || subnet.PortByLID(plane.LID()) != host.Port(1) {
			t.Errorf("%v: LID %d is of %v", plane, plane.LID(), subnet.PortByLID(plane.LID()))
		}
		if err := smp.Verify(t.Context(), client, smp.ByLID(plane.LID()), plane); err != nil {
			t.Error(err)
		}
	}
	host.Port(3).Info.LID = 999
	if err := smp.NewSubnet(subnet.Nodes).Conflicts(); !errors.Is(err, smp.ErrDuplicateGUID) {
		t.Errorf("one GUID with two LIDs: %v", err)
	}
}

func TestRoutesAdaptively(t *testing.T) {
	id := new(smp.AdaptiveRoutingInfo).AttributeID()
	for _, c := range []struct {
		name   string
		quirks sim.Quirks
		vendor uint32
		hook   func(sim.Request) sim.Fault
		want   bool
		err    error
	}{
		{name: "off", vendor: 0x2c9},
		{name: "on", quirks: sim.AdaptiveRouting, vendor: 0x2c9, want: true},
		{name: "on, from a file with no vendor", quirks: sim.AdaptiveRouting, want: true},
		{name: "another vendor is not asked", quirks: sim.AdaptiveRouting, vendor: 0x1175},
		{name: "refused", quirks: sim.AdaptiveRouting, vendor: 0x2c9,
			hook: func(sim.Request) sim.Fault { return sim.Fault{Status: ibmad.StatusUnsupportedAttribute} }},
		{name: "ignored", vendor: 0x2c9, hook: func(r sim.Request) sim.Fault { return sim.Fault{Drop: r.Attribute == id} }},
		{name: "dead", vendor: 0x2c9, hook: func(sim.Request) sim.Fault { return sim.Fault{Drop: true} }, err: ibmad.ErrTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			fabric := sim.New(sim.FatTree(2, 4))
			fabric.SetQuirks(c.quirks)
			if c.hook != nil {
				fabric.Intercept(c.hook)
			}
			client := ibmad.NewClient(fabric.Attach())
			defer client.Close()
			sw := smp.NewNode(smp.NodeInfo{Type: smp.Switch, VendorID: c.vendor})
			if got, err := smp.RoutesAdaptively(t.Context(), client, smp.ByRoute(ibmad.NewRoute(1)), sw); got != c.want ||
				!errors.Is(err, c.err) {
				t.Errorf("%s: %v, %v", c.name, got, err)
			}
		})
	}
}
