package pma_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// flow is one counter of one port, and the truth about it.
type flow struct {
	port    *smp.Port
	counter pma.Counter
	perStep uint64
	truth   uint64
	shown   uint64 // by the last snapshot
}

// day is a subnet in which something goes wrong every few minutes. Nothing happens
// to the first leaf and its hosts.
type day struct {
	*watched
	random  *rand.Rand
	flows   []*flow
	victims []*smp.Port // end ports
	lids    map[*smp.Port]ibmad.LID
	mend    map[int][]func()
	busy    map[*smp.Node]bool
}

func newDay(t *testing.T, seed uint64, bySA bool) *day {
	t.Helper()
	d := &day{
		watched: watch(t, sim.FatTree(6, 4), bySA, pma.WithTotals(pma.ErrorCounters), pma.WithLookEvery(4*time.Minute)),
		random:  rand.New(rand.NewPCG(seed, 0)), lids: map[*smp.Port]ibmad.LID{}, mend: map[int][]func(){}, busy: map[*smp.Node]bool{},
	}
	spared := d.Topology().Origin.Peer.Node
	for p := range d.Topology().Ports() {
		if p.IsEndPort() && p.Node != spared && (p.Peer == nil || p.Peer.Node != spared) {
			d.victims, d.lids[p] = append(d.victims, p), p.LID()
		}
		if p.Peer != nil {
			d.flows = append(d.flows,
				&flow{port: p, counter: pma.PortXmitData, perStep: 1e6 + d.random.Uint64N(1e10)},
				&flow{port: p, counter: pma.PortRcvPkts, perStep: 1e3 + d.random.Uint64N(1e6)},
				&flow{port: p, counter: pma.LinkErrorRecoveryCounter, perStep: d.random.Uint64N(3)})
		}
	}
	// Old devices, whose counters stick.
	d.SetPMA(d.victims[0].Node, 0)
	d.SetPMA(d.victims[len(d.victims)-1].Node, pma.CapExtendedWidth)
	return d
}

func (d *day) reset(n *smp.Node, all bool) {
	for _, f := range d.flows {
		if f.port.Node == n && (all || d.random.IntN(3) == 0) {
			d.SetCounter(f.port, f.counter, 0)
		}
	}
}

func (d *day) disturb(step int) {
	pick := func() *smp.Port { return d.victims[d.random.IntN(len(d.victims))] }
	a, b := pick(), pick()
	if d.busy[a.Node] || d.busy[b.Node] {
		return
	}
	away := func(back func()) {
		d.busy[a.Node] = true
		at := step + 1 + d.random.IntN(20)
		d.mend[at] = append(d.mend[at], back, func() {
			if d.busy[a.Node] = false; d.random.IntN(2) == 0 {
				d.reset(a.Node, true)
			}
		})
	}
	switch d.random.IntN(6) {
	case 0:
		d.reset(a.Node, false)
	case 1:
		d.lids[a], d.lids[b] = d.lids[b], d.lids[a]
	case 2:
		d.lids[a] = ibmad.LID(100 + step)
	case 3:
		d.Kill(a.Node)
		away(func() { d.Revive(a.Node) })
	case 4:
		if a.Peer != nil {
			d.Disconnect(a)
			away(func() { d.Connect(a, a.Peer) })
		}
	case 5:
		d.MoveSM([]*smp.Port{d.host("001"), d.host("002")}[d.random.IntN(2)])
	}
	d.SetLID(a, d.lids[a])
	d.SetLID(b, d.lids[b])
}

// count lets each counter count for one step.
func (d *day) count() {
	for _, f := range d.flows {
		d.AddCounter(f.port, f.counter, f.perStep)
		f.truth += f.perStep
	}
}

func (d *day) judge(f *flow, step time.Duration) (pma.Total, error) {
	p := d.port(f.port)
	if p == nil {
		return pma.Total{}, errors.New("it is missing")
	}
	got, _ := p.Get(f.counter)
	truth, rate := f.truth, float64(f.perStep)/step.Seconds()
	if f.counter == pma.PortXmitData {
		truth, rate = 4*truth, 4*rate
	}
	shown := f.shown
	f.shown = got.Count
	switch {
	case got.Count < shown:
		return got, fmt.Errorf("it fell from %d", shown)
	case got.Count > truth:
		return got, fmt.Errorf("it is above the truth, %d", truth)
	case got.Count < truth && got.Accuracy == pma.Exact && p.Err == nil:
		return got, fmt.Errorf("it passes for exact, and the truth is %d", truth)
	case got.Rate < 0 || got.Rate > 1.3*rate: // a sweep that waits for the dead reads some ports late
		return got, fmt.Errorf("the true rate is %v", rate)
	}
	return got, nil
}

func TestMonitorThroughADay(t *testing.T) {
	const step = time.Minute
	for seed, bySA := range []bool{false, true} {
		t.Run(fmt.Sprint("bySA=", bySA), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newDay(t, uint64(seed), bySA)
				steps, seen := int(24*time.Hour/step), map[string]int{}
				for i := range steps {
					next := time.After(step)
					for _, mend := range d.mend[i] {
						mend()
					}
					if i > 0 && i < steps-30 && d.random.IntN(8) == 0 {
						d.disturb(i)
					}
					d.count()
					var err error
					if d.last, err = d.monitor.Sweep(t.Context()); d.last == nil || err != nil && i == steps-1 {
						t.Fatalf("step %d: %v", i, err)
					}
					if d.log.Count(func(r sim.Request) bool { return r.Method == ibmad.MethodSet }) != 0 {
						t.Fatalf("step %d sent a Set", i)
					}
					d.log.Reset()
					for _, f := range d.flows {
						got, err := d.judge(f, step)
						if err != nil {
							t.Fatalf("step %d: %v %v is %+v, but %v", i, f.port, f.counter, got, err)
						}
						if seen[got.Accuracy.String()]++; got.Stuck {
							seen["stuck"]++
						}
					}
					<-next
				}
				for _, f := range d.flows {
					got, _ := d.judge(f, step)
					spared := !slices.Contains(d.victims, f.port.EndPort())
					if spared && got.Accuracy != pma.Exact {
						t.Errorf("nothing happened to %v, but %v is %+v", f.port, f.counter, got)
					}
				}
				if seen["stuck"] == 0 || seen["lower bound"] == 0 {
					t.Errorf("the day was too quiet: %v", seen)
				}
			})
		})
	}
}
