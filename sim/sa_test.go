//nolint:thelper // the functions given to run are tests, not helpers
package sim_test

import (
	"fmt"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestTableSizes(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, c *ibmad.Client) {
		const hosts, switches, ports = 8, 6, 8 + 6*5
		trusted := sa.WithSMKey(sim.SMKey)
		set(t, c, s.Topology().PortByLID(9), smp.MFTModifier(2, 0), smp.MFTBlock{PortMasks: [32]uint16{6}})
		group := table(t, c, &sa.MCMemberRecord{})[0]
		group.PortGID, group.JoinState = ibmad.NewGID(ibmad.DefaultSubnetPrefix, 1), 1
		s.AddGroupMember(group)
		s.AddService(sa.ServiceRecord{Name: "nfs", Key: [2]ibmad.Key{1, 2}})
		for name, size := range map[string][2]int{
			"nodes":           {len(table(t, c, &sa.NodeRecord{})), hosts + switches},
			"switches":        {len(table(t, c, &sa.NodeRecord{NodeInfo: smp.NodeInfo{Type: smp.Switch}})), switches},
			"by description":  {len(table(t, c, &sa.NodeRecord{Description: "leaf-02"})), 1},
			"a free LID":      {len(table(t, c, &sa.NodeRecord{LID: 99})), 0},
			"ports":           {len(table(t, c, &sa.PortInfoRecord{})), ports},
			"a switch's":      {len(table(t, c, &sa.PortInfoRecord{EndPortLID: 9})), 5},
			"links":           {len(table(t, c, &sa.LinkRecord{})), 2 * (8 + 8)},
			"links to a leaf": {len(table(t, c, &sa.LinkRecord{ToLID: 9})), 4},
			"SwitchInfo":      {len(table(t, c, &sa.SwitchInfoRecord{})), switches},
			"SMs":             {len(table(t, c, &sa.SMInfoRecord{})), 1},
			"LFT":             {len(table(t, c, &sa.LFTRecord{})), switches},
			"MFT":             {len(table(t, c, &sa.MFTRecord{LID: 9, Block: 2})), 1},
			"SL2VL":           {len(table(t, c, &sa.SL2VLRecord{})), hosts + switches*5*5},
			"VLArb":           {len(table(t, c, &sa.VLArbRecord{})), 2 * ports},
			"P_Keys":          {len(table(t, c, &sa.PKeyRecord{}, trusted)), 4*hosts + 5*switches},
			"GUIDs":           {len(table(t, c, &sa.GUIDInfoRecord{})), hosts + switches},
			"groups":          {len(table(t, c, &sa.MCMemberRecord{})), 1},
			"members":         {len(table(t, c, &sa.MCMemberRecord{JoinState: 1}, trusted)), 1},
			"hidden members":  {len(table(t, c, &sa.MCMemberRecord{JoinState: 1})), 0},
			"services":        {len(table(t, c, &sa.ServiceRecord{Name: "nfs"})), 1},
			"all paths":       {len(table(t, c, &sa.PathRecord{})), 14 * 14},
		} {
			equal(t, name, size[0], size[1])
		}
	})
}

func TestSubnetFromTheSA(t *testing.T) {
	topology := sim.Random(5, 7, 30, sim.WithLMC(1))
	run(t, topology, func(t *testing.T, _ *sim.Subnet, client *ibmad.Client) {
		found, err := sa.ReadSubnet(t.Context(), client)
		check(t, err)
		sameLines(t, lines(found), lines(topology))
	})
}

func TestKeysAreOnlyForTheTrusted(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, c *ibmad.Client) {
		s.SetKeys(smp.Keys{Default: 7})
		s.AddService(sa.ServiceRecord{Key: [2]ibmad.Key{8}})
		for key, want := range map[ibmad.Key][3]ibmad.Key{0: {}, sim.SMKey: {7, 8, sim.SMKey}} {
			with := sa.WithSMKey(key)
			equal(t, "keys", [3]ibmad.Key{
				table(t, c, &sa.PortInfoRecord{EndPortLID: 2}, with)[0].MKey,
				table(t, c, &sa.ServiceRecord{}, with)[0].Key[0],
				table(t, c, &sa.SMInfoRecord{}, with)[0].SMKey,
			}, want)
		}
	})
}

