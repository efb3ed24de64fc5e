package sim

import (
	"encoding"
	"math"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/mlxreg"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/smp"
)

func defaultFans() (fans []mlx.Fan) {
	for index := 1; index <= 6; index++ {
		fans = append(fans, mlx.Fan{Index: index, RPM: 9000 + 50*index, Min: 4000, Max: 25000})
	}
	return fans
}

// SetFans gives a switch these fans, with indexes from 0 to 15, or none, as if it were
// cooled by water. At first it has fans 1 to 6, near 9,000 rpm and with a limit of 4,000.
func (s *Subnet) SetFans(n *smp.Node, fans ...mlx.Fan) {
	for _, fan := range fans {
		require(fan.Index >= 0 && fan.Index < mlxreg.MaxFans, "no fan can have the index %d", fan.Index)
		requireRPM(fan.RPM, fan.Min, fan.Max)
	}
	s.editDevice(n, func(d *vendorDevice) { d.fans = slices.Clone(fans) })
}

// SetFanSpeed sets the revolutions per minute of one of a switch's fans. With 0 it has stopped.
func (s *Subnet) SetFanSpeed(n *smp.Node, index, rpm int) {
	requireRPM(rpm)
	s.editDevice(n, func(d *vendorDevice) {
		fan := d.fan(index)
		require(fan != nil, "%v has no fan %d", n, index)
		fan.RPM = rpm
	})
}

func requireRPM(speeds ...int) {
	require(slices.Min(speeds) >= 0 && slices.Max(speeds) <= math.MaxUint16, "no fan can report %v rpm", speeds)
}

func (d *vendorDevice) fan(index int) *mlx.Fan {
	if i := slices.IndexFunc(d.fans, func(f mlx.Fan) bool { return f.Index == index }); i >= 0 {
		return &d.fans[i]
	}
	return nil
}

func (d *vendorDevice) fanRegister(id ibmad.Modifier, request []byte) (encoding.BinaryAppender, ibmad.Status) {
	var have mlxreg.MFCR
	var alarms mlxreg.FORE
	for _, fan := range d.fans {
		have.Active |= 1 << fan.Index
		if fan.Alarm || fan.RPM < fan.Min {
			alarms.Under |= 1 << fan.Index
		}
	}
	var picked mlxreg.MFSM // MFSL has its index in the same place
	_ = picked.UnmarshalBinary(request)
	switch fan := d.fan(int(picked.Index)); {
	case !d.node.isSwitch():
		return nil, mlxreg.StatusNoRegister
	case id == mlxreg.IDMFCR:
		return &have, 0
	case id == mlxreg.IDFORE:
		return &alarms, 0
	case fan == nil:
		return nil, invalid
	case id == mlxreg.IDMFSM:
		return &mlxreg.MFSM{Index: picked.Index, RPM: uint16(fan.RPM)}, 0
	default:
		return &mlxreg.MFSL{Index: picked.Index, Min: uint16(fan.Min), Max: uint16(fan.Max)}, 0
	}
}
