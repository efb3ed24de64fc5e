package smp_test

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// lossy is a subscriber that loses some of its notices, and does not say so.
type lossy struct {
	smp.Subscriber
	smp.Subscription
	loses func() bool
}

func losing(loses func() bool) func(*sa.Cache) smp.Subscriber {
	return func(cache *sa.Cache) smp.Subscriber { return lossy{Subscriber: cache, loses: loses} }
}

func (l lossy) Subscribe(ctx context.Context) (_ smp.Subscription, err error) {
	l.Subscription, err = l.Subscriber.Subscribe(ctx)
	return l, err
}

func (l lossy) Notices(ctx context.Context) iter.Seq2[smp.Notice, error] {
	return func(yield func(smp.Notice, error) bool) {
		for notice, err := range l.Subscription.Notices(ctx) {
			if (err != nil || !l.loses()) && !yield(notice, err) {
				return
			}
		}
	}
}

var losingAll = losing(func() bool { return true })

// underOpenSM returns a tree whose manager is far from us, and leaves out the notices that OpenSM does.
func underOpenSM(hosts, radix int) *sim.Subnet {
	fabric := sim.New(sim.FatTree(hosts, radix))
	fabric.SetQuirks(sim.AllQuirks)
	fabric.MoveSM(fabric.Topology().Nodes[hosts-1].Port(1))
	return fabric
}

func (w *watching) wantState(p *smp.Port, want smp.PortState) {
	w.t.Helper()
	if seen := w.last.Subnet.PortByID(p.ID()); seen == nil || seen.Info.State != want {
		w.t.Errorf("the watch does not have %v as %v", p, want)
	}
}

func TestWatchKnowsHowAFlappingCableEnds(t *testing.T) {
	for _, label := range []string{"leaf-02[2]", "leaf-01[5]", "leaf-03[7]"} {
		for _, changes := range []int{15, 16, 301} {
			t.Run(fmt.Sprint(label, " ", changes), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					w := startWatch(t, underOpenSM(32, 8))
					w.Kill(w.port("leaf-02[1]").Peer.Node) // which the watch keeps waiting for
					p, want := w.port(label), smp.StateActive
					for i := range changes {
						if w.after(time.Second); i%2 == 0 {
							w.Disconnect(p)
							want = smp.StateDown
						} else {
							w.Connect(p, p.Peer)
							want = smp.StateActive
						}
					}
					w.after(10 * time.Second)
					w.wantState(p, want)
					w.after(time.Minute)
					w.wantFreshDiscovery()
				})
			})
		}
	}
}

// Whichever cable dies, either its Report arrives, or it is on the manager's path to us.
func TestWatchKnowsOfEachCableOnTheManagersPath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, unreported := startWatch(t, underOpenSM(16, 4)), 0
		for cable := range w.Topology().Cables() {
			if cable.A.IsEndPort() || cable.B.IsEndPort() {
				continue
			}
			w.Disconnect(cable.A)
			if w.after(50*time.Millisecond) == nil {
				unreported++
			}
			w.after(10 * time.Second)
			w.wantState(cable.A, smp.StateDown)
			w.Connect(cable.A, cable.B)
			w.after(2 * time.Minute) // until its switches are calm again
		}
		if unreported == 0 {
			t.Error("each Report arrived")
		}
	})
}

func TestWatchAsALimitedMember(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fabric := underOpenSM(32, 8)
		for end := range fabric.Topology().EndPorts() {
			fabric.SetPKeys(end, ibmad.DefaultPKey.Partition())
		}
		w := startWatch(t, fabric)
		if w.last.Round != 5*time.Second {
			t.Errorf("a round takes %v", w.last.Round)
		}
		p, far := w.port("leaf-05[6]"), w.port("leaf-06[1]").Peer.LID()
		cached := func() bool {
			return slices.ContainsFunc(slices.Collect(w.cache.Paths()), func(p sa.PathRecord) bool { return p.DLID == far })
		}
		if _, err := w.cache.SL(t.Context(), far); err != nil || !cached() {
			t.Fatal(err)
		}
		w.Disconnect(p)
		w.after(6 * time.Second)
		if w.wantState(p, smp.StateDown); cached() {
			t.Error("the cache has kept a path")
		}
	})
}

