// Package errs holds the errors that several packages export, so that a program
// tests for each of them once.
package errs

import "errors"

//nolint:revive,staticcheck // they read as errs.NoPath
var (
	// NoPath means that there is no way from one port to another.
	NoPath = errors.New("no path")
	// UnknownSL means that a device was not asked, because no SL is known on which to reach it.
	UnknownSL = errors.New("no SL known")
	// NoPlan means that the caller built a Plan by hand instead of calling NewPlan.
	NoPlan = errors.New("the plan was not made by NewPlan")
)
