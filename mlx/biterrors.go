package mlx

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/ibkit/ibkit/internal/mlxreg"
	"github.com/ibkit/ibkit/smp"
)

// BitErrors is how well a port has received since these counters were last cleared.
// A rate is in errors per bit, and is precise to about one digit.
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
		Raw: rate(r.RawDigit, r.RawExponent), Effective: rate(r.EffectiveDigit, r.EffectiveExponent),
		Symbol: rate(r.SymbolDigit, r.SymbolExponent),
		Over:   time.Duration(min(r.Milliseconds, math.MaxInt64/uint64(time.Millisecond))) * time.Millisecond,
		Bits:   r.Bits, CorrectedBits: r.CorrectedBits, EffectiveErrors: r.EffectiveErrors, SymbolErrors: r.SymbolErrors,
	}
}

func rate(digit, exponent uint8) float64 {
	if exponent == mlxreg.NoErrors {
		return 0
	}
	// Parsing gives exactly 3e-7, say, where multiplying could give a number that prints with a rounding error.
	value, _ := strconv.ParseFloat(fmt.Sprintf("%de-%d", digit, exponent), 64)
	return value
}

// RateKind says at which stage of error correction a bit error rate is measured.
type RateKind string

// The kinds, as in [BitErrors].
const (
	RawRate       RateKind = "raw"
	EffectiveRate RateKind = "effective"
	SymbolRate    RateKind = "symbol"
)

// Limit holds two thresholds for a bit error rate. A link above Warning gets a
// warning, and a link above Error is in error. An Error of 0 means that the rate can
// only give a warning.
type Limit struct{ Warning, Error float64 }

// Limits has a link's limit for each kind of rate.
type Limits struct{ Raw, Effective, Symbol Limit }

// LimitsOf returns the limits for what a port receives. The module may be nil.
//
// For EDR, HDR and NDR they are NVIDIA's, from Field_BER_Thresholds.csv of its UFM SDK.
// That table also goes by the link's error correction, which is not read, so each limit
// is the mildest that could apply. Other speeds have no row there. They get a warning
// above a twentieth of what error correction can mend, or above the IBA's 1e-12 after it.
func LimitsOf(port *smp.Port, module *Module) Limits {
	const quantum2, connectX7 = 0xd2f2, 0x1021

	nvidia := func(raw, effective, symbol float64) Limits {
		return Limits{Limit{raw / 2, raw}, Limit{effective / 2, effective}, Limit{symbol / 2, symbol}}
	}
	switch speed, device := port.Link().Speed, port.Node.DeviceID; {
	case speed == smp.NDR && module != nil && module.Cable == PassiveCopper:
		return nvidia(1e-6, 1e-11, 1e-13)
	case speed == smp.NDR:
		return nvidia(1e-5, 1e-11, 1e-13)
	case speed == smp.HDR && (device == quantum2 || device == connectX7):
		return nvidia(1e-7, 1e-13, 1e-13)
	case speed == smp.HDR:
		return nvidia(1e-5, 1e-13, 1e-13)
	case speed == smp.EDR:
		return nvidia(1e-9, 1e-13, 1e-13)
	}
	return Limits{Raw: Limit{Warning: 1e-5}, Effective: Limit{1e-12, 1e-8}, Symbol: Limit{1e-12, 1e-8}}
}

// Excess is a bit error rate that is above a limit.
type Excess struct {
	Kind    RateKind
	Rate    float64
	Limit   float64 // the highest limit that the rate exceeds
	IsError bool    // false for a warning
}

// String returns a text such as "symbol bit error rate 2e-12 is above 1e-13".
func (x Excess) String() string {
	return fmt.Sprintf("%s bit error rate %.2g is above %.2g", x.Kind, x.Rate, x.Limit)
}

// MinErrors is the fewest errors on which a rate is judged. A single error in a link's
// first minute would exceed most limits, yet means nothing.
const MinErrors = 10

// Exceeded returns the rates that are above their limits, the symbol rate first and the
// raw rate last. It returns none if e is nil.
func (e *BitErrors) Exceeded(limits Limits) (found []Excess) {
	if e == nil {
		return nil
	}
	check := func(kind RateKind, rate float64, count uint64, limit Limit) {
		errors := float64(count)
		if count == 0 { // firmware may give a rate without its count
			errors = rate * float64(e.Bits)
		}
		switch {
		case errors < MinErrors:
		case limit.Error > 0 && rate > limit.Error:
			found = append(found, Excess{kind, rate, limit.Error, true})
		case rate > limit.Warning:
			found = append(found, Excess{kind, rate, limit.Warning, false})
		}
	}
	check(SymbolRate, e.Symbol, e.SymbolErrors, limits.Symbol)
	check(EffectiveRate, e.Effective, e.EffectiveErrors, limits.Effective)
	check(RawRate, e.Raw, e.CorrectedBits+e.EffectiveErrors, limits.Raw)
	return found
}
