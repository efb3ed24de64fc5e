package health_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// reach returns the kind of each error and warning, and at how many ports it shows, sorted.
func reach(report *health.Report) string {
	var list []string
	for _, f := range report.Findings {
		ports := len(f.Others)
		if f.Port != nil {
			ports++
		}
		if f.Severity > health.Note {
			list = append(list, fmt.Sprint(f.Kind, " ", ports))
		}
	}
	slices.Sort(list)
	return strings.Join(list, ", ")
}

// unplug takes cables out and keeps the tables, as a subnet manager with a routing file does.
func (f *fabric) unplug(ports ...*smp.Port) {
	subnet, _ := smp.Discover(f.t.Context(), f.client)
	before, _ := lft.Read(f.t.Context(), f.client, subnet)
	for _, p := range ports {
		f.Disconnect(p)
	}
	f.edits = append(f.edits, func(tables *lft.Tables) {
		for sw, table := range tables.All() {
			copy(table, before.Of(sw))
		}
	})
}

// Each cause is one finding, whether the SA remembers the cabling, some of it or none.
func TestOneFindingForEachCause(t *testing.T) {
	kill := func(names ...string) func(*fabric) {
		return func(f *fabric) {
			for _, name := range names {
				f.Kill(f.Node(name))
			}
		}
	}
	for _, c := range []struct {
		name string
		harm func(*fabric)
		want string
	}{
		{"two leaves", kill("leaf-03", "leaf-05"), "unanswered 8, unanswered 8"},
		{"two spines", kill("spine-02", "spine-04"), "unanswered 16, unanswered 16"},
		{"a spine, a leaf and a host", kill("spine-02", "leaf-03", "host-060 mlx5_0"), "unanswered 1, unanswered 14, unanswered 6"},
		{"a lost cable", func(f *fabric) { f.unplug(f.Node("leaf-03").Port(11)) }, "unreachable 2"},
		{"two lost cables", func(f *fabric) { f.unplug(f.Node("leaf-03").Port(11), f.Node("leaf-05").Port(16)) },
			"unreachable 2, unreachable 2"},
		{"a spine that is gone", func(f *fabric) { f.unplug(slices.Collect(f.Node("spine-03").Ports())[1:17]...) }, "unreachable 16"},
		{"a switch that keeps its table to itself", func(f *fabric) {
			f.drop(func(r sim.Request) bool {
				return r.Node.Name() == "leaf-03" && r.Attribute == new(smp.LFTBlock).AttributeID()
			})
		}, "unanswered 0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := start(t, tree())
				c.harm(f)
				facts := f.gather()
				for _, forgets := range []func(*smp.Port) bool{
					func(*smp.Port) bool { return false }, func(p *smp.Port) bool { return p.Num%2 == 0 }, func(*smp.Port) bool { return true },
				} {
					for port := range facts.Lost {
						if forgets(port) {
							delete(facts.Lost, port)
						}
					}
					if report := health.Judge(facts); reach(report) != c.want {
						t.Errorf("with %d ports remembered, want %s; got\n%v", len(facts.Lost), c.want, report)
					}
				}
			})
		})
	}
}

func TestALostCableOfThePlanIsOneFinding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plan, err := dump.ReadCablingPlan(strings.NewReader(written(t, dump.WriteTopology, tree())))
		if err != nil {
			t.Fatal(err)
		}
		f := start(t, tree())
		f.unplug(f.Node("leaf-03").Port(11))
		if report := f.judge(health.WithPlan(plan)); reach(report) != "unreachable 2" ||
			!strings.Contains(report.Findings[0].Message, "missing") {
			t.Error(report)
		}
	})
}

func TestKeyThatTheSwitchPortDrops(t *testing.T) {
	subnet := tree()
	leaf, _ := subnet.FindNode("leaf-03")
	for enforces, want := range map[bool]string{true: "partition 1", false: ""} {
		facts := &health.Facts{Subnet: subnet, PKeys: smp.PKeyTables{
			leaf.Port(2).Peer: {Keys: []ibmad.PKey{0x7fff, 0x8020}},
			leaf.Port(2):      {Keys: []ibmad.PKey{0x7fff, 0}, Inbound: enforces},
		}}
		if report := health.Judge(facts); reach(report) != want {
			t.Errorf("want %q, got\n%v", want, report)
		}
	}
}

// With a plan and a partitions.conf, other faults are still one finding each.
func TestFaultsAgainstFilesInRandomMixes(t *testing.T) {
	plan, err := dump.ReadCablingPlan(strings.NewReader(written(t, dump.WriteTopology, tree())))
	if err != nil {
		t.Fatal(err)
	}
	conf, _, err := dump.ReadPartitions(strings.NewReader("Default=0x7fff: ALL=full;"))
	if err != nil {
		t.Fatal(err)
	}
	harms := map[string]func(*fabric, *smp.Node) string{
		"swapped": func(f *fabric, leaf *smp.Node) string {
			first, second := leaf.Port(2).Peer, leaf.Port(3).Peer
			f.Connect(leaf.Port(2), second)
			f.Connect(leaf.Port(3), first)
			return "error cabling"
		},
		"missing": func(f *fabric, leaf *smp.Node) string {
			f.Disconnect(leaf.Port(12))
			return "error cabling"
		},
		"a key too many": func(f *fabric, leaf *smp.Node) string {
			f.setPKeys(leaf.Port(2).Peer, 0xffff, 0x8020)
			return "error partition"
		},
		"a cable that makes no link": func(f *fabric, leaf *smp.Node) string {
			faults["a cable that makes no link"](f, leaf)
			return "error cabling"
		},
	}
	for _, name := range []string{
		"dead host", "dead leaf", "slow link", "inactive link", "flapping", "no LID", "not in the default partition",
	} {
		harms[name] = faults[name]
	}
	names := slices.Sorted(maps.Keys(harms))
	kind := func(culprit string) string { return strings.Join(strings.Fields(culprit)[:2], " ") }
	property.Check(t, func(r *rapid.T) {
		chosen := rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 6, rapid.ID).Draw(r, "faults")
		var want, got []string
		var report *health.Report
		synctest.Test(t, func(t *testing.T) {
			f := start(t, tree())
			for i, name := range chosen {
				want = append(want, kind(harms[name](f, f.Node(fmt.Sprintf("leaf-%02d", i+2)))))
			}
			report = health.Judge(f.gather(health.WithPlan(plan), health.WithPartitions(conf)))
		})
		for _, culprit := range culprits(report) {
			got = append(got, kind(culprit))
		}
		if slices.Sort(want); !slices.Equal(got, want) {
			r.Fatalf("%q: want %q, got\n%v", chosen, want, report)
		}
	})
}

func TestDeadSwitchesOnThreeLevels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, sim.FatTree(96, 8))
		for _, name := range []string{"leaf-06", "leaf-11", "core-03"} {
			f.Kill(f.Node(name))
		}
		facts := f.gather()
		facts.Lost = nil
		if report := health.Judge(facts); reach(report) != "unanswered 4, unanswered 4, unanswered 6" {
			t.Error(report)
		}
	})
}
