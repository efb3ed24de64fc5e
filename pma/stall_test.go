package pma_test

import (
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func ExampleTick_Stall() {
	leaf := sim.Demo().Node("leaf-01")
	tick := pma.TickOf(leaf, smp.Link{Width: smp.Width4x, Speed: smp.NDR}, pma.PortSamplesControl{Tick: 7})
	stall := tick.Stall(12_500_000_000, 10*time.Second)
	share, known := stall.Share()
	fmt.Printf("%v, %.0f%%, %t\n", stall.Time.Round(time.Millisecond), 100*share, known)
	// Output: 2s, 20%, true
}

func TestTickOf(t *testing.T) {
	const nvidia, qlogic = 0x2c9, 0x1175
	for _, test := range []struct {
		vendor      uint32
		link        smp.Link
		tick        uint8
		nanoseconds float64
	}{
		{nvidia, smp.Link{Width: smp.Width4x, Speed: smp.NDR}, 7, 0.16},
		{nvidia, smp.Link{Width: smp.Width2x, Speed: smp.HDR}, 7, 0.64},
		{nvidia, smp.Link{Width: smp.Width4x, Speed: smp.EDR}, 31, 10.24},
		{nvidia, smp.Link{Width: smp.Width1x, Speed: smp.EDR}, 31, 10.24},
		{nvidia, smp.Link{Width: smp.Width4x, Speed: smp.SDR}, 31, 128}, // the IBA's 4 ns for a byte
		{nvidia, smp.Link{Width: smp.Width4x, Speed: smp.NDR}, 0, 0},
		{nvidia, smp.Link{}, 7, 0},
		{qlogic, smp.Link{Width: smp.Width4x, Speed: smp.QDR}, 7, 0},
	} {
		got := pma.TickOf(smp.NewNode(smp.NodeInfo{VendorID: test.vendor}), test.link, pma.PortSamplesControl{Tick: test.tick})
		if math.Abs(float64(got)*1e9-test.nanoseconds) > 1e-6 {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestStallSince(t *testing.T) {
	samplesControl := new(pma.PortSamplesControl).AttributeID()
	for name, test := range map[string]struct {
		prepare func(*rig, *smp.Port)
		want    string
	}{
		"idle":                 {func(*rig, *smp.Port) {}, "0.00 true false"},
		"Quantum":              {func(r *rig, p *smp.Port) { r.SetStalled(p, 0.25) }, "0.25 true false"},
		"Switch-IB":            {func(r *rig, p *smp.Port) { r.SetTick(p.Node, 31); r.SetStalled(p, 1) }, "1.00 true false"},
		"other tick":           {func(r *rig, p *smp.Port) { r.SetTick(p.Node, 3); r.SetStalled(p, 0.5) }, "0.00 false false"},
		"more ticks than time": {func(r *rig, p *smp.Port) { r.SetRate(p, pma.PortXmitWait, 1e10) }, "0.00 false false"},
		"32 bits": {func(r *rig, p *smp.Port) { r.SetPMA(p.Node, pma.CapXmitWait); r.SetStalled(p, 0.5) },
			"0.14 true true"},
		"no answer": {func(r *rig, p *smp.Port) {
			r.SetStalled(p, 0.5)
			r.Intercept(func(q sim.Request) sim.Fault {
				return sim.Fault{Drop: q.Attribute == samplesControl && !q.Class.IsSMP()}
			})
		}, "0.00 false false"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, sim.FatTree(2, 4))
				port := r.Node("leaf-01").Port(2)
				test.prepare(r, port)
				first := r.reading(port)
				time.Sleep(10 * time.Second)
				stall, ok := r.reading(port, pma.WithTicks()).StallSince(first)
				share, known := stall.Share()
				if got := fmt.Sprintf("%.2f %t %t", share, known, stall.AtLeast); !ok || got != test.want {
					t.Errorf("got %s from %+v, want %s", got, stall, test.want)
				}
			})
		})
	}
}

func TestMonitorTimesStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, sim.FatTree(15, 8), false)
		known, odd := w.host("009").Peer, w.host("002")
		w.sweep()
		w.SetTick(odd.Node, 3)
		w.SetStalled(odd, 0.2)
		w.SetStalled(known, 0.2)
		w.sweep()
		w.sweep()
		asked := w.log.Count(func(r sim.Request) bool { return r.Attribute == new(pma.PortSamplesControl).AttributeID() })
		if asked != 0 {
			t.Errorf("%d devices were asked for their tick again", asked)
		}
		for port, want := range map[*smp.Port]string{known: "6.0 true", odd: "0.0 false", known.Peer: "0.0 true"} {
			seconds, ok := w.port(port).Stalled()
			if got := fmt.Sprintf("%.1f %t", seconds, ok); got != want {
				t.Errorf("%v: got %s, want %s", port, got, want)
			}
		}
	})
}
