package mlx

import (
	"strings"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/mlxreg"
	"github.com/ibkit/ibkit/internal/words"
)

// Device holds what one adapter or switch has reported. Its texts are safe to print.
type Device struct {
	GUID     ibmad.GUID // the node's
	DeviceID uint16
	Uptime   time.Duration
	Firmware Firmware
	Product  Product  `json:",omitzero"` // zero if it is not known
	Sensors  []Sensor `json:",omitzero"`
	Fans     []Fan    `json:",omitzero"` // of a switch
	Ports    []Port   `json:",omitzero"` // the ports that have any facts, in order
}

// Port returns the facts of one port. They are all nil if there are none.
func (d *Device) Port(num ibmad.PortNum) Port {
	for _, p := range d.Ports {
		if p.Num == num {
			return p
		}
	}
	return Port{Num: num}
}

// Product is the box or card that a device is part of.
type Product struct {
	Name, PartNumber, SerialNumber, Revision string
}

func productOf(r *mlxreg.MSGI) Product {
	return Product{text(r.Name), text(r.PartNumber), text(r.SerialNumber), text(r.Revision)}
}

// Sensor is a temperature sensor on the chip or its board. Temperatures are in °C.
type Sensor struct {
	Index       int    // 0 is the chip's
	Name        string `json:",omitzero"`
	Temperature float64
	Highest     float64 `json:",omitzero"` // so far; 0 if the device does not keep it
	Limit       float64 `json:",omitzero"` // above which the device warns; 0 if it has none
}

// TooHot reports whether the temperature is above the sensor's own limit.
func (s Sensor) TooHot() bool { return s.Limit != 0 && s.Temperature > s.Limit }

func sensorOf(index int, r *mlxreg.MTMP) Sensor {
	s := Sensor{
		Index: index, Name: text(r.Name),
		Temperature: float64(r.Temperature) / mlxreg.StepsPerDegree, Limit: float64(r.Limit) / mlxreg.StepsPerDegree,
	}
	if r.KeepsHighest {
		s.Highest = float64(r.Highest) / mlxreg.StepsPerDegree
	}
	return s
}

// Port holds what a device has reported about one port. A field is nil if the device did not report it.
type Port struct {
	Num       ibmad.PortNum
	Status    *LinkStatus `json:",omitzero"`
	LastDown  *LinkDown   `json:",omitzero"` // nil too if the link has never gone down
	Module    *Module     `json:",omitzero"` // nil too if nothing is plugged in
	BitErrors *BitErrors  `json:",omitzero"` // nil too if no bit has arrived
}

// text takes the padding off a device's text, and makes it safe to print.
func text(padded string) string { return strings.TrimSpace(words.Printable(padded)) }
