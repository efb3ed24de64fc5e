package health

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// Check looks for one kind of trouble.
type Check struct {
	Kind Kind
	// Needs has the topics without which the check cannot run.
	Needs []Topic
	// Run returns what it found, and may leave out each finding's Kind. An error that
	// is no [*smp.PartialError] says why it could not run. It must not change the facts.
	Run func(*Facts) ([]Finding, error)
}

// Checks returns the built-in checks. Add to them, or leave some out, for [Judge].
func Checks() []Check {
	needs := func(topics ...Topic) []Topic { return topics }
	return lists.Map([]Check{
		{Unanswered, needs(TopicSubnet), unanswered},
		{DuplicateGUID, nil, duplicateGUIDs},
		{DuplicateLID, nil, duplicateLIDs},
		{DuplicateName, nil, duplicateNames},
		{SubnetManager, needs(TopicManagers), managers},
		{InactiveLink, nil, inactiveLinks},
		{SlowLink, nil, slowLinks},
		{MissingLink, nil, missingLinks},
		{MissingAdapter, nil, missingAdapters},
		{Rail, nil, rails},
		{Unreachable, needs(TopicTables), unreachable},
		{ForwardingLoop, needs(TopicTables), forwardingLoops},
		{CreditLoop, needs(TopicTables, TopicCreditLoops), creditLoops},
		{Balance, needs(TopicTables), balance},
		{Multicast, needs(TopicMulticast), multicast},
		{Partition, needs(TopicPKeys), partitions},
		{Cabling, nil, cabling},
		{DownLink, nil, downLinks},
		{BitErrors, needs(TopicDevices), bitErrors},
		{Light, needs(TopicDevices), light},
		{Counter, needs(TopicCounters), counters},
		{Temperature, needs(TopicDevices), temperatures},
		{Fan, needs(TopicDevices), fans},
		{Firmware, needs(TopicDevices), firmware},
		{QoS, needs(TopicTables, TopicPathSamples), serviceLevels},
	}, withChanges)
}

// Outcome says whether a [Check] ran.
type Outcome struct {
	Kind Kind `json:"name"`
	Ran  bool `json:"ran"`
	// Reason says why it did not run or, if it did, what it could not see.
	Reason string `json:"reason,omitempty"`
}

// Report is what [Judge] made of some facts. It prints for a terminal, marshals as
// JSON, and has [Report.WriteHTML].
type Report struct {
	Checks   []Outcome `json:"checks"`
	Findings []Finding `json:"findings"` // the worst first
	// Gone has the accepted findings that are no longer there: see [Report.Accept].
	Gone []AcceptedFinding `json:"gone,omitempty"`
	// Unread has the topics that a live run failed to read, whole or in part, and the
	// kinds of the checks that had to run and did not. A report with any is not
	// [Report.OK]. What a fabric does not have, such as vendor registers, is not among
	// them. The Checks give the reasons.
	Unread []Topic `json:"unread,omitempty"`

	facts    *Facts
	unjoined []Finding // as the checks gave them, before those of one cause became one
	needs    []Topic   // of all its checks
	required []Kind
}

// Judge runs checks on facts: the given ones, or else all [Checks]. It sends nothing.
func Judge(facts *Facts, checks ...Check) *Report {
	if len(checks) == 0 {
		checks = Checks()
	}
	r := &Report{Findings: []Finding{}, facts: facts}
	for _, check := range checks {
		found, err := check.run(facts)
		outcome := Outcome{Kind: check.Kind, Ran: err == nil || smp.IsPartial(err)}
		if err != nil {
			outcome.Reason = oneLine(err)
		}
		r.Checks, r.needs = append(r.Checks, outcome), append(r.needs, check.Needs...)
		for _, f := range found {
			f.Kind, f.Message, f.Advice = cmp.Or(f.Kind, check.Kind), words.Printable(f.Message), words.Printable(f.Advice)
			if f.Port != nil {
				f.Node = f.Port.Node
			}
			if f.Port != nil && f.Port.Num == 0 {
				f.Port = nil
			}
			if !every(slices.Collect(maps.Values(f.Figures)), isFinite) { // JSON has no such numbers
				f.Figures = maps.Clone(f.Figures)
				maps.DeleteFunc(f.Figures, func(_ string, value float64) bool { return !isFinite(value) })
			}
			r.Findings = append(r.Findings, f)
		}
	}
	slices.SortStableFunc(r.Findings, worstFirst)
	r.unjoined = slices.Clone(r.Findings)
	r.Findings = joinCables(withoutRepeats(r.Findings))
	r.finish()
	return r
}

