package health

import (
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

const (
	// shortestReboot is less than a server takes to shut down, boot and bring its link up.
	shortestReboot = time.Minute
	downsInAReboot = 2
)

// rebooted reports whether a reboot of a host can explain why a port's link went down.
// The host's own counters start anew then, so it asks both ends.
func (p period) rebooted(port *smp.Port) bool {
	if !p.sinceSnapshot || 0 < p.length && p.length < shortestReboot || port.Peer == nil {
		return false
	}
	mayHave := func(end *smp.Port) bool { return end.Node.IsHost() && !p.stayedUp[end] }
	downs := max(largest(p.growth[port], flaps), largest(p.growth[port.Peer], flaps))
	return 0 < downs && downs <= downsInAReboot && (mayHave(port) || mayHave(port.Peer))
}

// stayedUp returns the hosts' ports that show no sign of a restart within a time: the
// adapter's uptime is longer, and no counter has fallen below its earlier total. The
// uptime alone is no proof, since an adapter may keep running while its host reboots.
func (f *Facts) stayedUp(length time.Duration, earlier map[*smp.Port]*pma.Counters) map[*smp.Port]bool {
	if length <= 0 {
		return nil
	}
	uptimes := make(map[ibmad.GUID]time.Duration, len(f.Devices))
	for _, d := range f.Devices {
		uptimes[d.GUID] = d.Uptime
	}
	ports := map[*smp.Port]bool{}
	for _, c := range f.Counters {
		if node := c.Port.Node; node.IsHost() && uptimes[node.GUID] > length && !hasFallen(earlier[c.Port], c.Total) {
			ports[c.Port] = true
		}
	}
	return ports
}

// hasFallen reports whether a counter is lower in the second reading. The first may be nil.
func hasFallen(first, second *pma.Counters) bool {
	if first == nil {
		return false
	}
	for counter, now := range second.All() {
		if before, known := first.Get(counter); known && now.Count < before.Count {
			return true
		}
	}
	return false
}
