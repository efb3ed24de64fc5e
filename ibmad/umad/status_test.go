package umad

import (
	"errors"
	"reflect"
	"testing"

	"github.com/ibkit/ibkit/smp"
)

func TestStatus(t *testing.T) {
	f := newFakeHost()
	f.add("mlx5_0", 1, files{
		"counters/symbol_error": "3", "counters/port_xmit_data": "18446744073709551615", "counters/port_xmit_wait": "N/A (no PMA)",
		"hw_counters/out_of_buffer": "9", "hw_counters/lifespan": "10",
	})
	f.write(devicesDir+"/mlx5_0", files{"fw_ver": "20.39.1002", "board_id": "MT_0000000223"})
	got, err := Host{f}.Status(Info{Device: "mlx5_0", Num: 1})
	want := Status{
		State: smp.StateActive, PhysState: smp.PhysLinkUp, Link: smp.Link{Width: smp.Width4x, Speed: smp.HDR},
		Firmware: "20.39.1002", BoardID: "MT_0000000223",
		Counters:   map[string]uint64{"symbol_error": 3, "port_xmit_data": 1<<64 - 1},
		HWCounters: map[string]uint64{"out_of_buffer": 9},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := (Host{f}).Status(Info{Device: "mlx5_0", Num: 2}); !errors.Is(err, ErrNoPort) {
		t.Errorf("a port that is not there: %v", err)
	}
	f.set("mlx5_0", 1, files{"state": "ACTIVE"})
	if _, err := (Host{f}).Status(Info{Device: "mlx5_0", Num: 1}); err == nil {
		t.Error("a state with no number was taken")
	}
}

func TestStatusLink(t *testing.T) {
	for _, tc := range []struct {
		port files
		want smp.Link
	}{
		{files{"rate": "10 Gb/sec (4X)"}, smp.Link{Width: smp.Width4x, Speed: smp.SDR}},
		{files{"rate": "2.5 Gb/sec (1X SDR)"}, smp.Link{Width: smp.Width1x, Speed: smp.SDR}},
		{files{"rate": "120 Gb/sec (12X FDR10)"}, smp.Link{Width: smp.Width12x, Speed: smp.FDR10}},
		{files{"rate": "800 Gb/sec (4X XDR)", "state": "2: INIT"}, smp.Link{Width: smp.Width4x, Speed: smp.XDR}},
		{files{"rate": "1600 Gb/sec (4X GDR)"}, smp.Link{}},
		{files{"rate": "-"}, smp.Link{}},
		{files{"state": "1: DOWN"}, smp.Link{}},
		{files{"link_layer": "Ethernet"}, smp.Link{}},
	} {
		f := newFakeHost()
		f.add("mlx5_0", 1, tc.port)
		if got, err := (Host{f}).Status(Info{Device: "mlx5_0", Num: 1}); err != nil || got.Link != tc.want {
			t.Errorf("%v: got %v, %v", tc.port, got.Link, err)
		}
	}
}
