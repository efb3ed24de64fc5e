//nolint:thelper // the functions given to run are tests, not helpers
package sim_test

import (
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// small has hosts with LIDs 1 to 8, two on each leaf; the leaves have LIDs 9 to 12,
// and the spines 13 and 14.
func small() *smp.Subnet { return sim.FatTree(8, 4) }

var toLeaf1 = smp.ByRoute(ibmad.NewRoute(1))

func get[A any, P smp.Attribute[A], M smp.Modifier](t *testing.T, client *ibmad.Client, at *smp.Port, modifier M) A {
	t.Helper()
	value, err := smp.Get[A, P](t.Context(), client, at.Address(), modifier)
	check(t, err)
	return value
}

func set[A any, P smp.Attribute[A], M smp.Modifier](t *testing.T, client *ibmad.Client, at *smp.Port, modifier M, value A) A {
	t.Helper()
	reply, err := smp.Set[A, P](t.Context(), client, at.Address(), modifier, value)
	check(t, err)
	return reply
}

func failure[A any](_ A, err error) error { return err }

func ping(t *testing.T, client *ibmad.Client, to smp.Address) error {
	t.Helper()
	return failure(smp.Get[smp.NodeInfo](t.Context(), client, to, 0))
}

func TestRefusedSMPs(t *testing.T) {
	topology := small()
	topology.PortByLID(2).Info.Capabilities = 0
	topology.PortByLID(9).Node.Switch = smp.SwitchInfo{LinearFDBCap: 128, LinearFDBTop: 14, MulticastFDBCap: 32}
	run(t, topology, func(t *testing.T, _ *sim.Subnet, c *ibmad.Client) {
		const unsupported, invalid = ibmad.StatusUnsupportedAttribute, ibmad.StatusInvalidField
		ctx, host := t.Context(), smp.ByLID(2)
		for name, r := range map[string]struct{ got, want error }{
			"SwitchInfo of a host": {failure(smp.Get[smp.SwitchInfo](ctx, c, host, 0)), unsupported},
			"LFT of a host":        {failure(smp.Get[smp.LFTBlock](ctx, c, host, 0)), unsupported},
			"SMInfo with no SM":    {failure(smp.Get[smp.SMInfo](ctx, c, host, 0)), unsupported},
			"no SL mapping":        {failure(smp.Get[smp.SL2VLTable](ctx, c, host, 0)), unsupported},
			"no PortInfoExtended":  {failure(smp.Get[smp.PortInfoExtended](ctx, c, host, 1)), unsupported},
			"Set of NodeInfo":      {failure(smp.Set(ctx, c, host, 0, smp.NodeInfo{})), unsupported},
			"no such port":         {failure(smp.Get[smp.PortInfo](ctx, c, toLeaf1, 5)), invalid},
			"LFT past its cap":     {failure(smp.Get[smp.LFTBlock](ctx, c, toLeaf1, 2)), invalid},
			"top past the cap":     {failure(smp.Set(ctx, c, toLeaf1, 0, smp.SwitchInfo{LinearFDBTop: 128})), invalid},
			"MFT past its cap":     {failure(smp.Get[smp.MFTBlock](ctx, c, toLeaf1, smp.MFTModifier(1, 0))), invalid},
			"MFT past the ports":   {failure(smp.Get[smp.MFTBlock](ctx, c, toLeaf1, smp.MFTModifier(0, 1))), invalid},
			"VLArb past its cap":   {failure(smp.Get[smp.VLArbBlock](ctx, c, host, smp.VLArbModifier(1, smp.VLArbLowSecond))), invalid},
			"VLArb of a base port 0": {failure(smp.Get[smp.VLArbBlock](ctx, c, toLeaf1, smp.VLArbModifier(0, smp.VLArbLowFirst))),
				invalid},
			"no optimized SL2VL":    {failure(smp.Set(ctx, c, toLeaf1, 0x30000, smp.SL2VLTable{})), invalid},
			"P_Keys past their cap": {failure(smp.Get[smp.PKeyBlock](ctx, c, host, 4)), invalid},
			"GUIDs past their cap":  {failure(smp.Get[smp.GUIDInfo](ctx, c, host, 1)), invalid},
			"out of another port":   {ping(t, c, smp.ByRoute(ibmad.NewRoute(2))), ibmad.ErrTimeout},
			"through a host":        {ping(t, c, smp.ByRoute(ibmad.NewRoute(1, 2, 1))), ibmad.ErrTimeout},
			"out of no port":        {ping(t, c, smp.ByRoute(ibmad.NewRoute(1, 9))), ibmad.ErrTimeout},
			"a free LID":            {ping(t, c, smp.ByLID(15)), ibmad.ErrTimeout},
		} {
			is(t, name, r.got, r.want)
		}
	})
}

func TestSetPortInfo(t *testing.T) {
	type info = smp.PortInfo
	for _, c := range []struct {
		name         string
		edit, result func(*info) // a nil result means that it is refused
	}{
		{"nothing", func(*info) {}, func(*info) {}},
		{"high limit", func(i *info) { i.VLHighLimit = 7 }, func(i *info) { i.VLHighLimit = 7 }},
		{"fewer VLs", func(i *info) { i.OperationalVLs = smp.VLs2 }, func(i *info) { i.OperationalVLs = smp.VLs2 }},
		{"one width", func(i *info) { i.LinkWidthEnabled = smp.Width4x }, func(i *info) { i.LinkWidthEnabled = smp.Width4x }},
		{"all widths", func(i *info) { i.LinkWidthEnabled = 0xff }, func(*info) {}},
		{"read-only fields", func(i *info) { i.VLCap, i.LID = smp.VLs1, 9 }, func(*info) {}},
		{"disable", func(i *info) { i.PhysState = smp.PhysDisabled },
			func(i *info) { i.State, i.PhysState = smp.StateDown, smp.PhysDisabled }},
		{"its own state", func(i *info) { i.State = smp.StateActive }, nil},
		{"its own physical state", func(i *info) { i.PhysState = smp.PhysLinkUp }, nil},
		{"too many VLs", func(i *info) { i.OperationalVLs, i.VLHighLimit = smp.VLs15, 1 }, nil},
		{"too wide", func(i *info) { i.LinkWidthEnabled = smp.Width12x }, nil},
		{"no MTU", func(i *info) { i.NeighborMTU = 0 }, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
				p := s.Node("leaf-01").Port(2)
				want := get[info](t, client, p, 2)
				sent := want.Unchanged()
				c.edit(&sent)
				_, err := smp.Set(t.Context(), client, p.Address(), 2, sent)
				if c.result == nil {
					is(t, "Set", err, ibmad.StatusInvalidField)
				} else {
					check(t, err)
					c.result(&want)
				}
				equal(t, "PortInfo", get[info](t, client, p, 2), want)
			})
		})
	}
}

