package sim

import (
	"encoding"
	"slices"

	"github.com/ibkit/ibkit/internal/mlxreg"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/smp"
)

// VendorAgent says how much of NVIDIA's class a node answers.
type VendorAgent uint8

// At first NVIDIA's adapters and switches have registers, and all others have nothing.
const (
	VendorNone         VendorAgent = iota // it refuses the class
	VendorFirmwareOnly                    // as an old device: only [mlx.GeneralInfo]
	VendorRegisters                       // all that package mlx reads
)

func (s *Subnet) editDevice(n *smp.Node, edit func(*vendorDevice)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(vendorDeviceOf(s.node(n)))
}

func (s *Subnet) editCage(p *smp.Port, edit func(*vendorPort)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cage := s.port(p)
	require(cage.num != 0, "%v has no cable", p)
	vendorDeviceOf(cage.node).edit(cage, edit)
}

// requireFits refuses a value that no device could report, such as too long a text.
func requireFits(register encoding.BinaryAppender) {
	_, err := register.AppendBinary(nil)
	require(err == nil, "%v", err)
}

// SetVendorAgent says how much of NVIDIA's class a node answers.
func (s *Subnet) SetVendorAgent(n *smp.Node, agent VendorAgent) {
	s.editDevice(n, func(d *vendorDevice) { d.agent = agent })
}

// SetVendorKeys gives each port its vendor key. With another key it answers only a Get
// of ClassPortInfo.
func (s *Subnet) SetVendorKeys(keys smp.Keys) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for p := range s.endPorts {
		vendorDeviceOf(p.node).keys[p.num] = keys.Of(p.spec.GUID)
	}
}

// SetFirmware sets a node's firmware. At first all nodes of one device ID have the same.
// Without a PSID, the node keeps its own.
func (s *Subnet) SetFirmware(n *smp.Node, firmware mlx.Firmware) {
	requireFits(&mlx.GeneralInfo{PSID: firmware.PSID})
	s.editDevice(n, func(d *vendorDevice) {
		fill(&firmware.PSID, d.firmware.PSID)
		d.firmware = firmware
	})
}

// SetProduct sets a node's product name and its part and serial numbers.
func (s *Subnet) SetProduct(n *smp.Node, p mlx.Product) {
	requireFits(&mlxreg.MSGI{Name: p.Name, PartNumber: p.PartNumber, SerialNumber: p.SerialNumber, Revision: p.Revision})
	s.editDevice(n, func(d *vendorDevice) { d.product = p })
}

// SetSensors gives a node these temperature sensors, with indexes from 0 to 63.
func (s *Subnet) SetSensors(n *smp.Node, sensors ...mlx.Sensor) {
	for _, sensor := range sensors {
		require(sensor.Index >= 0 && sensor.Index < 64, "no sensor can have the index %d", sensor.Index)
		requireFits(&mlxreg.MTMP{Name: sensor.Name})
	}
	s.editDevice(n, func(d *vendorDevice) { d.sensors = slices.Clone(sensors) })
}

// SetTemperature sets what a node's first sensor reads, in °C. At first that is near
// 50, and its limit is 105.
func (s *Subnet) SetTemperature(n *smp.Node, celsius float64) {
	s.editDevice(n, func(d *vendorDevice) {
		require(len(d.sensors) > 0, "%v has no sensor", n)
		d.sensors[0].Temperature, d.sensors[0].Highest = celsius, max(celsius, d.sensors[0].Highest)
	})
}

// SetModule sets what a port says is plugged into it; nil is nothing. It does not change
// the link. At first a cable to a host is copper, and one between switches optical. All
// lanes have the limits of the first, and a lane that is left out is dark.
func (s *Subnet) SetModule(p *smp.Port, module *mlx.Module) {
	if module != nil {
		require(len(module.Lanes) <= module.Form.Lanes(), "a %v has no %d lanes", module.Form, len(module.Lanes))
		requireFits(modulePage(module, 0))
		module = new(*module)
		module.Lanes = slices.Clone(module.Lanes)
		for _, level := range []**mlx.Level{&module.Temperature, &module.Voltage} {
			if *level != nil {
				*level = new(**level)
			}
		}
	}
	s.editCage(p, func(cage *vendorPort) { cage.module, cage.noModule = module, module == nil })
}

// SetBitErrors sets a port's error rates, which it reports to one digit. If Bits is 0,
// the counts follow from the rates. At first a link at HDR or faster has a raw rate of
// 1e-8, and no link has an error that is not corrected.
func (s *Subnet) SetBitErrors(p *smp.Port, rates mlx.BitErrors) {
	if rates.Bits == 0 {
		rates = withCounts(rates)
	}
	s.editCage(p, func(cage *vendorPort) { cage.bitErrors = &rates })
}

// SetLinkStatus sets a port's diagnosis of its link. Until then it follows from the link.
func (s *Subnet) SetLinkStatus(p *smp.Port, status mlx.LinkStatus) {
	requireFits(&mlxreg.StatusPage{Message: status.Message})
	s.editCage(p, func(cage *vendorPort) { cage.status = &status })
}

// SetLastDown sets why a port's link last went down. Until then a port has a reason
// only while its link is down.
func (s *Subnet) SetLastDown(p *smp.Port, down mlx.LinkDown) {
	s.editCage(p, func(cage *vendorPort) { cage.lastDown = &down })
}
