package health

import (
	"cmp"
	"time"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/smp"
)

// DefaultWait is the least time between the two readings of the counters.
const DefaultWait = time.Second

// Option changes what [Gather], [Load], [CheckPath] or [CheckJob] takes in.
type Option func(*settings)

type settings struct {
	wait                      time.Duration
	mKeys, pmKeys, vendorKeys smp.Keys
	names                     dump.NameMap
	plan                      *dump.CablingPlan
	partitions                *dump.PartitionConf
	policy                    *qos.Policy
	query                     qos.Query
	endWaitEarly              bool
	qosSwitches               int
	earlier                   *Facts
	progress                  func(step string)
}

func settingsOf(options []Option) settings {
	s := settings{wait: DefaultWait, progress: func(string) {}}
	for _, option := range options {
		if option != nil {
			option(&s)
		}
	}
	return s
}

func (s *settings) newFacts() *Facts {
	return s.addTo(&Facts{Gaps: map[Topic]error{}})
}

// addTo gives the facts what the options say of the subnet, in place of what a snapshot had.
func (s *settings) addTo(f *Facts) *Facts {
	f.Plan, f.Partitions, f.Earlier = cmp.Or(s.plan, f.Plan), cmp.Or(s.partitions, f.Partitions), s.earlier
	if s.policy != nil {
		f.PolicySLs = qos.UsedSLs(s.policy, f.Partitions)
	}
	return f
}

// WithWait sets the least time between the two readings of the counters. The other
// facts are gathered meanwhile. A longer wait shows rarer errors.
func WithWait(d time.Duration) Option { return func(s *settings) { s.wait = d } }

// WithEarlyEnd lets the context cut the wait short. If it ends while [Gather] only waits,
// Gather still reads the counters again, and returns the facts of the time that has passed.
func WithEarlyEnd() Option { return func(s *settings) { s.endWaitEarly = true } }

// WithKeys gives the subnet's M_Keys. The SA's key is the client's: see ibmad.WithSAKey.
func WithKeys(keys smp.Keys) Option { return func(s *settings) { s.mKeys = keys } }

// WithPMKeys gives the keys that guard the counters.
func WithPMKeys(keys smp.Keys) Option { return func(s *settings) { s.pmKeys = keys } }

// WithVendorKeys gives the keys that guard firmware versions, temperatures and modules.
func WithVendorKeys(keys smp.Keys) Option { return func(s *settings) { s.vendorKeys = keys } }

// WithNames calls nodes by the names of a node name map.
func WithNames(names dump.NameMap) Option { return func(s *settings) { s.names = names } }

// WithPlan gives the cabling that the subnet should have.
func WithPlan(plan *dump.CablingPlan) Option { return func(s *settings) { s.plan = plan } }

// WithPartitions gives the partitions that the subnet should have.
func WithPartitions(conf *dump.PartitionConf) Option {
	return func(s *settings) { s.partitions = conf }
}

// WithPolicy gives OpenSM's QoS policy. Each SL that it uses is then checked at every port.
func WithPolicy(policy *qos.Policy) Option { return func(s *settings) { s.policy = policy } }

// WithEarlier gives facts of the same subnet from an earlier time, as from a snapshot.
// The checks then also judge what has changed, and the counters' growth since then.
func WithEarlier(earlier *Facts) Option { return func(s *settings) { s.earlier = earlier } }

// WithQoS makes [Gather] also read Facts.QoS and Facts.SLs, if the subnet has at most so
// many switches. That takes an SMP for each pair of a switch's ports, and up to a million
// paths from the SA.
func WithQoS(maxSwitches int) Option { return func(s *settings) { s.qosSwitches = maxSwitches } }

// WithProgress calls report with a few words on what [Gather] is doing. Calls do not overlap.
func WithProgress(report func(step string)) Option {
	return func(s *settings) {
		if report != nil {
			s.progress = report
		}
	}
}