func TestLinkStatesBySMP(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		p := s.Node("leaf-01").Port(2)
		change := func(at *smp.Port, state smp.PortState, phys smp.PhysState) smp.PortState {
			info := get[smp.PortInfo](t, client, at, at.Num)
			info = info.Unchanged()
			info.State, info.PhysState = state, phys
			return set(t, client, at, at.Num, info).State
		}
		counters := func() error {
			return failure(pma.Get[pma.PortCounters](t.Context(), client, pma.FixedSL(0), 2, 1))
		}
		equal(t, "disabled", change(p, 0, smp.PhysDisabled), smp.StateDown)
		is(t, "the host behind it", ping(t, client, smp.ByLID(2)), ibmad.ErrTimeout)
		equal(t, "enabled", change(p, 0, smp.PhysPolling), smp.StateActive)
		check(t, counters())

		s.MoveSM(nil)
		equal(t, "bounced with no SM", change(p, smp.StateDown, 0), smp.StateInit)
		is(t, "counters before it is active", counters(), ibmad.ErrTimeout)
		equal(t, "armed", change(p.Peer, smp.StateArmed, 0), smp.StateArmed)
		equal(t, "active", change(p.Peer, smp.StateActive, 0), smp.StateActive)
		check(t, counters())
		equal(t, "times down", s.Counter(p.Peer, pma.LinkDownedCounter), 2)

		info := get[smp.SwitchInfo](t, client, p, 0)
		equal(t, "the switch has seen a change", info.PortStateChange, true)
		equal(t, "cleared", set(t, client, p, 0, info).PortStateChange, false)
	})
}

