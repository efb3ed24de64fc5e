package mlx

import (
	"context"
	"fmt"

	"github.com/ibkit/ibkit/internal/mlxreg"
)

// Fan is one tachometer of a switch. A fan unit with two rotors has two.
// Speeds are in revolutions per minute.
type Fan struct {
	Index    int
	RPM      int
	Min, Max int  `json:",omitzero"` // the device's limits; 0 if it has none
	Alarm    bool `json:",omitzero"` // the device itself says that the fan is too slow
}

// TooSlow reports whether the fan has stopped, or is below the device's limit.
func (f Fan) TooSlow() bool { return f.RPM == 0 || f.RPM < f.Min || f.Alarm }

// String returns a text such as "fan 3 runs at 2100 rpm, below 4000".
func (f Fan) String() string {
	switch {
	case f.RPM == 0:
		return fmt.Sprintf("fan %d has stopped", f.Index)
	case f.RPM < f.Min:
		return fmt.Sprintf("fan %d runs at %d rpm, below %d", f.Index, f.RPM, f.Min)
	case f.Alarm:
		return fmt.Sprintf("fan %d runs at %d rpm, which the device says is too slow", f.Index, f.RPM)
	}
	return fmt.Sprintf("fan %d runs at %d rpm", f.Index, f.RPM)
}

var (
	mfcr = register{"MFCR", mlxreg.IDMFCR, 0}
	mfsm = register{"MFSM", mlxreg.IDMFSM, 0}
	mfsl = register{"MFSL", mlxreg.IDMFSL, 0}
	fore = register{"FORE", mlxreg.IDFORE, 0}
)

// readFans adds a switch's fans. One that is cooled by water has none.
func (r *reader) readFans(ctx context.Context) {
	var have mlxreg.MFCR
	if !r.register(ctx, mfcr, 0, &have, &have) || have.Active == 0 {
		return
	}
	var alarms mlxreg.FORE
	r.register(ctx, fore, 0, &alarms, &alarms)
	for index := range uint8(mlxreg.MaxFans) {
		speed, limits := mlxreg.MFSM{Index: index}, mlxreg.MFSL{Index: index}
		if have.Active>>index&1 == 0 || !r.register(ctx, mfsm, 0, &speed, &speed) {
			continue
		}
		r.register(ctx, mfsl, 0, &limits, &limits)
		r.device.Fans = append(r.device.Fans, Fan{
			Index: int(index), RPM: int(speed.RPM), Min: int(limits.Min), Max: int(limits.Max),
			Alarm: alarms.Under>>index&1 != 0,
		})
	}
}
