package maddump

import (
	"fmt"
	"io"
	"reflect"
	"strconv"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// printer writes entries as text. A capture has millions of fields, so it appends
// where fmt would be several times slower.
type printer struct {
	start  time.Time
	line   []byte
	fields map[reflect.Type][]field
}

// print writes a line for the MAD, and one for each of its values.
func (p *printer) print(w io.Writer, e *entry) error {
	const indent = "     "

	if p.start.IsZero() {
		p.start = e.Time
	}
	b := append(appendHeading(p.line[:0], e, e.Time.Sub(p.start)), '\n')
	if e.Data != "" {
		b = append(b, indent+" "+e.Data+"\n"...)
	}
	_, err := w.Write(b)
	for i := 0; i < len(e.Values) && err == nil; i++ {
		b = append(p.appendFields(append(b[:0], indent...), e.Values[i], e), '\n')
		_, err = w.Write(b)
	}
	p.line = b
	return err
}

func appendHeading(b []byte, e *entry, since time.Duration) []byte {
	const spaces, zeros = "                    ", "00000000"
	pad := func(to int) { b = append(b, spaces[:max(to-len(b), 0)]...) }

	b = strconv.AppendInt(b, int64(e.Number), 10)
	pad(5)
	seconds := strconv.FormatFloat(since.Seconds(), 'f', 6, 64)
	pad(len(b) + 1 + max(9-len(seconds), 0))
	b = append(append(b, seconds...), "  "...)
	end := len(b) + len(spaces)
	if e.Route != nil {
		b = append(b, "route "+e.Route.String()...)
	} else {
		b = append(b, e.SLID.String()+" > "+e.DLID.String()+" sl "+strconv.Itoa(int(e.SL))...)
	}
	pad(end)
	for _, word := range [...]string{e.Class, e.Method, e.Attribute} {
		b = append(append(b, ' '), word...)
	}
	b = strconv.AppendUint(append(b, " mod=0x"...), uint64(e.Modifier), 16)
	tid := strconv.FormatUint(uint64(e.TID), 16)
	b = append(b, " tid="+zeros[len(tid):]+tid...)
	if !e.DGID.IsZero() {
		b = fmt.Appendf(b, " sgid=%v dgid=%v", e.SGID, e.DGID)
	}
	if e.Mask != "" {
		b = append(b, " mask="+e.Mask...)
	}
	if e.Packets > 1 {
		b = fmt.Appendf(b, " packets=%d", e.Packets)
	}
	for _, note := range [...]string{e.Refusal, e.Problem} {
		if note != "" {
			b = append(b, ": "+note...)
		}
	}
	return b
}

// appendFields appends " Name=value" for each field, and those of inner structs.
func (p *printer) appendFields(b []byte, attribute ibmad.Attribute, e *entry) []byte {
	v := reflect.ValueOf(attribute).Elem()
	fields, ok := p.fields[v.Type()]
	if !ok {
		fields = fieldsOf(v.Type(), "", nil)
		p.fields[v.Type()] = fields
	}
	for _, f := range fields {
		if value := v.FieldByIndex(f.index); !e.asks || !value.IsZero() || e.filter.selects(value) {
			b = f.format(append(b, f.label...), value)
		}
	}
	return b
}
