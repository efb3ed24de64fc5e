package lft_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/ibsim"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

var (
	lftBlockID   = new(smp.LFTBlock).AttributeID()
	switchInfoID = new(smp.SwitchInfo).AttributeID()
)

// bench is a simulated fat tree whose tables take two blocks: LIDs 1 to 72 are the
// hosts', and 73 to 90 the switches'.
type bench struct {
	*testing.T
	fabric *sim.Subnet
	client *ibmad.Client
	subnet *smp.Subnet
	log    *sim.Log
}

func onBench(t *testing.T, edit func(model *smp.Subnet), test func(b *bench)) {
	t.Helper()
	model := sim.FatTree(72, 12)
	if edit != nil {
		edit(model)
	}
	onSubnet(t, model, test)
}

// onSubnet runs a test on any subnet, whose manager has stopped.
func onSubnet(t *testing.T, model *smp.Subnet, test func(b *bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := &bench{T: t, fabric: sim.New(model)}
		b.fabric.MoveSM(nil)
		b.client, b.log = ibmad.NewClient(b.fabric.Attach()), b.fabric.Record()
		defer b.client.Close()
		b.subnet = must(smp.Discover(t.Context(), b.client))(t)
		test(b)
	})
}

func (b *bench) read() *lft.Tables { return must(lft.Read(b.Context(), b.client, b.subnet))(b) }

// dor differs from the switches' tables on each leaf, in both blocks.
func (b *bench) dor() *lft.Tables { return must(lft.Route(b.subnet, lft.WithDOR()))(b) }

func (b *bench) plan(wanted *lft.Tables) *lft.Plan { return must(lft.NewPlan(b.read(), wanted))(b) }

func (b *bench) apply(plan *lft.Plan, options ...lft.ApplyOption) (lft.Report, error) {
	b.log.Reset()
	return plan.Apply(b.Context(), b.client, options...)
}

func isSet(r sim.Request) bool { return r.Method == ibmad.MethodSet }

// sets lists the Sets of the last apply, in order, as "leaf-01/2" or "leaf-01/top".
func (b *bench) sets() (sets []string) {
	for _, r := range b.log.Requests() {
		if isSet(r) && r.Attribute == lftBlockID {
			sets = append(sets, fmt.Sprintf("%v/%d", r.Node, r.Modifier))
		} else if isSet(r) {
			sets = append(sets, fmt.Sprintf("%v/top", r.Node))
		}
	}
	return sets
}

func (b *bench) address(name string) smp.Address { return node(b.subnet, name).Port(0).Address() }

// fail gives the matching Sets a fault, until the result is called.
func (b *bench) fail(name string, attribute ibmad.AttributeID, fault sim.Fault) func() {
	return b.fabric.Intercept(func(r sim.Request) sim.Fault {
		if isSet(r) && r.Node.Name() == name && r.Attribute == attribute {
			return fault
		}
		return sim.Fault{}
	})
}

func TestApplyAndUndo(t *testing.T) {
	onBench(t, nil, func(b *bench) {
		before := b.read()
		plan := b.plan(b.dor())
		if sets := b.sets(); len(sets) > 0 || len(plan.Changes) != 12 || len(plan.Hazards) > 0 {
			b.Fatal(sets, plan)
		}
		report := must(b.apply(plan))(b)
		if fmt.Sprint(report.Written) != fmt.Sprint(plan.Changes) || len(report.NotWritten) > 0 || len(b.sets()) != 24 {
			b.Error(report, b.sets())
		}
		sameTables(b, b.read(), b.dor())
		for _, again := range []*lft.Plan{plan, b.plan(b.dor())} {
			if report := must(b.apply(again))(b); report.String() != "" || len(b.sets()) > 0 {
				b.Error("the second time:", report, b.sets())
			}
		}
		must(b.apply(b.plan(plan.Old)))(b)
		sameTables(b, b.read(), before)
	})
}

