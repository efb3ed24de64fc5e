package main

import (
	"fmt"
	"io"
	"reflect"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// print writes a line for the MAD, and one for each of its values.
func (e *entry) print(w io.Writer, start time.Time) error {
	path := fmt.Sprintf("%v > %v sl %d", e.SLID, e.DLID, e.SL)
	if e.Route != nil {
		path = fmt.Sprint("route ", e.Route)
	}
	b := fmt.Appendf(nil, "%-5d %9.6f  %-20s %s %s %s mod=%#x tid=%08x",
		e.Number, e.Time.Sub(start).Seconds(), path, e.Class, e.Method, e.Attribute, uint32(e.Modifier), e.TID)
	if !e.DGID.IsZero() {
		b = fmt.Appendf(b, " sgid=%v dgid=%v", e.SGID, e.DGID)
	}
	if e.Mask != "" {
		b = append(b, " mask="+e.Mask...)
	}
	if e.Packets > 1 {
		b = fmt.Appendf(b, " packets=%d", e.Packets)
	}
	for _, note := range []string{e.Refusal, e.Problem} {
		if note != "" {
			b = append(b, ": "+note...)
		}
	}
	const indent = "\n     "
	for _, value := range e.Values {
		b = e.appendFields(append(b, indent...), "", reflect.ValueOf(value).Elem())
	}
	if e.Data != "" {
		b = append(b, indent+" "+e.Data...)
	}
	_, err := w.Write(append(b, '\n'))
	return err
}

// appendFields appends " Name=value" for each field, and those of inner structs.
func (e *entry) appendFields(b []byte, prefix string, v reflect.Value) []byte {
	for field, value := range v.Fields() {
		name := prefix + field.Name
		switch {
		case !field.IsExported(), e.asks && value.IsZero():
		case field.Type == reflect.TypeFor[ibmad.Key]():
			b = append(b, " "+name+"=hidden"...)
		case field.Anonymous:
			b = e.appendFields(b, prefix, value)
		case value.Kind() == reflect.Struct:
			b = e.appendFields(b, name+".", value)
		case value.Kind() == reflect.String: // any host can set one
			b = fmt.Appendf(b, " %s=%q", name, value.String())
		default:
			b = fmt.Appendf(b, " %s=%v", name, value.Interface())
		}
	}
	return b
}
