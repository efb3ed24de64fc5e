package bench_test

import (
	"fmt"
	"io"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// routeByOpenSM runs one of OpenSM's engines at its best: ftree knows the roots and
// the hosts on leaves, and dfsssp may use all VLs. It returns nil if the engine gives up.
func routeByOpenSM(tb testing.TB, subnet *smp.Subnet, engine, conf string, args ...string) *testutil.OpenSM {
	tb.Helper()
	var roots, hosts strings.Builder
	fabric := testutil.StartIBSim(tb, subnet)
	subnet = fabric.Discover(tb) // ibsim gives ports its own GUIDs
	levels := subnet.Levels()
	for _, root := range levels.Switches[len(levels.Switches)-1] {
		if engine == "ftree" || roots.Len() == 0 {
			fmt.Fprintln(&roots, root.GUID)
		}
	}
	for p := range subnet.EndPorts() {
		if p.Node.IsHost() && p.Peer != nil && levels.Of(p.Peer.Node) == 0 {
			fmt.Fprintln(&hosts, p.GUID)
		}
	}
	args = append(args, map[string][]string{
		"ftree":  {"-a", testutil.WriteFile(tb, "roots", roots.String()), "-u", testutil.WriteFile(tb, "hosts", hosts.String())},
		"updn":   {"-a", testutil.WriteFile(tb, "roots", roots.String())},
		"dfsssp": {"-Q"},
		"nue":    {"-Q", "--nue_max_num_vls", "1"},
	}[engine]...)
	sm := fabric.StartOpenSMIn(tb, tb.TempDir(), conf, append(args, "-R", engine)...)
	sm.Stop(tb)
	if !strings.Contains(sm.Log(), engine+" tables configured") {
		return nil
	}
	return sm
}

// quality is the three measures of a routing.
type quality struct{ Busiest, Shift, Random float64 }

func (q quality) String() string {
	return fmt.Sprintf("%.0f / %.2f / %.3f", q.Busiest, q.Shift, q.Random)
}

func qualityOf(b *testing.B, tables *lft.Tables) (q quality, arrives bool) {
	b.Helper()
	result, err := tables.Check()
	must(b, err)
	shift, err := tables.Congestion(lft.Shift)
	must(b, err)
	random, err := tables.Congestion(lft.Random)
	must(b, err)
	return quality{float64(result.Busiest().Paths), shift.Mean, random.Bandwidth}, shift.Lost == 0
}

// peerQuality returns false if the engine gives up, or leaves hosts without a path.
func peerQuality(b *testing.B, subnet *smp.Subnet, engine string) (quality, bool) {
	b.Helper()
	sm := routeByOpenSM(b, subnet, engine, "", "-D", "0x43")
	if sm == nil {
		return quality{}, false
	}
	return qualityOf(b, readFile(b, filepath.Join(sm.Dir, "opensm-lfts.dump"), func(r io.Reader) (*lft.Tables, error) {
		tables, _, err := lft.Load(r, subnet)
		return tables, err
	}))
}

type contest struct {
	name   string
	subnet func(b *testing.B) *smp.Subnet
}

func made(subnet func() *smp.Subnet) func(*testing.B) *smp.Subnet {
	return func(*testing.B) *smp.Subnet { return subnet() }
}

func wornTree(hosts, radix int, seed uint64, percent float64) contest {
	return contest{fmt.Sprintf("hosts=%d/radix=%d/worn=%v", hosts, radix, percent), made(func() *smp.Subnet {
		return sim.Worn(sim.FatTree(hosts, radix), seed, percent/100)
	})}
}

func publishedTree(name string) contest {
	return contest{filepath.Base(name), func(b *testing.B) *smp.Subnet {
		b.Helper()
		return readFile(b, testutil.Shared(b, "public/"+name), dump.ReadTopology)
	}}
}

func torusOf(hosts int, size ...int) contest {
	return contest{fmt.Sprint("torus", size), made(func() *smp.Subnet { return sim.Torus(size, hosts) })}
}

func dragonflyOf(groups, switches, hosts int) contest {
	return contest{fmt.Sprintf("dragonfly=%dx%d", groups, switches), made(func() *smp.Subnet { return sim.Dragonfly(groups, switches, hosts) })}
}

func randomOf(seed uint64, switches, hosts int) contest {
	return contest{fmt.Sprint("random=", switches), made(func() *smp.Subnet { return sim.Random(seed, switches, hosts) })}
}

// compete logs the measures of each engine, and reports ours over the best peer's.
func compete(b *testing.B, peers []string, contests ...contest) {
	b.Helper()
	for _, c := range contests {
		b.Run(c.name, func(b *testing.B) {
			subnet := c.subnet(b)
			var tables *lft.Tables
			for b.Loop() {
				tables = lftRoute(b, subnet, lft.WithAuto())
			}
			ours, arrives := qualityOf(b, tables)
			if !arrives {
				b.Fatal("some paths do not arrive")
			}
			minHop, _ := qualityOf(b, lftRoute(b, subnet, lft.WithMinHop()))
			best, row := quality{math.Inf(1), math.Inf(1), 0}, fmt.Sprintf("busiest / shift / random | auto %v | minhop %v", ours, minHop)
			for _, engine := range peers {
				if q, ok := peerQuality(b, subnet, engine); ok {
					best = quality{min(best.Busiest, q.Busiest), min(best.Shift, q.Shift), max(best.Random, q.Random)}
					row += fmt.Sprintf(" | %s %v", engine, q)
				} else {
					row += fmt.Sprintf(" | %s fails", engine)
				}
			}
			b.Log(row)
			b.ReportMetric(ours.Busiest/best.Busiest, "busiest/best")
			b.ReportMetric(ours.Shift/best.Shift, "shift/best")
			b.ReportMetric(ours.Random/best.Random, "random/best")
		})
	}
}

var treePeers, otherPeers = []string{"ftree", "dfsssp", "nue"}, []string{"updn", "nue"}

// BenchmarkAutoOnTrees sets the balance of auto beside that of OpenSM's engines.
func BenchmarkAutoOnTrees(b *testing.B) {
	compete(b, treePeers,
		wornTree(648, 36, 0, 0), wornTree(1024, 16, 0, 0),
		wornTree(800, 40, 101, 0.5), wornTree(512, 32, 102, 3), wornTree(686, 14, 103, 0.5), wornTree(1024, 16, 104, 1),
		wornTree(1000, 20, 105, 2), wornTree(432, 12, 106, 3), wornTree(1024, 16, 107, 5),
		publishedTree("topology/topograph-example.topo"), publishedTree("topology/loginoff.topo"),
		publishedTree("topology-ports/hwloc-avakas.ports"), publishedTree("topology-ports/hwloc-plafrim2.ports"))
}

// BenchmarkAutoOnOtherShapes does so for the engines that need only one VL.
func BenchmarkAutoOnOtherShapes(b *testing.B) {
	compete(b, otherPeers,
		torusOf(3, 10, 9), torusOf(2, 6, 5, 5), dragonflyOf(19, 6, 3), dragonflyOf(25, 8, 3), randomOf(101, 120, 600), randomOf(102, 250, 750))
}

// BenchmarkAutoSpeed sets auto beside the routing step alone of OpenSM's engines.
func BenchmarkAutoSpeed(b *testing.B) {
	for peer, c := range map[string]contest{"ftree": wornTree(8192, 32, 108, 1), "nue": dragonflyOf(33, 16, 4)} {
		b.Run(peer, func(b *testing.B) {
			subnet := c.subnet(b)
			modules := testutil.WriteFile(b, "modules.conf", "osm_ucast_mgr.c=0x04\nosm_req.c=0x08\n")
			sm := routeByOpenSM(b, subnet, peer, "per_module_logging_file "+modules)
			if sm == nil {
				b.Fatal("the peer gave up")
			}
			theirs := openSMRoutingTime(b, sm.Log()).Seconds()
			for b.Loop() {
				lftRoute(b, subnet, lft.WithAuto())
			}
			b.ReportMetric(theirs, "s-"+peer)
			b.ReportMetric(theirs*float64(b.N)/b.Elapsed().Seconds(), "x-"+peer)
		})
	}
}

// BenchmarkAutoLargest routes a worn tree of 41,000 hosts, from file to file.
func BenchmarkAutoLargest(b *testing.B) {
	topology := testutil.WriteTopology(b, sim.Worn(sim.FatTree(41400, 60), 109, 0.01))
	route := testutil.Example(b, "route", "compute", "--engine", "auto", topology)
	for b.Loop() {
		_, peak := lftTimed(b, exec.Command("/bin/sh", append([]string{"-c", `exec "$@" >/dev/null`, "sh"}, route.Args...)...))
		b.ReportMetric(peak, "MB")
	}
}

// BenchmarkAutoKeep takes out a cable or a switch. It reports the entries that
// moved over those whose paths broke, and the busiest link over a fresh routing's.
func BenchmarkAutoKeep(b *testing.B) {
	for _, c := range []contest{wornTree(1024, 16, 110, 1), wornTree(648, 36, 111, 1), torusOf(3, 10, 9), dragonflyOf(19, 6, 3)} {
		for _, whole := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/switch=%v", c.name, whole), func(b *testing.B) {
				subnet := c.subnet(b)
				switches := slices.Collect(subnet.Switches())
				sw := switches[len(switches)*3/4]
				gone := sw.Port(0)
				for p := range sw.Ports() {
					if !whole && p.Peer != nil && p.Peer.Node.Type == smp.Switch {
						gone = p
					}
				}
				old, err := lftRoute(b, subnet, lft.WithAuto()).Without(gone)
				must(b, err)
				var kept *lft.Tables
				for b.Loop() {
					kept = lftRoute(b, old.Subnet(), lft.WithAuto(), lft.WithKeep(old))
				}
				broke, moved, all := countMoves(old, kept)
				ours, _ := qualityOf(b, kept)
				fresh, _ := qualityOf(b, lftRoute(b, old.Subnet(), lft.WithAuto()))
				b.ReportMetric(float64(moved)/float64(broke), "moved/broke")
				b.ReportMetric(100*float64(moved)/float64(all), "%moved")
				b.ReportMetric(ours.Busiest/fresh.Busiest, "busiest/fresh")
			})
		}
	}
}

// countMoves counts the entries from which a packet no longer arrives, those that differ, and all.
func countMoves(old, kept *lft.Tables) (broke, moved, all int) {
	for sw, table := range old.All() {
		for dest := range old.Subnet().EndPorts() {
			all++
			if _, err := old.Trace(sw.Port(0), dest.LID()); err != nil {
				broke++
			}
			if kept.Of(sw).Port(dest.LID()) != table.Port(dest.LID()) {
				moved++
			}
		}
	}
	return broke, moved, all
}

// BenchmarkPatterns plays each pattern among 4,096 hosts.
func BenchmarkPatterns(b *testing.B) {
	tables := lftRoute(b, sim.Worn(sim.FatTree(4137, 32), 112, 0.01), lft.WithAuto())
	for _, pattern := range []lft.Pattern{lft.Shift, lft.Ring, lft.Random} {
		b.Run(string(pattern), func(b *testing.B) {
			for b.Loop() {
				_, err := tables.Congestion(pattern)
				must(b, err)
			}
		})
	}
}
