package lft_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func ExampleWithMulticast() {
	ctx, client := context.Background(), ibmad.NewClient(groupWithNoTree().Attach())
	defer client.Close()

	subnet, err := smp.Discover(ctx, client)
	goOn(err)
	unicast, err := lft.Read(ctx, client, subnet)
	goOn(err)
	multicast, err := lft.ReadMulticast(ctx, client, subnet)
	goOn(err)
	groups, err := sa.ReadGroups(ctx, client, sa.WithSMKey(sim.SMKey))
	goOn(err)

	result, err := unicast.Check(lft.WithMulticast(multicast, groups))
	goOn(err)
	fmt.Print(result.Multicast)
	// Output:
	// multicast trees: 1
	// multicast faults: 1
	//   unreached: MLID 0xc001: packets from host-001 mlx5_0[1] miss 1 member, such as host-008 mlx5_0[1]
	// credit loops that need multicast: 0
}

// goOn logs the error of a partial result, and goes on with the rest.
func goOn(err error) {
	if smp.IsPartial(err) {
		log.Print(err)
	} else if err != nil {
		log.Fatal(err)
	}
}

// groupWithNoTree returns a subnet whose manager has not routed a group of two hosts.
func groupWithNoTree() *sim.Subnet {
	fabric := sim.New(sim.FatTree(8, 4))
	for _, name := range []string{"host-001 mlx5_0", "host-008 mlx5_0"} {
		gid := ibmad.NewGID(ibmad.DefaultSubnetPrefix, fabric.Node(name).Port(1).GUID)
		fabric.AddGroupMember(sa.MCMemberRecord{
			MGID: ibmad.GID{0xff, 0x12, 15: 1}, MLID: 0xc001, PKey: 0xffff, PortGID: gid, JoinState: smp.JoinFull,
		})
	}
	return fabric
}
