package health_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/shapes"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func (f *fabric) why(from, to string, options ...health.Option) *health.PathReport {
	f.t.Helper()
	report, err := health.CheckPath(f.t.Context(), f.client, from, to, options...)
	if err != nil {
		f.t.Fatal(err)
	}
	return report
}

func (f *fabric) lidOf(name string) string {
	f.t.Helper()
	port, err := f.Topology().FindPort(name)
	if err != nil {
		f.t.Fatal(err)
	}
	return port.LID().String()
}

// freezeRoutes keeps the manager from routing round a fault.
func (f *fabric) freezeRoutes() {
	subnet, _ := smp.Discover(f.t.Context(), f.client)
	tables, _ := lft.Read(f.t.Context(), f.client, subnet)
	f.SetTables(tables)
}

// faultsAt returns each error and warning as "kind node".
func faultsAt(report *health.Report) (found []string) {
	for _, f := range report.Findings {
		if f.Severity > health.Note {
			found = append(found, fmt.Sprint(f.Kind, " ", f.Node))
		}
	}
	return found
}

func TestASoundPathCostsLittleOnAnyTree(t *testing.T) {
	for _, hosts := range []int{200, 4000} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, sim.FatTree(hosts, 12+hosts/250, sim.WithLMC(1)))
			f.SetQuirks(sim.AllQuirks)
			ends := slices.Collect(f.Topology().Adapters())
			from, to := ends[hosts/2].Port(1), ends[hosts-1].Port(1)
			report := f.why(from.LID().String(), (to.LID() + 1).String())
			p := report.Pairs[0]
			if !report.OK() || len(report.Findings) > 0 || len(p.Hops) != 7 || len(p.HopsBack) != 7 ||
				p.Path == nil || !p.Hops[3].Adaptive {
				t.Errorf("%d hosts:\n%v", hosts, report)
			}
			if sent := f.client.Stats().Sent; sent >= 300 {
				t.Errorf("%d hosts took %d MADs", hosts, sent)
			}
		})
	}
}

func TestPathFaults(t *testing.T) {
	const from, to = "host-020", "host-050"
	type hops = []health.Hop
	for _, tc := range []struct {
		name    string
		spoil   func(f *fabric, hops hops)
		want    string // with the index of the hop
		hop     int
		verdict string
	}{
		{"slow link", func(f *fabric, h hops) { f.SetLink(h[0].Out, smp.Link{Width: smp.Width1x}) },
			"slow-link", 0, "but there are faults"},
		{"errors", func(f *fabric, h hops) { f.SetRate(h[2].In, pma.SymbolErrorCounter, 100) }, "counter", 2, "but there are faults"},
		{"slow receiver", func(f *fabric, h hops) { f.SetStalled(h[3].Out, 0.5); f.SetStalled(h[2].Out, 0.6) },
			"congestion", 4, "but there are faults"},
		{"inactive end", func(f *fabric, h hops) { f.freezeRoutes(); f.SetState(h[4].In, smp.StateInit) },
			"inactive-link", 4, "cannot reach"},
		{"cable lost", func(f *fabric, h hops) { f.freezeRoutes(); f.Disconnect(h[2].Out) }, "down-link", 2, "cannot reach"},
		{"hung destination", func(f *fabric, h hops) { f.Kill(h[4].Node()) }, "unanswered", 4, "cannot reach"},
		{"hung source", func(f *fabric, h hops) { f.Kill(h[0].Node()) }, "unanswered", 0, "cannot reach"},
		{"hung spine", func(f *fabric, h hops) { f.Kill(h[2].Node()) }, "unanswered", 2, "cannot reach"},
		{"both limited", func(f *fabric, h hops) { f.SetPKeys(h[0].Out, 0x7fff); f.SetPKeys(h[4].In, 0x7fff, 0x8010) },
			"partition", 4, "cannot reach"},
	} {
		for _, byName := range []bool{false, true} {
			t.Run(fmt.Sprint(tc.name, " ", byName), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					f := start(t, tree())
					a, b := from, to
					if !byName {
						a, b = f.lidOf(a), f.lidOf(b)
					}
					sound := f.why(a, b)
					if !sound.OK() || len(sound.Findings) > 0 {
						t.Fatal(sound)
					}
					hops := sound.Pairs[0].Hops
					tc.spoil(f, hops)
					report := f.why(a, b)
					found := faultsAt(report.Report)
					if len(found) == 0 || found[0] != fmt.Sprint(tc.want, " ", hops[tc.hop].Node()) ||
						!strings.Contains(report.Verdict(), tc.verdict) {
						t.Errorf("want %s at %v:\n%v", tc.want, hops[tc.hop].Node(), report)
					}
				})
			})
		}
	}
}

func TestPathWithoutFullSight(t *testing.T) {
	for name, tc := range map[string]struct {
		spoil func(*fabric)
		want  string
	}{
		"no SA":            {func(f *fabric) { f.MoveSM(nil) }, "is the subnet manager running"},
		"a PM_Key we lack": {func(f *fabric) { f.SetPMKeys(smp.Keys{Default: 7}) }, "no port gives its counters"},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, tree())
			tc.spoil(f)
			report := f.why(f.lidOf("host-020"), "host-050")
			if report.OK() || report.Faulty() || len(report.Pairs[0].Hops) != 5 || !strings.Contains(report.String(), tc.want) {
				t.Errorf("%s:\n%v", name, report)
			}
		})
	}
}

