package pma_test

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
)

const everything = pma.ErrorCounters | pma.TrafficCounters | pma.DetailCounters | pma.FECCounters

func TestRead(t *testing.T) {
	const large = 1 << 40
	stuck := func(bits int) *pma.Value { return &pma.Value{Count: 1<<bits - 1, Stuck: true} }
	for _, tt := range []struct {
		caps    pma.Capabilities
		counter pma.Counter
		count   uint64
		want    *pma.Value // nil if absent
	}{
		{0, pma.SymbolErrorCounter, 65534, &pma.Value{Count: 65534}},
		{0, pma.SymbolErrorCounter, large, stuck(16)},
		{0, pma.LinkDownedCounter, large, stuck(8)},
		{0, pma.LocalLinkIntegrityErrors, large, stuck(4)},
		{0, pma.ExcessiveBufferOverrunErrors, 14, &pma.Value{Count: 14}},
		{0, pma.PortXmitData, large, stuck(32)},
		{0, pma.PortLoopingErrors, large, stuck(16)},
		{0, pma.PortXmitWait, 1, nil},
		{0, pma.QP1Dropped, 1, nil},
		{0, pma.PortFECCorrectedSymbolCounter, 1, nil},
		{pma.CapXmitWait, pma.PortXmitWait, large, stuck(32)},
		{pma.CapExtendedWidthNoIETF, pma.PortXmitData, large, &pma.Value{Count: large}},
		{pma.CapExtendedWidthNoIETF, pma.PortUnicastRcvPkts, 1, nil},
		{pma.CapExtendedWidth, pma.PortUnicastRcvPkts, 0, &pma.Value{}},
		{pma.CapExtendedWidth, pma.SymbolErrorCounter, large, stuck(16)},
		{pma.CapExtendedWidth | pma.CapExtendedErrors, pma.PortXmitWait, 1, nil},
		{pma.CapExtendedErrors, pma.SymbolErrorCounter, large, stuck(16)},
		{sim.ModernPMA, pma.SymbolErrorCounter, 65535, &pma.Value{Count: 65535}},
		{sim.ModernPMA, pma.SymbolErrorCounter, math.MaxUint64, &pma.Value{Count: 65535, Stuck: true, Invalid: true}},
		{sim.ModernPMA, pma.PortUnicastRcvPkts, noCount, &pma.Value{Invalid: true}},
		{sim.ModernPMA, pma.PortFECCorrectedSymbolCounter, large, stuck(32)},
	} {
		r := newRig(t, sim.FatTree(1, 4))
		port := r.subnet.Origin
		r.SetPMA(port.Node, tt.caps)
		r.SetCounter(port, tt.counter, tt.count)
		counters, err := pma.Read(r.ctx, r.client, r.sls, port.LID(), port.Num, everything)
		if got, ok := counters.Get(tt.counter); err != nil || ok != (tt.want != nil) || ok && got != *tt.want {
			t.Errorf("%#x: %v at %d: got %v, %t, %v; want %v", tt.caps, tt.counter, tt.count, got, ok, err, tt.want)
		}
	}
}

func TestEachCounterHasItsField(t *testing.T) {
	for caps, present := range map[pma.Capabilities]int{sim.ModernPMA: 35, pma.CapXmitWait | pma.CapQP1Dropped: 28} {
		r := newRig(t, sim.FatTree(1, 4))
		port := r.subnet.Origin
		r.SetPMA(port.Node, caps)
		for counter := range everything.All() {
			r.SetCounter(port, counter, uint64(counter)+1)
		}
		counters, err := pma.Read(r.ctx, r.client, r.sls, port.LID(), port.Num, everything)
		got := maps.Collect(counters.All())
		if err != nil || len(got) != present {
			t.Errorf("%#x: got %v, %v; want %d counters", caps, got, err, present)
		}
		for counter, value := range got {
			if value.Count != uint64(counter)+1 {
				t.Errorf("%#x: %v is %v", caps, counter, value)
			}
		}
	}
}

func TestGetAndSet(t *testing.T) {
	r := newRig(t, sim.FatTree(1, 4))
	port := r.Node("leaf-01").Port(3)
	r.SetSL(port.LID(), 5)
	r.SetCounterAttribute(port, &pma.PortXmitDataSL{BySL: [16]uint32{1, 2, 3}})
	_, err := pma.Set(r.ctx, r.client, pma.FixedSL(5), port.LID(), pma.PortXmitDataSL{PortSelect: 3, CounterSelect: 1 << 1})
	if err != nil {
		t.Fatal(err)
	}
	got, err := pma.Get[pma.PortXmitDataSL](r.ctx, r.client, pma.FixedSL(5), port.LID(), 3)
	if err != nil || got.BySL != [16]uint32{1, 0, 3} {
		t.Errorf("got %v, %v", got, err)
	}
	info, err := pma.Get[ibmad.ClassPortInfo](r.ctx, r.client, pma.FixedSL(5), port.LID(), 3)
	if err != nil || !pma.CapabilitiesOf(info).Has(sim.ModernPMA) {
		t.Errorf("got %+v, %v", info, err)
	}
	if wrong := r.log.Count(func(q sim.Request) bool { return q.WrongSL }); wrong != 0 {
		t.Errorf("%d requests on a wrong SL", wrong)
	}
	if _, err := pma.Get[pma.PortCounters](r.ctx, r.client, r.sls, port.LID(), 9); !errors.Is(err, ibmad.StatusInvalidField) {
		t.Errorf("a port that is not there: %v", err)
	}
	if _, err := pma.Get[pma.PortCounters](r.ctx, r.client, r.sls, 0, 1); !errors.Is(err, ibmad.ErrNoLID) {
		t.Errorf("LID 0: %v", err)
	}
}

func TestCounterText(t *testing.T) {
	for counter := range everything.All() {
		if got, err := pma.ParseCounter(counter.String()); err != nil || got != counter {
			t.Errorf("%v: parsed as %v, %v", counter, got, err)
		}
	}
	var c pma.Counters
	c.Put(pma.VL15Dropped, pma.Value{Count: 65535, Stuck: true})
	c.Put(pma.PortRcvData, pma.Value{})
	c.Put(200, pma.Value{Count: 1})
	const want = `{"PortRcvData":{"count":0},"VL15Dropped":{"count":65535,"stuck":true}}`
	if got, err := json.Marshal(c); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestDecodeAllocatesNothing(t *testing.T) {
	var counters pma.PortCounters
	data := make([]byte, 192)
	if n := testing.AllocsPerRun(10, func() { _ = counters.UnmarshalBinary(data) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
