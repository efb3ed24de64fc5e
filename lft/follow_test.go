package lft_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

const recovery = 15 * time.Second

// onTree follows 16 hosts on four leaves, whose ports 5 to 8 lead to two spines.
func onTree(t *testing.T, test func(f *followed)) {
	t.Helper()
	onFollowed(t, sim.FatTree(16, 8), func(f *followed) {
		if h := f.start(); h.count(lft.Published) != 1 || h.count(lft.Warning) > 0 || h.reloads != 1 {
			f.Fatal(h)
		}
		test(f)
	})
}

func TestFollowOnlyReadsAndRestsWhileNothingChanges(t *testing.T) {
	onTree(t, func(f *followed) {
		log := f.Record()
		f.SetDescription(f.host(3).Node, "renamed")
		if h := f.after(5 * time.Minute); len(h.events) > 0 || h.reloads > 0 {
			f.Error(h)
		}
		f.Disconnect(f.Node("leaf-03").Port(5))
		if h := f.after(recovery); h.count(lft.Published) != 1 || h.events[0].Entries != h.events[1].Entries ||
			h.events[0].Entries == 0 {
			f.Error(h)
		}
		f.wantSound(16)
		if slices.ContainsFunc(log.Requests(), func(r sim.Request) bool { return isSet(r) && r.Class.IsSMP() }) {
			f.Error("it sent a Set")
		}
	})
}

func TestFollowRoutesRoundAHungHost(t *testing.T) {
	for _, restart := range []bool{false, true} {
		onTree(t, func(f *followed) {
			hung := f.host(16)
			wake := f.hang(hung)
			if h := f.after(recovery); !h.warned("routing round") || h.reloads > 0 || f.reaching(hung) != 15 {
				f.Fatal(h)
			}
			if restart {
				f.start()
			}
			leaf, other := f.Node("leaf-02"), f.Node("leaf-03")
			kept := f.inFile().Of(other).Port(hung.LID())
			cable := leaf.Port(f.inFile().Of(leaf).Port(hung.LID()))
			f.Disconnect(cable)
			if h := f.after(recovery); !h.published() || f.reaching(hung, cable) != 15 || f.inFile().Of(other).Port(hung.LID()) != kept {
				f.Fatal(f.reaching(hung, cable), h)
			}
			f.wantSound(15)
			if !strings.Contains(fileText(f.T, f.file), hung.GUID.String()) {
				f.Error("the file does not say whose LID that is")
			}
			wake()
			f.after(recovery)
			f.wantSound(16)
		})
	}
}

func TestFollowDropsAHungHostThatIsUnplugged(t *testing.T) {
	onTree(t, func(f *followed) {
		f.hang(f.host(16))
		f.after(recovery)
		f.Disconnect(f.host(16))
		if h := f.after(recovery); !h.published() || f.reaching(f.host(16)) != 0 {
			f.Error(h)
		}
	})
}

func TestFollowKeepsTheHostsOfAHungLeaf(t *testing.T) {
	for name, isLost := range map[string]func(sim.Request) bool{
		"from the first SMP":    func(sim.Request) bool { return true },
		"while it is read":      func(r sim.Request) bool { return r.Attribute != new(smp.NodeInfo).AttributeID() },
		"after its first ports": func(r sim.Request) bool { return r.Attribute == switchInfoID },
	} {
		t.Run(name, func(t *testing.T) {
			onTree(t, func(f *followed) {
				f.stop()
				leaf, cable := f.Node("leaf-04"), f.Node("leaf-02").Port(5)
				table := f.inFile().Of(leaf)
				mend := f.Intercept(func(r sim.Request) sim.Fault { return sim.Fault{Drop: r.Node == leaf && isLost(r)} })
				f.Disconnect(cable)
				if h := f.start(); !h.published() || !slices.Equal(f.inFile().Of(leaf), table) {
					f.Fatal(h)
				}
				for i := 13; i <= 16; i++ {
					if hosts := f.reaching(f.host(i), cable); hosts != 15 {
						f.Errorf("%d hosts reach %v", hosts, f.host(i))
					}
				}
				mend()
				f.after(time.Minute)
				f.wantSound(16)
			})
		})
	}
}

func TestFollowKeepsAHostWhoseLIDIsClaimedByAnother(t *testing.T) {
	onTree(t, func(f *followed) {
		f.SetLID(f.host(9), f.host(16).LID())
		if h := f.after(recovery); !h.warnedOf(smp.ErrDuplicateLID) || f.reaching(f.host(16)) != 15 {
			f.Error(h)
		}
	})
}

