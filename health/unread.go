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

// unread returns the topics that the report's checks need and that could not be read. A
// node with an accepted fault does not count, and neither do facts that a file does not
// hold.
func (r *Report) unread() (topics []Topic) {
	f := r.facts
	if f == nil || f.Subnet == nil || !slices.ContainsFunc(r.Checks, func(o Outcome) bool { return o.Ran }) {
		return []Topic{TopicSubnet}
	}
	atFault := r.acceptedSilent()
	counts := func(failure *smp.NodeError) bool {
		return !atFault[failure.Node] && !errors.Is(failure, errors.ErrUnsupported)
	}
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
	if f.Earlier != nil && f.checkEarlier() != nil {
		topics = append(topics, TopicEarlier)
	}
	for _, o := range r.Checks {
		// If the user gave a file to compare with, the check that uses it must run.
		wanted := o.Kind == Cabling && f.Plan != nil || o.Kind == Partition && f.Partitions != nil ||
			o.Kind == QoS && f.PolicySLs != 0
		if !o.Ran && (wanted || slices.Contains(r.required, o.Kind)) {
			topics = append(topics, Topic(o.Kind))
		}
	}
	return topics
}

// acceptedSilent returns the nodes that cannot be read because of an accepted fault.
func (r *Report) acceptedSilent() map[*smp.Node]bool {
	silencing := []Kind{Unanswered, InactiveLink, DuplicateGUID, DuplicateLID, Unreachable, Partition}
	nodes := map[*smp.Node]bool{}
	for _, f := range r.Findings {
		if f.Accepted == Note || !slices.Contains(silencing, f.Kind) {
			continue
		}
		nodes[f.Node] = true
		for _, p := range f.ports() {
			if nodes[p.Node] = true; p.Peer != nil {
				nodes[p.Peer.Node] = true
			}
		}
	}
	return nodes
}

// isCutOff reports whether discovery got no further than our own adapter.
func (f *Facts) isCutOff() bool {
	origin := f.Subnet.Origin
	return origin != nil && origin.Node.Type != smp.Switch && origin.Peer == nil
}
