package bench_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// BenchmarkPartitions works on 40,000 simulated hosts, in partitions of 100. The time
// of Read includes the simulator's.
func BenchmarkPartitions(b *testing.B) {
	client := ibmad.NewClient(sim.New(sim.FatTree(40_000, 64)).Attach())
	defer client.Close()
	subnet, err := smp.Discover(b.Context(), client)
	must(b, err)
	tables, err := smp.ReadPKeyTables(b.Context(), client, subnet)
	must(b, err)
	var file strings.Builder
	file.WriteString("Default: ALL=full;\n")
	hosts := 0
	for host := range subnet.Hosts() {
		key, port := ibmad.PKey(1+hosts/100), host.Port(1)
		fmt.Fprintf(&file, "t%d=%v: %v=full;\n", key, key, port.GUID)
		tables[port].Keys[1] = key | 0x8000
		tables[port.Peer] = smp.PKeyTable{Keys: tables[port].Keys, Inbound: true, Outbound: true}
		hosts++
	}
	b.Run("Read", func(b *testing.B) {
		before := client.Stats().Sent
		for b.Loop() {
			_, err := smp.ReadPKeyTables(b.Context(), client, subnet)
			must(b, err)
		}
		b.ReportMetric(float64(client.Stats().Sent-before)/float64(b.N), "MADs")
	})
	b.Run("Compare", func(b *testing.B) {
		for b.Loop() {
			conf, _, err := dump.ReadPartitions(strings.NewReader(file.String()))
			must(b, err)
			differences, err := conf.Compare(subnet, tables)
			if err != nil || differences != nil {
				b.Fatal(len(differences), err)
			}
		}
	})
}

// BenchmarkPathDump writes all paths of 1,024 simulated hosts, beside only asking for them.
func BenchmarkPathDump(b *testing.B) {
	subnet := sim.FatTree(1024, 64)
	client := ibmad.NewClient(sim.New(subnet).Attach())
	defer client.Close()
	write := func() { must(b, sa.WritePathDump(b.Context(), client, subnet, io.Discard, nil)) }
	sideBySide(b, write, map[string]func(){"queries": func() {
		for port := range subnet.EndPorts() {
			_, err := sa.GetTable(b.Context(), client, &sa.PathRecord{SLID: port.LID(), NumbPath: 1})
			must(b, err)
		}
	}})
}
