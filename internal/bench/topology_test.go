package bench_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os/exec"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func topologySaved(b *testing.B, write func(io.Writer, *smp.Subnet) error, subnet *smp.Subnet) string {
	b.Helper()
	return createFile(b, "topology", func(w io.Writer) error { return write(w, subnet) })
}

// BenchmarkTopologyRead reads the largest subnets from a file, beside wc -l.
func BenchmarkTopologyRead(b *testing.B) {
	wc := testutil.Need(b, "wc", "coreutils")
	for _, c := range []struct {
		name   string
		write  func(io.Writer, *smp.Subnet) error
		subnet func() *smp.Subnet
	}{
		{"40000-hosts", dump.WriteTopology, func() *smp.Subnet { return sim.FatTree(40000, 64) }},
		{"40000-hosts-ports", dump.WritePorts, func() *smp.Subnet { return sim.FatTree(40000, 64) }},
		{"40000-hosts-torus", dump.WriteTopology, func() *smp.Subnet { return sim.Torus([]int{20, 20, 10}, 10) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			path := topologySaved(b, c.write, c.subnet())
			b.ReportAllocs()
			sideBySide(b, func() { readFile(b, path, dump.ReadTopology) }, map[string]func(){
				"wc": func() { succeeded(b, testutil.Run(b, exec.Command(wc, "-l", path))) },
			})
		})
	}
}

// BenchmarkTopologyAgainstIBSim reads a file beside the one C program that reads
// it too. ibsim's time includes its start and its own tables.
func BenchmarkTopologyAgainstIBSim(b *testing.B) {
	path := topologySaved(b, dump.WriteTopology, sim.FatTree(2048, 64))
	sideBySide(b, func() { readFile(b, path, dump.ReadTopology) }, map[string]func(){
		"ibsim": func() { testutil.StartIBSimFile(b, path) },
	})
}

// BenchmarkTopologyOutput times each form of output for 40,000 hosts.
func BenchmarkTopologyOutput(b *testing.B) {
	subnet, same := sim.FatTree(40000, 64), sim.FatTree(40000, 64)
	for _, c := range []struct {
		name  string
		write func(io.Writer, *smp.Subnet) error
	}{
		{"topology", dump.WriteTopology},
		{"ports", dump.WritePorts},
		{"dot", dump.WriteDOT},
		{"json", func(w io.Writer, s *smp.Subnet) error {
			text, _ := s.MarshalJSON()
			_, err := w.Write(text)
			return err
		}},
		{"diff", func(w io.Writer, s *smp.Subnet) error { return json.NewEncoder(w).Encode(dump.Diff(s, same)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			var out bytes.Buffer
			for b.Loop() {
				out.Reset()
				if err := c.write(&out, subnet); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
