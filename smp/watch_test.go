package smp_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// watching is a simulated subnet under a watch, on a fake clock.
type watching struct {
	*sim.Subnet
	t      *testing.T
	client *ibmad.Client
	cache  *sa.Cache
	log    *sim.Log

	// As of the last call of after.
	last   *smp.Update
	unread error

	mu    sync.Mutex
	turns []turn
}

type turn struct {
	update *smp.Update
	err    error
}

func startWatch(t *testing.T, fabric *sim.Subnet, options ...smp.Option) *watching {
	t.Helper()
	return startWatchOn(t, fabric, func(cache *sa.Cache) smp.Subscriber { return cache }, options...)
}

func startWatchOn(t *testing.T, fabric *sim.Subnet, subscriber func(*sa.Cache) smp.Subscriber, options ...smp.Option) *watching {
	t.Helper()
	w := &watching{Subnet: fabric, t: t, client: ibmad.NewClient(fabric.Attach()), log: fabric.Record()}
	w.cache = sa.NewCache(w.client)
	w.SetResponseTime(200 * time.Microsecond)
	var running sync.WaitGroup
	running.Go(func() {
		for update, err := range smp.Watch(t.Context(), w.client, subscriber(w.cache), options...) {
			if update == nil {
				t.Error(err)
				return
			}
			w.mu.Lock()
			w.turns = append(w.turns, turn{update, err})
			w.mu.Unlock()
		}
	})
	t.Cleanup(func() {
		running.Wait()
		_ = w.client.Close()
	})
	w.after(time.Minute)
	w.log.Reset()
	return w
}

// after lets time pass, and returns the changes since the last call.
func (w *watching) after(d time.Duration) (changes []string) {
	time.Sleep(d)
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, turn := range w.turns {
		w.last, w.unread = turn.update, turn.err
		for _, change := range turn.update.Changes {
			changes = append(changes, change.String())
		}
	}
	w.turns = nil
	return changes
}

func (w *watching) want(d time.Duration, want ...string) {
	w.t.Helper()
	if got := w.after(d); !slices.Equal(got, want) {
		w.t.Errorf("got the changes %q, want %q", got, want)
	}
}

func (w *watching) port(label string) *smp.Port {
	p, err := w.Topology().FindPort(label)
	if err != nil {
		w.t.Fatal(err)
	}
	return p
}

func (w *watching) smps() int {
	return w.log.Count(func(r sim.Request) bool { return r.Class.IsSMP() })
}

func describe(s *smp.Subnet, unread error) string {
	var text strings.Builder
	for p := range s.Ports() {
		var link smp.Link
		if p.Peer != nil { // a port with no link has no speed to follow
			link = p.Link()
		}
		fmt.Fprintln(&text, p, p.Node.GUID, p.LID(), p.Info.State, p.Info.PhysState,
			link, p.Peer, p.Address(), p.Node.Switch.LinearFDBCap)
	}
	if partial, ok := errors.AsType[*smp.PartialError](unread); ok {
		for _, failure := range partial.Nodes {
			fmt.Fprintln(&text, "unread", failure.Node, failure.Port)
		}
	}
	return text.String()
}

func (w *watching) wantFreshDiscovery(options ...smp.Option) {
	w.t.Helper()
	fresh, unread := smp.Discover(w.t.Context(), w.client, options...)
	got, want := strings.Split(describe(w.last.Subnet, w.unread), "\n"), strings.Split(describe(fresh, unread), "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			w.t.Fatalf("the watch has\n%s\nwhere a discovery has\n%s", got[i], want[i])
		}
	}
}

