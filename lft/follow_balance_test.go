package lft_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// settling is enough for a cable that flapped to become steady, and for the routing after that.
const settling = 2 * time.Minute

// balance is what a routing gives to jobs.
type balance struct {
	busiest int64
	shift   float64
}

func (f *followed) balanceOf(tables *lft.Tables) balance {
	return balance{must(tables.Check())(f).Busiest().Paths, must(tables.Congestion(lft.Shift))(f).Mean}
}

// balances returns that of the switches' tables, and that of a fresh routing.
func (f *followed) balances() (live, fresh balance) {
	subnet := must(smp.Discover(f.Context(), f.client))(f)
	return f.balanceOf(must(lft.Read(f.Context(), f.client, subnet))(f)), f.balanceOf(must(lft.Route(subnet))(f))
}

func (f *followed) wantFreshBalance() {
	f.Helper()
	if live, fresh := f.balances(); live != fresh {
		f.Errorf("the switches have %+v, and a fresh routing %+v\n%v", live, fresh, f.after(0))
	}
}

// onWideTree follows 48 hosts on six leaves, whose ports 9 to 16 lead to spines.
func onWideTree(t *testing.T, test func(f *followed, uplink *smp.Port)) {
	t.Helper()
	onFollowed(t, sim.FatTree(48, 16), func(f *followed) {
		f.start()
		test(f, f.Node("leaf-03").Port(9))
	})
}

// bounce takes cables down, and brings them back once Follow has routed round them.
func (f *followed) bounce(cables ...*smp.Port) {
	for _, p := range cables {
		f.Disconnect(p)
	}
	f.after(recovery)
	for _, p := range cables {
		f.Connect(p, p.Peer)
	}
	f.after(recovery)
}

func TestFollowGetsTheBalanceBack(t *testing.T) {
	for name, repair := range map[string]func(f *followed, uplink *smp.Port){
		"a cable": func(f *followed, uplink *smp.Port) { f.bounce(uplink) },
		"a spine": func(f *followed, uplink *smp.Port) {
			ports := slices.Collect(uplink.Peer.Node.Ports())
			f.bounce(slices.DeleteFunc(ports, func(p *smp.Port) bool { return p.Peer == nil })...)
		},
		"a cable that flapped": func(f *followed, uplink *smp.Port) {
			f.bounce(uplink)
			f.bounce(uplink)
		},
		"while Follow is stopped": func(f *followed, uplink *smp.Port) {
			f.Disconnect(uplink)
			f.after(recovery)
			f.stop()
			f.Connect(uplink, uplink.Peer)
			f.start()
		},
		"a cable that was slow": func(f *followed, uplink *smp.Port) {
			f.SetLink(uplink, smp.Link{Width: smp.Width1x, Speed: uplink.Link().Speed})
			f.after(settling)
			f.SetLink(uplink, uplink.Link())
		},
		"while the file cannot be written": func(f *followed, uplink *smp.Port) {
			f.bounce(uplink)
			folder := filepath.Dir(f.file)
			must(0, os.Rename(folder, folder+".away"))(f)
			if h := f.after(settling); !h.warnedOf(os.ErrNotExist) {
				f.Error(h)
			}
			must(0, os.Rename(folder+".away", folder))(f)
			f.after(10 * time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onWideTree(t, func(f *followed, uplink *smp.Port) {
				repair(f, uplink)
				time.Sleep(settling)
				f.wantFreshBalance()
			})
		})
	}
}

