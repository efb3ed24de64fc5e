package sa_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func (r *rig) subscribe() smp.Subscription {
	s := must(sa.Subscribe(r.Context(), r.client))
	r.Cleanup(func() { s.Close() })
	return s
}

// heard returns a word or two for each turn of a subscription within a time.
func heard(s smp.Subscription, d time.Duration) (turns []string) {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	for notice, err := range s.Notices(ctx) {
		switch {
		case err == nil:
			turns = append(turns, notice.String())
		case errors.Is(err, smp.ErrNoticesMissed):
			turns = append(turns, "missed")
		case errors.Is(err, ibmad.ErrClosed):
			turns = append(turns, "closed")
		default:
			turns = append(turns, "failing")
		}
	}
	return turns
}

func (r *rig) wantHeard(s smp.Subscription, d time.Duration, want ...string) {
	r.Helper()
	if got := heard(s, d); !slices.Equal(got, want) {
		r.Errorf("heard %q, want %q", got, want)
	}
}

func (r *rig) raise(lid ibmad.LID) {
	r.fabric.Raise(r.port(17), smp.Notice{Trap: smp.TrapLinkChanged, LID: lid})
}

func (r *rig) wantRecords(want int) {
	r.Helper()
	if records := must(sa.GetTable(r.Context(), attach(r.T, r.fabric), &sa.InformInfoRecord{})); len(records) != want {
		r.Errorf("the SA has %d subscriptions, want %d", len(records), want)
	}
}

func TestALostLinkIsReported(t *testing.T) {
	onRig(t, func(r *rig) {
		s, host := r.subscribe(), r.port(9)
		link, gid := fmt.Sprint("link changed: LID ", host.Peer.LID()), ibmad.NewGID(ibmad.DefaultSubnetPrefix, host.GUID)
		r.fabric.Disconnect(host)
		r.wantHeard(s, time.Minute, link, fmt.Sprint("port down: ", gid))
		if sent := r.client.Stats().Sent; sent > 25 {
			r.Errorf("sent %d requests in a minute", sent)
		}
	})
}

// answers counts a transport's answers, and loses some.
type answers struct {
	ibmad.Responder
	count, lose atomic.Int32
}

func (a *answers) Respond(p ibmad.Packet) error {
	if a.count.Add(1) <= a.lose.Load() {
		return nil
	}
	return a.Responder.Respond(p)
}

func TestReportsAreAnsweredAndToldFromRepeats(t *testing.T) {
	for _, lose := range []int32{0, 2} {
		onRig(t, func(r *rig) {
			port := &answers{Responder: r.fabric.Attach().(ibmad.Responder)}
			port.lose.Store(lose)
			r.client = ibmad.NewClient(port)
			r.Cleanup(func() { r.client.Close() })
			s := r.subscribe()
			r.raise(17)
			r.raise(17)
			r.pass(time.Second) // nobody reads
			if answered := port.count.Load(); answered != 2+lose {
				r.Errorf("%d answers", answered)
			}
			r.wantHeard(s, time.Second, "link changed: LID 17", "link changed: LID 17")
		})
	}
}

func TestASubscriptionIsRenewed(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*rig)
		want   []string
	}{
		"restart": {func(r *rig) { r.fabric.MoveSM(r.port(must(r.client.LocalPort()).SMLID)) }, []string{"missed"}},
		"move":    {func(r *rig) { r.fabric.MoveSM(r.port(5)) }, []string{"missed"}},
		"outage": {func(r *rig) {
			r.fabric.MoveSM(nil)
			r.pass(time.Minute)
			r.fabric.MoveSM(r.port(5))
		}, []string{"failing", "missed"}},
		"an SA that shows no subscriptions": {func(r *rig) {
			r.fabric.Intercept(func(q sim.Request) sim.Fault { return sim.Fault{Drop: q.Method == ibmad.MethodGet} })
			r.pass(5 * time.Minute)
			r.fabric.MoveSM(r.port(must(r.client.LocalPort()).SMLID))
		}, []string{"missed", "missed"}},
	} {
		t.Run(name, func(t *testing.T) {
			onRig(t, func(r *rig) {
				s := r.subscribe()
				test.change(r)
				r.wantHeard(s, 10*time.Second, test.want...)
				r.raise(18)
				r.wantHeard(s, time.Minute, "link changed: LID 18")
			})
		})
	}
}

