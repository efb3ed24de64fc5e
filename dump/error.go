package dump

import (
	"errors"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// Error is what is wrong at one place in a file. It prints as "file:line: cause".
type Error = ibmad.FileError

var (
	// ErrWrongKind means that a file is not of the kind that its reader takes.
	// The message says what it is, if that can be told.
	ErrWrongKind = lines.ErrWrongKind
	// ErrTruncated means that a file, or a table in it, ends too early.
	ErrTruncated = lines.ErrTruncated
)

// partial wraps a cause in a [*smp.PartialError]. It returns nil if the cause is nil.
func partial(op string, cause error) error {
	if cause == nil {
		return nil
	}
	return &smp.PartialError{Op: op, Err: cause}
}

// firstErrors keeps the first ten errors, and counts the rest.
type firstErrors struct {
	kept []error
	more int
}

func (e *firstErrors) add(err error) {
	if len(e.kept) < 10 {
		e.always(err)
	} else {
		e.more++
	}
}

// always keeps an error however many there are.
func (e *firstErrors) always(err error) { e.kept = append(e.kept, err) }

func (e *firstErrors) join() error {
	if e.more > 0 {
		return errors.Join(append(e.kept, errors.New(words.AndMore(e.more)))...)
	}
	return errors.Join(e.kept...)
}

// MaxLineLength is the most bytes that a line of any file can have.
const MaxLineLength = lines.MaxLength
