package maddump

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/ibkit/ibkit/ibmad"
)

// field is how to print one field of an attribute.
type field struct {
	label  string
	index  []int
	format func([]byte, reflect.Value) []byte
}

// fieldsOf lists the fields of a struct, and those of inner structs.
func fieldsOf(t reflect.Type, prefix string, outer []int) (fields []field) {
	for f := range t.Fields() {
		name, index := prefix+f.Name, slices.Concat(outer, f.Index)
		switch {
		case !f.IsExported():
		case f.Anonymous:
			fields = append(fields, fieldsOf(f.Type, prefix, index)...)
		case f.Type.Kind() == reflect.Struct:
			fields = append(fields, fieldsOf(f.Type, name+".", index)...)
		default:
			fields = append(fields, field{" " + name + "=", index, formatOf(f.Type)})
		}
	}
	return fields
}

func formatOf(t reflect.Type) func([]byte, reflect.Value) []byte {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[ibmad.Key]():
		return func(b []byte, _ reflect.Value) []byte { return append(b, "hidden"...) }
	case t.Kind() == reflect.String: // any host can choose the text, so quote it
		return func(b []byte, v reflect.Value) []byte { return strconv.AppendQuote(b, v.String()) }
	case t.Implements(reflect.TypeFor[fmt.Stringer]()):
		return func(b []byte, v reflect.Value) []byte {
			named, _ := reflect.TypeAssert[fmt.Stringer](v)
			return append(b, named.String()...)
		}
	case zero.CanUint():
		return func(b []byte, v reflect.Value) []byte { return strconv.AppendUint(b, v.Uint(), 10) }
	case t.Kind() == reflect.Bool:
		return func(b []byte, v reflect.Value) []byte { return strconv.AppendBool(b, v.Bool()) }
	}
	return func(b []byte, v reflect.Value) []byte { return fmt.Append(b, v.Interface()) }
}
