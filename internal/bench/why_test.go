package bench_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

// BenchmarkWhy checks a path by LID across three levels, with slow devices and no wait. Our
// own port is in a third pod, which is the longest case.
func BenchmarkWhy(b *testing.B) {
	for _, size := range [][2]int{{1024, 16}, {16000, 40}} {
		b.Run(fmt.Sprint("hosts=", size[0]), func(b *testing.B) {
			model := sim.FatTree(size[0], size[1])
			hosts := slices.Collect(model.Adapters())
			from, to := hosts[len(hosts)/2].Port(1).LID().String(), hosts[len(hosts)-1].Port(1).LID().String()
			server := testutil.StartSimulate(b, "--sm", "--delay", testutil.DeviceTime.String(), testutil.WriteTopology(b, model))
			var sent ibmad.Stats
			client := server.Client(b)
			command := func() { succeeded(b, server.RunCommand(b, "why", from, to, "--wait", "0")) }
			sideBySide(b, command, map[string]func(){"library": func() {
				before := client.Stats()
				report, err := health.CheckPath(b.Context(), client, from, to, health.WithWait(0))
				if must(b, err); !report.OK() {
					b.Fatal(report)
				}
				sent.Sent = client.Stats().Sent - before.Sent
			}})
			b.ReportMetric(float64(sent.Sent), "MADs")
		})
	}
}

// BenchmarkJob checks a job on 64 hosts that are spread over 4,096, with slow devices and no
// wait, beside the C tools that give the same facts.
func BenchmarkJob(b *testing.B) {
	server := testutil.StartSimulate(b, "--sm", "--delay", testutil.DeviceTime.String(),
		testutil.WriteTopology(b, sim.FatTree(4096, 32)))
	var hosts []string
	for i := range 64 {
		hosts = append(hosts, fmt.Sprintf("host-%03d", 1+i*61))
	}
	command := func() { succeeded(b, server.RunCommand(b, "job", strings.Join(hosts, ","), "--wait", "0")) }
	sideBySide(b, command, map[string]func(){"tools": func() {
		for _, tool := range []string{"ibnetdiscover", "dump_fts", "ibqueryerrors", "ibqueryerrors"} {
			succeeded(b, server.RunTool(b, tool))
		}
	}})
}
