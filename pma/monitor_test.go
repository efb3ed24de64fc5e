package pma_test

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

const forgetAfter = 20 * time.Minute

const linkedPorts = 2 * (15 + 16) // of the fat tree of bothWays

func TestMonitorSendsOnlyCounterReads(t *testing.T) {
	bothWays(t, func(w *watched) {
		p := w.host("005")
		w.SetCounter(p, pma.PortXmitData, 1000)
		w.sweep()
		w.want(p, pma.PortXmitData, pma.Total{Count: 4000})
		first, discoveries := w.last, 0
		for i := range uint64(24) {
			w.AddCounter(p, pma.PortXmitData, 150)
			w.sweep()
			w.want(p, pma.PortXmitData, pma.Total{Count: 4600 + 600*i, Rate: 40, HasRate: true})
			if w.others() > 0 {
				discoveries++
			} else if w.last.MADs.Sent > 2*linkedPorts+15+1 { // and perhaps the subscription's check
				w.t.Errorf("sent %d MADs, want two for each port and a third for each host", w.last.MADs.Sent)
			}
		}
		if discoveries != 3 || len(w.last.Ports) != linkedPorts {
			w.t.Errorf("%d discoveries in 6 minutes, and %d ports", discoveries, len(w.last.Ports))
		}
		w.last = first
		w.want(p, pma.PortXmitData, pma.Total{Count: 4000})
	})
}

func TestMonitorTellsAResetFromACount(t *testing.T) {
	const huge = 1 << 50
	exact := func(count uint64, rate float64) pma.Total { return pma.Total{Count: count, Rate: rate, HasRate: true} }
	for _, test := range []struct {
		name    string
		caps    pma.Capabilities
		counter pma.Counter
		counts  []uint64
		want    pma.Total
		checked bool // the last sweep asks who has the LID
	}{
		{"count", sim.ModernPMA, pma.SymbolErrorCounter, []uint64{7, 10, 40}, exact(40, 2), true},
		{"first error", sim.ModernPMA, pma.SymbolErrorCounter, []uint64{0, 0, 30}, exact(30, 2), true},
		{"reset", sim.ModernPMA, pma.SymbolErrorCounter, []uint64{7, 3}, pma.Total{Count: 10, Accuracy: pma.LowerBound}, true},
		{"after a reset", sim.ModernPMA, pma.PortRcvPkts, []uint64{7, 3, 4, 19},
			pma.Total{Count: 26, Accuracy: pma.LowerBound, Rate: 1, HasRate: true}, false},
		{"stuck", 0, pma.LocalLinkIntegrityErrors, []uint64{7, 99}, pma.Total{Count: 15, Accuracy: pma.LowerBound, Stuck: true}, true},
		{"stuck data", 0, pma.PortRcvData, []uint64{7, huge, huge},
			pma.Total{Count: 4 * math.MaxUint32, Accuracy: pma.LowerBound, Stuck: true}, false},
		{"stuck and cleared", 0, pma.LocalLinkIntegrityErrors, []uint64{99, 2}, pma.Total{Count: 17, Accuracy: pma.LowerBound}, true},
		{"at the link's rate", sim.ModernPMA, pma.PortRcvData, []uint64{1, 1 + 15*25e9/4}, exact(4+15*25e9, 25e9), false},
		{"beyond it", sim.ModernPMA, pma.PortRcvData, []uint64{7, huge}, pma.Total{Count: 4 * huge}, true},
		{"errors beyond it", sim.ModernPMA, pma.SymbolErrorCounter, []uint64{7, huge, huge + 30}, exact(huge+30, 2), true},
		{"a fall that is no reset", sim.ModernPMA, pma.PortRcvPkts, []uint64{huge, huge / 2},
			pma.Total{Count: huge, Accuracy: pma.Uncertain}, true},
		{"a false zero", sim.ModernPMA, pma.PortRcvPkts, []uint64{huge, 0, huge},
			pma.Total{Count: huge, Accuracy: pma.LowerBound}, true},
		{"all ones", sim.ModernPMA, pma.PortUnicastRcvPkts, []uint64{7, math.MaxUint64, 7},
			pma.Total{Count: 7, Accuracy: pma.LowerBound}, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			bothWays(t, func(w *watched) {
				p := w.host("005")
				w.SetPMA(p.Node, test.caps)
				for _, count := range test.counts {
					w.SetCounter(p, test.counter, count)
					w.sweep()
				}
				w.want(p, test.counter, test.want)
				if n := w.others(); n > 2 || n > 0 != test.checked {
					w.t.Errorf("%d requests were no counter reads", n)
				}
			})
		})
	}
}

