package pma

import "github.com/ibkit/ibkit/smp"

// Option changes what a [Sweep] reads.
type Option func(*settings)

type settings struct {
	counters, onError, clear CounterSet
	thresholds               Thresholds
	keep                     func(*smp.Port) bool
	sums, ticks              bool
	verify                   *bool // nil leaves it to the subnet's age
}

func newSettings(options []Option) settings {
	s := settings{counters: ErrorCounters}
	for _, option := range options {
		option(&s)
	}
	s.counters |= s.clear
	return s
}

// WithCounters sets which counters are read. The default is [ErrorCounters].
// [FECCounters] are read only on links at FDR or faster.
func WithCounters(set CounterSet) Option { return func(s *settings) { s.counters = set } }

// WithCountersOnError reads more counters, but only of the ports that have
// [Reading.Errors]. Of the [DetailCounters] it reads those that explain an error.
func WithCountersOnError(set CounterSet) Option { return func(s *settings) { s.onError = set } }

// WithThresholds sets which counts are [Reading.Errors]. The default is any but 0.
func WithThresholds(t Thresholds) Option { return func(s *settings) { s.thresholds = t } }

// WithPorts reads only the ports for which keep returns true. Nothing is sent to
// a node that has none, and its SL is not looked up. If keep accepts no port at all, the
// sweep yields [ErrNoPorts].
func WithPorts(keep func(*smp.Port) bool) Option { return func(s *settings) { s.keep = keep } }

// WithSums also asks a switch for its own sum over its ports, if it keeps one and
// its ports' counts add up to more than a threshold. See [Reading.Sum].
func WithSums() Option { return func(s *settings) { s.sums = true } }

// WithTicks sets each [Reading.Tick], so that [Reading.StallSince] can give time. It costs
// one more request to each of NVIDIA's devices that has a PortXmitWait above 0.
func WithTicks() Option { return func(s *settings) { s.ticks = true } }

// WithClear reads a set of counters and then clears them, which blinds every other
// monitor. A port is cleared only after the body of the loop has had its reading. If
// the loop ends early, some ports that it saw are not cleared, but no port is cleared
// unseen. To keep the time between a read and its clear short, the sweep reads at
// most 128 nodes ahead, and a node that was read more than 30 s ago is reported and
// not cleared. It refuses the [FECCounters].
func WithClear(set CounterSet) Option { return func(s *settings) { s.clear = set } }

// WithVerify says whether to make sure with [smp.Device.VerifyLID] that a LID still
// belongs to the node that the subnet has there. The default is to do so unless
// [smp.Subnet.Seen] is less than a minute ago.
func WithVerify(verify bool) Option { return func(s *settings) { s.verify = &verify } }
