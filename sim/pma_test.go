//nolint:thelper // the functions given to run are tests, not helpers
package sim_test

import (
	"math"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
)

const (
	sl0        = pma.FixedSL(0)
	everything = pma.ErrorCounters | pma.TrafficCounters | pma.DetailCounters | pma.FECCounters
)

func counters[A any, P interface {
	*A
	ibmad.Attribute
}](t *testing.T, client *ibmad.Client, port ibmad.PortNum) A {
	t.Helper()
	value, err := pma.Get[A, P](t.Context(), client, sl0, 9, port)
	check(t, err)
	return value
}

func TestEachCounterIsReadAndClearedAlone(t *testing.T) {
	counts := map[pma.Capabilities]int{
		sim.ModernPMA: 35, 0: 26, pma.CapExtendedWidthNoIETF | pma.CapXmitWait | pma.CapQP1Dropped: 28,
	}
	for caps, present := range counts {
		run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
			p := s.Node("leaf-01").Port(2)
			s.SetPMA(p.Node, caps)
			seen := 0
			for one := range everything.All() {
				for counter := range everything.All() {
					s.SetCounter(p, counter, 1)
				}
				s.AddCounter(p, one, 6)
				got, err := pma.Read(t.Context(), client, sl0, 9, 2, everything)
				check(t, err)
				for counter, value := range got.All() {
					equal(t, counter.String(), value.Count, s.Counter(p, counter))
				}
				if _, ok := got.Get(one); !ok {
					continue
				}
				if seen++; pma.FECCounters.Has(one) {
					continue
				}
				check(t, failure(pma.ReadAndClear(t.Context(), client, sl0, 9, 2, pma.SetOf(one))))
				for counter := range everything.All() {
					equal(t, counter.String()+" is clear", s.Counter(p, counter) == 0, counter == one)
				}
			}
			equal(t, "counters present", seen, present)
		})
	}
}

func TestCountersStick(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		p := s.Node("leaf-01").Port(2)
		s.SetPMA(p.Node, pma.CapXmitWait|pma.CapQP1Dropped|pma.CapRSFEC)
		for counter := range everything.All() {
			s.SetCounter(p, counter, 1<<40)
			s.AddCounter(p, counter, math.MaxUint64)
		}
		got, err := pma.Read(t.Context(), client, sl0, 9, 2, everything)
		check(t, err)
		for counter, value := range got.All() {
			equal(t, counter.String()+" is stuck", value.Stuck, true)
		}
		equal(t, "4 bits", counters[pma.PortCounters](t, client, 2).LocalLinkIntegrityErrors, 15)
	})
}

func TestRates(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		p := s.Node("leaf-01").Port(2)
		after := func(d time.Duration) uint64 {
			time.Sleep(d)
			return counters[pma.PortCountersExtended](t, client, 2).PortXmitData
		}
		s.SetCounter(p, pma.PortXmitData, 100)
		s.SetRate(p, pma.PortXmitData, 0.5)
		equal(t, "growing", [3]uint64{after(time.Second), after(time.Second), after(time.Minute)}, [3]uint64{100, 101, 131})
		check(t, failure(pma.ReadAndClear(t.Context(), client, sl0, 9, 2, pma.TrafficCounters)))
		equal(t, "after a clear", after(10*time.Second), 5)
		s.SetRate(p, pma.PortXmitData, 0)
		equal(t, "stopped", after(time.Hour), 5)
	})
}

