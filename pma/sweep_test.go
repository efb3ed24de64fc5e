package pma_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// rig is a simulated subnet that has been discovered, and a log of what came since.
type rig struct {
	*sim.Subnet
	ctx    context.Context
	client *ibmad.Client
	subnet *smp.Subnet
	sls    pma.SLSource
	log    *sim.Log
}

func newRig(t *testing.T, topology *smp.Subnet) *rig {
	t.Helper()
	r := &rig{Subnet: sim.New(topology), ctx: t.Context(), sls: pma.FixedSL(0)}
	r.client = ibmad.NewClient(r.Attach())
	client := r.client
	t.Cleanup(func() { _ = client.Close() })
	var err error
	if r.subnet, err = smp.Discover(r.ctx, r.client); err != nil {
		t.Fatal(err)
	}
	r.log = r.Record()
	return r
}

func (r *rig) collect(options ...pma.Option) (readings []*pma.Reading, errs []error) {
	for reading, err := range pma.Sweep(r.ctx, r.client, r.subnet, r.sls, options...) {
		if err != nil {
			errs = append(errs, err)
		} else {
			readings = append(readings, reading)
		}
	}
	return readings, errs
}

// sent counts the logged requests that have each class, method and attribute.
func (r *rig) sent() map[string]int {
	counts := map[string]int{}
	for _, request := range r.log.Requests() {
		counts[fmt.Sprint(request.Class, " ", request.Method, " ", request.Attribute)]++
	}
	return counts
}

func (r *rig) sentTo(n *smp.Node, class ibmad.Class) int {
	return r.log.Count(func(q sim.Request) bool { return q.Node.GUID == n.GUID && q.Class == class })
}

func portsOf(readings []*pma.Reading) (ports []*smp.Port) {
	for _, r := range readings {
		ports = append(ports, r.Port)
	}
	return ports
}

func readingOf(readings []*pma.Reading, p *smp.Port) *pma.Reading {
	for _, r := range readings {
		if r.Port.Node.GUID == p.Node.GUID && r.Port.Num == p.Num && !r.Sum {
			return r
		}
	}
	return nil
}

// wantErrors checks that there is one error for each node, in order, with that cause.
func wantErrors(t *testing.T, errs []error, cause error, nodes ...*smp.Node) {
	t.Helper()
	if !slices.EqualFunc(errs, nodes, func(err error, n *smp.Node) bool {
		at, ok := errors.AsType[*smp.NodeError](err)
		return ok && at.Node.GUID == n.GUID && errors.Is(err, cause)
	}) {
		t.Errorf("got the errors %v, want %q at %v", errs, cause, nodes)
	}
}

func TestSweepFindsWhatWasCounted(t *testing.T) {
	kinds := []pma.Capabilities{0, pma.CapXmitWait | pma.CapAllPortSelect, pma.CapExtendedWidthNoIETF, sim.ModernPMA}
	property.Check(t, func(rt *rapid.T) {
		seed, lmc := rapid.Uint64().Draw(rt, "seed"), rapid.SampledFrom([]ibmad.LMC{0, 2}).Draw(rt, "lmc")
		r := newRig(t, sim.Random(seed, 3, 6, sim.WithLMC(lmc)))
		for _, n := range r.subnet.Nodes {
			r.SetPMA(n, rapid.SampledFrom(kinds).Draw(rt, "kind"))
		}
		ports, want, got := slices.Collect(r.subnet.Ports()), map[string]uint64{}, map[string]uint64{}
		for range 8 {
			port := ports[rapid.IntRange(0, len(ports)-1).Draw(rt, "port")]
			counter := pma.Counter(rapid.IntRange(0, int(pma.VL15Dropped)).Draw(rt, "counter"))
			count := rapid.Uint64Range(1, 14).Draw(rt, "count")
			r.SetCounter(port, counter, count)
			want[fmt.Sprint(port, counter)] = count
		}
		readings, errs := r.collect()
		for _, reading := range readings {
			for counter, value := range reading.Errors() {
				got[fmt.Sprint(reading.Port, counter)] = value.Count
			}
		}
		if errs != nil || !slices.Equal(portsOf(readings), ports) || !maps.Equal(got, want) {
			rt.Errorf("read %d of %d ports with errors %v\ngot  %v\nwant %v", len(readings), len(ports), errs, got, want)
		}
	})
}

