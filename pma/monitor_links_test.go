package pma_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// No node falls silent when a link between switches goes down.
func TestMonitorSeesALinkDownThatIsNotCounted(t *testing.T) {
	for name, spoil := range map[string]func(*watched, *smp.Port){
		"stuck": func(w *watched, p *smp.Port) {
			w.SetPMA(p.Node, pma.CapExtendedWidth)
			w.SetCounter(p, pma.LinkDownedCounter, 255)
		},
		"does not count": func(w *watched, _ *smp.Port) { w.SetQuirks(sim.UncountedLinkDowns) },
	} {
		for load, packets := range map[string]uint64{"busy": 10, "idle": 0} {
			t.Run(name+", "+load, func(t *testing.T) {
				allWays(t, func(w *watched) {
					p := w.Node("leaf-03").Port(5)
					spoil(w, p)
					spoil(w, p.Peer)
					for range 3 {
						w.AddCounter(p, pma.PortRcvPkts, packets)
						w.sweep()
					}
					w.Disconnect(p)
					w.sweep()
					for _, end := range []*smp.Port{p, p.Peer} {
						if got := w.port(end); got.State != smp.StateDown || got.Flaps != 1 {
							w.t.Errorf("%v is %v, with %d flaps", end, got.State, got.Flaps)
						}
					}
				})
			})
		}
	}
}

func TestMonitorCountsFlapsBetweenSweeps(t *testing.T) {
	for name, test := range map[string]struct {
		quirks  sim.Quirks
		options []pma.MonitorOption
	}{
		"by both":        {},
		"by the notices": {quirks: sim.UncountedLinkDowns},
		"by the counter": {options: []pma.MonitorOption{pma.WithoutNotices()}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := watch(t, sim.FatTree(15, 8), false, test.options...)
				w.SetQuirks(test.quirks)
				flapping := []*smp.Port{w.host("009"), w.Node("leaf-01").Port(5)}
				w.SetCounter(flapping[0], pma.LinkDownedCounter, 40) // before our time
				w.sweep()
				if polls := w.last.Polling != nil; polls != (test.options != nil) {
					t.Errorf("polling: %v", w.last.Polling)
				}
				for _, p := range flapping {
					for range 3 {
						w.Disconnect(p)
						time.Sleep(time.Second)
						w.Connect(p, p.Peer)
						time.Sleep(time.Second)
					}
				}
				w.sweep()
				want := map[string]uint64{}
				for _, p := range flapping {
					want[p.String()], want[p.Peer.String()] = 3, 3
				}
				for _, got := range w.last.Ports {
					if want := want[got.Port.String()]; got.Flaps != want {
						t.Errorf("%v has %d flaps, want %d", got.Port, got.Flaps, want)
					}
				}
			})
		})
	}
}

func TestMonitorAsksOnlyWhatNoNoticeWouldTell(t *testing.T) {
	const devices, cables = 15 + 6, 16 // between switches
	for name, test := range map[string]struct {
		packets uint64
		options []pma.MonitorOption
		smps    int
	}{
		"notices, idle":         {0, nil, 0},
		"notices, busy":         {1e6, nil, 0},
		"polling, idle":         {0, []pma.MonitorOption{pma.WithoutNotices()}, cables},
		"polling, only MADs":    {9, []pma.MonitorOption{pma.WithoutNotices()}, 0},
		"polling, all are busy": {1e6, []pma.MonitorOption{pma.WithoutNotices()}, 2 * devices},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := watch(t, sim.FatTree(15, 8), false, test.options...)
				for range 3 {
					for p := range w.Topology().Ports() {
						w.AddCounter(p, pma.PortRcvPkts, test.packets)
					}
					w.sweep()
				}
				if w.others() != test.smps {
					t.Errorf("%d requests were no counter reads, want %d", w.others(), test.smps)
				}
			})
		})
	}
}

func TestMonitorFallsBackWhileItHasNoNotices(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, sim.FatTree(15, 8), false)
		w.SetQuirks(sim.UncountedLinkDowns)
		w.sweep()
		w.MoveSM(nil)
		if w.sweep(); w.last.Polling == nil || w.log.Count(func(r sim.Request) bool { return r.Class == ibmad.ClassDirectedSMP }) == 0 {
			t.Error("it relies on a dead manager")
		}
		w.MoveSM(w.Topology().Origin)
		if w.sweep(); w.last.Polling != nil {
			t.Errorf("it still polls: %v", w.last.Polling)
		}
	})
}

func TestMonitorAsksForNoSinglePathsAfterAChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, sim.FatTree(15, 8), false)
		w.sweep()
		w.Disconnect(w.Node("leaf-03").Port(5))
		time.Sleep(time.Second) // so that no sweep falls on the very moment at which the cache drops its paths
		for range 10 {
			w.sweep()
			if n := w.log.Count(func(r sim.Request) bool { return r.Attribute == new(sa.PathRecord).AttributeID() }); n > 2 {
				t.Errorf("%d path queries in a sweep", n)
			}
		}
	})
}

