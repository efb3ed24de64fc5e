package pma_test

import (
	"errors"
	"math"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

const noCount = math.MaxUint64 - 39

func (r *rig) reading(p *smp.Port, options ...pma.Option) *pma.Reading {
	only := pma.WithPorts(func(q *smp.Port) bool { return q.ID() == p.ID() })
	readings, errs := r.collect(append(options, only)...)
	if errs != nil || len(readings) != 1 {
		panic(errs)
	}
	return readings[0]
}

func TestBothForms(t *testing.T) {
	for _, test := range []struct {
		name, node string
		quirks     sim.Quirks
		count      uint64
		want       pma.Value
		requests   int // in a sweep, with ClassPortInfo
	}{
		{"only the narrow form counts", "host-002 mlx5_0", sim.UncountedWideErrors, 55, pma.Value{Count: 55}, 3},
		{"and is stuck", "host-002 mlx5_0", sim.UncountedWideErrors, 1e6, pma.Value{Count: 65535, Stuck: true}, 3},
		{"the wide form is ahead", "host-002 mlx5_0", 0, 1e6, pma.Value{Count: 1e6}, 3},
		{"both are at the narrow maximum", "host-002 mlx5_0", 0, 65535, pma.Value{Count: 65535}, 3},
		{"no count", "host-002 mlx5_0", sim.UncountedWideErrors, noCount, pma.Value{Count: 65535, Stuck: true, Invalid: true}, 3},
		{"a switch", "leaf-01", sim.UncountedWideErrors, 1e6, pma.Value{Count: 1e6}, 2},
		{"no count on a switch", "leaf-01", 0, noCount, pma.Value{Count: 65535, Stuck: true, Invalid: true}, 3},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, sim.FatTree(2, 4))
				r.SetQuirks(test.quirks)
				port := r.Node(test.node).Port(1)
				r.SetCounter(port, pma.PortRcvErrors, test.count)
				r.log.Reset()
				reading := r.reading(port)
				got, _ := reading.Counters.Get(pma.PortRcvErrors)
				if got != test.want || !reading.HasErrors() || len(r.sent()) != test.requests {
					t.Errorf("a sweep gives %v after %v, want %v", got, r.sent(), test.want)
				}
				counters, err := pma.ReadAndClear(r.ctx, r.client, r.sls, port.LID(), 1, pma.ErrorCounters)
				if got, _ := counters.Get(pma.PortRcvErrors); got != test.want || err != nil {
					t.Errorf("one read gives %v, %v, want %v", got, err, test.want)
				}
				if r.reading(port).HasErrors() {
					t.Error("a clear left errors")
				}
			})
		})
	}
}

func TestMonitorFollowsBothForms(t *testing.T) {
	bothWays(t, func(w *watched) {
		host := w.host("009")
		w.SetQuirks(sim.UncountedWideErrors)
		w.sweep()
		w.SetCounter(host, pma.SymbolErrorCounter, 30)
		w.sweep()
		w.want(host, pma.SymbolErrorCounter, pma.Total{Count: 30, Rate: 2, HasRate: true})

		w.SetQuirks(0)
		w.SetCounter(host, pma.SymbolErrorCounter, 100_000)
		w.sweep()
		// The fall to the stuck narrow form, and the way back, are no errors and no reset.
		w.SetCounter(host, pma.SymbolErrorCounter, noCount)
		w.sweep()
		w.want(host, pma.SymbolErrorCounter, pma.Total{Count: 100_000, Accuracy: pma.LowerBound, Stuck: true, Invalid: true})
		w.SetCounter(host, pma.SymbolErrorCounter, 100_001)
		w.sweep()
		w.want(host, pma.SymbolErrorCounter, pma.Total{Count: 100_001, Accuracy: pma.LowerBound})
		if resets := w.port(host).Resets; resets != 0 {
			w.t.Errorf("%d resets", resets)
		}
	})
}

func TestAFilterThatAcceptsNothingIsAnError(t *testing.T) {
	r := newRig(t, sim.FatTree(2, 4))
	ofAnotherSubnet := r.Node("leaf-01").Port(1)
	_, errs := r.collect(pma.WithPorts(func(p *smp.Port) bool { return p == ofAnotherSubnet }))
	if len(errs) != 1 || !errors.Is(errs[0], pma.ErrNoPorts) {
		t.Errorf("got %v", errs)
	}
}
