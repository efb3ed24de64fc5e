package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/smp"
)

// vendorDevice is what a node tells package mlx.
type vendorDevice struct {
	node     *node
	since    time.Time
	agent    VendorAgent
	keys     map[ibmad.PortNum]ibmad.Key
	firmware mlx.Firmware
	product  mlx.Product
	sensors  []mlx.Sensor
	fans     []mlx.Fan
	ports    map[*port]vendorPort // only those that have been set
}

// vendorPort has what was set for a port. What is nil follows from its link.
type vendorPort struct {
	module    *mlx.Module
	noModule  bool
	bitErrors *mlx.BitErrors
	status    *mlx.LinkStatus
	lastDown  *mlx.LinkDown
}

// vendorDeviceOf returns a node's state, which starts as that of a healthy device.
func vendorDeviceOf(n *node) *vendorDevice {
	d := stateOf[vendorDevice](n)
	if d.node != nil {
		return d
	}
	spec := n.spec
	*d = vendorDevice{node: n, since: time.Now(), keys: map[ibmad.PortNum]ibmad.Key{}, ports: map[*port]vendorPort{}}
	if spec.VendorID == vendorID && !spec.IsAggregationNode() {
		d.agent = VendorRegisters
	}
	warmth := float64(spec.GUID / 2 % 7)
	d.firmware = mlx.Firmware{Version: mlx.Version{Major: 20, Minor: 39, SubMinor: 1002},
		PSID: fmt.Sprintf("SIM_%09d", spec.DeviceID)}
	serial := fmt.Sprintf("SIM%09X", uint64(spec.GUID)&0xfffffffff)
	d.product = mlx.Product{Name: "Simulated adapter", PartNumber: "SIM-HCA", SerialNumber: serial, Revision: "A1"}
	d.sensors = []mlx.Sensor{{Name: "asic", Temperature: 48 + warmth, Highest: 57 + warmth, Limit: 105}}
	if n.isSwitch() {
		d.firmware.Version = mlx.Version{Major: 27, Minor: 2012, SubMinor: 1010}
		d.product.Name, d.product.PartNumber = "Simulated switch", "SIM-SWITCH"
		d.sensors = append(d.sensors,
			mlx.Sensor{Index: 1, Name: "ambient", Temperature: 24.5 + warmth/2, Highest: 31, Limit: 50})
		d.fans = defaultFans()
	}
	return d
}

func (d *vendorDevice) edit(p *port, change func(*vendorPort)) {
	set := d.ports[p]
	change(&set)
	d.ports[p] = set
}

// module is by default copper to a host, and an optical cable between switches.
func (d *vendorDevice) module(p *port) *mlx.Module {
	if set := d.ports[p]; set.module != nil || set.noModule || p.peer == nil {
		return set.module
	}
	endID := func(p *port) uint64 { return uint64(p.node.spec.GUID)&0xfffffffff<<8 | uint64(p.num) }
	m := &mlx.Module{
		Vendor: "Simulated", PartNumber: "SIM-DAC-2M", Revision: "A1", Form: mlx.QSFP28, Cable: mlx.PassiveCopper, Length: 2,
		SerialNumber: fmt.Sprintf("SIM%011X", min(endID(p), endID(p.peer))), // both ends of a cable have the same
	}
	if p.node.isSwitch() && p.peer.node.isSwitch() {
		m.PartNumber, m.Cable, m.Length = "SIM-AOC-15M", mlx.ActiveCable, 15
		m.Temperature = &mlx.Level{Value: 41 + float64(p.num%8), Low: -5, High: 80}
		m.Voltage = &mlx.Level{Value: 3.28, Low: 3, High: 3.6}
		lane := mlx.Lane{Rx: mlx.Level{Value: 0.5, Low: -10, High: 5}, Tx: mlx.Level{Value: 1, Low: -8, High: 5}}
		if !p.up {
			lane.Rx.Value = mlx.NoLight
		}
		m.Lanes = slices.Repeat([]mlx.Lane{lane}, m.Form.Lanes())
	}
	return m
}

func (d *vendorDevice) linkStatus(p *port) mlx.LinkStatus {
	switch set := d.ports[p]; {
	case set.status != nil:
		return *set.status
	case set.noModule || set.module == nil && p.peer == nil:
		return mlx.LinkStatus{Code: mlx.StatusUnplugged}
	case p.info.PhysState == smp.PhysDisabled:
		return mlx.LinkStatus{Code: mlx.StatusDisabled}
	case !p.up:
		return mlx.LinkStatus{Code: mlx.StatusNoPartner}
	}
	return mlx.LinkStatus{}
}

func (d *vendorDevice) lastDown(p *port) mlx.LinkDown {
	switch set := d.ports[p]; {
	case set.lastDown != nil:
		return *set.lastDown
	case p.spec.Peer == nil || p.up:
		return mlx.LinkDown{}
	case p.peer == nil:
		return mlx.LinkDown{Blame: mlx.LocalSide, Local: mlx.DownUnplugged}
	case p.info.PhysState == smp.PhysDisabled:
		return mlx.LinkDown{Blame: mlx.LocalSide, Local: mlx.DownByCommand}
	}
	return mlx.LinkDown{Blame: mlx.RemoteSide, Local: mlx.DownUnknown}
}

func (d *vendorDevice) bitErrors(p *port) mlx.BitErrors {
	switch set := d.ports[p]; {
	case set.bitErrors != nil:
		return *set.bitErrors
	case !p.up:
		return mlx.BitErrors{}
	case p.link().Speed < smp.HDR: // only the signals with four levels are always noisy
		return withCounts(mlx.BitErrors{})
	}
	return withCounts(mlx.BitErrors{Raw: 1e-8})
}

// withCounts gives rates the counts of an hour at 200 Gb/s.
func withCounts(e mlx.BitErrors) mlx.BitErrors {
	const bits = 200e9 * 3600
	e.Over, e.Bits = time.Hour, bits
	e.CorrectedBits = uint64(max(e.Raw-e.Effective, 0) * bits)
	e.EffectiveErrors, e.SymbolErrors = uint64(e.Effective*bits), uint64(e.Symbol*bits)
	return e
}

// wearDemo gives [Demo] the causes of what its counters show, and one old firmware.
func (s *Subnet) wearDemo() {
	bad := s.Node("leaf-03").Port(6)
	weak := vendorDeviceOf(s.node(bad.Node)).module(s.port(bad))
	weak.Lanes[2].Rx.Value = -11.5
	s.SetModule(bad, weak)
	s.SetBitErrors(bad, mlx.BitErrors{Raw: 4e-4, Effective: 2e-9, Symbol: 2e-12})
	s.SetLinkStatus(bad, mlx.LinkStatus{Code: mlx.StatusBadSignal})

	flapping := s.Node("host-007 mlx5_0").Port(1)
	s.SetLastDown(flapping, mlx.LinkDown{Blame: mlx.LocalSide, Local: mlx.DownBitErrors})
	s.SetLastDown(flapping.Peer, mlx.LinkDown{Blame: mlx.RemoteSide, Remote: mlx.DownBitErrors})

	behind := s.Node("host-011 mlx5_0")
	firmware := vendorDeviceOf(s.node(behind)).firmware
	firmware.Version.Minor, firmware.Version.SubMinor = 31, 1014
	s.SetFirmware(behind, firmware)
	s.SetVendorAgent(s.Node("leaf-04"), VendorFirmwareOnly)
}