func TestASlowReaderIsToldWhatItMissed(t *testing.T) {
	onRig(t, func(r *rig) {
		s := r.subscribe()
		for i := range ibmad.LID(5000) {
			r.raise(1 + i)
			if i%500 == 0 {
				r.pass(time.Millisecond)
			}
		}
		r.wantSL(7, slOf(7))
		r.pass(time.Second)
		if got := heard(s, time.Second); len(got) != 4097 || got[4095] != "link changed: LID 4096" || got[4096] != "missed" {
			r.Errorf("%d turns, ending in %q", len(got), got[len(got)-2:])
		}
		r.raise(17)
		r.wantHeard(s, time.Second, "link changed: LID 17")
	})
}

func TestSubscriptionsShareAClientButNotAPort(t *testing.T) {
	onRig(t, func(r *rig) {
		one, two, other := r.subscribe(), r.subscribe(), attach(r.T, r.fabric)
		if _, err := sa.Subscribe(r.Context(), other); !errors.Is(err, ibmad.ErrClaimed) {
			r.Errorf("a second client got %v", err)
		}
		r.raise(17)
		r.wantHeard(one, time.Second, "link changed: LID 17")
		time.AfterFunc(time.Second, func() { must(0, one.Close()) })
		r.wantHeard(one, time.Hour)
		r.raise(18)
		r.wantHeard(two, time.Second, "link changed: LID 17", "link changed: LID 18")
		r.wantRecords(1)
		must(0, two.Close())
		r.wantRecords(0)

		third := must(sa.Subscribe(r.Context(), other))
		r.wantRecords(1)
		other.Close()
		r.wantRecords(0)
		r.wantHeard(third, time.Hour, "closed")
		must(0, third.Close())
	})
}

func TestADeadSADoesNotHoldUpTheClientsClose(t *testing.T) {
	onRig(t, func(r *rig) {
		s := r.subscribe()
		r.fabric.MoveSM(nil)
		start := time.Now()
		if err := r.client.Close(); err != nil || time.Since(start) > time.Second {
			r.Errorf("took %v: %v", time.Since(start), err)
		}
		r.wantHeard(s, time.Hour, "closed")
	})
}

func TestWhereSubscribingFails(t *testing.T) {
	onRig(t, func(r *rig) {
		plain := ibmad.NewClient(struct{ ibmad.Transport }{r.fabric.Attach()})
		defer plain.Close()
		if _, err := sa.Subscribe(r.Context(), plain); !errors.Is(err, errors.ErrUnsupported) {
			r.Errorf("with a transport that only sends: %v", err)
		}
		if _, err := new(sa.Cache).Subscribe(r.Context()); err == nil {
			r.Error("subscribed with no client")
		}
		r.fabric.MoveSM(nil)
		if _, err := sa.Subscribe(r.Context(), r.client); !errors.Is(err, ibmad.ErrTimeout) {
			r.Errorf("with no SA: %v", err)
		}
		r.fabric.MoveSM(r.port(5))
		r.subscribe()
	})
}

func TestACacheFollowsNotices(t *testing.T) {
	onRig(t, func(r *rig) {
		s := must(r.cache.Subscribe(r.Context()))
		r.fill()
		r.fabric.SetSL(7, 15)
		r.fabric.SetSL(8, 15)
		r.fabric.Raise(r.port(1), smp.Notice{Trap: smp.TrapPortUp, GID: ibmad.NewGID(ibmad.DefaultSubnetPrefix, r.port(7).GUID)})
		r.pass(time.Millisecond)
		r.wantSL(7, 15)
		r.wantSL(8, slOf(8))

		r.raise(17)
		for i, wait := range []time.Duration{time.Millisecond, 2 * time.Second, 8 * time.Second, 50 * time.Second} {
			r.fabric.SetSL(8, ibmad.SL(i)) // the manager takes its time
			r.pass(wait)
			r.wantSL(8, ibmad.SL(i))
		}

		r.fabric.SetSL(8, 14)
		r.fabric.MoveSM(r.port(must(r.client.LocalPort()).SMLID))
		r.pass(3 * time.Second)
		r.wantSL(8, 14)

		must(0, s.Close())
		r.fabric.SetSL(8, 13)
		r.pass(2 * time.Minute)
		r.wantSL(8, 14)
	})
}

