package health

import (
	"fmt"
	"strings"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// String returns the findings for a terminal, the worst first and at most 20 of a kind
// and severity, then the checks that did not see everything, and the [Report.Verdict].
func (r *Report) String() string { return r.details() + r.Verdict() + "\n" }

func (r *Report) details() string {
	const most = 20
	type sort struct {
		kind     Kind
		severity Severity
	}
	var text strings.Builder
	for _, group := range lists.Group(r.Findings, func(f Finding) sort { return sort{f.Kind, f.Severity} }) {
		for i, f := range group[:min(most, len(group))] {
			where := f.Where()
			if f.Remark() != "" {
				where += " (" + f.Remark() + ")"
			}
			fmt.Fprintf(&text, "%-8v %s: %s\n         %s\n", f.Severity, f.Kind, where, f.Message)
			isLastWithAdvice := i+1 == min(most, len(group)) || group[i+1].Advice != f.Advice
			if f.Severity > Note && f.Advice != "" && isLastWithAdvice {
				fmt.Fprintf(&text, "         to do: %s\n", f.Advice)
			}
		}
		if len(group) > most {
			fmt.Fprintf(&text, "%-8v %s: %s\n", group[0].Severity, group[0].Kind, words.AndMore(len(group)-most))
		}
	}
	if len(r.Findings) > 0 {
		text.WriteString("\n")
	}
	text.WriteString(words.Lines("accepted, and gone: ", words.List(r.Gone, most)))
	for _, gap := range r.gaps() {
		fmt.Fprintf(&text, "%s: %s: %s\n", gap.Extent, gap.Checks, gap.Reason)
	}
	return text.String()
}

// gap is the checks that fell short for one reason.
type gap struct{ Extent, Checks, Reason string }

func (r *Report) gaps() (gaps []gap) {
	for _, ran := range [...]bool{false, true} {
		reasonOf := func(o Outcome) Outcome { return Outcome{Ran: o.Ran, Reason: o.Reason} }
		for _, group := range lists.Group(r.Checks, reasonOf) {
			if group[0].Ran != ran || group[0].Reason == "" {
				continue
			}
			names := lists.Map(group, func(o Outcome) string { return string(o.Kind) })
			extent := map[bool]string{false: "not checked", true: "checked in part"}[ran]
			gaps = append(gaps, gap{extent, joined(names), group[0].Reason})
		}
	}
	return gaps
}

// Verdict returns one line that counts the findings, the nodes and the checks that ran,
// and names what is Unread.
func (r *Report) Verdict() string {
	ran := 0
	for _, outcome := range r.Checks {
		if outcome.Ran {
			ran++
		}
	}
	switches, hosts := r.countNodes()
	var unread string
	if len(r.Unread) > 0 {
		unread = " Not fully read: " + joined(r.Unread) + "."
	}
	return fmt.Sprintf("%s, %s and %s on %s and %s; %d of %s ran.%s",
		words.Count(r.Count(Error), "error", "errors"), words.Count(r.Count(Warning), "warning", "warnings"),
		words.Count(r.Count(Note), "note", "notes"),
		words.Count(switches, "switch", "switches"), words.Count(hosts, "adapter", "adapters"), ran,
		words.Count(len(r.Checks), "check", "checks"), unread)
}

func (r *Report) countNodes() (switches, adapters int) {
	for _, n := range r.subnet().Nodes {
		if n.IsHost() {
			adapters++
		} else if n.Type == smp.Switch {
			switches++
		}
	}
	return switches, adapters
}

func (r *Report) subnet() *smp.Subnet {
	if r.facts == nil || r.facts.Subnet == nil {
		return new(smp.Subnet)
	}
	return r.facts.Subnet
}
