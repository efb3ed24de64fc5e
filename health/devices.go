package health

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/smp"
)

// Our own limits, for devices that report none. See docs/health.md.
const (
	maxChipCelsius   = 105
	maxModuleCelsius = 80
	warmMargin       = 10 // degrees below a chip's limit
)

// devicePorts yields what the devices have reported of each port that the subnet has.
func (f *Facts) devicePorts() iter.Seq2[*smp.Port, *mlx.Port] {
	return func(yield func(*smp.Port, *mlx.Port) bool) {
		for _, d := range f.Devices {
			node := f.Subnet.NodeByGUID(d.GUID)
			for i := range d.Ports {
				if node != nil && node.Port(d.Ports[i].Num) != nil && !yield(node.Port(d.Ports[i].Num), &d.Ports[i]) {
					return
				}
			}
		}
	}
}

func bitErrors(f *Facts) (found []Finding, err error) {
	err = errors.New("no port's bit error rates are known")
	for port, told := range f.devicePorts() {
		if told.BitErrors == nil {
			continue
		}
		err = nil
		excesses := told.BitErrors.Exceeded(mlx.LimitsOf(port, told.Module))
		if len(excesses) == 0 {
			continue
		}
		finding := Finding{Severity: Warning, Port: port, Advice: mendCable, Figures: Figures{}}
		finding.Message = "its " + strings.Join(lists.Map(excesses, mlx.Excess.String), "; its ")
		for _, x := range excesses {
			finding.Figures[string(x.Kind)+"_ber"], finding.Figures["limit_"+string(x.Kind)+"_ber"] = x.Rate, x.Limit
			if x.IsError {
				finding.Severity = Error
			}
		}
		found = append(found, finding)
	}
	return found, err
}

func light(f *Facts) (found []Finding, err error) {
	err = errors.New("no module's light levels are known")
	for port, told := range f.devicePorts() {
		if told.Module != nil && len(told.Module.Lanes) > 0 {
			err = nil
		}
		alarms := slices.DeleteFunc(told.Module.Alarms(), func(a mlx.Alarm) bool { return a.Quantity == mlx.Temperature })
		if len(alarms) > 0 {
			found = append(found, Finding{
				Severity: Warning, Port: port, Message: listed(alarms), Advice: mendCable, Figures: alarmFigures(alarms),
			})
		}
	}
	return found, err
}

// alarmFigures gives the worst alarm of each quantity, and by how much it is beyond its limit.
func alarmFigures(alarms []mlx.Alarm) Figures {
	names := map[mlx.Quantity]string{mlx.Voltage: "volts", mlx.RxLight: "rx_dbm", mlx.TxLight: "tx_dbm"}
	figures := Figures{"alarms": float64(len(alarms))}
	for _, a := range alarms {
		limit := min(max(a.Value, a.Low), a.High)
		name, beyond := names[a.Quantity], math.Round(100*math.Abs(a.Value-limit))/100
		if worst, known := figures["beyond_"+name]; !known || beyond > worst {
			figures["beyond_"+name], figures["measured_"+name], figures["limit_"+name] = beyond, a.Value, limit
		}
	}
	return figures
}

// fans makes one finding of a switch, however many of its fans are too slow.
func fans(f *Facts) (found []Finding, err error) {
	err = errors.New("no fan's speed is known")
	for _, d := range f.Devices {
		node := f.Subnet.NodeByGUID(d.GUID)
		if node == nil || len(d.Fans) == 0 {
			continue
		}
		err = nil
		slow := slices.DeleteFunc(slices.Clone(d.Fans), func(fan mlx.Fan) bool { return !fan.TooSlow() })
		if len(slow) == 0 {
			continue
		}
		slowest := slices.MinFunc(slow, func(a, b mlx.Fan) int { return cmp.Compare(a.RPM, b.RPM) })
		finding := Finding{
			Severity: Warning, Node: node, Message: strings.Join(lists.Map(slow, mlx.Fan.String), "; "),
			Advice: "reseat the fan unit, and check that nothing blocks it; if it goes on, replace the unit",
			Figures: Figures{
				"slow_fans": float64(len(slow)), "total_fans": float64(len(d.Fans)),
				"measured_rpm": float64(slowest.RPM), "limit_rpm": float64(slowest.Min),
			},
		}
		if len(slow) == len(d.Fans) {
			finding.Severity = Error
		}
		found = append(found, finding)
	}
	return found, err
}

