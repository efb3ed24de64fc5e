// Package change has other names for the hazards of package smp.
package change

import "github.com/ibkit/ibkit/smp"

type (
	Kind   = smp.HazardKind
	Hazard = smp.Hazard
	Option = smp.ApplyOption
	Gate   = smp.Gate
)

var (
	ErrUnsafe, ErrNotTaken = smp.ErrUnsafe, smp.ErrNotTaken
	Allow, Force, NewGate  = smp.WithAllow, smp.WithForce, smp.NewGate
)
