//nolint:thelper // the functions given to run are tests, not helpers
package sim_test

import (
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestManagerRewritesWhatDiffersFromItsCopy(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		leaf := s.Node("leaf-01").Port(0)
		s.SetLID(s.Topology().PortByLID(8), 100)
		onSwitch := func(lid ibmad.LID) ibmad.PortNum { return get[smp.LFTBlock](t, client, leaf, lid/64).Ports[lid%64] }
		inSA := func(lid ibmad.LID) ibmad.PortNum {
			return table(t, client, &sa.LFTRecord{LID: leaf.LID()})[lid/64].Ports[lid%64]
		}
		for _, lid := range []ibmad.LID{20, 70} {
			block := get[smp.LFTBlock](t, client, leaf, lid/64)
			block.Ports[lid%64] = 3
			set(t, client, leaf, lid/64, block)
			equal(t, "written", [2]ibmad.PortNum{onSwitch(lid), inSA(lid)}, [2]ibmad.PortNum{3, smp.NoRoute})
		}
		s.SetLID(s.Topology().PortByLID(8), 101)
		equal(t, "after a reroute", [2]ibmad.PortNum{onSwitch(20), onSwitch(70)}, [2]ibmad.PortNum{3, smp.NoRoute})
		check(t, ping(t, client, smp.ByLID(101)))
		s.MoveSM(s.Topology().Origin)
		equal(t, "after a restart", onSwitch(20), smp.NoRoute)
	})
}

func TestNobodyReroutesWithoutAManager(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		origin := s.Topology().Origin
		s.MoveSM(nil)
		is(t, "SMInfo", failure(smp.Get[smp.SMInfo](t.Context(), client, origin.Address(), 0)), ibmad.StatusUnsupportedAttribute)
		s.Disconnect(s.Node("leaf-01").Port(4))
		is(t, "behind the cable", ping(t, client, smp.ByLID(8)), ibmad.ErrTimeout)
		s.MoveSM(origin)
		equal(t, "rerouted", answering(t, client), "++++++++++++++")
	})
}

func TestUnconfiguredUntilAManagerStarts(t *testing.T) {
	topology := small()
	host := topology.PortByLID(5)
	run(t, topology, func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		s.SetLID(host, 0)
		s.Unconfigure()
		equal(t, "by LID", answering(t, client), "+-------------")
		found, err := smp.Discover(t.Context(), client)
		check(t, err)
		equal(t, "state", found.PortByGUID(host.GUID).Info.State, smp.StateInit)

		s.MoveSM(topology.Origin)
		equal(t, "by LID", answering(t, client), "++++-+++++++++")
		check(t, smp.Verify(t.Context(), client, smp.ByLID(15), host))
		check(t, failure(pma.Get[pma.PortCounters](t.Context(), client, pma.FixedSL(0), 15, 1)))
	})
}

func TestFurtherManagersAndInactiveLinks(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		other := s.Topology().PortByLID(4)
		s.AddSM(other, smp.SMStandby)
		equal(t, "SMInfo", get[smp.SMInfo](t, client, other, 0).State, smp.SMStandby)
		equal(t, "the SA's records", len(table(t, client, &sa.SMInfoRecord{})), 2)

		s.SetState(other, smp.StateArmed)
		equal(t, "the far end", get[smp.PortInfo](t, client, other.Peer, other.Peer.Num).State, smp.StateArmed)
		is(t, "counters", failure(pma.Get[pma.PortCounters](t.Context(), client, pma.FixedSL(0), 4, 1)), ibmad.ErrTimeout)
	})
}

func TestSetThatCutsItsWayBack(t *testing.T) {
	for _, c := range []struct {
		name string
		to   smp.Address
		port ibmad.PortNum
		phys smp.PhysState
		want error
	}{
		{"disable its own cable", smp.ByRoute(ibmad.NewRoute(1, 3)), 1, smp.PhysDisabled, ibmad.ErrTimeout},
		{"reset its own cable", smp.ByRoute(ibmad.NewRoute(1, 3)), 1, smp.PhysPolling, ibmad.ErrTimeout},
		{"by LID, though there is another way", smp.ByLID(13), 1, smp.PhysDisabled, ibmad.ErrTimeout},
		{"another cable", smp.ByRoute(ibmad.NewRoute(1, 3)), 2, smp.PhysDisabled, nil},
		{"another cable, by LID", smp.ByLID(13), 2, smp.PhysPolling, nil},
		{"the local port", smp.ByRoute(ibmad.Route{}), 1, smp.PhysDisabled, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			run(t, small(), func(t *testing.T, s *sim.Subnet, _ *ibmad.Client) {
				client := ibmad.NewClient(s.Attach(), ibmad.WithRetries(0))
				defer client.Close()
				info, err := smp.Get[smp.PortInfo](t.Context(), client, c.to, c.port)
				check(t, err)
				info = info.Unchanged()
				info.PhysState = c.phys
				log := s.Record()
				is(t, "Set", failure(smp.Set(t.Context(), client, c.to, c.port, info)), c.want)
				equal(t, "times down", s.Counter(log.Requests()[0].Node.Port(c.port), pma.LinkDownedCounter), 1)
			})
		})
	}
}