// temperatures makes one finding of a node, however many of its sensors and modules are hot.
func temperatures(f *Facts) (found []Finding, err error) {
	const advice = "check its fans, that nothing blocks the air, and the room's cooling"
	err = errors.New("no temperature is known")
	hot := map[*smp.Node]bool{}
	for _, d := range f.Devices {
		node := f.Subnet.NodeByGUID(d.GUID)
		if node == nil || len(d.Sensors) == 0 {
			continue
		}
		err = nil
		excess := func(s mlx.Sensor) float64 { return s.Temperature - cmp.Or(s.Limit, maxChipCelsius) }
		worst := slices.MaxFunc(d.Sensors, func(a, b mlx.Sensor) int { return cmp.Compare(excess(a), excess(b)) })
		if excess(worst) <= -warmMargin {
			continue
		}
		finding := Finding{
			Severity: Warning, Node: node, Advice: advice,
			Message: fmt.Sprintf("it is at %.0f °C, and its limit is %.0f",
				worst.Temperature, cmp.Or(worst.Limit, maxChipCelsius)),
			Figures: Figures{"celsius": worst.Temperature, "limit_celsius": cmp.Or(worst.Limit, maxChipCelsius)},
		}
		if excess(worst) >= 0 {
			finding.Severity = Error
		}
		found, hot[node] = append(found, finding), true
	}
	var modules []Finding
	for port, told := range f.devicePorts() {
		if told.Module == nil || told.Module.Temperature == nil {
			continue
		}
		err = nil
		now, limit := told.Module.Temperature.Value, cmp.Or(told.Module.Temperature.High, maxModuleCelsius)
		if now > limit && !hot[port.Node] {
			modules = append(modules, Finding{
				Severity: Warning, Port: port, Advice: advice, Figures: Figures{"celsius": now, "limit_celsius": limit},
				Message: fmt.Sprintf("its module is at %.0f °C, and the limit is %.0f", now, limit),
			})
		}
	}
	for _, group := range lists.Group(modules, func(f Finding) *smp.Node { return f.Port.Node }) {
		group[0].Others = lists.Map(group[1:], func(f Finding) *smp.Port { return f.Port })
		group[0].Figures["modules"] = float64(len(group))
		if len(group) > 1 {
			group[0].Message += "; so too in " + listed(group[0].Others)
		}
		found = append(found, group[0])
	}
	return found, err
}

// board is the devices that take the same firmware.
type board struct {
	deviceID uint16
	psid     string
}

func boardOf(d *mlx.Device) board { return board{d.DeviceID, d.Firmware.PSID} }

func firmware(f *Facts) (found []Finding, _ error) {
	known := slices.DeleteFunc(slices.Clone(f.Devices), func(d *mlx.Device) bool {
		return d.Firmware.Version == mlx.Version{} || f.Subnet.NodeByGUID(d.GUID) == nil
	})
	if len(known) == 0 {
		return nil, errors.New("no device's firmware is known")
	}
	for _, alike := range lists.Group(known, boardOf) {
		byVersion := func(a, b *mlx.Device) int { return a.Firmware.Version.Compare(b.Firmware.Version) }
		newest := slices.MaxFunc(alike, byVersion).Firmware
		advice := fmt.Sprintf("update to %v, which others with PSID %s have", newest.Version, newest.PSID)
		for _, same := range lists.Group(alike, func(d *mlx.Device) mlx.Version { return d.Firmware.Version }) {
			version := same[0].Firmware.Version
			if version == newest.Version {
				continue
			}
			nodes := lists.Map(same, func(d *mlx.Device) *smp.Node { return f.Subnet.NodeByGUID(d.GUID) })
			figures := func(behind int) Figures {
				return Figures{"devices": float64(behind), "total_devices": float64(len(alike))}
			}
			// One spare part with newer firmware must not give a finding for every other.
			if 2*len(same) > len(alike) {
				message := fmt.Sprintf("%d of %d such devices have firmware %v, behind %v",
					len(same), len(alike), version, newest.Version)
				found = append(found, Finding{
					Severity: Warning, Node: nodes[0], Others: firstPorts(nodes[1:]),
					Message: message, Advice: advice, Figures: figures(len(same)),
				})
				continue
			}
			for _, node := range nodes {
				message := fmt.Sprintf("its firmware is %v, behind %v", version, newest.Version)
				found = append(found, Finding{Severity: Warning, Node: node, Message: message, Advice: advice, Figures: figures(1)})
			}
		}
	}
	return found, nil
}
