//nolint:thelper // the functions given to run are tests, not helpers
package sim_test

import (
	"context"
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// askLeaf1 returns the data of the reply to an SMP that is sent just as given.
func askLeaf1(t *testing.T, client *ibmad.Client, id ibmad.AttributeID, modifier ibmad.Modifier) []byte {
	t.Helper()
	reply, err := client.Do(t.Context(), &ibmad.Request{
		Class: ibmad.ClassDirectedSMP, ClassVersion: 1, Method: ibmad.MethodGet,
		Route: ibmad.NewRoute(1), Attribute: id, Modifier: modifier,
	})
	check(t, err)
	return reply.Data
}

func TestQuirks(t *testing.T) {
	shows := map[sim.Quirks]func(*testing.T, *sim.Subnet, *ibmad.Client) bool{
		sim.NoSMPsByLID: func(t *testing.T, _ *sim.Subnet, client *ibmad.Client) bool {
			check(t, failure(pma.Get[pma.PortCounters](t.Context(), client, pma.FixedSL(0), 9, 1)))
			return ping(t, client, smp.ByLID(9)) != nil
		},
		sim.UncountedLinkDowns: func(_ *testing.T, s *sim.Subnet, _ *ibmad.Client) bool {
			s.Disconnect(s.Topology().PortByLID(8))
			return s.Counter(s.Topology().PortByLID(8), pma.LinkDownedCounter) == 0
		},
		sim.HiddenExtendedSpeeds: func(t *testing.T, _ *sim.Subnet, client *ibmad.Client) bool {
			var with, without smp.PortInfo
			check(t, with.UnmarshalBinary(askLeaf1(t, client, with.AttributeID(), 1<<31|1)))
			check(t, without.UnmarshalBinary(askLeaf1(t, client, with.AttributeID(), 1)))
			equal(t, "with bit 31", with.LinkSpeedExtActive, 4)
			return without.LinkSpeedExtActive == 0
		},
		sim.SlowOptimizedSL2VL: func(t *testing.T, _ *sim.Subnet, client *ibmad.Client) bool {
			start := time.Now()
			check(t, failure(smp.Set(t.Context(), client, toLeaf1, 0x0102, smp.SL2VLTable{})))
			check(t, failure(smp.Set(t.Context(), client, toLeaf1, 0x30000, smp.SL2VLTable{})))
			return time.Since(start) == 400*time.Millisecond
		},
		sim.UncountedWideErrors: func(t *testing.T, s *sim.Subnet, client *ibmad.Client) bool {
			s.SetCounter(s.Topology().PortByLID(8), pma.SymbolErrorCounter, 5)
			narrow, err := pma.Get[pma.PortCounters](t.Context(), client, pma.FixedSL(0), 8, 1)
			check(t, err)
			equal(t, "the narrow form", narrow.SymbolErrorCounter, 5)
			wide, err := pma.Get[pma.PortCountersExtended](t.Context(), client, pma.FixedSL(0), 8, 1)
			check(t, err)
			return wide.SymbolErrorCounter == 0
		},
		sim.MutedFlaps: func(t *testing.T, s *sim.Subnet, client *ibmad.Client) bool {
			listener, host := subscribe(t, client, anyTraps), s.Topology().PortByLID(8)
			for range 6 {
				s.Disconnect(host)
				s.Connect(host, host.Peer)
			}
			flaps := heard(t, listener, true)
			time.Sleep(5 * time.Second)
			s.Disconnect(host)
			equal(t, "after a pause", heard(t, listener, true), "128:c 65:71 ")
			return flaps == strings.Repeat("128:c 65:71 128:c 64:71 ", 5)
		},
		sim.ReportsBeforeReroute: func(t *testing.T, s *sim.Subnet, client *ibmad.Client) bool {
			s.MoveSM(s.Topology().PortByLID(8))
			listener, lost := subscribe(t, client, anyTraps), 0
			for _, uplink := range []*smp.Port{s.Node("leaf-01").Port(3), s.Node("leaf-01").Port(4)} {
				if s.Disconnect(uplink); heard(t, listener, true) == "" {
					lost++
				}
				s.Connect(uplink, uplink.Peer)
				heard(t, listener, true)
			}
			return lost == 1
		},
		sim.AdaptiveRouting: func(t *testing.T, _ *sim.Subnet, client *ibmad.Client) bool {
			return askLeaf1(t, client, 0xff20, 0)[3]&1 != 0
		},
	}
	for quirk, show := range shows {
		for _, on := range []sim.Quirks{quirk, sim.AllQuirks &^ quirk} {
			run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
				s.SetQuirks(on)
				if got := show(t, s, client); got != (on == quirk) {
					t.Errorf("with quirks %b, %b shows: %t", on, quirk, got)
				}
			})
		}
	}
}

