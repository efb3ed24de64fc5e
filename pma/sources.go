package pma

import (
	"context"
	"math"
	"reflect"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/counterfield"
	"github.com/ibkit/ibkit/smp"
)

// sources has the attributes that counters are read from, the wider form of a
// counter before the narrower.
var sources = []*source{
	newSource[PortCountersExtended](source{has: Capabilities.extended}),
	newSource[PortCounters](source{has: Capabilities.basic}),
	newSource[PortRcvErrorDetails](source{optional: true}),
	newSource[PortXmitDiscardDetails](source{optional: true}),
	// In the attribute's other layout, the port's totals are reserved bits. They
	// are therefore zero without Reed-Solomon, and no SMP is needed to learn the
	// link's mode.
	newSource[PortExtendedSpeedsCountersRSFEC](source{optional: true, has: func(c Capabilities) CounterSet {
		return ^c.unless(CapRSFEC, FECCounters)
	}}),
}

// NarrowMax returns the count at which the narrowest form of a counter sticks, such as
// 65535 for SymbolErrorCounter.
func (c Counter) NarrowMax() uint64 {
	most := uint64(math.MaxUint64)
	for _, source := range sources {
		for _, f := range source.fields {
			if f.Counter == c {
				most = min(most, f.Max())
			}
		}
	}
	return most
}

// source is an attribute that holds counters.
type source struct {
	has      func(Capabilities) CounterSet // nil if no capability bit tells
	optional bool                          // an agent may refuse it

	attribute ibmad.Attribute // stays blank
	fields    []counterfield.Field[Counter]
	counters  CounterSet
}

func newSource[A any, P smp.Attribute[A]](s source) *source {
	s.attribute, s.fields = P(new(A)), counterfield.Of(reflect.TypeFor[A](), ParseCounter)
	for _, f := range s.fields {
		s.counters |= SetOf(f.Counter)
	}
	return &s
}

// holds returns the counters that the attribute may have on such an agent.
func (s *source) holds(caps Capabilities) CounterSet {
	if s.has == nil {
		return s.counters
	}
	return s.counters & s.has(caps)
}

func (s *source) read(ctx context.Context, to target, port ibmad.PortNum, want CounterSet, into *Counters) error {
	// The client gives only whole MADs, so every field is within the reply.
	return to.exchange(ctx, ibmad.MethodGet, s.attribute, selecting(port), func(reply []byte) error {
		for _, f := range s.fields {
			if want.Has(f.Counter) {
				into.merge(f.Counter, f.Get(reply), f.Max())
			}
		}
		return nil
	})
}

func (s *source) clear(ctx context.Context, to target, port ibmad.PortNum, set CounterSet) error {
	request, _ := s.attribute.AppendBinary(nil) // zeros fit
	copy(request, selecting(port))
	for _, f := range s.fields {
		if set.Has(f.Counter) {
			f.Select.Put(request, 1)
		}
	}
	return to.exchange(ctx, ibmad.MethodSet, s.attribute, request, func([]byte) error { return nil })
}