func TestMonitorClearsWhenTold(t *testing.T) {
	bothWays(t, func(w *watched) {
		p := w.host("005")
		w.SetPMA(p.Node, 0)
		w.SetCounter(p, pma.SymbolErrorCounter, 5)
		for range 3 {
			w.AddCounter(p, pma.LocalLinkIntegrityErrors, 20)
			w.sweep()
		}
		w.want(p, pma.LocalLinkIntegrityErrors, pma.Total{Count: 45, Accuracy: pma.LowerBound, Stuck: true})
		if w.Counter(p, pma.SymbolErrorCounter) != 5 || w.port(p).Resets != 0 {
			w.t.Error("a counter that was not stuck was cleared, or the clear was taken for a reset")
		}
	}, pma.WithClearStuck())
}

func TestMonitorCountsNothingForAClearThatIsIgnored(t *testing.T) {
	bothWays(t, func(w *watched) {
		p := w.host("005")
		w.SetPMA(p.Node, 0)
		w.Intercept(func(sim.Request) sim.Fault {
			w.SetCounter(p, pma.LocalLinkIntegrityErrors, 15)
			return sim.Fault{}
		})
		for range 3 {
			w.sweep()
		}
		w.want(p, pma.LocalLinkIntegrityErrors, pma.Total{Count: 15, Accuracy: pma.LowerBound, Stuck: true})
	}, pma.WithClearStuck())
}

func TestMonitorKeepsHistoriesApart(t *testing.T) {
	allWays(t, func(w *watched) {
		a, b := w.host("005"), w.host("009")
		w.SetCounter(a, pma.PortRcvPkts, 100)
		w.SetCounter(b, pma.PortRcvPkts, 5000) // a rise that a's link could have made
		w.sweep()
		w.swapLIDs(a, b)
		w.AddCounter(a, pma.PortRcvPkts, 1)
		w.sweep()
		w.want(a, pma.PortRcvPkts, pma.Total{Count: 101, Accuracy: pma.LowerBound})
		w.want(b, pma.PortRcvPkts, pma.Total{Count: 5000, Accuracy: pma.LowerBound})
		w.want(a.Peer, pma.PortRcvPkts, pma.Total{HasRate: true})
	})
}

// The old device's LID shows a rise that it could have made, and the new one's no
// counters at all.
func TestMonitorFindsATradeBetweenKindsOfDevice(t *testing.T) {
	allWays(t, func(w *watched) {
		old, modern := w.host("005"), w.host("009")
		w.SetPMA(old.Node, 0)
		w.SetCounter(modern, pma.PortRcvPkts, 5000)
		w.sweep()
		w.swapLIDs(old, modern)
		w.sweep()
		w.want(old, pma.PortRcvPkts, pma.Total{Accuracy: pma.LowerBound})
		w.want(modern, pma.PortRcvPkts, pma.Total{Count: 5000, Accuracy: pma.LowerBound})
	})
}

