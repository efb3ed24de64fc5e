package sa_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestNilAndZeroValues(t *testing.T) {
	ctx, client := t.Context(), attach(t, sim.Demo())
	var cache sa.Cache
	cache.InvalidateAll()
	cache.Invalidate(1)
	for name, err := range map[string]error{
		"Fill":             cache.Fill(ctx),
		"SL":               second(cache.SL(ctx, 1)),
		"Preload":          second(cache.Preload(ctx, strings.NewReader(""))),
		"GetTable":         second(sa.GetTable[sa.NodeRecord](ctx, nil, nil)),
		"ReadSubnet":       second(sa.ReadSubnet(ctx, nil)),
		"ReadNeighborhood": second(sa.ReadNeighborhood(ctx, nil, 0)),
		"Resolve":          second(sa.Resolve(ctx, nil, "")),
		"SLsInUse":         second(sa.SLsInUse(ctx, nil)),
		"Verify nil":       sa.Verify(ctx, client, nil),
		"Verify zero":      sa.Verify(ctx, client, &smp.Port{}),
	} {
		if err == nil || smp.IsPartial(err) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	cache.Pin([]sa.PathRecord{{DLID: 1, SL: 3}})
	if sl, err := cache.SL(ctx, 1); sl != 3 || err != nil {
		t.Errorf("a zero cache gave SL %d, %v", sl, err)
	}
}

// An error is a partial one exactly if a result comes with it.
func TestCutTablesFollowThePartialRule(t *testing.T) {
	fabric := sim.New(sim.FatTree(16, 8))
	for _, node := range fabric.Topology().Nodes[:3] {
		fabric.SetDescription(node, "twin")
	}
	cutTables(fabric)
	ctx, client := t.Context(), attach(t, fabric)
	nodes, err := sa.GetTable(ctx, client, &sa.NodeRecord{})
	if len(nodes) != 1 || !smp.IsPartial(err) || !errors.Is(err, sa.ErrCut) {
		t.Errorf("a table: %d records, %v", len(nodes), err)
	}
	if nodes, err := sa.Resolve(ctx, client, "twin"); len(nodes) != 1 || !smp.IsPartial(err) {
		t.Errorf("a name: %d records, %v", len(nodes), err)
	}
	if subnet, err := sa.ReadSubnet(ctx, client); subnet != nil || smp.IsPartial(err) || !errors.Is(err, sa.ErrCut) {
		t.Errorf("the subnet: %v", err)
	}
	if _, err := sa.DecodeTable[sa.NodeRecord](ibmad.Reply{}); err == nil || smp.IsPartial(err) {
		t.Errorf("no table: %v", err)
	}
}
