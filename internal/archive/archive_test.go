package archive_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/internal/archive"
	"github.com/ibkit/ibkit/internal/property"
)

type (
	secret uint64
	shared struct{ N int8 }
	sample struct {
		Flag   bool
		Small  uint8
		Signed int64
		Real   float64
		Text   string
		Bytes  []byte
		Pair   [2]uint16
		ByName map[string][]int32
		A, B   *shared
		Next   *sample
	}
)

func write[T any](v T, limit int64) ([]byte, error) {
	var file bytes.Buffer
	err := code(archive.NewWriter(&file, limit), &v)
	return file.Bytes(), err
}

func read[T any](file []byte, limit int64) (v T, _ error) {
	err := code(archive.NewReader(bytes.NewReader(file), limit), &v)
	return v, err
}

func code[T any](s *archive.Stream, v *T) error {
	s.Secret = reflect.TypeFor[secret]()
	archive.Share[shared](s)
	archive.Value(s, v)
	return s.Close()
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		v, limit := rapid.Make[sample]().Draw(r, "value"), rapid.Int64Range(0, 4000).Draw(r, "limit")
		if rapid.Bool().Draw(r, "shared") {
			v.B = v.A
		}
		file, err := write(v, 1<<20)
		got, readErr := read[sample](file, 1<<20)
		if err != nil || readErr != nil || !reflect.DeepEqual(got, v) || (got.A == got.B) != (v.A == v.B) {
			r.Fatalf("got %+v: %v, %v", got, err, readErr)
		}
		if _, err := read[sample](file[:len(file)-1], 1<<20); !errors.Is(err, io.ErrUnexpectedEOF) {
			r.Fatalf("cut: %v", err)
		}
		_, err = write(v, limit)
		if _, readErr = read[sample](file, limit); errors.Is(err, archive.ErrTooLarge) != errors.Is(readErr, archive.ErrTooLarge) {
			r.Fatalf("writing gives %v, and reading %v", err, readErr)
		}
	})
}

func TestFieldsGoByName(t *testing.T) {
	type old struct {
		A, B uint16
		Key  secret
		Left func() `archive:"-"`
	}
	type later struct {
		New  string
		Key  secret
		B, A uint32
	}
	file, _ := write(old{A: 1, B: 300, Key: 7}, 1000)
	if got, err := read[later](file, 1000); err != nil || got != (later{A: 1, B: 300}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := read[struct{ A uint16 }](file, 1000); !errors.Is(err, archive.ErrUnknownField) {
		t.Errorf("without a field: %v", err)
	}
	if _, err := read[struct{ A, B, Key uint8 }](file, 1000); err == nil {
		t.Error("no error for a field that is too narrow")
	}
}

func TestWhatCannotBeStored(t *testing.T) {
	loop := new(sample)
	loop.Next = loop
	_, unexported := write(struct{ hidden int }{1}, 1000)
	_, unseen := write(struct{ List []func() }{}, 1000)
	_, endless := write(loop, 1<<20)
	if unexported == nil || unseen == nil || endless == nil {
		t.Errorf("got %v; %v; %v", unexported, unseen, endless)
	}
}

func FuzzRead(f *testing.F) {
	file, _ := write(sample{Text: "a", ByName: map[string][]int32{"b": {1}}, A: &shared{1}, Next: new(sample)}, 1000)
	f.Add(file)
	f.Fuzz(func(t *testing.T, file []byte) {
		if v, err := read[sample](file, 1<<16); err == nil {
			if _, err := write(v, 1<<20); err != nil {
				t.Error(err)
			}
		}
	})
}
