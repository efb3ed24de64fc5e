package bench_test

import (
	"io"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

// BenchmarkHealth times "ibkit health", with no wait between its readings, beside five
// C tools in a row, on 2,048 hosts that OpenSM has set up. On our simulator it also
// reads each device's firmware, sensors and modules, which ibsim and those tools lack.
func BenchmarkHealth(b *testing.B) {
	subnet := sim.FatTree(2048, 64)
	beside := func(b *testing.B, fabric testutil.Fabric, sm *testutil.OpenSM) {
		b.Helper()
		ibdmchk := testutil.Need(b, "ibdmchk", "ibutils")
		dumped := func(name string) string { return filepath.Join(sm.Dir, name) }
		sideBySide(b, func() {
			result := fabric.RunCommand(b, "health", "--wait", "0")
			if succeeded(b, result); strings.Contains(result.Stdout, "not checked: counter") || result.Exit != 0 {
				b.Fatal(result.Stdout)
			}
		}, map[string]func(){"five-tools": func() {
			for _, tool := range []string{"ibnetdiscover", "iblinkinfo", "ibqueryerrors", "dump_fts"} {
				succeeded(b, fabric.RunTool(b, tool))
			}
			check := exec.Command(ibdmchk, "-s", dumped("opensm-subnet.lst"), "-f", dumped("opensm.fdbs"), "-m", dumped("opensm.mcfdbs"))
			if verdict := testutil.Run(b, check).Stdout; !strings.Contains(verdict, "no credit loops found") {
				b.Fatal(verdict)
			}
		}})
	}
	b.Run("simulate", func(b *testing.B) {
		server := testutil.StartSimulate(b, "--delay", testutil.DeviceTime.String(), testutil.WriteTopology(b, subnet))
		beside(b, server.Fabric, server.StartOpenSM(b, "-D", "0x43"))
	})
	b.Run("relay", func(b *testing.B) {
		ibsim := testutil.StartIBSim(b, subnet)
		sm := ibsim.StartOpenSM(b, "-D", "0x43")
		beside(b, ibsim.Relay(b, testutil.DeviceTime).Fabric, sm)
	})
}

// BenchmarkHealthScale checks 41,000 hosts: on sim, whose answers and memory are included,
// and from a db_csv.
func BenchmarkHealthScale(b *testing.B) {
	judge := func(b *testing.B, facts *health.Facts, err error) {
		b.Helper()
		must(b, err)
		began := time.Now()
		report := health.Judge(facts)
		b.ReportMetric(time.Since(began).Seconds(), "judge-s")
		if !report.OK() {
			b.Fatal(report)
		}
	}
	b.Run("sim", func(b *testing.B) {
		defer debug.SetGCPercent(debug.SetGCPercent(50)) // as "ibkit health" does
		peak := watchMemory()
		for b.Loop() {
			b.StopTimer()
			client := ibmad.NewClient(sim.New(sim.FatTree(41000, 64)).Attach())
			b.StartTimer()
			facts, err := health.Gather(b.Context(), client, health.WithWait(0))
			judge(b, facts, err)
			b.ReportMetric(float64(client.Stats().Sent), "MADs")
			must(b, client.Close())
		}
		b.ReportMetric(peak(), "peak-MB")
	})
	b.Run("db_csv", func(b *testing.B) {
		path := createFile(b, "ibdiagnet2.db_csv", func(w io.Writer) error { return testutil.WriteDatabase(w, sim.FatTree(41000, 64)) })
		for b.Loop() {
			judge(b, readFile(b, path, func(r io.Reader) (*health.Facts, error) { return health.Load(r) }), nil)
		}
	})
}
