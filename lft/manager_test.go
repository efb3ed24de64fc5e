package lft_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func kinds(plan *lft.Plan) (kinds []smp.HazardKind) {
	for _, h := range plan.Hazards {
		kinds = append(kinds, h.Kind)
	}
	return slices.Compact(kinds)
}

func wantKinds(t *testing.T, plan *lft.Plan, want ...smp.HazardKind) *lft.Plan {
	t.Helper()
	if !slices.Equal(kinds(plan), want) {
		t.Fatalf("want hazards %v, got %v", want, plan.Hazards)
	}
	return plan
}

func compared(t *testing.T, client *ibmad.Client, plan *lft.Plan) *lft.Plan {
	t.Helper()
	must(0, plan.CompareWithManager(t.Context(), func(ctx context.Context, sw *smp.Node) ([]ibmad.PortNum, error) {
		return sa.ReadLFT(ctx, client, sw)
	}))(t)
	return plan
}

func saved(t *testing.T, plan *lft.Plan) string {
	t.Helper()
	var text strings.Builder
	must(0, plan.SaveOld(&text))(t)
	return text.String()
}

func undoPlan(t *testing.T, current *lft.Tables, saved string) *lft.Plan {
	t.Helper()
	return must(lft.NewUndoPlan(current, strings.NewReader(saved)))(t)
}

func TestARunningOpenSMIsAHazard(t *testing.T) {
	m := manage(t, sim.FatTree(8, 4), "minhop", "")
	client, own := m.Client(t), m.tables(t)
	plan := func(wanted *lft.Tables) *lft.Plan { return must(lft.NewPlan(m.tables(t), wanted))(t) }
	dor, other := must(lft.Route(m.subnet, lft.WithDOR()))(t), own.Clone()
	lid := node(m.subnet, "host-008").Port(1).LID()
	set(t, other, "leaf-01", lid, 7-own.Of(node(m.subnet, "leaf-01"))[lid])
	if idle := wantKinds(t, compared(t, client, plan(own))); len(idle.Warnings) > 0 {
		t.Error(idle.Warnings)
	}

	first := wantKinds(t, compared(t, client, plan(dor)), lft.HazardSubnetManager)
	if _, err := first.Apply(t.Context(), client); !errors.Is(err, lft.ErrUnsafe) || !strings.Contains(err.Error(), "-R file -U") {
		t.Fatal(err)
	}
	must(first.Apply(t.Context(), client, lft.WithAllow(lft.HazardSubnetManager)))(t)
	if idle := wantKinds(t, compared(t, client, plan(dor))); !strings.Contains(idle.String(), "is not the subnet manager's own") {
		t.Error(idle)
	}
	second := wantKinds(t, compared(t, client, plan(other)), lft.HazardSubnetManager)
	must(second.Apply(t.Context(), client, lft.WithAllow(lft.HazardSubnetManager)))(t)

	// The second plan's old tables were not the manager's either. The first one's were.
	must(wantKinds(t, undoPlan(t, m.tables(t), saved(t, second))).Apply(t.Context(), client))(t)
	back := wantKinds(t, undoPlan(t, m.tables(t), saved(t, first)), lft.HazardSubnetManager)
	must(wantKinds(t, compared(t, client, back)).Apply(t.Context(), client))(t)
	sameTables(t, m.tables(t), own)

	m.sm.Stop(t)
	m.subnet = m.Discover(t)
	wantKinds(t, plan(dor))
}

func TestASilentSALeavesTheHazard(t *testing.T) {
	onBench(t, nil, func(b *bench) {
		b.fabric.MoveSM(b.subnet.Origin)
		b.subnet = must(smp.Discover(b.Context(), b.client))(b)
		plan := b.plan(b.dor())
		err := plan.CompareWithManager(b.Context(), func(context.Context, *smp.Node) ([]ibmad.PortNum, error) {
			return nil, ibmad.ErrTimeout
		})
		if _, refusal := b.apply(plan); !errors.Is(err, ibmad.ErrTimeout) || !errors.Is(refusal, lft.ErrUnsafe) {
			b.Error(err, refusal)
		}
	})
}

func TestUndoUnderLASH(t *testing.T) {
	m := manage(t, sim.Torus([]int{5, 5}, 1), "lash", "", "-Q")
	m.sm.Stop(t)
	m.subnet = m.Discover(t)
	client, lash := m.Client(t), m.tables(t)
	plan := wantKinds(t, must(lft.NewPlan(lash, upDown(t, m.subnet, 0)))(t))
	file := saved(t, plan)
	must(plan.Apply(t.Context(), client))(t)

	wantKinds(t, must(lft.NewPlan(m.tables(t), loaded(t, file, m.subnet)))(t), lft.HazardCreditLoop)
	must(wantKinds(t, undoPlan(t, m.tables(t), "\ufeff"+strings.ReplaceAll(file, "\n", "\r\n"))).Apply(t.Context(), client))(t)
	sameTables(t, m.tables(t), lash)

	// OpenSM takes the saved file, comments and all.
	m.sm = m.StartOpenSM(t, "-R", "file", "-U", testutil.WriteFile(t, "saved", file))
	if !strings.Contains(m.sm.Log(), "file tables configured") {
		t.Error(m.sm.Log())
	}
}

func TestUndoAcceptsOnlyWhatTheStateHad(t *testing.T) {
	onBench(t, nil, func(b *bench) {
		broken := b.read()
		set(b, broken, "leaf-02", 1, smp.NoRoute)
		set(b, broken, "leaf-03", 75, smp.NoRoute)
		b.fabric.SetTables(broken)
		plan := wantKinds(b.T, b.plan(b.dor()))
		file := saved(b.T, plan)
		must(b.apply(plan))(b)

		wantKinds(b.T, b.plan(broken), lft.HazardUnreachable, lft.HazardSwitchCutOff, lft.HazardManagerCutOff)
		wantKinds(b.T, undoPlan(b.T, b.read(), file))

		b.fabric.Disconnect(node(b.subnet, "leaf-04").Port(7))
		b.subnet = must(smp.Discover(b.Context(), b.client))(b)
		wantKinds(b.T, undoPlan(b.T, b.read(), file), lft.HazardUnreachable, lft.HazardManagerCutOff)
	})
}

func TestUndoTakesAStateThatHasTheFullNamesOfSwitches(t *testing.T) {
	const full = "MF0;oak:MQM8700/U1"
	onBench(t, func(model *smp.Subnet) { node(model, "leaf-03").Description = full }, func(b *bench) {
		broken := b.read()
		set(b, broken, full, 75, smp.NoRoute)
		b.fabric.SetTables(broken)
		must(b.apply(b.plan(b.dor())))(b)
		file := "# hazard: switch-cut-off: switches that would not answer to their own LID: 1, such as " + full + "[0] (LID 75)\n" +
			"# hazard: manager-cut-off: ports that would have no path to or from the subnet manager: 1, such as " + full + "[0] (LID 75)\n"
		wantKinds(b.T, undoPlan(b.T, b.read(), dumpOf(b, broken)), lft.HazardSwitchCutOff, lft.HazardManagerCutOff)
		wantKinds(b.T, undoPlan(b.T, b.read(), file+dumpOf(b, broken)))
	})
}
