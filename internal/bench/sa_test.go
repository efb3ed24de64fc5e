package bench_test

import (
	"encoding"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/libibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// BenchmarkDecode decodes every field of one attribute, in turns with libibmad.
func BenchmarkDecode(b *testing.B) {
	const n = 200_000
	program := libibmad.Build(b, "time")
	data := make([]byte, 64)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for name, value := range map[string]encoding.BinaryUnmarshaler{
		"PortInfo": new(smp.PortInfo), "PortCounters": new(pma.PortCounters),
	} {
		b.Run(name, func(b *testing.B) {
			var ours, theirs []float64
			for b.Loop() {
				began := time.Now()
				for range n {
					if err := value.UnmarshalBinary(data); err != nil {
						b.Fatal(err)
					}
				}
				ours = append(ours, float64(time.Since(began))/n)
				ns, err := strconv.ParseFloat(strings.TrimSpace(testutil.Run(b, exec.Command(program, name, strconv.Itoa(n))).Stdout), 64)
				if err != nil {
					b.Fatal(err)
				}
				theirs = append(theirs, ns)
			}
			slices.Sort(ours)
			slices.Sort(theirs)
			middle := len(ours) / 2
			b.ReportMetric(ours[middle], "ns/op")
			b.ReportMetric(theirs[middle], "ns-libibmad")
			b.ReportMetric(theirs[middle]/ours[middle], "x-libibmad")
			b.ReportMetric(testing.AllocsPerRun(100, func() { _ = value.UnmarshalBinary(data) }), "allocs")
		})
	}
}

// BenchmarkPathTable decodes the table of the largest subnet, beside a plain copy of its bytes.
func BenchmarkPathTable(b *testing.B) {
	header := sa.Header{AttributeOffset: 8}
	var reply ibmad.Reply
	reply.ClassHeader, _ = header.AppendBinary(nil)
	for lid := range ibmad.MaxUnicastLID {
		path := sa.PathRecord{DLID: lid + 1, DGID: ibmad.NewGID(ibmad.DefaultSubnetPrefix, ibmad.GUID(lid)), SL: ibmad.SL(lid % 8)}
		reply.Data, _ = path.AppendBinary(reply.Data)
	}
	sideBySide(b, func() {
		if paths, err := sa.DecodeTable[sa.PathRecord](reply); len(paths) != int(ibmad.MaxUnicastLID) || err != nil {
			b.Fatal(len(paths), err)
		}
	}, map[string]func(){"copy": func() { reply.Data = slices.Clone(reply.Data) }})
}

// BenchmarkSA works on a simulated fat tree of 40,000 hosts. The times of Fill and
// ReadSubnet include the simulated SA's.
func BenchmarkSA(b *testing.B) {
	subnet := sim.FatTree(40_000, 64)
	client := ibmad.NewClient(sim.New(subnet).Attach())
	defer client.Close()
	ctx, cache := b.Context(), sa.NewCache(client)
	must(b, cache.Fill(ctx))
	// In no order, so that the processor cannot fetch ahead.
	lids := make([]ibmad.LID, 1<<16)
	for i := range lids {
		lids[i] = 1 + rand.N(subnet.MaxLID())
	}
	b.Run("Hit", func(b *testing.B) {
		b.ReportAllocs()
		b.RunParallel(func(pb *testing.PB) {
			for i := uint16(rand.Uint32()); pb.Next(); i++ {
				if _, err := cache.SL(ctx, lids[i]); err != nil {
					b.Error(err)
				}
			}
		})
	})
	b.Run("HitPath", func(b *testing.B) {
		b.ReportAllocs()
		for i := uint16(0); b.Loop(); i++ {
			if _, err := cache.PathToLID(ctx, lids[i]); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("Miss", func(b *testing.B) {
		for i := uint16(0); b.Loop(); i++ {
			cache.Invalidate(lids[i])
			_, err := cache.SL(ctx, lids[i])
			must(b, err)
		}
	})
	b.Run("Fill", func(b *testing.B) {
		for b.Loop() {
			must(b, cache.Fill(ctx))
		}
	})
	b.Run("ReadSubnet", func(b *testing.B) {
		for b.Loop() {
			_, err := sa.ReadSubnet(ctx, client)
			must(b, err)
		}
	})
}

// BenchmarkQuery runs "ibkit query" beside the tools that it stands in for, on ibsim.
func BenchmarkQuery(b *testing.B) {
	fabric := testutil.StartIBSim(b, sim.FatTree(16, 8))
	fabric.StartOpenSM(b)
	for tool, args := range map[string][2]string{
		"smpquery": {"portinfo 2 1", "portinfo 2 1"}, "saquery": {"nr 2", "NR 2"}, "perfquery": {"pc 2 1", "2 1"},
	} {
		b.Run(tool, func(b *testing.B) {
			sideBySide(b, func() { succeeded(b, fabric.RunCommand(b, "query", strings.Fields(args[0])...)) },
				map[string]func(){tool: func() { succeeded(b, fabric.RunTool(b, tool, strings.Fields(args[1])...)) }})
		})
	}
}

// BenchmarkCutFill fills the cache from OpenSM on ibsim, which cuts the table.
func BenchmarkCutFill(b *testing.B) {
	subnet := sim.FatTree(2048, 64)
	fabric := testutil.StartIBSim(b, subnet)
	fabric.StartOpenSM(b)
	client := fabric.Client(b)
	for b.Loop() {
		if err := sa.NewCache(client).Fill(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(client.Stats().Sent)/float64(b.N), "MADs")
	b.ReportMetric(float64(subnet.MaxLID()), "ports")
}
