package qos_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

var (
	sl2vlID    = new(smp.SL2VLTable).AttributeID()
	vlArbID    = new(smp.VLArbBlock).AttributeID()
	portInfoID = new(smp.PortInfo).AttributeID()
)

const (
	// swapped differs from a new simulated subnet in SL2VL alone, which is plain's.
	swapped = plain + "qos_sl2vl 0,2,1,3,4,5,6,7,0,2,1,3,4,5,6,7\n"
	// everything differs from it in every part.
	everything = swapped + "qos_high_limit 6\nqos_vlarb_high 1:9\nqos_vlarb_low 0:1,1:2,2:3,3:4,4:5,5:6,6:7,7:8\n"
)

// fabric is a simulated subnet, as a client has discovered it.
type fabric struct {
	*sim.Subnet
	tb     testing.TB
	client *ibmad.Client
	subnet *smp.Subnet
	log    *sim.Log
}

func start(tb testing.TB, topology *smp.Subnet) *fabric {
	tb.Helper()
	f := &fabric{Subnet: sim.New(topology), tb: tb}
	f.client = ibmad.NewClient(f.Attach())
	tb.Cleanup(func() { f.client.Close() })
	var err error
	if f.subnet, err = smp.Discover(tb.Context(), f.client); err != nil {
		tb.Fatal(err)
	}
	f.log = f.Record()
	return f
}

func (f *fabric) read() *qos.State {
	f.tb.Helper()
	state, err := qos.Read(f.tb.Context(), f.client, f.subnet)
	if err != nil {
		f.tb.Fatal(err)
	}
	return state
}

func (f *fabric) plan(conf string) *qos.Plan {
	f.tb.Helper()
	return newPlan(f.tb, f.read(), conf, qos.SLs(0))
}

// apply makes a whole run, checks that nothing is left to do, and returns its Sets.
func (f *fabric) apply(conf string) []sim.Request {
	f.tb.Helper()
	f.log.Reset()
	plan := f.plan(conf)
	if sets := f.sets(); len(sets) > 0 {
		f.tb.Fatalf("reading and planning sent %d Sets", len(sets))
	}
	report, err := plan.Apply(f.tb.Context(), f.client)
	if err != nil || !slices.Equal(report.Written, plan.Changes) || len(report.NotWritten) > 0 {
		f.tb.Fatalf("%v\n%v", err, report)
	}
	if again := f.plan(conf); len(again.Changes) > 0 {
		f.tb.Fatalf("left to do:\n%v", again)
	}
	return f.sets()
}

func (f *fabric) sets() []sim.Request {
	return slices.DeleteFunc(f.log.Requests(), func(r sim.Request) bool { return r.Method != ibmad.MethodSet })
}

// port returns a port of the discovered subnet.
func (f *fabric) port(name string, num ibmad.PortNum) *smp.Port {
	return f.subnet.NodeByGUID(f.Node(name).GUID).Port(num)
}

func ask[A any, P smp.Attribute[A]](f *fabric, p *smp.Port, modifier ibmad.Modifier) A {
	f.tb.Helper()
	value, err := smp.Get[A, P](f.tb.Context(), f.client, p.Address(), modifier)
	if err != nil {
		f.tb.Fatal(err)
	}
	return value
}

// oneSwitch has 3 hosts on a switch with 6 ports. The first host is the origin.
func oneSwitch(edit func(sw *smp.Node)) (topology *smp.Subnet, name string) {
	topology = sim.FatTree(3, 6)
	sw := slices.Collect(topology.Switches())[0]
	if edit != nil {
		edit(sw)
	}
	return topology, sw.Name()
}

func notOptimized(sw *smp.Node) { sw.Switch.OptimizedSL2VL = 0 }
func basePort0(sw *smp.Node)    { sw.Switch.EnhancedPort0 = false }

func TestOnlyWhatDiffersIsSent(t *testing.T) {
	topology, _ := oneSwitch(nil)
	f := start(t, topology)
	if sets := f.apply(plain); len(sets) != 0 {
		t.Errorf("%d Sets for no change", len(sets))
	}
	sets := f.apply(plain + "qos_ca_vlarb_high 1:1")
	if len(sets) != 3 || slices.ContainsFunc(sets, func(r sim.Request) bool {
		return r.Node.Type != smp.CA || r.Attribute != vlArbID || r.Modifier != smp.VLArbModifier(0, smp.VLArbHighFirst)
	}) {
		t.Errorf("sent %v", sets)
	}
	f.apply(everything)
	if sets := f.apply(everything); len(sets) != 0 {
		t.Errorf("a second run sent %d Sets", len(sets))
	}
}

