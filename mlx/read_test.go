package mlx_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestReadGivesWhatWasSet(t *testing.T) {
	fabric := sim.New(sim.FatTree(2, 4))
	port := fabric.Node("host-002 mlx5_0").Port(1)
	lane := mlx.Lane{Rx: mlx.Level{Value: -3, Low: -10, High: 4}, Tx: mlx.Level{Value: 1.5, Low: -10, High: 5}}
	want := &mlx.Device{
		GUID: port.Node.GUID, DeviceID: port.Node.DeviceID,
		Firmware: mlx.Firmware{Version: mlx.Version{Major: 31, Minor: 2012, SubMinor: 1024}, PSID: "ABC_000000000579"},
		Product:  mlx.Product{Name: "A card", PartNumber: "P-1", SerialNumber: "S-2", Revision: "B3"},
		Sensors: []mlx.Sensor{{Name: "asic", Temperature: 61.125, Highest: 70, Limit: 105},
			{Index: 63, Name: "outdoors", Temperature: -3.25}},
		Ports: []mlx.Port{{
			Num: 1, Status: &mlx.LinkStatus{Code: mlx.StatusBadSignal, Message: "Clean the fibre."},
			LastDown: &mlx.LinkDown{Blame: mlx.RemoteSide, Local: 20, Remote: mlx.DownOverheated},
			Module: &mlx.Module{
				Vendor: "Maker", PartNumber: "P-3", SerialNumber: "0123456789abcdef", Revision: "A4",
				Form: mlx.OSFP, Cable: mlx.ActiveCable, Length: 1.5,
				Temperature: &mlx.Level{Value: -1.5, Low: -10, High: 80}, Voltage: &mlx.Level{Value: 3.3, Low: 3, High: 3.6},
				Lanes: slices.Repeat([]mlx.Lane{lane}, 8),
			},
			BitErrors: &mlx.BitErrors{Raw: 3e-7, Effective: 9e-15, Over: time.Minute,
				Bits: 1 << 50, CorrectedBits: 3, EffectiveErrors: 2, SymbolErrors: 1},
		}},
	}
	want.Ports[0].Module.Lanes[7].Rx.Value = mlx.NoLight
	fabric.SetFirmware(port.Node, want.Firmware)
	fabric.SetProduct(port.Node, want.Product)
	fabric.SetSensors(port.Node, want.Sensors...)
	fabric.SetLinkStatus(port, *want.Ports[0].Status)
	fabric.SetLastDown(port, *want.Ports[0].LastDown)
	fabric.SetModule(port, want.Ports[0].Module)
	fabric.SetBitErrors(port, *want.Ports[0].BitErrors)

	client := attach(t, fabric)
	for range 2 { // sim honours the bits that clear, so a second reading would differ
		got := read(t, client, port)
		if want.Uptime = got.Uptime; got.Uptime < time.Hour || !reflect.DeepEqual(got, want) {
			gotText, _ := json.Marshal(got)
			wantText, _ := json.Marshal(want)
			t.Errorf("\n got %s\nwant %s", gotText, wantText)
		}
	}
}

func TestWhyALinkIsDown(t *testing.T) {
	fabric := sim.New(sim.FatTree(4, 8))
	client, leaf := attach(t, fabric), fabric.Node("leaf-01")
	fabric.Disconnect(leaf.Port(2))
	if _, err := smp.Set(t.Context(), client, leaf.Port(0).Address(), 3, func() smp.PortInfo {
		info := leaf.Port(3).Info.Unchanged()
		info.PhysState = smp.PhysDisabled
		return info
	}()); err != nil {
		t.Fatal(err)
	}
	device := read(t, client, leaf.Port(0))
	for num, want := range map[ibmad.PortNum]string{
		1: "no issue; <nil>; module true; rates true",
		2: "the cable is unplugged; the cable was unplugged; module false; rates false",
		3: "disabled by command; management command; module true; rates false",
	} {
		p := device.Port(num)
		if got := fmt.Sprintf("%v; %v; module %v; rates %v", p.Status, p.LastDown, p.Module != nil, p.BitErrors != nil); got != want {
			t.Errorf("port %d: %s", num, got)
		}
	}
}

func TestOnlyWhatIsAskedFor(t *testing.T) {
	fabric := sim.New(sim.FatTree(4, 8))
	client, leaf, log := attach(t, fabric), fabric.Node("leaf-01"), fabric.Record()
	onlyPort2 := mlx.WithPorts(func(p *smp.Port) bool { return p.Num == 2 })
	requests := map[mlx.Facts]int{
		0: 1, mlx.FactProduct: 2, mlx.FactTemperatures: 4, mlx.FactLinkStatus: 3, mlx.FactModules | mlx.FactBitErrors: 3,
	}
	for facts, want := range requests {
		log.Reset()
		if read(t, client, leaf.Port(0), mlx.WithFacts(facts), onlyPort2); asked(log, leaf) != want {
			t.Errorf("facts %#b took %d requests, want %d", facts, asked(log, leaf), want)
		}
	}
}

