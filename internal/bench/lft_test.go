package bench_test

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func lftRoute(b *testing.B, subnet *smp.Subnet, options ...lft.RouteOption) *lft.Tables {
	b.Helper()
	tables, err := lft.Route(subnet, options...)
	if err != nil {
		b.Fatal(err)
	}
	return tables
}

// openSMRoutingTime returns how long OpenSM took from the start of its routing to
// the first table that it sent, by the stamps in its log.
func openSMRoutingTime(b *testing.B, log string) time.Duration {
	b.Helper()
	stamp := func(message string) time.Time {
		at := strings.Index(log, message)
		if at < 0 {
			b.Fatalf("OpenSM did not log %q", message)
		}
		log = log[strings.LastIndexByte(log[:at], '\n')+1:]
		fields := strings.Fields(log[:len("Jan 02 15:04:05 000000")])
		when, err := time.Parse("Jan 02 15:04:05.000000", strings.Join(fields[:3], " ")+"."+fields[3])
		if err != nil {
			b.Fatal(err)
		}
		return when
	}
	start := stamp("building routing with")
	return stamp("Setting SwitchInfo").Sub(start)
}

// BenchmarkLFTCompute times Route beside OpenSM's routing step alone.
func BenchmarkLFTCompute(b *testing.B) {
	for _, size := range []struct{ hosts, radix, lmc int }{{8192, 64, 0}, {4096, 64, 1}} {
		b.Run(fmt.Sprintf("hosts=%d/lmc=%d", size.hosts, size.lmc), func(b *testing.B) {
			fabric := testutil.StartIBSim(b, sim.FatTree(size.hosts, size.radix, sim.WithLMC(ibmad.LMC(size.lmc))))
			modules := testutil.WriteFile(b, "modules.conf", "osm_ucast_mgr.c=0x04\nosm_req.c=0x08\n")
			sm := fabric.StartOpenSMIn(b, b.TempDir(), "per_module_logging_file "+modules, "-l", strconv.Itoa(size.lmc))
			peer := openSMRoutingTime(b, sm.Log())
			sm.Stop(b)
			subnet := fabric.Discover(b)
			live, err := lft.Read(b.Context(), fabric.Client(b), subnet)
			if err != nil {
				b.Fatal(err)
			}
			for d := range lft.Diff(live, lftRoute(b, subnet, lft.WithMinHop())) {
				b.Fatalf("not OpenSM's tables: %v", d)
			}
			for b.Loop() {
				lftRoute(b, subnet, lft.WithMinHop())
			}
			b.ReportMetric(float64(len(subnet.Nodes)-size.hosts), "switches")
			b.ReportMetric(peer.Seconds(), "s-opensm")
			b.ReportMetric(peer.Seconds()*float64(b.N)/b.Elapsed().Seconds(), "x-opensm")
		})
	}
}

// lftTimed runs a program under GNU time, and returns its output and its peak
// memory in MB. A child of this process would count our memory as its own.
func lftTimed(b *testing.B, cmd *exec.Cmd) (stdout string, megabytes float64) {
	b.Helper()
	timed := exec.Command(testutil.Need(b, "time", "time"), append([]string{"-f", "peak %M", cmd.Path}, cmd.Args[1:]...)...)
	result := testutil.Run(b, timed)
	peak := regexp.MustCompile(`peak (\d+)\n$`).FindStringSubmatch(result.Stderr)
	if peak == nil {
		b.Fatal(result.Stderr)
	}
	kilobytes, _ := strconv.ParseFloat(peak[1], 64)
	return result.Stdout, kilobytes * 1024 / 1e6
}

// BenchmarkLFTCheck times "ibkit route check" beside ibdmchk, as whole processes on the
// same two files from OpenSM.
func BenchmarkLFTCheck(b *testing.B) {
	for _, size := range []struct {
		hosts int
		flags []string
	}{{2048, nil}, {8192, []string{"--all"}}} {
		b.Run(fmt.Sprintf("hosts=%d%s", size.hosts, strings.Join(size.flags, "")), func(b *testing.B) {
			ibdmchk := testutil.Need(b, "ibdmchk", "ibutils")
			sm := testutil.StartIBSim(b, sim.FatTree(size.hosts, 64)).StartOpenSM(b, "-D", "0x43")
			sm.Stop(b)
			subnet, tables := filepath.Join(sm.Dir, "opensm-subnet.lst"), filepath.Join(sm.Dir, "opensm.fdbs")
			outputs, peaks := map[string]string{}, map[string]float64{}
			job := func(name string, command func() *exec.Cmd) func() {
				return func() { outputs[name], peaks[name] = lftTimed(b, command()) }
			}
			sideBySide(b, job("ibkit", func() *exec.Cmd {
				return testutil.Command(b, "route", append([]string{"check", subnet, tables}, size.flags...)...)
			}), map[string]func(){"ibdmchk": job("ibdmchk", func() *exec.Cmd {
				args := []string{"-s", subnet, "-f", tables, "-m", filepath.Join(sm.Dir, "opensm.mcfdbs")}
				return exec.Command(ibdmchk, append(args, size.flags...)...)
			})})
			verdict := "-E- credit loops in routing"
			if strings.Contains(outputs["ibkit"], "credit loops: 0\n") {
				verdict = "-I- no credit loops found"
			}
			if !strings.Contains(outputs["ibkit"], "unreachable: 0\n") || !strings.Contains(outputs["ibdmchk"], verdict) {
				b.Fatalf("the verdicts differ:\n%s\n%s", outputs["ibkit"], outputs["ibdmchk"])
			}
			for name, peak := range peaks {
				b.ReportMetric(peak, "MB-"+name)
			}
		})
	}
}