// The reading that would show a fall is the one that fails.
func TestMonitorFindsATradeWhenOneSideFails(t *testing.T) {
	for name, fault := range map[string]sim.Fault{"lost": {Drop: true}, "busy": {Status: ibmad.StatusBusy}, "cut": {Cut: 70}} {
		t.Run(name, func(t *testing.T) {
			allWays(t, func(w *watched) {
				a, b := w.host("005"), w.host("009")
				w.SetCounter(b, pma.PortRcvPkts, 5000)
				for range 2 {
					w.AddCounter(a, pma.PortRcvPkts, 100)
					w.sweep()
				}
				w.swapLIDs(a, b)
				w.Intercept(func(r sim.Request) sim.Fault {
					if r.Class == ibmad.ClassPMA && r.Node == a.Node {
						return fault
					}
					return sim.Fault{}
				})
				_ = w.try()
				if got, _ := w.port(a).Get(pma.PortRcvPkts); got.Count != 200 || w.port(a).Err == nil {
					w.t.Errorf("got %+v, want 200 and an error", got)
				}
			})
		})
	}
}

func TestMonitorFindsATradeBetweenIdlePorts(t *testing.T) {
	bothWays(t, func(w *watched) {
		w.trickle()
		a, b := w.host("005"), w.host("009")
		w.sweep()
		w.swapLIDs(a, b)
		w.sweep()
		w.AddCounter(a, pma.SymbolErrorCounter, 3)
		w.sweep()
		w.want(a, pma.SymbolErrorCounter, pma.Total{Count: 3, Accuracy: pma.LowerBound})
		w.want(b, pma.SymbolErrorCounter, pma.Total{Accuracy: pma.LowerBound})
	}, pma.WithoutNotices())
}

// No counter falls, jumps or begins to move in these trades.
func TestMonitorFindsATradeBetweenLookAlikes(t *testing.T) {
	for _, test := range []struct {
		name    string
		counter pma.Counter
		a, b    []uint64 // the LIDs are traded before the last reading
	}{
		{"busy", pma.PortXmitData, []uint64{1e6, 2e6, 3e6}, []uint64{1e6, 25e5, 4e6}},
		{"receiving", pma.PortRcvPkts, []uint64{1e6, 2e6, 3e6}, []uint64{1e6, 25e5, 4e6}},
		{"with errors", pma.PortRcvErrors, []uint64{1, 2, 3}, []uint64{1, 2, 4}},
		{"just after the start", pma.SymbolErrorCounter, []uint64{0, 3}, []uint64{0, 0}},
		{"idle but for MADs", pma.PortXmitData, []uint64{72, 144, 216}, []uint64{72, 144, 1e9}},
	} {
		t.Run(test.name, func(t *testing.T) {
			allWays(t, func(w *watched) {
				a, b := w.host("005"), w.host("009")
				for i := range test.a {
					if i == len(test.a)-1 {
						w.swapLIDs(a, b)
					}
					w.SetCounter(a, test.counter, test.a[i])
					w.SetCounter(b, test.counter, test.b[i])
					w.sweep()
				}
				for _, p := range []*smp.Port{a, b} {
					want := pma.Total{Count: w.Counter(p, test.counter), Accuracy: pma.LowerBound}
					if test.counter == pma.PortXmitData {
						want.Count *= 4
					}
					w.want(p, test.counter, want)
				}
			})
		})
	}
}

func TestMonitorOwnsUpToATradeThatShowedNothing(t *testing.T) {
	bothWays(t, func(w *watched) {
		w.trickle()
		a, b := w.host("005"), w.host("009")
		for i := range 9 {
			if i == 3 {
				w.swapLIDs(a, b)
			}
			w.AddCounter(a, pma.PortRcvPkts, 10)
			w.AddCounter(b, pma.PortRcvPkts, 10+5*uint64(max(i-3, 0)))
			w.sweep()
		}
		w.want(a, pma.PortRcvPkts, pma.Total{Count: 130, Accuracy: pma.Uncertain}) // it counted 90
		w.want(b, pma.PortRcvPkts, pma.Total{Count: 165, Accuracy: pma.LowerBound})
	}, pma.WithoutNotices())
}

