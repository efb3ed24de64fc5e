package sim

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/mlxreg"
	"github.com/ibkit/ibkit/mlx"
)

// serveVendor is a node's agent for NVIDIA's class. Its key and attribute are both in
// the MAD's data.
func serveVendor(x *exchange) ibmad.Status {
	device := vendorDeviceOf(x.entry.node)
	key := device.keys[x.entry.end().num]
	var reply encoding.BinaryAppender
	var status ibmad.Status
	out := append(x.out(), make([]byte, mlxreg.KeySize)...)
	switch {
	case device.agent == VendorNone:
		return unsupported
	case x.ClassVersion != 1:
		return ibmad.StatusBadVersion
	case x.Method != ibmad.MethodGet:
		return ibmad.StatusUnsupportedMethod
	case x.Attribute == idOf[ibmad.ClassPortInfo]():
		reply = &ibmad.ClassPortInfo{BaseVersion: 1, ClassVersion: 1, RespTimeValue: respTimeValue}
	case key != 0 && key != x.key():
		return noReply
	case x.Attribute == idOf[mlx.GeneralInfo]():
		reply = device.generalInfo()
	case x.Attribute != mlxreg.Access || device.agent != VendorRegisters:
		return unsupported
	default:
		request := x.in()[mlxreg.KeySize:]
		if request[0] != 0 || request[1] != 0 {
			return invalid // only block 0 is simulated
		}
		if reply, status = device.register(x.Modifier, request[mlxreg.HeaderSize:]); status != 0 {
			return status
		}
		out = append(out, request[:mlxreg.HeaderSize]...)
	}
	return encoded(reply.AppendBinary(out))
}

func (d *vendorDevice) generalInfo() *mlx.GeneralInfo {
	const upBefore = 9 * 24 * time.Hour
	version := d.firmware.Version
	return &mlx.GeneralInfo{
		HardwareRevision: uint16(d.node.spec.Revision), DeviceID: d.node.spec.DeviceID, PSID: d.firmware.PSID,
		Uptime: uint32((upBefore + time.Since(d.since)).Seconds()), Year: 0x2024, Month: 0x03, Day: 0x14,
		ExtendedMajor: version.Major, ExtendedMinor: version.Minor, ExtendedSubMinor: version.SubMinor,
		HasRegisters: d.agent == VendorRegisters,
	}
}

// register returns the instance of a register that the start of the request picks.
// Decoding that cannot fail, since a block has room for any.
func (d *vendorDevice) register(id ibmad.Modifier, request []byte) (encoding.BinaryAppender, ibmad.Status) {
	switch id {
	case mlxreg.IDMSGI:
		p := d.product
		return &mlxreg.MSGI{Name: p.Name, PartNumber: p.PartNumber, SerialNumber: p.SerialNumber, Revision: p.Revision}, 0
	case mlxreg.IDMTCAP:
		have := &mlxreg.MTCAP{Count: uint8(len(d.sensors))}
		for _, sensor := range d.sensors {
			have.Map |= 1 << sensor.Index
		}
		return have, 0
	case mlxreg.IDMTMP:
		var index mlxreg.MTMP
		_ = index.UnmarshalBinary(request)
		return d.sensor(&index)
	case mlxreg.IDMFCR, mlxreg.IDMFSM, mlxreg.IDMFSL, mlxreg.IDFORE:
		return d.fanRegister(id, request)
	case mlxreg.IDPDDR:
		var index mlxreg.PDDR
		_ = index.UnmarshalBinary(request)
		return d.diagnostics(&index)
	case mlxreg.IDPPCNT:
		var index mlxreg.PPCNT
		_ = index.UnmarshalBinary(request)
		p := d.cage(index.Port, index.Numbering)
		if p == nil || index.Group != mlxreg.GroupBitErrors {
			return nil, invalid
		}
		reply := paged{&index, bitErrorsPage(d.bitErrors(p))}
		if index.Clear {
			d.edit(p, func(set *vendorPort) { set.bitErrors = new(mlx.BitErrors) })
		}
		return reply, 0
	}
	return nil, mlxreg.StatusNoRegister
}

func (d *vendorDevice) sensor(index *mlxreg.MTMP) (encoding.BinaryAppender, ibmad.Status) {
	i := slices.IndexFunc(d.sensors, func(s mlx.Sensor) bool { return s.Index == int(index.Index) })
	if i < 0 {
		return nil, invalid
	}
	s := &d.sensors[i]
	reply := &mlxreg.MTMP{
		Index: index.Index, Name: s.Name, KeepsHighest: s.Highest != 0,
		Temperature: steps[int16](s.Temperature, mlxreg.StepsPerDegree),
		Highest:     steps[int16](s.Highest, mlxreg.StepsPerDegree), Limit: steps[int16](s.Limit, mlxreg.StepsPerDegree),
	}
	if index.ClearHighest {
		s.Highest = s.Temperature
	}
	return reply, 0
}