func TestFollowRoutesAfreshOnlyAfterARepair(t *testing.T) {
	for name, change := range map[string]func(f *followed, uplink *smp.Port){
		"a loss":            func(f *followed, uplink *smp.Port) { f.Disconnect(uplink) },
		"a host leaves":     func(f *followed, _ *smp.Port) { f.Disconnect(f.host(20)) },
		"a host comes back": func(f *followed, _ *smp.Port) { f.bounce(f.host(20)) },
		"a restart":         func(f *followed, _ *smp.Port) { f.start() },
		"a repair that fails": func(f *followed, uplink *smp.Port) {
			f.bounce(uplink)
			f.Disconnect(uplink)
		},
		"a loss after a repair": func(f *followed, uplink *smp.Port) {
			f.bounce(uplink)
			f.after(settling)
			f.Disconnect(f.Node("leaf-05").Port(12))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onWideTree(t, func(f *followed, uplink *smp.Port) {
				change(f, uplink)
				for _, e := range f.after(recovery).events {
					if e.Entries > 48*10/4 {
						f.Errorf("%d entries changed", e.Entries)
					}
				}
				if h := f.after(settling); len(h.events) > 0 || h.reloads > 0 {
					f.Error(h)
				}
			})
		})
	}
}

func TestFollowGetsTheBalanceBackThoughChangesKeepComing(t *testing.T) {
	onWideTree(t, func(f *followed, uplink *smp.Port) {
		f.bounce(uplink)
		f.Disconnect(f.host(40))
		if live, fresh := f.balances(); live == fresh {
			f.Error("there are no detours, so the test shows nothing")
		}
		f.after(10 * time.Second)
		f.Disconnect(f.host(41))
		f.after(10 * time.Second)
		f.wantFreshBalance()
	})
}

func TestFollowGetsTheBalanceBackWhileAHostHangs(t *testing.T) {
	onWideTree(t, func(f *followed, uplink *smp.Port) {
		f.hang(f.host(48))
		f.bounce(uplink)
		if h := f.after(settling); !h.published() || f.reaching(f.host(48)) != 47 {
			f.Error(f.reaching(f.host(48)), h)
		}
		f.wantSound(47)
	})
}

// On a ring, a fresh routing forbids another turn than the routing round a lost cable did.
func TestFollowDropsNoHungHostForBalance(t *testing.T) {
	const switches = 6
	waited := 0
	for hung := 2; hung <= switches; hung++ {
		onFollowed(t, sim.Torus([]int{switches}, 1), func(f *followed) {
			cable := f.host(4).Peer.Node.Port(1)
			f.Disconnect(cable)
			f.start()
			wake := f.hang(f.host(hung))
			f.after(recovery)
			f.Connect(cable, cable.Peer)
			f.after(recovery)
			before := f.reaching(f.host(hung))
			h := f.after(settling)
			if after := f.reaching(f.host(hung)); after < before {
				f.Errorf("%d hosts reached it, and then %d: %v", before, after, h)
			}
			if h.warned("keeps its detours") {
				waited++
				wake()
				f.after(15 * time.Minute)
				f.wantFreshBalance()
			}
		})
	}
	if waited == 0 {
		t.Error("no routing had to wait, so the test shows nothing")
	}
}

// Cables of worn trees are cut, and all or some of them are mended.
func TestFollowBalancesMendedTreesAsAFreshRouting(t *testing.T) {
	for seed := range uint64(6) {
		model := sim.Worn([]*smp.Subnet{sim.FatTree(48, 16), sim.FatTree(72, 12), sim.FatTree(64, 8)}[seed%3], seed, 0.03)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			onFollowed(t, model, func(f *followed) {
				f.start()
				cables := slices.DeleteFunc(slices.Collect(model.Ports()), func(p *smp.Port) bool {
					return p.Peer == nil || p.Node.Type != smp.Switch || p.Peer.Node.Type != smp.Switch ||
						p.Node.GUID > p.Peer.Node.GUID
				})
				random := rand.New(rand.NewPCG(seed, 0))
				random.Shuffle(len(cables), func(i, j int) { cables[i], cables[j] = cables[j], cables[i] })
				pause := func() { time.Sleep(time.Duration(1+random.IntN(60)) * time.Second) }
				for _, p := range cables[:3] {
					f.Disconnect(p)
					pause()
				}
				for _, p := range cables[:1+random.IntN(3)] {
					f.Connect(p, p.Peer)
					pause()
				}
				time.Sleep(settling)
				f.wantFreshBalance()
				f.wantSound(0)
			})
		})
	}
}
