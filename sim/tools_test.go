package sim_test

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

var fieldLine = regexp.MustCompile(`(?m)^(\w+):\.*(.*)$`)

// prints checks fields in the output of perfquery or smpquery.
func prints(t *testing.T, result testutil.Result, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for _, field := range fieldLine.FindAllStringSubmatch(result.Stdout, -1) {
		got[field[1]] = field[2]
	}
	for name := range want {
		if got[name] != want[name] {
			t.Errorf("%s is %q, want %q; %s", name, got[name], want[name], result.Stderr)
		}
	}
}

func TestPerfqueryReadsCounters(t *testing.T) {
	s := sim.New(small())
	fabric, p := testutil.Serve(t, s), s.Node("leaf-01").Port(3)
	client := fabric.Client(t)
	for _, c := range []struct {
		flag     string
		counters pma.CounterSet
		base     uint64
	}{
		{"--extended", pma.ErrorCounters | pma.TrafficCounters, 1 << 40},
		{"--extended_speeds", pma.FECCounters, 1 << 30},
		{"--rcverr", pma.PortRcvErrors.Details(), 1 << 10},
		{"--xmtdisc", pma.PortXmitDiscards.Details(), 1 << 10},
	} {
		want := map[string]string{}
		for counter := range c.counters.All() {
			s.SetCounter(p, counter, c.base+uint64(counter))
			name := counter.String()
			if pma.FECCounters.Has(counter) {
				name = strings.Replace(name, "Counter", "Ctr", 1)
			}
			want[name] = fmt.Sprint(c.base + uint64(counter))
		}
		for _, garbled := range []string{"VL15Dropped", "PortXmitWait", "QP1Dropped"} { // by libumad2sim
			delete(want, garbled)
		}
		prints(t, fabric.RunTool(t, "perfquery", c.flag, "9", "3"), want)

		ours, err := pma.Read(t.Context(), client, pma.FixedSL(0), 9, 3, c.counters)
		check(t, err)
		for counter := range c.counters.All() {
			value, _ := ours.Get(counter)
			equal(t, counter.String(), value.Count, c.base+uint64(counter))
		}
	}

	fabric.RunTool(t, "perfquery", "--extended", "--Reset_only", "9", "3", "0x1") // and all errors
	clears := map[pma.Counter]bool{
		pma.PortXmitData: true, pma.SymbolErrorCounter: true, pma.PortRcvData: false, pma.QP1Dropped: true,
	}
	for counter, cleared := range clears {
		equal(t, "perfquery has cleared "+counter.String(), s.Counter(p, counter) == 0, cleared)
	}
}

func TestPerfqueryReadsRows(t *testing.T) {
	s := sim.New(small())
	fabric, p := testutil.Serve(t, s), s.Node("leaf-01").Port(3)
	client := fabric.Client(t)
	for _, c := range []struct {
		flag, name, field string
		value             ibmad.Attribute
	}{
		{"--xmtsl", "XmtDataSL", "BySL", &pma.PortXmitDataSL{}},
		{"--rcvsl", "RcvDataSL", "BySL", &pma.PortRcvDataSL{}},
		{"--slrcvfecn", "PortSLRcvFECN", "BySL", &pma.PortSLRcvFECN{}},
		{"--slrcvbecn", "PortSLRcvBECN", "BySL", &pma.PortSLRcvBECN{}},
		{"--vloppackets", "PortVLOpPackets", "ByVL", &pma.PortVLOpPackets{}},
		{"--vlopdata", "PortVLOpData", "ByVL", &pma.PortVLOpData{}},
		{"--vlxmitcounters", "PortVLXmitWait", "ByVL", &pma.PortVLXmitWaitCounters{}},
		{"--vlxmitflowctlerrors", "PortVLXmitFlowCtlUpdateErrors", "ByVL", &pma.PortVLXmitFlowCtlUpdateErrors{}},
		{"--swportvlcong", "SWPortVLCongestion", "ByVL", &pma.SwPortVLCongestion{}},
		{"--vlxmittimecc", "PortVLXmitTimeCong", "ByVL", &pma.PortVLXmitTimeCong{}},
		{"--extended_speeds", "FECCorrectableSymbolCtrLane", "FECCorrectableSymbolCounterLane", &pma.PortExtendedSpeedsCountersRSFEC{}},
	} {
		t.Run(c.flag, func(t *testing.T) {
			row, want := reflect.ValueOf(c.value).Elem().FieldByName(c.field), map[string]string{}
			for i := range row.Len() {
				count := uint64(1000 + i)
				if row.Index(i).OverflowUint(count) {
					count = uint64(i % 3)
				}
				row.Index(i).SetUint(count)
				want[fmt.Sprint(c.name, i)] = fmt.Sprint(count)
			}
			s.SetCounterAttribute(p, c.value)
			prints(t, fabric.RunTool(t, "perfquery", c.flag, "9", "3"), want)

			ours := reflect.New(reflect.TypeOf(c.value).Elem())
			into, _ := reflect.TypeAssert[ibmad.Attribute](ours)
			check(t, pma.GetInto(t.Context(), client, pma.FixedSL(0), 9, 3, into))
			equal(t, "ours", ours.Elem().FieldByName(c.field).Interface(), row.Interface())
		})
	}
}

