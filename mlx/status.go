package mlx

import (
	"cmp"
	"fmt"
	"slices"
)

// LinkStatus is the firmware's diagnosis of a link, as mlxlink's troubleshooting shows it.
type LinkStatus struct {
	Code    StatusCode
	Message string `json:",omitzero"` // the firmware's own words
}

// String returns the message, or else the meaning of the code.
func (s LinkStatus) String() string { return cmp.Or(s.Message, s.Code.String()) }

// StatusCode says what keeps a link from coming up, or from working well.
type StatusCode uint16

// The codes that a program is likely to look for.
const (
	StatusOK          StatusCode = 0
	StatusDisabled    StatusCode = 1
	StatusNoPartner   StatusCode = 2 // negotiation found nothing at the other end
	StatusBadSignal   StatusCode = 15
	StatusNotKnown    StatusCode = 1023
	StatusUnplugged   StatusCode = 1024
	StatusUnsupported StatusCode = 1029 // the cable is not supported
	StatusOverheated  StatusCode = 1030 // the module has shut down
)

const (
	cleanPlugs    = "reseat and clean both plugs; if it goes on, replace the cable or its modules"
	matchEnds     = "give both ports the same speed and error correction, and check that the cable is made for that speed"
	otherCable    = "use a cable or module that this device and its firmware support at this speed"
	replaceModule = "reseat the module; if it goes on, replace the module or the cable"
	lessPower     = "use a module that needs less power, or a port that gives more; check the device's power supplies"
	restartDevice = "disable and enable the port; if it goes on, restart the device and update its firmware"
)

// statusMeaning is what some codes mean. They have advice if they are a fault.
type statusMeaning struct {
	codes        []StatusCode
	text, advice string
}

func codes(first, last StatusCode, more ...StatusCode) []StatusCode {
	for code := first; code <= last; code++ {
		more = append(more, code)
	}
	return more
}

// statusMeanings follows monitor_opcode in mstflint's register table.
var statusMeanings = []statusMeaning{
	{[]StatusCode{0}, "no issue", ""},
	{[]StatusCode{1, 1033, 1034, 1054}, "disabled by command", ""},
	{codes(2, 4, 38, 39, 69), "negotiation failed", ""}, // as it does when the other end is switched off
	{[]StatusCode{57}, "no signal", ""},
	{[]StatusCode{60}, "nothing at the other end", ""},
	{[]StatusCode{128, 1023}, "not known", ""},
	{[]StatusCode{1024}, "the cable is unplugged", ""},

	{slices.Concat(codes(5, 8), codes(62, 66)), "link training failed", cleanPlugs},
	{codes(9, 13), "the two ends do not match", matchEnds},
	{[]StatusCode{14}, "the other end reports a fault", cleanPlugs},
	{[]StatusCode{15, 17, 42, 48, 49, 52}, "bad signal", cleanPlugs},
	{codes(24, 32, 16), "the cable does not suit the port", otherCable},
	{codes(18, 23, 50, 55, 71, 72), "internal error", restartDevice},
	{codes(34, 35), "speed was lowered", cleanPlugs},
	{[]StatusCode{56}, "the module's lanes are out of step", replaceModule},
	{[]StatusCode{70}, "too many bit errors", cleanPlugs},
	{[]StatusCode{1025, 1028, 1029, 1036}, "unsupported cable", otherCable},
	{codes(1026, 1027), "the module cannot be read", replaceModule},
	{[]StatusCode{1030}, "the module overheated",
		"check the device's fans and that nothing blocks the air, then reseat the module"},
	{[]StatusCode{1031}, "short circuit in the cable", "replace the cable"},
	{[]StatusCode{1032, 1035, 1040}, "the module needs too much power", lessPower},
	{[]StatusCode{1042, 1047, 1048}, "the module has failed", replaceModule},
	{codes(1043, 1046), "the module does not support this speed", otherCable},
	{codes(1050, 1053), "the module did not start", replaceModule},
	{codes(1055, 1065), "the external laser has failed",
		"clean the laser's fibre; if it goes on, replace the laser module"},
}

func (c StatusCode) meaning() statusMeaning {
	const lastOfModules = 2047
	for _, m := range statusMeanings {
		if slices.Contains(m.codes, c) {
			return m
		}
	}
	m := statusMeaning{text: fmt.Sprintf("status %d", uint16(c))}
	if c > StatusUnplugged && c <= lastOfModules { // newer firmware adds faults of modules here
		m.advice = replaceModule
	}
	return m
}

// String returns the code's meaning, or its number.
func (c StatusCode) String() string { return c.meaning().text }

// IsFault reports whether something is broken, or does not suit the port. A port that is
// disabled or empty, or that finds nothing at the other end, has no fault.
func (c StatusCode) IsFault() bool { return c.Advice() != "" }

// Advice says what to do about a fault. It is empty for any other code.
func (c StatusCode) Advice() string { return c.meaning().advice }
