package smp

import "github.com/ibkit/ibkit/internal/change"

type (
	// Hazard is one way in which a plan could harm the fabric. It has a Kind, which
	// is a [HazardKind], and a Text for the operator. Packages lft and qos have the
	// same type.
	Hazard = change.Hazard
	// HazardKind is a string that names a kind of [Hazard], such as "cut-off".
	HazardKind = change.Kind
	// ApplyOption changes which hazards an Apply accepts, in this package, lft or qos.
	ApplyOption = change.Option
)

// WithAllow applies a plan in spite of its hazards of some kinds.
func WithAllow(kinds ...HazardKind) ApplyOption { return change.Allow(kinds...) }

// WithForce applies a plan in spite of all its hazards.
func WithForce() ApplyOption { return change.Force() }

var (
	// ErrUnsafe means that a plan has a hazard that was not allowed. Nothing was sent.
	ErrUnsafe = change.ErrUnsafe
	// ErrNotTaken means that a device accepted a Set, but shows other values.
	ErrNotTaken = change.ErrNotTaken
)
