//nolint:thelper // the functions given to bubble are tests, not helpers
package endtoend_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

const deviceTime = 200 * time.Microsecond

// bubble runs a subtest on a fake clock.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func topologyOf(seed uint64) *smp.Subnet {
	switch seed % 3 {
	case 0:
		return sim.FatTree(20, 6)
	case 1:
		return sim.Torus([]int{3, 4}, 2, sim.WithLMC(1))
	}
	return sim.Random(seed, 8, 30)
}

var (
	lost      = sim.Fault{Drop: true}
	replyLost = sim.Fault{DropReply: true}
	repeated  = sim.Fault{Repeat: 2}
	reordered = sim.Fault{Delay: 3 * time.Millisecond}
	late      = sim.Fault{Delay: 2 * ibmad.DefaultTimeout}
	tooLate   = sim.Fault{Delay: 4 * time.Second}
	busy      = sim.Fault{Status: ibmad.StatusBusy}
	cutHeader = sim.Fault{Cut: 20}
	cutData   = sim.Fault{Cut: 100}
	cutRecord = sim.Fault{Cut: 56 + 2*64} // a table of paths, at the end of a record
	cutTable  = sim.Fault{Cut: ibmad.Size}

	everything = []sim.Fault{lost, replyLost, repeated, reordered, late, tooLate, busy, cutHeader, cutData, cutRecord, cutTable}
)

func (j *job) suffer(seed uint64, probability float64, faults ...sim.Fault) *job {
	j.fabric.SetResponseTime(deviceTime)
	for i, fault := range faults {
		j.fabric.Intercept(sim.Sometimes(seed<<8|uint64(i), probability, fault))
	}
	return j
}

func TestBadReplies(t *testing.T) {
	for _, c := range []struct {
		name        string
		probability float64
		faults      []sim.Fault
		harmless    bool // no port can go unread because of it
		someUnread  bool // so that their reporting is put to the test
	}{
		{name: "10% lost", probability: 0.1, faults: []sim.Fault{lost}},
		{name: "10% of replies lost", probability: 0.1, faults: []sim.Fault{replyLost}},
		{name: "half lost", probability: 0.5, faults: []sim.Fault{lost}, someUnread: true},
		{name: "repeated", probability: 0.5, faults: []sim.Fault{repeated}, harmless: true},
		{name: "reordered", probability: 0.5, faults: []sim.Fault{reordered}, harmless: true},
		{name: "late", probability: 0.5, faults: []sim.Fault{late, repeated}, harmless: true},
		{name: "too late", probability: 0.5, faults: []sim.Fault{tooLate}, someUnread: true},
		{name: "busy", probability: 0.1, faults: []sim.Fault{busy}, harmless: true},
		{name: "cut", probability: 0.2, faults: []sim.Fault{cutHeader, cutData, cutRecord}, someUnread: true},
		{name: "cut tables", probability: 1, faults: []sim.Fault{cutTable}, harmless: true},
		{name: "10% of each", probability: 0.1, faults: everything, someUnread: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			unread := 0
			for seed := range uint64(9) {
				bubble(t, fmt.Sprint(seed), func(t *testing.T) {
					j := newJob(t, topologyOf(seed)).suffer(seed, c.probability, c.faults...).run(t.Context())
					if unread += j.unread(); c.harmless {
						j.mustBeWhole()
					}
					if j.fatal != nil && !errors.Is(j.fatal, ibmad.ErrTimeout) {
						t.Error(j.fatal)
					}
				})
			}
			if c.someUnread && unread == 0 {
				t.Error("no run left a port unread")
			}
		})
	}
}

func TestRedirectedAgents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJob(t, topologyOf(0))
		j.fabric.Intercept(func(r sim.Request) (f sim.Fault) {
			if r.To.QP == ibmad.QP1 {
				f.Redirect = ibmad.Endpoint{LID: r.To.LID, SL: r.To.SL, QP: 77, QKey: 5}
			}
			return f
		})
		j.run(t.Context()).mustBeWhole()
	})
}

func TestRequestsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJob(t, sim.FatTree(72, 12)).suffer(0, 1, cutTable)
		peak := map[ibmad.Class]int{}
		j.fabric.Intercept(func(r sim.Request) sim.Fault {
			peak[r.Class] = max(peak[r.Class], r.InFlight)
			return sim.Fault{}
		})
		j.run(t.Context()).mustBeWhole()
		if peak[ibmad.ClassDirectedSMP] != 2 || peak[ibmad.ClassPMA] != 2 || peak[ibmad.ClassSA] != 4 {
			t.Errorf("the most in flight to one address: %v", peak)
		}
	})
}

func TestDeadSA(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJob(t, sim.FatTree(648, 36))
		j.discover(t.Context())
		j.fabric.MoveSM(nil)
		start := time.Now()
		j.sweep(t.Context())
		if !errors.Is(j.fillErr, ibmad.ErrTimeout) || j.fatal != nil || len(j.read) != 0 || len(j.sweepUnread) != 648+54 {
			t.Fatalf("fill: %v; sweep: %v, %d ports read, %d unread", j.fillErr, j.fatal, len(j.read), len(j.sweepUnread))
		}
		for _, failure := range j.sweepUnread {
			if !errors.Is(failure, pma.ErrUnknownSL) {
				t.Fatal(failure)
			}
		}
		if took := time.Since(start); took > sa.DefaultTableTimeout+5*time.Second { // once for the table, and once for a path
			t.Errorf("it took %v: the SA was waited for again and again", took)
		}
	})
}