func worstFirst(a, b Finding) int {
	return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(b.Accepted, a.Accepted))
}

// finish brings the order of the findings, and Unread, up to date.
func (r *Report) finish() {
	slices.SortStableFunc(r.Findings, worstFirst)
	r.Unread = r.unread()
}

// signalKinds are the ways in which a cable's poor signal shows.
var signalKinds = []Kind{BitErrors, Light, Counter}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

var errNoRun = errors.New("the check has no Run")

func (c Check) run(facts *Facts) ([]Finding, error) {
	if facts == nil || facts.Subnet == nil {
		return nil, smp.ErrNoSubnet
	}
	absent, partial := facts.gap(c.Needs...)
	if absent != nil {
		return nil, absent
	}
	if c.Run == nil {
		return nil, errNoRun
	}
	found, err := c.Run(facts)
	return found, cmp.Or(err, partial)
}

// oneLine returns the first cause of an error, and counts the others.
func oneLine(err error) string {
	if partial, ok := errors.AsType[*smp.PartialError](err); ok {
		return firstOf(partial.Unwrap())
	}
	return words.Printable(err.Error())
}

func firstOf(causes []error) string {
	return words.Printable(strings.Join(words.List(causes, 1), ", "))
}

// joinCables makes one finding of those that show one cable in several ways: by its
// poor signal at either end, or by its having no link. The others are merged into the
// worst, which comes first.
func joinCables(findings []Finding) []Finding {
	joined, first := findings[:0], map[*smp.Port]int{}
	for _, f := range findings {
		var ends []*smp.Port
		switch {
		case f.Port == nil:
		case f.Port.Peer == nil && f.Severity > Note &&
			slices.Contains([]Kind{Unreachable, Cabling, DownLink, Counter}, f.Kind):
			ends = f.ports()
		case len(f.Others) == 0 && slices.Contains(signalKinds, f.Kind):
			ends = []*smp.Port{f.Port, cmp.Or(f.Port.Peer, f.Port)}
		}
		i, known := first[f.Port]
		switch {
		case !known || ends == nil:
			for _, end := range ends {
				first[end] = len(joined)
			}
			joined = append(joined, f)
		case joined[i].Port == f.Port:
			joined[i].takeIn(f, "; ")
		case len(joined[i].Others) <= 1: // a switch's many cables would each say the same
			joined[i].takeIn(f, "; at the other end, ")
		}
	}
	return joined
}

// takeIn adds the message of another finding, and its figures. If both have a figure of
// one name, it keeps the greater value.
func (f *Finding) takeIn(other Finding, joint string) {
	f.Message += joint + other.Message
	figures := Figures{}
	maps.Copy(figures, f.Figures)
	for name, value := range other.Figures {
		if own, has := figures[name]; !has || value > own {
			figures[name] = value
		}
	}
	f.Figures = figures
}

// Count returns the number of findings of a severity.
func (r *Report) Count(severity Severity) (n int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Faulty reports whether there is an error or a warning.
func (r *Report) Faulty() bool { return r.Count(Error)+r.Count(Warning) > 0 }

// OK reports whether there is no error and no warning, and nothing is Unread.
func (r *Report) OK() bool { return !r.Faulty() && len(r.Unread) == 0 }
