package archive

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
)

// ErrUnknownField means that a stored struct has a field that its Go type lacks.
var ErrUnknownField = errors.New("unknown field")

type field struct {
	index int
	*coder
}

// structCoder stores every field but those that are tagged `archive:"-"`. Any other
// field that is not exported is an error, so that nothing is left out by mistake.
func (s *Stream) structCoder(t reflect.Type) func(reflect.Value) {
	var names []string
	byName := map[string]field{}
	for f := range t.Fields() {
		switch {
		case f.Tag.Get("archive") == "-":
		case !f.IsExported():
			s.fail(fmt.Errorf("a %v cannot be stored, since its field %s is not exported", t, f.Name))
		default:
			names, byName[f.Name] = append(names, f.Name), field{f.Index[0], s.coderOf(f.Type)}
		}
	}

	const none = math.MaxUint64
	layout, fields := uint64(none), []field(nil) // those of the previous value
	return func(v reflect.Value) {
		n := layout
		if n == none {
			n = uint64(len(s.layouts))
		}
		if n = s.number(n); n != layout || n == none {
			layout, fields = n, nil
			for _, name := range s.layout(n, names) {
				f, known := byName[name]
				if !known {
					s.fail(fmt.Errorf("%w %.64q in a %v", ErrUnknownField, name, t))
					return
				}
				fields = append(fields, f)
			}
		}
		for _, f := range fields {
			if s.err == nil {
				f.code(v.Field(f.index))
			}
		}
	}
}

// layout returns the list of field names with number n. The first unused number
// introduces a new list. When writing, that new list is own.
func (s *Stream) layout(n uint64, own []string) []string {
	const maxLayouts = 4096
	if n == uint64(len(s.layouts)) && n < maxLayouts {
		var names []string
		if !s.reading() {
			names = own
		}
		Value(s, &names)
		if len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(names) {
			s.fail(errors.New("a struct has a field twice"))
		}
		s.layouts = append(s.layouts, names)
	}
	if s.err != nil || n >= uint64(len(s.layouts)) {
		s.fail(errors.New("a struct has no list of fields"))
		return nil
	}
	return s.layouts[n]
}
