package sim_test

import (
	"context"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func Example() {
	fabric := sim.New(sim.FatTree(16, 8))
	fabric.Disconnect(fabric.Node("leaf-04").Port(1))

	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()
	subnet, err := smp.Discover(context.Background(), client)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(len(subnet.Nodes), "of", len(fabric.Topology().Nodes), "nodes")
	// Output: 21 of 22 nodes
}

// A switch that refuses one attribute.
func ExampleSubnet_Intercept() {
	fabric := sim.New(sim.FatTree(16, 8))
	leaf, description := fabric.Node("leaf-02"), new(smp.NodeDescription).AttributeID()
	fabric.Intercept(func(r sim.Request) sim.Fault {
		if r.Node == leaf && r.Class.IsSMP() && r.Attribute == description {
			return sim.Fault{Status: ibmad.StatusUnsupportedAttribute}
		}
		return sim.Fault{}
	})

	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()
	_, err := smp.Get[smp.NodeDescription](context.Background(), client, leaf.Port(0).Address(), 0)
	fmt.Println(err)
	// Output: Get NodeDescription at LID 18: attribute not supported (MAD status 0x000c)
}

func ExampleSubnet_Record() {
	fabric := sim.Demo()
	arrived := fabric.Record()

	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()
	if _, err := smp.Discover(context.Background(), client); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(arrived.Count(func(r sim.Request) bool { return r.Method == ibmad.MethodSet }), "writes")
	// Output: 0 writes
}
