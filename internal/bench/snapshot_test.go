package bench_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
)

// BenchmarkSnapshot saves and loads the facts of a worn tree of 41,000 hosts, and judges
// them against themselves as --since does.
func BenchmarkSnapshot(b *testing.B) {
	client := ibmad.NewClient(sim.New(sim.Worn(sim.FatTree(41000, 64), 1, 0.01)).Attach())
	facts, err := health.Gather(b.Context(), client, health.WithWait(0))
	must(b, errors.Join(err, client.Close()))
	vary(facts)
	path := filepath.Join(b.TempDir(), "snapshot")
	load := func(b *testing.B) *health.Facts {
		b.Helper()
		return readFile(b, path, func(r io.Reader) (*health.Facts, error) { return health.Load(r) })
	}
	must(b, facts.SaveFile(path))
	b.Run("save", func(b *testing.B) {
		for b.Loop() {
			must(b, facts.SaveFile(path))
		}
		info, err := os.Stat(path)
		must(b, err)
		b.ReportMetric(float64(info.Size())/1e6, "file-MB")
	})
	b.Run("load", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			load(b)
		}
	})
	for name, earlier := range map[string]*health.Facts{"judge": nil, "judge-since": load(b)} {
		b.Run(name, func(b *testing.B) {
			for facts.Earlier = earlier; b.Loop(); {
				health.Judge(facts)
			}
		})
	}
}

// vary gives each port counts, an optical module and bit errors of its own, as on a real
// fabric. Those of sim are all alike, and would compress to nothing.
func vary(facts *health.Facts) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range facts.Counters {
		c := &facts.Counters[i]
		c.Total, c.Growth = new(*c.Total), new(*c.Growth)
		c.Total.Put(pma.PortXmitWait, pma.Value{Count: random.Uint64N(1e12)})
		c.Total.Put(pma.LinkDownedCounter, pma.Value{Count: random.Uint64N(9)})
		c.Growth.Put(pma.PortXmitWait, pma.Value{Count: random.Uint64N(1e6)})
	}
	light := func() mlx.Level {
		return mlx.Level{Value: 10 * math.Log10(float64(800+random.IntN(1200))/1000), Low: -8.2, High: 5.4}
	}
	for _, d := range facts.Devices {
		d.Ports = nil
		for p := range facts.Subnet.NodeByGUID(d.GUID).Ports() {
			if p.Peer == nil {
				continue
			}
			module := &mlx.Module{
				Vendor: "Acme", PartNumber: "OSFP-800G", SerialNumber: fmt.Sprintf("AC%011d", random.Int64N(1e11)), Form: mlx.OSFP,
				Temperature: &mlx.Level{Value: 40 + float64(random.IntN(5000))/256, High: 80},
				Voltage:     &mlx.Level{Value: 3.2 + float64(random.IntN(1000))/1e4, Low: 3, High: 3.6},
			}
			for range 8 {
				module.Lanes = append(module.Lanes, mlx.Lane{Rx: light(), Tx: light()})
			}
			d.Ports = append(d.Ports, mlx.Port{Num: p.Num, Module: module, BitErrors: &mlx.BitErrors{
				Raw: float64(1+random.IntN(9)) * 1e-9, Over: time.Duration(random.Int64N(1e9)) * time.Millisecond,
				Bits: random.Uint64N(1e18), CorrectedBits: random.Uint64N(1e9),
			}})
		}
	}
}
