package bench_test

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/internal/shapes"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

// BenchmarkLinks times discover --links beside iblinkinfo, as whole processes, on
// 2,048 hosts with slow devices.
func BenchmarkLinks(b *testing.B) {
	beside := func(b *testing.B, fabric testutil.Fabric) {
		b.Helper()
		sideBySide(b, func() { succeeded(b, fabric.RunCommand(b, "discover", "--links")) }, map[string]func(){
			"iblinkinfo": func() { succeeded(b, fabric.RunTool(b, "iblinkinfo")) },
		})
	}
	b.Run("sim", func(b *testing.B) {
		fabric := sim.New(sim.FatTree(2048, 64))
		fabric.SetResponseTime(testutil.DeviceTime)
		beside(b, testutil.Serve(b, fabric))
	})
	b.Run("relay", func(b *testing.B) {
		direct := testutil.StartIBSim(b, sim.FatTree(2048, 64))
		direct.StartOpenSM(b)
		beside(b, direct.Relay(b, testutil.DeviceTime).Fabric)
	})
}

// BenchmarkStructure times each job on 41,000 hosts. The plan is read from a
// spreadsheet, and a hundred pairs of its cables are swapped.
func BenchmarkStructure(b *testing.B) {
	const swaps = 100
	subnet := sim.FatTree(41000, 64, sim.WithAggregationNodes())
	cables := slices.Collect(subnet.Cables())
	sheet := createFile(b, "plan.csv", func(w io.Writer) error {
		text := []byte("From,From port,To,To port,Length\n")
		for i, c := range cables {
			if i%500 < 2 && i/500 < swaps {
				c.B = cables[i^1].B
			}
			text = fmt.Appendf(text, "%s,%d,%s,%d,3\n", c.A.Node.ShortName(), c.A.Num, c.B.Node.ShortName(), c.B.Num)
		}
		_, err := w.Write(text)
		return err
	})
	for _, job := range []struct {
		name string
		run  func() error
	}{
		{"hosts-rails-levels-cables", func() error {
			hosts, _ := subnet.GroupByHost()
			if len(hosts) != 41000 || len(subnet.Rails()) != 1 || len(subnet.Levels().Switches) != 3 ||
				len(slices.Collect(subnet.Cables())) != len(cables) {
				return fmt.Errorf("another structure, with %d hosts", len(hosts))
			}
			return nil
		}},
		{"plan", func() error {
			faults, err := readFile(b, sheet, dump.ReadCablingPlan).Compare(subnet)
			if err == nil && len(faults) != swaps {
				err = fmt.Errorf("%d faults", len(faults))
			}
			return err
		}},
		{"slurm", func() error { return dump.WriteSlurmTopology(io.Discard, subnet) }},
		{"links", func() error { return dump.WriteLinks(io.Discard, subnet) }},
	} {
		b.Run(job.name, func(b *testing.B) {
			for b.Loop() {
				must(b, job.run())
			}
		})
	}
}

// BenchmarkHostChecks finds the rails, the missing adapters and the crossed cables of
// 41,000 adapters, of which 2% are lost.
func BenchmarkHostChecks(b *testing.B) {
	for _, rails := range []int{1, 2, 8} {
		subnet := shapes.New(shapes.Spec{Kind: shapes.SharedCores, Hosts: 41000, Radix: 64, Rails: rails, Wear: 0.02}).Subnet
		checks := slices.DeleteFunc(health.Checks(), func(c health.Check) bool {
			return c.Kind != health.MissingAdapter && c.Kind != health.Rail
		})
		b.Run(fmt.Sprintf("%d-rails", rails), func(b *testing.B) {
			for b.Loop() {
				if report := health.Judge(&health.Facts{Subnet: subnet}, checks...); report.Faulty() != (rails > 1) {
					b.Fatal(report)
				}
			}
		})
	}
}

// BenchmarkMissingLinks finds the levels of 41,000 adapters on 8 rails, and what the tree
// lacks when 2% of its cables are lost: alone, and with the checks of hosts.
func BenchmarkMissingLinks(b *testing.B) {
	subnet := shapes.New(shapes.Spec{Kind: shapes.SharedCores, Hosts: 41000, Radix: 64, Rails: 8, Wear: 0.02}).Subnet
	b.Run("levels", func(b *testing.B) {
		for b.Loop() {
			if levels := subnet.Levels(); len(levels.Switches) != 3 {
				b.Fatal(len(levels.Switches), "levels")
			}
		}
	})
	for name, kinds := range map[string][]health.Kind{
		"alone": {health.MissingLink}, "with-hosts": {health.MissingLink, health.MissingAdapter, health.Rail},
	} {
		checks := slices.DeleteFunc(health.Checks(), func(c health.Check) bool { return !slices.Contains(kinds, c.Kind) })
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if report := health.Judge(&health.Facts{Subnet: subnet}, checks...); !report.Faulty() {
					b.Fatal(report)
				}
			}
		})
	}
}

// BenchmarkDatabase reads the db_csv of 41,000 hosts beside wc -l: all its facts, and
// only its subnet.
func BenchmarkDatabase(b *testing.B) {
	wc := testutil.Need(b, "wc", "coreutils")
	path := topologySaved(b, testutil.WriteDatabase, sim.FatTree(41000, 64, sim.WithAggregationNodes()))
	peers := map[string]func(){"wc": func() { succeeded(b, testutil.Run(b, exec.Command(wc, "-l", path))) }}
	b.Run("facts", func(b *testing.B) {
		b.ReportAllocs()
		sideBySide(b, func() { readFile(b, path, dump.ReadDatabase) }, peers)
	})
	b.Run("subnet", func(b *testing.B) { sideBySide(b, func() { readFile(b, path, dump.ReadTopology) }, peers) })
}
