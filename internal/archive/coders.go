package archive

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"slices"
)

// coder writes or reads the values of one type. They must be addressable.
type coder struct{ code func(reflect.Value) }

type binaryForm interface {
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler
}

// coderOf fails the stream if a type, or any part of it, cannot be stored.
func (s *Stream) coderOf(t reflect.Type) *coder {
	if s.coders[t] == nil {
		c := new(coder)
		s.coders[t] = c // first, since a type may contain itself
		c.code = s.compile(t)
	}
	return s.coders[t]
}

func (s *Stream) compile(t reflect.Type) func(reflect.Value) {
	if t == s.Secret {
		return func(reflect.Value) { s.number(0) }
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[binaryForm]()) {
		return s.binaryCoder(t)
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		return s.codeBool
	case zero.CanUint():
		return s.codeUint
	case zero.CanInt():
		return s.codeInt
	case zero.CanFloat():
		return s.codeFloat
	case t.Kind() == reflect.String:
		return s.stringCoder()
	case t.Kind() == reflect.Array:
		return s.elementsCoder(t)
	case t.Kind() == reflect.Slice:
		return s.sliceCoder(t)
	case t.Kind() == reflect.Map:
		return s.mapCoder(t)
	case t.Kind() == reflect.Pointer:
		return s.pointerCoder(t)
	case t.Kind() == reflect.Struct:
		return s.structCoder(t)
	}
	s.fail(fmt.Errorf("a %v cannot be stored", t))
	return func(reflect.Value) {}
}

func (s *Stream) codeBool(v reflect.Value) {
	var n uint64
	if v.Bool() {
		n = 1
	}
	if n = s.number(n); s.reading() {
		v.SetBool(n != 0)
	}
}

func (s *Stream) codeUint(v reflect.Value) {
	if n := s.number(v.Uint()); s.reading() {
		if v.SetUint(n); v.Uint() != n {
			s.fail(fmt.Errorf("%d is no %v", n, v.Type()))
		}
	}
}

func (s *Stream) codeInt(v reflect.Value) {
	if zigzag := s.number(uint64(v.Int()<<1 ^ v.Int()>>63)); s.reading() {
		n := int64(zigzag>>1) ^ -int64(zigzag&1)
		if v.SetInt(n); v.Int() != n {
			s.fail(fmt.Errorf("%d is no %v", n, v.Type()))
		}
	}
}

// codeFloat reverses the bytes, because a round number ends in zero bytes and so gets a short varint.
func (s *Stream) codeFloat(v reflect.Value) {
	if n := s.number(bits.ReverseBytes64(math.Float64bits(v.Float()))); s.reading() {
		v.SetFloat(math.Float64frombits(bits.ReverseBytes64(n)))
	}
}

func (s *Stream) stringCoder() func(reflect.Value) {
	var buffer []byte
	return func(v reflect.Value) {
		if buffer = s.bytes(append(buffer[:0], v.String()...)); s.reading() {
			v.SetString(string(buffer))
		}
	}
}

func (s *Stream) binaryCoder(t reflect.Type) func(reflect.Value) {
	var buffer []byte
	blanked, secrets := reflect.New(t).Elem(), s.secretFields(t)
	return func(v reflect.Value) {
		if s.reading() {
			if buffer = s.bytes(buffer); s.err == nil {
				s.fail(v.Addr().Interface().(binaryForm).UnmarshalBinary(buffer))
			}
			return
		}
		blanked.Set(v)
		for _, index := range secrets {
			blanked.FieldByIndex(index).SetZero()
		}
		var err error
		buffer, err = blanked.Addr().Interface().(binaryForm).AppendBinary(buffer[:0])
		s.fail(err)
		s.bytes(buffer)
	}
}

// secretFields returns the indexes of the fields of type Secret in a struct, at any depth.
func (s *Stream) secretFields(t reflect.Type) (indexes [][]int) {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		if field.Type == s.Secret {
			indexes = append(indexes, field.Index)
		}
		for _, inner := range s.secretFields(field.Type) {
			indexes = append(indexes, slices.Concat(field.Index, inner))
		}
	}
	return indexes
}

