package testutil

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// ReloadCommand returns a shell command that makes OpenSM route the subnet again.
func (sm *OpenSM) ReloadCommand() string {
	return fmt.Sprintf("kill -HUP %d", sm.daemon.cmd.Process.Pid)
}

// JoinGroups joins every host to IPoIB's broadcast group, and every third to a new
// group. It waits until OpenSM has written their trees, and dumped its tables.
func JoinGroups(tb testing.TB, s *IBSim, sm *OpenSM, subnet *smp.Subnet) {
	tb.Helper()
	client := s.Client(tb)
	defer client.Close()
	broadcast := ibmad.GID{0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 12: 0xff, 0xff, 0xff, 0xff}
	other := broadcast
	other[15] = 1
	joined := 0
	for end := range subnet.EndPorts() {
		if !end.Node.IsHost() {
			continue
		}
		for i, mgid := range []ibmad.GID{broadcast, other} {
			if i > 0 && joined%3 != 0 {
				continue
			}
			member := &sa.MCMemberRecord{MGID: mgid, PortGID: ibmad.NewGID(ibmad.DefaultSubnetPrefix, end.GUID),
				JoinState: smp.JoinFull, QKey: 0xb1b, PKey: 0xffff}
			_, err := sa.Set(tb.Context(), client, member, sa.WithSMKey(1),
				sa.WithZero(&member.SL), sa.WithZero(&member.FlowLabel), sa.WithZero(&member.TrafficClass))
			if err != nil {
				tb.Fatal(err)
			}
		}
		joined++
	}
	// OpenSM may get to the joins only after the first sweep, and then writes opensm.mcfdbs again.
	for range 2 {
		sm.SweepAfter(tb, func() { _ = sm.daemon.cmd.Process.Signal(syscall.SIGHUP) })
	}
}
