package lft_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// upDown routes up and down from the switch at a place among the subnet's.
func upDown(t failer, subnet *smp.Subnet, root int) *lft.Tables {
	hops := must(lft.UpDownHops(subnet, []ibmad.GUID{slices.Collect(subnet.Switches())[root].GUID}))(t)
	return must(lft.Route(subnet, lft.WithHops(hops)))(t)
}

// mirror is what the switches have, kept from the Sets that reach them.
type mirror struct {
	subnet *smp.Subnet
	tables map[*smp.Node]lft.Table
}

func newMirror(tables *lft.Tables) mirror {
	return mirror{tables.Subnet(), maps.Collect(tables.Clone().All())}
}

// set takes a block, and returns the LIDs that then loop, or are hosts' and get lost
// where they arrived before. Only paths through that switch can have changed.
func (m mirror) set(guid ibmad.GUID, number int, entries []ibmad.PortNum) (harmed []ibmad.LID) {
	sw := m.subnet.NodeByGUID(guid)
	for i, port := range entries {
		lid := ibmad.LID(64*number + i)
		if lid == 0 || m.tables[sw].Port(lid) == port {
			continue
		}
		_, arrived := m.follow(sw, lid)
		m.tables[sw][lid] = port
		if loops, arrives := m.follow(sw, lid); loops || arrived && !arrives && port != smp.NoRoute {
			harmed = append(harmed, lid)
		}
	}
	return harmed
}

func (m mirror) follow(sw *smp.Node, lid ibmad.LID) (loops, arrives bool) {
	for range len(m.tables) {
		out := sw.Port(m.tables[sw].Port(lid))
		if out == nil || out.Peer == nil || out.Peer.Node.Type != smp.Switch {
			return false, out != nil
		}
		sw = out.Peer.Node
	}
	return true, false
}

func TestNoLoopWhicheverSetsAreLost(t *testing.T) {
	for name, model := range map[string]*smp.Subnet{
		"torus":        sim.Torus([]int{5, 5}, 2),
		"100 switches": sim.Random(1, 100, 100),
	} {
		t.Run(name, func(t *testing.T) {
			onSubnet(t, model, func(b *bench) {
				from, to := upDown(b, b.subnet, 0), upDown(b, b.subnet, 17)
				naive, harmed := newMirror(from), 0
				for sw, table := range to.All() {
					harmed += len(naive.set(sw.GUID, 0, table[:64]))
				}
				if harmed == 0 {
					b.Fatal("one block after another does no harm here, so the test shows nothing")
				}
				for seed := range uint64(6) {
					applyWithLosses(b, from, to, seed)
				}
			})
		})
	}
}

// applyWithLosses loses Sets and their replies at random, and all those of some
// switches, and applies again until the job is done.
func applyWithLosses(b *bench, from, to *lft.Tables, seed uint64) {
	b.fabric.SetTables(from)
	random, actual := rand.New(rand.NewPCG(seed, 0)), newMirror(from)
	failing := map[ibmad.GUID]sim.Fault{}
	defer b.fabric.Intercept(func(r sim.Request) sim.Fault {
		if !isSet(r) {
			return sim.Fault{}
		}
		fault, fails := failing[r.Node.GUID]
		if !fails {
			fault = sim.Fault{Drop: random.IntN(20) == 0, DropReply: random.IntN(20) == 0}
		}
		var block smp.LFTBlock
		if must(0, block.UnmarshalBinary(r.Data[:64]))(b); !fault.Drop {
			if harmed := actual.set(r.Node.GUID, int(r.Modifier), block.Ports[:]); len(harmed) > 0 {
				b.Errorf("seed %d: block %d of %v harms LIDs %v", seed, r.Modifier, r.Node, harmed)
			}
		}
		return fault
	})()
	switches := slices.Collect(b.subnet.Switches())
	for i := range seed {
		failing[switches[random.IntN(len(switches))].GUID] = sim.Fault{Drop: i%2 == 0, DropReply: true}
	}
	plan := b.plan(to)
	for range 10 {
		report, err := b.apply(plan)
		if err == nil {
			break
		}
		there := must(b.read().Check())(b)
		if report.Check == nil || report.Check.String() != there.String() || there.Unreachable > 0 || len(report.Unsure) > 0 {
			b.Fatalf("seed %d: %v\nthe report has\n%v\nand the switches\n%v", seed, err, report, there)
		}
		clear(failing)
	}
	sameTables(b, b.read(), to)
}

func TestAFatTreeTakesOneSetForEachBlock(t *testing.T) {
	onSubnet(t, sim.FatTree(128, 8), func(b *bench) {
		plan, blocks := b.plan(b.dor()), 0
		for _, c := range plan.Changes {
			blocks += len(c.Blocks)
		}
		must(b.apply(plan))(b)
		if sets := len(b.sets()); sets > blocks*5/4 {
			b.Errorf("%d Sets for %d blocks", sets, blocks)
		}
	})
}

func TestSwitchesThatDieWhileTheyAreReadHoldUpNoOthers(t *testing.T) {
	onSubnet(t, sim.FatTree(512, 16), func(b *bench) {
		took := func(dies func(*smp.Node) bool) time.Duration {
			defer b.fabric.Intercept(func(r sim.Request) sim.Fault {
				return sim.Fault{Drop: r.Attribute == lftBlockID && dies(r.Node)}
			})()
			start := time.Now()
			if _, err := lft.Read(b.Context(), b.client, b.subnet); !errors.Is(err, ibmad.ErrTimeout) {
				b.Error(err)
			}
			return time.Since(start)
		}
		one := took(func(sw *smp.Node) bool { return sw.Name() == "leaf-01" })
		if all := took(func(*smp.Node) bool { return true }); all > 3*one {
			b.Errorf("one dead switch costs %v, and all %v", one, all)
		}
	})
}

func TestRoutesAreRemovedLast(t *testing.T) {
	onBench(t, nil, func(b *bench) {
		b.fabric.SetTables(b.dor())
		wanted := b.dor()
		for leaf := range wanted.All() {
			if leaf.Port(1).Peer.Node.Type != smp.Switch && leaf.Name() != "leaf-02" {
				set(b, wanted, leaf.Name(), 7, 8)
			}
		}
		set(b, wanted, "spine-01", 7, smp.NoRoute)
		plan := b.plan(wanted)
		mend := b.fail("leaf-05", lftBlockID, sim.Fault{Drop: true})
		if report, err := b.apply(plan); err == nil || report.Check.Unreachable > 0 || slices.Contains(b.sets(), "spine-01/0") {
			b.Fatal("a route was removed while a path needed it:", report, err)
		}
		mend()
		must(b.apply(plan))(b)
		sameTables(b, b.read(), wanted)
	})
}

func TestASwitchThatDiesIsNamedAsUnsure(t *testing.T) {
	onBench(t, nil, func(b *bench) {
		plan, leaf := b.plan(b.dor()), node(b.subnet, "leaf-05")
		b.fabric.Intercept(func(r sim.Request) sim.Fault {
			if isSet(r) && r.Node.GUID == leaf.GUID {
				b.fabric.Kill(leaf)
			}
			return sim.Fault{}
		})
		if report, err := b.apply(plan); !smp.IsPartial(err) || !slices.Equal(report.Unsure, []*smp.Node{leaf}) || report.Check == nil {
			b.Error(report, err)
		}
	})
}