func TestMKeys(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		ctx, host := t.Context(), smp.ByLID(2)
		s.SetKeys(smp.Keys{Default: 5, ByPort: map[ibmad.GUID]ibmad.Key{s.Topology().PortByLID(2).GUID: 6}})
		check(t, ping(t, client, toLeaf1.WithKey(5)))
		check(t, ping(t, client, smp.ByRoute(ibmad.NewRoute(1, 2)).WithKey(6)))
		is(t, "another port's key", ping(t, client, host.WithKey(5)), ibmad.ErrTimeout)

		key := ibmad.Key(6)
		for level, shown := range []ibmad.Key{6, 0} {
			info, err := smp.Get[smp.PortInfo](ctx, client, host.WithKey(key), 1)
			check(t, err)
			equal(t, "violations", info.MKeyViolations, 1+ibmad.DefaultRetries)
			info.MKeyProtectBits, info.MKeyViolations = uint8(level), 0
			check(t, failure(smp.Set(ctx, client, host.WithKey(key), 1, info.Unchanged())))
			info, err = smp.Get[smp.PortInfo](ctx, client, host, 1)
			check(t, err)
			equal(t, "the key shown without one", uint64(info.MKey), uint64(shown))
			is(t, "a Set without it", failure(smp.Set(ctx, client, host, 1, info.Unchanged())), ibmad.ErrTimeout)
		}
	})
}

func TestSL2VL(t *testing.T) {
	table := smp.SL2VLTable{VLs: [16]ibmad.VL{15, 3}}
	for _, c := range []struct {
		modifier ibmad.Modifier
		enhanced bool
		changed  func(in, out ibmad.PortNum) bool
	}{
		{smp.SL2VLModifier(1, 3), true, func(in, out ibmad.PortNum) bool { return in == 1 && out == 3 }},
		{0x20003, true, func(_, out ibmad.PortNum) bool { return out == 3 }},
		{0x10200, true, func(in, _ ibmad.PortNum) bool { return in == 2 }},
		{0x30000, true, func(_, _ ibmad.PortNum) bool { return true }},
		{0x30000, false, func(in, out ibmad.PortNum) bool { return in != 0 && out != 0 }},
	} {
		topology := small()
		leaf := topology.PortByLID(9)
		leaf.Node.Switch.EnhancedPort0 = c.enhanced
		run(t, topology, func(t *testing.T, _ *sim.Subnet, client *ibmad.Client) {
			set(t, client, leaf, c.modifier, table)
			for pair := range ibmad.PortNum(5 * 5) {
				in, out := pair/5, pair%5
				want := smp.SL2VLTable{VLs: [16]ibmad.VL{0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7}}
				if c.changed(in, out) {
					want = table
				}
				if got := get[smp.SL2VLTable](t, client, leaf, smp.SL2VLModifier(in, out)); got != want {
					t.Errorf("after a Set of %#x, %d to %d has %v", c.modifier, in, out, got)
				}
			}
		})
	}
}

