// Package change is what the packages that change a fabric have in common. They
// export its errors, so a program that uses several tests for each one once.
package change

import (
	"errors"
	"fmt"
)

var (
	// ErrUnsafe means that a plan could stop or deadlock the fabric.
	ErrUnsafe = errors.New("the plan is unsafe")
	// ErrNotTaken means that a device accepted a Set, but its reply shows other values.
	ErrNotTaken = errors.New("not taken")
	// ErrNoPlan is for a Plan that its user has put together.
	ErrNoPlan = errors.New("the plan was not made by NewPlan")
)

// Refuse returns the error for a plan with one hazard or more. It matches [ErrUnsafe].
func Refuse[H any](hazards []H) error {
	if more := len(hazards) - 1; more > 0 {
		return fmt.Errorf("%w: %v, and %d more", ErrUnsafe, hazards[0], more)
	}
	return fmt.Errorf("%w: %v", ErrUnsafe, hazards[0])
}