func TestWatchFindsEachChangeWithinARound(t *testing.T) {
	for name, change := range map[string]func(*watching){
		"a cable is pulled":      func(w *watching) { w.Disconnect(w.port("leaf-03[6]")) },
		"a cable is plugged in":  func(w *watching) { w.Connect(w.port("leaf-04[3]"), w.port("leaf-04[4]")) },
		"a link is slower":       func(w *watching) { w.SetLink(w.port("leaf-03[6]"), smp.Link{Width: smp.Width1x}) },
		"a link is not active":   func(w *watching) { w.SetState(w.port("leaf-03[1]"), smp.StateInit) },
		"a host hangs":           func(w *watching) { w.Kill(w.port("leaf-03[1]").Peer.Node) },
		"a switch hangs":         func(w *watching) { w.Kill(w.Node("spine-02")) },
		"a host has another LID": func(w *watching) { w.SetLID(w.port("leaf-03[1]").Peer, 99) },
		"two hosts are swapped": func(w *watching) {
			a, b := w.port("leaf-02[1]"), w.port("leaf-03[1]")
			w.Connect(a, b.Peer)
			w.Connect(b, a.Peer)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := startWatchOn(t, sim.New(sim.FatTree(14, 8)), losingAll)
				before := w.last
				change(w)
				if w.after(w.last.Round + 10*time.Second); w.last == before {
					t.Error("there was no update")
				}
				w.wantFreshDiscovery()
			})
		})
	}
}

func TestWatchKeepsToItsRate(t *testing.T) {
	const cables = 2 * 256
	for _, test := range []struct {
		rate    int
		limited bool
		round   time.Duration // at least
	}{
		{0, false, time.Minute},
		{0, true, 5 * time.Second},
		{50, true, cables / 50 * time.Second},
		{3, false, cables / 3 * time.Second},
	} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fabric := sim.New(sim.FatTree(256, 64))
				if test.limited {
					fabric.SetPKeys(fabric.Topology().Origin, ibmad.DefaultPKey.Partition())
				}
				w := startWatch(t, fabric, smp.WithScanRate(test.rate))
				round := w.last.Round
				if round < test.round || round > test.round*5/4 {
					t.Errorf("a round is said to take %v, want about %v", round, test.round)
				}
				for range round / time.Second {
					before := w.smps()
					if w.want(time.Second); test.rate > 0 && w.smps()-before > test.rate {
						t.Fatalf("%d SMPs in a second", w.smps()-before)
					}
				}
				if w.smps() < cables || w.smps() > cables*5/4 {
					t.Errorf("%d SMPs in a round of %d cables", w.smps(), cables)
				}
			})
		})
	}
}

// Names, and cables swapped between switches, take up to ten rounds to show.
func TestWatchEndsRightThoughNoticesAreLost(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				random, losses := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
				topology := []*smp.Subnet{sim.FatTree(20, 8), sim.Random(seed, 8, 20), sim.Torus([]int{3, 3}, 2)}[seed%3]
				fabric := sim.New(topology)
				fabric.SetQuirks(sim.AllQuirks)
				ports := slices.DeleteFunc(slices.Collect(topology.Ports()), func(p *smp.Port) bool { return p.Peer == nil })
				if seed%2 == 1 {
					fabric.MoveSM(ports[random.IntN(len(ports))])
				}
				w := startWatchOn(t, fabric, losing(func() bool { return losses.Uint64N(4) <= seed%4 }))
				for range 4 {
					for range 1 + random.IntN(20) {
						w.changeAtRandom(random, ports[random.IntN(len(ports))], ports[random.IntN(len(ports))])
						w.after(time.Duration(random.IntN(3) * random.IntN(int(time.Second))))
					}
					w.after(11 * time.Minute)
					w.wantFreshDiscovery()
				}
			})
		})
	}
}

func (w *watching) changeAtRandom(random *rand.Rand, a, b *smp.Port) {
	switch n := random.IntN(12); {
	case n < 3:
		w.Disconnect(a)
	case n == 3 && a != b && a != b.Peer && !a.IsEndPort() && !b.IsEndPort():
		w.Connect(a, b.Peer)
		w.Connect(b, a.Peer)
	case n == 4:
		w.SetDescription(a.Node, smp.Description(fmt.Sprint("node-", random.Int())))
	case n == 5:
		w.SetLink(a, smp.Link{Width: smp.Width1x})
	case n == 6 && a.Node != w.Topology().Origin.Node:
		w.Kill(a.Node)
	default:
		w.Revive(a.Node)
		w.Connect(a, a.Peer)
	}
}
