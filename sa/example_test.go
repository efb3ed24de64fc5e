package sa_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func Example() {
	ctx := context.Background()
	client := ibmad.NewClient(sim.Demo().Attach()) // or a port from umad.Open
	defer client.Close()

	nodes, err := sa.Resolve(ctx, client, "leaf-02")
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	path, err := sa.NewCache(client).PathToLID(ctx, nodes[0].LID)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Printf("LID %d, SL %d, MTU %v, %v Gb/s\n", path.DLID, path.SL, path.MTU, path.Rate)
	// Output: LID 17, SL 1, MTU 4096, 200 Gb/s
}

func ExampleGetTable() {
	client := ibmad.NewClient(sim.Demo().Attach())
	defer client.Close()

	down := &sa.PortInfoRecord{PortInfo: smp.PortInfo{State: smp.StateDown}}
	ports, err := sa.GetTable(context.Background(), client, down)
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	for _, p := range ports {
		fmt.Println("LID", p.EndPortLID, "port", p.Port, "is", p.PhysState)
	}
	// Output: LID 19 port 4 is Polling
}

func ExampleWithZero() {
	client := ibmad.NewClient(sim.Demo().Attach())
	defer client.Close()

	filter := &sa.LFTRecord{LID: 17, Block: 0}
	block, err := sa.Get(context.Background(), client, filter, sa.WithZero(&filter.Block))
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println("LID 5 leaves by port", block.Ports[5])
	// Output: LID 5 leaves by port 1
}

func ExampleReadSubnet() {
	client := ibmad.NewClient(sim.Demo().Attach())
	defer client.Close()

	subnet, err := sa.ReadSubnet(context.Background(), client)
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(len(subnet.Nodes), "nodes;", subnet.Origin, "->", subnet.Origin.Peer)
	// Output: 21 nodes; host-001 mlx5_0[1] -> leaf-01[1]
}

func ExampleCache_Discover() {
	ctx := context.Background()
	client := ibmad.NewClient(sim.Demo().Attach())
	defer client.Close()

	paths := sa.NewCache(client)
	subnet, err := paths.Discover(ctx)
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	sl, err := paths.SL(ctx, 17)
	fmt.Println(subnet.PortByLID(17).Node, "is reached on SL", sl, err)
	// Output: leaf-02 is reached on SL 1 <nil>
}

func ExampleSubscribe() {
	ctx, fabric := context.Background(), sim.Demo()
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()

	subscription, err := sa.Subscribe(ctx, client)
	if err != nil {
		log.Print(err)
		return
	}
	defer subscription.Close()

	fabric.Disconnect(fabric.Node("leaf-02").Port(1))
	for notice, err := range subscription.Notices(ctx) {
		if err != nil {
			log.Print(err) // after smp.ErrNoticesMissed, discover the whole subnet again
		} else if notice.Trap == smp.TrapLinkChanged {
			fmt.Println(notice)
			break
		}
	}
	// Output: link changed: LID 17
}

func ExampleReadGroups() {
	ctx := context.Background()
	client := ibmad.NewClient(sim.Demo().Attach(), ibmad.WithSAKey(sim.SMKey))
	defer client.Close()

	broadcast, _ := ibmad.ParseGID("ff12:401b:ffff::ffff:ffff")
	local, _ := client.LocalPort()
	if _, err := sa.Set(ctx, client, &sa.MCMemberRecord{MGID: broadcast, PortGID: local.GID, JoinState: smp.JoinFull}); err != nil {
		log.Print(err)
		return
	}
	groups, err := sa.ReadGroups(ctx, client)
	if smp.IsPartial(err) {
		log.Print(err) // without the key, no members
	} else if err != nil {
		log.Print(err)
		return
	}
	for _, group := range groups {
		fmt.Println(group.MGID, "has", len(group.Members), "member")
	}
	// Output: ff12:401b:ffff::ffff:ffff has 1 member
}
