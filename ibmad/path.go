package ibmad

import (
	"fmt"
	"strconv"
)

// SL is a service level, 0 to 15 (IBA 7.6.5).
type SL uint8

// NumSLs is the number of service levels.
const NumSLs = 16

// VL is a virtual lane, 0 to 15 (IBA 7.6).
type VL uint8

// VL15 carries SMPs. A data packet whose SL maps to it is dropped.
const VL15 VL = 15

// MTU is the code for a maximum transfer unit (IBA 14.2.5.6).
type MTU uint8

// The MTUs, named for their size in bytes.
const (
	MTU256 MTU = iota + 1
	MTU512
	MTU1024
	MTU2048
	MTU4096
)

// Bytes returns the size that the code stands for, or 0 if it is unknown.
func (m MTU) Bytes() int {
	if m < MTU256 || m > MTU4096 {
		return 0
	}
	return 128 << m
}

// String returns the size in bytes, such as "2048".
func (m MTU) String() string {
	if m.Bytes() == 0 {
		return fmt.Sprintf("MTU(%d)", uint8(m))
	}
	return strconv.Itoa(m.Bytes())
}

// MarshalText returns the same text as [MTU.String].
func (m MTU) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads what [MTU.MarshalText] writes.
func (m *MTU) UnmarshalText(text []byte) error { return parseCode(m, text, "MTU in bytes") }

// Rate is the code for the data rate of a path (IBA 15.2.5.16). The codes are
// not in order of speed: compare their [Rate.Gbps].
type Rate uint8

var gbpsOfRate = [...]float64{
	2: 2.5, 3: 10, 4: 30, 5: 5, 6: 20, 7: 40, 8: 60, 9: 80, 10: 120, 11: 14, 12: 56, 13: 112, 14: 168,
	15: 25, 16: 100, 17: 200, 18: 300, 19: 28, 20: 50, 21: 400, 22: 600, 23: 800, 24: 1200,
	25: 1600, 26: 2400,
}

// RateOf returns the fastest rate that is not above gbps, in Gb/s, or 0 if
// there is none.
func RateOf(gbps float64) Rate {
	var best Rate
	for code, speed := range gbpsOfRate {
		if speed <= gbps && speed > best.Gbps() {
			best = Rate(code)
		}
	}
	return best
}

// Gbps returns the rate in Gb/s, or 0 if the code is unknown.
func (r Rate) Gbps() float64 {
	if int(r) >= len(gbpsOfRate) {
		return 0
	}
	return gbpsOfRate[r]
}

// String returns the rate in Gb/s, such as "100" or "2.5".
func (r Rate) String() string {
	if r.Gbps() == 0 {
		return fmt.Sprintf("Rate(%d)", uint8(r))
	}
	return strconv.FormatFloat(r.Gbps(), 'f', -1, 64)
}

// MarshalText returns the same text as [Rate.String].
func (r Rate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what [Rate.MarshalText] writes.
func (r *Rate) UnmarshalText(text []byte) error { return parseCode(r, text, "rate in Gb/s") }

// parseCode finds the 6-bit code that prints as text.
func parseCode[C interface {
	~uint8
	fmt.Stringer
}](code *C, text []byte, what string) error {
	for c := range C(64) {
		if c.String() == string(text) {
			*code = c
			return nil
		}
	}
	return fmt.Errorf("%q is no %s", text, what)
}
