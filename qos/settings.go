package qos

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/smp"
)

const (
	// NumDataVLs is the most VLs that can carry data.
	NumDataVLs = 15
	// MaxEntries is the length of the longest arbitration table.
	MaxEntries = 64
	// NoLimit is the high limit at which the low table gets a turn only while
	// the high table has nothing to send.
	NoLimit = 255
)

// Settings is what one class of ports is to get, before it is fitted to a port.
// Start from [Defaults].
type Settings struct {
	// HighLimit is how much the high table may send before the low one gets a
	// turn, in units of 4,096 bytes. Zero is one packet. See [NoLimit].
	HighLimit uint8
	High, Low Arbitration
	SL2VL     Mapping

	// MaxVLs is the number of data VLs that the tables are meant to stay within,
	// or 0 for any. As in OpenSM it changes no table; a plan that goes beyond it
	// has a [Finding].
	MaxVLs int
}

// Defaults returns OpenSM's settings for a file that has none: each SL on the VL
// of its number, SL 15 on VL 7, VL 0 in the high table and the rest in the low.
func Defaults() Settings {
	const weight = 4
	s := Settings{MaxVLs: NumDataVLs}
	for vl := range ibmad.VL(NumDataVLs) {
		s.SL2VL[vl] = vl
		s.High = append(s.High, smp.VLArbEntry{VL: vl})
		s.Low = append(s.Low, smp.VLArbEntry{VL: vl, Weight: weight})
	}
	s.SL2VL[15], s.High[0].Weight, s.Low[0].Weight = 7, weight, 0
	return s
}

func (s *Settings) check() error {
	if s.MaxVLs < 0 || s.MaxVLs > NumDataVLs {
		return fmt.Errorf("a port has at most %d data VLs, not %d", NumDataVLs, s.MaxVLs)
	}
	if vl := slices.Max(s.SL2VL[:]); vl > ibmad.VL15 {
		return fmt.Errorf("SL2VL: there is no VL %d", vl)
	}
	if err := s.High.check(); err != nil {
		return fmt.Errorf("high table: %w", err)
	}
	if err := s.Low.check(); err != nil {
		return fmt.Errorf("low table: %w", err)
	}
	return nil
}

// Arbitration is a VL arbitration table. Its entries take turns, and a VL may
// have many.
type Arbitration []smp.VLArbEntry

func (a Arbitration) check() error {
	if len(a) > MaxEntries {
		return fmt.Errorf("%d entries; a table has at most %d", len(a), MaxEntries)
	}
	for i, e := range a {
		if e.VL >= NumDataVLs {
			return fmt.Errorf("entry %d: VL %d carries no data", i+1, e.VL)
		}
	}
	return nil
}

// String returns the table as opensm.conf has it, such as "0:64,1:192", without
// the empty entries that pad it.
func (a Arbitration) String() string {
	for len(a) > 0 && a[len(a)-1] == (smp.VLArbEntry{}) {
		a = a[:len(a)-1]
	}
	if len(a) == 0 {
		return "0:0"
	}
	return join(a, ",", func(e smp.VLArbEntry) string { return fmt.Sprintf("%d:%d", e.VL, e.Weight) })
}

// MarshalText returns the same text as [Arbitration.String].
func (a Arbitration) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// serves reports whether the table ever gives vl a turn.
func (a Arbitration) serves(vl ibmad.VL) bool { return a.weight(vl) > 0 }

// weight returns the sum of a VL's weights.
func (a Arbitration) weight(vl ibmad.VL) (sum int) {
	for _, e := range a {
		if e.VL == vl {
			sum += int(e.Weight)
		}
	}
	return sum
}

// Mapping gives the VL of each SL, as in an [smp.SL2VLTable]. An SL on
// [ibmad.VL15] is dropped.
type Mapping [ibmad.NumSLs]ibmad.VL

// String returns the 16 VLs as opensm.conf has them, with commas between.
func (m Mapping) String() string {
	return join(m[:], ",", func(vl ibmad.VL) string { return strconv.Itoa(int(vl)) })
}

// MarshalText returns the same text as [Mapping.String].
func (m Mapping) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// On returns the SLs that take vl.
func (m Mapping) On(vl ibmad.VL) SLSet {
	var set SLSet
	for sl, taken := range m {
		if taken == vl {
			set |= 1 << sl
		}
	}
	return set
}

func join[T any](items []T, separator string, text func(T) string) string {
	return strings.Join(lists.Map(items, text), separator)
}
