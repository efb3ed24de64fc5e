package sim

import (
	"reflect"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/counterfield"
	"github.com/ibkit/ibkit/internal/wire"
	"github.com/ibkit/ibkit/pma"
)

// counts has a count for each [pma.Counter].
type counts [pma.PortFECCorrectedSymbolCounter + 1]uint64

// This does not compile if a later counter has no place in counts.
const _ = -(allCounters >> len(counts{}))

// layout is where an attribute of package pma has its counters, as its tags say.
type layout struct {
	ibmad.AttributeType
	fields   []counterfield.Field[pma.Counter]
	rowWidth int // bits in each counter, if the attribute is a row of equal counters with no pma.Counter
}

var layouts = sync.OnceValue(func() map[ibmad.AttributeID]*layout {
	all := map[ibmad.AttributeID]*layout{}
	for _, t := range pma.Attributes() {
		if l := newLayout(t); all[t.ID] == nil || l.fields != nil {
			all[t.ID] = l
		}
	}
	return all
})

func newLayout(t ibmad.AttributeType) *layout {
	l := &layout{AttributeType: t, fields: counterfield.Of(t.Type, pma.ParseCounter)}
	for field := range t.Type.Fields() {
		switch bits := counterfield.BitsOf(field); {
		case l.fields != nil || bits.Offset != 8*selectSize:
		case field.Type.Kind() == reflect.Array:
			l.rowWidth = int(bits.Width) / field.Type.Len()
		default:
			l.rowWidth = int(bits.Width)
		}
	}
	return l
}

// selected returns the counters that a Set selects.
func (l *layout) selected(x *exchange) (set pma.CounterSet) {
	for _, f := range l.fields {
		if f.Select.Get(x.in()) != 0 {
			set |= pma.SetOf(f.Counter)
		}
	}
	return set
}

// put writes counts into the reply, each capped at its field's maximum. A higher value that is
// already there stays.
func (l *layout) put(x *exchange, c *counts, shown pma.CounterSet) {
	reply := x.reply[x.Class.DataOffset():]
	for _, f := range l.fields {
		if count := c[f.Counter]; count != 0 && shown.Has(f.Counter) {
			f.Put(reply, max(f.Get(reply), count))
		}
	}
}

// set sets a port's counter by its field's name or, in a row, by any name that ends in
// its SL or VL. It reports false if the attribute has no such counter.
func (l *layout) set(p *port, name string, count uint64) bool {
	for _, f := range l.fields {
		if strings.EqualFold(f.Counter.String(), name) {
			p.setCount(f.Counter, count)
			return true
		}
	}
	value, others := l.New(), p.editOthers()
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
