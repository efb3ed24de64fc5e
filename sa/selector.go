package sa

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
)

// Selector says how a filter's MTU, rate or packet lifetime is meant. A filter
// that sets such a value and no selector asks for [Exactly].
type Selector uint8

// The selectors. The SA's records have Exactly.
const (
	LessThan    Selector = iota + 1
	Exactly              // the value itself
	Best                 // the largest MTU or rate, or the shortest lifetime; it needs no value
	GreaterThan          // 0 on the wire
)

var selectorNames = [...]string{"none", "less", "exactly", "best", "greater"}

// String returns "less", "exactly", "best", "greater", or "none" for zero.
func (s Selector) String() string {
	if s > GreaterThan {
		return fmt.Sprintf("Selector(%d)", uint8(s))
	}
	return selectorNames[s]
}

// MarshalText returns the same text as [Selector.String].
func (s Selector) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what [Selector.MarshalText] writes.
func (s *Selector) UnmarshalText(text []byte) error {
	for code, name := range selectorNames {
		if strings.EqualFold(name, string(text)) {
			*s = Selector(code)
			return nil
		}
	}
	return fmt.Errorf("%q is not a selector: want less, exactly, greater or best", text)
}

// selected is a value of a record, as a number that can be compared, with its
// selector and the components of both.
type selected struct {
	selector *Selector
	value    float64
	mask     Mask
}

// selective is a record that has an MTU, a rate and a lifetime with selectors.
type selective interface{ selections() [3]selected }

func (v *PathRecord) selections() [3]selected {
	return [...]selected{
		{&v.MTUSelector, float64(v.MTU), v.maskOf(&v.MTU)},
		{&v.RateSelector, v.Rate.Gbps(), v.maskOf(&v.Rate)},
		{&v.PacketLifeSelector, float64(v.PacketLife), v.maskOf(&v.PacketLife)},
	}
}

func (v *MCMemberRecord) selections() [3]selected {
	return [...]selected{
		{&v.MTUSelector, float64(v.MTU), v.maskOf(&v.MTU)},
		{&v.RateSelector, v.Rate.Gbps(), v.maskOf(&v.Rate)},
		{&v.PacketLifeSelector, float64(v.PacketLife), v.maskOf(&v.PacketLife)},
	}
}

// pairSelectors gives each value that a filter asks for a selector, and adds each
// selector's value to the mask: the SA ignores one without the other.
func pairSelectors(filter ibmad.Attribute, mask Mask) Mask {
	if s, ok := filter.(selective); ok {
		for _, each := range s.selections() {
			if mask&each.mask != 0 && *each.selector != Best {
				*each.selector = cmp.Or(*each.selector, Exactly)
				mask |= each.mask
			}
		}
	}
	return mask
}

// unselected returns the components of the values of record that filter's
// selectors rule out, and those of all selectors and values.
func unselected(filter, record selective, mask Mask) (failed, all Mask) {
	has := record.selections()
	for i, want := range filter.selections() {
		all |= want.mask
		if mask&want.mask == want.mask && !want.selector.accepts(cmp.Compare(has[i].value, want.value)) {
			failed |= want.mask
		}
	}
	return failed, all
}

// accepts reports whether s selects a value, given the result of comparing it with the filter's value.
func (s Selector) accepts(order int) bool {
	switch s {
	case LessThan:
		return order < 0
	case GreaterThan:
		return order > 0
	}
	return s == Best || order == 0
}
