package health

import (
	"time"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/smp"
)

// DefaultWait is the least time between the two readings of the counters.
const DefaultWait = time.Second

// Option changes what [Gather] or [Load] takes in.
type Option func(*settings)

type settings struct {
	wait                      time.Duration
	mKeys, pmKeys, vendorKeys smp.Keys
	names                     dump.NameMap
	plan                      *dump.CablingPlan
	partitions                *dump.PartitionConf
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
	return &Facts{Plan: s.plan, Partitions: s.partitions, Gaps: map[Topic]error{}}
}

// WithWait sets the least time between the two readings of the counters. The other
// facts are gathered meanwhile. A longer wait shows rarer errors.
func WithWait(d time.Duration) Option { return func(s *settings) { s.wait = d } }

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

// WithProgress calls report with a few words on what [Gather] is doing. Calls do not overlap.
func WithProgress(report func(step string)) Option {
	return func(s *settings) {
		if report != nil {
			s.progress = report
		}
	}
}
