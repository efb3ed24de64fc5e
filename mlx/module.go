package mlx

import (
	"fmt"
	"math"

	"github.com/ibkit/ibkit/internal/mlxreg"
)

// Module is the transceiver, or the end of a cable, that is plugged into a port.
type Module struct {
	Vendor, PartNumber, SerialNumber, Revision string

	Form        Form
	Cable       Cable
	Length      float64 // metres; 0 for a transceiver whose fibre comes off
	Temperature *Level  `json:",omitzero"` // °C; nil if the module does not measure it
	Voltage     *Level  `json:",omitzero"` // volts; likewise

	// Lanes is empty if the module measures no light. Ports that share a module, as
	// the two of a twin-port OSFP do, each show all its lanes.
	Lanes []Lane `json:",omitzero"`
}

// Lane is the light that a module receives and sends on one lane, in dBm.
type Lane struct{ Rx, Tx Level }

// Level is a module's measurement, with the limits beyond which it raises an alarm.
// Both limits are 0 if they are not known.
type Level struct{ Value, Low, High float64 }

// InAlarm reports whether the value is beyond a limit.
func (l Level) InAlarm() bool { return l.Low < l.High && (l.Value < l.Low || l.Value > l.High) }

// NoLight is the level of a lane that is dark, in dBm.
const NoLight = -40

// IsDark reports whether a level of light, in dBm, is that of a lane with no light.
func IsDark(dBm float64) bool {
	const least = -30 // 1 µW, the least that a module reports
	return dBm <= least
}

// Alarm is a measurement of a module that is beyond the module's own limits.
type Alarm struct {
	Quantity Quantity
	Lane     int // an index into [Module.Lanes], for light
	Level
}

// Quantity is something that a module measures.
type Quantity string

// The quantities.
const (
	Temperature Quantity = "temperature"
	Voltage     Quantity = "voltage"
	RxLight     Quantity = "received light"
	TxLight     Quantity = "sent light"
)

// String returns a text such as "received light on lane 2 is -11.5 dBm, below -10.0".
func (a Alarm) String() string {
	side, limit := "above", a.High
	if a.Value < a.Low {
		side, limit = "below", a.Low
	}
	switch a.Quantity {
	case Temperature:
		return fmt.Sprintf("temperature is %.1f °C, %s %.1f", a.Value, side, limit)
	case Voltage:
		return fmt.Sprintf("voltage is %.2f V, %s %.2f", a.Value, side, limit)
	}
	return fmt.Sprintf("%s on lane %d is %.1f dBm, %s %.1f", a.Quantity, a.Lane, a.Value, side, limit)
}

// Alarms returns the measurements that are beyond their limits now; none for a nil
// module. A dark lane is not among them: no link uses it, or that link is down.
func (m *Module) Alarms() (alarms []Alarm) {
	if m == nil {
		return nil
	}
	check := func(quantity Quantity, lane int, level *Level) {
		isLight := quantity == RxLight || quantity == TxLight
		if level != nil && level.InAlarm() && (!isLight || !IsDark(level.Value)) {
			alarms = append(alarms, Alarm{quantity, lane, *level})
		}
	}
	check(Temperature, 0, m.Temperature)
	check(Voltage, 0, m.Voltage)
	for i := range m.Lanes {
		check(RxLight, i, &m.Lanes[i].Rx)
		check(TxLight, i, &m.Lanes[i].Tx)
	}
	return alarms
}

// Form is the shape of a module, and the standard of its management.
type Form uint8

// The forms that InfiniBand uses.
const (
	QSFP28   Form = 0 // and QSFP56
	QSFPPlus Form = 1
	QSFPDD   Form = 6
	QSFP112  Form = 7 // any QSFP that follows CMIS
	OSFP     Form = 8
)

