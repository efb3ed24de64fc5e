package health_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func (f *fabric) job(hosts ...string) *health.JobReport {
	f.t.Helper()
	report, err := health.CheckJob(f.t.Context(), f.client, hosts)
	if err != nil {
		f.t.Fatal(err)
	}
	return report
}

// pathsBetween traces each pair of ports through whole tables, and calls visit with the ports that it leaves by.
func (f *fabric) pathsBetween(ports []*smp.Port, visit func(to *smp.Port, outs []*smp.Port)) {
	f.t.Helper()
	subnet, _ := smp.Discover(f.t.Context(), f.client)
	tables, _ := lft.Read(f.t.Context(), f.client, subnet)
	for _, from := range ports {
		for _, to := range ports {
			var outs []*smp.Port
			for out := subnet.PortByID(from.ID()); from != to; out = out.Peer.Node.Port(tables.Of(out.Peer.Node)[to.LID()]) {
				if outs = append(outs, out); out.Peer.IsEndPort() {
					break
				}
			}
			visit(to, outs)
		}
	}
}

func TestAJobNamesAFaultOnItsPathsAndNoneOffThem(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			f, random := start(t, railTree().Subnet), rand.New(rand.NewPCG(seed, 0))
			all, _ := f.Topology().GroupByHost()
			hosts := lists.Map(random.Perm(len(all))[:2+random.IntN(5)], func(i int) smp.Host { return all[i] })
			used := map[smp.PortID]bool{}
			for rail := range 4 {
				ports := lists.Map(hosts, func(h smp.Host) *smp.Port { return h.Adapters[rail].Port(1) })
				f.pathsBetween(ports, func(_ *smp.Port, outs []*smp.Port) {
					for _, out := range outs {
						used[out.ID()] = true
					}
				})
			}
			onPath := seed%2 == 0
			cables := slices.DeleteFunc(slices.Collect(f.Topology().Cables()), func(c smp.Cable) bool {
				return (used[c.A.ID()] || used[c.B.ID()]) != onPath
			})
			bad := cables[random.IntN(len(cables))]
			if seed%4 < 2 {
				f.SetLink(bad.A, smp.Link{Width: smp.Width1x})
			} else {
				f.SetRate(bad.A, pma.SymbolErrorCounter, 50)
				f.SetRate(bad.B, pma.SymbolErrorCounter, 50)
			}
			report := f.job(lists.Map(hosts, func(h smp.Host) string { return h.Name })...)
			isBad := func(p *smp.Port) bool { return p.ID() == bad.A.ID() || p.ID() == bad.B.ID() }
			switch {
			case len(report.Links) != len(used) ||
				slices.ContainsFunc(report.Links, func(l health.JobLink) bool { return !used[l.Port.ID()] }):
				t.Fatalf("it found %d links, and whole tables show %d", len(report.Links), len(used))
			case !onPath && !report.OK(),
				onPath && (len(faultsAt(report.Report)) != 1 || !isBad(report.Findings[0].Port) || !isBad(report.Links[0].Port)):
				t.Fatalf("%v is bad:\n%v", bad, report)
			}
		})
	}
}

func TestAJobNamesTheRootOfCongestion(t *testing.T) {
	names := []string{"host-003", "host-012", "host-013", "host-030", "host-041", "host-058"}
	for _, tc := range []struct {
		name   string
		quirks sim.Quirks
		tick   uint8
		full   bool
		want   string
	}{
		{"slow receiver", 0, 7, false,
			"warning congestion: host-030 mlx5_0[1]: the host takes data too slowly: leaf-04[6] waits to send to it 40% of the time"},
		{"adaptive routing", sim.AdaptiveRouting, 7, false, "warning congestion: host-030 mlx5_0[1]: the host takes data too slowly"},
		{"unknown tick", 0, 3, false,
			"note congestion: host-030 mlx5_0[1]: the host takes data too slowly: leaf-04[6] waits to send to it for "},
		{"many send to one", 0, 7, true, "warning congestion: leaf-04[6]: the link to host-030 mlx5_0 is full, at 190 of 200 Gb/s"},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, tree())
			f.SetQuirks(tc.quirks)
			ports := lists.Map(names, func(name string) *smp.Port { return f.Node(name + " mlx5_0").Port(1) })
			f.pathsBetween(ports, func(to *smp.Port, outs []*smp.Port) {
				for i, out := range outs {
					switch last := i == len(outs)-1; {
					case to != ports[3]:
					case !last:
						f.SetStalled(out, 0.8) // the victims stall for longer than the root
					case tc.full:
						f.SetRate(out, pma.PortXmitData, 190e9/32)
					default:
						f.SetStalled(out, 0.4)
					}
				}
			})
			for _, n := range f.Topology().Nodes {
				f.SetTick(n, tc.tick)
			}
			report := f.job(names...)
			found := slices.DeleteFunc(slices.Clone(report.Findings), func(f health.Finding) bool { return f.Kind != health.Congestion })
			if len(found) != 1 || !strings.HasPrefix(found[0].String(), tc.want) || len(found[0].Others) < 10 ||
				report.Links[0].Port.String() != "leaf-04[6]" || report.Links[1].Root != report.Links[0].Port {
				t.Errorf("%s:\n%v", tc.name, report)
			}
			if wantsOdd := tc.tick == 7 && !tc.full; wantsOdd != (len(report.OddHosts) == 1 && report.OddHosts[0].Name == "host-030") {
				t.Errorf("%s: the odd hosts are %v", tc.name, report.OddHosts)
			}
		})
	}
}

