//nolint:thelper // the functions given to run are tests, not helpers
package sim_test

import (
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// answering has a character for each LID of [small] from 1: + if it answers, - if not.
func answering(t *testing.T, client *ibmad.Client) (all string) {
	t.Helper()
	for lid := ibmad.LID(1); lid <= 14; lid++ {
		all += map[bool]string{true: "+", false: "-"}[ping(t, client, smp.ByLID(lid)) == nil]
	}
	return all
}

func table[R any, P sa.Record[R]](t *testing.T, client *ibmad.Client, filter P, options ...sa.Option) []R {
	t.Helper()
	records, err := sa.GetTable(t.Context(), client, filter, options...)
	check(t, err)
	return records
}

func TestKillAndRevive(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		s.Kill(s.Node("leaf-02"))
		s.Kill(s.Node("spine-01"))
		s.Kill(s.Node("host-008 mlx5_0"))
		equal(t, "by LID", answering(t, client), "++--+++-+-++-+")
		is(t, "through the dead spine", ping(t, client, smp.ByRoute(ibmad.NewRoute(1, 3, 3))), ibmad.ErrTimeout)
		equal(t, "what the SA lists", len(table(t, client, &sa.NodeRecord{})), 14)
		s.Revive(s.Node("leaf-02"))
		equal(t, "revived", answering(t, client), "+++++++-++++-+")
	})
}

func TestLocalPortGoesAndReturns(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		local := s.Topology().Origin
		s.Disconnect(local)
		equal(t, "unplugged", answering(t, client), "+-------------")
		s.Connect(local, local.Peer)
		equal(t, "plugged in", answering(t, client), "++++++++++++++")

		s.Kill(local.Node)
		is(t, "removed", ping(t, client, toLeaf1), ibmad.ErrClosed)
		is(t, "LocalPort", failure(client.LocalPort()), ibmad.ErrClosed)
		is(t, "opened meanwhile", ping(t, connect(t, s), toLeaf1), ibmad.ErrClosed)
		s.Revive(local.Node)
		is(t, "the old client", ping(t, client, toLeaf1), ibmad.ErrClosed)
		check(t, ping(t, connect(t, s), toLeaf1))
	})
}

func TestRecabling(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		first, err := smp.Discover(t.Context(), client)
		check(t, err)
		// Ports of a discovered subnet will do.
		s.Connect(first.PortByLID(2), first.PortByLID(8).Peer)
		s.SetLink(first.PortByLID(2), smp.Link{Width: smp.Width1x, Speed: smp.SDR})
		s.SetDescription(first.PortByLID(2).Node, "moved")
		second, err := smp.Discover(t.Context(), client)
		check(t, err)
		moved := second.PortByLID(2)
		equal(t, "the cable", moved.String()+" "+moved.Peer.String(), "moved[1] leaf-04[2]")
		equal(t, "the link", moved.Peer.Link().String()+" "+moved.BestLink().String(), "1xSDR 4xHDR")
		equal(t, "its old port", second.PortByLID(9).Node.Port(2).Info.State, smp.StateDown)
		equal(t, "by LID", answering(t, client), "+++++++-++++++")
		equal(t, "what the SA lists", len(table(t, client, &sa.NodeRecord{})), 13)
	})
}

func TestLIDsAndTheSMMove(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		ctx, a, b := t.Context(), s.Topology().PortByLID(3), s.Topology().PortByLID(5)
		s.SetLID(b, 3)
		check(t, smp.Verify(ctx, client, smp.ByLID(3), a))
		is(t, "discovery", failure(smp.Discover(ctx, client)), smp.ErrDuplicateLID)
		s.SetLID(a, 5)
		check(t, smp.Verify(ctx, client, smp.ByLID(3), b))
		check(t, smp.Verify(ctx, client, smp.ByLID(5), a))

		s.MoveSM(nil)
		is(t, "a dead SA", failure(sa.Get(ctx, client, &sa.SMInfoRecord{})), ibmad.ErrTimeout)
		s.SetLID(s.Topology().Origin, 0) // so that it hears of the move only with its new LID
		s.MoveSM(a)
		s.SetLID(a, 40)
		s.SetSL(40, 6)
		s.SetLID(s.Topology().Origin, 1)
		log := s.Record()
		equal(t, "the SM", table(t, client, &sa.SMInfoRecord{})[0].GUID, a.GUID)
		r := log.Requests()[0]
		equal(t, "where the query went", [2]int{int(r.To.LID), int(r.To.SL)}, [2]int{40, 6})
		sms := table(t, client, &sa.PortInfoRecord{PortInfo: smp.PortInfo{Capabilities: smp.CapIsSM}},
			sa.WithModifier(sa.HasCapabilities))
		equal(t, "ports that say they run it", len(sms), 1)
	})
}

func TestAttachAt(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, _ *ibmad.Client) {
		for _, lid := range []ibmad.LID{6, 13} {
			at := s.Topology().PortByLID(lid)
			client := ibmad.NewClient(s.AttachAt(at))
			local, err := client.LocalPort()
			check(t, err)
			equal(t, "LocalPort", local, ibmad.LocalPort{
				Num: at.Num, GID: ibmad.NewGID(ibmad.DefaultSubnetPrefix, at.GUID), LID: lid, SMLID: 1, PKey: ibmad.DefaultPKey,
			})
			equal(t, "by LID", answering(t, client), "++++++++++++++")
			check(t, smp.Verify(t.Context(), client, smp.ByRoute(ibmad.Route{}), at))
			check(t, client.Close())
		}
	})
}