func TestACapOf64Gets64Entries(t *testing.T) {
	topology, name := oneSwitch(nil)
	for p := range topology.Ports() {
		p.Info.VLArbHighCap, p.Info.VLArbLowCap = 64, 64
	}
	var list []string
	for i := range 64 {
		list = append(list, fmt.Sprintf("%d:%d", i%8, i+1))
	}
	conf := plain + "qos_vlarb_low " + strings.Join(list, ",") + "\nqos_vlarb_high " + strings.Join(list, ",")
	f := start(t, topology)
	f.apply(conf)
	for _, p := range []*smp.Port{f.subnet.Origin, f.port(name, 0), f.port(name, 2)} {
		for _, part := range []smp.VLArbPart{smp.VLArbLowSecond, smp.VLArbHighSecond} {
			block := ask[smp.VLArbBlock](f, p, smp.VLArbModifier(p.Num, part))
			if got := qos.Arbitration(block.Entries[:]).String(); got != strings.Join(list[32:], ",") {
				t.Errorf("%v, block %d: %s", p, part, got)
			}
		}
	}
	if sets := f.apply(strings.TrimSuffix(conf, "64") + "99"); len(sets) != 7 {
		t.Errorf("%d Sets for one block on each of 7 ports", len(sets))
	}
}

func TestSL2VLForms(t *testing.T) {
	const lowSwapped = plain + "qos_sl2vl 0,0,1,3,4,5,6,7,0,2,1,3,4,5,6,7\n"
	twoVLs := func(sw *smp.Node) { sw.Port(3).Info.OperationalVLs = smp.VLs2 }
	for _, c := range []struct {
		name, conf string
		edit       func(*smp.Node)
		want       string
	}{
		{"one for all", swapped, nil, "[30000]"},
		{"port 0 has its own", swapped + "qos_sw0_sl2vl 0,3", nil, "[0 30000]"},
		{"a port with fewer VLs", lowSwapped, twoVLs, "[20003 30000]"},
		{"one for all would put SL 0 on a VL that a port lacks", plain + "qos_sl2vl 5", twoVLs, "[20000 20001 20002 20003]"},
		{"a base port 0 is no input to the short forms", swapped, basePort0, "[1 2 3 30000]"},
		{"no mapping", swapped, func(sw *smp.Node) { sw.Port(0).Info.Capabilities &^= smp.CapSLMapping }, "[]"},
		{"no short forms", swapped, notOptimized,
			"[0 1 2 3 100 101 102 103 200 201 202 203 300 301 302 303 400 401 402 403 500 501 502 503 600 601 602 603]"},
	} {
		topology, _ := oneSwitch(c.edit)
		var modifiers []ibmad.Modifier
		for _, r := range start(t, topology).apply(c.conf) {
			if r.Node.Type == smp.Switch && r.Attribute == sl2vlID {
				modifiers = append(modifiers, r.Modifier)
			}
		}
		slices.Sort(modifiers)
		if got := fmt.Sprintf("%x", modifiers); got != c.want {
			t.Errorf("%s: %s, want %s", c.name, got, c.want)
		}
	}
}

func TestASwitchThatRefusesTheShortForms(t *testing.T) {
	topology, _ := oneSwitch(nil)
	f := start(t, topology)
	f.Intercept(func(r sim.Request) (fault sim.Fault) {
		if r.Attribute == sl2vlID && r.Modifier > 0xffff {
			fault.Status = ibmad.StatusInvalidField
		}
		return fault
	})
	f.apply(swapped)
}

func TestAPortLeftOutOfThePlanIsLeftAlone(t *testing.T) {
	for name, planWithout := range map[string]func(*qos.State, *smp.Port) *qos.Plan{
		"not in the state": func(s *qos.State, p *smp.Port) *qos.Plan {
			delete(s.Ports, p)
			return newPlan(t, s, swapped, qos.SLs(0))
		},
		"not read": func(s *qos.State, p *smp.Port) *qos.Plan {
			s.Ports[p] = nil
			return newPlan(t, s, swapped, qos.SLs(0))
		},
		"not in the changes": func(s *qos.State, p *smp.Port) *qos.Plan {
			plan := newPlan(t, s, swapped, qos.SLs(0))
			plan.Changes = slices.DeleteFunc(plan.Changes, func(c qos.Change) bool { return c.Port == p })
			return plan
		},
	} {
		topology, sw := oneSwitch(nil)
		f := start(t, topology)
		_, err := planWithout(f.read(), f.port(sw, 2)).Apply(t.Context(), f.client)
		if left := f.plan(swapped).Changes; err != nil || len(left) != 1 || left[0].Port != f.port(sw, 2) {
			t.Errorf("%s: %v, and %v is left", name, err, left)
		}
	}
}

