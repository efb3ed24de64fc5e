// Package wiretest checks that wire types survive a decode and an encode.
package wiretest

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
)

// Codec is a pointer to a wire type.
type Codec interface {
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler
}

// All returns a value of each attribute in a catalogue, and the other wire types.
func All(attributes []ibmad.AttributeType, others ...Codec) []Codec {
	for _, t := range attributes {
		others = append(others, t.New())
	}
	return others
}

// Fuzz is the body of a package's fuzz target for its wire types. Whatever the
// bytes, each type either refuses them as too short or encodes them again as
// they were, unknown bits too. Only the bytes after the NUL of a text may
// change.
func Fuzz(f *testing.F, codecs ...Codec) {
	f.Helper()
	random := rand.NewChaCha8([32]byte{})
	f.Add([]byte{})
	f.Add(bytes.Repeat([]byte{0xff}, 256))
	for range 32 {
		seed := make([]byte, 256)
		_, _ = random.Read(seed)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, codec := range codecs {
			if err := roundTrip(codec, data); err != nil {
				t.Errorf("%T: %v", codec, err)
			}
		}
	})
}

func roundTrip(codec Codec, data []byte) error {
	if err := codec.UnmarshalBinary(data); errors.Is(err, io.ErrUnexpectedEOF) {
		if whole, _ := codec.AppendBinary(nil); len(whole) <= len(data) {
			return fmt.Errorf("refused %d bytes, and needs %d", len(data), len(whole))
		}
		return nil
	} else if err != nil {
		return err
	}
	again, err := codec.AppendBinary([]byte("prefix"))
	if err != nil {
		return err
	}
	again = bytes.TrimPrefix(again, []byte("prefix"))
	want := data[:len(again)]
	if bytes.Equal(again, want) {
		return nil
	}
	if hasText(reflect.TypeOf(codec).Elem()) && onlyPaddingDiffers(again, want) {
		return nil
	}
	return fmt.Errorf("decoded %x, encoded %x", want, again)
}

func hasText(t reflect.Type) bool {
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if hasText(field.Type) {
				return true
			}
		}
	}
	return t.Kind() == reflect.String
}

// onlyPaddingDiffers reports whether each byte that differs has become a NUL
// that follows a NUL.
func onlyPaddingDiffers(got, want []byte) bool {
	for i := range got {
		if got[i] != want[i] && (got[i] != 0 || i == 0 || got[i-1] != 0) {
			return false
		}
	}
	return true
}