func TestSweepSendsOnlyWhatItNeeds(t *testing.T) {
	const (
		ends, ports, linked = 3, 2 + 5, 4
		old                 = pma.CapAllPortSelect | pma.CapExtendedWidth
	)
	key := func(a ibmad.Attribute) string { return fmt.Sprint(ibmad.ClassPMA, " Get ", a.AttributeID()) }
	info, basic, extended := key(new(ibmad.ClassPortInfo)), key(new(pma.PortCounters)), key(new(pma.PortCountersExtended))
	details, fec := key(new(pma.PortRcvErrorDetails)), key(new(pma.PortExtendedSpeedsCounters))
	both := pma.WithCounters(pma.ErrorCounters | pma.TrafficCounters)
	for _, tt := range []struct {
		name    string
		caps    pma.Capabilities
		options []pma.Option
		want    map[string]int
	}{
		{"modern", sim.ModernPMA, []pma.Option{both}, map[string]int{info: ends, extended: ports, basic: 2}}, // one for each host
		{"old, errors", old, nil, map[string]int{info: ends, basic: ports}},
		{"old, traffic", old, []pma.Option{pma.WithCounters(pma.TrafficCounters)}, map[string]int{info: ends, extended: ports}},
		{"old, both", old, []pma.Option{both}, map[string]int{info: ends, basic: ports, extended: ports}},
		{"oldest", 0, []pma.Option{both, pma.WithSums()}, map[string]int{info: ends, basic: ports}},
		{"sum", old, []pma.Option{pma.WithSums()}, map[string]int{info: ends, basic: ports + 1}},
		{"no sum within thresholds", old,
			[]pma.Option{pma.WithSums(), pma.WithThresholds(pma.Thresholds{{Counter: pma.PortRcvErrors, Limit: 5}})},
			map[string]int{info: ends, basic: ports}},
		{"on error", old, []pma.Option{pma.WithCountersOnError(pma.TrafficCounters | pma.DetailCounters)},
			map[string]int{info: ends, basic: ports, extended: 1, details: 1}},
		{"FEC", sim.ModernPMA, []pma.Option{pma.WithCounters(pma.FECCounters)}, map[string]int{info: ends, fec: linked}},
		{"no FEC", old, []pma.Option{pma.WithCounters(pma.FECCounters)}, map[string]int{info: ends}},
		{"one port", old, []pma.Option{pma.WithPorts(func(p *smp.Port) bool { return p.Num == 3 })}, map[string]int{info: 1, basic: 1}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := newRig(t, sim.FatTree(2, 4))
			for _, n := range r.subnet.Nodes {
				r.SetPMA(n, tt.caps)
			}
			r.SetCounter(r.Node("leaf-01").Port(4), pma.PortRcvErrors, 5)
			if _, errs := r.collect(tt.options...); errs != nil || !maps.Equal(r.sent(), tt.want) {
				t.Errorf("sent %v with errors %v, want %v", r.sent(), errs, tt.want)
			}
		})
	}
}