func TestFollowWritesNoLIDThatTheManagerHasNoRoomFor(t *testing.T) {
	onTree(t, func(f *followed) {
		f.stop()
		f.SetLID(f.host(9), 4000)
		f.SetState(f.host(9), smp.StateInit)
		if h := f.start(); !h.published() || strings.Contains(fileText(f.T, f.file), "0x0fa0 ") {
			f.Error(h)
		}
	})
}

func TestFollowAvoidsACableThatIsNotActive(t *testing.T) {
	onFollowed(t, sim.FatTree(16, 8), func(f *followed) {
		spare, needed := f.Node("leaf-02").Port(5), f.Node("leaf-03")
		f.SetState(spare, smp.StateArmed)
		for port := range ibmad.PortNum(4) {
			f.SetState(needed.Port(5+port), smp.StateInit)
		}
		if h := f.start(); !h.published() || f.inFile().Of(spare.Node).NumLIDs(spare.Num) > 0 {
			f.Error(h)
		}
		f.wantSound(16)
	})
}

func TestFollowAvoidsACableThatFlaps(t *testing.T) {
	onTree(t, func(f *followed) {
		cable := f.Node("leaf-03").Port(5)
		inUse := func() bool { return f.inFile().Of(cable.Node).NumLIDs(cable.Num) > 0 }
		for range 8 {
			f.Disconnect(cable)
			time.Sleep(time.Second)
			f.Connect(cable, cable.Peer)
			time.Sleep(time.Second)
		}
		if h := f.after(20 * time.Second); inUse() || h.reloads != 3 || !h.warned("leaf-03[5]") {
			f.Error(h)
		}
		if h := f.after(20 * time.Second); !inUse() || h.reloads != 1 {
			f.Error(h)
		}
	})
}

func TestFollowEndsIfTheFirstFileIsNotLoaded(t *testing.T) {
	onFollowed(t, sim.FatTree(16, 8), func(f *followed) {
		f.deaf = true
		f.SetTables(must(lft.Route(f.Topology(), lft.WithDOR()))(f))
		if h := f.start(); h.ended != nil || h.published() {
			f.Fatal(h)
		}
		if h := f.after(time.Minute); !errors.Is(h.ended, lft.ErrNotLoaded) || !strings.Contains(h.ended.Error(), "use_ucast_cache") {
			f.Error(h)
		}
		if h := f.start(); h.published() { // the file is right by now, and the switches are not
			f.Error(h)
		}
	})
}

func TestFollowRepeatsAReloadThatLoadsNothing(t *testing.T) {
	onTree(t, func(f *followed) {
		f.change(func() { f.deaf = true })
		if h := f.start(); !h.warned("only the first change will show") {
			f.Fatal(h)
		}
		f.Disconnect(f.Node("leaf-03").Port(5))
		h := f.after(150 * time.Second)
		if h.published() || h.ended != nil || h.reloads != 3 || !h.warnedOf(lft.ErrNotLoaded) || !h.warned("use_ucast_cache") {
			f.Fatal(h)
		}
		f.change(func() { f.deaf = false })
		if h := f.after(time.Minute); !h.published() {
			f.Error(h)
		}
		f.wantSound(16)
	})
}

func TestFollowWarnsThoughChangesKeepComing(t *testing.T) {
	onTree(t, func(f *followed) {
		f.change(func() { f.deaf = true })
		for i := range 5 {
			f.Disconnect(f.host(10 + i))
			time.Sleep(20 * time.Second)
		}
		if h := f.after(0); h.published() || !h.warnedOf(lft.ErrNotLoaded) {
			f.Error(h)
		}
	})
}

func TestFollowRepeatsAReloadThatFails(t *testing.T) {
	onFollowed(t, sim.FatTree(16, 8), func(f *followed) {
		refusal := errors.New("no such process")
		f.refusal = refusal
		if h := f.start(); h.published() || h.reloads < 4 || h.reloads > 5 || !h.warnedOf(refusal) {
			f.Fatal(h)
		}
		f.change(func() { f.refusal = nil })
		if h := f.after(time.Minute); !h.published() || h.reloads != 1 {
			f.Error(h)
		}
	})
}