func TestPathRefusals(t *testing.T) {
	for _, tc := range [][3]string{
		{"host-001", "nobody", "is not the LID"}, {"0", "7", "no port can have LID 0"}, {"0x1234567890", "7", "is not the LID"},
	} {
		synctest.Test(t, func(t *testing.T) {
			report, err := health.CheckPath(t.Context(), start(t, tree()).client, tc[0], tc[1])
			if report != nil || err == nil || !strings.Contains(err.Error(), tc[2]) {
				t.Errorf("%q: %v, %v", tc, report, err)
			}
		})
	}
	if _, err := health.CheckPath(t.Context(), nil, "1", "2", health.WithQuery(qos.Query{})); err == nil {
		t.Error("no client was taken")
	}
}

func railTree() *shapes.Fabric {
	return shapes.New(shapes.Spec{Kind: shapes.Rails, Seed: 1, Hosts: 256, Radix: 16, Rails: 4})
}

func TestPathBetweenHostsGoesRailByRail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, railTree().Subnet)
		hosts, _ := f.Topology().GroupByHost()
		from, to := hosts[3], hosts[len(hosts)-1]
		report := f.why(from.Name, to.Name, health.WithWait(time.Second))
		if !report.OK() || len(report.Pairs) != 4 || report.Pairs[2].To.Port.Node.GUID != to.Adapters[2].GUID {
			t.Fatal(report)
		}
		f.Disconnect(to.Adapters[1].Port(1))
		if report = f.why(from.Name, to.Name); len(faultsAt(report.Report)) != 1 || report.Findings[0].Kind != health.MissingAdapter {
			t.Error(report)
		}
	})
}

func TestPathToOneselfAndToASwitch(t *testing.T) {
	for _, tc := range []struct {
		from, to string
		hops     int
	}{{"host-001", "host-001", 1}, {"host-020", "spine-02", 3}, {"leaf-03", "leaf-01", 3}, {"host-001", "host-002", 3}} {
		synctest.Test(t, func(t *testing.T) {
			if report := start(t, tree()).why(tc.from, tc.to); !report.OK() || len(report.Pairs[0].Hops) != tc.hops {
				t.Error(report)
			}
		})
	}
}

func TestPathsAndJobsOnEveryShape(t *testing.T) {
	models := []*smp.Subnet{sim.FatTree(8, 8, sim.WithPlanes(2)), sim.Random(3, 12, 30, sim.WithLMC(1))}
	for seed := range uint64(len(shapes.Kinds())) {
		models = append(models, shapes.New(shapes.Draw(seed, shapes.Kinds(), 30, 80)).Subnet)
	}
	for i, model := range models {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, model)
			adapters := lists.Map(slices.Collect(model.Adapters()), func(n *smp.Node) string { return n.GUID.String() })
			from, to := adapters[len(adapters)/2], adapters[len(adapters)-1]
			if report := f.why(from, to); !report.OK() {
				t.Errorf("subnet %d:\n%v", i, report)
			}
			report := f.job(adapters[0], from, to)
			if slices.ContainsFunc(report.Findings, func(f health.Finding) bool { return f.Severity == health.Error }) ||
				len(report.Unread) > 0 {
				t.Errorf("subnet %d:\n%v", i, report)
			}
		})
	}
}

func TestAHostThatLacksOneOfTwoAdapters(t *testing.T) {
	for name, tc := range map[string]struct {
		spoil func(*fabric, *smp.Node)
		want  health.Kind
	}{
		"hung":      {(*fabric).Kill, health.Unanswered},
		"unplugged": {func(f *fabric, n *smp.Node) { f.Disconnect(n.Port(1)) }, health.MissingAdapter},
	} {
		for _, cut := range []int{0, ibmad.Size} {
			synctest.Test(t, func(t *testing.T) {
				f := start(t, shapes.New(shapes.Spec{Kind: shapes.Rails, Seed: 1, Hosts: 64, Radix: 16, Rails: 2}).Subnet)
				f.Intercept(func(sim.Request) sim.Fault { return sim.Fault{Cut: cut} })
				hosts, _ := f.Topology().GroupByHost()
				from, to := hosts[3], hosts[9]
				tc.spoil(f, to.Adapters[1])
				for _, report := range []*health.Report{f.why(from.Name, to.Name).Report, f.job(from.Name, to.Name, hosts[4].Name).Report} {
					if !report.Faulty() || report.Findings[0].Kind != tc.want || report.Findings[0].Node.HostName() != to.Name {
						t.Errorf("%s, tables cut at %d:\n%v", name, cut, report)
					}
				}
				if report := f.why(from.Name, to.Adapters[0].Name()); !report.OK() {
					t.Errorf("%s, to the sound adapter:\n%v", name, report)
				}
			})
		}
	}
}

func TestANameStandsForEveryLID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, sim.FatTree(16, 8, sim.WithLMC(1)))
		to := f.Node("host-009 mlx5_0").Port(1)
		tables, _ := lft.Route(f.Topology())
		tables.Of(f.Node("leaf-02"))[to.LID()+1] = smp.NoRoute
		f.SetTables(tables)
		if report := f.why("host-005", "host-009"); !slices.Equal(faultsAt(report.Report), []string{"unreachable leaf-02"}) {
			t.Error(report)
		}
		if report := f.why("host-005", to.LID().String()); !report.OK() {
			t.Error(report)
		}
	})
}