func TestPortTables(t *testing.T) {
	topology := small()
	host, leaf := topology.PortByLID(2), topology.PortByLID(9)
	host.Info.VLArbLowCap, host.Info.VLArbHighCap, host.Info.GUIDCap = 64, 33, 10
	run(t, topology, func(t *testing.T, _ *sim.Subnet, client *ibmad.Client) {
		var full smp.VLArbBlock
		for i := range full.Entries {
			full.Entries[i] = smp.VLArbEntry{VL: 1, Weight: uint8(i + 1)}
		}
		for part, kept := range map[smp.VLArbPart]int{smp.VLArbLowSecond: 32, smp.VLArbHighFirst: 32, smp.VLArbHighSecond: 1} {
			want := full
			clear(want.Entries[kept:])
			set(t, client, host, smp.VLArbModifier(0, part), full)
			equal(t, "VLArb", get[smp.VLArbBlock](t, client, host, smp.VLArbModifier(1, part)), want)
		}

		keys := smp.PKeyBlock{PKeys: [32]ibmad.PKey{0x8001}}
		equal(t, "P_Keys", set(t, client, host, 3, keys), keys)
		equal(t, "P_Keys of a switch port", set(t, client, leaf, smp.PKeyModifier(2, 0), keys), keys)
		equal(t, "the first P_Key", get[smp.PKeyBlock](t, client, host, 0).PKeys[0], ibmad.DefaultPKey)

		guids := smp.GUIDInfo{GUIDs: [8]ibmad.GUID{1, 2, 3}}
		equal(t, "the port's own GUID stays", set(t, client, host, 0, guids).GUIDs, [8]ibmad.GUID{host.GUID, 2, 3})
		equal(t, "GUIDs up to the cap", set(t, client, host, 1, guids).GUIDs, [8]ibmad.GUID{1, 2})

		equal(t, "MulticastFDBTop", get[smp.SwitchInfo](t, client, leaf, 0).MulticastFDBTop, 0xbfff)
		set(t, client, leaf, smp.MFTModifier(3, 0), smp.MFTBlock{PortMasks: [32]uint16{0xfffe}})
		equal(t, "MFT", get[smp.MFTBlock](t, client, leaf, smp.MFTModifier(3, 0)).PortMasks[0], 0x1e)

		fec := set(t, client, host, 1, smp.PortInfoExtended{HDRFECModeEnabled: 0xfffe})
		equal(t, "FEC", [2]uint16{fec.FECModeActive, fec.HDRFECModeEnabled}, [2]uint16{2, 4})
		equal(t, "SMInfo", get[smp.SMInfo](t, client, topology.Origin, 0).GUID, topology.Origin.GUID)
	})
}

func TestTablesFollowTheSubnetUntilWritten(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		leaf, far := s.Node("leaf-01").Port(0), s.Topology().PortByLID(8)
		entry := func(lid ibmad.LID) ibmad.PortNum {
			return get[smp.LFTBlock](t, client, leaf, lid/64).Ports[lid%64]
		}
		equal(t, "the way to LID 8", entry(8), 4)
		s.Disconnect(leaf.Node.Port(4))
		s.SetLID(far, 100)
		equal(t, "the top", get[smp.SwitchInfo](t, client, leaf, 0).LinearFDBTop, 100)
		equal(t, "rerouted", [2]ibmad.PortNum{entry(8), entry(100)}, [2]ibmad.PortNum{smp.NoRoute, 3})

		block := get[smp.LFTBlock](t, client, leaf, 0)
		block.Ports[2], block.Ports[3], block.Ports[4] = 3, smp.NoRoute, 2
		equal(t, "written", set(t, client, leaf, 0, block), block)
		outcomes := map[ibmad.LID]error{2: ibmad.ErrTimeout, 3: ibmad.ErrTimeout, 4: ibmad.ErrTimeout, 5: nil, 100: nil, 14: nil}
		for lid, want := range outcomes {
			is(t, "LID "+lid.String(), ping(t, client, smp.ByLID(lid)), want)
		}
		s.MoveSM(nil)
		s.Disconnect(leaf.Node.Port(2))
		equal(t, "left alone", get[smp.LFTBlock](t, client, leaf, 0), block)
	})
}

func TestSetTables(t *testing.T) {
	topology := small()
	tables, err := lft.Route(topology)
	check(t, err)
	check(t, tables.Set(topology.PortByLID(12).Node, 1, smp.NoRoute))
	run(t, topology, func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		s.SetTables(tables)
		check(t, ping(t, client, smp.ByLID(6)))
		is(t, "with no way back", ping(t, client, smp.ByLID(7)), ibmad.ErrTimeout)
		is(t, "a Set that ends the way back", failure(smp.Set(t.Context(), client, smp.ByLID(10), 0, smp.LFTBlock{})), ibmad.ErrTimeout)
		equal(t, "the caller's tables", tables.Of(topology.PortByLID(10).Node).Port(3), 1)
	})
}
