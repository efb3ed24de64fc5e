package mlx

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// GeneralInfo holds a device's firmware version and uptime. Every NVIDIA device has this attribute,
// except for aggregation nodes.
//
//ib:wire size=132 id=0x0017
type GeneralInfo struct {
	HardwareRevision uint16 `ib:"0,16"`
	DeviceID         uint16 `ib:"16,16"`
	Uptime           uint32 `ib:"224,32"` // seconds
	Major            uint8  `ib:"264,8"`  // of old firmware: see [GeneralInfo.Firmware]
	Minor            uint8  `ib:"272,8"`
	SubMinor         uint8  `ib:"280,8"`
	BuildID          uint32 `ib:"288,32"`
	Month            uint8  `ib:"320,8"` // the firmware's date, with a decimal digit in each 4 bits
	Day              uint8  `ib:"328,8"`
	Year             uint16 `ib:"336,16"`
	PSID             string `ib:"384,128"`
	INIVersion       uint32 `ib:"512,32"`
	ExtendedMajor    uint32 `ib:"544,32"`
	ExtendedMinor    uint32 `ib:"576,32"`
	ExtendedSubMinor uint32 `ib:"608,32"`
	HasRegisters     bool   `ib:"1035,1"` // if false, only the firmware version can be read
	reserved         [81]byte
}

// Firmware returns the version from whichever fields the device uses.
func (v *GeneralInfo) Firmware() Firmware {
	version := Version{uint32(v.Major), uint32(v.Minor), uint32(v.SubMinor)}
	// InfiniScale III has another version in the place of the extended fields.
	const infiniScale3 = 47396
	if v.ExtendedMajor != 0 && v.DeviceID != infiniScale3 {
		version = Version{v.ExtendedMajor, v.ExtendedMinor, v.ExtendedSubMinor}
	}
	return Firmware{version, text(v.PSID)}
}

// Firmware is what a device runs. Versions compare only within one PSID.
type Firmware struct {
	Version Version
	PSID    string // names the board and its configuration, such as "MT_0000000223"
}

// Version is the version of a firmware.
type Version struct{ Major, Minor, SubMinor uint32 }

// ParseVersion reads the form "31.2012.1024".
func ParseVersion(s string) (Version, error) {
	var numbers [3]uint32
	parts := strings.SplitN(s, ".", len(numbers))
	for i, part := range parts {
		n, err := strconv.ParseUint(part, 10, 32)
		if err != nil || len(parts) < len(numbers) {
			return Version{}, fmt.Errorf("%q is not a firmware version, such as 31.2012.1024", s)
		}
		numbers[i] = uint32(n)
	}
	return Version{numbers[0], numbers[1], numbers[2]}, nil
}

// String returns the form "31.2012.1024", with four digits or more in the last part.
func (v Version) String() string { return fmt.Sprintf("%d.%d.%04d", v.Major, v.Minor, v.SubMinor) }

// Compare returns -1, 0 or 1 if v is older than w, the same, or newer.
func (v Version) Compare(w Version) int {
	return cmp.Or(cmp.Compare(v.Major, w.Major), cmp.Compare(v.Minor, w.Minor), cmp.Compare(v.SubMinor, w.SubMinor))
}

// MarshalText returns the same text as [Version.String].
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads as [ParseVersion] does.
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, err = ParseVersion(string(text))
	return err
}