func TestNilAndZero(t *testing.T) {
	r := newRig(t, sim.FatTree(1, 4))
	subnet := r.subnet
	r.subnet = nil
	if readings, errs := r.collect(); readings != nil || len(errs) != 1 || !errors.Is(errs[0], smp.ErrNoSubnet) {
		t.Errorf("no subnet: %v, %v", readings, errs)
	}
	r.subnet = new(smp.Subnet)
	if readings, errs := r.collect(pma.WithClear(pma.ErrorCounters)); readings != nil || errs != nil {
		t.Errorf("an empty subnet: %v, %v", readings, errs)
	}
	finding := func(s *smp.Subnet) pma.MonitorOption {
		return pma.WithSubnet(func(context.Context, *ibmad.Client) (*smp.Subnet, error) { return s, nil }, nil)
	}
	for name, test := range map[string]struct {
		monitor *pma.Monitor
		works   bool
	}{
		"zero":         {new(pma.Monitor), false},
		"no Connect":   {pma.NewMonitor(nil), false},
		"no client":    {pma.NewMonitorOn(nil, r.sls), false},
		"no subnet":    {pma.NewMonitorOn(r.client, r.sls, finding(nil)), false},
		"empty subnet": {pma.NewMonitorOn(r.client, r.sls, finding(new(smp.Subnet))), true},
		"no find":      {pma.NewMonitorOn(r.client, r.sls, pma.WithSubnet(nil, nil)), true},
	} {
		s, err := test.monitor.Sweep(r.ctx)
		if s != nil != test.works || err == nil != test.works || test.monitor.Close() != nil {
			t.Errorf("monitor, %s: %v, %v", name, s, err)
		}
	}
	r.subnet, r.client = subnet, nil
	_, errs := r.collect()
	if _, err := pma.Read(r.ctx, nil, r.sls, 1, 1, pma.ErrorCounters); err == nil || len(errs) != 1 {
		t.Errorf("no client: %v, %v", err, errs)
	}
	if _, ok := new(pma.PortTotals).Get(pma.PortXmitData); ok || new(pma.Reading).HasErrors() {
		t.Error("a zero value has counts")
	}
}

func TestBasePort0IsNotRead(t *testing.T) {
	topology := sim.FatTree(2, 4)
	topology.Nodes[2].Switch.EnhancedPort0 = false
	if readings, errs := newRig(t, topology).collect(); errs != nil || len(readings) != 2+4 {
		t.Errorf("read %v with errors %v", portsOf(readings), errs)
	}
}

func TestSumComesFirstAndHidesNothing(t *testing.T) {
	r := newRig(t, sim.FatTree(2, 4))
	leaf := r.Node("leaf-01")
	r.SetCounter(leaf.Port(3), pma.SymbolErrorCounter, 9)
	r.SetSum(leaf, pma.SymbolErrorCounter, 0)
	readings, _ := r.collect(pma.WithSums())
	if sum := readings[1]; !sum.Sum || sum.HasErrors() || !readingOf(readings, leaf.Port(3)).HasErrors() {
		t.Errorf("got %+v", readings)
	}
}

func TestEveryRequestHasItsSL(t *testing.T) {
	for _, fill := range []bool{false, true} {
		r := newRig(t, sim.Random(5, 6, 40, sim.WithLMC(1)))
		for lid := range r.subnet.MaxLID() {
			r.SetSL(lid+1, ibmad.SL(1+lid%15))
		}
		for p := range r.subnet.Ports() {
			r.SetCounter(p, pma.PortRcvErrors, 1)
		}
		paths := sa.NewCache(r.client)
		if r.sls = paths; fill {
			if err := paths.Fill(r.ctx); err != nil {
				t.Fatal(err)
			}
		}
		readings, errs := r.collect(pma.WithSums(), pma.WithCountersOnError(pma.DetailCounters), pma.WithClear(pma.ErrorCounters))
		right := r.log.Count(func(q sim.Request) bool { return q.Class == ibmad.ClassPMA && q.To.SL != 0 })
		wrong := r.log.Count(func(q sim.Request) bool { return q.WrongSL })
		if errs != nil || wrong != 0 || right < 4*len(slices.Collect(r.subnet.Ports())) {
			t.Errorf("%d readings, %d requests on their SL and %d not; errors: %v", len(readings), right, wrong, errs)
		}
	}
}

func TestUnknownSLIsNotGuessed(t *testing.T) {
	r := newRig(t, sim.FatTree(2, 4))
	known := sa.NewCache(nil)
	known.Pin([]sa.PathRecord{{DLID: r.subnet.Origin.LID()}})
	r.sls = known
	readings, errs := r.collect()
	wantErrors(t, errs, pma.ErrUnknownSL, r.subnet.Nodes[1:]...)
	if len(readings) != 1 || len(r.log.Requests()) != 3 {
		t.Errorf("read %v with %v", portsOf(readings), r.sent())
	}

	r.sls = nil
	_, errs = r.collect()
	wantErrors(t, errs, pma.ErrUnknownSL, r.subnet.Nodes...)
}

func TestDeadSAIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sim.FatTree(200, 32))
		r.MoveSM(nil)
		r.sls = sa.NewCache(r.client)
		start := time.Now()
		_, errs := r.collect()
		wantErrors(t, errs, pma.ErrUnknownSL, r.subnet.Nodes...)
		if took := time.Since(start); took > 20*time.Second {
			t.Errorf("took %v", took)
		}
	})
}

func TestDeadNodesHoldUpNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sim.FatTree(1024, 64))
		r.SetResponseTime(200 * time.Microsecond)
		var dead []*smp.Node
		for i, n := range slices.Collect(r.subnet.Hosts()) {
			if i%10 == 1 && len(dead) < 100 {
				r.Kill(n)
				dead = append(dead, n)
			}
		}
		start := time.Now()
		readings, errs := r.collect()
		wantErrors(t, errs, ibmad.ErrTimeout, dead...)
		want := slices.DeleteFunc(slices.Collect(r.subnet.Ports()), func(p *smp.Port) bool { return slices.Contains(dead, p.Node) })
		if !slices.Equal(portsOf(readings), want) {
			t.Errorf("read %d ports, want %d in the subnet's order", len(readings), len(want))
		}
		last := slices.MaxFunc(readings, func(a, b *pma.Reading) int { return a.Time.Compare(b.Time) })
		if took, live := time.Since(start), last.Time.Sub(start); took > 3*time.Second || live > 200*time.Millisecond {
			t.Errorf("took %v, and %v for the live nodes", took, live)
		}
		if n := r.log.Count(func(q sim.Request) bool { return q.InFlight > 2 }); n != 0 {
			t.Errorf("%d requests had two before them", n)
		}
	})
}

func TestSwitchThatFails(t *testing.T) {
	for _, tt := range []struct {
		name             string
		fault            sim.Fault
		cause            error
		errors, readings int
	}{
		{"falls silent", sim.Fault{Drop: true}, ibmad.ErrTimeout, 1, 10},
		{"stays busy", sim.Fault{Status: ibmad.StatusBusy}, ibmad.StatusBusy, 1, 10},
		{"refuses ports", sim.Fault{Status: ibmad.StatusInvalidField}, ibmad.StatusInvalidField, 55, 10},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, sim.FatTree(1, 64))
				leaf := r.Node("leaf-01")
				r.Intercept(func(q sim.Request) (none sim.Fault) {
					if q.Node == leaf && q.Data[1] >= 10 {
						return tt.fault
					}
					return none
				})
				start := time.Now()
				readings, errs := r.collect()
				wantErrors(t, errs, tt.cause, slices.Repeat([]*smp.Node{leaf}, tt.errors)...)
				if took := time.Since(start); len(readings) != 1+tt.readings || took > 4*time.Second {
					t.Errorf("read %v in %v", portsOf(readings), took)
				}
			})
		})
	}
}

func TestMissingDetailsAreAskedForOnce(t *testing.T) {
	r := newRig(t, sim.FatTree(1, 64))
	isDetails := func(q sim.Request) bool { return q.Attribute == new(pma.PortRcvErrorDetails).AttributeID() }
	r.Intercept(func(q sim.Request) (fault sim.Fault) {
		if isDetails(q) {
			fault.Status = ibmad.StatusUnsupportedAttribute
		}
		return fault
	})
	readings, errs := r.collect(pma.WithCounters(pma.DetailCounters))
	_, has := readings[9].Counters.Get(pma.PortLoopingErrors)
	_, hasOthers := readings[9].Counters.Get(pma.PortInactiveDiscards)
	if asked := r.log.Count(isDetails); errs != nil || has || !hasOthers || asked > 1+2 {
		t.Errorf("asked %d times for %+v; errors: %v", asked, readings[9], errs)
	}
}

func TestSweepStops(t *testing.T) {
	for name, want := range map[string]error{"break": nil, "cancel": context.Canceled, "close": ibmad.ErrClosed} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, sim.FatTree(200, 32))
				r.SetResponseTime(time.Millisecond)
				ctx, cancel := context.WithCancel(r.ctx)
				defer cancel()
				var errs []error
				for _, err := range pma.Sweep(ctx, r.client, r.subnet, r.sls) {
					if err != nil {
						errs = append(errs, err)
					}
					if name == "break" {
						break
					}
					map[string]func(){"cancel": cancel, "close": func() { _ = r.client.Close() }}[name]()
				}
				sent, portsInTree := len(r.log.Requests()), len(slices.Collect(r.subnet.Ports()))
				time.Sleep(time.Minute)
				if after := len(r.log.Requests()); after != sent || sent >= portsInTree {
					t.Errorf("sent %d requests, and then %d more", sent, after-sent)
				}
				_, atNode := errors.AsType[*smp.NodeError](errors.Join(errs...))
				if atNode || len(errs) > 1 || !errors.Is(errors.Join(errs...), want) {
					t.Errorf("got the errors %v", errs)
				}
			})
		})
	}
}

