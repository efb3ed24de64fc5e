package smp

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/errs"
)

var (
	// ErrUnsafe means that a plan has a hazard that was not allowed. Nothing was sent.
	ErrUnsafe = errors.New("the plan is unsafe")
	// ErrNotTaken means that a device accepted a Set, but shows other values.
	ErrNotTaken = errors.New("not taken")
)

// HazardKind names a kind of [Hazard], such as "credit-loop".
type HazardKind string

// Hazard is one way in which a plan could harm the fabric. The plans of this package,
// lft and qos all have this type.
type Hazard struct {
	Kind HazardKind `json:"kind"`
	Text string     `json:"text"` // for the operator
}

// String returns the form "credit-loop: credit loops: 2".
func (h Hazard) String() string { return string(h.Kind) + ": " + h.Text }

// ApplyOption changes which hazards an Apply accepts, in this package, lft or qos.
type ApplyOption func(*consent)

// consent is what the options of an Apply accept.
type consent struct {
	all   bool
	kinds []HazardKind
}

// WithAllow applies a plan in spite of its hazards of some kinds.
func WithAllow(kinds ...HazardKind) ApplyOption {
	return func(c *consent) { c.kinds = append(c.kinds, kinds...) }
}

// WithForce applies a plan in spite of all its hazards.
func WithForce() ApplyOption { return func(c *consent) { c.all = true } }

// IsForced reports whether [WithForce] is among the options.
func IsForced(options []ApplyOption) bool { return consentOf(options).all }

func consentOf(options []ApplyOption) (c consent) {
	for _, option := range options {
		if option != nil {
			option(&c)
		}
	}
	return c
}

// Gate decides whether a plan may be applied. A plan keeps one where its user cannot
// reach it, and asks it before it sends anything. The zero Gate lets nothing pass.
type Gate struct {
	made    bool
	hazards []Hazard
}

// NewGate returns the gate of a plan with these hazards, which it copies.
func NewGate(hazards []Hazard) Gate { return Gate{made: true, hazards: slices.Clone(hazards)} }

// Pass returns nil if the options accept every hazard. If not, its error matches
// [ErrUnsafe] and names each kind that is in the way.
func (g Gate) Pass(options []ApplyOption) error {
	if !g.made {
		return errs.NoPlan
	}
	c := consentOf(options)
	var refused []string
	for _, h := range g.hazards {
		if !c.all && !slices.Contains(c.kinds, h.Kind) {
			refused = append(refused, h.String())
			c.kinds = append(c.kinds, h.Kind) // one of each kind is enough to show
		}
	}
	if len(refused) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrUnsafe, strings.Join(refused, "; "))
}

// Hazards returns a copy of the gate's hazards.
func (g Gate) Hazards() []Hazard { return slices.Clone(g.hazards) }
