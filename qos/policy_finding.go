package qos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// What can be wrong with a policy, besides an SL that is [Dropped], [Starved] or
// [Preempted], and QoS that is [Disabled].
const (
	Discarded Kind = "discarded" // OpenSM discards the whole file
	Misread   Kind = "misread"   // OpenSM misunderstands a line, or ignores it
	Unmatched Kind = "unmatched" // a rule, or a member of a group, matches nothing
	NoPath    Kind = "no-path"   // the SA gives some traffic no path
	Unchecked Kind = "unchecked" // a fact is not known, so something was assumed or left out
)

// Severity says how bad a [PolicyFinding] is.
type Severity string

// The severities.
const (
	Note    Severity = "note"    // worth knowing, and no fault
	Warning Severity = "warning" // traffic does not get what the file seems to give it
	Error   Severity = "error"   // the policy is discarded, or traffic is lost
)

// PolicyFinding is one thing that is wrong with a QoS policy, and what to do about it.
type PolicyFinding struct {
	Kind     Kind
	Severity Severity
	File     string    // the policy, the partitions.conf or the opensm.conf, if its name is known
	Line     int       // 0 if the finding is about no one line
	Port     *smp.Port // a port at which the fault shows, or nil

	Message, Advice string
	// Figures has the numbers that the message gives, by names such as "sl".
	Figures map[string]float64
}

// String returns the finding on one line, without the advice.
func (f PolicyFinding) String() string {
	text := string(f.Severity) + ": "
	switch {
	case f.File != "" && f.Line != 0:
		text += fmt.Sprintf("%s:%d: ", f.File, f.Line)
	case f.Line != 0:
		text += fmt.Sprintf("line %d: ", f.Line)
	}
	return text + f.Message
}

// MarshalJSON returns a finding in the form that package health gives its own. Its kind
// is "qos", and the [Kind] is its cause.
func (f PolicyFinding) MarshalJSON() ([]byte, error) {
	out := struct {
		Kind     string             `json:"kind"`
		Cause    Kind               `json:"cause"`
		Severity Severity           `json:"severity"`
		File     string             `json:"file,omitempty"`
		Line     int                `json:"line,omitempty"`
		GUID     ibmad.GUID         `json:"guid,omitzero"`
		Port     ibmad.PortNum      `json:"port,omitzero"`
		Message  string             `json:"message"`
		Advice   string             `json:"advice"`
		Figures  map[string]float64 `json:"figures,omitempty"`
	}{"qos", f.Kind, f.Severity, f.File, f.Line, 0, 0, f.Message, f.Advice, map[string]float64{}}
	maps.Copy(out.Figures, f.Figures)
	if f.Line != 0 {
		out.Figures["line"] = float64(f.Line)
	}
	if f.Port != nil {
		out.GUID, out.Port = f.Port.Node.GUID, f.Port.Num
	}
	return json.Marshal(out)
}

// maxFindings is how many findings of one kind are listed. Further ones are counted.
const maxFindings = 100

// findings collects the findings about one policy.
type findings struct {
	file   string
	list   []PolicyFinding
	counts map[Kind]int
}

// remark is a finding's message and its advice.
type remark struct{ message, advice string }

func says(format string, args ...any) remark { return remark{message: fmt.Sprintf(format, args...)} }

func (r remark) so(format string, args ...any) remark {
	r.advice = fmt.Sprintf(format, args...)
	return r
}

// add returns the finding, for the caller to fill in further.
func (f *findings) add(kind Kind, severity Severity, line int, r remark) *PolicyFinding {
	if f.counts == nil {
		f.counts = map[Kind]int{}
	}
	if f.counts[kind]++; f.counts[kind] > maxFindings {
		return new(PolicyFinding)
	}
	f.list = append(f.list, PolicyFinding{
		Kind: kind, Severity: severity, File: f.file, Line: line, Message: r.message, Advice: r.advice,
	})
	return &f.list[len(f.list)-1]
}

func (f *findings) discard(line int, r remark) {
	r.message = "OpenSM discards the whole file: " + r.message
	f.add(Discarded, Error, line, r)
}

func (f *findings) misread(line int, r remark) { f.add(Misread, Warning, line, r) }

func (f *findings) unmatched(line int, r remark) { f.add(Unmatched, Warning, line, r) }

func (f *findings) clone() findings {
	return findings{f.file, slices.Clone(f.list), maps.Clone(f.counts)}
}

// sorted returns the worst first, and those of one severity by line.
func (f *findings) sorted() []PolicyFinding {
	list := append([]PolicyFinding{}, f.list...)
	rank := func(f PolicyFinding) int { return slices.Index([]Severity{Error, Warning, Note}, f.Severity) }
	slices.SortStableFunc(list, func(a, b PolicyFinding) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	for _, kind := range slices.Sorted(maps.Keys(f.counts)) {
		if more := f.counts[kind] - maxFindings; more > 0 {
			list = append(list, PolicyFinding{
				Kind: kind, Severity: Warning, File: f.file, Figures: map[string]float64{"findings": float64(more)},
				Message: fmt.Sprintf("%s of the kind %q", words.AndMore(more),
					kind), Advice: "Mend those above, and check again.",
			})
		}
	}
	return list
}
