package mlx

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/ibkit/ibkit/internal/mlxreg"
)

// BitErrors is how well a port has received since these counters were last cleared.
// A rate is errors for each bit, to about one digit.
type BitErrors struct {
	Raw       float64 // before forward error correction; above zero on every fast link
	Effective float64 // after it
	Symbol    float64 // after retransmission too: these cost packets

	Over                                               time.Duration
	Bits, CorrectedBits, EffectiveErrors, SymbolErrors uint64
}

func bitErrorsOf(r *mlxreg.BitErrorsPage) *BitErrors {
	if r.Bits == 0 {
		return nil
	}
	return &BitErrors{
		Raw: rate(r.RawDigit, r.RawExponent), Effective: rate(r.EffectiveDigit, r.EffectiveExponent), Symbol: rate(r.SymbolDigit, r.SymbolExponent),
		Over: time.Duration(min(r.Milliseconds, math.MaxInt64/uint64(time.Millisecond))) * time.Millisecond,
		Bits: r.Bits, CorrectedBits: r.CorrectedBits, EffectiveErrors: r.EffectiveErrors, SymbolErrors: r.SymbolErrors,
	}
}

func rate(digit, exponent uint8) float64 {
	if exponent == mlxreg.NoErrors {
		return 0
	}
	// Unlike a product, this gives the number that prints as it was meant.
	value, _ := strconv.ParseFloat(fmt.Sprintf("%de-%d", digit, exponent), 64)
	return value
}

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
	StatusUnsupported StatusCode = 1029 // the cable is
	StatusOverheated  StatusCode = 1030 // the module has shut down
)

var statusMeanings = []struct {
	first, last StatusCode
	text        string
}{
	{0, 0, "no issue"}, {1, 1, "disabled by command"}, {2, 4, "negotiation failed"}, {5, 8, "link training failed"},
	{9, 13, "the two ends do not match"}, {14, 14, "the other end reports a fault"}, {15, 15, "bad signal"},
	{16, 16, "the cable does not suit the port"}, {17, 17, "bad signal"}, {24, 32, "the cable does not suit the port"},
	{34, 35, "speed was lowered"}, {38, 39, "negotiation failed"}, {42, 42, "bad signal"}, {1023, 1023, "not known"},
	{1024, 1024, "the cable is unplugged"}, {1025, 1025, "unsupported cable"}, {1026, 1027, "the module cannot be read"},
	{1028, 1029, "unsupported cable"}, {1030, 1030, "the module shut down from heat"}, {1031, 1031, "short circuit in the cable"},
	{1032, 1032, "the module needs too much power"}, {1033, 1034, "disabled by command"},
}

// String returns the code's meaning, or its number.
func (c StatusCode) String() string {
	for _, m := range statusMeanings {
		if m.first <= c && c <= m.last {
			return m.text
		}
	}
	return fmt.Sprintf("status %d", uint16(c))
}

// LinkDown says why a link last went down. It may be up again.
type LinkDown struct {
	Blame         Side       // whose receiver took it down
	Local, Remote DownReason // as each end saw it
}

func linkDownOf(r *mlxreg.LinkDownPage) *LinkDown {
	if r.LocalReason == 0 && r.RemoteReason == 0 {
		return nil
	}
	return &LinkDown{Side(r.Blame), DownReason(r.LocalReason), DownReason(r.RemoteReason)}
}

// String returns the reason, as the end that is to blame saw it.
func (d LinkDown) String() string {
	if d.Remote != 0 && (d.Blame == RemoteSide || d.Local == 0) {
		return d.Remote.String() + " at the other end"
	}
	return d.Local.String()
}

// Side is one end of a link. Zero is not known.
type Side uint8

// The two ends.
const (
	LocalSide Side = iota + 1
	RemoteSide
)

// String returns "local", "remote" or "unknown".
func (s Side) String() string { return nameOf(s, "Side", []string{"unknown", "local", "remote"}) }

// MarshalText returns the same text as [Side.String].
func (s Side) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// DownReason is why one end took a link down. Zero is none.
type DownReason uint8

// The reasons that a program is likely to look for.
const (
	DownUnknown    DownReason = 1
	DownBitErrors  DownReason = 2
	DownByCommand  DownReason = 22
	DownUnplugged  DownReason = 23
	DownOverheated DownReason = 25
)

var downReasons = []string{
	"none", "unknown reason", "too many bit errors", "lost block lock", "lost lane alignment", "lost FEC synchronization",
	"lost clock lock", "buffer overflow in the physical layer", "false skip", "too many minor errors", "retransmission timed out",
	"heartbeat errors", "flow control timed out", "too many link integrity errors", "buffer overrun",
	"out-of-band command", "out-of-band command, with many bit errors", "in-band command", "in-band command, with many bit errors",
	"verification gateway", "the other end reported a fault", "the other end began training", "management command",
	"the cable was unplugged", "the module could not be read", "shut down from heat", "electrical fault", "too little power",
}

// String returns the reason in words.
func (r DownReason) String() string { return nameOf(r, "DownReason", downReasons) }

// MarshalText returns the same text as [DownReason.String].
func (r DownReason) MarshalText() ([]byte, error) { return []byte(r.String()), nil }