func TestIBQueryErrorsFindsWhatWasSet(t *testing.T) {
	s := sim.New(small())
	s.SetCounter(s.Node("leaf-01").Port(3), pma.VL15Dropped, 7)
	s.SetCounter(s.Node("leaf-01").Port(3), pma.PortXmitWait, 8)
	fabric := testutil.Serve(t, s)
	// With -G, its routes start by LID and go on directed.
	for _, args := range [][]string{{"--skip-sl"}, {"--skip-sl", "-G", s.Node("leaf-01").GUID.String()}} {
		got := fabric.RunTool(t, "ibqueryerrors", args...)
		if !strings.Contains(got.Stdout, "port 3: [VL15Dropped == 7] [PortXmitWait == 8]\n") ||
			!strings.Contains(got.Stdout, " 1 ports have errors") {
			t.Errorf("%q: %+v", args, got)
		}
	}
}

func TestToolsReadSpeeds(t *testing.T) {
	for _, c := range []struct {
		link         smp.Link
		run          func(testutil.Fabric, testing.TB, string, ...string) testutil.Result
		field, speed string
	}{
		{smp.Link{Width: smp.Width4x, Speed: smp.EDR}, testutil.Fabric.RunTool, "LinkSpeedExtActive", "25.78125 Gbps"},
		{smp.Link{Width: smp.Width2x, Speed: smp.HDR}, testutil.Fabric.RunTool, "LinkSpeedExtActive", "53.125 Gbps"},
		{smp.Link{Width: smp.Width4x, Speed: smp.NDR}, testutil.Fabric.RunTool, "LinkSpeedExtActive", "106.25 Gbps"},
		{smp.Link{Width: smp.Width4x, Speed: smp.XDR}, testutil.Fabric.RunNewTool, "LinkSpeedExtActive2", "212.5 Gbps"},
	} {
		t.Run(c.link.String(), func(t *testing.T) {
			s := sim.New(sim.FatTree(8, 4, sim.WithLink(c.link)))
			s.SetQuirks(sim.HiddenExtendedSpeeds)
			fabric := testutil.Serve(t, s)
			for _, lid := range []string{"2", "9"} {
				prints(t, c.run(fabric, t, "smpquery", "--extended", "portinfo", lid, "1"),
					map[string]string{c.field: c.speed, "LinkWidthActive": strings.ToUpper(c.link.Width.String())})
			}
			equal(t, "ours", fabric.Discover(t).PortByLID(2).Peer.Link(), c.link)
			s.SetQuirks(0)
			equal(t, "links in ibnetdiscover", strings.Count(c.run(fabric, t, "ibnetdiscover").Stdout, c.link.String()), 2*16)
		})
	}
}

func TestSmpqueryReadsExtendedPortInfo(t *testing.T) {
	s := sim.New(sim.FatTree(8, 4, sim.WithLink(smp.Link{Speed: smp.NDR})))
	fabric, leaf := testutil.Serve(t, s), s.Node("leaf-01").Port(0)
	client := fabric.Client(t)
	set(t, client, leaf, 3, smp.PortInfoExtended{EDRFECModeEnabled: 1, HDRFECModeEnabled: 4, NDRFECModeEnabled: 5})
	ours := get[smp.PortInfoExtended](t, client, leaf, 3)
	equal(t, "ours", [4]uint16{ours.FECModeActive, ours.EDRFECModeEnabled, ours.HDRFECModeEnabled, ours.NDRFECModeEnabled},
		[4]uint16{2, 1, 4, 5})
	// libibmad takes the fields from HDR on from the wrong half of their word.
	// OpenSM's header, which internal/libibmad compares, has them where we do.
	prints(t, fabric.RunTool(t, "smpquery", "portinfoextended", "9", "3"), map[string]string{
		"FECModeActive": "2", "EDRFECModeEnabled": "0x0001", "EDRFECModeSupported": "0x0005", "FDRFECModeEnabled": "0x0000",
	})
}

func TestIBPortStateTakesALinkDownAndUp(t *testing.T) {
	s := sim.New(small())
	fabric := testutil.Serve(t, s)
	for _, c := range []struct{ action, state, phys string }{
		{"disable", "Down", "Disabled"}, {"enable", "Active", "LinkUp"}, {"reset", "Active", "LinkUp"},
	} {
		equal(t, c.action, fabric.RunTool(t, "ibportstate", "9", "2", c.action).Exit, 0)
		prints(t, fabric.RunTool(t, "smpquery", "portinfo", "9", "2"), map[string]string{"LinkState": c.state, "PhysLinkState": c.phys})
	}
	equal(t, "times down", s.Counter(s.Node("leaf-01").Port(2), pma.LinkDownedCounter), 2)
}
