package smp_test

import (
	"errors"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

func TestWholeTables(t *testing.T) {
	client, subnet := demoClient(t)
	ctx, leaf := t.Context(), subnet.Origin.Peer.Node
	for port, want := range map[*smp.Port]uint16{
		subnet.Origin: subnet.Origin.Node.PartitionCap,
		leaf.Port(0):  leaf.PartitionCap,
		leaf.Port(2):  leaf.Switch.PartitionEnforcementCap,
	} {
		to, last := port.Address(), want-1
		var block smp.PKeyBlock
		block.PKeys[last%32] = 0x8123
		_, setErr := smp.Set(ctx, client, to, smp.PKeyModifier(port.Num, last/32), block)
		size, sizeErr := smp.PKeyTableSize(ctx, client, to, port.Num)
		keys, err := smp.ReadPKeys(ctx, client, to, port.Num, size)
		if err := errors.Join(setErr, sizeErr, err); err != nil || len(keys) != int(want) || keys[last] != 0x8123 {
			t.Errorf("%v has %v, want %d entries: %v", port, keys, want, err)
		}
	}
	if keys, err := smp.ReadPKeys(ctx, client, subnet.Origin.Address(), 0, 60000); keys != nil ||
		!errors.Is(err, ibmad.StatusInvalidField) {
		t.Errorf("past the table's end: %v, %v", keys, err)
	}
	guids, err := smp.ReadGUIDs(ctx, client, subnet.Origin.Address())
	if err != nil || len(guids) != int(subnet.Origin.Info.GUIDCap) || guids[0] != subnet.Origin.GUID {
		t.Errorf("GUIDs %v: %v", guids, err)
	}
}
