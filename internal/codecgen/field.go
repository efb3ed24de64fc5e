package main

import (
	"errors"
	"fmt"
	"go/types"
	"strings"
)

// fieldCode is the statements that move one field between the struct v and the
// byte array p.
type fieldCode struct{ decode, encode string }

var integerBits = map[types.BasicKind]int{types.Uint8: 8, types.Uint16: 16, types.Uint32: 32, types.Uint64: 64}

var signedBits = map[types.BasicKind]int{types.Int8: 8, types.Int16: 16, types.Int32: 32, types.Int64: 64}

func (e *emitter) field(owner string, f field) (fieldCode, error) {
	basic, isBasic := f.typ.Underlying().(*types.Basic)
	switch {
	case f.option == "nonzero" && (!isBasic || integerBits[basic.Kind()] <= f.width):
		return fieldCode{}, fmt.Errorf("nonzero needs room for %d bits, which %s lacks", f.width+1, f.typ)
	case isBasic && basic.Kind() == types.Bool && f.width == 1:
		return boolCode(f), nil
	case isBasic && integerBits[basic.Kind()] >= f.width && f.offset%8+f.width <= 64:
		return e.integerCode(owner, f, integerBits[basic.Kind()]), nil
	case isBasic && signedBits[basic.Kind()] >= f.width && f.offset%8+f.width <= 64:
		return e.signedCode(owner, f), nil
	case f.offset%8 != 0 || f.width%8 != 0:
		return fieldCode{}, fmt.Errorf("%s cannot hold %d bits at bit %d", f.typ, f.width, f.offset)
	}
	from, to := f.offset/8, (f.offset+f.width)/8
	switch t := f.typ.Underlying().(type) {
	case *types.Array:
		return e.arrayCode(owner, f, t)
	case *types.Struct:
		if f.option == "cut" {
			return fieldCode{
				fmt.Sprintf("if err := v.%s.UnmarshalBinary(wire.Padded(p[%d:%d])); err != nil {\nreturn err\n}", f.name, from, to),
				fmt.Sprintf("if err := wire.PutStart(p[%d:%d], &v.%s); err != nil {\nreturn nil, err\n}", from, to, f.name),
			}, nil
		}
		return fieldCode{
			fmt.Sprintf("if err := v.%s.UnmarshalBinary(p[%d:%d]); err != nil {\nreturn err\n}", f.name, from, to),
			fmt.Sprintf("if _, err := v.%s.AppendBinary(p[%d:%[2]d:%d]); err != nil {\nreturn nil, err\n}", f.name, from, to),
		}, nil
	}
	if !isBasic || basic.Kind() != types.String {
		return fieldCode{}, fmt.Errorf("%s cannot hold %d bits", f.typ, f.width)
	}
	return fieldCode{
		fmt.Sprintf("v.%s = %s(wire.Text(p[%d:%d]))", f.name, e.typeName(f.typ), from, to),
		fmt.Sprintf("if copy(p[%d:%d], v.%s) < len(v.%[3]s) {\nreturn nil, wire.TooLong(%q, len(v.%[3]s), %[5]d)\n}",
			from, to, f.name, owner+"."+f.name, to-from),
	}, nil
}

func boolCode(f field) fieldCode {
	index, shift := f.offset/8, 7-f.offset%8
	return fieldCode{
		fmt.Sprintf("v.%s = p[%d]&%#02x != 0", f.name, index, 1<<shift),
		fmt.Sprintf("p[%d] |= %s", index, shifted("wire.Bit(v."+f.name+")", shift)),
	}
}

func (e *emitter) integerCode(owner string, f field, typeBits int) fieldCode {
	source, tooWide, decodeZero := "v."+f.name, fmt.Sprintf("v.%s>>%d != 0", f.name, f.width), ""
	if f.option == "nonzero" {
		source, tooWide = fmt.Sprintf("(v.%s%%%d)", f.name, 1<<f.width), fmt.Sprintf("v.%s > %d", f.name, 1<<f.width)
		decodeZero = fmt.Sprintf("\nif v.%s == 0 {\nv.%[1]s = %d\n}", f.name, 1<<f.width)
	}
	value, encode := e.bits(f, source)
	if f.width < typeBits {
		encode = fmt.Sprintf("if %s {\nreturn nil, wire.TooWide(%q, uint64(v.%s), %d)\n}\n%s",
			tooWide, owner+"."+f.name, f.name, f.width, encode)
	}
	return fieldCode{fmt.Sprintf("v.%s = %s(%s)", f.name, e.typeName(f.typ), value) + decodeZero, encode}
}

