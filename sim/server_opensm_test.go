package sim_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// unconfigured serves a subnet that has no LIDs and no subnet manager.
func unconfigured(t *testing.T, topology *smp.Subnet) (*sim.Subnet, testutil.Fabric) {
	t.Helper()
	s := sim.New(topology)
	s.Unconfigure()
	for p := range topology.EndPorts() {
		s.SetLID(p, 0)
	}
	return s, testutil.Serve(t, s)
}

func noErrorsIn(t *testing.T, sm *testutil.OpenSM) {
	t.Helper()
	for line := range strings.Lines(sm.Log()) {
		if strings.Contains(line, "ERR ") {
			t.Errorf("OpenSM: %s", line)
		}
	}
}

func TestOpenSMSetsMKeys(t *testing.T) {
	const conf = "m_key 0x1234\nm_key_protection_level 2\n"
	s, fabric := unconfigured(t, small())
	client, dir := fabric.Client(t), t.TempDir()
	discovers := func(keys smp.Keys) bool {
		found, err := smp.Discover(t.Context(), client, smp.WithKeys(keys))
		return err == nil && len(found.Nodes) == 14
	}
	files := func() smp.Keys {
		keys, err := dump.ReadKeyFiles(filepath.Join(dir, "guid2mkey"))
		check(t, err)
		return keys
	}
	// OpenSM writes its files after a sweep, so they are whole once the next is done.
	sweep := func(sm *testutil.OpenSM) {
		host := s.Topology().PortByLID(8)
		sm.SweepAfter(t, func() { s.Disconnect(host) })
		sm.SweepAfter(t, func() { s.Connect(host, host.Peer) })
		sm.Stop(t)
	}

	sweep(fabric.StartOpenSMIn(t, dir, conf))
	equal(t, "with no key", discovers(smp.Keys{}), false)
	equal(t, "with another key", discovers(smp.Keys{Default: 0x1235}), false)
	equal(t, "with the key", discovers(smp.Keys{Default: 0x1234}), true)
	equal(t, "with OpenSM's files", discovers(files()), true)
	equal(t, "smpquery with no key", fabric.RunTool(t, "smpquery", "-D", "nodeinfo", "0,1").Exit != 0, true)
	equal(t, "smpquery with the key", fabric.RunTool(t, "smpquery", "-y", "0x1234", "-D", "nodeinfo", "0,1").Exit, 0)

	// Debian's OpenSM makes up no keys of its own. It reaches ports that have them by its files.
	each := smp.Keys{ByPort: map[ibmad.GUID]ibmad.Key{}}
	var file strings.Builder
	for p := range s.Topology().EndPorts() {
		each.ByPort[p.GUID] = 0x5000 + ibmad.Key(p.LID())
		fmt.Fprintf(&file, "%v 0x%016x\n\n", p.GUID, uint64(each.ByPort[p.GUID]))
	}
	s.SetKeys(each)
	check(t, os.WriteFile(filepath.Join(dir, "guid2mkey"), []byte(file.String()), 0o600))
	equal(t, "a key for each port, with the old key", discovers(smp.Keys{Default: 0x1234}), false)
	equal(t, "a key for each port, with the files", discovers(files()), true)
	sweep(fabric.StartOpenSMIn(t, dir, strings.Replace(conf, "1234", "4321", 1)))
	equal(t, "once OpenSM has taken over, with the old keys", discovers(each), false)
	equal(t, "once OpenSM has taken over, with its files", discovers(files()), true)
}

func TestOpenSMWritesTheTablesOfOurPlan(t *testing.T) {
	const conf = `qos TRUE
qos_sl2vl 0,1,2,3,4,5,6,7,7,6,5,4,3,2,1,0
qos_vlarb_low 0:8,1:16,2:32,3:64,4:4,5:5,6:6,7:7
qos_vlarb_high 1:192
qos_high_limit 3
qos_sw0_sl2vl 0,7,6,5
qos_swe_sl2vl 0,0,1,1,2,2,3,3,4,4,5,5,6,6,7,7
`
	config, err := qos.ReadConfig(strings.NewReader(conf))
	check(t, err)
	tables := func(fabric testutil.Fabric, apply bool) (all []string) {
		client, subnet := fabric.Client(t), fabric.Discover(t)
		state, err := qos.Read(t.Context(), client, subnet)
		check(t, err)
		plan, err := qos.NewPlan(state, config, qos.SLs(0))
		check(t, err)
		equal(t, "the plan has changes", len(plan.Changes) > 0, apply)
		check(t, failure(plan.Apply(t.Context(), client, qos.WithForce())))
		for out := range subnet.Ports() {
			for in := range out.Node.Ports() {
				all = append(all, fmt.Sprint(in, out, get[smp.SL2VLTable](t, client, out, smp.SL2VLModifier(in.Num, out.Num))))
			}
			for _, part := range []smp.VLArbPart{smp.VLArbLowFirst, smp.VLArbHighFirst} {
				all = append(all, fmt.Sprint(out, get[smp.VLArbBlock](t, client, out, smp.VLArbModifier(out.Num, part))))
			}
			all = append(all, fmt.Sprint(out, get[smp.PortInfo](t, client, out, out.Num).VLHighLimit))
		}
		return all
	}
	optimized := func(r sim.Request) bool {
		return r.Method == ibmad.MethodSet && r.Attribute == new(smp.SL2VLTable).AttributeID() && r.Modifier>>16 != 0
	}

	s, theirs := unconfigured(t, small())
	log := s.Record()
	noErrorsIn(t, theirs.StartOpenSMIn(t, t.TempDir(), conf+"use_optimized_slvl TRUE\n", "-Q"))
	equal(t, "OpenSM sends optimized Sets", log.Count(optimized) > 0, true)

	s, ours := unconfigured(t, small())
	ours.StartOpenSM(t).Stop(t)
	log = s.Record()
	sameLines(t, tables(ours, true), tables(theirs, false))
	equal(t, "we send optimized Sets", log.Count(optimized) > 0, true)
}