func TestOnlyBlocksThatDifferOnSwitchesThatAreNamed(t *testing.T) {
	onBench(t, nil, func(b *bench) {
		want, wanted := b.read(), lft.New(b.subnet)
		set(b, want, "leaf-02", 70, 7)
		for lid, port := range want.Of(node(b.subnet, "leaf-02"))[1:] {
			set(b, wanted, "leaf-02", ibmad.LID(lid+1), port)
		}
		plan := b.plan(wanted)
		must(b.apply(plan))(b)
		if fmt.Sprint(b.sets()) != "[leaf-02/1]" || !strings.Contains(plan.String(), "left alone: 17") {
			b.Error(b.sets(), plan)
		}
		sameTables(b, b.read(), want)
	})
}

func TestGrowingTheTop(t *testing.T) {
	onBench(t, nil, func(b *bench) {
		ctx, leaf := b.Context(), b.address("leaf-03")
		for _, number := range []int{1, 2} { // stale entries above the top
			block := must(smp.Get[smp.LFTBlock](ctx, b.client, leaf, number))(b)
			block.Ports[63] = 1
			must(smp.Set(ctx, b.client, leaf, number, block))(b)
		}
		cable := node(b.subnet, "leaf-03").Port(1)
		b.fabric.Disconnect(cable)
		b.fabric.Connect(cable, cable.Peer)

		wanted := b.read()
		set(b, wanted, "leaf-03", 256, 2)
		plan := b.plan(wanted)
		if got := fmt.Sprint(plan.Changes); got != "[leaf-03 (LID 75): blocks 1-4, LinearFDBTop to 256]" {
			b.Fatal(got)
		}

		mend := b.fail("leaf-03", switchInfoID, sim.Fault{Status: ibmad.StatusInvalidField})
		report, err := b.apply(plan)
		if !errors.Is(err, ibmad.StatusInvalidField) || !strings.HasPrefix(report.String(),
			"written: leaf-03 (LID 75): blocks 1-4\nnot written: leaf-03 (LID 75): LinearFDBTop to 256\n\n"+
				"the tables that the switches have now:\npaths: ") {
			b.Fatal(report, err)
		}
		mend()
		mend = b.fail("leaf-03", lftBlockID, sim.Fault{Drop: true})
		if _, err := b.apply(plan); !errors.Is(err, ibmad.ErrTimeout) || slices.Contains(b.sets(), "leaf-03/top") {
			b.Fatal("the top must wait for its blocks:", b.sets(), err)
		}
		mend()
		must(b.apply(plan))(b)
		if sets := b.sets(); len(sets) != 5 || sets[4] != "leaf-03/top" {
			b.Error(sets)
		}
		sameTables(b, b.read(), wanted)
		if info := must(smp.Get[smp.SwitchInfo](ctx, b.client, leaf, 0))(b); !info.PortStateChange || info.LinearFDBTop != 256 {
			b.Errorf("%+v", info)
		}

		must(b.apply(b.plan(plan.Old)))(b)
		if fmt.Sprint(b.sets()) != "[leaf-03/4]" {
			b.Error("a top never shrinks:", b.sets())
		}
	})
}

func TestAdditionsGoFirst(t *testing.T) {
	onBench(t, nil, func(b *bench) {
		// No path takes the last spine for LID 1, and it has no entry.
		start := b.dor()
		set(b, start, "spine-06", 1, smp.NoRoute)
		b.fabric.SetTables(start)
		wanted := b.dor()
		set(b, wanted, "leaf-02", 1, 12)
		plan := b.plan(wanted)

		mend := b.fail("spine-06", lftBlockID, sim.Fault{Drop: true})
		if report, err := b.apply(plan); err == nil || len(report.NotWritten) != 2 || slices.Contains(b.sets(), "leaf-02/0") {
			b.Error("traffic was sent into a black hole:", report, err)
		}
		mend()
		if must(b.apply(plan))(b); fmt.Sprint(b.sets()) != "[spine-06/0 leaf-02/0]" {
			b.Error(b.sets())
		}
	})
}

