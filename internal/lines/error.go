package lines

import (
	"errors"
	"fmt"
)

var (
	// ErrWrongKind means that a file is not of the kind that its reader takes.
	ErrWrongKind = errors.New("wrong kind of file")
	// ErrTruncated means that a file, or a table in it, ends too early.
	ErrTruncated = errors.New("cut short")
)

// Error is what is wrong at one place in a file.
type Error struct {
	File string // empty if the reader has no Name method
	Line int    // from 1; 0 for the file as a whole
	Err  error
}

// Error returns "file:line: cause", without the parts that are not known.
func (e *Error) Error() string {
	switch {
	case e.File != "" && e.Line != 0:
		return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
	case e.File != "":
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	case e.Line != 0:
		return fmt.Sprintf("line %d: %v", e.Line, e.Err)
	}
	return fmt.Sprint(e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }
