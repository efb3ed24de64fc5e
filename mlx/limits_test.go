package mlx_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestBitErrorLimits(t *testing.T) {
	const quantum, quantum2, bits = 0xd2f0, 0xd2f2, 1e17
	copper, optics := &mlx.Module{Cable: mlx.PassiveCopper}, &mlx.Module{Cable: mlx.ActiveCable}
	for _, test := range []struct {
		speed  smp.Speed
		device uint16
		module *mlx.Module
		errors mlx.BitErrors
		want   string
	}{
		{smp.NDR, quantum2, optics, mlx.BitErrors{Raw: 5e-6, Effective: 5e-12, Symbol: 5e-14}, ""},
		{smp.NDR, quantum2, nil, mlx.BitErrors{Raw: 6e-6}, "raw 5e-06 warning"},
		{smp.NDR, quantum2, copper, mlx.BitErrors{Raw: 6e-6}, "raw 1e-06 error"},
		{smp.NDR, quantum2, optics, mlx.BitErrors{Effective: 9e-12, Symbol: 9e-13}, "symbol 1e-13 error effective 5e-12 warning"},
		{smp.HDR, quantum, copper, mlx.BitErrors{Raw: 1e-6, Effective: 9e-13}, "effective 1e-13 error"},
		{smp.HDR, quantum2, copper, mlx.BitErrors{Raw: 1e-6}, "raw 1e-07 error"},
		{smp.EDR, quantum, copper, mlx.BitErrors{Raw: 6e-10, Symbol: 6e-14}, "symbol 5e-14 warning raw 5e-10 warning"},
		{smp.FDR, quantum, copper, mlx.BitErrors{Raw: 1e-5, Effective: 1e-12, Symbol: 1e-12}, ""},
		{smp.XDR, 0, nil, mlx.BitErrors{Raw: 1e-3, Effective: 1e-7, Symbol: 2e-12},
			"symbol 1e-12 warning effective 1e-08 error raw 1e-05 warning"},
		{smp.HDR, quantum, nil, mlx.BitErrors{Symbol: 1e-12, SymbolErrors: 9}, ""},
		{smp.HDR, quantum, nil, mlx.BitErrors{Symbol: 1e-12, SymbolErrors: 10}, "symbol 1e-13 error"},
		{smp.HDR, quantum, nil, mlx.BitErrors{Symbol: 1e-12, Bits: 1e12}, ""},
	} {
		port := sim.FatTree(1, 4).Origin.Peer
		port.Node.DeviceID = test.device
		port.SetLink(smp.Link{Width: smp.Width4x, Speed: test.speed})
		if test.errors.Bits == 0 {
			test.errors.Bits = bits
		}
		var got []string
		for _, x := range test.errors.Exceeded(mlx.LimitsOf(port, test.module)) {
			got = append(got, fmt.Sprint(x.Kind, " ", x.Limit, map[bool]string{false: " warning", true: " error"}[x.IsError]))
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%v %+v: got %q, want %q", test.speed, test.errors, got, test.want)
		}
	}
}

func TestEachFaultOfACableHasAdvice(t *testing.T) {
	for want, codes := range map[bool][]mlx.StatusCode{
		true:  {5, 14, 15, 32, 35, 42, 48, 49, 52, 62, 66, 70, 1025, 1032, 1035, 1042, 1047, 1050, 1053, 1100},
		false: {0, 1, 2, 57, 60, 128, 1023, 1024, 1033, 1034, 1054},
	} {
		for _, code := range codes {
			if code.IsFault() != want || code != 1100 && strings.HasPrefix(code.String(), "status") {
				t.Errorf("%d is %q, with the advice %q", code, code, code.Advice())
			}
		}
	}
}

func TestFans(t *testing.T) {
	fabric := sim.New(sim.FatTree(1, 4))
	client, host := attach(t, fabric), fabric.Topology().Origin
	leaf := host.Peer.Node
	fans := []mlx.Fan{
		{Index: 0, RPM: 9000, Min: 4000, Max: 20000}, {Index: 9, RPM: 3999, Min: 4000, Alarm: true},
		{Index: 10}, {Index: 15, RPM: 100, Alarm: true},
	}
	fabric.SetFans(leaf, fans...)
	got := read(t, client, leaf.Port(0)).Fans
	if !reflect.DeepEqual(got, fans) {
		t.Fatalf("got %+v", got)
	}
	for i, fan := range got {
		if fan.TooSlow() != (i > 0) {
			t.Errorf("%v: too slow is %t", fan, fan.TooSlow())
		}
	}
	fabric.SetFans(leaf)
	log := fabric.Record()
	for port, requests := range map[*smp.Port]int{leaf.Port(0): 2, host: 1} {
		if d := read(t, client, port, mlx.WithFacts(mlx.FactFans)); d.Fans != nil || asked(log, port.Node) != requests {
			t.Errorf("%v has the fans %v, after %d requests", port, d.Fans, asked(log, port.Node))
		}
	}
}
