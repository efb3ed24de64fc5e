package sa_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// checkGroups joins five hosts to a group, the first to four more, and takes one out again.
func checkGroups(t *testing.T, hosts []*ibmad.Client) {
	t.Helper()
	ctx := t.Context()
	want := map[ibmad.GID][]smp.GroupMember{must(ibmad.ParseGID("ff12:401b:ffff::ffff:ffff")): nil}
	record := func(host, group int, state uint8) *sa.MCMemberRecord {
		mgid := ibmad.NewGID(0xff12<<48, ibmad.GUID(1+group))
		return &sa.MCMemberRecord{MGID: mgid, PortGID: must(hosts[host].LocalPort()).GID, JoinState: state}
	}
	join := func(host, group int, state uint8) {
		r := record(host, group, state)
		r.QKey, r.PKey = 7, ibmad.DefaultPKey
		joined, err := sa.Set(ctx, hosts[host], r, sa.WithZero(&r.SL), sa.WithZero(&r.FlowLabel), sa.WithZero(&r.TrafficClass))
		if err != nil || joined.MLID <= ibmad.MaxUnicastLID {
			t.Fatalf("joined %+v, %v", joined, err)
		}
		want[r.MGID] = append(want[r.MGID], smp.GroupMember{Port: r.PortGID.GUID(), JoinState: state})
	}
	for i := range 5 {
		join(0, i, smp.JoinFull)
	}
	for host, state := range []uint8{smp.JoinFull, smp.JoinNonMember, smp.JoinSendOnly, smp.JoinFull} {
		join(1+host, 0, state)
	}
	left := must(sa.Delete(ctx, hosts[4], record(4, 0, smp.JoinFull)))
	want[left.MGID] = want[left.MGID][:4]
	if _, err := sa.Delete(ctx, hosts[4], record(4, 0, smp.JoinFull)); err == nil {
		t.Error("left twice")
	}

	got := map[ibmad.GID][]smp.GroupMember{}
	for _, group := range must(sa.ReadGroups(ctx, hosts[0], sa.WithSMKey(sim.SMKey))) {
		got[group.MGID] = group.Members
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	groups, err := sa.ReadGroups(ctx, hosts[0])
	if len(groups) != len(want) || !smp.IsPartial(err) || !errors.Is(err, sa.ErrMembersHidden) {
		t.Errorf("with no key: %d groups, %v", len(groups), err)
	}
}

func checkServices(t *testing.T, client *ibmad.Client) {
	t.Helper()
	ctx := t.Context()
	service := &sa.ServiceRecord{ID: 42, GID: must(client.LocalPort()).GID, PKey: ibmad.DefaultPKey, Lease: 1<<32 - 1, Name: "tape"}
	must(sa.Set(ctx, client, service))
	if found, err := sa.Get(ctx, client, &sa.ServiceRecord{Name: "tape"}); err != nil || found.GID != service.GID {
		t.Errorf("found %+v, %v", found, err)
	}
	must(sa.Delete(ctx, client, &sa.ServiceRecord{ID: 42, GID: service.GID, PKey: service.PKey}))
	if _, err := sa.Get(ctx, client, &sa.ServiceRecord{ID: 42}); !errors.Is(err, sa.StatusNoRecords) {
		t.Errorf("after Delete: %v", err)
	}
}

func TestGroupsAndServices(t *testing.T) {
	topology := sim.FatTree(8, 4)
	nodes := slices.Collect(topology.Hosts())[:5]
	t.Run("sim", func(t *testing.T) {
		fabric := sim.New(topology)
		var hosts []*ibmad.Client
		for _, node := range nodes {
			client := ibmad.NewClient(fabric.AttachAt(node.Port(1)))
			defer client.Close()
			hosts = append(hosts, client)
		}
		checkGroups(t, hosts)
		checkServices(t, hosts[0])
	})
	t.Run("OpenSM", func(t *testing.T) {
		fabric := testutil.StartIBSim(t, topology)
		fabric.StartOpenSM(t)
		var hosts []*ibmad.Client
		for _, node := range nodes {
			from := fabric.Fabric
			from.Host = testutil.NodeID(node)
			hosts = append(hosts, from.Client(t))
		}
		checkGroups(t, hosts)
		checkServices(t, hosts[0])
	})
}

// With its key, OpenSM lists no group that has no members.
func TestSLsInUseSeesEmptyGroupsWithAKey(t *testing.T) {
	fabric := testutil.StartIBSim(t, sim.FatTree(4, 4))
	fabric.StartOpenSM(t, "-Q", "-P", testutil.WriteFile(t, "partitions.conf", "Default: ALL=full\nmgid=ff12::1,sl=5\nSELF=full;\n"))
	if sls, err := sa.SLsInUse(t.Context(), fabric.Client(t, ibmad.WithSAKey(1))); !slices.Equal(sls, []ibmad.SL{0, 5}) {
		t.Errorf("got %v, %v", sls, err)
	}
}

func TestGroupsOnAnSAThatWantsItsKey(t *testing.T) {
	onRig(t, func(r *rig) {
		r.fabric.AddGroupMember(sa.MCMemberRecord{
			MGID: ibmad.NewGID(0xff12<<48, 1), MLID: 0xc001, PortGID: ibmad.NewGID(0, 9), JoinState: smp.JoinFull,
		})
		r.fabric.SetSAKey(5)
		groups, err := sa.ReadGroups(r.Context(), r.client, sa.WithSMKey(5))
		if err != nil || len(groups) == 0 || len(groups[len(groups)-1].Members) != 1 || !groups[len(groups)-1].Members[0].Receives() {
			r.Errorf("got %+v, %v", groups, err)
		}
	})
}
