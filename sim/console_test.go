//nolint:thelper // the functions given to run are tests, not helpers
package sim_test

import (
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

var commands = []struct{ line, answering, refusal string }{
	{`Unlink "leaf-04"[2]`, "+++++++-++++++", ""},
	{`Unlink "leaf-04"[2]`, "+++++++-++++++", "no cable is plugged in"},
	{"\ufeff relink\t\"H-0002c90300100070\" [1] # back\r", "++++++++++++++", ""},
	{`UNLINK leaf-04`, "++++++--+++-++", ""},
	{`ReLink "S-0002C90300200030"`, "++++++++++++++", ""},
	{`ReLink "leaf-04"`, "++++++++++++++", "no cable was pulled"},
	{`Unlink "leaf-04"[9]`, "++++++++++++++", "leaf-04 has no port 9"},
	{`Unlink "leaf-04" 2`, "++++++++++++++", `"2" follows the port`},
	{`Unlink "leaf-04"[2`, "++++++++++++++", `"[2" follows the port`},
	{`Unlink "leaf-99"`, "++++++++++++++", "leaf-99"},
	{`Unlink`, "++++++++++++++", "is not a command"},
	{`Baselid "leaf-04" 7`, "++++++++++++++", "is not a command"},
	{`  # nothing`, "++++++++++++++", ""},
	{`PerformanceSet "leaf-04"[2] PortCounters.SymbolErrorCounter = 0x10`, "++++++++++++++", ""},
	{`PerformanceSet "leaf-04"[2] PortRcvErrorDetails.PortMalformedPacketErrors=3`, "++++++++++++++", ""},
	{`PerformanceSet "leaf-04"[2] PortVLXmitWaitCounters.PortVLXmitWait2=4`, "++++++++++++++", ""},
	{`PerformanceSet "leaf-04"[2] portvlxmitwaitcounters.portvlxmitwait15=99999`, "++++++++++++++", ""},
	{`PerformanceSet "leaf-04"[2] PortVLXmitWaitCounters.PortVLXmitWait16=1`, "++++++++++++++", "no counter is named"},
	{`PerformanceSet "leaf-04"[2] PortFlowCtlCounters.PortRcvFlowPkts=5`, "++++++++++++++", ""},
	{`PerformanceSet "leaf-04"[2] PortFlowCtlCounters.SymbolErrorCounter=5`, "++++++++++++++", "no counter is named"},
	{`PerformanceSet "leaf-04" PortCounters.SymbolErrorCounter=1`, "++++++++++++++", "want"},
	{`PerformanceSet "leaf-04"[2] PortCounters.Symbols=1`, "++++++++++++++", "Symbols"},
	{`PerformanceSet "leaf-04"[2] PortCounters.SymbolErrorCounter=-1`, "++++++++++++++", "-1"},
}

func TestCommands(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		for _, c := range commands {
			if err := s.Command(c.line); (err != nil) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%s: got %v, want %q", c.line, err, c.refusal)
			}
			equal(t, c.line, answering(t, client), c.answering)
		}
		equal(t, "the counter", s.Counter(s.Node("leaf-04").Port(2), pma.SymbolErrorCounter), 16)
		equal(t, "ibsim's spelling", s.Counter(s.Node("leaf-04").Port(2), pma.PortMalformedPktErrors), 3)
		waits, err := pma.Get[pma.PortVLXmitWaitCounters](t.Context(), client, pma.FixedSL(0), 12, 2)
		check(t, err)
		equal(t, "by VL", waits.ByVL, [16]uint16{2: 4, 15: 65535})
		flow, err := pma.Get[pma.PortFlowCtlCounters](t.Context(), client, pma.FixedSL(0), 12, 2)
		check(t, err)
		equal(t, "by name", flow.PortRcvFlowPkts, 5)
	})
}

func FuzzCommand(f *testing.F) {
	for _, c := range commands {
		f.Add(c.line)
	}
	topology := sim.Random(1, 3, 8)
	f.Add(`ReLink "host-004 mlx5_0"`)
	f.Fuzz(func(_ *testing.T, line string) {
		_ = sim.New(small()).Command(line)
		_ = sim.New(topology).Command(line)
	})
}

func TestNilAndZero(t *testing.T) {
	for _, s := range []*sim.Subnet{sim.New(nil), new(sim.Subnet)} {
		s.SetSL(1, 1)
		s.SetKeys(smp.Keys{Default: 1})
		s.MoveSM(nil)
		s.Unconfigure()
		is(t, "Command", s.Command("Unlink a"), smp.ErrNoSubnet)
		is(t, "LocalPort", failure(s.Attach().LocalPort()), smp.ErrNoSubnet)
		check(t, s.Attach().Close())
		equal(t, "requests", len(s.Record().Requests()), 0)
	}
	is(t, "an empty subnet", failure(sim.New(new(smp.Subnet)).Attach().LocalPort()), ibmad.ErrClosed)
	check(t, new(sim.Server).Close())
	equal(t, "an empty log", len(new(sim.Log).Requests()), 0)
}
