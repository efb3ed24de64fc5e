package testutil

import "testing"

// SweepAfter makes a change that raises a trap, such as pulling a cable, and
// waits until OpenSM has brought the subnet up again.
func (sm *OpenSM) SweepAfter(tb testing.TB, change func()) {
	tb.Helper()
	offset := len(sm.Log())
	change()
	if log, up := sm.daemon.await(offset, "SUBNET UP"); !up {
		tb.Fatalf("OpenSM did not sweep again:\n%s", tail(log))
	}
}
