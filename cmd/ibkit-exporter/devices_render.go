package main

import (
	"bufio"
	"strconv"

	"github.com/ibkit/ibkit/mlx"
)

// renderDevices writes a reading, if there has been one.
func renderDevices(w *bufio.Writer, reading *deviceReading) {
	if reading == nil {
		return
	}
	r := deviceRenderer{renderer: &renderer{Writer: w}, devices: reading.devices}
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
	r.modules()
	r.eachCage("bit_error_ratio", "Errors for each bit received, before (raw) and after (effective) error correction.", func(labels string, p mlx.Port) {
		if p.BitErrors != nil {
			r.number(labels+`,kind="raw"`, p.BitErrors.Raw)
			r.number(labels+`,kind="effective"`, p.BitErrors.Effective)
		}
	})
	r.single("devices_unanswered", "NVIDIA devices that the last reading of devices missed, wholly or in part.", float64(reading.unanswered))
	r.single("devices_timestamp_seconds", "When that reading ended.", float64(reading.time.Unix()))
}

type deviceRenderer struct {
	*renderer
	devices []*mlx.Device
	guids   []string // the label of each
}

// label needs a value with no control characters, as all of package mlx's are.
func label(name, value string) string { return "," + name + `="` + escaper.Replace(value) + `"` }

func (r deviceRenderer) number(labels string, value float64) {
	line := append(append(append(r.AvailableBuffer(), r.name...), '{'), labels...)
	_, _ = r.Write(append(strconv.AppendFloat(append(line, "} "...), value, 'g', -1, 64), '\n')) // to memory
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

func (r deviceRenderer) eachCage(name, help string, write func(labels string, p mlx.Port)) {
	r.family("port_"+name, help)
	for i, d := range r.devices {
		for _, p := range d.Ports {
			write(r.guids[i]+`,port="`+strconv.Itoa(int(p.Num))+`"`, p)
		}
	}
}

func (r deviceRenderer) modules() {
	r.eachCage("module_info", "The module or cable end in the port.", func(labels string, p mlx.Port) {
		if m := p.Module; m != nil {
			r.number(labels+label("vendor", m.Vendor)+label("part", m.PartNumber)+label("serial", m.SerialNumber)+
				label("cable", m.Cable.String())+label("meters", strconv.FormatFloat(m.Length, 'f', -1, 64)), 1)
		}
	})
	r.eachCage("module_temperature_celsius", "Temperature of the module, if it measures that.", func(labels string, p mlx.Port) {
		if p.Module != nil && p.Module.Temperature != nil {
			r.number(labels, p.Module.Temperature.Value)
		}
	})
	r.eachCage("module_alarms", "Measurements of the module that are beyond its own limits. Absent if there are none.", func(labels string, p mlx.Port) {
		if alarms := p.Module.Alarms(); len(alarms) > 0 {
			r.number(labels, float64(len(alarms)))
		}
	})
}
