// Package counterfield finds the counters in the wire form of a performance attribute
// from the attribute's tags, so that they are read and written in place.
package counterfield

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strconv"
)

// IsCount reports whether a port can have counted this far. A value just under 2^64 is
// a small negative number: the fastest counter would take 20 years to get there.
func IsCount(value uint64) bool { return value < 1<<64-1<<60 }

// Bits is the place of a field that lies within eight bytes.
type Bits struct{ Offset, Width uint }

// BitsOf returns the place that a field's tag gives it. The generator has checked the tag.
func BitsOf(field reflect.StructField) (b Bits) {
	_, _ = fmt.Sscanf(field.Tag.Get("ib"), "%d,%d", &b.Offset, &b.Width)
	return b
}

// Max returns the highest value that the field holds.
func (b Bits) Max() uint64 { return math.MaxUint64 >> (64 - b.Width) }

// spare returns how many bits of its last byte come after the field.
func (b Bits) spare() uint { return -(b.Offset + b.Width) % 8 }

// Get returns the field's value.
func (b Bits) Get(data []byte) (value uint64) {
	for _, next := range data[b.Offset/8 : (b.Offset+b.Width+7)/8] {
		value = value<<8 | uint64(next)
	}
	return value >> b.spare() & b.Max()
}

// Put sets the field to a value, or to its maximum if that is less.
func (b Bits) Put(data []byte, value uint64) {
	value, mask := min(value, b.Max())<<b.spare(), b.Max()<<b.spare()
	for i := (b.Offset + b.Width - 1) / 8; mask != 0; i-- {
		data[i] = data[i]&^byte(mask) | byte(value)
		value, mask = value>>8, mask>>8
	}
}

// Field is where an attribute has a counter.
type Field[Counter any] struct {
	Bits
	Counter Counter
	Select  Bits // its bit in a Set, or all of CounterSelect if the tags name none
}

// Of returns those fields of an attribute whose names parse as counters.
func Of[Counter any](attribute reflect.Type, parse func(name string) (Counter, error)) (fields []Field[Counter]) {
	for field := range attribute.Fields() {
		counter, err := parse(field.Name)
		if err != nil {
			continue
		}
		selector, _ := attribute.FieldByName("CounterSelect")
		if field.Tag.Get("select2") != "" {
			selector, _ = attribute.FieldByName("CounterSelect2")
		}
		selects := BitsOf(selector)
		if bit, err := strconv.ParseUint(cmp.Or(field.Tag.Get("select"), field.Tag.Get("select2")), 10, 6); err == nil {
			selects = Bits{selects.Offset + selects.Width - 1 - uint(bit), 1}
		}
		fields = append(fields, Field[Counter]{BitsOf(field), counter, selects})
	}
	return fields
}
