package health

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
)

// Select returns the built-in checks of the kinds in only, or all if it is empty,
// without those in skip. It is an error to name a kind that no check has, or to leave
// no check.
func Select(only, skip []Kind) ([]Check, error) {
	checks := Checks()
	kinds := lists.Map(checks, func(c Check) Kind { return c.Kind })
	for _, kind := range slices.Concat(only, skip) {
		if !slices.Contains(kinds, kind) {
			return nil, fmt.Errorf("there is no check %.64q; there are %s", kind, joined(kinds))
		}
	}
	checks = slices.DeleteFunc(checks, func(c Check) bool {
		return len(only) > 0 && !slices.Contains(only, c.Kind) || slices.Contains(skip, c.Kind)
	})
	if len(checks) == 0 {
		return nil, errors.New("no check is left to run")
	}
	return checks, nil
}

// Require makes it a failure that a check of these kinds did not run, even on a file or
// on a fabric that does not have its facts. Such a kind is then among Unread.
func (r *Report) Require(kinds ...Kind) {
	r.required = append(r.required, kinds...)
	r.finish()
}
