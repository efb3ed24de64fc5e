package bench_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/shapes"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

var firstSeed = flag.Uint64("seed", 13000, "the first seed of BenchmarkAutoOnTrees")

var treePeers = []string{"ftree", "dfsssp", "nue"}

// BenchmarkAutoOnTrees compares the balance of auto with that of OpenSM's engines, on
// five generated subnets of each kind. It ends with a table.
func BenchmarkAutoOnTrees(b *testing.B) {
	kinds, scores := shapes.Trees(), map[string][]score{}
	for i := range uint64(5 * len(kinds)) {
		spec := shapes.Draw(*firstSeed+i, kinds, 200, 800)
		b.Run(spec.String(), func(b *testing.B) {
			f, wear := shapes.New(spec), "all whole"
			if len(f.LostLinks) > 0 {
				wear = "all worn"
			}
			s := arena{f.Subnet, f.Level}.compete(b, treePeers...)
			for _, row := range []string{string(spec.Kind), wear, "all"} {
				scores[row] = append(scores[row], s)
			}
		})
	}
	b.Log("| Shape | Subnets | Busiest, mean | Worst | Bound, mean | Shift, mean | Random, mean | Worst |")
	for _, row := range append(kinds, "all whole", "all worn", "all") {
		if found := scores[string(row)]; found != nil {
			b.Log(summary(string(row), found))
		}
	}
}

// BenchmarkAutoOnPublished does so on every topology that others have published.
func BenchmarkAutoOnPublished(b *testing.B) {
	for _, folder := range []string{"topology", "topology-ports", "subnet-lst"} {
		files, err := filepath.Glob(filepath.Join(testutil.Shared(b, "public/"+folder), "*"))
		must(b, err)
		for _, file := range files {
			b.Run(filepath.Base(file), func(b *testing.B) { arenaOf(routable(b, file)).compete(b, treePeers...) })
		}
	}
}

// routable reads a topology, and has OpenSM give it LIDs if it has none. It skips a
// subnet in which there is nothing to balance.
func routable(b *testing.B, path string) *smp.Subnet {
	b.Helper()
	file, err := os.Open(path)
	must(b, err)
	defer file.Close()
	subnet, err := dump.ReadTopology(file)
	if subnet == nil {
		b.Skip(err)
	}
	if origin := subnet.Origin; origin != nil && origin.Num > 1 && origin.Peer != nil {
		subnet.Origin = origin.Peer.EndPort() // on ibsim, OpenSM binds to port 1 of an adapter even if that has no cable
	}
	if subnet.MaxLID() == 0 && len(slices.Collect(subnet.Switches())) > 1 {
		fabric := testutil.StartIBSim(b, subnet)
		fabric.StartOpenSM(b).Stop(b)
		subnet = fabric.Discover(b)
	}
	if bound, _ := lft.LeastBusiest(subnet); bound == 0 {
		b.Skip("no path between hosts crosses a link between switches")
	}
	return subnet
}

// BenchmarkAutoOnOtherShapes does so for the engines that need only one VL.
func BenchmarkAutoOnOtherShapes(b *testing.B) {
	for _, c := range []struct {
		name   string
		subnet *smp.Subnet
	}{
		{"torus=10x9", sim.Torus([]int{10, 9}, 3)}, {"torus=6x5x5", sim.Torus([]int{6, 5, 5}, 2)},
		{"dragonfly=19x6", sim.Dragonfly(19, 6, 3)}, {"dragonfly=25x8", sim.Dragonfly(25, 8, 3)},
		{"random=120", sim.Random(101, 120, 600)}, {"random=250", sim.Random(102, 250, 750)},
	} {
		b.Run(c.name, func(b *testing.B) { arenaOf(c.subnet).compete(b, "updn", "nue") })
	}
}

// BenchmarkAutoSpeed times auto beside the routing step alone of OpenSM's engines.
func BenchmarkAutoSpeed(b *testing.B) {
	for _, c := range []struct {
		name, peer string
		subnet     func() *smp.Subnet
	}{
		{"fat-tree", "ftree", func() *smp.Subnet { return sim.Worn(sim.FatTree(8192, 32), 108, 0.01) }},
		{"shared-cores", "ftree", func() *smp.Subnet {
			return shapes.New(shapes.Spec{Kind: shapes.SharedCores, Seed: 108, Hosts: 8192, Radix: 32, Wear: 0.01}).Subnet
		}},
		{"dragonfly", "nue", func() *smp.Subnet { return sim.Dragonfly(33, 16, 4) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			subnet := c.subnet()
			modules := testutil.WriteFile(b, "modules.conf", "osm_ucast_mgr.c=0x04\nosm_req.c=0x08\n")
			sm := arenaOf(subnet).routeByOpenSM(b, c.peer, "per_module_logging_file "+modules)
			if sm == nil {
				b.Fatal("the peer gave up")
			}
			theirs := openSMRoutingTime(b, sm.Log()).Seconds()
			for b.Loop() {
				lftRoute(b, subnet)
			}
			b.ReportMetric(theirs, "s-"+c.peer)
			b.ReportMetric(theirs*float64(b.N)/b.Elapsed().Seconds(), "x-"+c.peer)
		})
	}
}

// BenchmarkAutoLargest routes a worn tree of 41,000 hosts, from file to file.
func BenchmarkAutoLargest(b *testing.B) {
	topology := testutil.WriteTopology(b, sim.Worn(sim.FatTree(41400, 60), 109, 0.01))
	route := testutil.Command(b, "route", "compute", topology)
	for b.Loop() {
		_, peak := lftTimed(b, exec.Command("/bin/sh", append([]string{"-c", `exec "$@" >/dev/null`, "sh"}, route.Args...)...))
		b.ReportMetric(peak, "MB")
	}
}

// BenchmarkAutoKeep takes out a cable or a switch. It reports two ratios: the entries
// that moved to those whose paths broke, and the busiest link to that of a fresh
// routing.
func BenchmarkAutoKeep(b *testing.B) {
	for name, subnet := range map[string]*smp.Subnet{
		"three-levels": sim.Worn(sim.FatTree(1024, 16), 110, 0.01), "two-levels": sim.Worn(sim.FatTree(648, 36), 111, 0.01),
		"torus": sim.Torus([]int{10, 9}, 3), "dragonfly": sim.Dragonfly(19, 6, 3),
	} {
		for _, whole := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/switch=%v", name, whole), func(b *testing.B) {
				switches := slices.Collect(subnet.Switches())
				sw := switches[len(switches)*3/4]
				gone := sw.Port(0)
				for p := range sw.Ports() {
					if !whole && p.Peer != nil && p.Peer.Node.Type == smp.Switch {
						gone = p
					}
				}
				old, err := lftRoute(b, subnet).Without(gone)
				must(b, err)
				var kept *lft.Tables
				for b.Loop() {
					kept = lftRoute(b, old.Subnet(), lft.WithKeep(old))
				}
				broke, moved, all := countMoves(old, kept)
				ours, _ := qualityOf(b, kept)
				fresh, _ := qualityOf(b, lftRoute(b, old.Subnet()))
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
	tables := lftRoute(b, sim.Worn(sim.FatTree(4137, 32), 112, 0.01))
	for _, pattern := range []lft.Pattern{lft.Shift, lft.Ring, lft.Random} {
		b.Run(string(pattern), func(b *testing.B) {
			for b.Loop() {
				_, err := tables.Congestion(pattern)
				must(b, err)
			}
		})
	}
}