func TestMonitorAcceptsNoJumpThatComesOnce(t *testing.T) {
	bothWays(t, func(w *watched) {
		p := w.host("005")
		w.SetCounter(p, pma.PortRcvPkts, 7)
		w.sweep()
		requests := 0
		w.SetCounter(p, pma.PortRcvPkts, 1<<50)
		w.Intercept(func(r sim.Request) sim.Fault {
			if r.Node == p.Node {
				if requests++; requests == 2 {
					w.SetCounter(p, pma.PortRcvPkts, 22)
				}
			}
			return sim.Fault{}
		})
		w.sweep()
		w.want(p, pma.PortRcvPkts, pma.Total{Count: 22, Rate: 1, HasRate: true})
	})
}

func TestMonitorAcceptsNothingThatItCannotCheck(t *testing.T) {
	bothWays(t, func(w *watched) {
		a, b := w.host("005"), w.host("009")
		w.SetCounter(a, pma.PortRcvPkts, 100)
		w.sweep()
		sweep := time.Now().Add(interval)
		mend := w.Intercept(func(r sim.Request) sim.Fault {
			return sim.Fault{Drop: r.Class != ibmad.ClassPMA && !time.Now().Before(sweep)}
		})
		w.SetCounter(a, pma.PortRcvPkts, 1)
		if err := w.try(); !errors.Is(err, ibmad.ErrTimeout) || w.port(b).Err != nil {
			w.t.Errorf("got %v, want an error at one port", err)
		}
		w.want(a, pma.PortRcvPkts, pma.Total{Count: 100})
		mend()
		w.sweep()
		w.want(a, pma.PortRcvPkts, pma.Total{Count: 101, Accuracy: pma.LowerBound})
	})
}

func TestMonitorFollowsReroutes(t *testing.T) {
	wrongSLs := func(w *watched) int { return w.log.Count(func(r sim.Request) bool { return r.WrongSL }) }
	for _, test := range []struct {
		name   string
		cause  func(w *watched)
		sweeps int // that may still use the old SL
	}{
		{"no sign", func(*watched) {}, 7},
		{"a new manager", func(w *watched) { w.MoveSM(w.host("002")) }, 0},
		{"a link goes down", func(w *watched) { w.Disconnect(w.Node("spine-01").Port(1)) }, 1},
		{"long after a link went down", func(w *watched) {
			w.Disconnect(w.Node("spine-01").Port(1))
			w.sweep()
		}, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			bothWays(t, func(w *watched) {
				w.sweep()
				test.cause(w)
				w.SetSL(w.host("009").LID(), 3)
				for range test.sweeps + 1 {
					w.sweep()
				}
				if n := wrongSLs(w); n != 0 {
					w.t.Errorf("%d requests went on the old SL", n)
				}
			})
		})
	}
}

func TestMonitorDropsSLsThatMayBeStale(t *testing.T) {
	bothWays(t, func(w *watched) {
		w.sweep()
		w.MoveSM(nil)
		w.sweep() // nothing has changed, so the SLs hold
		w.Disconnect(w.Node("spine-01").Port(1))
		_ = w.try()
		err := w.try()
		n := w.log.Count(func(r sim.Request) bool { return r.Class == ibmad.ClassPMA })
		if n != 0 || !errors.Is(err, pma.ErrUnknownSL) {
			w.t.Errorf("sent %d counter reads, and got %v", n, err)
		}
		w.MoveSM(w.host("002"))
		w.sweep()
	})
}

func TestMonitorKeepsPortsThatGoDown(t *testing.T) {
	allWays(t, func(w *watched) {
		host := w.host("005")
		w.SetCounter(host, pma.SymbolErrorCounter, 4)
		w.sweep()
		w.Disconnect(host)
		w.sweep()
		near, far := w.port(host.Peer), w.port(host)
		if near.State != smp.StateDown || near.Err != nil || near.Peer.Node.GUID != host.Node.GUID || near.Link != (smp.Link{}) {
			w.t.Errorf("the switch's port is %+v", near)
		}
		if far.State != smp.StateDown || !errors.Is(far.Err, pma.ErrGone) {
			w.t.Errorf("the host's port is %+v", far)
		}
		w.want(host, pma.SymbolErrorCounter, pma.Total{Count: 4})

		time.Sleep(forgetAfter / 2)
		w.sweep()
		w.Connect(host, host.Peer)
		w.AddCounter(host.Peer, pma.PortRcvPkts, 9)
		w.sweep()
		if p := w.port(host); p.State != smp.StateActive || p.Err != nil {
			w.t.Errorf("the host is back, and its port is %+v", p)
		}

		w.Disconnect(host)
		w.sweep()
		time.Sleep(forgetAfter)
		w.sweep()
		if w.port(host) != nil || w.port(host.Peer) == nil {
			w.t.Error("by now the host should be forgotten, and the switch's port kept")
		}
	}, pma.WithForgetAfter(forgetAfter))
}

