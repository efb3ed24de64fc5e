// Package wire holds what the generated codecs call at run time.
package wire

import (
	"bytes"
	"encoding"
	"fmt"
	"io"
	"slices"
)

// Short returns the error for a buffer that cannot hold the named type.
func Short(name string, have, want int) error {
	return fmt.Errorf("decode %s: have %d bytes, need %d: %w", name, have, want, io.ErrUnexpectedEOF)
}

// TooWide returns the error for a value that does not fit its field.
func TooWide[N uint64 | int64](field string, value N, bits int) error {
	return fmt.Errorf("encode %s: %d does not fit in %d bits", field, value, bits)
}

// TooLong returns the error for a text that does not fit its field.
func TooLong(field string, length, size int) error {
	return fmt.Errorf("encode %s: %d bytes do not fit in %d", field, length, size)
}

// Extend appends n zero bytes to b. It returns the whole and the new part.
func Extend(b []byte, n int) (whole, added []byte) {
	whole = slices.Grow(b, n)[:len(b)+n]
	added = whole[len(b):]
	clear(added)
	return whole, added
}

// Padded returns the start of a wire type, followed by enough zeros to decode it.
func Padded(start []byte) []byte {
	const largest = 256
	whole := make([]byte, largest)
	copy(whole, start)
	return whole
}

// PutStart fills field with the start of v's wire form.
func PutStart(field []byte, v encoding.BinaryAppender) error {
	whole, err := v.AppendBinary(nil)
	copy(field, whole)
	return err
}

// Text returns the bytes of a fixed-size text field up to its first NUL.
func Text(field []byte) string {
	text, _, _ := bytes.Cut(field, []byte{0})
	return string(text)
}

// Bit returns 1 for true and 0 for false.
func Bit(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}

// Signed returns the number that the lowest bits of value are in two's complement.
func Signed(value uint64, bits int) int64 {
	return int64(value<<(64-bits)) >> (64 - bits)
}
