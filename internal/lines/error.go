package lines

import "errors"

var (
	// ErrWrongKind means that a file is not of the kind that its reader takes.
	ErrWrongKind = errors.New("wrong kind of file")
	// ErrTruncated means that a file, or a table in it, ends too early.
	ErrTruncated = errors.New("cut short")
)