func TestMonitorForgetsAfterTheTimeGiven(t *testing.T) {
	bothWays(t, func(w *watched) {
		host := w.host("009")
		w.sweep()
		w.Disconnect(host)
		w.sweep()
		for _, wantKept := range []bool{true, false} {
			time.Sleep(40 * time.Minute)
			if w.sweep(); (w.port(host) != nil) != wantKept {
				w.t.Errorf("the host's port is %+v, want it kept: %v", w.port(host), wantKept)
			}
		}
	}, pma.WithForgetAfter(time.Hour))
}

func TestMonitorKeepsWhatLiesBehindAnUnreadPort(t *testing.T) {
	allWays(t, func(w *watched) {
		leaf, behind := w.Node("leaf-03"), w.host("009")
		w.sweep()
		w.Kill(leaf)
		for i := range 12 {
			if i == 11 {
				time.Sleep(2 * forgetAfter)
			}
			if err := w.try(); !errors.Is(err, ibmad.ErrTimeout) || len(w.last.Ports) != linkedPorts {
				w.t.Fatalf("got %v and %d ports", err, len(w.last.Ports))
			}
			if p := w.port(behind); p.Err == nil || errors.Is(p.Err, pma.ErrGone) || w.port(w.host("002")).Err != nil {
				w.t.Fatalf("the port behind the dead switch is %+v", p)
			}
		}
		w.Revive(leaf)
		w.sweep()
	}, pma.WithForgetAfter(forgetAfter))
}

func TestMonitorWaitsLittleForADeadNode(t *testing.T) {
	bothWays(t, func(w *watched) {
		w.sweep()
		w.Kill(w.host("009").Node)
		quick := 0
		for range 40 {
			err := w.try()
			if unread, ok := errors.AsType[*smp.PartialError](err); !ok || len(unread.Nodes) != 1 || w.last.Duration > 6*time.Second {
				w.t.Fatalf("the sweep took %v and gave %v", w.last.Duration, err)
			}
			if w.last.Duration < time.Second/2 {
				quick++
			}
		}
		if quick < 30 {
			w.t.Errorf("only %d of 40 sweeps were quick", quick)
		}
	})
}

func TestMonitorStopsAskingWhenCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, sim.FatTree(2048, 64), false, pma.WithTotals(0))
		w.sweep()
		w.Disconnect(w.Topology().Origin)
		began := time.Now()
		if err := w.try(); err == nil || w.last != nil || time.Since(began) > interval+8*time.Second {
			t.Errorf("got %v after %v", err, time.Since(began)-interval)
		}
	})
}

func TestMonitorSurvivesTheLossOfItsPort(t *testing.T) {
	own := func(w *watched) *smp.Port { return w.host("001") }
	for name, test := range map[string]struct{ lose, mend func(*watched) }{
		"device": {func(w *watched) { w.Kill(own(w).Node) }, func(w *watched) { w.Revive(own(w).Node) }},
		"cable":  {func(w *watched) { w.Disconnect(own(w)) }, func(w *watched) { w.Connect(own(w), own(w).Peer) }},
		"LID":    {func(w *watched) { w.SetLID(own(w), 0) }, func(w *watched) { w.SetLID(own(w), 99) }},
	} {
		t.Run(name, func(t *testing.T) {
			allWays(t, func(w *watched) {
				p := w.host("009")
				w.MoveSM(w.host("002"))
				w.SetCounter(p, pma.PortRcvData, 1<<50)
				w.sweep()
				test.lose(w)
				for range 3 {
					if err := w.try(); err == nil {
						w.t.Fatal("a sweep without a port succeeded")
					}
				}
				w.AddCounter(p, pma.PortRcvData, 5)
				test.mend(w)
				w.sweep()
				if got, _ := w.port(p).Get(pma.PortRcvData); got.Count != 4*(1<<50+5) || got.Accuracy != pma.Exact {
					w.t.Errorf("got %+v", got)
				}
			})
		})
	}
}