// elementsCoder codes the elements of an array, or of a slice whose length has been set.
func (s *Stream) elementsCoder(t reflect.Type) func(reflect.Value) {
	if t.Elem().Kind() == reflect.Uint8 {
		return func(v reflect.Value) { s.raw(v.Bytes()) }
	}
	element := s.coderOf(t.Elem())
	return func(v reflect.Value) {
		for i := 0; i < v.Len() && s.err == nil; i++ {
			element.code(v.Index(i))
		}
	}
}

// length codes the length of a slice or a map. It reports false for nil, and after an error.
func (s *Stream) length(v reflect.Value, size uintptr) (int, bool) {
	var n uint64
	if !v.IsNil() {
		n = uint64(v.Len()) + 1
	}
	n = s.number(n)
	return int(n - 1), n > 0 && s.reserve(n-1, size)
}

func (s *Stream) sliceCoder(t reflect.Type) func(reflect.Value) {
	elements, size, empty := s.elementsCoder(t), t.Elem().Size(), reflect.MakeSlice(t, 0, 0)
	return func(v reflect.Value) {
		if n, ok := s.length(v, size); ok {
			if s.reading() {
				v.Grow(n) // unlike MakeSlice, it allocates only the elements
				v.SetLen(n)
				if n == 0 {
					v.Set(empty)
				}
			}
			s.nested(elements, v)
		}
	}
}

func (s *Stream) mapCoder(t reflect.Type) func(reflect.Value) {
	keys, values := s.coderOf(t.Key()), s.coderOf(t.Elem())
	return func(v reflect.Value) {
		n, ok := s.length(v, 2*(t.Key().Size()+t.Elem().Size()+1)) // up to half of a map is empty
		if !ok {
			return
		}
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		if !s.reading() {
			for entry := v.MapRange(); entry.Next(); {
				key.SetIterKey(entry)
				value.SetIterValue(entry)
				keys.code(key)
				s.nested(values.code, value)
			}
			return
		}
		v.Set(reflect.MakeMap(t))
		for ; n > 0 && s.err == nil; n-- {
			key.SetZero()
			value.SetZero()
			keys.code(key)
			s.nested(values.code, value)
			v.SetMapIndex(key, value)
		}
	}
}

// pointerCoder numbers a shared pointer only after its value has been coded, so no
// value that is read can contain itself.
func (s *Stream) pointerCoder(t reflect.Type) func(reflect.Value) {
	const isNil, isNew, firstEarlier, bookkeeping = 0, 1, 2, 48
	target, shared := s.coderOf(t.Elem()), s.shared[t]
	written, read := map[any]uint64{}, []reflect.Value(nil)
	return func(v reflect.Value) {
		var n uint64
		if !v.IsNil() {
			n = cmp.Or(written[v.Interface()], isNew)
		}
		switch n = s.number(n); {
		case n == isNil, n == isNew && !s.reserve(1, t.Elem().Size()+bookkeeping):
		case n == isNew && s.reading():
			value := reflect.New(t.Elem())
			s.nested(target.code, value.Elem())
			if v.Set(value); shared {
				read = append(read, value)
			}
		case n == isNew:
			if s.nested(target.code, v.Elem()); shared {
				written[v.Interface()] = firstEarlier + uint64(len(written))
			}
		case !s.reading():
		case n-firstEarlier < uint64(len(read)):
			v.Set(read[n-firstEarlier])
		default:
			s.fail(fmt.Errorf("a %v points at nothing", t))
		}
	}
}

// nested codes a value that may contain others of its type, up to a depth.
func (s *Stream) nested(code func(reflect.Value), v reflect.Value) {
	const maxDepth = 64
	if s.depth++; s.depth > maxDepth {
		s.fail(errors.New("the values are nested too deeply"))
	} else {
		code(v)
	}
	s.depth--
}
