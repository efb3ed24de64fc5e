package health_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestFindingsOfDevices(t *testing.T) {
	for name, test := range map[string]struct {
		harm func(f *fabric, leaf *smp.Node)
		want string // severity, kind and figures
	}{
		"a fan has stopped": {
			func(f *fabric, leaf *smp.Node) { f.SetFanSpeed(leaf, 2, 0); f.SetFanSpeed(leaf, 3, 2100) },
			"warning fan map[limit_rpm:4000 measured_rpm:0 slow_fans:2 total_fans:6]",
		},
		"all fans are slow": {
			func(f *fabric, leaf *smp.Node) { f.SetFans(leaf, mlx.Fan{RPM: 900, Min: 1000}) },
			"error fan map[limit_rpm:1000 measured_rpm:900 slow_fans:1 total_fans:1]",
		},
		"cooled by water": {func(f *fabric, leaf *smp.Node) { f.SetFans(leaf) }, ""},
		"only the symbol rate is high": {
			func(f *fabric, leaf *smp.Node) { f.SetBitErrors(leaf.Port(3), mlx.BitErrors{Symbol: 9e-14}) },
			"warning bit-errors map[limit_symbol_ber:5e-14 symbol_ber:9e-14]",
		},
		"nine times NVIDIA's limit": {
			func(f *fabric, leaf *smp.Node) { f.SetBitErrors(leaf.Port(3), mlx.BitErrors{Effective: 9e-13}) },
			"error bit-errors map[effective_ber:9e-13 limit_effective_ber:1e-13]",
		},
		"too few errors to judge": {
			func(f *fabric, leaf *smp.Node) {
				f.SetBitErrors(leaf.Port(3), mlx.BitErrors{Symbol: 9e-12, SymbolErrors: 9, Bits: 1e12})
			},
			"",
		},
		"weak light": {
			func(f *fabric, leaf *smp.Node) {
				lane := mlx.Lane{Rx: mlx.Level{Value: -20, Low: -10, High: 4}, Tx: mlx.Level{Low: -10, High: 4}}
				f.SetModule(leaf.Port(3), &mlx.Module{Cable: mlx.Transceiver, Lanes: []mlx.Lane{lane}})
			},
			"warning light map[alarms:1 beyond_rx_dbm:10 limit_rx_dbm:-10 measured_rx_dbm:-20]",
		},
		"a warm chip": {
			func(f *fabric, leaf *smp.Node) { f.SetTemperature(leaf, 99) },
			"warning temperature map[celsius:99 limit_celsius:105]",
		},
		"a hot module": {
			func(f *fabric, leaf *smp.Node) {
				f.SetModule(leaf.Port(3), &mlx.Module{Cable: mlx.Transceiver, Temperature: &mlx.Level{Value: 75, High: 70}})
			},
			"warning temperature map[celsius:75 limit_celsius:70 modules:1]",
		},
		"old firmware": {
			func(f *fabric, leaf *smp.Node) { f.SetFirmware(leaf, mlx.Firmware{Version: mlx.Version{Major: 1}}) },
			"warning firmware map[devices:1 total_devices:6]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := start(t, sim.FatTree(8, 4))
				test.harm(f, f.Node("leaf-02"))
				var got []string
				for _, finding := range f.judge().Findings {
					if finding.Severity > health.Note {
						got = append(got, fmt.Sprint(finding.Severity, " ", finding.Kind, " ", finding.Figures))
					}
				}
				if strings.Join(got, "; ") != test.want {
					t.Errorf("got %q, want %q", got, test.want)
				}
			})
		})
	}
}