func TestFollowRepeatsAWriteThatFails(t *testing.T) {
	onTree(t, func(f *followed) {
		folder := filepath.Dir(f.file)
		must(0, os.Rename(folder, folder+".away"))(f)
		f.Disconnect(f.Node("leaf-03").Port(5))
		if h := f.after(recovery); h.ended != nil || h.reloads > 0 || !h.warnedOf(os.ErrNotExist) {
			f.Fatal(h)
		}
		must(0, os.Rename(folder+".away", folder))(f)
		if h := f.after(30 * time.Second); !h.published() {
			f.Error(h)
		}
		f.wantSound(16)
	})
}

func TestFollowMendsWhatNoNoticeTellsOf(t *testing.T) {
	for name, harm := range map[string]func(f *followed){
		"the file is removed":          func(f *followed) { must(0, os.Remove(f.file))(f) },
		"a manager loads other tables": func(f *followed) { f.SetTables(must(lft.Route(f.Topology(), lft.WithDOR()))(f)) },
		"the file gets a broken routing": func(f *followed) {
			tables := f.inFile()
			set(f, tables, "leaf-02", 1, smp.NoRoute)
			must(0, os.WriteFile(f.file, []byte(dumpOf(f, tables)), 0o644))(f)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onTree(t, func(f *followed) {
				harm(f)
				if h := f.after(time.Minute); !h.published() || h.reloads != 1 || f.reaching(f.host(1)) != 15 {
					f.Error(h)
				}
				f.wantSound(16)
			})
		})
	}
}

func TestFollowReplacesNoOtherFile(t *testing.T) {
	const notes = "my notes\n"
	onTree(t, func(f *followed) {
		must(0, os.WriteFile(f.file, []byte(notes), 0o644))(f)
		f.Disconnect(f.Node("leaf-03").Port(5))
		if h := f.after(time.Minute); h.ended != nil || h.reloads > 0 || !h.warnedOf(dump.ErrWrongKind) {
			f.Error(h)
		}
		if h := f.start(); !errors.Is(h.ended, dump.ErrWrongKind) || fileText(f.T, f.file) != notes {
			f.Error(h)
		}
	})
}

func TestFollowWritesNothingWhileCutOff(t *testing.T) {
	onFollowed(t, sim.FatTree(8, 4), func(f *followed) {
		leaf := f.Node("leaf-01")
		f.MoveSM(f.host(8))
		f.Disconnect(leaf.Port(3))
		f.Disconnect(leaf.Port(4))
		if h := f.start(); f.hasFile() || h.count(lft.Warning) > 2 || !h.warned("the subnet manager is out of reach") {
			f.Fatal(h)
		}
		f.Disconnect(f.host(1))
		if h := f.after(recovery); f.hasFile() || !h.warned("no switch with a LID is within reach") {
			f.Fatal(h)
		}
		f.Connect(leaf.Port(3), leaf.Port(3).Peer)
		f.Connect(f.host(1), f.host(1).Peer)
		f.after(time.Minute)
		f.wantSound(8)
	})
}

// writeRingTree gives the switches of a ring a multicast tree that has all cables but one.
func (f *followed) writeRingTree(subnet *smp.Subnet, gap int) {
	var cables []*smp.Port
	for p := range subnet.Ports() {
		if p.Peer != nil && p.Node.Type == smp.Switch && p.Peer.Node.Type == smp.Switch && p.Node.GUID < p.Peer.Node.GUID {
			cables = append(cables, p)
		}
	}
	for sw := range subnet.Switches() {
		var block smp.MFTBlock
		for p := range sw.Ports() {
			if p.Peer != nil && p != cables[gap] && p.Peer != cables[gap] {
				block.PortMasks[0] |= 1 << p.Num
			}
		}
		must(smp.Set(f.Context(), f.client, sw.Port(0).Address(), 0, block))(f)
		sw.Switch.MulticastFDBTop = 0xc000
		must(smp.Set(f.Context(), f.client, sw.Port(0).Address(), 0, sw.Switch))(f)
	}
}