// renamed is a port whose device has gone, so that its state cannot be read.
type renamed struct {
	ibmad.Transport
	gone bool
}

func (r *renamed) LocalPort() (ibmad.LocalPort, error) {
	if r.gone {
		return ibmad.LocalPort{}, fs.ErrNotExist
	}
	return r.Transport.LocalPort()
}

func TestMonitorReopensAPortWhoseStateCannotBeRead(t *testing.T) {
	fabric := sim.Demo()
	var port *renamed
	monitor := pma.NewMonitor(func() (*ibmad.Client, pma.SLSource, error) {
		port = &renamed{Transport: fabric.Attach()}
		client := ibmad.NewClient(port)
		return client, sa.NewCache(client), nil
	})
	defer monitor.Close()
	for i, want := range []error{nil, fs.ErrNotExist, nil} {
		if _, err := monitor.Sweep(t.Context()); !errors.Is(err, want) {
			t.Fatalf("sweep %d: got %v, want %v", i, err, want)
		}
		port.gone = true
	}
}

func TestMonitorDoesWithoutFECThatTimesOut(t *testing.T) {
	bothWays(t, func(w *watched) {
		p := w.Node("leaf-02").Port(3)
		w.SetCounter(p, pma.SymbolErrorCounter, 4)
		w.SetCounter(p, pma.PortFECCorrectableBlockCounter, 6)
		isFEC := func(r sim.Request) bool {
			return r.Class == ibmad.ClassPMA && r.Node == p.Node && r.Attribute == new(pma.PortExtendedSpeedsCounters).AttributeID()
		}
		mend := w.Intercept(func(r sim.Request) sim.Fault { return sim.Fault{Drop: isFEC(r)} })
		w.sweep()
		w.want(p, pma.SymbolErrorCounter, pma.Total{Count: 4})
		if _, ok := w.port(p).Get(pma.PortFECCorrectableBlockCounter); ok {
			w.t.Error("a counter that was not read has a total")
		}
		for range 20 {
			if w.sweep(); w.log.Count(isFEC) != 0 {
				w.t.Fatal("it was asked again")
			}
		}
		mend()
		time.Sleep(time.Hour)
		w.sweep()
		w.want(p, pma.PortFECCorrectableBlockCounter, pma.Total{Count: 6})
	})
}

func TestMonitorMarksACounterThatIsNoLongerRead(t *testing.T) {
	const fec = pma.PortFECCorrectableBlockCounter
	for name, fault := range map[string]sim.Fault{"lost": {Drop: true}, "refused": {Status: ibmad.StatusUnsupportedAttribute}} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(w *watched) {
				p := w.host("005")
				w.SetCounter(p, fec, 6)
				w.sweep()
				mend := w.Intercept(func(r sim.Request) sim.Fault {
					if r.Class == ibmad.ClassPMA && r.Node == p.Node && r.Attribute == new(pma.PortExtendedSpeedsCounters).AttributeID() {
						return fault
					}
					return sim.Fault{}
				})
				w.SetCounter(p, fec, 9)
				w.sweep()
				w.want(p, fec, pma.Total{Count: 6, Accuracy: pma.LowerBound})
				mend()
				time.Sleep(time.Hour)
				w.sweep()
				w.want(p, fec, pma.Total{Count: 9})

				w.SetCounter(p.Peer, fec, 4)
				w.Disconnect(p)
				w.sweep()
				w.sweep()
				w.want(p.Peer, fec, pma.Total{Count: 4, HasRate: true})
			})
		})
	}
}