func TestFailureHalfWay(t *testing.T) {
	for _, fault := range []sim.Fault{{Drop: true}, {DropReply: true}, {Status: ibmad.StatusInvalidField}} {
		onBench(t, nil, func(b *bench) {
			mend := b.fail("leaf-05", lftBlockID, fault)
			report, err := b.apply(b.plan(b.dor()))
			partial := new(smp.PartialError)
			if !errors.As(err, &partial) || len(partial.Nodes) != 1 || len(report.Written) != 11 ||
				fmt.Sprint(report.NotWritten) != "[leaf-05 (LID 77): blocks 0-1]" {
				b.Fatal(report, err)
			}
			mend()
			if must(b.apply(b.plan(b.dor())))(b); len(b.sets()) > 2 {
				b.Error(b.sets())
			}
			sameTables(b, b.read(), b.dor())
		})
	}
}

// flaky fails each Set after the first few.
type flaky struct {
	ibmad.Transport
	left *atomic.Int32
}

func (f flaky) Send(p ibmad.Packet) error {
	if ibmad.Method(p.Data[3]) == ibmad.MethodSet && f.left.Add(-1) < 0 {
		return errors.New("the port went down")
	}
	return f.Transport.Send(p)
}

func TestFailureHalfWayOnIBSim(t *testing.T) {
	m := manage(t, sim.FatTree(72, 12), "minhop", "")
	m.sm.Stop(t)
	m.subnet = m.Discover(t)
	before, wanted := m.tables(t), must(lft.Route(m.subnet, lft.WithDOR()))(t)
	port := flaky{must(ibsim.Dial(m.Socket, ""))(t), new(atomic.Int32)}
	port.left.Store(11)
	client := ibmad.NewClient(port)
	defer client.Close()
	shown := func() *lft.Tables { return loaded(t, m.RunTool(t, "dump_fts").Stdout, m.subnet) }

	report, err := must(lft.NewPlan(before, wanted))(t).Apply(t.Context(), client)
	if err == nil || len(report.Written) == 0 || len(report.NotWritten) == 0 {
		t.Fatal(report, err)
	}
	for _, c := range report.Written {
		for _, block := range c.Blocks {
			copy(before.Of(c.Switch)[block*64:], wanted.Of(c.Switch)[block*64:min(block*64+64, 91)])
		}
	}
	sameTables(t, shown(), before)

	must(must(lft.NewPlan(m.tables(t), wanted))(t).Apply(t.Context(), m.Client(t)))(t)
	sameTables(t, shown(), wanted)
}

func TestApplyFromASwitch(t *testing.T) {
	model := sim.FatTree(8, 4)
	model.Origin = node(model, "spine-01").Port(0)
	m := manage(t, model, "minhop", "")
	wanted := must(lft.Route(m.subnet, lft.WithDOR()))(t)
	must(must(lft.NewPlan(m.tables(t), wanted))(t).Apply(t.Context(), m.Client(t), lft.WithAllow(lft.HazardSubnetManager)))(t)
	sameTables(t, m.tables(t), wanted)
}

func TestCancelHalfWay(t *testing.T) {
	onBench(t, nil, func(b *bench) {
		plan := b.plan(b.dor())
		ctx, cancel := context.WithCancel(b.Context())
		sets := 0
		b.fabric.Intercept(func(r sim.Request) sim.Fault {
			if isSet(r) {
				if sets++; sets == 5 {
					cancel()
				}
			}
			return sim.Fault{Drop: isSet(r) && sets == 5}
		})
		report, err := plan.Apply(ctx, b.client)
		blocks := 0
		for _, c := range slices.Concat(report.Written, report.NotWritten) {
			blocks += len(c.Blocks)
		}
		if !errors.Is(err, context.Canceled) || blocks != 24 || len(report.NotWritten) == 0 {
			b.Fatal(report, err)
		}
		must(b.apply(plan))(b)
		sameTables(b, b.read(), b.dor())
	})
}

// forgetful changes a byte of each Set of one attribute, as if the switch had
// taken only part of it.
type forgetful struct {
	ibmad.Transport
	attribute ibmad.AttributeID
}

