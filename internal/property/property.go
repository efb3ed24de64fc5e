// Package property runs property tests on a fixed seed.
package property

import (
	"flag"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// seed makes every run try the same cases, unless -rapid.seed asks for others.
var seed = sync.OnceFunc(func() {
	if f := flag.Lookup("rapid.seed"); f.Value.String() == "0" {
		_ = f.Value.Set("1")
	}
})

// Check is [rapid.Check] with a seed.
func Check(tb testing.TB, holds func(*rapid.T)) {
	tb.Helper()
	seed()
	rapid.Check(tb, holds)
}
