package mlx_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/mlxreg"
	"github.com/ibkit/ibkit/internal/wiretest"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func FuzzCodecs(f *testing.F) {
	wiretest.Fuzz(f, wiretest.All(mlx.Attributes(),
		new(mlxreg.MSGI), new(mlxreg.MTCAP), new(mlxreg.MTMP), new(mlxreg.PDDR), new(mlxreg.PPCNT),
		new(mlxreg.MFCR), new(mlxreg.MFSM), new(mlxreg.MFSL), new(mlxreg.FORE),
		new(mlxreg.StatusPage), new(mlxreg.LinkDownPage), new(mlxreg.ModulePage), new(mlxreg.BitErrorsPage),
	)...)
}

// registerStart is where mstflint has a register in a MAD: after the header, two words
// of key and one with the block's number.
const registerStart = 24 + 8 + 4

func readTampered(t *testing.T, edit func(ibmad.Header, []byte)) *mlx.Device {
	t.Helper()
	fabric := sim.New(sim.FatTree(2, 4))
	client := ibmad.NewClient(tampered{fabric.Attach(), edit})
	defer client.Close()
	return read(t, client, fabric.Topology().Origin)
}

// Whatever a device says, it prints and marshals, and holds no control character.
func FuzzRead(f *testing.F) {
	f.Add([]byte{})
	f.Add(bytes.Repeat([]byte{0xff}, mlxreg.BlockSize))
	f.Add(bytes.Repeat([]byte("\x1b[2J\n\x80\x00\x07"), mlxreg.BlockSize/8))
	f.Fuzz(func(t *testing.T, data []byte) {
		device := readTampered(t, func(h ibmad.Header, mad []byte) {
			if h.Attribute == mlxreg.Access {
				binary.BigEndian.PutUint16(mad[4:], 0) // sim refuses the sensors that this invents
				copy(mad[registerStart:], data)
			}
		})
		p := device.Port(1)
		text := fmt.Sprint(*device, p.Status, p.LastDown, p.Module, p.Module.Alarms())
		if _, err := json.Marshal(device); err != nil || strings.ContainsAny(text, "\x00\x07\x1b\n") {
			t.Errorf("%q: %v", text, err)
		}
	})
}

func FuzzParseVersion(f *testing.F) {
	f.Add("31.2012.0024")
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := mlx.ParseVersion(text); err == nil {
			if again, err := mlx.ParseVersion(v.String()); err != nil || again != v {
				t.Errorf("%q is %v, and that is %v: %v", text, v, again, err)
			}
		}
	})
}

// The bytes here are placed by hand, since sim shares our units and framing.
func TestUnits(t *testing.T) {
	for name, tc := range map[string]struct {
		register ibmad.Modifier
		words    map[int]uint32 // by offset in the register
		show     func(*mlx.Device) any
		want     string
	}{
		"frost": {mtmp, map[int]uint32{4: 0xffe6, 8: 0x190, 12: 0x348},
			func(d *mlx.Device) any { return d.Sensors }, "[{0  -3.25 0 105}]"},
		"rates": {ppcnt, map[int]uint32{8 + 0xc: 1, 8 + 0x60: 0x0703, 8 + 0x64: 0xff0f}, func(d *mlx.Device) any {
			return []float64{d.Port(1).BitErrors.Raw, d.Port(1).BitErrors.Effective}
		}, "[3e-07 0]"},
		"microwatts": {pddr, map[int]uint32{8 + 0x50: 2000<<16 | 100, 8 + 0x88: 3162<<16 | 50},
			rx, "[{3.01 -13.01 5} {-10 -13.01 5}]"},
		"whole dBm":   {pddr, map[int]uint32{8 + 0x50: 3<<16 | 0xfff6, 8 + 0x88: 5<<16 | 0xfff3}, rx, "[{3 -13 5} {-10 -13 5}]"},
		"QSFP length": {pddr, map[int]uint32{8 + 4: 0x10_64_00_00}, length, "100"},
		"CMIS length": {pddr, map[int]uint32{8 + 4: 0x10_85_08_00}, length, "50"},
		"warmth": {pddr, map[int]uint32{8 + 0x4c: 0x2a80<<16 | 33000}, func(d *mlx.Device) any {
			return []float64{d.Port(1).Module.Temperature.Value, d.Port(1).Module.Voltage.Value}
		}, "[42.5 3.3]"},
	} {
		device := readTampered(t, func(h ibmad.Header, mad []byte) {
			if h.Modifier == tc.register {
				clear(mad[registerStart:])
				for offset, word := range tc.words {
					binary.BigEndian.PutUint32(mad[registerStart+offset:], word)
				}
			}
		})
		if got := fmt.Sprint(tc.show(device)); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func length(d *mlx.Device) any { return d.Port(1).Module.Length }

func rx(d *mlx.Device) any {
	lanes := d.Port(1).Module.Lanes
	return []mlx.Level{lanes[0].Rx, lanes[1].Rx}
}

func TestFraming(t *testing.T) {
	fabric := sim.New(sim.FatTree(2, 4))
	log := fabric.Record()
	read(t, attach(t, fabric), fabric.Topology().Origin,
		mlx.WithFacts(mlx.FactBitErrors), mlx.WithKeys(smp.Keys{Default: 0x0102030405060708}))
	var got []string
	for _, r := range log.Requests() {
		got = append(got, fmt.Sprintf("%#02x v%d %v %v %#x %x",
			uint8(r.Class), r.ClassVersion, r.Method, r.Attribute, r.Modifier, bytes.TrimRight(r.Data, "\x00")))
	}
	const want = "0x0a v1 Get 0x0017 0x0 0102030405060708, 0x0a v1 Get 0x0051 0x5008 0102030405060708" + "00000000" + "00014016"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
}