func TestJobFaults(t *testing.T) {
	for _, tc := range []struct {
		name  string
		spoil func(f *fabric)
		links int
		want  string
	}{
		{"sound", func(*fabric) {}, 14, "0 errors and 0 warnings"},
		{"adaptive routing", func(f *fabric) { f.SetQuirks(sim.AdaptiveRouting) }, 8 + 4*8, "every shortest way counts"},
		{"hung host off the job", func(f *fabric) { f.Kill(f.Node("host-003 mlx5_0")) }, 14, "0 errors and 0 warnings"},
		{"quiet host", func(f *fabric) {
			for _, name := range []string{"host-001", "host-002", "host-009"} {
				f.SetRate(f.Node(name+" mlx5_0").Port(1), pma.PortXmitData, 100e9/32)
			}
		}, 14, "Odd one out: host-010: it sends 0.0 Gb/s, and the others about 100"},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, tree())
			tc.spoil(f)
			report := f.job("host-001", "host-002", "host-009", "host-010")
			if !report.OK() || !strings.Contains(report.String(), tc.want) || len(report.Links) < tc.links {
				t.Errorf("%s: %d links:\n%v", tc.name, len(report.Links), report)
			}
		})
	}
}

func TestAJobOnBrokenRoutes(t *testing.T) {
	for want, edit := range map[string]func(tables *lft.Tables, leaf *smp.Node, to *smp.Port){
		"unreachable leaf-02":  func(tables *lft.Tables, leaf *smp.Node, to *smp.Port) { tables.Of(leaf)[to.LID()] = smp.NoRoute },
		"unreachable host-010": func(tables *lft.Tables, leaf *smp.Node, to *smp.Port) { tables.Of(leaf)[to.LID()] = 2 },
		"forwarding-loop ":     func(tables *lft.Tables, leaf *smp.Node, to *smp.Port) { tables.Of(leaf)[to.LID()] = 9 },
	} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, tree())
			subnet, _ := smp.Discover(t.Context(), f.client)
			tables, _ := lft.Read(t.Context(), f.client, subnet)
			to, _ := subnet.FindPort("host-009")
			edit(tables, to.Peer.Node, to)
			f.SetTables(tables)
			if report := f.job("host-001", "host-009"); len(faultsAt(report.Report)) != 1 ||
				!strings.HasPrefix(faultsAt(report.Report)[0], want) {
				t.Errorf("want %s:\n%v", want, report)
			}
		})
	}
}

func TestAJobSaysWhichLinksItShares(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, tree())
		subnet, _ := smp.Discover(t.Context(), f.client)
		tables, _ := lft.Read(t.Context(), f.client, subnet)
		for _, name := range []string{"host-009", "host-017"} {
			to, _ := subnet.FindPort(name)
			tables.Of(subnet.Origin.Peer.Node)[to.LID()] = 9
		}
		f.SetTables(tables)
		report := f.job("host-002", "host-009", "host-003", "host-017")
		if len(report.Findings) != 1 || report.Findings[0].Kind != health.Balance ||
			fmt.Sprint(report.Findings[0].Port) != "leaf-01[9]" {
			t.Error(report)
		}
	})
}

func TestAJobWithAbsentHosts(t *testing.T) {
	for _, tc := range []struct {
		hosts  []string
		report bool
		want   string
	}{
		{[]string{"host-001", "host-009", "gpu1", "gpu2"}, true, "called otherwise there: gpu[1-2]"},
		{[]string{"host-001", "gpu1"}, false, "gpu1"},
		{[]string{"host-001"}, false, "at least two hosts"},
	} {
		synctest.Test(t, func(t *testing.T) {
			report, err := health.CheckJob(t.Context(), start(t, tree()).client, tc.hosts)
			if err == nil || !strings.Contains(err.Error(), tc.want) || (report != nil) != tc.report ||
				tc.report && (report.OK() || !smp.IsPartial(err)) {
				t.Errorf("%v: %v, %v", tc.hosts, report, err)
			}
		})
	}
}

func TestAJobWithAHungHost(t *testing.T) {
	for _, hosts := range [][]string{{"host-020"}, {"host-001", "host-020"}, {"host-001", "HOST-020", "host-040"}} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, tree())
			f.Kill(f.Node("host-020 mlx5_0"))
			f.Kill(f.Node("host-033 mlx5_0"))
			if report := f.job(hosts...); !slices.Equal(faultsAt(report.Report), []string{"unanswered host-020 mlx5_0"}) {
				t.Errorf("%v:\n%v", hosts, report)
			}
		})
	}
}

func TestAJobWhoseHostsDiffer(t *testing.T) {
	for want, spoil := range map[string]func(*fabric){
		"partition host-030 mlx5_0": func(f *fabric) {
			f.SetPKeys(f.Node("host-020 mlx5_0").Port(1), 0x7fff)
			f.SetPKeys(f.Node("host-030 mlx5_0").Port(1), 0x7fff)
		},
		"slow-link host-030 mlx5_0": func(*fabric) {},
	} {
		synctest.Test(t, func(t *testing.T) {
			model := tree()
			for i, n := range slices.Collect(model.Adapters()) {
				if i%10 == 9 && strings.HasPrefix(want, "slow") { // too many to be faults of the subnet, and set up that way
					for _, end := range []*smp.Port{n.Port(1), n.Port(1).Peer} {
						end.Info.LinkWidthEnabled, end.Info.LinkWidthActive = smp.Width2x, smp.Width2x
					}
				}
			}
			f := start(t, model)
			spoil(f)
			names := []string{"host-011", "host-030", "host-041"}
			if strings.HasPrefix(want, "partition") {
				names[0] = "host-020"
			}
			if report := f.job(names...); !slices.Equal(faultsAt(report.Report), []string{want}) {
				t.Errorf("want %s:\n%v", want, report)
			}
		})
	}
}