func (d *vendorDevice) diagnostics(index *mlxreg.PDDR) (encoding.BinaryAppender, ibmad.Status) {
	switch p := d.cage(index.Port, index.Numbering); {
	case p == nil:
	case index.Page == mlxreg.PageStatus:
		status := d.linkStatus(p)
		return paged{index, &mlxreg.StatusPage{Code: uint16(status.Code), Message: status.Message}}, 0
	case index.Page == mlxreg.PageLinkDown:
		down := d.lastDown(p)
		page := &mlxreg.LinkDownPage{
			Blame: uint8(down.Blame), LocalReason: uint8(down.Local), RemoteReason: uint8(down.Remote),
		}
		return paged{index, page}, 0
	case index.Page == mlxreg.PageModule:
		return paged{index, modulePage(d.module(p), index.LightUnit)}, 0
	}
	return nil, invalid
}

// cage returns the port that a register names, or nil. The chip's own numbers, which
// on a real switch are not those of SMPs, are not simulated.
func (d *vendorDevice) cage(num ibmad.PortNum, numbering uint8) *port {
	p := d.node.port(uint32(num))
	if p == nil || num == 0 || numbering != mlxreg.ByIBNumber || p.peer != nil && p.peer.node.spec.IsAggregationNode() {
		return nil
	}
	return p
}

// paged is a register that has a page after its index.
type paged struct{ index, page encoding.BinaryAppender }

func (r paged) AppendBinary(b []byte) ([]byte, error) {
	b, err := r.index.AppendBinary(b)
	if err != nil {
		return nil, err
	}
	return r.page.AppendBinary(b)
}

func steps[N int16 | uint16](value, perUnit float64) N { return N(int(math.Round(value * perUnit))) }

func levelSteps[N int16 | uint16](l *mlx.Level, perUnit float64) (value, low, high N) {
	l = cmp.Or(l, new(mlx.Level))
	return steps[N](l.Value, perUnit), steps[N](l.Low, perUnit), steps[N](l.High, perUnit)
}

func modulePage(m *mlx.Module, lightUnit uint8) *mlxreg.ModulePage {
	if m == nil {
		return &mlxreg.ModulePage{Cable: mlxreg.Unplugged}
	}
	padded := func(text string) string { return fmt.Sprintf("%-16s", text) }
	page := &mlxreg.ModulePage{
		Vendor: padded(m.Vendor), PartNumber: padded(m.PartNumber), SerialNumber: padded(m.SerialNumber),
		Form: uint8(m.Form), Cable: uint8(m.Cable), Length: uint8(math.Round(m.Length)),
	}
	copy(page.Revision[max(len(page.Revision)-len(m.Revision), 0):], m.Revision)
	if m.Form.IsCMIS() {
		length, power := 10*m.Length, uint8(0)
		for ; length > 63 && power < 3; power++ {
			length /= 10
		}
		page.Length = power<<6 | uint8(math.Round(min(length, 63)))
	}
	page.Temperature, page.TemperatureLow, page.TemperatureHigh =
		levelSteps[int16](m.Temperature, mlxreg.ModuleStepsPerDegree)
	page.Voltage, page.VoltageLow, page.VoltageHigh = levelSteps[uint16](m.Voltage, mlxreg.StepsPerVolt)
	light := func(dBm float64) int16 {
		if lightUnit == mlxreg.Microwatts {
			return steps[int16](math.Pow(10, dBm/10), 1000)
		}
		return steps[int16](dBm, 1)
	}
	for i, lane := range m.Lanes {
		page.Rx[i], page.Tx[i] = light(lane.Rx.Value), light(lane.Tx.Value)
	}
	if len(m.Lanes) > 0 {
		rx, tx := m.Lanes[0].Rx, m.Lanes[0].Tx
		page.RxLow, page.RxHigh, page.TxLow, page.TxHigh = light(rx.Low), light(rx.High), light(tx.Low), light(tx.High)
	}
	return page
}

func bitErrorsPage(e mlx.BitErrors) *mlxreg.BitErrorsPage {
	page := &mlxreg.BitErrorsPage{
		Milliseconds: uint64(e.Over.Milliseconds()), Bits: e.Bits,
		CorrectedBits: e.CorrectedBits, EffectiveErrors: e.EffectiveErrors, SymbolErrors: e.SymbolErrors,
	}
	page.RawDigit, page.RawExponent = digitAndExponent(e.Raw)
	page.EffectiveDigit, page.EffectiveExponent = digitAndExponent(e.Effective)
	page.SymbolDigit, page.SymbolExponent = digitAndExponent(e.Symbol)
	return page
}

func digitAndExponent(rate float64) (digit, exponent uint8) {
	if rate < 1e-200 {
		return 15, mlxreg.NoErrors
	}
	for ; rate < 0.95; exponent++ {
		rate *= 10
	}
	return uint8(math.Round(rate)), exponent
}