func (f forgetful) Send(p ibmad.Packet) error {
	const lowByteOfTop = 64 + 7
	var header ibmad.Header
	if err := header.UnmarshalBinary(p.Data[:ibmad.HeaderSize]); err == nil &&
		header.Method == ibmad.MethodSet && header.Attribute == f.attribute {
		p.Data = slices.Clone(p.Data)
		p.Data[lowByteOfTop] ^= 1
	}
	return f.Transport.Send(p)
}

func TestRepliesAreChecked(t *testing.T) {
	for _, attribute := range []ibmad.AttributeID{lftBlockID, switchInfoID} {
		onBench(t, nil, func(b *bench) {
			wanted := b.read()
			set(b, wanted, "leaf-01", 100, 1)
			client := ibmad.NewClient(forgetful{b.fabric.Attach(), attribute})
			defer client.Close()
			if report, err := b.plan(wanted).Apply(b.Context(), client); !errors.Is(err, lft.ErrNotTaken) || len(report.NotWritten) != 1 {
				b.Error(report, err)
			}
		})
	}
}

func TestNothingIsWrittenIfTheFabricHasChanged(t *testing.T) {
	for name, c := range map[string]struct {
		change func(b *bench)
		err    error
	}{
		"a table that the plan leaves alone": {func(b *bench) {
			tables := b.read()
			set(b, tables, "spine-02", 5, 3)
			b.fabric.SetTables(tables)
		}, lft.ErrChanged},
		"a top": {func(b *bench) {
			tables := b.read()
			set(b, tables, "leaf-02", 99, smp.NoRoute)
			b.fabric.SetTables(tables)
		}, lft.ErrChanged},
		"a dead switch": {func(b *bench) { b.fabric.Kill(node(b.subnet, "leaf-09")) }, ibmad.ErrTimeout},
		"a lost cable":  {func(b *bench) { b.fabric.Disconnect(node(b.subnet, "leaf-09").Port(12)) }, ibmad.ErrTimeout},
		"swapped cables": {func(b *bench) {
			b.fabric.SetTables(b.read()) // or they would follow the cables
			x, y := node(b.subnet, "spine-01").Port(8), node(b.subnet, "spine-01").Port(9)
			b.fabric.Connect(x, y.Peer)
			b.fabric.Connect(y, x.Peer)
		}, smp.ErrWrongNode},
	} {
		onBench(t, nil, func(b *bench) {
			plan := b.plan(b.dor())
			c.change(b)
			report, err := b.apply(plan)
			if !errors.Is(err, c.err) || len(b.sets()) > 0 || len(report.NotWritten) != len(plan.Changes) {
				b.Errorf("%s: %v %v", name, b.sets(), err)
			}
			// Force goes on without a switch, but never writes over what it has not seen.
			report, err = b.apply(plan, lft.WithForce())
			if !errors.Is(err, c.err) || (len(report.Written) == 0) != errors.Is(c.err, lft.ErrChanged) ||
				(len(report.NotWritten) == 0) != (name == "a lost cable") {
				b.Errorf("%s, forced: %v %v", name, report, err)
			}
		})
	}
}

