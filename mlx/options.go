package mlx

import (
	"context"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/smp"
)

// Facts is a set of things to read besides the firmware, which is always read.
type Facts uint8

// The facts that can be read. Each comment gives the number of requests that the fact takes.
const (
	FactProduct      Facts = 1 << iota // 1
	FactTemperatures                   // 1, and 1 for each sensor
	FactLinkStatus                     // 2 for each port: Status and LastDown
	FactModules                        // 1 for each port
	FactBitErrors                      // 1 for each port
	FactFans                           // 2 for a switch, and 2 for each fan

	AllFacts = FactProduct | FactTemperatures | FactLinkStatus | FactModules | FactBitErrors | FactFans
)

// Option changes a [Read] or a [Sweep].
type Option func(*settings)

type settings struct {
	facts       Facts
	keys        smp.Keys
	nodes       func(*smp.Node) bool
	ports       func(*smp.Port) bool
	verify      func(context.Context, *ibmad.Client, *smp.Port) error
	maxRequests int
}

func newSettings(options []Option) *settings {
	s := &settings{facts: AllFacts}
	for _, option := range options {
		if option != nil {
			option(s)
		}
	}
	if s.maxRequests <= 0 {
		s.maxRequests = fanout.Devices
	}
	return s
}

// WithFacts reads only these, in place of [AllFacts]. With 0, each device gets one request.
func WithFacts(facts Facts) Option { return func(s *settings) { s.facts = facts } }

// WithKeys gives the vendor keys (VS_Keys), by port GUID as in guid2vskey. A device
// does not answer a wrong key.
func WithKeys(keys smp.Keys) Option { return func(s *settings) { s.keys = keys } }

// WithNodes makes a sweep ask only those nodes for which keep returns true.
func WithNodes(keep func(*smp.Node) bool) Option { return func(s *settings) { s.nodes = keep } }

// WithMaxRequests lets a sweep have at most n requests of the class in flight. Slow
// registers and silent devices would otherwise fill the window of a client that has
// other work too. Zero or less is no limit but the client's.
func WithMaxRequests(n int) Option { return func(s *settings) { s.maxRequests = n } }

// WithPorts reads the facts of only those ports for which keep returns true. A sweep
// calls it from many goroutines at once.
func WithPorts(keep func(*smp.Port) bool) Option { return func(s *settings) { s.ports = keep } }

// WithVerify sets how a sweep checks that a LID still belongs to its port. The default
// uses SMPs, and sa.Verify asks the SA.
func WithVerify(verify func(context.Context, *ibmad.Client, *smp.Port) error) Option {
	return func(s *settings) { s.verify = verify }
}