func TestOpenSMSetsPartitionsAndMulticast(t *testing.T) {
	s, fabric := unconfigured(t, sim.FatTree(8, 4, sim.WithAggregationNodes()))
	far := s.Node("host-008 mlx5_0").Port(1)
	partitions := testutil.WriteFile(t, "partitions.conf",
		fmt.Sprintf("Default=0x7fff,ipoib:ALL=full;\nstorage=0x12:%v=full;\n", far.GUID))
	sm := fabric.StartOpenSM(t, "-P", partitions)
	subnet, client := fabric.Discover(t), fabric.Client(t)
	host := subnet.PortByGUID(far.GUID)
	for _, p := range []*smp.Port{host, host.Peer} {
		keys := get[smp.PKeyBlock](t, client, p, smp.PKeyModifier(p.Num, 0)).PKeys
		equal(t, "P_Keys of "+p.String(), [3]ibmad.PKey(keys[:]), [3]ibmad.PKey{0xffff, 0x8012})
	}

	// One joins from this process, and one through the server.
	near := connect(t, s)
	fabric.Host = testutil.NodeID(far.Node)
	group := table(t, near, &sa.MCMemberRecord{})[0]
	for _, client := range []*ibmad.Client{near, fabric.Client(t)} {
		local, err := client.LocalPort()
		check(t, err)
		r := &sa.MCMemberRecord{MGID: group.MGID, PortGID: local.GID, JoinState: 1}
		check(t, change(t, client, ibmad.MethodSet, r, sa.MaskOf(r, &r.MGID)|sa.MaskOf(r, &r.PortGID)|sa.MaskOf(r, &r.JoinState)))
	}
	other := s.Node("host-004 mlx5_0").Port(1)
	sm.SweepAfter(t, func() { s.Disconnect(other) })
	mask := get[smp.MFTBlock](t, client, host.Peer, 0).PortMasks[0]
	equal(t, "the tree leads to the host, and one way up", mask == 1<<2|1<<3 || mask == 1<<2|1<<4, true)
	equal(t, "MulticastFDBTop", get[smp.SwitchInfo](t, client, host.Peer, 0).MulticastFDBTop, 0xc01f)
	noErrorsIn(t, sm)
}

func TestOpenSMReportsToSubscribers(t *testing.T) {
	s, fabric := unconfigured(t, small())
	fabric.StartOpenSM(t)
	fabric.Host = "host-003 mlx5_0"
	inProcess := ibmad.NewClient(s.AttachAt(s.Node("host-005 mlx5_0").Port(1)))
	defer inProcess.Close()
	listeners := []*ibmad.Listener{subscribe(t, fabric.Client(t), anyTraps), subscribe(t, inProcess, anyTraps)}
	host := s.Topology().PortByLID(8)
	leaf := fabric.Discover(t).NodeByGUID(host.Peer.Node.GUID).Port(0)
	s.Disconnect(host)
	for _, listener := range listeners {
		want := map[smp.Notice]bool{
			{Trap: smp.TrapLinkChanged, LID: leaf.LID()}:                                      true,
			{Trap: smp.TrapPortDown, GID: ibmad.NewGID(ibmad.DefaultSubnetPrefix, host.GUID)}: true,
		}
		for len(want) > 0 {
			in, err := listener.Next(t.Context())
			check(t, err)
			check(t, listener.Answer(in, 0, in.ClassHeader, in.Data))
			var notice sa.Notice
			check(t, notice.UnmarshalBinary(in.Data))
			n := notice.Decode()
			delete(want, smp.Notice{Trap: n.Trap, LID: n.LID, GID: n.GID})
		}
	}
}

func TestSecondOpenSMStandsByAndTakesOver(t *testing.T) {
	s, fabric := unconfigured(t, small())
	master := fabric.StartOpenSM(t, "-p", "5")
	fabric.Host = "host-008 mlx5_0"
	standby := fabric.StartStandbyOpenSM(t)
	subnet, client := fabric.Discover(t), connect(t, s)
	for name, want := range map[string]smp.SMState{"host-001 mlx5_0": smp.SMMaster, "host-008 mlx5_0": smp.SMStandby} {
		p := subnet.PortByGUID(s.Node(name).Port(1).GUID)
		info, err := smp.Get[smp.SMInfo](t.Context(), client, smp.ByLID(p.LID()), 0)
		check(t, err)
		equal(t, name, fmt.Sprint(p.Info.Capabilities.Has(smp.CapIsSM), info.State), fmt.Sprint(true, want))
	}
	standby.SweepAfter(t, func() { master.Stop(t) })
	record, err := sa.Get(t.Context(), client, &sa.SMInfoRecord{SMInfo: smp.SMInfo{State: smp.SMMaster}})
	check(t, err)
	equal(t, "the new master", record.GUID, s.Node("host-008 mlx5_0").Port(1).GUID)
}