func TestUnusableLIDsAreNotRead(t *testing.T) {
	r := newRig(t, sim.FatTree(4, 8))
	a, b, c := r.Node("host-002 mlx5_0"), r.Node("host-003 mlx5_0"), r.Node("host-004 mlx5_0")
	r.SetLID(b.Port(1), a.Port(1).LID())
	r.SetLID(c.Port(1), 0)
	r.subnet, _ = smp.Discover(r.ctx, r.client)
	_, errs := r.collect(pma.WithClear(pma.ErrorCounters))
	wantErrors(t, errs[:2], smp.ErrDuplicateLID, a, b)
	wantErrors(t, errs[2:], ibmad.ErrNoLID, c)
	if sent := r.sentTo(a, ibmad.ClassPMA) + r.sentTo(b, ibmad.ClassPMA); sent != 0 {
		t.Errorf("sent them %d requests", sent)
	}
}

func TestMovedLIDs(t *testing.T) {
	for name, age := range map[string]func(*rig) []pma.Option{
		"from a file":     func(r *rig) []pma.Option { r.subnet = r.Topology(); return nil },
		"discovered once": func(*rig) []pma.Option { time.Sleep(time.Minute); return nil },
		"on request":      func(*rig) []pma.Option { return []pma.Option{pma.WithVerify(true)} },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, sim.FatTree(4, 8))
				a, b := r.Node("host-002 mlx5_0"), r.Node("host-003 mlx5_0")
				r.SetLID(a.Port(1), b.Port(1).LID())
				r.SetLID(b.Port(1), a.Port(1).LID())
				_, errs := r.collect(append(age(r), pma.WithClear(pma.ErrorCounters))...)
				wantErrors(t, errs, smp.ErrWrongNode, a, b)
				if sent := r.sentTo(a, ibmad.ClassPMA) + r.sentTo(b, ibmad.ClassPMA); sent != 0 {
					t.Errorf("sent them %d requests", sent)
				}
			})
		})
	}
}

func TestVerifyUsesTheMKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sim.FatTree(2, 4))
		keys := smp.Keys{Default: 7}
		r.SetKeys(keys)
		r.subnet = sim.FatTree(2, 4)
		r.subnet.SetKeys(keys)
		if _, errs := r.collect(); errs != nil || r.sentTo(r.Node("leaf-01"), ibmad.ClassDirectedSMP) != 2 {
			t.Errorf("sent %v with errors %v", r.sent(), errs)
		}
	})
}

func TestSubnetFromTheSANeedsNoSMP(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sim.FatTree(6, 4))
		var err error
		if r.subnet, err = sa.ReadSubnet(r.ctx, r.client); err != nil {
			t.Fatal(err)
		}
		_, errs := r.collect()
		time.Sleep(time.Hour)
		_, later := r.collect(pma.WithVerify(false))
		if smps := r.log.Count(func(q sim.Request) bool { return q.Class.IsSMP() }); smps != 0 || errs != nil || later != nil {
			t.Errorf("sent %d SMPs; errors: %v, %v", smps, errs, later)
		}
	})
}

func BenchmarkSweep(b *testing.B) {
	client := ibmad.NewClient(sim.New(sim.FatTree(2048, 64)).Attach())
	defer client.Close()
	subnet, err := smp.Discover(b.Context(), client)
	if err != nil {
		b.Fatal(err)
	}
	before := client.Stats().Sent
	b.ReportAllocs()
	for b.Loop() {
		for _, err := range pma.Sweep(b.Context(), client, subnet, pma.FixedSL(0)) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(client.Stats().Sent-before), "ns/MAD")
}
