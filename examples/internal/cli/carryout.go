package cli

import (
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/lft"
)

// Plan is a change to a fabric, as [Live.CarryOut] needs to know it.
type Plan struct {
	Shown    fmt.Stringer // printed as text, or as a JSON object
	Warnings []string     // printed on the standard error
	Changes  int
	Hazards  int

	// Apply writes the changes. Its report, which may be nil, is printed as Shown is.
	Apply func() (report fmt.Stringer, err error)
}

// CarryOut prints a plan. With write it applies it and prints the report. Without,
// it returns [ErrFound] if the plan has changes or hazards. With --json, the plan
// and the report are one object.
func (l *Live) CarryOut(plan Plan, write bool) (err error) {
	if !l.JSON {
		// Write nothing that the operator has not been shown.
		fmt.Fprint(Stdout, plan.Shown)
		if err := Stdout.Flush(); err != nil {
			return err
		}
	}
	for _, warning := range plan.Warnings {
		Warn("%s", warning)
	}
	var report fmt.Stringer
	switch {
	case write:
		report, err = plan.Apply()
	case plan.Changes > 0:
		Warn("nothing was written; --write carries out the plan")
		err = ErrFound
	case plan.Hazards > 0:
		err = ErrFound
	}
	if errors.Is(err, lft.ErrUnsafe) { // which is qos.ErrUnsafe too
		err = fmt.Errorf("%w; nothing was written, and --force overrides this", err)
	}
	if l.JSON {
		return errors.Join(err, printAsOne(plan.Shown, report))
	}
	if report != nil && plan.Changes > 0 {
		fmt.Fprint(Stdout, report)
	}
	return err
}