func TestNoticesReadOnlyTheirOwnDetails(t *testing.T) {
	gid := ibmad.NewGID(ibmad.DefaultSubnetPrefix, 7)
	for _, want := range []smp.Notice{
		{Trap: smp.TrapPortDown, GID: gid}, {Trap: smp.TrapLinkChanged, LID: 0x102}, {Trap: smp.TrapLinkErrors, LID: 0x102, Port: 3},
		{Trap: smp.TrapPortChanged, LID: 0x102}, {Trap: smp.TrapBadMKey, LID: 0x102}, {Trap: 999, IssuerLID: 4, IssuerGID: gid},
	} {
		wire := sa.NewNotice(want)
		for i := 22; i < len(wire.Details); i++ {
			wire.Details[i] = 0xee
		}
		if want.GID.IsZero() {
			wire.Details[6] = 0xee
		}
		text := fmt.Sprintf("%v %x %s", wire, wire.Details, must(json.Marshal(wire)))
		if got := wire.Decode(); got != want || strings.Contains(text, "eeee") || strings.Contains(text, "238") {
			t.Errorf("got %+v, want %+v; it shows as %s", got, want, text)
		}
	}
}

func TestOpenSMReports(t *testing.T) {
	t.Parallel()
	fabric := testutil.StartIBSim(t, sim.FatTree(8, 4))
	sm := fabric.StartOpenSM(t)
	host := fabric.Discover(t).Nodes
	port := host[len(host)-1].Port(1)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	// Two programs on one port, as ibsim allows.
	var subscriptions []smp.Subscription
	for range 2 {
		s := must(sa.Subscribe(ctx, fabric.Client(t)))
		defer s.Close()
		subscriptions = append(subscriptions, s)
	}
	await := func(what string, match func(smp.Notice, error) bool) {
		t.Helper()
	readers:
		for _, s := range subscriptions {
			for notice, err := range s.Notices(ctx) {
				if match(notice, err) {
					continue readers
				}
			}
			t.Fatalf("heard nothing of %s", what)
		}
	}
	change := func(command string, trap smp.Trap) {
		sm.SweepAfter(t, func() { fabric.Console(t, "%s %q[1]", command, testutil.NodeID(port.Node)) })
		await("the link", func(n smp.Notice, _ error) bool { return n.Trap == smp.TrapLinkChanged && n.LID == port.Peer.LID() })
		await("the port", func(n smp.Notice, _ error) bool { return n.Trap == trap && n.GID.GUID() == port.GUID })
	}
	change("Unlink", smp.TrapPortDown)
	sm.Stop(t)
	sm = fabric.StartOpenSMIn(t, sm.Dir, "")
	await("the restart", func(_ smp.Notice, err error) bool { return errors.Is(err, smp.ErrNoticesMissed) })
	change("ReLink", smp.TrapPortUp)
}

// ibsim's library now and then hands OpenSM a request with a random P_Key index, which
// it then takes for another subscriber's. So each try has an OpenSM of its own.
func TestOpenSMForgetsWhatIsClosed(t *testing.T) {
	t.Parallel()
	var left []int
	for range 10 {
		fabric := testutil.StartIBSim(t, sim.FatTree(2, 4))
		fabric.StartOpenSM(t)
		client := fabric.Client(t)
		first := must(sa.Subscribe(t.Context(), fabric.Client(t)))
		must(sa.Subscribe(t.Context(), client))
		left = nil
		for _, end := range []io.Closer{first, client} {
			must(0, end.Close())
			left = append(left, len(must(sa.GetTable(t.Context(), fabric.Client(t), &sa.InformInfoRecord{}))))
		}
		if slices.Equal(left, []int{1, 0}) {
			return
		}
	}
	t.Errorf("after each Close, OpenSM has %v subscriptions", left)
}

// otherSender makes each Report come from LID 9.
type otherSender struct{ ibmad.Responder }

func (o otherSender) Receive() (ibmad.Packet, error) {
	p, err := o.Responder.Receive()
	if err == nil && ibmad.Method(p.Data[3]) == ibmad.MethodReport {
		p.Peer.LID = 9
	}
	return p, err
}

func TestOnlyTheManagersReportsCount(t *testing.T) {
	onRig(t, func(r *rig) {
		r.client = ibmad.NewClient(otherSender{r.fabric.Attach().(ibmad.Responder)})
		r.Cleanup(func() { r.client.Close() })
		s := r.subscribe()
		r.raise(17)
		r.wantHeard(s, time.Minute)
	})
}