func TestMonitorReadsOnlyTheSwitchOfANotice(t *testing.T) {
	for _, label := range []string{"leaf-03[2]", "leaf-03[40]"} { // to a host, and to a spine
		t.Run(label, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := watch(t, sim.FatTree(256, 64), false, pma.WithLookEvery(time.Hour), pma.WithTotals(0))
				p, _ := w.Topology().FindPort(label)
				w.sweep()
				w.AddCounter(p, pma.PortRcvPkts, 10)
				w.followFlap(p, smp.StateDown, func() { w.Disconnect(p) })
				w.followFlap(p, smp.StateActive, func() { w.Connect(p, p.Peer) })
			})
		})
	}
}

// followFlap makes one half of a link's first flap, and sweeps for two minutes.
func (w *watched) followFlap(p *smp.Port, want smp.PortState, change func()) {
	log := w.Record()
	change()
	time.Sleep(50 * time.Millisecond)
	if n := log.Count(func(r sim.Request) bool { return r.Class.IsSMP() }); n == 0 || n >= 200 {
		w.t.Errorf("%v: %d SMPs", want, n)
	}
	for range 8 {
		w.sweep()
		if got := w.port(p); got.State != want || got.Flaps != 1 || w.port(p.Peer).Flaps != 1 {
			w.t.Errorf("it is %v with %d flaps, want %v", got.State, got.Flaps, want)
		}
	}
	n := log.Count(func(r sim.Request) bool { return r.Class.IsSMP() && r.Attribute == new(smp.SwitchInfo).AttributeID() })
	if n > 0 {
		w.t.Errorf("%v: it discovered %d switches again", want, n)
	}
}

// The link is idle, its counter does not count, and no whole discovery is due.
func TestMonitorSeesAChangeThatNoNoticeTellsOf(t *testing.T) {
	for name, hide := range map[string]func(*watched, *smp.Port){
		"a flapping cable": func(w *watched, p *smp.Port) {
			for range 7 {
				w.Disconnect(p)
				time.Sleep(time.Second)
				w.Connect(p, p.Peer)
				time.Sleep(time.Second)
			}
		},
		"a limited member": func(w *watched, _ *smp.Port) {
			for end := range w.Topology().EndPorts() {
				w.SetPKeys(end, ibmad.DefaultPKey.Partition())
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := watch(t, sim.FatTree(15, 8), false, pma.WithLookEvery(time.Hour))
				w.SetQuirks(sim.AllQuirks)
				p := w.Node("leaf-03").Port(5)
				w.sweep()
				hide(w, p)
				w.Disconnect(p)
				if w.sweep(); w.port(p).State != smp.StateDown || w.last.Round == 0 {
					t.Errorf("it is %v, and a round takes %v", w.port(p).State, w.last.Round)
				}
			})
		})
	}
}

func TestMonitorReportsAFilterThatAcceptsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topology := sim.FatTree(15, 8)
		wanted := topology.Origin.Peer // of another Subnet than the monitor's
		byPointer := watch(t, topology, false, pma.WithWatchedPorts(func(p *smp.Port) bool { return p == wanted }))
		if err := byPointer.try(); !errors.Is(err, pma.ErrNoPorts) {
			t.Errorf("by pointer: %v", err)
		}
		byID := watch(t, topology, false, pma.WithWatchedPorts(func(p *smp.Port) bool { return p.ID() == wanted.ID() }))
		if byID.sweep(); len(byID.last.Ports) != 1 {
			t.Errorf("by ID: %d ports", len(byID.last.Ports))
		}
	})
}

func TestMonitorDiscoversAfterALinkDownWhoseNoticeIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, sim.FatTree(15, 8), false)
		p := w.Node("leaf-03").Port(5)
		w.sweep()
		w.SetLID(p, 0) // so that no trap is sent
		w.SetLID(p.Peer, 0)
		w.Disconnect(p)
		w.SetLID(p, p.LID())
		w.SetLID(p.Peer, p.Peer.LID())
		if w.sweep(); w.port(p).State != smp.StateDown {
			t.Errorf("it is %v", w.port(p).State)
		}
	})
}

func TestMonitorFollowsWithTheKeysAndAliasesOfItsDiscovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys, topology, discoveries := smp.Keys{Default: 7}, sim.FatTree(15, 8), 0
		host := topology.Nodes[8].Port(1)
		w := watch(t, topology, false, pma.WithSubnet(func(ctx context.Context, client *ibmad.Client) (*smp.Subnet, error) {
			discoveries++
			return smp.Discover(ctx, client, smp.WithKeys(keys), smp.WithAliases(map[ibmad.GUID]string{host.Node.GUID: "login"}))
		}, nil))
		w.SetKeys(keys)
		w.Disconnect(host)
		w.sweep()
		w.Connect(host, host.Peer)
		if w.sweep(); discoveries != 1 || w.port(host).Port.Node.Name() != "login" {
			t.Errorf("after %d discoveries it is %+v", discoveries, w.port(host))
		}
	})
}
