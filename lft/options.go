package lft

// Option changes how a call works. Each says which calls heed it.
type Option func(*settings)

type settings struct {
	hops       *Hops
	keep       *Tables
	dor        bool
	switchLoad bool

	switchPaths bool
	sl          SLs
	vl          VLs

	force bool
}

func newSettings(options []Option) settings {
	var s settings
	for _, option := range options {
		option(&s)
	}
	return s
}

// WithHops makes [Route] go by these hop counts, such as those of [UpDownHops],
// and not by [MinHops]. They must be of the same [smp.Subnet] value.
func WithHops(hops *Hops) Option { return func(s *settings) { s.hops = hops } }

// WithDOR makes [Route] route in dimension order, as OpenSM's dor engine does:
// to the neighbor on the lowest least-hop port, spread over the links to it.
func WithDOR() Option { return func(s *settings) { s.dor = true } }

// WithKeep makes [Route] keep each entry of these tables that is still on a
// least-hop port, as OpenSM does between sweeps. Entries are matched by LID.
func WithKeep(old *Tables) Option { return func(s *settings) { s.keep = old } }

// WithSwitchLoad makes [Route] count the LIDs of switches in the load on a
// port, as OpenSM's port_profile_switch_nodes does.
func WithSwitchLoad() Option { return func(s *settings) { s.switchLoad = true } }

// WithSwitchPaths makes [Tables.Check] and [NewPlan] check the paths from and to
// switches too. Most routings leave credit loops or gaps among those, which carry
// only management traffic.
func WithSwitchPaths() Option { return func(s *settings) { s.switchPaths = true } }

// WithLanes makes [Tables.Check] and [NewPlan] judge credit loops for each VL, as
// a routing such as LASH needs. See [LoadSLs] and [LoadVLs]. If either is nil, it
// does nothing.
func WithLanes(sls SLs, vls VLs) Option {
	return func(s *settings) {
		if sls != nil && vls != nil {
			s.sl, s.vl = sls, vls
		}
	}
}

// WithForce makes [Plan.Apply] carry out a plan that is unsafe, and go on
// without the switches that fail.
func WithForce() Option { return func(s *settings) { s.force = true } }