// requestsOf returns how many requests the job takes when nothing goes wrong.
func requestsOf(t *testing.T, topology *smp.Subnet, faults ...sim.Fault) (discovery, all int) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		j := newJob(t, topology).suffer(0, 1, faults...)
		j.discover(t.Context())
		discovery = int(j.client.Stats().Sent)
		j.sweep(t.Context())
		all = int(j.client.Stats().Sent)
		j.mustBeWhole()
	})
	return discovery, all
}

func TestSADiesWhileACutTableIsMadeWhole(t *testing.T) {
	topology := topologyOf(0)
	discovery, _ := requestsOf(t, topology)
	for n := 1; n < len(topology.Nodes); n += 5 {
		bubble(t, fmt.Sprint(n), func(t *testing.T) {
			j := newJob(t, topology).suffer(0, 1, cutTable)
			j.after(discovery+n, func() { j.fabric.MoveSM(nil) })
			if j.run(t.Context()); !errors.Is(j.fillErr, ibmad.ErrTimeout) {
				t.Errorf("Fill returned %v", j.fillErr)
			}
		})
	}
}

func TestSwitchDies(t *testing.T) {
	for seed := range uint64(3) {
		topology := topologyOf(seed)
		_, all := requestsOf(t, topology)
		for n := 1; n < all; n += 11 {
			victim := topology.Nodes[len(topology.Nodes)-1-n%8]
			bubble(t, fmt.Sprintf("%v at request %d", victim, n), func(t *testing.T) {
				j := newJob(t, topology).suffer(0, 0)
				j.after(n, func() { j.fabric.Kill(victim) })
				if j.run(t.Context()); j.fatal != nil {
					t.Fatal(j.fatal)
				}
				for p := range reachable(topology, victim) {
					if found := j.subnet.PortByGUID(p.GUID); found == nil || !j.read[found] {
						t.Fatalf("%v is alive and can be reached, but was not read; found: %v; unread: %v %v",
							p, found, j.discovery, j.sweepUnread)
					}
				}
			})
		}
	}
}

// reachable returns the end ports that have a path from the origin around a switch.
func reachable(s *smp.Subnet, dead *smp.Node) map[*smp.Port]bool {
	reached := map[*smp.Port]bool{s.Origin: true}
	for queue := []*smp.Port{s.Origin}; len(queue) > 0; queue = queue[1:] {
		for p := range queue[0].Node.Ports() {
			if p.EndPort() == queue[0] && p.Peer != nil && p.Peer.Node != dead && !reached[p.Peer.EndPort()] {
				reached[p.Peer.EndPort()] = true
				queue = append(queue, p.Peer.EndPort())
			}
		}
	}
	return reached
}

// stops are the ways to end a job early, and the errors that they lead to.
var stops = []struct {
	name string
	stop func(*job, context.CancelFunc)
	want error
}{
	{"cancel", func(_ *job, cancel context.CancelFunc) { cancel() }, context.Canceled},
	{"close", func(j *job, _ context.CancelFunc) { j.client.Close() }, ibmad.ErrClosed},
	{"device removed", func(j *job, _ context.CancelFunc) { j.fabric.Kill(j.fabric.Topology().Origin.Node) }, ibmad.ErrClosed},
}

func TestStopAtEachRequest(t *testing.T) {
	topology := sim.FatTree(6, 4)
	_, all := requestsOf(t, topology, cutTable)
	for _, c := range stops {
		for n := 1; n <= all; n++ {
			bubble(t, fmt.Sprintf("%s at %d", c.name, n), func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				j := newJob(t, topology).suffer(0, 1, cutTable)
				var stopped time.Time
				j.after(n, func() {
					stopped = time.Now()
					c.stop(j, cancel)
				})
				if j.run(ctx); !errors.Is(j.fatal, c.want) || j.unread() > 0 || time.Since(stopped) > 0 {
					t.Errorf("ended %v later with %v, and unread %v %v", time.Since(stopped), j.fatal, j.discovery, j.sweepUnread)
				}
			})
		}
	}
}

func TestStopAmidFaults(t *testing.T) {
	for _, c := range stops {
		for seed := range uint64(30) {
			at := time.Duration(seed*seed) * 40 * time.Millisecond
			bubble(t, fmt.Sprintf("%s at %v", c.name, at), func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				j := newJob(t, topologyOf(seed)).suffer(seed, 0.1, everything...)
				start := time.Now()
				defer time.AfterFunc(at, func() { c.stop(j, cancel) }).Stop()
				j.run(ctx)
				// It may have been over before then, or have had nothing left but to report an unread port.
				expected := j.fatal == nil || errors.Is(j.fatal, c.want) || errors.Is(j.fatal, ibmad.ErrTimeout)
				if took := time.Since(start); took > at || !expected {
					t.Errorf("ended after %v with %v", took, j.fatal)
				}
			})
		}
	}
}

func TestEachContextEndsOnlyItsOwnRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.New(sim.FatTree(8, 4))
		fabric.Intercept(sim.Sometimes(0, 1, lost))
		client := ibmad.NewClient(fabric.Attach(), ibmad.WithTimeout(math.MaxInt64))
		defer client.Close()
		var callers sync.WaitGroup
		start := time.Now()
		for i := range 20 {
			limit := time.Duration(1+i*7%20) * time.Minute
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			defer cancel()
			for lid := range ibmad.LID(5) {
				callers.Go(func() {
					_, err := smp.Get[smp.NodeInfo](ctx, client, smp.ByLID(1+lid), 0)
					if took := time.Since(start); !errors.Is(err, context.DeadlineExceeded) || took != limit {
						t.Errorf("ended after %v with %v, want %v", took, err, limit)
					}
				})
			}
		}
		callers.Wait()
	})
}