func TestHighLimitChangesNothingElse(t *testing.T) {
	topology, name := oneSwitch(nil)
	f := start(t, topology)
	plan := f.plan(plain + "qos_high_limit 6\nqos_swe_high_limit 9")
	host := f.port(name, 2).Peer
	f.SetLID(host, 77) // after the plan was made
	want := map[*smp.Port]smp.PortInfo{}
	for p, limit := range map[*smp.Port]uint8{host: 6, f.port(name, 0): 6, f.port(name, 2): 9} {
		info := ask[smp.PortInfo](f, p, ibmad.Modifier(p.Num))
		info.VLHighLimit = limit
		want[p] = info
	}
	if _, err := plan.Apply(t.Context(), f.client); err != nil {
		t.Fatal(err)
	}
	for p, want := range want {
		if got := ask[smp.PortInfo](f, p, ibmad.Modifier(p.Num)); got != want {
			t.Errorf("%v:\n%+v, want\n%+v", p, got, want)
		}
	}
	for _, r := range f.sets() {
		var sent smp.PortInfo
		if err := sent.UnmarshalBinary(r.Data); err != nil || r.Attribute != portInfoID || sent.State != 0 || sent.PhysState != 0 {
			t.Errorf("sent %v: %+v", r.Attribute, sent)
		}
	}
}

// With no limit yet, a new entry in the high table would shut out the low one.
func TestALimitIsSetBeforeTheHighTableGetsBusy(t *testing.T) {
	topology, _ := oneSwitch(nil)
	f := start(t, topology)
	f.apply(plain + "qos_high_limit 255\nqos_vlarb_high 0:0\nqos_vlarb_low 0:4,1:4")
	plan := newPlan(t, f.read(), plain+"qos_high_limit 4\nqos_vlarb_high 1:64\nqos_vlarb_low 0:4,1:4", qos.SLs(0, 1))
	f.Intercept(func(r sim.Request) sim.Fault {
		if r.Method == ibmad.MethodSet && r.Attribute == portInfoID {
			return sim.Fault{Status: ibmad.StatusUnsupportedAttribute}
		}
		return sim.Fault{}
	})
	if report, err := plan.Apply(t.Context(), f.client); err == nil || errors.Is(err, qos.ErrUnsafe) || len(report.Written) > 0 {
		t.Errorf("%v\n%v", err, report)
	}
}

func TestKeysSurvive(t *testing.T) {
	topology, _ := oneSwitch(nil)
	f := start(t, topology)
	keys := smp.Keys{Default: 0x1234}
	f.SetKeys(keys)
	f.subnet.SetKeys(keys)
	f.apply(everything) // its last reading needs the same keys
	if info := ask[smp.PortInfo](f, f.subnet.Origin, 1); info.MKey != 0x1234 {
		t.Errorf("the M_Key is now %#x", uint64(info.MKey))
	}
}

func TestAnUnsafePlanNeedsForce(t *testing.T) {
	topology, _ := oneSwitch(nil)
	f := start(t, topology)
	plan := f.plan(plain + "qos_sl2vl 15")
	report, err := plan.Apply(t.Context(), f.client)
	if !errors.Is(err, qos.ErrUnsafe) || len(f.sets()) > 0 || len(report.NotWritten) != 7 {
		t.Fatalf("%v, %d Sets, %v", err, len(f.sets()), report)
	}
	if report, err = plan.Apply(t.Context(), f.client, qos.WithForce()); err != nil || len(report.Written) != 7 {
		t.Errorf("%v, %v", err, report)
	}
}

