package pma

import (
	"context"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
)

// sources has the attributes that counters are read from, the wider form of a
// counter before the narrower.
var sources = []*source{
	newSource[PortCountersExtended](source{has: Capabilities.extended}),
	newSource[PortCounters](source{has: Capabilities.basic}),
	newSource[PortRcvErrorDetails](source{optional: true}),
	newSource[PortXmitDiscardDetails](source{optional: true}),
	// The port's totals are reserved bits in the attribute's other layout, so they
	// are zero without Reed-Solomon, and no SMP is needed to learn the link's mode.
	newSource[PortExtendedSpeedsCountersRSFEC](source{optional: true, has: func(c Capabilities) CounterSet { return ^c.unless(CapRSFEC, FECCounters) }}),
}

// source is an attribute that holds counters.
type source struct {
	has      func(Capabilities) CounterSet // nil if only asking tells
	optional bool                          // an agent may refuse it

	attribute reflect.Type
	fields    []counterField
	counters  CounterSet
}

// counterField is a field that is named after a [Counter], as its tags describe it.
type counterField struct {
	counter  Counter
	index    int
	maximum  uint64
	selector string // the field in which a Set selects it
	bit      int
}

func newSource[A any](s source) *source {
	s.attribute = reflect.TypeFor[A]()
	for field := range s.attribute.Fields() {
		counter, err := ParseCounter(field.Name)
		if err != nil {
			continue
		}
		// The generator has checked the width, and a test the bit.
		_, widthTag, _ := strings.Cut(field.Tag.Get("ib"), ",")
		width, _ := strconv.Atoi(widthTag)
		selector, bitTag := "CounterSelect", field.Tag.Get("select")
		if bitTag == "" {
			selector, bitTag = "CounterSelect2", field.Tag.Get("select2")
		}
		bit, _ := strconv.Atoi(bitTag)
		s.fields = append(s.fields, counterField{counter, field.Index[0], math.MaxUint64 >> (64 - width), selector, bit})
		s.counters |= SetOf(counter)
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

func (s *source) blank() (ibmad.Attribute, reflect.Value) {
	value := reflect.New(s.attribute)
	attribute, _ := reflect.TypeAssert[ibmad.Attribute](value)
	return attribute, value.Elem()
}

func (s *source) read(ctx context.Context, to target, port ibmad.PortNum, want CounterSet, into *Counters) error {
	reply, value := s.blank()
	if err := to.get(ctx, port, reply); err != nil {
		return err
	}
	for _, f := range s.fields {
		if want.Has(f.counter) {
			count := value.Field(f.index).Uint()
			into.Put(f.counter, Value{Count: count, Stuck: count == f.maximum})
		}
	}
	return nil
}

func (s *source) clear(ctx context.Context, to target, port ibmad.PortNum, set CounterSet) error {
	request, value := s.blank()
	value.FieldByName("PortSelect").SetUint(uint64(port))
	for _, f := range s.fields {
		if set.Has(f.counter) {
			selector := value.FieldByName(f.selector)
			selector.SetUint(selector.Uint() | 1<<f.bit)
		}
	}
	return to.set(ctx, request, request)
}
