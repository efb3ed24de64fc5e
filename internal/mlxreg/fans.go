package mlxreg

// MaxFans is how many tachometers the registers have room for.
const MaxFans = 16

// MFCR says which tachometers a switch has.
//
//ib:wire size=8
type MFCR struct {
	Active   uint16 `ib:"32,16" prm:"tacho_active_msb..tacho_active"` // a bit for each index
	reserved [6]byte
}

// MFSM is the speed of one fan.
//
//ib:wire size=8
type MFSM struct {
	Index    uint8  `ib:"4,4" prm:"tacho"`
	RPM      uint16 `ib:"48,16" prm:"rpm"`
	reserved [6]byte
}

// MFSL has the limits of one fan's speed.
//
//ib:wire size=12
type MFSL struct {
	Index    uint8  `ib:"4,4" prm:"tacho"`
	Min      uint16 `ib:"48,16" prm:"tach_min"`
	Max      uint16 `ib:"80,16" prm:"tach_max"`
	reserved [8]byte
}

// FORE says which fans are below their limits.
//
//ib:wire size=12
type FORE struct {
	Under    uint16 `ib:"0,16" prm:"fan_under_limit_msb..fan_under_limit"` // a bit for each index
	reserved [10]byte
}