func TestMonitorMarksADegradedLink(t *testing.T) {
	bothWays(t, func(w *watched) {
		p, slow := w.host("005"), smp.Link{Width: smp.Width1x, Speed: smp.HDR}
		w.SetLink(p, slow)
		w.sweep()
		if got := w.port(p); got.Link != slow || got.BestLink != p.Link() {
			w.t.Errorf("it runs at %v of %v", got.Link, got.BestLink)
		}
	})
}

// Each round replaces every host but ours by one with a new GUID.
func TestMonitorMemoryDoesNotGrowWithChurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fabric *sim.Subnet
		monitor := pma.NewMonitor(func() (*ibmad.Client, pma.SLSource, error) { return connectTo(fabric)() })
		var old []weak.Pointer[smp.Port]
		for round := range 40 {
			topology := sim.FatTree(64, 16)
			for _, host := range topology.Nodes[1:64] {
				host.GUID += ibmad.GUID(round) << 32
				host.Port(1).GUID += ibmad.GUID(round) << 32
			}
			next := smp.NewSubnet(topology.Nodes)
			next.Origin = topology.Origin
			fabric = sim.New(next)
			time.Sleep(time.Minute)
			s, err := monitor.Sweep(t.Context())
			if err = errors.Join(err, monitor.Close()); err != nil {
				t.Fatal(err)
			}
			if want := 256 + min(63*round, 1024); len(s.Ports) != want {
				t.Fatalf("round %d: %d ports, want %d", round, len(s.Ports), want)
			}
			old = append(old, weak.Make(s.Subnet.Origin))
		}
		runtime.GC()
		for round, origin := range old[:len(old)-1] {
			if origin.Value() != nil {
				t.Errorf("the subnet of round %d is still in memory", round)
			}
		}
		runtime.KeepAlive(monitor)
	})
}

func TestWatchSweepsUntilStopped(t *testing.T) {
	bothWays(t, func(w *watched) {
		ctx, cancel := context.WithTimeout(w.t.Context(), 50*time.Second)
		defer cancel()
		w.Kill(w.host("001").Node)
		var failed, good int
		for s, err := range w.monitor.Watch(ctx, interval) {
			if s == nil && errors.Is(err, ibmad.ErrClosed) {
				failed++
				w.Revive(w.host("001").Node)
			} else if err == nil {
				good++
			}
		}
		if failed != 1 || good != 3 {
			w.t.Errorf("%d sweeps failed and %d finished", failed, good)
		}
	})
}

// The LIDs move when the nth request of a sweep arrives, whatever that is: a read, a
// check or part of a discovery.
func TestMonitorSurvivesAMoveAtAnyMoment(t *testing.T) {
	for _, nth := range []int{1, 20, 60, 100, 125, 126, 140, 200, 300} {
		allWays(t, func(w *watched) {
			a, b, c := w.host("005"), w.host("009"), w.host("013")
			truth := map[*smp.Port]uint64{a: 1e3, b: 1e5, c: 1e7}
			for p, count := range truth {
				w.SetCounter(p, pma.PortRcvPkts, count)
			}
			w.sweep()
			w.swapLIDs(a, b)
			requests := 0
			w.Intercept(func(sim.Request) sim.Fault {
				if requests++; requests == nth {
					w.SetLID(a, c.LID())
					w.SetLID(c, b.LID())
				}
				return sim.Fault{}
			})
			for range 6 {
				_ = w.try()
				for p, count := range truth {
					if got, _ := w.port(p).Get(pma.PortRcvPkts); got.Count != count || got.Rate != 0 {
						w.t.Fatalf("request %d: %v has %+v, want %d", nth, p, got, count)
					}
				}
			}
			w.sweep()
		})
	}
}

