// Package change is the skeleton of plan and apply, for the packages that change
// a fabric. They export its types and errors, so a program that uses several of
// them handles a refusal once.
//
// NewPlan finds the hazards, shows a copy of them in a field of the plan, and
// keeps them in a [Gate] that its user cannot reach. Apply asks the gate before it
// sends anything.
package change

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

var (
	// ErrUnsafe means that a plan has a hazard that was not allowed.
	ErrUnsafe = errors.New("the plan is unsafe")
	// ErrNotTaken means that a device accepted a Set, but its reply shows other values.
	ErrNotTaken = errors.New("not taken")
	// ErrNoPlan is for a Plan that its user has put together.
	ErrNoPlan = errors.New("the plan was not made by NewPlan")
)

// Kind names a kind of hazard, such as "credit-loop".
type Kind string

// Hazard is one way in which a plan could harm the fabric.
type Hazard struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
}

// String returns the form "credit-loop: credit loops: 2".
func (h Hazard) String() string { return string(h.Kind) + ": " + h.Text }

// Option changes what an Apply accepts.
type Option func(*settings)

type settings struct {
	force   bool
	allowed []Kind
}

// Force accepts every hazard.
func Force() Option { return func(s *settings) { s.force = true } }

// Allow accepts the hazards of some kinds.
func Allow(kinds ...Kind) Option {
	return func(s *settings) { s.allowed = append(s.allowed, kinds...) }
}

// Forced reports whether [Force] is among the options.
func Forced(options []Option) bool { return settingsOf(options).force }

func settingsOf(options []Option) (s settings) {
	for _, option := range options {
		if option != nil {
			option(&s)
		}
	}
	return s
}

// Gate decides whether a plan may be applied. The zero Gate lets nothing pass.
type Gate struct {
	made    bool
	hazards []Hazard
}

// NewGate returns the gate of a plan with these hazards, which it copies.
func NewGate(hazards []Hazard) Gate { return Gate{made: true, hazards: slices.Clone(hazards)} }

// Pass returns nil if the options accept every hazard. If not, its error matches
// [ErrUnsafe] and names each kind that is in the way. The zero Gate gives [ErrNoPlan].
func (g Gate) Pass(options []Option) error {
	if !g.made {
		return ErrNoPlan
	}
	s := settingsOf(options)
	var refused []string
	for _, h := range g.hazards {
		if !s.force && !slices.Contains(s.allowed, h.Kind) {
			refused = append(refused, h.String())
			s.allowed = append(s.allowed, h.Kind) // one of each kind is enough to show
		}
	}
	if len(refused) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrUnsafe, strings.Join(refused, "; "))
}

// Hazards returns a copy of the gate's hazards.
func (g Gate) Hazards() []Hazard { return slices.Clone(g.hazards) }
