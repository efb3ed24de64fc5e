package health

import (
	"errors"
	"slices"

	"github.com/ibkit/ibkit/smp"
)

// errExcused marks a gap that is nobody's failure: the fabric does not offer those
// facts, or offers them only for a key that we were not given.
var errExcused = errors.New("the fabric does not offer this")

type excusedError struct{ error }

func (e excusedError) Unwrap() []error { return []error{e.error, errExcused} }

// excuse labels a gap as one that does not keep a report from being OK.
func excuse(gap error) error {
	if gap == nil {
		return nil
	}
	return excusedError{gap}
}

// unread returns the topics that the report's checks need and that could not be read.
// A node that is known to be at fault does not count, nor what a file does not hold.
func (r *Report) unread(atFault map[*smp.Node]bool) (topics []Topic) {
	f := r.facts
	if f == nil || f.Subnet == nil || !slices.ContainsFunc(r.Checks, func(o Outcome) bool { return o.Ran }) {
		return []Topic{TopicSubnet}
	}
	counts := func(hole *smp.NodeError) bool { return !atFault[hole.Node] && !errors.Is(hole, errors.ErrUnsupported) }
	fails := func(gap error) bool {
		if partial, ok := errors.AsType[*smp.PartialError](gap); ok && partial.Err == nil && !errors.Is(gap, errExcused) {
			return slices.ContainsFunc(partial.Nodes, counts)
		}
		return gap != nil && !errors.Is(gap, errExcused)
	}
	if f.isLive() {
		if fails(f.Gaps[TopicSubnet]) || slices.ContainsFunc(f.Holes, counts) || f.isCutOff() {
			topics = append(topics, TopicSubnet)
		}
		for _, topic := range r.needs {
			if fails(f.Gaps[topic]) && !slices.Contains(topics, topic) {
				topics = append(topics, topic)
			}
		}
	}
	// Whoever gives a file to compare with wants to know.
	for _, o := range r.Checks {
		switch {
		case o.Ran:
		case o.Kind == Cabling && f.Plan != nil:
			topics = append(topics, TopicPlan)
		case o.Kind == Partition && f.Partitions != nil && !slices.Contains(topics, TopicPKeys):
			topics = append(topics, TopicPKeys)
		}
	}
	return topics
}

// isCutOff reports whether discovery got no further than our own adapter.
func (f *Facts) isCutOff() bool {
	origin := f.Subnet.Origin
	return origin != nil && origin.Node.Type != smp.Switch && origin.Peer == nil
}
