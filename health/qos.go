package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/smp"
)

// usedSLs returns the SLs that the policy and the partitions give out, or 0 without those files.
func (f *Facts) usedSLs() qos.SLSet {
	if f.PolicySLs != 0 || f.Partitions == nil {
		return f.PolicySLs
	}
	return qos.UsedSLs(nil, f.Partitions)
}

// needsQoSTables reports whether the files use an SL that the sample of paths may not show.
func (f *Facts) needsQoSTables() bool { return f.usedSLs()&^qos.SLs(0) != 0 }

// serviceLevels finds the SLs that do not get through, and the paths that the SA refuses.
func serviceLevels(f *Facts) (found []Finding, err error) {
	for _, use := range f.QoS.Lanes(f.usedSLs()) {
		if use.Fault != "" {
			found = append(found, laneFinding(use.Lane, use.Ports))
		}
	}
	refused := slices.DeleteFunc(slices.Clone(f.PathSamples), func(s PathSample) bool { return !s.Refused })
	// Where a plain query has no path, one for a service adds nothing.
	plain := slices.DeleteFunc(slices.Clone(refused), func(s PathSample) bool { return s.ServiceID != 0 })
	refused = slices.DeleteFunc(refused, func(s PathSample) bool {
		return s.ServiceID != 0 && slices.ContainsFunc(plain, func(p PathSample) bool {
			return p.From == s.From && p.To == s.To && p.PKey == s.PKey
		})
	})
	for _, same := range lists.Group(refused, PathSample.query) {
		found = append(found, f.refusedPaths(same))
	}
	return append(found, f.policyNotInForce()...), f.qosGap()
}

// policyNotInForce finds that the SA gives other SLs than the policy does.
func (f *Facts) policyNotInForce() []Finding {
	differing := slices.DeleteFunc(slices.Clone(f.PathSamples), func(s PathSample) bool {
		return s.Refused || s.PolicySL == nil || *s.PolicySL == s.SL
	})
	if len(differing) == 0 {
		return nil
	}
	first := differing[0]
	return []Finding{{
		Severity: Warning,
		Message: fmt.Sprintf("the policy is not in force: it gives SL %d to the path%s from %v to %v, but the SA gives SL %d",
			*first.PolicySL, first.query(), first.From, first.To, first.SL),
		Advice: "make sure that OpenSM runs with qos TRUE and this qos_policy_file, " +
			"and that its routing engine does not pick SLs",
		Figures: Figures{"differing_paths": float64(len(differing)), "total_paths": float64(len(f.PathSamples))},
	}}
}

// query describes what a sample has asked for besides its two ends.
func (s PathSample) query() (text string) {
	for _, service := range services {
		if service.id == s.ServiceID {
			text = fmt.Sprintf(" for %s (service ID %#x)", service.name, s.ServiceID)
		}
	}
	if s.PKey != 0 {
		text += fmt.Sprintf(" in partition %v", s.PKey)
	}
	return text
}

func (f *Facts) refusedPaths(refused []PathSample) Finding {
	first, asked := refused[0], 0
	for _, s := range f.PathSamples {
		if s.query() == first.query() {
			asked++
		}
	}
	flags := ""
	if first.ServiceID != 0 {
		flags = fmt.Sprintf(" --service-id %#x", first.ServiceID)
	}
	if first.PKey != 0 {
		flags += fmt.Sprint(" --pkey ", first.PKey)
	}
	return Finding{
		Severity: Error, Port: first.To, Others: lists.Map(refused[1:], func(s PathSample) *smp.Port { return s.To }),
		Message: fmt.Sprintf("the SA gives no path%s from %v to this port, though they share a partition and a route; "+
			"it refused %d in a sample of %d", first.query(), first.From, len(refused), asked),
		Advice: fmt.Sprintf("its SL is probably dropped on the way: run ibkit why %d %d%s",
			first.From.LID(), first.To.LID(), flags),
		Figures: Figures{"refused_paths": float64(len(refused)), "total_paths": float64(asked)},
	}
}

// qosGap says what the check has not seen. It is never nil, since only a sample of the
// paths is asked for.
func (f *Facts) qosGap() error {
	var tables error
	if f.needsQoSTables() {
		tables = f.Gaps[TopicQoS]
		if f.QoS == nil {
			tables = cmp.Or(tables, errors.New("the QoS tables are not known"))
		}
	}
	switch samples := f.Gaps[TopicPathSamples]; {
	case len(f.PathSamples) == 0 && (f.QoS == nil || f.usedSLs() == 0):
		return errors.New(oneLine(cmp.Or(tables, samples, errors.New("no path was asked for"))))
	case tables != nil || samples != nil:
		return incomplete(cmp.Or(tables, samples))
	}
	return incomplete(fmt.Errorf("the SA was asked for a sample of %d paths", len(f.PathSamples)))
}