// BenchmarkLFTRead times "ibkit route read" beside dump_fts. Both discover first.
func BenchmarkLFTRead(b *testing.B) {
	fabric := testutil.StartIBSim(b, sim.FatTree(2048, 64))
	fabric.StartOpenSM(b).Stop(b)
	relay := fabric.Relay(b, testutil.DeviceTime)
	sideBySide(b, func() { succeeded(b, relay.RunCommand(b, "route", "read")) },
		map[string]func(){"dump_fts": func() { succeeded(b, relay.RunTool(b, "dump_fts")) }})
}

// BenchmarkLFTScale times each call on the largest subnet and on a tenth of it,
// and on other shapes. To compare them, it gives the time for each table entry.
func BenchmarkLFTScale(b *testing.B) {
	for _, shape := range []struct {
		name  string
		build func() *smp.Subnet
	}{
		{"hosts=4100", func() *smp.Subnet { return sim.FatTree(4100, 60) }},
		{"hosts=41000", func() *smp.Subnet { return sim.FatTree(41000, 60) }},
		{"lmc3", func() *smp.Subnet { return sim.FatTree(5000, 40, sim.WithLMC(3)) }},
		{"torus", func() *smp.Subnet { return sim.Torus([]int{12, 12, 12}, 8) }},
		{"random", func() *smp.Subnet { return sim.Random(1, 1000, 8000, sim.WithLMC(1)) }},
	} {
		b.Run(shape.name, func(b *testing.B) {
			subnet := shape.build()
			tables := lftRoute(b, subnet, lft.WithMinHop())
			var switches []ibmad.GUID
			for sw := range subnet.Switches() {
				switches = append(switches, sw.GUID)
			}
			run := func(name string, job func() error) {
				b.Run(name, func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						if err := job(); err != nil {
							b.Fatal(err)
						}
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(switches)*int(subnet.MaxLID())), "ns/entry")
					b.ReportMetric(float64(len(switches)), "switches")
				})
			}
			run("minhop", func() error { _, err := lft.Route(subnet, lft.WithMinHop()); return err })
			run("auto", func() error { _, err := lft.Route(subnet, lft.WithAuto()); return err })
			run("dor", func() error { _, err := lft.Route(subnet, lft.WithDOR()); return err })
			run("keep", func() error { _, err := lft.Route(subnet, lft.WithMinHop(), lft.WithKeep(tables)); return err })
			run("updn-hops", func() error { _, err := lft.UpDownHops(subnet, switches[len(switches)*9/10:]); return err })
			run("check", func() error { _, err := tables.Check(); return err })
			run("check-all", func() error { _, err := tables.Check(lft.WithSwitchPaths()); return err })
			if subnet.MaxLID() < 5000 { // this one does grow with the pairs, as its input does
				sls := func(source *smp.Port, _ ibmad.LID) (ibmad.SL, error) { return ibmad.SL(source.LID() % 4), nil }
				vls := func(_, _ *smp.Port) (smp.SL2VLTable, bool) {
					return smp.SL2VLTable{VLs: [16]ibmad.VL{0, 1, 2, 3}}, true
				}
				run("check-lanes", func() error { _, err := tables.Check(lft.WithLanes(sls, vls)); return err })
			}
			run("write", func() error { return lft.WriteTables(io.Discard, tables) })
		})
	}
}

// BenchmarkLFTApply reads, plans and writes other tables for most switches of a
// simulated subnet. Each run undoes the one before.
func BenchmarkLFTApply(b *testing.B) {
	for _, hosts := range []int{4100, 41000} {
		b.Run(fmt.Sprint("hosts=", hosts), func(b *testing.B) {
			client := ibmad.NewClient(sim.New(sim.FatTree(hosts, 60)).Attach())
			defer client.Close()
			subnet, err := smp.Discover(b.Context(), client)
			if err != nil {
				b.Fatal(err)
			}
			wanted := lftRoute(b, subnet, lft.WithDOR())
			for b.Loop() {
				current, err := lft.Read(b.Context(), client, subnet)
				if err != nil {
					b.Fatal(err)
				}
				plan, err := lft.NewPlan(current, wanted)
				if err != nil {
					b.Fatal(err)
				}
				if report, err := plan.Apply(b.Context(), client, lft.WithAllow(lft.HazardSubnetManager)); err != nil ||
					len(report.Written) == 0 {
					b.Fatal(err)
				}
				wanted = plan.Old
			}
			b.ReportMetric(float64(client.Stats().Sent)/b.Elapsed().Seconds(), "MADs/s")
		})
	}
}
