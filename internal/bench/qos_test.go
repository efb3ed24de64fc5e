package bench_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// qosOptions changes every table of every port. It leaves the high limit alone,
// which ibsim would not take.
const qosOptions = `qos TRUE
qos_vlarb_high 0:32,1:64,2:0,3:16
qos_vlarb_low 0:8,1:16,2:128,3:255,4:4,5:4,6:4,7:4
qos_sl2vl 0,1,2,3,4,5,6,7,7,6,5,4,3,2,1,0
`

func qosPlan(b *testing.B, state *qos.State) *qos.Plan {
	b.Helper()
	config, err := qos.ReadConfig(strings.NewReader(qosOptions))
	if err != nil {
		b.Fatal(err)
	}
	plan, err := qos.NewPlan(state, config, qos.SLs(0))
	if err != nil || len(plan.Changes) != len(state.Ports) {
		b.Fatal(plan, err)
	}
	return plan
}

func qosRead(b *testing.B, client *ibmad.Client, subnet *smp.Subnet) *qos.State {
	b.Helper()
	state, err := qos.Read(b.Context(), client, subnet)
	if err != nil {
		b.Fatal(err)
	}
	return state
}

// BenchmarkQoSPlan makes and prints a plan from known tables, in which every
// port changes. No two ports share their tables in memory.
func BenchmarkQoSPlan(b *testing.B) {
	for _, size := range []struct {
		name         string
		hosts, radix int
	}{{"8", 8, 8}, {"8192", 8192, 32}, {"40000", 40000, 64}} {
		b.Run("hosts="+size.name, func(b *testing.B) {
			state := &qos.State{Subnet: sim.FatTree(size.hosts, size.radix), Ports: map[*smp.Port]*qos.Tables{}}
			for p := range state.Subnet.Ports() {
				info := p.Info
				info.Capabilities = p.EndPort().Info.Capabilities
				tables, err := qos.Defaults().Build(info)
				if err != nil {
					b.Fatal(err)
				}
				state.Ports[p] = &tables
			}
			for b.Loop() {
				_ = qosPlan(b, state).String()
			}
			b.ReportMetric(float64(len(state.Ports)), "ports")
		})
	}
}

