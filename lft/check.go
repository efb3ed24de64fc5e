package lft

import (
	"cmp"
	"errors"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/check"
	"github.com/ibkit/ibkit/smp"
)

// CheckOption changes which paths [Tables.Check] and [NewPlan] judge, and how.
type CheckOption func(*checkSettings)

type checkSettings struct {
	switchPaths bool
	sl          SLs
	vl          VLs
	multicast   *multicastCheck
	alsoLIDs    []ibmad.LID // of ports that the subnet lacks
}

// WithSwitchPaths checks the paths from and to switches and aggregation nodes too. Most routings leave
// credit loops or gaps among those, which carry only management traffic.
func WithSwitchPaths() CheckOption { return func(s *checkSettings) { s.switchPaths = true } }

// WithLanes judges credit loops for each VL, as a routing such as LASH needs. See
// [LoadSLs] and [LoadVLs]. The check fails if only one of the two is nil.
func WithLanes(sls SLs, vls VLs) CheckOption {
	return func(s *checkSettings) { s.sl, s.vl = sls, vls }
}

func (s checkSettings) validate() error {
	if (s.sl == nil) != (s.vl == nil) {
		return errors.New("to judge each VL, a check needs both the SLs and the SL2VL tables")
	}
	return s.multicast.validate()
}

// Check follows the path from each port of a host or router to each LID of the
// others. A switch without a table drops everything. Without [WithLanes], credit
// loops are judged as if all traffic shared one VL. The check knows nothing of
// adaptive routing, and looks at multicast only with [WithMulticast].
//
// Aggregation nodes count as switches, not as hosts. But a broken path between one
// and the subnet manager, or [smp.Subnet.Origin] if none is known, is a fault.
//
// If it had to leave out ports that have no LID or share one, or paths whose SL
// or VL is not known, the result comes with a [*smp.PartialError]. With any
// other error the result is nil.
func (t *Tables) Check(options ...CheckOption) (*Result, error) {
	s := settingsOf(options)
	if err := cmp.Or(s.validate(), t.g.Routable()); err != nil {
		return nil, err
	}
	result, unknown := t.check(s)
	return result, smp.Partial("check", slices.Concat(t.g.Unfit, unknown))
}

func (t *Tables) check(s checkSettings) (*Result, []*smp.NodeError) {
	options := check.Options{SwitchPaths: s.switchPaths, AlsoLIDs: s.alsoLIDs, SLs: s.sl, VLs: s.vl}
	found := check.Run(t.g, t.flat(), options)
	r := &Result{
		Paths: found.Paths, Unreachable: found.Unreachable, Looping: found.Looping, Longer: found.Longer,
		Lengths: found.Lengths, Detour: (*Pair)(found.Detour), Faults: convert(found.Losses, t.faultOf),
		Loads:       make([]LinkLoad, 0, len(found.Loads)),
		Diversity:   convert(found.Diversity, func(d check.Diversity) Diversity { return Diversity(d) }),
		CreditLoops: creditLoopsOf(found.Waits.Loops()),
	}
	for _, v := range t.g.Switches {
		for p := range v.Node.Ports() {
			if load := found.Loads[v.First+int32(p.Num)]; p.Peer != nil {
				r.Loads = append(r.Loads, LinkLoad{p, int64(load.Paths), int(load.LIDs)})
			}
		}
	}
	if !s.switchPaths {
		t.checkAggregation(r)
	}
	if s.multicast == nil {
		return r, found.Unknown
	}
	var unknown []*smp.NodeError
	r.Multicast, unknown = s.multicast.run(t.g, s, found.Waits)
	return r, append(found.Unknown, unknown...)
}

func creditLoopsOf(loops [][]check.Channel) []CreditLoop {
	return convert(loops, func(loop []check.Channel) CreditLoop {
		return convert(loop, func(c check.Channel) Channel { return Channel(c) })
	})
}

// checkAggregation adds the faults on the paths between each aggregation node and
// its subnet manager. Where the subnet names none, its origin stands in.
func (t *Tables) checkAggregation(r *Result) {
	if len(t.g.Aggregation) == 0 {
		return
	}
	standIn := t.g.Subnet.Origin
	for _, e := range t.g.EndPorts() {
		if e.Port.Info.Capabilities&smp.CapIsSM != 0 {
			standIn = e.Port
			break
		}
	}
	for _, e := range t.g.Aggregation {
		manager := cmp.Or(t.g.Subnet.PortByLID(e.Port.Info.SMLID), standIn)
		if manager == nil || t.g.Subnet.PortByLID(manager.LID()) == nil {
			continue
		}
		for _, pair := range [...][2]*smp.Port{{manager.EndPort(), e.Port}, {e.Port, manager}} {
			_, fault := t.trace(pair[0], pair[1].LID())
			if fault == nil {
				continue
			}
			fault.Paths, r.Paths, r.Unreachable = 1, r.Paths+1, r.Unreachable+1
			if fault.Kind == ForwardingLoop {
				r.Looping++
			}
			if len(r.Faults) < MaxFaults {
				r.Faults = append(r.Faults, fault)
			}
		}
	}
	slices.SortStableFunc(r.Faults, func(a, b *Fault) int { return cmp.Compare(a.LID, b.LID) })
}

func (t *Tables) faultOf(loss check.Loss) *Fault {
	if at := loss.DroppedAt; at != nil {
		return &Fault{Kind: DroppedSL, Pair: Pair(loss.Pair), Node: at.Node, Port: at.Num, Paths: loss.Paths}
	}
	_, fault := t.trace(loss.Source, loss.LID)
	fault.Paths = loss.Paths
	return fault
}