// While LIDs move, the notice of the next move may come only after the sweep.
func TestMonitorChecksAReadingAtANewLID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, sim.FatTree(15, 8), true)
		w.sweep()
		w.SetLID(w.host("005"), 999)
		for _, want := range []int{1, 0} {
			w.sweep()
			checks := w.log.Count(func(r sim.Request) bool {
				return r.Class == ibmad.ClassSA && r.Method == ibmad.MethodGet && r.Attribute == new(sa.NodeRecord).AttributeID()
			})
			if checks != want {
				t.Errorf("%d LIDs were checked, want %d", checks, want)
			}
		}
	})
}

func TestMonitorChecksAClearOfEverythingWithOneDiscovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, sim.FatTree(600, 64), true, pma.WithTotals(0))
		for _, count := range []uint64{9, 2} {
			for p := range w.Topology().Ports() {
				w.SetCounter(p, pma.PortRcvPkts, count)
			}
			w.sweep()
		}
		w.want(w.host("300"), pma.PortRcvPkts, pma.Total{Count: 11, Accuracy: pma.LowerBound})
		if n := w.others(); n != 5 {
			t.Errorf("the SA was asked %d times, want once for each table and for the paths", n)
		}
	})
}

func TestMonitorReadsThroughAnUnreadPortInADiscovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, sim.FatTree(15, 8), false, pma.WithLookEvery(0))
		leaf, behind := w.Node("leaf-03"), w.host("009")
		w.sweep()
		w.Intercept(func(r sim.Request) sim.Fault { return sim.Fault{Drop: r.Node == leaf && r.Class.IsSMP()} })
		for i := range uint64(3) {
			w.AddCounter(behind, pma.PortRcvPkts, 5)
			if err := w.try(); err == nil || w.last.LookErr == nil {
				t.Fatal("the unread port was not reported")
			}
			if got, _ := w.port(behind).Get(pma.PortRcvPkts); got.Count != 5*(i+1) || got.Accuracy != pma.Exact {
				t.Errorf("got %+v", got)
			}
		}
	})
}

func TestMonitorChecksWithTheMKey(t *testing.T) {
	keys := smp.Keys{Default: 7}
	find := func(ctx context.Context, client *ibmad.Client) (*smp.Subnet, error) {
		return smp.Discover(ctx, client, smp.WithKeys(keys))
	}
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, sim.FatTree(15, 8), false, pma.WithSubnet(find, nil))
		w.SetKeys(keys)
		for _, count := range []uint64{9, 2} {
			w.SetCounter(w.host("009"), pma.PortRcvPkts, count)
			w.sweep()
		}
		w.want(w.host("009"), pma.PortRcvPkts, pma.Total{Count: 11, Accuracy: pma.LowerBound})
	})
}

func TestMonitorSharesAClientAndWatchesSomePorts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sim.FatTree(15, 8))
		host := r.Node("host-009 mlx5_0")
		monitor := pma.NewMonitorOn(r.client, r.sls, pma.WithWatchedPorts(func(p *smp.Port) bool { return p.Node.GUID == host.GUID }))
		s, err := monitor.Sweep(r.ctx)
		reads := r.log.Count(func(q sim.Request) bool { return q.Class == ibmad.ClassPMA })
		if err != nil || len(s.Ports) != 1 || reads != r.sentTo(host, ibmad.ClassPMA) {
			t.Fatalf("got %+v, %v after %v", s, err, r.sent())
		}
		r.Kill(host.Port(1).Peer.Node)
		s, err = monitor.Sweep(r.ctx)
		if !smp.IsPartial(err) || errors.Is(s.Ports[0].Err, pma.ErrGone) {
			t.Errorf("behind a dead switch that is not watched: %+v, %v", s.Ports, err)
		}
		if err := monitor.Close(); err != nil {
			t.Fatal(err)
		}
		if _, err := pma.Read(r.ctx, r.client, r.sls, 1, 1, pma.ErrorCounters); err != nil {
			t.Errorf("the client after the monitor's end: %v", err)
		}
	})
}
