package main

import (
	"errors"
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"strings"
)

// lastBit is the highest bit that a component can have. The one above it is noComponent.
const lastBit = 62

// component is a part of an SA record that a filter can ask for.
type component struct {
	name        string // as it follows "v."
	first, last int    // its bits in the mask; -1 for a field that has none
}

func (c component) mask() string {
	switch {
	case c.first < 0:
		return "noComponent"
	case c.first == c.last:
		return fmt.Sprintf("1 << %d", c.first)
	}
	return fmt.Sprintf("%#b << %d", 1<<(c.last-c.first+1)-1, c.first)
}

func (t *wireType) hasComponents() bool {
	return slices.ContainsFunc(t.fields, func(f field) bool { return f.tag.Get("sa") != "" })
}

// masks writes the methods that tie an SA record's fields to their components.
func (e *emitter) masks(t wireType) error {
	if !t.hasComponents() {
		return nil
	}
	var all []component
	for _, f := range t.fields {
		found, err := components(f)
		if err == nil && slices.ContainsFunc(found, func(c component) bool { return c.last > lastBit }) {
			err = fmt.Errorf("a component's bit is at most %d", lastBit)
		}
		if err != nil {
			return fmt.Errorf("field %s: %w", f.name, err)
		}
		all = append(all, found...)
	}
	e.line("\n// differences returns the components in which v and w differ.")
	e.line("func (v *%s) differences(w *%[1]s) (m Mask) {", t.name)
	for _, c := range all {
		e.line("if v.%s != w.%[1]s {\nm |= %s\n}", c.name, c.mask())
	}
	e.line("return m\n}")

	e.line("\n// maskOf returns the components of the field of v that a pointer points to.")
	e.line("func (v *%s) maskOf(field any) Mask {\nswitch field {", t.name)
	for _, c := range all {
		if c.first >= 0 {
			e.line("case &v.%s:\nreturn %s", c.name, c.mask())
		}
	}
	e.line("}\nreturn noComponent\n}")
	return nil
}

// components reads a field's sa tag.
func components(f field) ([]component, error) {
	tag := f.tag.Get("sa")
	if tag == "" {
		return []component{{f.name, -1, -1}}, nil
	}
	parts := strings.Split(tag, ",-")
	bits, spread := strings.CutSuffix(parts[0], "+")
	from, to, isRange := strings.Cut(bits, "-")
	if !isRange {
		to = from
	}
	first, err1 := strconv.Atoi(from)
	last, err2 := strconv.Atoi(to)
	if err1 != nil || err2 != nil || last < first || spread && isRange {
		return nil, fmt.Errorf("cannot read the tag sa:%q", tag)
	}
	if !spread {
		return []component{{f.name, first, last}}, nil
	}
	switch t := f.typ.Underlying().(type) {
	case *types.Array:
		var each []component
		for i := range int(t.Len()) {
			each = append(each, component{fmt.Sprintf("%s[%d]", f.name, i), first + i, first + i})
		}
		return each, nil
	case *types.Struct:
		return innerComponents(f.name, t, first, parts[1:])
	}
	return nil, errors.New("only an array or a wire type has several components")
}

// innerComponents numbers the fields of a wire type as the IBA does, which gives
// each reserved stretch a number too.
func innerComponents(name string, t *types.Struct, bit int, asGaps []string) ([]component, error) {
	var each []component
	end := 0
	for i := range t.NumFields() {
		if t.Field(i).Name() == "reserved" {
			continue
		}
		f, err := newField(t.Field(i), t.Tag(i))
		if err != nil {
			return nil, err
		}
		c := component{name + "." + f.name, -1, -1}
		if !slices.Contains(asGaps, f.name) {
			if f.offset != end {
				bit++
			}
			c.first, c.last = bit, bit
			bit, end = bit+1, f.offset+f.width
		}
		each = append(each, c)
	}
	return each, nil
}
