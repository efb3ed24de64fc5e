package health

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/smp"
)

// Limits of our own, where a device tells none. See docs/health.md.
const (
	maxRawErrorRate       = 1e-5  // a twentieth of what the error correction can mend
	maxEffectiveErrorRate = 1e-12 // what the IBA allows a link
	badEffectiveErrorRate = 1e-8
	maxChipCelsius        = 105
	maxModuleCelsius      = 80
	warmMargin            = 10 // degrees below a chip's limit
)

// devicePorts yields what the devices have told of each port that the subnet has.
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
		rates := told.BitErrors
		if rates == nil {
			continue
		}
		err = nil
		if rates.Raw <= maxRawErrorRate && rates.Effective <= maxEffectiveErrorRate {
			continue
		}
		finding := Finding{
			Severity: Warning, Port: port, Advice: mendCable,
			Message: fmt.Sprintf("its bit error rate is %.0e before correction, and %.2g after", rates.Raw, rates.Effective),
		}
		if rates.Effective > badEffectiveErrorRate {
			finding.Severity = Error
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
			found = append(found, Finding{Severity: Warning, Port: port, Message: listed(alarms), Advice: mendCable})
		}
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
			Message: fmt.Sprintf("it is at %.0f °C, and its limit is %.0f", worst.Temperature, cmp.Or(worst.Limit, maxChipCelsius)),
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
			modules = append(modules, Finding{Severity: Warning, Port: port, Message: fmt.Sprintf("its module is at %.0f °C, and the limit is %.0f", now, limit), Advice: advice})
		}
	}
	for _, group := range lists.Group(modules, func(f Finding) *smp.Node { return f.Port.Node }) {
		group[0].Others = lists.Map(group[1:], func(f Finding) *smp.Port { return f.Port })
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
		newest := slices.MaxFunc(alike, func(a, b *mlx.Device) int { return a.Firmware.Version.Compare(b.Firmware.Version) }).Firmware
		advice := fmt.Sprintf("update to %v, which others with PSID %s have", newest.Version, newest.PSID)
		for _, same := range lists.Group(alike, func(d *mlx.Device) mlx.Version { return d.Firmware.Version }) {
			version := same[0].Firmware.Version
			if version == newest.Version {
				continue
			}
			nodes := lists.Map(same, func(d *mlx.Device) *smp.Node { return f.Subnet.NodeByGUID(d.GUID) })
			// One spare part with newer firmware must not give a finding for every other.
			if 2*len(same) > len(alike) {
				message := fmt.Sprintf("%d of %d such devices have firmware %v, behind %v", len(same), len(alike), version, newest.Version)
				found = append(found, Finding{Severity: Warning, Node: nodes[0], Others: firstPorts(nodes[1:]), Message: message, Advice: advice})
				continue
			}
			for _, node := range nodes {
				found = append(found, Finding{Severity: Warning, Node: node, Message: fmt.Sprintf("its firmware is %v, behind %v", version, newest.Version), Advice: advice})
			}
		}
	}
	return found, nil
}
