package change

import "fmt"

// Refuse returns the error for a plan with one hazard or more. It matches [ErrUnsafe].
func Refuse[H any](hazards []H) error {
	if more := len(hazards) - 1; more > 0 {
		return fmt.Errorf("%w: %v, and %d more", ErrUnsafe, hazards[0], more)
	}
	return fmt.Errorf("%w: %v", ErrUnsafe, hazards[0])
}
