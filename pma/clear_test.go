package pma_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func isSet(q sim.Request) bool { return q.Method == ibmad.MethodSet }

func TestClearTakesOnlyItsCounter(t *testing.T) {
	const clearable = pma.ErrorCounters | pma.TrafficCounters | pma.DetailCounters
	for _, caps := range []pma.Capabilities{0, pma.CapXmitWait | pma.CapQP1Dropped, pma.CapExtendedWidth, sim.ModernPMA} {
		r := newRig(t, sim.FatTree(1, 4))
		port := r.Node("leaf-01").Port(3)
		r.SetPMA(port.Node, caps)
		for chosen := range clearable.All() {
			for counter := range clearable.All() {
				r.SetCounter(port, counter, 9)
			}
			read, err := pma.ReadAndClear(r.ctx, r.client, r.sls, port.LID(), port.Num, pma.SetOf(chosen))
			value, present := read.Get(chosen)
			if err != nil || present && value.Count != 9 {
				t.Fatalf("%#x: read %v = %v, %v", caps, chosen, value, err)
			}
			for counter := range clearable.All() {
				if cleared := r.Counter(port, counter) == 0; cleared != (present && counter == chosen) {
					t.Errorf("%#x: after a clear of %v, %v is %d", caps, chosen, counter, r.Counter(port, counter))
				}
			}
		}
	}
}

func TestRefusedClears(t *testing.T) {
	r := newRig(t, sim.FatTree(1, 4))
	_, err := pma.ReadAndClear(r.ctx, r.client, r.sls, 1, 1, pma.FECCounters)
	leaf := r.Node("leaf-01").Port(0).LID()
	if _, err := pma.ReadAndClear(r.ctx, r.client, r.sls, leaf, pma.AllPorts, pma.ErrorCounters); err == nil {
		t.Error("cleared all ports after reading only their sum")
	}
	if _, errs := r.collect(pma.WithClear(pma.FECCounters)); err == nil || len(errs) != 1 || len(r.sent()) != 0 {
		t.Errorf("sent %v; errors: %v, %v", r.sent(), err, errs)
	}
}

func TestNoClearAfterAFailedRead(t *testing.T) {
	r := newRig(t, sim.FatTree(1, 4))
	leaf := r.Node("leaf-01")
	for p := range leaf.Ports() {
		r.SetCounter(p, pma.SymbolErrorCounter, 1)
	}
	r.Intercept(func(q sim.Request) (fault sim.Fault) {
		if q.Data[1] == 2 && !isSet(q) || q.Data[1] == 3 && isSet(q) {
			fault.Status = ibmad.StatusInvalidField
		}
		return fault
	})
	_, err := pma.ReadAndClear(r.ctx, r.client, r.sls, leaf.Port(0).LID(), 2, pma.ErrorCounters)
	if err == nil || r.log.Count(isSet) != 0 {
		t.Errorf("sent %v; error: %v", r.sent(), err)
	}
	read, err := pma.ReadAndClear(r.ctx, r.client, r.sls, leaf.Port(0).LID(), 3, pma.ErrorCounters)
	if value, _ := read.Get(pma.SymbolErrorCounter); err == nil || value.Count != 1 {
		t.Errorf("a failed clear gave %v, %v", value, err)
	}

	_, errs := r.collect(pma.WithClear(pma.ErrorCounters))
	wantErrors(t, errs, ibmad.StatusInvalidField, leaf, leaf)
	var left []uint64
	for p := range leaf.Ports() {
		left = append(left, r.Counter(p, pma.SymbolErrorCounter))
	}
	if want := []uint64{0, 0, 1, 1, 0}; !slices.Equal(left, want) {
		t.Errorf("left %v, want %v", left, want)
	}
}

