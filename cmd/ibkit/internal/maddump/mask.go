package maddump

import (
	"reflect"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
)

// filter is the record in a request to the SA, whose mask says which fields count.
type filter struct {
	table  sa.Table
	record ibmad.Attribute
	mask   sa.Mask
}

// selects reports whether a field of the record is in the mask.
func (f *filter) selects(field reflect.Value) bool {
	if f.table == nil {
		return false
	}
	bits := f.table.MaskOf(f.record, field.Addr().Interface())
	return bits != 0 && f.mask&bits == bits
}

// clearUnsetSelectors resets each selector that the sender did not set. A zero on the
// wire decodes as "greater than", but means that only if the selector is in the mask.
func (f *filter) clearUnsetSelectors() {
	for field, value := range reflect.ValueOf(f.record).Elem().Fields() {
		if field.Type == reflect.TypeFor[sa.Selector]() && value.Uint() == uint64(sa.GreaterThan) && !f.selects(value) {
			value.SetZero()
		}
	}
}
