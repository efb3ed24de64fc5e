package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
)

// exportingDevices returns a handler that reads devices every five minutes, and a
// function that sweeps for it and returns how long that took.
func exportingDevices(t *testing.T, fabric *sim.Subnet) (*handler, func() time.Duration) {
	t.Helper()
	h, client := newHandler(&deviceWatcher{interval: 5 * time.Minute}), ibmad.NewClient(fabric.Attach())
	paths := sa.NewCache(client)
	h.devices.use(client, paths)
	monitor := pma.NewMonitorOn(client, paths, pma.WithTotals(exported()))
	t.Cleanup(func() {
		_, _ = monitor.Close(), client.Close()
		h.devices.reading.Wait()
	})
	return h, func() time.Duration {
		start := time.Now()
		s, _ := monitor.Sweep(t.Context())
		h.publish(s)
		h.devices.startIfDue(t.Context(), s.Subnet)
		return time.Since(start)
	}
}

func TestDevices(t *testing.T) {
	var page string
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.Demo()
		bad, refuser := fabric.Node("leaf-03").Port(6), fabric.Node("host-002 mlx5_0")
		fabric.SetVendorAgent(refuser, sim.VendorNone)
		fabric.SetProduct(bad.Node, mlx.Product{PartNumber: "a\"b\\\n", SerialNumber: "7"})
		fabric.SetTemperature(bad.Node, 71.5)
		fabric.SetFanSpeed(bad.Node, 2, 0)
		h, sweep := exportingDevices(t, fabric)
		log, guid := fabric.Record(), `{guid="`+bad.Node.GUID.String()+`"`
		temperature := "device_temperature_celsius" + guid + `,sensor="0",name="asic"}`
		sweepFor := func(d time.Duration) samples {
			for range d / time.Minute {
				sweep()
				time.Sleep(time.Minute)
			}
			return scrape(t, h)
		}
		sweepFor(2*time.Minute).want(t, samples{
			"device_info" + guid + `,firmware="27.2012.1010",psid="SIM_000054000",part="a\"b\\",serial="7"}`: 1,
			temperature: 71.5, strings.Replace(temperature, "ture_", "ture_limit_", 1): 105,
			at("bit_error_ratio", bad, `,kind="effective"`): 2e-9, at("bit_error_ratio", bad.Peer, `,kind="raw"`): 1e-8,
			at("module_temperature_celsius", bad): 47, at("module_alarms", bad): 1, "devices_unanswered": 0,
			at("bit_error_ratio", bad, `,kind="symbol"`): 2e-12, at("bit_error_alarm", bad): 2,
			at("module_receive_power_dbm", bad): -11.49, at("module_transmit_power_dbm", bad): 1,
			"device_fan_speed_rpm" + guid + `,fan="1"}`: 9050,
			"device_fan_slow" + guid + `,fan="1"}`:      0, "device_fan_slow" + guid + `,fan="2"}`: 1,
		})
		fabric.SetTemperature(bad.Node, 80)
		sweepFor(2*time.Minute).want(t, samples{temperature: 71.5})
		sweepFor(2*time.Minute).want(t, samples{temperature: 80})
		if n := log.Count(func(r sim.Request) bool { return r.Class == mlx.Class && r.Node == refuser }); n != 1 {
			t.Errorf("a device that refuses was asked %d times", n)
		}
		fabric.SetVendorAgent(refuser, sim.VendorRegisters)
		time.Sleep(time.Hour)
		if _, ok := sweepFor(time.Minute)[`device_temperature_celsius{guid="`+refuser.GUID.String()+`",sensor="0",name="asic"}`]; !ok {
			t.Error("a device that once refused is never read")
		}
		page = get(h, "").Body.String()
	})
	if !strings.Contains(page, `cable="active cable",meters="15"} 1`) {
		t.Error("no module_info")
	}
	promtool(t, page, "check", "metrics")
}

func TestDevicesDoNotHoldUpSweeps(t *testing.T) {
	for name, fault := range map[string]sim.Fault{"slow": {Delay: 40 * time.Millisecond}, "silent": {Drop: true}} {
		synctest.Test(t, func(t *testing.T) {
			fabric := sim.New(sim.FatTree(256, 32))
			fabric.SetResponseTime(200 * time.Microsecond)
			fabric.Intercept(func(r sim.Request) sim.Fault {
				if r.Class == mlx.Class {
					return fault
				}
				return sim.Fault{}
			})
			h, sweep := exportingDevices(t, fabric)
			sweep()
			time.Sleep(20 * time.Millisecond)
			during := sweep()
			if h.devices.latest().size != 0 {
				t.Fatal("the devices have been read already")
			}
			h.devices.reading.Wait()
			if alone := sweep(); during > alone*5/4 {
				t.Errorf("a sweep takes %v while %s devices are read, and else %v", during, name, alone)
			}
		})
	}
}