// BenchmarkQoSApply compares reading, planning and applying with the time that -Q adds
// to OpenSM's sweep, for 648 hosts behind the relay. The command's time includes
// discovery and asking the SA.
func BenchmarkQoSApply(b *testing.B) {
	var added, library, command time.Duration
	var theirSets, ourSets, ourMADs int
	// sweep brings up a new copy of the subnet.
	sweep := func(conf string) (*testutil.Relay, time.Duration, int) {
		relay := testutil.StartIBSim(b, sim.FatTree(648, 36)).Relay(b, testutil.DeviceTime)
		start := time.Now()
		relay.StartOpenSMIn(b, b.TempDir(), conf)
		return relay, time.Since(start), relay.Traffic().Sets
	}
	conf := testutil.WriteFile(b, "opensm.conf", qosOptions)
	testutil.RunCommand(b, "qos", "--help") // builds it
	for b.Loop() {
		_, withQoS, setsWithQoS := sweep(qosOptions)
		relay, without, setsWithout := sweep("")
		added, theirSets = added+withQoS-without, setsWithQoS-setsWithout

		client, subnet := relay.Client(b), relay.Discover(b)
		relay.Traffic()
		start := time.Now()
		if _, err := qosPlan(b, qosRead(b, client, subnet)).Apply(b.Context(), client); err != nil {
			b.Fatal(err)
		}
		library += time.Since(start)
		traffic := relay.Traffic()
		ourSets, ourMADs = traffic.Sets, traffic.MADs

		relay, _, _ = sweep("")
		start = time.Now()
		saved := filepath.Join(b.TempDir(), "before.json")
		if result := relay.RunCommand(b, "qos", "--write", "--save", saved, conf); result.Exit != 0 {
			b.Fatal(result.Stderr)
		}
		command += time.Since(start)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(added.Seconds()/float64(b.N), "opensm-s")
	b.ReportMetric(library.Seconds()/float64(b.N), "library-s")
	b.ReportMetric(command.Seconds()/float64(b.N), "command-s")
	b.ReportMetric(added.Seconds()/library.Seconds(), "x-opensm")
	b.ReportMetric(float64(theirSets), "opensm-Sets")
	b.ReportMetric(float64(ourSets), "Sets")
	b.ReportMetric(float64(ourMADs), "MADs")
}

// BenchmarkQoSServed is [BenchmarkQoSApply] on our simulator, whose devices take 200 µs for
// a MAD. Its switches have the optimized SL2VL forms, which ibkit uses. OpenSM uses them only
// under use_optimized_slvl, so it is timed both ways.
func BenchmarkQoSServed(b *testing.B) {
	topology := testutil.WriteTopology(b, sim.FatTree(648, 36))
	// sweep brings up a new copy of the subnet.
	sweep := func(conf string) (*testutil.IBSim, time.Duration) {
		fabric := testutil.StartSimulate(b, "--delay", testutil.DeviceTime.String(), topology)
		return fabric, timed(func() { fabric.StartOpenSMIn(b, b.TempDir(), conf) })
	}
	var added, addedOptimized, library, command time.Duration
	var mads uint64
	for b.Loop() {
		_, withQoS := sweep(qosOptions)
		_, optimized := sweep(qosOptions + "use_optimized_slvl TRUE\n")
		fabric, without := sweep("")
		added, addedOptimized = added+withQoS-without, addedOptimized+optimized-without

		client, subnet := fabric.Client(b), fabric.Discover(b)
		library += timed(func() {
			_, err := qosPlan(b, qosRead(b, client, subnet)).Apply(b.Context(), client)
			must(b, err)
		})
		mads = client.Stats().Sent

		fabric, _ = sweep("")
		conf, saved := testutil.WriteFile(b, "opensm.conf", qosOptions), filepath.Join(b.TempDir(), "before.json")
		command += timed(func() {
			if result := fabric.RunCommand(b, "qos", "--write", "--save", saved, conf); result.Exit != 0 {
				b.Fatal(result.Stderr)
			}
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(added.Seconds()/float64(b.N), "opensm-s")
	b.ReportMetric(addedOptimized.Seconds()/float64(b.N), "opensm-optimized-s")
	b.ReportMetric(library.Seconds()/float64(b.N), "library-s")
	b.ReportMetric(command.Seconds()/float64(b.N), "command-s")
	b.ReportMetric(added.Seconds()/library.Seconds(), "x-opensm")
	b.ReportMetric(float64(mads), "MADs")
}

// BenchmarkQoSPolicy reads and checks a policy with a group and a rule for each tenant of eight hosts.
func BenchmarkQoSPolicy(b *testing.B) {
	for _, hosts := range []int{64, 8192, 40000} {
		b.Run(fmt.Sprint("hosts=", hosts), func(b *testing.B) {
			subnet := sim.FatTree(hosts, 64)
			var groups, rules strings.Builder
			for tenant := range slices.Chunk(slices.Collect(subnet.Hosts()), 8) {
				fmt.Fprintf(&groups, "port-group\nname: %v\n", tenant[0].GUID)
				for _, host := range tenant {
					fmt.Fprintf(&groups, "port-guid: %v\n", host.Port(1).GUID)
				}
				groups.WriteString("end-port-group\n")
				fmt.Fprintf(&rules, "qos-match-rule\nsource: %v\nqos-level-name: default\nend-qos-match-rule\n", tenant[0].GUID)
			}
			text := fmt.Sprintf("port-groups\n%send-port-groups\nqos-match-rules\n%send-qos-match-rules\n", &groups, &rules) +
				"qos-levels\nqos-level\nname: default\nsl: 1\nend-qos-level\nend-qos-levels\n"
			for b.Loop() {
				policy, err := qos.ReadPolicy(strings.NewReader(text))
				must(b, err)
				if forecast, err := qos.CheckPolicy(policy, subnet, qos.WithConfig(qos.NewConfig(qos.Defaults()))); err != nil ||
					!forecast.OK() {
					b.Fatal(forecast, err)
				}
			}
		})
	}
}

// BenchmarkQoSSimulated reads, plans and applies on switches that have the optimized SL2VL
// forms, and answer at once. The growth is the cost of a MAD for 8,192 hosts over that for 820.
func BenchmarkQoSSimulated(b *testing.B) {
	var took [2]time.Duration
	var mads [2]uint64
	for b.Loop() {
		for i, hosts := range []int{820, 8192} {
			client := ibmad.NewClient(sim.New(sim.FatTree(hosts, 32)).Attach())
			subnet, err := smp.Discover(b.Context(), client)
			must(b, err)
			before := client.Stats().Sent
			took[i] += timed(func() { _, err = qosPlan(b, qosRead(b, client, subnet)).Apply(b.Context(), client) })
			must(b, err)
			mads[i] = client.Stats().Sent - before
			must(b, client.Close())
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[1].Seconds()/float64(b.N), "s")
	b.ReportMetric(float64(mads[1]), "MADs")
	b.ReportMetric(took[1].Seconds()/float64(mads[1])/(took[0].Seconds()/float64(mads[0])), "time-growth")
}
