// Package errs holds the errors that several packages export, so that a program
// tests for each of them once.
package errs

import "errors"

// NoPath means that there is no way from one port to another.
var NoPath = errors.New("no path") //nolint:revive,staticcheck // it reads as errs.NoPath