var forms = [...]struct {
	name  string
	lanes int
	cmis  bool
}{
	{"QSFP28", 4, false}, {"QSFP+", 4, false}, {"SFP", 1, false}, {"QSA", 1, false}, {"backplane", 0, false},
	{"SFP-DD", 2, true}, {"QSFP-DD", 8, true}, {"QSFP112", 4, true}, {"OSFP", 8, true}, {"chip to chip", 0, false},
	{"DSFP", 2, true}, {"QSFP splitter", 4, false},
}

// String returns the form's name, such as "OSFP".
func (f Form) String() string {
	if int(f) >= len(forms) {
		return fmt.Sprintf("Form(%d)", uint8(f))
	}
	return forms[f].name
}

// MarshalText returns the same text as [Form.String].
func (f Form) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// Lanes returns how many lanes a module of this form can have.
func (f Form) Lanes() int {
	if int(f) >= len(forms) {
		return len(mlxreg.ModulePage{}.Rx)
	}
	return forms[f].lanes
}

// IsCMIS reports whether modules of this form follow CMIS, and not SFF-8636 or SFF-8472.
func (f Form) IsCMIS() bool { return int(f) < len(forms) && forms[f].cmis }

// Cable is the kind of a module's cable. Zero means that the kind is not known.
type Cable uint8

// The kinds.
const (
	ActiveCable   Cable = iota + 1 // optical or copper, with a module fixed to each end
	Transceiver                    // an optical module whose fibre comes off
	PassiveCopper                  // it measures nothing
)

// String returns the kind in words.
func (c Cable) String() string {
	return nameOf(c, "Cable", []string{"unknown", "active cable", "transceiver", "passive copper"})
}

// MarshalText returns the same text as [Cable.String].
func (c Cable) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

func nameOf[T ~uint8](code T, typeName string, names []string) string {
	if int(code) >= len(names) {
		return fmt.Sprintf("%s(%d)", typeName, uint8(code))
	}
	return names[code]
}

func moduleOf(r *mlxreg.ModulePage) *Module {
	m := &Module{
		Vendor: text(r.Vendor), PartNumber: text(r.PartNumber), SerialNumber: text(r.SerialNumber),
		Revision: text(string(r.Revision[:])),
		Form:     Form(r.Form), Cable: Cable(r.Cable), Length: float64(r.Length),
		Temperature: levelOf(r.Temperature, r.TemperatureLow, r.TemperatureHigh, mlxreg.ModuleStepsPerDegree),
		Voltage:     levelOf(r.Voltage, r.VoltageLow, r.VoltageHigh, mlxreg.StepsPerVolt),
	}
	if r.Cable == mlxreg.Unplugged || *r == (mlxreg.ModulePage{}) {
		return nil
	}
	if m.Form.IsCMIS() { // the low six bits are the value, and the top two a power of ten
		m.Length = float64(r.Length&0x3f) * math.Pow10(int(r.Length>>6)) / 10
	}
	if r.RxHigh == r.RxLow {
		return m
	}
	// The reply does not say whether the firmware honoured our choice of unit. The
	// upper limit shows the unit: 40 dBm would be 10 W, and 40 µW is too weak for
	// any link.
	dBm := func(value int16) float64 { return float64(value) }
	if r.RxHigh > 40 {
		dBm = fromMicrowatts
	}
	m.Lanes = make([]Lane, m.Form.Lanes())
	for i := range m.Lanes {
		m.Lanes[i] = Lane{Level{dBm(r.Rx[i]), dBm(r.RxLow), dBm(r.RxHigh)}, Level{dBm(r.Tx[i]), dBm(r.TxLow), dBm(r.TxHigh)}}
	}
	return m
}

func levelOf[N int16 | uint16](value, low, high N, stepsPerUnit float64) *Level {
	if value == 0 && low == high {
		return nil
	}
	return &Level{float64(value) / stepsPerUnit, float64(low) / stepsPerUnit, float64(high) / stepsPerUnit}
}

// fromMicrowatts returns dBm, to two places.
func fromMicrowatts(power int16) float64 {
	if power == 0 {
		return NoLight
	}
	return math.Round(1000*math.Log10(float64(uint16(power))/1000)) / 100
}