func TestSums(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		leaf := s.Node("leaf-01")
		s.SetCounter(leaf.Port(1), pma.SymbolErrorCounter, 40000)
		s.SetCounter(leaf.Port(4), pma.SymbolErrorCounter, 40000)
		equal(t, "wide", counters[pma.PortCountersExtended](t, client, pma.AllPorts).SymbolErrorCounter, 80000)
		equal(t, "narrow", counters[pma.PortCounters](t, client, pma.AllPorts).SymbolErrorCounter, 65535)
		s.SetSum(leaf, pma.SymbolErrorCounter, 0)
		equal(t, "a lie", counters[pma.PortCounters](t, client, pma.AllPorts), pma.PortCounters{PortSelect: pma.AllPorts})
		equal(t, "the port", counters[pma.PortCounters](t, client, 4).SymbolErrorCounter, 40000)
		check(t, failure(pma.Set(t.Context(), client, sl0, 9, pma.PortCounters{PortSelect: pma.AllPorts, CounterSelect: 1})))
		equal(t, "all cleared", s.Counter(leaf.Port(1), pma.SymbolErrorCounter)+s.Counter(leaf.Port(4), pma.SymbolErrorCounter), 0)
	})
}

func TestOtherCounterAttributes(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		ctx, p := t.Context(), s.Node("leaf-01").Port(2)
		s.SetCounterAttribute(p, &pma.PortXmitDataSL{BySL: [16]uint32{1, 2, 15: 3}})
		s.SetCounterAttribute(p, &pma.PortVLXmitFlowCtlUpdateErrors{ByVL: [16]uint8{3, 3, 3}})
		s.SetCounterAttribute(p, &pma.PortExtendedSpeedsCountersRSFEC{FECCorrectableSymbolCounterLane: [12]uint32{3: 9}})
		s.SetCounter(p, pma.PortFECCorrectedSymbolCounter, 9)

		bySL, err := pma.Set(ctx, client, sl0, 9, pma.PortXmitDataSL{PortSelect: 2, CounterSelect: 1<<15 | 1})
		check(t, err)
		equal(t, "by SL", bySL.BySL, [16]uint32{1: 2})
		byVL, err := pma.Set(ctx, client, sl0, 9, pma.PortVLXmitFlowCtlUpdateErrors{PortSelect: 2, CounterSelect: 2})
		check(t, err)
		equal(t, "by VL", byVL.ByVL, [16]uint8{3, 0, 3})
		equal(t, "another port", counters[pma.PortXmitDataSL](t, client, 1), pma.PortXmitDataSL{PortSelect: 1})

		fec := counters[pma.PortExtendedSpeedsCountersRSFEC](t, client, 2)
		equal(t, "FEC", [2]uint32{fec.FECCorrectableSymbolCounterLane[3], fec.PortFECCorrectedSymbolCounter}, [2]uint32{9, 9})
		check(t, failure(pma.Set(ctx, client, sl0, 9,
			pma.PortExtendedSpeedsCountersRSFEC{PortSelect: 2, CounterSelect: math.MaxUint64})))
		equal(t, "FEC cleared", counters[pma.PortExtendedSpeedsCountersRSFEC](t, client, 2),
			pma.PortExtendedSpeedsCountersRSFEC{PortSelect: 2})
	})
}

func TestRefusedCounters(t *testing.T) {
	topology := small()
	topology.PortByLID(9).Node.Switch.EnhancedPort0 = false
	run(t, topology, func(t *testing.T, s *sim.Subnet, c *ibmad.Client) {
		ctx := t.Context()
		s.SetPMA(s.Node("leaf-01"), 0)
		is(t, "extended", failure(pma.Get[pma.PortCountersExtended](ctx, c, sl0, 9, 1)), ibmad.StatusUnsupportedAttribute)
		is(t, "a switch's at a host", failure(pma.Get[pma.SwPortVLCongestion](ctx, c, sl0, 2, 1)), ibmad.StatusUnsupportedAttribute)
		for _, port := range []ibmad.PortNum{0, 5, pma.AllPorts} {
			is(t, "port of a switch", failure(pma.Get[pma.PortCounters](ctx, c, sl0, 9, port)), ibmad.StatusInvalidField)
		}
		is(t, "port of a host", failure(pma.Get[pma.PortCounters](ctx, c, sl0, 2, 2)), ibmad.StatusInvalidField)
	})
}