func TestHazards(t *testing.T) {
	entries := func(lid ibmad.LID, ports map[string]ibmad.PortNum) func(b *bench) (_, _ *lft.Tables) {
		return func(b *bench) (_, _ *lft.Tables) {
			wanted := b.dor()
			for sw, port := range ports {
				set(b, wanted, sw, lid, port)
			}
			return b.read(), wanted
		}
	}
	rediscovered := func(change func(b *bench)) func(b *bench) (_, _ *lft.Tables) {
		return func(b *bench) (_, _ *lft.Tables) {
			change(b)
			b.subnet, _ = smp.Discover(b.Context(), b.client)
			return b.read(), routed(b, b.subnet, lft.WithDOR())
		}
	}
	for want, prepare := range map[string]func(b *bench) (current, wanted *lft.Tables){
		"unreachable paths: 71":         entries(1, map[string]ibmad.PortNum{"leaf-01": smp.NoRoute}),
		"paths in forwarding loops: 71": entries(1, map[string]ibmad.PortNum{"leaf-01": 7}),
		"no path between hosts takes":   entries(73, map[string]ibmad.PortNum{"spine-01": 2}),
		"would not answer":              entries(73, map[string]ibmad.PortNum{"leaf-01": smp.NoRoute}),
		"credit loops: 1": func(b *bench) (_, _ *lft.Tables) {
			// Two paths go down to a leaf and up again.
			wanted := b.dor()
			for lid, ports := range map[ibmad.LID]map[string]ibmad.PortNum{
				7:  {"spine-01": 1, "leaf-01": 8, "leaf-02": 1},
				1:  {"leaf-04": 8, "spine-02": 2, "leaf-02": 7},
				13: {"leaf-01": 8, "spine-02": 3},
			} {
				for sw, port := range ports {
					set(b, wanted, sw, lid, port)
				}
			}
			return b.read(), wanted
		},
		"discovery is incomplete":           rediscovered(func(b *bench) { b.fabric.Kill(node(b.subnet, "host-030")) }),
		"duplicate GUIDs or LIDs":           rediscovered(func(b *bench) { b.fabric.SetLID(node(b.subnet, "host-030").Port(1), 31) }),
		"route adaptively":                  rediscovered(func(b *bench) { b.fabric.SetQuirks(sim.AdaptiveRouting) }),
		"a subnet manager runs on host-001": rediscovered(func(b *bench) { b.fabric.MoveSM(b.subnet.Origin) }),
		"not known from discovery": func(b *bench) (_, _ *lft.Tables) {
			b.subnet = b.fabric.Topology()
			return b.read(), b.dor()
		},
		"tables were not read: 1": func(b *bench) (_, _ *lft.Tables) {
			b.fabric.Kill(node(b.subnet, "spine-06"))
			current, err := lft.Read(b.Context(), b.client, b.subnet)
			if !errors.Is(err, ibmad.ErrTimeout) || current.Of(node(b.subnet, "spine-06")) != nil {
				b.Error(err)
			}
			return current, b.dor()
		},
	} {
		onBench(t, nil, func(b *bench) {
			plan := must(lft.NewPlan(prepare(b)))(b)
			if _, err := b.apply(plan); !errors.Is(err, lft.ErrUnsafe) || !strings.Contains(err.Error(), plan.Hazards[0].String()) ||
				!strings.Contains(fmt.Sprint(plan.Hazards), want) || len(b.log.Requests()) > 0 {
				b.Errorf("want %q, got %v\n%v", want, err, plan)
			}
			allowed := lft.WithAllow(kinds(plan)...)
			plan.Hazards = nil
			if _, err := b.apply(plan, lft.WithAllow("another")); !errors.Is(err, lft.ErrUnsafe) {
				b.Errorf("%s: the gate was opened: %v", want, err)
			}
			if report, err := b.apply(plan, allowed); len(report.Written) == 0 || (err != nil) != strings.Contains(want, "not read") {
				b.Errorf("%s, forced: %v", want, err)
			}
		})
	}
}

func TestPlanRefusals(t *testing.T) {
	onBench(t, func(model *smp.Subnet) { node(model, "leaf-02").Switch.LinearFDBCap = 128 }, func(b *bench) {
		fits, tooBig, badPort := b.dor(), b.dor(), b.dor()
		set(b, fits, "leaf-02", 127, 1)
		set(b, tooBig, "leaf-02", 128, 1)
		badPort.Of(node(b.subnet, "leaf-02"))[80] = 13
		for want, wanted := range map[string]*lft.Tables{
			"<nil>": fits, "LinearFDBCap is 128": tooBig, "port 13": badPort, "a plan needs": nil,
			"the wanted tables are for LID": must(lft.Route(shuffled(sim.FatTree(72, 12), 1)))(b),
		} {
			if _, err := lft.NewPlan(b.read(), wanted); !strings.Contains(fmt.Sprint(err), want) {
				b.Errorf("got %v, want %q", err, want)
			}
		}
		if _, err := lft.NewPlan(fits, fits); err == nil {
			b.Error("a plan starts from tables that were read")
		}
		trimmed := b.plan(fits)
		trimmed.Changes = trimmed.Changes[1:]
		if _, err := b.apply(trimmed, lft.WithForce()); err == nil || len(b.sets()) > 0 {
			b.Error("a part of a plan was applied, which nothing has checked")
		}
	})
}

