// Package archive writes Go values in a compact binary form, and reads them back.
//
// A struct is stored with the names of its fields, so a later release reads the file
// after fields were added or reordered. Renaming a field, or changing its kind,
// changes the format. Every stored value is one of these:
//
//	bool, unsigned  a varint
//	signed          a zigzag varint
//	float           its 64 bits with the bytes reversed, as a varint
//	string          the length, and the bytes
//	slice, map      0 for nil, or the length plus 1; then the elements, or keys and values
//	array           the elements
//	pointer         0 for nil; 1 and the value; or 2 plus the number of an earlier one: see [Share]
//	struct          the number of its list of field names, that list if it is new, and the fields
//	binary form     as a string, for a type with AppendBinary and UnmarshalBinary
//
// Any other type needs a conversion: see [Convert].
package archive

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"slices"
)

// ErrTooLarge means that the values take more memory than the stream's limit.
var ErrTooLarge = errors.New("too large")

// Stream is a sequence of values that is being written or read. Writing and reading
// run the same code, so they cannot disagree, and whatever was written fits the memory
// limit when it is read. After the first error it does nothing.
type Stream struct {
	// Secret is a type whose values are stored as zero, wherever they are.
	Secret reflect.Type

	w   *bufio.Writer
	r   *bufio.Reader // nil when writing
	err error

	room    int64 // bytes of memory that further values may take
	depth   int   // of pointers, slices and maps
	coders  map[reflect.Type]*coder
	shared  map[reflect.Type]bool
	layouts [][]string // the lists of field names so far
}

const bufferSize = 256 << 10

// NewWriter returns a stream that writes values which take up to limit bytes of memory.
func NewWriter(w io.Writer, limit int64) *Stream {
	return newStream(nil, bufio.NewWriterSize(w, bufferSize), limit)
}

// NewReader returns a stream that reads values which take up to limit bytes of memory.
func NewReader(r io.Reader, limit int64) *Stream {
	return newStream(bufio.NewReaderSize(r, bufferSize), nil, limit)
}

func newStream(r *bufio.Reader, w *bufio.Writer, limit int64) *Stream {
	return &Stream{r: r, w: w, room: limit, coders: map[reflect.Type]*coder{}, shared: map[reflect.Type]bool{}}
}

// Value writes *v, or reads into it. When reading, *v must be zero.
func Value[T any](s *Stream, v *T) {
	if s.err == nil {
		s.coderOf(reflect.TypeFor[T]()).code(reflect.ValueOf(v).Elem())
	}
}

// Convert makes a stream store each T as a P. Call it before the first [Value].
func Convert[T, P any](s *Stream, store func(T) (P, error), restore func(P) (T, error)) {
	var plain *coder
	var spare *P // saves an allocation for each value
	s.coders[reflect.TypeFor[T]()] = &coder{func(v reflect.Value) {
		if plain == nil {
			plain = s.coderOf(reflect.TypeFor[P]())
		}
		value, stored := v.Addr().Interface().(*T), spare
		if spare = nil; stored == nil {
			stored = new(P)
		}
		var err error
		if !s.reading() {
			*stored, err = store(*value)
			s.fail(err)
		}
		if s.err == nil {
			plain.code(reflect.ValueOf(stored).Elem())
		}
		if s.reading() && s.err == nil {
			*value, err = restore(*stored)
			s.fail(err)
		}
		var zero P
		*stored, spare = zero, stored
	}}
}

// Share makes a stream store a T only once, however many pointers lead to it. Call it
// before the first [Value].
func Share[T any](s *Stream) { s.shared[reflect.TypeFor[*T]()] = true }

// Close flushes what was written, or makes sure that all was read. It returns the first
// error. An input that ends early gives [io.ErrUnexpectedEOF].
func (s *Stream) Close() error {
	switch {
	case s.err != nil:
	case !s.reading():
		s.fail(s.w.Flush())
	default:
		if _, err := s.r.ReadByte(); !errors.Is(err, io.EOF) {
			s.fail(cmp.Or(err, errors.New("there is more after the last value")))
		}
	}
	return s.err
}

func (s *Stream) reading() bool { return s.r != nil }

func (s *Stream) fail(err error) {
	if s.err == nil && err != nil {
		if s.err = err; errors.Is(err, io.EOF) {
			s.err = io.ErrUnexpectedEOF
		}
	}
}

// number writes n and returns it, or returns the number that it reads. After an error it returns 0.
func (s *Stream) number(n uint64) uint64 {
	var err error
	switch {
	case s.err != nil:
	case s.reading():
		n, err = s.readNumber()
	case n < 0x80:
		err = s.w.WriteByte(byte(n))
	default:
		_, err = s.w.Write(binary.AppendUvarint(s.w.AvailableBuffer(), n))
	}
	if err != nil || s.err != nil {
		s.fail(err)
		return 0
	}
	return n
}

// readNumber decodes in the buffer where it can, which is several times as fast.
func (s *Stream) readNumber() (uint64, error) {
	ahead, _ := s.r.Peek(s.r.Buffered())
	if n, size := binary.Uvarint(ahead); size > 0 {
		_, err := s.r.Discard(size)
		return n, err
	}
	return binary.ReadUvarint(s.r)
}

// raw writes b, or fills it.
func (s *Stream) raw(b []byte) {
	var err error
	if s.reading() {
		_, err = io.ReadFull(s.r, b)
	} else {
		_, err = s.w.Write(b)
	}
	s.fail(err)
}

// bytes writes b with its length, or reads such bytes into b's memory.
func (s *Stream) bytes(b []byte) []byte {
	n := s.number(uint64(len(b)))
	if !s.reserve(n, 1) {
		return nil
	}
	if s.reading() {
		b = slices.Grow(b[:0], int(n))[:n]
	}
	s.raw(b)
	return b
}

// reserve counts the memory of n values, and reports whether the stream can go on.
func (s *Stream) reserve(n uint64, size uintptr) bool {
	if each := uint64(max(size, 1)); n > uint64(s.room)/each {
		s.fail(ErrTooLarge)
	} else {
		s.room -= int64(n * each)
	}
	return s.err == nil
}
