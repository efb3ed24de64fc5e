package sim

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"unicode"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/wire"
	"github.com/ibkit/ibkit/pma"
)

// counts has a count for each [pma.Counter]: one for each bit of a [pma.CounterSet].
type counts [64]uint64

// layout is where an attribute of package pma has its counters, as its tags say.
type layout struct {
	ibmad.AttributeType
	fields   []counterField
	rowWidth int // bits in each counter, if it is a row of like ones that are no pma.Counter
}

type counterField struct {
	counter  pma.Counter
	index    int
	maximum  uint64
	selector string // the field in which a Set selects it
	bits     uint64 // which select it: any, if the tags name none
}

var layouts = func() map[ibmad.AttributeID]*layout {
	all := map[ibmad.AttributeID]*layout{}
	for _, t := range pma.Attributes() {
		if l := newLayout(t); all[t.ID] == nil || l.fields != nil {
			all[t.ID] = l
		}
	}
	return all
}()

func newLayout(t ibmad.AttributeType) *layout {
	l := &layout{AttributeType: t}
	for field := range t.Type.Fields() {
		var offset, width int
		_, _ = fmt.Sscanf(field.Tag.Get("ib"), "%d,%d", &offset, &width)
		counter, err := pma.ParseCounter(field.Name)
		switch {
		case err == nil:
			f := counterField{counter: counter, index: field.Index[0], maximum: math.MaxUint64 >> (64 - width), selector: "CounterSelect", bits: math.MaxUint64}
			if field.Tag.Get("select2") != "" {
				f.selector += "2"
			}
			if bit, err := strconv.Atoi(cmp.Or(field.Tag.Get("select"), field.Tag.Get("select2"))); err == nil {
				f.bits = 1 << bit
			}
			l.fields = append(l.fields, f)
		case offset == 8*selectSize && field.Type.Kind() == reflect.Array:
			l.rowWidth = width / field.Type.Len()
		case offset == 8*selectSize && field.Name != "CounterSelect2":
			l.rowWidth = width
		}
	}
	return l
}

// selected returns the counters that a Set selects.
func (l *layout) selected(x *exchange) (set pma.CounterSet) {
	request := l.New()
	x.decode(request)
	for _, f := range l.fields {
		if reflect.ValueOf(request).Elem().FieldByName(f.selector).Uint()&f.bits != 0 {
			set |= pma.SetOf(f.counter)
		}
	}
	return set
}

// put adds counts to what the reply has, each as far as its field holds it.
func (l *layout) put(x *exchange, c *counts, shown pma.CounterSet) ibmad.Status {
	reply := l.New()
	_ = reply.UnmarshalBinary(x.reply[x.Class.DataOffset():]) // a MAD has room for it
	for _, f := range l.fields {
		if field := reflect.ValueOf(reply).Elem().Field(f.index); shown.Has(f.counter) {
			field.SetUint(max(field.Uint(), min(c[f.counter], f.maximum)))
		}
	}
	return encoded(reply.AppendBinary(x.out()))
}

// set sets a port's counter by its field's name or, in a row, by any name that ends in
// its SL or VL. It reports false if the attribute has no such counter.
func (l *layout) set(p *port, name string, count uint64) bool {
	for _, f := range l.fields {
		if strings.EqualFold(f.counter.String(), name) {
			p.setCount(f.counter, count)
			return true
		}
	}
	value, others := l.New(), p.editCounters().others
	_ = value.UnmarshalBinary(wire.Padded(others[l.ID]))
	field := counterInRow(reflect.ValueOf(value).Elem(), name)
	if l.rowWidth == 0 || !field.IsValid() {
		return false
	}
	field.SetUint(min(count, 1<<l.rowWidth-1))
	others[l.ID], _ = value.AppendBinary(nil) // it fits
	return true
}

func counterInRow(row reflect.Value, name string) reflect.Value {
	index, noIndex := strconv.ParseUint(strings.TrimLeftFunc(name, unicode.IsLetter), 10, 8)
	for t, field := range row.Fields() {
		switch {
		case !t.IsExported():
		case field.Kind() == reflect.Array && noIndex == nil && int(index) < field.Len():
			return field.Index(int(index))
		case field.Kind() == reflect.Uint32 && strings.EqualFold(t.Name, name):
			return field
		}
	}
	return reflect.Value{}
}
