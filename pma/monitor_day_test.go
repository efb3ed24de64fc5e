package pma_test

import (
	"context"
	"errors"
	"fmt"
	"math"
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

const step = time.Minute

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
	leeway  float64        // how far above the truth a rate may be
	seen    map[string]int // totals that were stuck, or of each accuracy
}

func newDay(t *testing.T, seed uint64, bySA bool) *day {
	t.Helper()
	options := []pma.MonitorOption{pma.WithTotals(pma.ErrorCounters), pma.WithLookEvery(4 * time.Minute)}
	if seed%3 != 2 {
		options = append(options, pma.WithoutNotices())
	}
	d := &day{
		watched: watch(t, sim.FatTree(6, 4), bySA, options...),
		random:  rand.New(rand.NewPCG(seed, 0)), lids: map[*smp.Port]ibmad.LID{}, mend: map[int][]func(){}, busy: map[*smp.Node]bool{},
		seen: map[string]int{}, leeway: 1.3, // a sweep that waits for the dead reads some ports late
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

func (d *day) disturb(now int) {
	pick := func() *smp.Port { return d.victims[d.random.IntN(len(d.victims))] }
	a, b := pick(), pick()
	if d.busy[a.Node] || d.busy[b.Node] {
		return
	}
	away := func(back func()) {
		d.busy[a.Node] = true
		at := now + 1 + d.random.IntN(20)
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
		d.lids[a] = ibmad.LID(100 + now)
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

func (d *day) judge(f *flow) (pma.Total, error) {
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
	case got.Rate < 0 || got.Rate > d.leeway*rate:
		return got, fmt.Errorf("the true rate is %v", rate)
	}
	return got, nil
}

// sweepAndJudge returns the nodes and ports that the sweep could not read.
func (d *day) sweepAndJudge(now int) (unread error) {
	d.log.Reset()
	if d.last, unread = d.monitor.Sweep(d.t.Context()); d.last == nil {
		d.t.Fatalf("step %d: %v", now, unread)
	}
	if d.log.Count(func(r sim.Request) bool { return r.Method == ibmad.MethodSet && r.Class != ibmad.ClassSA }) != 0 {
		d.t.Fatalf("step %d sent a Set", now)
	}
	for _, f := range d.flows {
		got, err := d.judge(f)
		if err == nil && got.Accuracy != pma.Exact && !slices.Contains(d.victims, f.port.EndPort()) {
			err = errors.New("nothing has happened to it")
		}
		if err != nil {
			d.t.Fatalf("step %d: %v %v is %+v, but %v", now, f.port, f.counter, got, err)
		}
		if d.seen[got.Accuracy.String()]++; got.Stuck {
			d.seen["stuck"]++
		}
	}
	return unread
}

func (d *day) run() {
	const steps, calm = int(24 * time.Hour / step), 30

	var unread error
	for now := range steps {
		next := time.After(step)
		for _, mend := range d.mend[now] {
			mend()
		}
		// At first the counters are so low that many ports look alike. A reset in step 1
		// would bring each back to its old value, which nothing can see.
		if now > 1 && now < steps-calm && (now < calm || d.random.IntN(8) == 0) {
			d.disturb(now)
		}
		d.count()
		unread = d.sweepAndJudge(now)
		<-next
	}
	if unread != nil || d.seen["stuck"] == 0 || d.seen["lower bound"] == 0 {
		d.t.Errorf("the day had %v, and ended with %v", d.seen, unread)
	}
}

func TestMonitorThroughADay(t *testing.T) {
	for seed, bySA := range []bool{false, true} {
		t.Run(fmt.Sprint("bySA=", bySA), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { newDay(t, uint64(seed), bySA).run() })
		})
	}
}

// Beside all that goes wrong in a day, MADs are lost, late, repeated, cut and refused,
// and sweeps are cancelled at any point.
func TestMonitorThroughChaos(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newDay(t, seed, seed%2 == 0)
				d.leeway = math.Inf(1) // counters count by the step, and readings are very late
				for now := range 2 {
					d.count()
					if err := d.sweepAndJudge(now); err != nil {
						t.Fatal(err)
					}
					time.Sleep(step)
				}
				d.SetResponseTime(time.Millisecond)
				d.Intercept(sim.Sometimes(seed, 0.1, sim.Fault{Drop: true}))
				for i, fault := range []sim.Fault{{Delay: 2 * time.Second}, {Repeat: 2}, {Cut: 100}, {Status: ibmad.StatusBusy}} {
					d.Intercept(sim.Sometimes(seed+uint64(i+1)<<32, 0.02, fault))
				}
				for now := 2; now < 20; now++ {
					d.chaoticStep(now)
					time.Sleep(step)
				}
			})
		})
	}
}

func (d *day) chaoticStep(now int) {
	for _, mend := range d.mend[now] {
		mend()
	}
	d.disturb(now)
	d.count()
	ctx, cancel := context.WithTimeout(d.t.Context(), time.Millisecond<<d.random.IntN(30))
	defer cancel()
	var unread error
	if d.last, unread = d.monitor.Sweep(ctx); d.last == nil {
		return
	}
	for _, f := range d.flows {
		got, err := d.judge(f)
		if p := d.port(f.port); err == nil && unread == nil && p.Err != nil && !errors.Is(p.Err, pma.ErrGone) {
			err = fmt.Errorf("its failure was not reported: %w", p.Err)
		}
		if err != nil {
			d.t.Fatalf("step %d: %v %v is %+v, but %v", now, f.port, f.counter, got, err)
		}
	}
}
