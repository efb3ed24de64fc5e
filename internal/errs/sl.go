package errs

import "errors"

// UnknownSL means that a device was not asked, for want of an SL on which to reach it.
var UnknownSL = errors.New("no SL known") //nolint:revive,staticcheck // it reads as errs.UnknownSL