func TestWatchNamesEachChange(t *testing.T) {
	const soon = 50 * time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		w := startWatch(t, sim.New(sim.FatTree(15, 8)))
		toHost, toSpine := w.port("leaf-02[2]"), w.port("leaf-01[5]")
		node := fmt.Sprintf("%v %v %q", smp.CA, toHost.Peer.Node.GUID, "host-006 mlx5_0")
		before := w.last.Subnet

		w.Disconnect(toHost)
		w.want(soon, "down: leaf-02[2] to host-006 mlx5_0[1]", "lost: "+node)
		w.Connect(toHost, toHost.Peer)
		w.want(soon, "up: leaf-02[2] to host-006 mlx5_0[1], 4xHDR", "added: "+node)

		w.Disconnect(toSpine) // the way to most of the subnet
		w.want(soon, "down: leaf-01[5] to spine-01[1]")
		w.wantFreshDiscovery()
		w.Connect(toSpine, toSpine.Peer)
		w.SetState(toSpine, smp.StateInit)
		w.SetLink(toSpine, smp.Link{Width: smp.Width1x})
		w.want(soon, "up: leaf-01[5] to spine-01[1], 1xHDR")
		w.SetState(toSpine, smp.StateActive) // which brings no notice
		w.want(time.Second, "active: leaf-01[5] to spine-01[1]")

		w.SetDescription(toHost.Peer.Node, "login")
		w.want(soon, fmt.Sprintf("renamed: %v %v %q", smp.CA, toHost.Peer.Node.GUID, "login"))
		w.wantFreshDiscovery()
		if p, _ := before.FindPort("leaf-01[5]"); p.Link() != toSpine.Link() || p.Peer == nil {
			t.Error("an earlier subnet has changed")
		}
	})
}

func TestWatchSeesCablesSwappedBeforeItLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startWatch(t, sim.New(sim.FatTree(15, 8)))
		a, b := w.port("leaf-02[1]"), w.port("leaf-02[2]")
		w.Connect(a, b.Peer)
		w.Connect(b, a.Peer)
		w.after(time.Second)
		w.wantFreshDiscovery()
	})
}

func TestWatchIsQuickAndSparing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startWatch(t, sim.New(sim.FatTree(256, 64)))

		// The host hangs, and the manager notices, so the watch is waiting for it.
		hung := w.port("leaf-03[1]").Peer
		w.Kill(hung.Node)
		w.Raise(w.Topology().Origin, smp.Notice{Trap: smp.TrapPortDown, GID: ibmad.NewGID(ibmad.DefaultSubnetPrefix, hung.GUID)})
		for _, wait := range []time.Duration{100 * time.Millisecond, 5 * time.Second} {
			w.after(wait)
			for _, p := range []*smp.Port{w.port("leaf-03[2]"), w.port("leaf-03[33]")} {
				for _, change := range []func(){func() { w.Disconnect(p) }, func() { w.Connect(p, p.Peer) }} {
					w.log.Reset()
					change()
					if got := w.after(50 * time.Millisecond); len(got) == 0 || w.smps() >= 200 {
						t.Errorf("%v: %q after %d SMPs", p, got, w.smps())
					}
				}
			}
		}
		if w.after(time.Minute); !errors.Is(w.unread, ibmad.ErrTimeout) {
			t.Errorf("the unread ports are %v", w.unread)
		}
		w.wantFreshDiscovery()
		w.Revive(hung.Node)
		if w.after(10 * time.Minute); w.unread != nil {
			t.Errorf("the host answers again, and the unread ports are %v", w.unread)
		}
		w.wantFreshDiscovery()
	})
}

// The two are at different distances from us.
func TestWatchReadsBothSwitchesOfALinkAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startWatch(t, sim.New(sim.FatTree(256, 64)))
		w.Disconnect(w.port("leaf-03[40]"))
		if got := w.after(20 * time.Millisecond); len(got) != 1 { // one switch's ports take 13 ms
			t.Errorf("got %q after %d SMPs", got, w.smps())
		}
	})
}

func TestWatchIsNotHeldUpByAHostThatBoots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startWatch(t, sim.New(sim.FatTree(15, 8)))
		booting := w.port("leaf-02[1]")
		w.Disconnect(booting)
		w.after(time.Second)
		w.Kill(booting.Peer.Node)
		w.Connect(booting, booting.Peer)
		w.Disconnect(w.port("leaf-01[6]"))
		if w.want(50*time.Millisecond, "down: leaf-01[6] to spine-01[2]"); !errors.Is(w.unread, ibmad.ErrTimeout) {
			t.Errorf("the unread ports are %v", w.unread)
		}
		w.after(10 * time.Second)
		w.Revive(booting.Peer.Node)
		if got := w.after(time.Minute); !slices.Contains(got, "up: leaf-02[1] to host-005 mlx5_0[1], 4xHDR") {
			t.Errorf("got %q", got)
		}
		w.wantFreshDiscovery()
	})
}

