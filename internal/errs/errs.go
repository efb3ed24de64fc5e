// Package errs holds the errors that several packages export, so that a program
// tests for each of them once.
package errs

import "errors"

//nolint:revive,staticcheck // they read as errs.NoPath
var (
	// NoPath means that there is no way from one port to another.
	NoPath = errors.New("no path")
	// UnknownSL means that a device was not asked, for want of an SL on which to reach it.
	UnknownSL = errors.New("no SL known")
	// NoPlan is for a Plan that its user has put together.
	NoPlan = errors.New("the plan was not made by NewPlan")
)