func TestResponseTime(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		s.SetResponseTime(time.Millisecond)
		log, start := s.Record(), time.Now()
		check(t, fanout.Each(t.Context(), 20, 20, func(i int) error { return ping(t, client, smp.ByLID(ibmad.LID(2+i%2))) }))
		equal(t, "ten MADs to each of two devices", time.Since(start), 10*time.Millisecond)
		equal(t, "with one ahead of them", log.Count(func(r sim.Request) bool { return r.InFlight == 2 }) >= 2, true)
		equal(t, "with more", log.Count(func(r sim.Request) bool { return r.InFlight > 2 }), 0)
	})
}

func TestInFlightShowsAFlood(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, _ *ibmad.Client) {
		log, port := s.Record(), s.Attach()
		defer port.Close()
		mad := make([]byte, ibmad.Size)
		copy(mad, []byte{1, byte(ibmad.ClassSMP), 1, byte(ibmad.MethodGet)})
		send := func(lid ibmad.LID) int {
			check(t, port.Send(ibmad.Packet{Peer: ibmad.Endpoint{LID: lid}, Data: mad, Timeout: time.Second}))
			defer log.Reset()
			return log.Requests()[0].InFlight
		}
		equal(t, "unanswered", [4]int{send(2), send(2), send(3), send(2)}, [4]int{1, 2, 1, 3})
		check(t, failure(port.Receive()))
		equal(t, "after one reply", send(2), 3)
	})
}

func TestFaults(t *testing.T) {
	const timeout = ibmad.DefaultTimeout
	for _, c := range []struct {
		name    string
		fault   sim.Fault // of the first attempt at a clear
		took    time.Duration
		ignored uint64
		err     error
		done    bool // the first attempt was carried out
	}{
		{name: "none", done: true},
		{name: "drop", fault: sim.Fault{Drop: true}, took: timeout},
		{name: "drop reply", fault: sim.Fault{DropReply: true}, took: timeout, done: true},
		{name: "delay", fault: sim.Fault{Delay: timeout / 2}, took: timeout / 2, done: true},
		{name: "late", fault: sim.Fault{Delay: 2 * timeout}, took: timeout, ignored: 1, done: true},
		{name: "repeat", fault: sim.Fault{Repeat: 3}, ignored: 3, done: true},
		{name: "cut", fault: sim.Fault{Cut: 255}, took: timeout, ignored: 1, done: true},
		{name: "refuse", fault: sim.Fault{Status: ibmad.StatusUnsupportedAttribute}, err: ibmad.StatusUnsupportedAttribute},
		{name: "redirect", fault: sim.Fault{Redirect: ibmad.Endpoint{LID: 2, QP: 9}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
				host := s.Topology().PortByLID(2)
				s.SetCounter(host, pma.SymbolErrorCounter, 1)
				var remove func()
				remove = s.Intercept(func(sim.Request) sim.Fault {
					remove()
					s.Intercept(func(r sim.Request) sim.Fault {
						equal(t, "done by the second attempt", s.Counter(host, pma.SymbolErrorCounter) == 0, c.done)
						equal(t, "its queue pair", r.To.QP, max(c.fault.Redirect.QP, ibmad.QP1))
						return sim.Fault{}
					})
					return c.fault
				})
				start := time.Now()
				_, err := pma.Set(t.Context(), client, pma.FixedSL(0), 2, pma.PortCounters{PortSelect: 1, CounterSelect: 1})
				is(t, "Set", err, c.err)
				equal(t, "time", time.Since(start), c.took)
				equal(t, "cleared", s.Counter(host, pma.SymbolErrorCounter) == 0, err == nil)
				time.Sleep(time.Second)
				equal(t, "ignored replies", client.Stats().Ignored, c.ignored)
			})
		})
	}
}

func TestRedirectInNVIDIAsClass(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		const generalInfo = 0x17
		s.Intercept(func(r sim.Request) (fault sim.Fault) {
			if r.To.QP == ibmad.QP1 {
				fault.Redirect = ibmad.Endpoint{LID: 2, QP: 9}
			}
			return fault
		})
		log := s.Record()
		check(t, failure(client.Do(t.Context(), &ibmad.Request{
			To: ibmad.Endpoint{LID: 2}, Class: 0x0a, ClassVersion: 1, Method: ibmad.MethodGet, Attribute: generalInfo,
		})))
		equal(t, "the second request's queue pair", log.Requests()[1].To.QP, 9)
	})
}

func TestLog(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		log := s.Record()
		s.SetSL(9, 4)
		for _, sl := range []pma.FixedSL{4, 0} {
			check(t, failure(pma.Get[pma.PortCounters](t.Context(), client, sl, 9, 3)))
		}
		check(t, ping(t, client, toLeaf1))
		all := log.Requests()
		equal(t, "requests", len(all), 3)
		equal(t, "wrong SLs", [3]bool{all[0].WrongSL, all[1].WrongSL, all[2].WrongSL}, [3]bool{false, true, false})
		equal(t, "port", all[0].Port, s.Node("leaf-01").Port(0))
		equal(t, "PortSelect", all[0].Data[1], 3)
		equal(t, "attribute", all[0].Attribute, new(pma.PortCounters).AttributeID())
		equal(t, "route", all[2].Route.String(), "0,1")
	})
}

func TestSometimes(t *testing.T) {
	pattern := func(seed uint64) (drops [1000]bool, count int) {
		hook := sim.Sometimes(seed, 0.25, sim.Fault{Drop: true})
		for i := range drops {
			if drops[i] = hook(sim.Request{}).Drop; drops[i] {
				count++
			}
		}
		return drops, count
	}
	first, count := pattern(1)
	again, _ := pattern(1)
	other, _ := pattern(2)
	if first != again || first == other || count < 200 || count > 300 {
		t.Errorf("%d drops; same seed alike: %t; other seed alike: %t", count, first == again, first == other)
	}
}
