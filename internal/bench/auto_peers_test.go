package bench_test

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

// arena is a subnet on which engines compete.
type arena struct {
	subnet *smp.Subnet
	level  map[ibmad.GUID]int // of each switch
}

// arenaOf takes the levels from the cabling.
func arenaOf(subnet *smp.Subnet) arena {
	a, levels := arena{subnet, map[ibmad.GUID]int{}}, subnet.Levels()
	for sw := range subnet.Switches() {
		a.level[sw.GUID] = levels.Of(sw)
	}
	return a
}

// routeByOpenSM runs one of OpenSM's engines at its best: ftree knows the roots and
// the hosts on leaves, and dfsssp may use all VLs. It returns nil if the engine gives up
// or crashes. To run dfsssp or nue, a site also needs -Q, which takes long and leaves the tables as they are.
func (a arena) routeByOpenSM(b *testing.B, engine, conf string, args ...string) *testutil.OpenSM {
	b.Helper()
	fabric := testutil.StartIBSim(b, a.subnet)
	defer fabric.Stop()
	var roots, hosts strings.Builder
	top, lmc := 0, ibmad.LMC(0)
	for p := range a.subnet.EndPorts() {
		lmc = max(lmc, p.LMC())
	}
	for _, level := range a.level {
		top = max(top, level)
	}
	for p := range fabric.Discover(b).EndPorts() { // ibsim gives ports its own GUIDs
		switch {
		case p.Node.Type == smp.Switch && a.level[p.Node.GUID] == top && (engine == "ftree" || roots.Len() == 0):
			fmt.Fprintln(&roots, p.Node.GUID)
		case p.Node.IsHost() && p.Peer != nil && a.level[p.Peer.Node.GUID] == 0:
			fmt.Fprintln(&hosts, p.GUID)
		}
	}
	args = append(args, map[string][]string{
		"ftree": {"-a", testutil.WriteFile(b, "roots", roots.String()), "-u", testutil.WriteFile(b, "hosts", hosts.String())},
		"updn":  {"-a", testutil.WriteFile(b, "roots", roots.String())},
		"nue":   {"--nue_max_num_vls", "1"},
	}[engine]...)
	sm := fabric.TryOpenSM(b, conf, append(args, "-R", engine, "--lmc", fmt.Sprint(int(lmc)))...)
	if sm == nil {
		return nil
	}
	sm.Stop(b)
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
	random, err := tables.Congestion(lft.Anywhere)
	must(b, err)
	return quality{float64(result.Busiest().Paths), shift.Mean, random.Bandwidth}, result.Unreachable == 0
}

// peerQuality returns false if the engine gives up, or leaves hosts without a path.
func (a arena) peerQuality(b *testing.B, engine string) (quality, bool) {
	b.Helper()
	sm := a.routeByOpenSM(b, engine, "", "-D", "0x43")
	if sm == nil {
		return quality{}, false
	}
	return qualityOf(b, readFile(b, filepath.Join(sm.Dir, "opensm-lfts.dump"), func(r io.Reader) (*lft.Tables, error) {
		tables, _, err := lft.Load(r, a.subnet)
		return tables, err
	}))
}

// score has our measures divided by the best peer's, and the lower bound divided by
// that peer's busiest link.
type score struct {
	quality
	Bound float64
}

// compete times auto, and logs the measures of each engine.
func (a arena) compete(b *testing.B, peers ...string) score {
	b.Helper()
	var tables *lft.Tables
	for b.Loop() {
		tables = lftRoute(b, a.subnet)
	}
	ours, arrives := qualityOf(b, tables)
	if !arrives {
		b.Fatal("some paths do not arrive")
	}
	bound, err := lft.LeastBusiest(a.subnet)
	must(b, err)
	minHop, _ := qualityOf(b, lftRoute(b, a.subnet, lft.WithMinHop()))
	best := quality{math.Inf(1), math.Inf(1), 0}
	row := fmt.Sprintf("busiest / shift / random | bound %d | auto %v | minhop %v", bound, ours, minHop)
	for _, engine := range peers {
		if q, ok := a.peerQuality(b, engine); ok {
			best = quality{min(best.Busiest, q.Busiest), min(best.Shift, q.Shift), max(best.Random, q.Random)}
			row += fmt.Sprintf(" | %s %v", engine, q)
		} else {
			row += fmt.Sprintf(" | %s fails", engine)
		}
	}
	b.Log(row)
	if best.Random == 0 {
		b.Skip("no peer routes this subnet")
	}
	ratios := quality{ours.Busiest / best.Busiest, ours.Shift / best.Shift, ours.Random / best.Random}
	s := score{ratios, float64(bound) / best.Busiest}
	b.ReportMetric(s.Busiest, "busiest/best")
	b.ReportMetric(s.Bound, "bound/best")
	b.ReportMetric(s.Shift, "shift/best")
	b.ReportMetric(s.Random, "random/best")
	return s
}

// summary returns a row of a Markdown table: the count, the mean and worst busiest link,
// the mean bound, the mean shift, and the mean and worst random bandwidth.
func summary(name string, scores []score) string {
	var sum score
	worst, n := quality{Random: math.Inf(1)}, float64(len(scores))
	for _, s := range scores {
		sum = score{quality{sum.Busiest + s.Busiest, sum.Shift + s.Shift, sum.Random + s.Random}, sum.Bound + s.Bound}
		worst.Busiest, worst.Random = max(worst.Busiest, s.Busiest), min(worst.Random, s.Random)
	}
	return fmt.Sprintf("| %s | %d | %.3f | %.3f | %.3f | %.2f | %.3f | %.3f |",
		name, len(scores), sum.Busiest/n, worst.Busiest, sum.Bound/n, sum.Shift/n, sum.Random/n, worst.Random)
}