// signedCode moves a number in two's complement.
func (e *emitter) signedCode(owner string, f field) fieldCode {
	value, encode := e.bits(f, fmt.Sprintf("(uint64(v.%s) & %#x)", f.name, ^uint64(0)>>(64-f.width)))
	return fieldCode{
		fmt.Sprintf("v.%s = %s(wire.Signed(uint64(%s), %d))", f.name, e.typeName(f.typ), value, f.width),
		fmt.Sprintf("if n := int64(v.%s); wire.Signed(uint64(n), %d) != n {\n"+
			"return nil, wire.TooWide(%q, n, %[2]d)\n}\n%[4]s", f.name, f.width, owner+"."+f.name, encode),
	}
}

// bits returns the expression that reads a field's bits, and the statements that
// write source to them.
func (e *emitter) bits(f field, source string) (value, encode string) {
	first, last := f.offset/8, (f.offset+f.width-1)/8
	if f.offset%8 == 0 && (f.width == 16 || f.width == 32 || f.width == 64) {
		e.imports["encoding/binary"] = true
		return fmt.Sprintf("binary.BigEndian.Uint%d(p[%d:])", f.width, first),
			fmt.Sprintf("binary.BigEndian.PutUint%d(p[%d:], uint%[1]d(%[3]s))", f.width, first, source)
	}
	var parts, stores []string
	for i := first; i <= last; i++ {
		// How far byte i's lowest bit lies above the field's lowest.
		shift := f.offset + f.width - 8*(i+1)
		part := fmt.Sprintf("p[%d]", i)
		if i == first && f.offset%8 != 0 {
			part = "(" + masked(part, 0xff>>(f.offset%8)) + ")"
		}
		if first != last {
			part = "uint64(" + part + ")"
		}
		parts = append(parts, shifted(part, shift))
		stores = append(stores, fmt.Sprintf("p[%d] |= byte(%s)", i, shifted(source, -shift)))
	}
	return strings.Join(parts, " | "), strings.Join(stores, "\n")
}

func (e *emitter) arrayCode(owner string, f field, array *types.Array) (fieldCode, error) {
	n := int(array.Len())
	if n == 0 || f.width%n != 0 {
		return fieldCode{}, errors.New("the width is not a multiple of the array's length")
	}
	width := f.width / n
	if basic, ok := array.Elem().(*types.Basic); ok && basic.Kind() == types.Uint8 && width == 8 {
		bytes := fmt.Sprintf("p[%d:%d]", f.offset/8, f.offset/8+n)
		return fieldCode{fmt.Sprintf("copy(v.%s[:], %s)", f.name, bytes),
			fmt.Sprintf("copy(%s, v.%s[:])", bytes, f.name)}, nil
	}
	// One turn of the loop takes as many elements as end on a byte boundary.
	group := 1
	for group*width%8 != 0 {
		group++
	}
	stride := group * width / 8
	head := fmt.Sprintf("for i := range %d {\np := p[%d+i*%d:]\n", n/group, f.offset/8, stride)
	code := fieldCode{head, head}
	for j := range group {
		index := "i"
		if group > 1 {
			index = fmt.Sprintf("%d*i+%d", group, j)
		}
		name := f.name + "[" + index + "]"
		element, err := e.field(owner, field{name: name, typ: array.Elem(), offset: j * width, width: width})
		if err != nil {
			return fieldCode{}, err
		}
		code.decode += element.decode + "\n"
		code.encode += element.encode + "\n"
	}
	return fieldCode{code.decode + "}", code.encode + "}"}, nil
}

// shifted moves expr left by n bits, or right if n is negative.
func shifted(expr string, n int) string {
	switch {
	case n > 0:
		return fmt.Sprintf("%s<<%d", expr, n)
	case n < 0:
		return fmt.Sprintf("%s>>%d", expr, -n)
	}
	return expr
}
