// Package lines is the scanner under every file reader. It turns bytes into
// numbered lines, refuses a file of the wrong kind, and makes errors that name
// the file and the line.
//
//	s := lines.NewScanner(r, lines.NameMap)
//	for s.Scan() {
//		if damaged(s.Bytes()) {
//			return s.Errorf("%q is not a GUID", s.Bytes())
//		}
//	}
//	return s.Err()
package lines

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ibkit/ibkit/ibmad"
)

// MaxLength is the most bytes that a line can have.
const MaxLength = 64 << 10

// readSize is large enough to make system calls cheap, and small enough for
// what was read to be still in the processor's cache when it is parsed.
const readSize = 64 << 10

// Scanner reads a text line by line. It takes UTF-8, or UTF-16 after a byte
// order mark, with LF or CRLF. Bytes that are not UTF-8 are left as they are.
// A line that starts with a terminal's control code loses all such codes.
type Scanner struct {
	r       io.Reader
	name    string
	want    []Kind
	decoder transform.Transformer
	raw     []byte // read, and not yet decoded
	buffer  []byte
	ahead   []byte // the part of buffer that is not yet scanned
	readErr error
	hasMark bool

	line       []byte
	withEnding []byte
	number     int
	terminated bool
	err        error
}

// NewScanner reads the start of r. If that shows a file of another kind than
// those wanted, [Scanner.Scan] gives no lines and [Scanner.Err] names the kind.
// With no kinds, any file will do. Errors carry the name that r's Name method
// gives, if it has one.
func NewScanner(r io.Reader, want ...Kind) *Scanner {
	s := &Scanner{
		r: r, name: NameOf(r), want: want, decoder: unicode.BOMOverride(transform.Nop),
		raw: make([]byte, 0, readSize), buffer: make([]byte, MaxLength+2*readSize),
	}
	for len(s.ahead) < MaxLength && s.readErr == nil {
		s.fill()
	}
	if err := checkKind(s.ahead, want); err != nil {
		s.err = s.ErrorAt(0, "%w", err)
	}
	return s
}

// NameOf returns what r's Name method gives, or "" if it has none.
func NameOf(r io.Reader) string {
	if named, ok := r.(interface{ Name() string }); ok {
		return named.Name()
	}
	return ""
}

// fill reads once, and adds the text to s.ahead, which must not be longer than
// MaxLength. It does the work of a transform.Reader, whose small buffers would
// make it the slowest part of reading a large dump.
func (s *Scanner) fill() {
	kept := copy(s.buffer, s.ahead)
	n, err := io.ReadAtLeast(s.r, s.raw[len(s.raw):readSize], 1)
	s.raw, s.readErr = s.raw[:len(s.raw)+n], err
	if kept == 0 && s.number == 0 && len(s.raw) > 0 {
		s.hasMark = s.hasMark || s.raw[0] == 0xef || s.raw[0] >= 0xfe
	}
	// The only failure is half a character at the end, which stays in s.raw.
	decoded, used, _ := s.decoder.Transform(s.buffer[kept:], s.raw, err != nil)
	s.raw = s.raw[:copy(s.raw, s.raw[used:])]
	s.ahead = s.buffer[:kept+decoded]
}

// Scan moves to the next line. It returns false at the end or after an error.
func (s *Scanner) Scan() bool {
	if s.err != nil {
		return false
	}
	end := bytes.IndexByte(s.ahead, '\n')
	for end < 0 && s.readErr == nil && len(s.ahead) <= MaxLength {
		searched := len(s.ahead)
		s.fill()
		if i := bytes.IndexByte(s.ahead[searched:], '\n'); i >= 0 {
			end = searched + i
		}
	}
	if end < 0 || end > MaxLength {
		return s.scanLast()
	}
	s.take(end, true)
	return true
}

// scanLast deals with text that has no newline within reach.
func (s *Scanner) scanLast() bool {
	switch {
	case s.number == 0 && bytes.Count(s.ahead[:min(len(s.ahead), MaxLength)], []byte("\r")) > 1:
		s.err = s.ErrorAt(1, "%w", errCRAlone)
	case len(s.ahead) > MaxLength:
		s.err = s.ErrorAt(s.number+1, "line is longer than %d bytes", MaxLength)
	case !errors.Is(s.readErr, io.EOF):
		s.err = s.ErrorAt(0, "%w", s.readErr)
	case len(s.ahead) > 0:
		s.take(len(s.ahead), false)
		return true
	}
	return false
}

func (s *Scanner) take(length int, terminated bool) {
	line := s.ahead[:length]
	s.withEnding = s.ahead[:min(length+1, len(s.ahead))]
	s.ahead = s.ahead[len(s.withEnding):]
	for len(line) > 0 && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	// Each of several files that were joined may have had its mark.
	s.line = bytes.TrimPrefix(line, []byte("\ufeff"))
	if len(s.line) > 0 && s.line[0] == '\x1b' {
		s.line = terminalCodes().ReplaceAll(s.line, nil)
	}
	s.terminated = terminated
	s.number++
}

// terminalCodes matches what a terminal log has for colours, and what a shell
// puts before the first line of a command's output.
var terminalCodes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]\r?`) })

// Bytes returns the line without its ending. The next Scan overwrites it.
func (s *Scanner) Bytes() []byte { return s.line }

// Raw returns the line as [Scanner.Ahead] had it, with its ending.
func (s *Scanner) Raw() []byte { return s.withEnding }

// HasMark reports whether the text began with a byte order mark.
func (s *Scanner) HasMark() bool { return s.hasMark }

// Text returns a copy of [Scanner.Bytes].
func (s *Scanner) Text() string { return string(s.line) }

// Line returns the number of the line, from 1.
func (s *Scanner) Line() int { return s.number }

// Name returns the file's name, or "".
func (s *Scanner) Name() string { return s.name }

// Terminated reports whether the line had its newline. Only the last can lack
// it. After the end, the answer is still about the last line.
func (s *Scanner) Terminated() bool { return s.terminated }

// Ahead returns the text after the line, as much as is at hand, with its line
// endings. It is for readers that can check many lines at once; see [Scanner.Skip].
func (s *Scanner) Ahead() []byte { return s.ahead }

// Skip moves past the first size bytes of [Scanner.Ahead], which are count whole lines.
func (s *Scanner) Skip(size, count int) {
	s.ahead = s.ahead[size:]
	s.number += count
}

// Err returns the [*ibmad.FileError] that stopped the scanner, or nil at a proper end.
func (s *Scanner) Err() error { return s.err }

// Errorf returns an error at the current line. Its cause is made as by [fmt.Errorf].
func (s *Scanner) Errorf(format string, args ...any) *ibmad.FileError {
	return s.ErrorAt(s.number, format, args...)
}

// ErrorAt is like [Scanner.Errorf] for any line, or with 0 for the whole file.
func (s *Scanner) ErrorAt(line int, format string, args ...any) *ibmad.FileError {
	return &ibmad.FileError{File: s.name, Line: line, Err: fmt.Errorf(format, args...)}
}

// Missing returns the error for a file in which a reader found none of its data.
func (s *Scanner) Missing(want Kind) *ibmad.FileError {
	if s.number == 0 {
		return s.ErrorAt(0, "%w: it is empty, not %v", ErrWrongKind, want)
	}
	return s.ErrorAt(0, "%w: nothing in it looks like %v", ErrWrongKind, want)
}
