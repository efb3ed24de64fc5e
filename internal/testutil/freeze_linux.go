package testutil

import (
	"syscall"
	"testing"
)

// Freeze stops the simulator's process, so that nothing answers until the test ends.
func (s *IBSim) Freeze(tb testing.TB) {
	tb.Helper()
	must(tb, s.daemon.cmd.Process.Signal(syscall.SIGSTOP))
}
