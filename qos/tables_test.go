package qos_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/smp"
)

// portInfo describes a port that maps SLs, and has tables of one capacity.
func portInfo(vls smp.VLCount, capacity uint8) smp.PortInfo {
	return smp.PortInfo{
		Capabilities: smp.CapSLMapping, VLCap: smp.VLs15, OperationalVLs: vls,
		VLArbHighCap: capacity, VLArbLowCap: capacity, NeighborMTU: ibmad.MTU4096,
	}
}

func readConfig(tb testing.TB, text string) *qos.Config {
	tb.Helper()
	config, err := qos.ReadConfig(strings.NewReader(text))
	if err != nil {
		tb.Fatal(err)
	}
	return config
}

// build returns the tables that a host's port gets from a file.
func build(tb testing.TB, conf string, info smp.PortInfo) *qos.Tables {
	tb.Helper()
	tables, err := readConfig(tb, conf).Settings[qos.Host].Build(info)
	if err != nil {
		tb.Fatal(err)
	}
	return &tables
}

func TestBuildFitsVLs(t *testing.T) {
	const conf = "qos_sl2vl 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\nqos_vlarb_low 3:1,6:2,14:3"
	for _, c := range []struct {
		vls        smp.VLCount
		sl2vl, low string
	}{
		{smp.VLs1, "0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,15", "0:1,0:2,0:3"},
		{smp.VLs2, "0,1,0,1,0,1,0,1,0,1,0,1,0,1,0,15", "1:1,0:2,0:3"},
		{smp.VLs4, "0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,15", "3:1,2:2,2:3"},
		{smp.VLs8, "0,1,2,3,4,5,6,7,0,1,2,3,4,5,6,15", "3:1,6:2,6:3"},
		{smp.VLs15, "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", "3:1,6:2,14:3"},
	} {
		tables := build(t, conf, portInfo(c.vls, 8))
		table, ok := tables.Table(7)
		if got := qos.Mapping(table.VLs).String(); !ok || got != c.sl2vl || tables.Low.String() != c.low {
			t.Errorf("%v: SL2VL %s and low table %v, want %s and %s", c.vls, got, tables.Low, c.sl2vl, c.low)
		}
	}
}

func TestBuildFitsCapacity(t *testing.T) {
	s := qos.Defaults()
	s.High, s.Low = nil, nil
	for i := range uint8(qos.MaxEntries) {
		s.Low = append(s.Low, smp.VLArbEntry{VL: 1, Weight: 1 + i})
		s.High = append(s.High, smp.VLArbEntry{VL: 2, Weight: 101 + i})
	}
	for _, capacity := range []uint8{0, 1, 8, 32, 33, 63, 64, 255} {
		tables, err := s.Build(portInfo(smp.VLs8, capacity))
		if err != nil {
			t.Fatal(err)
		}
		for part, at := range map[smp.VLArbPart]struct {
			list  qos.Arbitration
			first int
		}{
			smp.VLArbLowFirst: {s.Low, 0}, smp.VLArbLowSecond: {s.Low, 32},
			smp.VLArbHighFirst: {s.High, 0}, smp.VLArbHighSecond: {s.High, 32},
		} {
			var want smp.VLArbBlock
			for i := at.first; i < min(at.first+32, int(capacity)); i++ {
				want.Entries[i-at.first] = at.list[i]
			}
			if got, ok := tables.Block(part); got != want || ok != (int(capacity) > at.first) {
				t.Errorf("capacity %d, block %d: %v, %v, want %v", capacity, part, got, ok, want)
			}
		}
	}
}

func TestBuildLeavesOutWhatAPortLacks(t *testing.T) {
	info := portInfo(smp.VLs8, 8)
	info.Capabilities = 0
	if _, ok := build(t, "qos TRUE", info).Table(0); ok {
		t.Error("a port that cannot map SLs has an SL2VL table")
	}
	info = portInfo(smp.VLs1, 8)
	info.VLCap = smp.VLs1
	tables := build(t, "qos_high_limit 6", info)
	if _, ok := tables.Block(smp.VLArbLowFirst); ok || tables.HighLimit != 0 {
		t.Errorf("a port with one VL arbitrates: %+v", tables)
	}
}

func TestBuildRefuses(t *testing.T) {
	for want, spoil := range map[string]func(*qos.Settings, *smp.PortInfo){
		"VL 15 carries no data": func(s *qos.Settings, _ *smp.PortInfo) { s.Low[3].VL = 15 },
		"65 entries":            func(s *qos.Settings, _ *smp.PortInfo) { s.High = make(qos.Arbitration, 65) },
		"no VL 16":              func(s *qos.Settings, _ *smp.PortInfo) { s.SL2VL[2] = 16 },
		"not 16":                func(s *qos.Settings, _ *smp.PortInfo) { s.MaxVLs = 16 },
		"OperationalVLs is 0":   func(_ *qos.Settings, info *smp.PortInfo) { info.OperationalVLs = 0 },
	} {
		s, info := qos.Defaults(), portInfo(smp.VLs8, 8)
		spoil(&s, &info)
		if _, err := s.Build(info); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestShares(t *testing.T) {
	const threeVLs = "qos_sl2vl 0,1,2\n"
	for _, c := range []struct {
		name, conf string
		mtu        ibmad.MTU
		want       []float64
	}{
		{"by weight", "qos_vlarb_high 0:0\nqos_vlarb_low 0:64,1:192", ibmad.MTU4096, []float64{.25, .75}},
		{"a VL many times", "qos_vlarb_high 0:64,1:64,0:128\nqos_vlarb_low 0:0", ibmad.MTU4096, []float64{.75, .25}},
		{"whole packets", "qos_vlarb_high 0:0\nqos_vlarb_low 0:1,1:64,2:65", ibmad.MTU4096, []float64{.25, .25, .5}},
		{"small packets", "qos_vlarb_high 0:0\nqos_vlarb_low 0:4,1:12", ibmad.MTU256, []float64{.25, .75}},
		{"limit 0 alternates", "qos_vlarb_high 0:255\nqos_vlarb_low 1:64,2:64", ibmad.MTU2048, []float64{.5, .25, .25}},
		{"limit 2", "qos_high_limit 2\nqos_vlarb_high 0:4\nqos_vlarb_low 1:255", ibmad.MTU2048, []float64{.8, .2}},
		{"no limit", "qos_high_limit 255\nqos_vlarb_high 0:4\nqos_vlarb_low 1:255", ibmad.MTU4096, []float64{1}},
		{"no limit on an idle table", "qos_high_limit 255\nqos_vlarb_high 5:4\nqos_vlarb_low 1:4", ibmad.MTU4096, []float64{0, 1}},
		{"in both tables", "qos_vlarb_high 0:4\nqos_vlarb_low 0:4,1:4", 0, []float64{.75, .25}},
		{"no weight", "qos_vlarb_high 0:0\nqos_vlarb_low 0:0", ibmad.MTU4096, nil},
	} {
		info := portInfo(smp.VLs8, 8)
		info.NeighborMTU = c.mtu
		var want [qos.NumDataVLs]float64
		copy(want[:], c.want)
		got := build(t, threeVLs+c.conf, info).Shares()
		if !slices.EqualFunc(got[:], want[:], func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
			t.Errorf("%s: %v, want %v", c.name, got, c.want)
		}
	}
}

func drawSettings(t *rapid.T) qos.Settings {
	entry := rapid.Custom(func(t *rapid.T) smp.VLArbEntry {
		return smp.VLArbEntry{VL: ibmad.VL(rapid.IntRange(0, 14).Draw(t, "VL")), Weight: rapid.Byte().Draw(t, "weight")}
	})
	s := qos.Settings{
		HighLimit: rapid.Byte().Draw(t, "limit"), MaxVLs: rapid.IntRange(1, 15).Draw(t, "max VLs"),
		High: rapid.SliceOfN(entry, 0, 64).Draw(t, "high"), Low: rapid.SliceOfN(entry, 0, 64).Draw(t, "low"),
	}
	for sl := range s.SL2VL {
		s.SL2VL[sl] = ibmad.VL(rapid.IntRange(0, 15).Draw(t, "VL"))
	}
	return s
}

func TestBuiltTablesFitAnyPort(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		info := portInfo(smp.VLCount(rapid.IntRange(1, 5).Draw(t, "VLs")), uint8(rapid.IntRange(1, 64).Draw(t, "capacity")))
		tables, err := drawSettings(t).Build(info)
		if err != nil || len(tables.Low) != int(info.VLArbLowCap) {
			t.Fatal(tables, err)
		}
		vls := ibmad.VL(info.OperationalVLs.VLs())
		if slices.ContainsFunc(slices.Concat(tables.High, tables.Low), func(e smp.VLArbEntry) bool { return e.VL >= vls }) ||
			slices.ContainsFunc(tables.SL2VL[0][:], func(vl ibmad.VL) bool { return vl >= vls && vl != ibmad.VL15 }) {
			t.Fatalf("a VL is not operational: %+v", tables)
		}
		sum := 0.0
		for _, share := range tables.Shares() {
			sum += share
		}
		if sum != 0 && math.Abs(sum-1) > 1e-9 {
			t.Fatalf("the shares add up to %v", sum)
		}
	})
}

func TestSLSetText(t *testing.T) {
	if got := qos.SLs(0, 1, 2, 4, 5, 15).String(); got != "0-2,4,5,15" {
		t.Errorf("got %s", got)
	}
	for _, bad := range []string{"16", "3-1", "-1", "a", "0-"} {
		if new(qos.SLSet).UnmarshalText([]byte(bad)) == nil {
			t.Errorf("%q was read", bad)
		}
	}
}

func FuzzSLSet(f *testing.F) {
	f.Add("0-2, 7,15")
	f.Fuzz(func(t *testing.T, text string) {
		var set, again qos.SLSet
		if set.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := again.UnmarshalText([]byte(set.String())); err != nil || again != set {
			t.Errorf("%v came back as %v, %v", set, again, err)
		}
	})
}