func TestWatchMergesAStorm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startWatch(t, sim.New(sim.FatTree(64, 16)))
		p := w.port("leaf-03[2]")
		for range 100 {
			w.Disconnect(p)
			w.Connect(p, p.Peer)
		}
		w.Disconnect(p)
		if got := w.after(time.Second); len(got) == 0 || w.smps() > 200 {
			t.Errorf("got %q after %d SMPs", got, w.smps())
		}
		w.wantFreshDiscovery()
	})
}

func TestWatchPollsWhileThereIsNoManager(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.New(sim.FatTree(15, 8))
		fabric.MoveSM(nil)
		w := startWatch(t, fabric)
		p := w.port("leaf-02[5]")
		for _, manager := range []*smp.Port{w.Topology().Origin, w.port("leaf-04[1]").Peer} {
			if w.last.Polling == nil {
				t.Error("it does not say that it polls")
			}
			w.Disconnect(p)
			w.want(3*time.Second, "down: spine-01[3] to leaf-02[5]")

			w.MoveSM(manager)
			w.want(time.Minute)
			w.Connect(p, p.Peer)
			if w.want(50*time.Millisecond, "up: spine-01[3] to leaf-02[5], 4xHDR"); w.last.Polling != nil {
				t.Errorf("it still polls: %v", w.last.Polling)
			}
			w.MoveSM(nil)
			w.want(time.Minute)
		}
	})
}

func TestWatchFindsWhatNoSwitchToldOf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.New(sim.FatTree(15, 8))
		p := fabric.Node("leaf-02").Port(2)
		fabric.Disconnect(p)
		w := startWatch(t, fabric)
		w.SetLID(p, 0) // so that its trap is not sent
		w.Connect(p, p.Peer)
		w.SetLID(p, p.LID())
		w.after(time.Minute)
		w.wantFreshDiscovery()
	})
}

func TestWatchRoutesRoundASwitchThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startWatch(t, sim.New(sim.FatTree(15, 8)))
		w.Kill(w.Node("spine-01"))
		w.Raise(w.Topology().Origin, smp.Notice{Trap: smp.TrapLinkChanged, LID: w.port("leaf-03[0]").LID()})
		if w.after(time.Minute); w.unread == nil {
			t.Error("nothing is unread")
		}
		w.wantFreshDiscovery()
	})
}

func TestWatchReportsANewSwitchWithAKnownGUID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topology := sim.FatTree(13, 8) // which leaves ports of leaf-04 free
		known, _ := topology.FindPort("leaf-04[0]")
		twin := smp.NewNode(known.NodeInfo())
		host := topology.Nodes[1].Port(1) // next to us
		free := host.Peer
		host.Peer = nil
		smp.Connect(free, twin.Port(3))
		with := smp.NewSubnet(append(slices.DeleteFunc(topology.Nodes, func(n *smp.Node) bool { return n == host.Node }), twin))
		with.Origin = topology.Origin
		fabric := sim.New(with)
		fabric.Disconnect(free)
		w := startWatch(t, fabric)
		w.Connect(free, twin.Port(3))
		if w.after(time.Second); !errors.Is(w.unread, smp.ErrDuplicateGUID) {
			t.Errorf("the unread ports are %v", w.unread)
		}
	})
}

func TestWatchSendsEachPortItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.New(sim.FatTree(15, 8))
		keys := smp.Keys{ByPort: map[ibmad.GUID]ibmad.Key{}, Neighbors: map[smp.PortID]smp.PortID{}}
		for p := range fabric.Topology().Ports() {
			keys.ByPort[p.GUID] = ibmad.Key(p.GUID)
			if p.Peer != nil {
				keys.Neighbors[smp.PortID{GUID: p.GUID, Num: p.Num}] = smp.PortID{GUID: p.Peer.GUID, Num: p.Peer.Num}
			}
		}
		fabric.SetKeys(keys)
		w := startWatch(t, fabric, smp.WithKeys(keys))
		p := w.port("leaf-02[2]")
		w.Disconnect(p)
		w.after(time.Second)
		w.Connect(p, p.Peer)
		w.after(50 * time.Millisecond)
		w.wantFreshDiscovery(smp.WithKeys(keys))
	})
}