// clearUntil ends a clearing sweep in the given turn, and returns the ports whose
// errors the body of the loop has dealt with.
func clearUntil(t *testing.T, r *rig, turn int, how string) map[*smp.Port]bool {
	t.Helper()
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	seen := map[*smp.Port]bool{}
	for reading, err := range pma.Sweep(ctx, r.client, r.subnet, r.sls, pma.WithClear(pma.ErrorCounters)) {
		if errors.Is(err, context.Canceled) {
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		if len(seen)+1 == turn {
			if how == "break" {
				break
			}
			cancel()
		}
		seen[reading.Port] = reading.HasErrors()
	}
	return seen
}

func TestEndingEarlyLosesNoCount(t *testing.T) {
	topology := sim.FatTree(300, 32)
	ports := len(slices.Collect(topology.Ports()))
	for _, turns := range []int{1, 40, ports - 100, ports, ports + 1} {
		for _, how := range []string{"break", "cancel"} {
			r := newRig(t, topology)
			for p := range r.subnet.Ports() {
				r.SetCounter(p, pma.SymbolErrorCounter, 1)
			}
			seen := clearUntil(t, r, turns, how)
			for p := range r.subnet.Ports() {
				if cleared := r.Counter(p, pma.SymbolErrorCounter) == 0; cleared && !seen[p] || !cleared && turns > ports {
					t.Fatalf("%s in turn %d: %v is cleared: %t; seen: %t", how, turns, p, cleared, seen[p])
				}
			}
		}
	}
}

func TestDeadNodeDoesNotPartReadFromClear(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sim.FatTree(300, 32))
		r.SetResponseTime(200 * time.Microsecond)
		dead, busy := r.Node("host-002 mlx5_0"), r.Node("host-003 mlx5_0").Port(1)
		r.Kill(dead)
		const perSecond = 1000
		r.SetRate(busy, pma.SymbolErrorCounter, perSecond)
		start := time.Now()
		readings, errs := r.collect(pma.WithClear(pma.ErrorCounters))
		wantErrors(t, errs, ibmad.ErrTimeout, dead)
		read, _ := readingOf(readings, busy).Counters.Get(pma.SymbolErrorCounter)
		lost := time.Since(start).Seconds()*perSecond - float64(read.Count+r.Counter(busy, pma.SymbolErrorCounter))
		if lost > perSecond/20 {
			t.Errorf("lost the counts of %.3f s", lost/perSecond)
		}
	})
}

// A pager, or Ctrl-Z, can hold the loop up for any length of time.
func TestAHeldUpSweepClearsNothingUnseen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sim.FatTree(300, 32))
		first := r.subnet.Origin
		a, b := r.subnet.Nodes[len(r.subnet.Nodes)-1].Port(1), r.subnet.Nodes[len(r.subnet.Nodes)-2].Port(1)
		last := r.subnet.Nodes[len(r.subnet.Nodes)-3].Port(1)
		r.SetCounter(last, pma.SymbolErrorCounter, 1)
		var failed []error
		for reading, err := range pma.Sweep(r.ctx, r.client, r.subnet, r.sls, pma.WithClear(pma.ErrorCounters)) {
			switch {
			case err != nil:
				failed = append(failed, err)
			case reading.Port == first:
				time.Sleep(time.Hour)
				r.SetCounter(first, pma.SymbolErrorCounter, 7)
				r.SetLID(a, b.LID())
				r.SetLID(b, a.LID())
			case reading.Port == a || reading.Port == b:
				t.Errorf("read another port under the name %v", reading.Port)
			}
		}
		if r.Counter(first, pma.SymbolErrorCounter) != 7 || r.Counter(last, pma.SymbolErrorCounter) != 0 {
			t.Errorf("left %d unseen errors of 7, and %d seen ones",
				r.Counter(first, pma.SymbolErrorCounter), r.Counter(last, pma.SymbolErrorCounter))
		}
		if err := errors.Join(failed...); !errors.Is(err, smp.ErrWrongNode) || !strings.Contains(err.Error(), "not cleared") {
			t.Errorf("errors: %v", err)
		}
	})
}
