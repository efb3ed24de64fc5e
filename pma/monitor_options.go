package pma

import (
	"context"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// The settings of a [Monitor] that was given no options.
const (
	// DefaultLookEvery is the longest time between two discoveries of the subnet.
	DefaultLookEvery = 2 * time.Minute
	// DefaultForgetAfter is how long a port is kept after it has left the subnet.
	DefaultForgetAfter = 24 * time.Hour
)

// MonitorOption changes a setting of a [Monitor].
type MonitorOption func(*monitorSettings)

type monitorSettings struct {
	counters                   CounterSet
	find                       func(context.Context, *ibmad.Client) (*smp.Subnet, error)
	verify                     func(context.Context, *ibmad.Client, *smp.Port) error
	keep                       func(*smp.Port) bool
	discoverEvery, forgetAfter time.Duration
	noNotices                  bool
	clearsStuck                bool
}

func newMonitorSettings(options []MonitorOption) monitorSettings {
	s := monitorSettings{
		counters:      ErrorCounters | TrafficCounters | FECCounters,
		discoverEvery: DefaultLookEvery, forgetAfter: DefaultForgetAfter,
	}
	for _, option := range options {
		option(&s)
	}
	if s.find == nil {
		s.find = func(ctx context.Context, client *ibmad.Client) (*smp.Subnet, error) { return smp.Discover(ctx, client) }
	}
	s.counters |= SetOf(LinkDownedCounter) | dataAndPackets
	return s
}

// WithTotals sets which counters a monitor follows. The default is all but the
// [DetailCounters]. LinkDownedCounter, data and packets are always among them,
// since they show when links and LIDs change.
func WithTotals(set CounterSet) MonitorOption { return func(s *monitorSettings) { s.counters = set } }

// WithWatchedPorts makes a monitor read only the ports for which keep returns true. The
// monitor calls keep after each discovery and change, and never stops watching a port
// that keep has accepted. Each discovery makes new Port values, so compare [smp.Port.ID]
// and not pointers. While keep accepts no port, each sweep comes with [ErrNoPorts].
// Discoveries still cover the whole subnet, unless [WithSubnet] says otherwise.
func WithWatchedPorts(keep func(*smp.Port) bool) MonitorOption {
	return func(s *monitorSettings) { s.keep = keep }
}

// WithSubnet sets how a monitor gets the subnet, and how it makes sure that a port still
// has its LID. Like [smp.Discover], find may return a subnet with an error that lists what
// is missing. The error of verify must match [smp.ErrWrongNode] if another port has the
// LID; nil stands for [smp.Device.VerifyLID].
//
// The options that find gives to smp.Discover also hold between two discoveries, such as
// [smp.WithAliases] and [smp.WithScanRate]. With sa.ReadSubnet and sa.Verify, the monitor
// sends no SMP at all, and calls find again after each notice.
func WithSubnet(
	find func(context.Context, *ibmad.Client) (*smp.Subnet, error),
	verify func(context.Context, *ibmad.Client, *smp.Port) error,
) MonitorOption {
	return func(s *monitorSettings) { s.find, s.verify = find, verify }
}

// WithLookEvery sets the longest time between two discoveries of the subnet and its SLs.
// With zero, each sweep begins with one. Keep it below the time for which the
// [SLSource] keeps an SL.
func WithLookEvery(d time.Duration) MonitorOption {
	return func(s *monitorSettings) { s.discoverEvery = d }
}

// WithForgetAfter sets for how long a port is kept once it has left the subnet: see
// [ErrGone]. Ports are forgotten sooner, oldest first, when the number that have
// left exceeds both 1,024 and the most ports that the subnet has had at one time.
func WithForgetAfter(d time.Duration) MonitorOption {
	return func(s *monitorSettings) { s.forgetAfter = d }
}

// WithClearStuck makes a monitor clear each counter that is stuck, so that it counts
// again. Other monitors see that as a reset. [FECCounters] are never cleared.
func WithClearStuck() MonitorOption { return func(s *monitorSettings) { s.clearsStuck = true } }

// WithoutNotices keeps a monitor from subscribing. On Linux only one process can take
// a port's notices, and this leaves them to another.
func WithoutNotices() MonitorOption { return func(s *monitorSettings) { s.noNotices = true } }