type noSLs struct{}

func (noSLs) SL(context.Context, ibmad.LID) (ibmad.SL, error) { return 0, errors.New("no path") }

func onlyError[T any](_ T, err error) error { return err }

func TestRefusedBeforeSending(t *testing.T) {
	fabric := sim.New(sim.FatTree(2, 4))
	ctx, client, own := t.Context(), attach(t, fabric), fabric.Topology().Origin
	for name, tc := range map[string]struct{ got, want error }{
		"another class":  {onlyError(mlx.Get[pma.PortCounters](ctx, client, sl0, 1, 0)), ibmad.ErrWrongClass},
		"ours as an SMP": {onlyError(smp.Get[mlx.GeneralInfo](ctx, client, smp.ByLID(1), 0)), ibmad.ErrWrongClass},
		"another vendor": {onlyError(mlx.Read(ctx, client, sl0, 1, smp.NodeInfo{VendorID: 0x1175})), errors.ErrUnsupported},
		"no SL":          {onlyError(mlx.Read(ctx, client, noSLs{}, 1, own.NodeInfo())), mlx.ErrUnknownSL},
		"no SLSource":    {onlyError(mlx.Read(ctx, client, nil, 1, own.NodeInfo())), mlx.ErrUnknownSL},
		"no LID":         {onlyError(mlx.Read(ctx, client, sl0, 0, smp.NodeInfo{})), ibmad.ErrNoLID},
		"no subnet":      {onlyError(mlx.Sweep(ctx, client, nil, sl0)), smp.ErrNoSubnet},
		"empty subnet":   {onlyError(mlx.Sweep(ctx, client, new(smp.Subnet), sl0, nil)), nil},
	} {
		if !errors.Is(tc.got, tc.want) {
			t.Errorf("%s: %v", name, tc.got)
		}
	}
	if onlyError(mlx.Sweep(ctx, nil, fabric.Topology(), sl0)) == nil ||
		onlyError(mlx.Get[mlx.GeneralInfo](ctx, nil, sl0, 1, 0)) == nil {
		t.Error("no error for a nil client")
	}
	if sent := client.Stats().Sent; sent != 0 {
		t.Errorf("%d MADs were sent", sent)
	}
}

func TestVersions(t *testing.T) {
	versions := map[string]string{
		"31.2012.1024": "31.2012.1024", "20.31.354": "20.31.0354", "1.2": "", "1.2.3.4": "", "1.-2.3": "", "": "",
	}
	for text, want := range versions {
		var v mlx.Version
		if err := v.UnmarshalText([]byte(text)); (err != nil) != (want == "") || err == nil && v.String() != want {
			t.Errorf("%q: %v, %v", text, v, err)
		}
	}
	older, newer := (mlx.Version{Major: 28, Minor: 9, SubMinor: 3000}), (mlx.Version{Major: 28, Minor: 39})
	if older.Compare(newer) != -1 {
		t.Errorf("%v is not before %v", older, newer)
	}
	for want, info := range map[string]mlx.GeneralInfo{
		"2.9.0100":  {Major: 2, Minor: 9, SubMinor: 100},
		"1.0.0005":  {DeviceID: 47396, Major: 1, SubMinor: 5, ExtendedMajor: 0x010203},
		"2.42.5000": {Major: 2, Minor: 42, SubMinor: 136, ExtendedMajor: 2, ExtendedMinor: 42, ExtendedSubMinor: 5000},
	} {
		if got := info.Firmware().Version.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAlarms(t *testing.T) {
	light := func(dBm float64) mlx.Level { return mlx.Level{Value: dBm, Low: -10, High: 5} }
	module := &mlx.Module{
		Temperature: &mlx.Level{Value: 81, High: 80}, Voltage: &mlx.Level{Value: 3.3},
		Lanes: []mlx.Lane{{light(-10), light(5)}, {light(mlx.NoLight), light(mlx.NoLight)}, {light(-11.5), light(5.5)}},
	}
	const want = "[temperature is 81.0 °C, above 80.0 " +
		"received light on lane 2 is -11.5 dBm, below -10.0 sent light on lane 2 is 5.5 dBm, above 5.0]"
	if got := fmt.Sprint(module.Alarms()); got != want || (*mlx.Module)(nil).Alarms() != nil || new(mlx.Module).Alarms() != nil {
		t.Error(got)
	}
}

func TestARedirectIsFollowed(t *testing.T) {
	fabric := sim.Demo()
	port := fabric.Node("leaf-01").Port(0)
	fabric.Intercept(func(r sim.Request) (fault sim.Fault) {
		if r.Class == mlx.Class && r.To.QP == ibmad.QP1 {
			fault.Redirect = ibmad.Endpoint{LID: port.LID(), QP: 9}
		}
		return fault
	})
	if device := read(t, attach(t, fabric), port); device.Firmware.PSID == "" || len(device.Ports) == 0 {
		t.Errorf("%+v", device)
	}
}