// On a ring, up/down routing forbids one turn. Some tree of multicast takes just that turn.
func TestFollowWarnsOfCreditLoopsThatNeedMulticast(t *testing.T) {
	const switches = 6
	warnings := 0
	for gap := range switches {
		onFollowed(t, sim.Torus([]int{switches}, 1), func(f *followed) {
			subnet := must(smp.Discover(f.Context(), f.client))(f)
			f.writeRingTree(subnet, gap)
			h := f.start()
			trees := must(lft.ReadMulticast(f.Context(), f.client, subnet))(f)
			sound := must(f.inFile().Check(lft.WithMulticast(trees, nil)))(f).OK()
			if !h.published() || h.warnedOf(lft.ErrMulticastLoop) == sound {
				f.Errorf("sound %v: %v", sound, h)
			} else if !sound {
				warnings++
			}
			if h := f.after(5 * time.Minute); len(h.events) > 0 {
				f.Error("it says so again:", h)
			}
		})
	}
	if warnings == 0 || warnings == switches {
		t.Errorf("%d of %d trees close a loop, so the test shows nothing", warnings, switches)
	}
}

func TestFollowRefusesWhatCannotWork(t *testing.T) {
	client := ibmad.NewClient(sim.New(sim.FatTree(4, 4)).Attach())
	defer client.Close()
	closed := ibmad.NewClient(sim.New(sim.FatTree(4, 4)).Attach())
	closed.Close()
	file, reload := filepath.Join(t.TempDir(), "routes"), func(context.Context) error { return nil }
	for name, events := range map[string]func(func(lft.Event, error) bool){
		"no client":       lft.Follow(t.Context(), nil, nil, file, reload),
		"a closed client": lft.Follow(t.Context(), closed, nil, file, reload),
		"no file":         lft.Follow(t.Context(), client, nil, "", reload),
		"no folder":       lft.Follow(t.Context(), client, nil, filepath.Join(file, "routes"), reload),
		"a folder":        lft.Follow(t.Context(), client, nil, t.TempDir(), reload),
		"no reload":       lft.Follow(t.Context(), client, nil, file, nil),
	} {
		var last error
		for event, err := range events {
			if last = err; err == nil && event.Kind != lft.Warning {
				break
			}
		}
		if last == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

// Cables come and go and hosts hang, at random times, on subnets of several shapes.
func TestFollowLeavesNoDeadPathAfterAStorm(t *testing.T) {
	for seed := range uint64(12) {
		model := []*smp.Subnet{sim.FatTree(24, 6), sim.Torus([]int{3, 4}, 2), sim.Random(seed, 10, 20)}[seed%3]
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			onFollowed(t, model, func(f *followed) {
				f.start()
				random := rand.New(rand.NewPCG(seed, 0))
				var cables, down []*smp.Port
				for p := range model.Ports() {
					if p.Peer != nil && p.Node.GUID < p.Peer.Node.GUID && p != model.Origin && p.Peer != model.Origin {
						cables = append(cables, p)
					}
				}
				hosts := slices.Collect(model.Hosts())
				f.hang(slices.Collect(hosts[1+random.IntN(len(hosts)-1)].Ports())[0])
				for range 60 {
					if cable := cables[random.IntN(len(cables))]; len(down) < 5 && !slices.Contains(down, cable) {
						f.Disconnect(cable)
						down = append(down, cable)
					} else {
						f.Connect(down[0], down[0].Peer)
						down = down[1:]
					}
					time.Sleep(time.Duration(random.ExpFloat64() * float64(200*time.Millisecond)))
				}
				if h := f.after(recovery); h.ended != nil || h.warned("fail the check") {
					f.Error(h)
				}
				f.wantSound(0)
			})
		})
	}
}

// On a ring, the file has paths to a hung host that turn where the other paths must not.
func TestFollowKeepsNoPathsThatCloseACreditLoop(t *testing.T) {
	const switches = 6
	dropped := 0
	for hung := 2; hung <= switches; hung++ {
		onFollowed(t, sim.Torus([]int{switches}, 1), func(f *followed) {
			tables, dest := must(lft.Route(f.Topology()))(f), f.host(hung)
			for sw := range f.Topology().Switches() {
				if sw != dest.Peer.Node {
					set(f, tables, sw.Name(), dest.LID(), 1) // all the way round
				}
			}
			must(0, os.WriteFile(f.file, []byte(dumpOf(f, tables)), 0o644))(f)
			f.hang(dest)
			h := f.start()
			if result := must(f.inFile().Check())(f); !h.published() || len(result.CreditLoops) > 0 {
				f.Error(h, result)
			}
			if f.reaching(dest) == 0 {
				dropped++
			}
		})
	}
	if dropped == 0 {
		t.Error("no paths were dropped, so the test shows nothing")
	}
}