func TestAnotherNodeAtTheAddress(t *testing.T) {
	topology, name := oneSwitch(nil)
	f := start(t, topology)
	plan := f.plan(everything)
	a, b := f.port(name, 2), f.port(name, 3)
	f.Connect(a, b.Peer)
	f.Connect(b, a.Peer)
	report, err := plan.Apply(t.Context(), f.client)
	if !errors.Is(err, smp.ErrWrongNode) || len(report.NotWritten) != 2 {
		t.Errorf("%v, %v", err, report)
	}
	if slices.ContainsFunc(f.sets(), func(r sim.Request) bool { return r.Node.Type == smp.CA && r.Port != topology.Origin }) {
		t.Error("a Set went to a host that has moved")
	}
	if _, err := qos.Read(t.Context(), f.client, f.subnet); !errors.Is(err, smp.ErrWrongNode) {
		t.Errorf("Read: %v", err)
	}
}

func TestReadWithUnreadPorts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, sim.FatTree(8, 8))
		dead, odd := f.subnet.Origin.Peer.Node.Port(8).Peer.Node, f.subnet.Origin.Peer
		f.Intercept(func(r sim.Request) (fault sim.Fault) {
			fault.Drop = r.Node.GUID == dead.GUID && r.Attribute == sl2vlID
			if r.Node.GUID == odd.Node.GUID && r.Modifier == smp.SL2VLModifier(3, odd.Num) {
				fault.Status = ibmad.StatusInvalidField
			}
			return fault
		})
		state, err := qos.Read(t.Context(), f.client, f.subnet)
		partial, _ := errors.AsType[*smp.PartialError](err)
		if partial == nil || len(partial.Nodes) != 2 || partial.Nodes[0].Port != odd.Num || partial.Nodes[1].Node != dead {
			t.Fatal(err)
		}
		if n := f.client.Stats().Timeouts; n > 2 {
			t.Errorf("waited %d times for one switch", n)
		}
		plan := newPlan(t, state, everything, qos.SLs(0))
		if !slices.Contains(plan.Unread, odd) || !slices.Contains(plan.Unread, dead.Port(1)) ||
			!strings.Contains(plan.String(), "Not read") {
			t.Errorf("unread: %v", plan.Unread)
		}
		if _, err := plan.Apply(t.Context(), f.client); err != nil {
			t.Error(err)
		}
	})
}

func partsByPort(changes []qos.Change) map[*smp.Port]qos.Parts {
	parts := map[*smp.Port]qos.Parts{}
	for _, c := range changes {
		parts[c.Port] |= c.Parts
	}
	return parts
}

// The run is stopped at each Set in turn. The report then tells what the fabric
// has, no SL in use is stalled, and a second run needs no force.
func TestFailureHalfWay(t *testing.T) {
	// SL 0 moves from VL 0 in the low table to VL 1 in the high one.
	const moved = plain + "qos_sl2vl 1\nqos_vlarb_high 1:9\nqos_vlarb_low 2:1\nqos_high_limit 6\nqos_sw0_sl2vl 2"
	for name, fault := range map[string]sim.Fault{"silence": {Drop: true}, "refusal": {Status: ibmad.StatusInvalidField}} {
		for _, edit := range []func(*smp.Node){nil, notOptimized, basePort0} {
			for good, failed := 0, true; failed; good++ {
				synctest.Test(t, func(t *testing.T) {
					topology, _ := oneSwitch(edit)
					f := start(t, topology)
					plan, sets := f.plan(moved), 0
					heal := f.Intercept(func(r sim.Request) sim.Fault {
						if r.Method == ibmad.MethodSet {
							if sets++; sets > good {
								return fault
							}
						}
						return sim.Fault{}
					})
					report, err := plan.Apply(t.Context(), f.client)
					heal()
					if _, failed = errors.AsType[*smp.PartialError](err); failed != (sets > good) {
						t.Fatalf("%s after %d of %d Sets: %v", name, good, sets, err)
					}
					state := f.read()
					left := newPlan(t, state, moved, qos.SLs(0)).Changes
					if !maps.Equal(partsByPort(left), partsByPort(report.NotWritten)) ||
						!maps.Equal(partsByPort(plan.Changes), partsByPort(slices.Concat(report.Written, report.NotWritten))) {
						t.Errorf("%s after %d Sets: %v is left, but the report has %v", name, good, left, report.NotWritten)
					}
					checkSL0Flows(t, state)
					f.apply(moved)
				})
			}
		}
	}
}

func checkSL0Flows(t *testing.T, state *qos.State) {
	t.Helper()
	for p, tables := range state.Ports {
		for _, m := range tables.SL2VL {
			servesIt := func(e smp.VLArbEntry) bool { return e.VL == m[0] && e.Weight > 0 }
			if !slices.ContainsFunc(slices.Concat(tables.High, tables.Low), servesIt) {
				t.Errorf("%v: SL 0 is stalled: %+v", p, tables)
			}
		}
	}
}

