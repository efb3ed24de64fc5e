package smp_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func ExampleReadPKeyTables() {
	ctx, client := context.Background(), ibmad.NewClient(sim.Demo().Attach())
	defer client.Close()
	subnet, err := smp.Discover(ctx, client)
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	tables, err := smp.ReadPKeyTables(ctx, client, subnet)
	if smp.IsPartial(err) {
		log.Print(err)
	} else if err != nil {
		log.Print(err)
		return
	}
	for _, partition := range tables.Partitions() {
		first := partition.Members[0]
		fmt.Println(partition.PKey, "has", len(partition.Members), "members, such as", first.Port, first.Membership)
	}
	shared, err := tables.Shared(subnet.PortByLID(1), subnet.PortByLID(2))
	fmt.Println("LIDs 1 and 2 can talk in", shared, err)
	// Output:
	// 0x7fff has 21 members, such as host-001 mlx5_0[1] full
	// LIDs 1 and 2 can talk in [0x7fff] <nil>
}

func TestSharedPartitions(t *testing.T) {
	const limited, full = 0x0010, 0x8010
	subnet := sim.FatTree(2, 4)
	a, b := subnet.Nodes[0].Port(1), subnet.Nodes[1].Port(1)
	keys := func(keys ...ibmad.PKey) smp.PKeyTable { return smp.PKeyTable{Keys: keys} }
	in := func(keys ...ibmad.PKey) smp.PKeyTable { return smp.PKeyTable{Keys: keys, Inbound: true} }
	out := func(keys ...ibmad.PKey) smp.PKeyTable { return smp.PKeyTable{Keys: keys, Outbound: true} }
	for name, test := range map[string]struct {
		a, b, switchOfA smp.PKeyTable
		talk            bool
	}{
		"full and limited":       {keys(full), keys(0x7fff, limited), keys(), true},
		"both limited":           {keys(limited), keys(limited), keys(), false},
		"both keys":              {keys(limited, full), keys(limited), keys(), true},
		"other partitions":       {keys(full), keys(0x8011), keys(), false},
		"empty entries":          {keys(0x8000), keys(0x8000), keys(), false},
		"not enforced":           {keys(full), keys(full), keys(0xffff), true},
		"stopped on the way in":  {keys(full), keys(full), in(0xffff), false},
		"stopped on the way out": {keys(full), keys(full), out(0xffff), false},
		"a limited host": {keys(limited), keys(full),
			smp.PKeyTable{Keys: []ibmad.PKey{limited}, Inbound: true, Outbound: true}, true},
		"a host that claims all": {keys(full), keys(limited), in(limited), false},
	} {
		tables := smp.PKeyTables{a: test.a, b: test.b, a.Peer: test.switchOfA, b.Peer: {}}
		there, err := tables.Shared(a, b)
		if back, _ := tables.Shared(b, a); err != nil || slices.Equal(there, []ibmad.PKey{limited}) != test.talk ||
			!slices.Equal(there, back) {
			t.Errorf("%s: %v and %v, %v", name, there, back, err)
		}
	}
	for _, tables := range []smp.PKeyTables{nil, {a: {}, b: {}, a.Peer: {}}} {
		for _, other := range []*smp.Port{b, nil, {}} {
			if _, err := tables.Shared(a, other); err == nil {
				t.Errorf("an answer from %d tables", len(tables))
			}
		}
	}
}

func TestReadPKeyTables(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		ctx, fabric := t.Context(), sim.New(sim.FatTree(8, 4))
		client := ibmad.NewClient(fabric.Attach())
		defer client.Close()
		gate := fabric.Node("host-003 mlx5_0").Port(1).Peer
		_, err := smp.Set(ctx, client, gate.Address(), smp.PKeyModifier(gate.Num, 0), smp.PKeyBlock{PKeys: [32]ibmad.PKey{31: 0x8010}})
		check(err)
		info, err := smp.Get[smp.PortInfo](ctx, client, gate.Address(), gate.Num)
		check(err)
		info.State, info.PhysState, info.PartitionEnforcementInbound, info.PartitionEnforcementOutbound = 0, 0, true, false
		_, err = smp.Set(ctx, client, gate.Address(), gate.Num, info)
		check(err)

		discovered, err := smp.Discover(ctx, client)
		check(err)
		var file bytes.Buffer
		check(dump.WriteTopology(&file, discovered))
		saved, err := dump.ReadTopology(&file)
		check(err)
		fabric.Kill(fabric.Node("host-008 mlx5_0"))
		for _, subnet := range []*smp.Subnet{discovered, saved} {
			tables, err := smp.ReadPKeyTables(ctx, client, subnet)
			if unread, ok := errors.AsType[*smp.PartialError](err); !ok || len(unread.Nodes) != 1 {
				t.Fatal(err)
			}
			for port := range subnet.Ports() {
				if _, read := tables[port]; read != (port.Node.Name() != "host-008 mlx5_0" && (port.Num == 0 || port.Peer != nil)) {
					t.Errorf("%v was read: %t", port, read)
				}
			}
			table := tables[subnet.NodeByGUID(gate.Node.GUID).Port(gate.Num)]
			if len(table.Keys) != 32 || table.Keys[31] != 0x8010 || !table.Inbound || table.Outbound || len(tables.Partitions()) != 1 {
				t.Errorf("got %+v in %d partitions", table, len(tables.Partitions()))
			}
		}
		if _, err := smp.ReadPKeyTables(ctx, client, nil); !errors.Is(err, smp.ErrNoSubnet) {
			t.Errorf("with no subnet: %v", err)
		}
	})
}