func TestLateRepliesAreDropped(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, _ *ibmad.Client) {
		port := s.Attach()
		defer port.Close()
		s.Intercept(sim.Sometimes(0, 1, sim.Fault{Delay: time.Second}))
		for tid, timeout := range []time.Duration{time.Second, time.Second + 1} {
			header := ibmad.Header{BaseVersion: 1, Class: ibmad.ClassPMA, Method: ibmad.MethodGet, TID: ibmad.TID(tid)}
			mad, err := header.AppendBinary(nil)
			check(t, err)
			mad = append(mad, make([]byte, ibmad.Size-len(mad))...)
			check(t, port.Send(ibmad.Packet{Peer: ibmad.Endpoint{LID: 2}, Data: mad, Timeout: timeout}))
			time.Sleep(time.Millisecond)
		}
		reply, err := port.Receive()
		check(t, err)
		equal(t, "the first reply's TID", binary.BigEndian.Uint64(reply.Data[8:]), 1)
	})
}

func TestSlowTables(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		s.SetTableTime(time.Second)
		start := time.Now()
		go sa.GetTable(t.Context(), client, &sa.LinkRecord{}) //nolint:errcheck // it only keeps the SA busy
		time.Sleep(time.Millisecond)
		equal(t, "one path", len(table(t, client, &sa.PathRecord{SLID: 1, DLID: 2})), 1)
		equal(t, "its time", time.Since(start), time.Millisecond)
		equal(t, "a table", len(table(t, client, &sa.PathRecord{SLID: 1})), 14)
		equal(t, "its time, behind another", time.Since(start), 2*time.Second)
	})
}

func TestEnhancedTrust(t *testing.T) {
	const key = 0x1234
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		s.SetSAKey(key)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		for name, c := range map[string]struct{ got, want error }{
			"one path":        {failure(sa.GetTable(ctx, client, &sa.PathRecord{SLID: 1, DLID: 2})), nil},
			"a Get":           {failure(sa.Get(ctx, client, &sa.SwitchInfoRecord{LID: 9})), nil},
			"all paths":       {failure(sa.GetTable(ctx, client, &sa.PathRecord{SLID: 1})), ibmad.ErrTimeout},
			"one node":        {failure(sa.Get(ctx, client, &sa.NodeRecord{LID: 9})), ibmad.ErrTimeout},
			"with the SM_Key": {failure(sa.GetTable(ctx, client, &sa.NodeRecord{}, sa.WithSMKey(sim.SMKey))), ibmad.ErrTimeout},
			"with its key":    {failure(sa.GetTable(ctx, client, &sa.NodeRecord{}, sa.WithSMKey(key))), nil},
		} {
			is(t, name, c.got, c.want)
		}
	})
}

func TestPMKeys(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		s.SetPMKeys(smp.Keys{Default: 7})
		ask := func(id ibmad.AttributeID, key byte) (ibmad.Reply, error) {
			return client.Do(t.Context(), &ibmad.Request{
				To: ibmad.Endpoint{LID: 2}, Class: ibmad.ClassPMA, ClassVersion: 1,
				Method: ibmad.MethodGet, Attribute: id, ClassHeader: []byte{7: key},
			})
		}
		var info ibmad.ClassPortInfo
		reply, err := ask(info.AttributeID(), 0)
		check(t, err)
		check(t, info.UnmarshalBinary(reply.Data))
		equal(t, "announced", info.CapabilityMask2&1, 1)
		counters := new(pma.PortCounters).AttributeID()
		is(t, "with another key", failure(ask(counters, 6)), ibmad.ErrTimeout)
		check(t, failure(ask(counters, 7)))
	})
}

func TestPlanesAndAggregationNodes(t *testing.T) {
	topology := sim.FatTree(8, 4, sim.WithPlanes(4), sim.WithAggregationNodes(), sim.WithLMC(1))
	check(t, topology.Conflicts())
	run(t, topology, func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		found, err := smp.Discover(t.Context(), client)
		check(t, err)
		sameLines(t, lines(found), lines(topology))
		for sw := range found.Switches() {
			last := sw.Port(sw.NumPorts()).Peer
			equal(t, "an aggregation node at "+sw.Name(), last.Node.IsAggregationNode(), true)
			data, err := new(get[smp.MellanoxPortInfo](t, client, last, 1)).AppendBinary(nil)
			check(t, err)
			equal(t, "its mark", data[47], 0x80)
		}

		host := s.Node("host-008 mlx5_0")
		first, last := host.Port(1), host.Port(4)
		equal(t, "planes", last.FirstPlane(), first)
		equal(t, "paths to it", len(table(t, client, &sa.PathRecord{SLID: topology.Origin.LID(), DLID: first.LID()})), 1)
		s.Disconnect(first)
		s.SetLID(first, 100)
		s.SetCounter(last, pma.SymbolErrorCounter, 3)
		counters, err := pma.Get[pma.PortCounters](t.Context(), client, pma.FixedSL(0), 100, 4)
		check(t, err)
		equal(t, "a plane's errors, with the first plane down", counters.SymbolErrorCounter, 3)
	})
}
