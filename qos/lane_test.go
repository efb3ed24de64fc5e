package qos_test

import (
	"errors"
	"maps"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestLane(t *testing.T) {
	tables := qos.Tables{
		VLs: smp.VLs4, High: qos.Arbitration{{VL: 1, Weight: 64}}, Low: qos.Arbitration{{VL: 0, Weight: 64}, {VL: 0, Weight: 64}},
		SL2VL: []qos.Mapping{{1: 1, 2: 2, 3: 15, 4: 4}, {0: 1}},
	}
	noLimit, blank, oneVL := tables, tables, qos.Tables{VLs: smp.VLs1}
	noLimit.HighLimit = qos.NoLimit
	blank.High, blank.Low = make(qos.Arbitration, 8), make(qos.Arbitration, 8)
	for _, c := range []struct {
		tables qos.Tables
		in     ibmad.PortNum
		sl     ibmad.SL
		want   string
	}{
		{tables, 0, 0, "VL 0, weight 128, 50%"},
		{tables, 0, 1, "VL 1, weight 64 (high), 50%"},
		{tables, 1, 0, "VL 1, weight 64 (high), 50%"},
		{tables, 0, 2, "VL 2, starved"},
		{tables, 0, 3, "VL 15, dropped"},
		{tables, 0, 4, "VL 4, dropped"},
		{tables, 0, 16, "VL 15, dropped"},
		{noLimit, 0, 0, "VL 0, weight 128, preempted"},
		{blank, 0, 2, "VL 2"},
		{oneVL, 0, 7, "VL 0"},
	} {
		if got := c.tables.Lane(c.in, c.sl).String(); got != c.want {
			t.Errorf("SL %d from port %d: got %q, want %q", c.sl, c.in, got, c.want)
		}
	}
}

func TestReadHopReadsOnlyThatHop(t *testing.T) {
	topology, name := oneSwitch(nil)
	f := start(t, topology)
	f.apply(everything)
	f.byInput(f.port(name, 2), 4)
	whole := f.read()
	for _, port := range []*smp.Port{f.port(name, 2), f.subnet.Origin} {
		out := must(smp.ReadPort(t.Context(), f.client, port))
		for in := range ibmad.PortNum(4) {
			f.log.Reset()
			hop := must(qos.ReadHop(t.Context(), f.client, port.Address(), in, out))
			if sent := len(f.log.Requests()); sent != 3 {
				t.Errorf("%v took %d SMPs", port, sent)
			}
			for sl := range qos.AllSLs.All() {
				got, want := hop.Lane(in, sl), whole.Ports[port].Lane(in, sl)
				if got.Share, want.Share = 0, 0; got != want {
					t.Errorf("%v from %d: got %v, want %v", port, in, got, want)
				}
			}
		}
	}
	f.Intercept(func(sim.Request) sim.Fault { return sim.Fault{Status: ibmad.StatusInvalidField} })
	if hop, err := qos.ReadHop(t.Context(), f.client, f.subnet.Origin.Address(), 0, f.subnet.Origin); hop != nil ||
		!errors.Is(err, ibmad.StatusInvalidField) {
		t.Errorf("got %v, %v", hop, err)
	}
}

func TestLanesOfASubnet(t *testing.T) {
	const conf = "qos_high_limit 255\nqos_vlarb_high 1:4\nqos_vlarb_low 0:4\nqos_sl2vl 0,1,2\nqos_swe_sl2vl 0,1,15\n"
	f := start(t, sim.FatTree(2, 4))
	must(newPlan(t, f.read(), conf, 0).Apply(t.Context(), f.client, qos.WithForce()))
	state, got := f.read(), map[qos.Kind]qos.Class{}
	for _, use := range state.Lanes(qos.SLs(2)) {
		got[use.Fault] = qos.ClassOf(use.Ports[0])
	}
	if !maps.Equal(got, map[qos.Kind]qos.Class{qos.Starved: qos.Host, qos.Dropped: qos.External}) {
		t.Errorf("SL 2: %v", got)
	}
	for sls, want := range map[qos.SLSet]qos.Kind{qos.SLs(0): "", qos.SLs(0, 1): qos.Preempted} {
		if got := state.Lanes(sls)[0]; got.Fault != want {
			t.Errorf("SL 0 among %v: %v", sls, got.Lane)
		}
	}
}

func TestNamedSLsMustWork(t *testing.T) {
	const (
		drops3   = plain + "qos_sl2vl 0,1,2,15,4,5,6,7,0,1,2,3,4,5,6,7\n"
		starves3 = plain + "qos_vlarb_low 0:4,1:4,2:4,4:4\n"
	)
	for _, c := range []struct {
		today, conf string
		named       qos.SLSet
		want        qos.Kind
	}{
		{plain, drops3, 0, ""},
		{plain, drops3, qos.SLs(3), qos.Dropped},
		{drops3, drops3, qos.SLs(3), qos.Dropped},
		{drops3, drops3, qos.SLs(2), ""},
		{drops3, plain, qos.SLs(3), ""},
		{starves3, starves3, qos.SLs(3), qos.Starved},
	} {
		state := stateOf(t, sim.FatTree(2, 4), c.today, smp.VLs8)
		plan := must(qos.NewPlan(state, readConfig(t, c.conf), qos.SLs(0), qos.WithNamedSLs(c.named), qos.WithNoOtherSLs()))
		var got qos.Kind
		if len(plan.Hazards) > 0 {
			got = plan.Hazards[0].Kind
		}
		if got != c.want || plan.InUse != c.named|qos.SLs(0) {
			t.Errorf("%+v:\n%v", c, plan)
		}
	}
}