// forgetful stands for devices that accept the Sets of one attribute, and store
// something else.
type forgetful struct {
	ibmad.Transport
	attribute ibmad.AttributeID
	offset    int // of the byte that changes
}

func (f forgetful) Send(p ibmad.Packet) error {
	var header ibmad.Header
	if err := header.UnmarshalBinary(p.Data); err == nil && header.Method == ibmad.MethodSet && header.Attribute == f.attribute {
		p.Data = slices.Clone(p.Data)
		p.Data[header.Class.DataOffset()+f.offset] ^= 1
	}
	return f.Transport.Send(p)
}

func TestRepliesAreChecked(t *testing.T) {
	for _, c := range []struct {
		device forgetful
		want   string
	}{
		{forgetful{attribute: vlArbID, offset: 1}, "Written: nothing."},
		{forgetful{attribute: sl2vlID}, "Not written: high limit on 7 ports, SL2VL on 7 ports."},
		{forgetful{attribute: portInfoID, offset: 38}, "Not written: high limit on 7 ports."},
	} {
		topology, _ := oneSwitch(nil)
		f := start(t, topology)
		c.device.Transport = f.Attach()
		client := ibmad.NewClient(c.device)
		report, err := f.plan(everything).Apply(t.Context(), client)
		client.Close()
		if !errors.Is(err, qos.ErrNotTaken) || !strings.Contains(report.String(), c.want) {
			t.Errorf("%v: %v\n%v", c.device.attribute, err, report)
		}
	}
}

func TestCancel(t *testing.T) {
	f := start(t, sim.FatTree(8, 8))
	plan := f.plan(everything)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.Intercept(func(r sim.Request) sim.Fault {
		if r.Attribute == sl2vlID {
			cancel()
		}
		return sim.Fault{}
	})
	report, err := plan.Apply(ctx, f.client)
	if !errors.Is(err, context.Canceled) || len(report.Written) == 0 || len(report.NotWritten) == 0 {
		t.Errorf("%v, %v", err, report)
	}
	if state, err := qos.Read(ctx, f.client, f.subnet); state != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("Read: %v", err)
	}
	f.apply(everything)
}

// Whatever the devices can do, each port ends up with what the builders give.
func TestAnyConfigOnAnySubnet(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		topology := sim.Random(rapid.Uint64().Draw(r, "seed"), 2, 2)
		for sw := range topology.Switches() {
			sw.Switch.OptimizedSL2VL = uint8(rapid.IntRange(0, 1).Draw(r, "optimized"))
			sw.Switch.EnhancedPort0 = rapid.Bool().Draw(r, "enhanced")
		}
		for p := range topology.Ports() {
			p.Info.VLCap = smp.VLCount(rapid.IntRange(1, 5).Draw(r, "VLCap"))
			p.Info.OperationalVLs = min(p.Info.VLCap, smp.VLCount(rapid.IntRange(1, 5).Draw(r, "VLs")))
			p.Info.VLArbLowCap = uint8(rapid.IntRange(1, 64).Draw(r, "low"))
			p.Info.VLArbHighCap = uint8(rapid.IntRange(1, 64).Draw(r, "high"))
		}
		config := &qos.Config{Settings: [4]qos.Settings{drawSettings(r), drawSettings(r), drawSettings(r), drawSettings(r)}}
		f := start(t, topology)
		plan, err := qos.NewPlan(f.read(), config, qos.SLs(0))
		if err == nil {
			_, err = plan.Apply(t.Context(), f.client, qos.WithForce())
		}
		if err != nil {
			r.Fatal(err)
		}
		for p, got := range f.read().Ports {
			want, _ := config.Settings[qos.ClassOf(p)].Build(withCapabilities(p))
			if p.Num == 0 {
				cabled, _ := config.Settings[qos.External].Build(p.Info)
				if cabled.SL2VL[0] != want.SL2VL[0] {
					want.SL2VL = append(want.SL2VL, slices.Repeat(cabled.SL2VL, int(p.Node.NumPorts()))...)
				}
			}
			if fmt.Sprint(*got) != fmt.Sprint(want) {
				r.Fatalf("%v has %v, want %v", p, *got, want)
			}
		}
	})
}

func withCapabilities(p *smp.Port) smp.PortInfo {
	info := p.Info
	info.Capabilities = p.EndPort().Info.Capabilities
	return info
}
