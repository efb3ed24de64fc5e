//go:build !linux

package testutil

import (
	"os/exec"
	"testing"
	"time"
)

func dieWithParent(*exec.Cmd) {}

// Relay needs Linux, as ibsim does.
func (s *IBSim) Relay(tb testing.TB, _ time.Duration) *Relay {
	tb.Helper()
	tb.Skip("the relay needs Linux")
	return nil
}