func TestNilAndZeroInPlans(t *testing.T) {
	onBench(t, nil, func(b *bench) {
		if _, err := lft.Read(b.Context(), b.client, nil); !errors.Is(err, smp.ErrNoSubnet) {
			b.Error(err)
		}
		empty := must(lft.Read(b.Context(), b.client, new(smp.Subnet)))(b)
		must(b.apply(must(lft.NewPlan(empty, empty))(b)))(b)

		var plan lft.Plan
		_, fromZero := lft.NewPlan(new(lft.Tables), b.dor())
		_, toZero := lft.NewPlan(b.read(), new(lft.Tables))
		_, undoZero := lft.NewUndoPlan(new(lft.Tables), strings.NewReader(dumpOf(b, b.dor())))
		_, undoNil := lft.NewUndoPlan(nil, nil)
		_, applied := b.apply(&plan, lft.WithForce())
		for i, err := range []error{fromZero, toZero, undoZero, undoNil, applied, plan.SaveOld(new(strings.Builder))} {
			if err == nil {
				b.Errorf("case %d gave no error", i)
			}
		}
		if err := plan.CompareWithManager(b.Context(), nil); err != nil || fmt.Sprint(&plan, lft.Report{}, lft.Change{}) == "" {
			b.Error(err)
		}
	})
}

// Whichever Sets are refused, the switches have just what the report says, and a
// second run finishes the job.
func TestReportIsTrue(t *testing.T) {
	for seed := range uint64(30) {
		onBench(t, nil, func(b *bench) {
			random := rand.New(rand.NewPCG(seed, 0))
			wanted, switches := b.read(), slices.Collect(b.subnet.Switches())
			for range 40 {
				set(b, wanted, switches[random.IntN(len(switches))].Name(), ibmad.LID(1+random.IntN(300)), ibmad.PortNum(1+random.IntN(12)))
			}
			plan := b.plan(wanted)
			options := []lft.ApplyOption{lft.WithForce()}
			refuse := sim.Sometimes(seed, 0.15, sim.Fault{Status: ibmad.StatusInvalidField})
			mend := b.fabric.Intercept(func(r sim.Request) (fault sim.Fault) {
				if isSet(r) {
					fault = refuse(r)
				}
				return fault
			})
			report, err := b.apply(plan, options...)
			if mend(); (err != nil) != (len(report.NotWritten) > 0) {
				b.Fatal(report, err)
			}
			isAsReported(b, plan, report)
			must(b.apply(plan, options...))(b)
			sameTables(b, b.read(), wanted)
		})
	}
}

// isAsReported wants the new entry wherever a block was written, the old or the new
// one where it was not, and the check of just those tables.
func isAsReported(b *bench, plan *lft.Plan, report lft.Report) {
	now := b.read()
	for sw, table := range now.All() {
		var left []int
		if i := slices.IndexFunc(report.NotWritten, func(c lft.Change) bool { return c.Switch == sw }); i >= 0 {
			left = report.NotWritten[i].Blocks
		}
		for lid, port := range table {
			if port != plan.New.Of(sw)[lid] && (port != plan.Old.Of(sw).Port(ibmad.LID(lid)) || !slices.Contains(left, lid/64)) {
				b.Fatalf("%v has port %d for LID %d:\n%v", sw, port, lid, report)
			}
		}
	}
	if len(report.NotWritten) > 0 && report.Check.String() != must(now.Check())(b).String() {
		b.Fatalf("not the check of what is there:\n%v", report)
	}
}