// Cables are pulled, put back and plugged in elsewhere, and nodes renamed, singly and
// in bursts, whatever that cuts off: the manager too, where that is not on our port.
func TestWatchThroughRandomChanges(t *testing.T) {
	fdr10 := sim.FatTree(20, 8, sim.WithLink(smp.Link{Speed: smp.FDR10})) // whose speed takes a further SMP
	for seed, topology := range map[int]*smp.Subnet{
		0: sim.FatTree(20, 8), 1: sim.Random(1, 8, 20), 2: sim.Torus([]int{3, 3}, 2), 115: fdr10,
	} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				random, fabric := rand.New(rand.NewPCG(uint64(seed), 1)), sim.New(topology)
				if seed%2 == 1 {
					fabric.MoveSM(topology.Nodes[9].Port(1))
				}
				w := startWatch(t, fabric)
				ports := slices.DeleteFunc(slices.Collect(topology.Ports()), func(p *smp.Port) bool { return p.Peer == nil })
				for i := range 1000 {
					a, b := ports[random.IntN(len(ports))], ports[random.IntN(len(ports))]
					switch n := random.IntN(10); {
					case n < 2:
						w.Disconnect(a)
					case n < 3 && a != b && a.Node.Type == smp.Switch:
						w.Connect(a, b)
					case n < 4:
						w.SetDescription(a.Node, smp.Description(fmt.Sprint("node-", i)))
					default:
						w.Connect(a, a.Peer)
					}
					if pause := random.IntN(40); pause == 0 || i == 999 {
						w.after(time.Minute)
						w.wantFreshDiscovery()
					} else if pause > 10 {
						w.after(time.Duration(random.IntN(10)) * time.Millisecond)
					}
				}
			})
		})
	}
}

func TestWatchEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := ibmad.NewClient(sim.Demo().Attach())
		defer client.Close()
		last := func(
			ctx context.Context, client *ibmad.Client, s smp.Subscriber, each func(), options ...smp.Option,
		) (turns int, err error) {
			for _, err = range smp.Watch(ctx, client, s, options...) {
				turns++
				each()
			}
			return turns, err
		}
		if turns, err := last(t.Context(), nil, nil, func() {}); turns != 1 || err == nil {
			t.Errorf("no client: %d turns, %v", turns, err)
		}
		if turns, err := last(t.Context(), client, nil, func() {}, smp.WithMaxHops(1)); turns != 1 || err == nil {
			t.Errorf("a part: %d turns, %v", turns, err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		if turns, err := last(ctx, client, nil, cancel); turns != 1 || err != nil {
			t.Errorf("cancelled: %d turns, %v", turns, err)
		}
		if _, err := last(t.Context(), client, sa.NewCache(client), func() { _ = client.Close() }); !errors.Is(err, ibmad.ErrClosed) {
			t.Errorf("closed: %v", err)
		}
		if text := (smp.Change{}).String(); text == "" {
			t.Error("a zero change has no text")
		}
	})
}

func ExampleWatch() {
	fabric := sim.Demo()
	client := ibmad.NewClient(fabric.Attach()) // or local.Open
	defer client.Close()

	for update, err := range smp.Watch(context.Background(), client, sa.NewCache(client)) {
		if smp.IsPartial(err) {
			fmt.Println(err) // go on with the rest
		} else if err != nil {
			fmt.Println(err)
			continue // it tries again
		}
		for _, change := range update.Changes {
			fmt.Println(change)
		}
		if update.Changes != nil {
			break
		}
		fabric.Disconnect(fabric.Node("leaf-01").Port(5))
	}
	// Output: down: leaf-01[5] to spine-01[1]
}
