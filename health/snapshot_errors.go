package health

import (
	"cmp"
	"errors"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/archive"
	"github.com/ibkit/ibkit/internal/errs"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// storedCause is the text of an error, and what [errors.Is] and [errors.As] find in it.
type storedCause struct {
	Text      string
	Is        []string   // names from knownErrors
	Duplicate ibmad.GUID // of a *smp.DuplicateGUIDError
}

// storedError is nil, a cause, a [*smp.PartialError], or a cause that wraps one.
type storedError struct {
	Cause   *storedCause
	Partial *storedPartial
}

type storedPartial struct {
	Op    string
	Cause *storedCause
	Nodes []storedNodeError
}

type storedNodeError struct {
	Node  *smp.Node
	Port  ibmad.PortNum
	Cause storedCause
}

// knownErrors are those that an error still matches after it was saved. A check must
// test for no other. The names are part of the format.
var knownErrors = []struct {
	name string
	err  error
}{
	{"timeout", ibmad.ErrTimeout},
	{"no LID", ibmad.ErrNoLID},
	{"unsupported", errors.ErrUnsupported},
	{"duplicate GUID", smp.ErrDuplicateGUID},
	{"duplicate LID", smp.ErrDuplicateLID},
	{"wrong node", smp.ErrWrongNode},
	{"incomplete", dump.ErrIncomplete},
	{"no path", errs.NoPath},
	{"unknown SL", errs.UnknownSL},
	{"cut", sa.ErrCut},
	{"sampled", sa.ErrSampled},
	{"excused", errExcused},
}

// restoredError is an error from a snapshot.
type restoredError struct {
	text   string
	causes []error
}

func (e *restoredError) Error() string   { return e.text }
func (e *restoredError) Unwrap() []error { return e.causes }

func convertErrors(s *archive.Stream) { archive.Convert(s, storeError, restoreError) }

func storeCause(err error) *storedCause {
	if err == nil {
		return nil
	}
	cause := &storedCause{Text: err.Error()}
	for _, known := range knownErrors {
		if errors.Is(err, known.err) {
			cause.Is = append(cause.Is, known.name)
		}
	}
	if twice, ok := errors.AsType[*smp.DuplicateGUIDError](err); ok {
		cause.Duplicate = twice.GUID
	}
	return cause
}

func (c *storedCause) restore(causes ...error) error {
	if c == nil {
		return nil
	}
	for _, known := range knownErrors {
		if slices.Contains(c.Is, known.name) {
			causes = append(causes, known.err)
		}
	}
	if c.Duplicate != 0 {
		causes = append(causes, &smp.DuplicateGUIDError{GUID: c.Duplicate})
	}
	return &restoredError{words.Printable(c.Text), causes}
}

func storeError(err error) (stored storedError, _ error) {
	partial, isPartial := errors.AsType[*smp.PartialError](err)
	if !isPartial || err != error(partial) { //nolint:errorlint // whether it is wrapped is the question
		stored.Cause = storeCause(err)
	}
	if isPartial {
		stored.Partial = &storedPartial{partial.Op, storeCause(partial.Err),
			lists.Map(partial.Nodes, func(e *smp.NodeError) storedNodeError {
				return storedNodeError{e.Node, e.Port, *cmp.Or(storeCause(e.Err), new(storedCause))}
			})}
	}
	return stored, nil
}

func restoreError(stored storedError) (restored, damage error) {
	if stored.Partial == nil {
		return stored.Cause.restore(), nil
	}
	partial := &smp.PartialError{Op: words.Printable(stored.Partial.Op), Err: stored.Partial.Cause.restore()}
	for _, e := range stored.Partial.Nodes {
		if e.Node == nil {
			return nil, errors.New("an error names no node")
		}
		partial.Nodes = append(partial.Nodes, &smp.NodeError{Node: e.Node, Port: e.Port, Err: e.Cause.restore()})
	}
	return cmp.Or(stored.Cause.restore(partial), error(partial)), nil
}
