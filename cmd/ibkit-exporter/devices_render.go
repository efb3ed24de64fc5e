package main

import (
	"strconv"

	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/smp"
)

func (reading *deviceReading) render(to *renderer) {
	r := deviceRenderer{renderer: to, devices: reading.devices}
	for _, d := range r.devices {
		r.guids = append(r.guids, `guid="`+d.GUID.String()+`"`)
	}
	r.family("device_info", "The device's firmware, and the product that it is part of.")
	for i, d := range r.devices {
		r.number(r.guids[i]+label("firmware", d.Firmware.Version.String())+label("psid", d.Firmware.PSID)+
			label("part", d.Product.PartNumber)+label("serial", d.Product.SerialNumber), 1)
	}
	r.eachSensor("temperature_celsius", "Temperature of a sensor on the chip or its board.",
		func(s mlx.Sensor) (float64, bool) { return s.Temperature, true })
	r.eachSensor("temperature_limit_celsius", "The temperature above which the device warns.",
		func(s mlx.Sensor) (float64, bool) { return s.Limit, s.Limit != 0 })
	r.eachFan("fan_speed_rpm", "Revolutions per minute of a switch's fan.",
		func(f mlx.Fan) uint64 { return uint64(f.RPM) })
	r.eachFan("fan_slow", "Whether the fan has stopped, or is below the switch's limit.",
		func(f mlx.Fan) uint64 { return oneIf(f.TooSlow()) })
	r.modules()
	r.light()
	r.bitErrors(reading.subnet)
	r.single("devices_unanswered", "NVIDIA devices that the last reading of devices missed, wholly or in part.",
		float64(reading.unanswered))
	r.single("devices_timestamp_seconds", "When the last reading of devices ended.", float64(reading.time.Unix()))
}

type deviceRenderer struct {
	*renderer
	devices []*mlx.Device
	guids   []string // the label of each
}

func (r deviceRenderer) eachSensor(name, help string, value func(mlx.Sensor) (float64, bool)) {
	r.family("device_"+name, help)
	for i, d := range r.devices {
		for _, s := range d.Sensors {
			if v, ok := value(s); ok {
				r.number(r.guids[i]+label("sensor", strconv.Itoa(s.Index))+label("name", s.Name), v)
			}
		}
	}
}

func (r deviceRenderer) eachFan(name, help string, value func(mlx.Fan) uint64) {
	r.family("device_"+name, help)
	for i, d := range r.devices {
		for _, fan := range d.Fans {
			r.sample(r.guids[i]+label("fan", strconv.Itoa(fan.Index)), value(fan))
		}
	}
}

func (r deviceRenderer) eachCage(name, help string, write func(labels string, d *mlx.Device, p mlx.Port)) {
	r.family("port_"+name, help)
	for i, d := range r.devices {
		for _, p := range d.Ports {
			write(r.guids[i]+`,port="`+strconv.Itoa(int(p.Num))+`"`, d, p)
		}
	}
}

func (r deviceRenderer) modules() {
	r.eachCage("module_info", "The module or cable end in the port.", func(labels string, _ *mlx.Device, p mlx.Port) {
		if m := p.Module; m != nil {
			r.number(labels+label("vendor", m.Vendor)+label("part", m.PartNumber)+label("serial", m.SerialNumber)+
				label("cable", m.Cable.String())+label("meters", strconv.FormatFloat(m.Length, 'f', -1, 64)), 1)
		}
	})
	r.eachCage("module_temperature_celsius", "Temperature of the module, if it measures that.",
		func(labels string, _ *mlx.Device, p mlx.Port) {
			if p.Module != nil && p.Module.Temperature != nil {
				r.number(labels, p.Module.Temperature.Value)
			}
		})
	r.eachCage("module_alarms", "Measurements of the module that are beyond its own limits. Absent if there are none.",
		func(labels string, _ *mlx.Device, p mlx.Port) {
			if alarms := p.Module.Alarms(); len(alarms) > 0 {
				r.number(labels, float64(len(alarms)))
			}
		})
}

// light gives one lane of each module, since all eight would be half of a subnet's series.
func (r deviceRenderer) light() {
	weakest := func(name, verb string, of func(mlx.Lane) mlx.Level) {
		help := "Light that the module " + verb + " on its weakest lane that is lit; -40 if all are dark."
		r.eachCage(name, help, func(labels string, _ *mlx.Device, p mlx.Port) {
			if p.Module == nil || len(p.Module.Lanes) == 0 {
				return
			}
			power, lit := float64(mlx.NoLight), false
			for _, lane := range p.Module.Lanes {
				if dBm := of(lane).Value; !mlx.IsDark(dBm) && (!lit || dBm < power) {
					power, lit = dBm, true
				}
			}
			r.number(labels, power)
		})
	}
	weakest("module_receive_power_dbm", "receives", func(l mlx.Lane) mlx.Level { return l.Rx })
	weakest("module_transmit_power_dbm", "sends", func(l mlx.Lane) mlx.Level { return l.Tx })
}

func (r deviceRenderer) bitErrors(subnet *smp.Subnet) {
	const ratio = "Errors for each bit received: before error correction (raw), " +
		"after it (effective), and after retransmission too (symbol)."
	r.eachCage("bit_error_ratio", ratio, func(labels string, _ *mlx.Device, p mlx.Port) {
		if p.BitErrors != nil {
			r.number(labels+`,kind="raw"`, p.BitErrors.Raw)
			r.number(labels+`,kind="effective"`, p.BitErrors.Effective)
			r.number(labels+`,kind="symbol"`, p.BitErrors.Symbol)
		}
	})
	const alarm = "1 if a bit error ratio is above the link's limit for a warning, 2 for an error. Absent if none is."
	r.eachCage("bit_error_alarm", alarm, func(labels string, d *mlx.Device, p mlx.Port) {
		var worst uint64
		for _, excess := range p.BitErrors.Exceeded(mlx.LimitsOf(subnet.NodeByGUID(d.GUID).Port(p.Num), p.Module)) {
			worst = max(worst, 1+oneIf(excess.IsError))
		}
		if worst > 0 {
			r.sample(labels, worst)
		}
	})
}