func TestRefusedQueries(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, c *ibmad.Client) {
		ctx := t.Context()
		is(t, "none", failure(sa.Get(ctx, c, &sa.NodeRecord{LID: 99})), sa.StatusNoRecords)
		is(t, "many", failure(sa.Get(ctx, c, &sa.LinkRecord{FromLID: 9})), sa.StatusTooManyRecords)
		is(t, "untrusted", failure(sa.GetTable(ctx, c, &sa.PKeyRecord{})), sa.StatusInvalidRequest)
		is(t, "a wrong key", failure(sa.Get(ctx, c, &sa.SMInfoRecord{}, sa.WithSMKey(2))), ibmad.ErrTimeout)
		is(t, "no such GID",
			failure(sa.Get(ctx, c, &sa.PathRecord{SLID: 1, DGID: ibmad.NewGID(ibmad.DefaultSubnetPrefix, 1)})), sa.StatusInvalidGID)
		check(t, failure(sa.Get(ctx, c, &ibmad.ClassPortInfo{})))

		s.Intercept(func(sim.Request) sim.Fault { return sim.Fault{Cut: ibmad.Size} })
		paths, err := sa.GetTable(ctx, c, &sa.PathRecord{SLID: 1})
		is(t, "a cut table", err, sa.ErrCut)
		equal(t, "its records", len(paths), 3)
	})
}

func TestPaths(t *testing.T) {
	// Hosts have LIDs 2 and 3, 4 and 5, and 6 and 7; the switch has LID 8.
	topology := sim.FatTree(3, 8, sim.WithLMC(1))
	gid := func(lid ibmad.LID) ibmad.GID {
		return ibmad.NewGID(ibmad.DefaultSubnetPrefix, topology.PortByLID(lid).GUID)
	}
	topology.PortByLID(6).Info.MTUCap = ibmad.MTU2048
	run(t, topology, func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		s.SetSL(5, 3)
		s.SetLink(topology.PortByLID(6), smp.Link{Width: smp.Width4x, Speed: smp.EDR})
		for want, filter := range map[string]sa.PathRecord{
			"2>2:0 2>4:0 2>6:0 2>8:0 ": {SGID: gid(2), NumbPath: 1, Reversible: true},
			"2>4:0 3>5:3 3>4:0 2>5:3 ": {SGID: gid(2), DGID: gid(4)},
			"2>4:0 3>5:3 ":             {SGID: gid(2), DGID: gid(4), NumbPath: 2},
			"2>5:3 ":                   {SGID: gid(2), DLID: 5, NumbPath: 1},
			"3>5:3 ":                   {SLID: 3, SL: 3},
			"2>6:0 2>7:0 ":             {SLID: 2, Rate: ibmad.RateOf(200), RateSelector: sa.LessThan},
			"":                         {SLID: 2, DGID: gid(4), DLID: 6},
		} {
			got := ""
			for _, p := range table(t, client, &filter) {
				got += fmt.Sprintf("%d>%d:%d ", p.SLID, p.DLID, p.SL)
			}
			equal(t, "paths", got, want)
		}
		path, err := sa.Get(t.Context(), client, &sa.PathRecord{SGID: gid(2), DGID: gid(6)})
		check(t, err)
		equal(t, "path", path, sa.PathRecord{
			SGID: gid(2), DGID: gid(6), SLID: 2, DLID: 6, Reversible: true, PKey: ibmad.DefaultPKey,
			MTUSelector: sa.Exactly, MTU: ibmad.MTU2048, RateSelector: sa.Exactly, Rate: ibmad.RateOf(100),
			PacketLifeSelector: sa.Exactly, PacketLife: 18,
		})
	})
}
