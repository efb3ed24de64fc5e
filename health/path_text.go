package health

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/smp"
)

// failedSteps has the words for each kind of finding that can keep two ports from talking.
var failedSteps = map[Kind]string{
	InactiveLink:   "a link is not active",
	DownLink:       "the route uses a link that is down",
	Unanswered:     "a node does not answer",
	Unreachable:    "the route breaks",
	ForwardingLoop: "the route goes round in a loop",
	DuplicateGUID:  "two nodes have one GUID",
	DuplicateLID:   "two ports have one LID",
	Partition:      "the partitions keep them apart",
	QoS:            "their SL does not get through",
}

// Verdict returns one line that says whether the ends reach each other.
func (r *PathReport) Verdict() string {
	if len(r.Pairs) == 0 {
		return "No path was checked."
	}
	p, blocked := r.worst(), 0
	for _, pair := range r.Pairs {
		if pair.Blocker != nil {
			blocked++
		}
	}
	from, to := p.From.String(), p.To.String()
	if blocked == 0 && len(r.Pairs) > 1 {
		from, to = r.hostOf(func(p *Pair) End { return p.From }), r.hostOf(func(p *Pair) End { return p.To })
		to += fmt.Sprintf(" on all %d pairs of ports", len(r.Pairs))
	}
	switch {
	case blocked > 0:
		verdict := fmt.Sprintf("%s cannot reach %s: %s (%s).", from, to, failedSteps[p.Blocker.Kind], p.Blocker.Where())
		if len(r.Pairs) > 1 {
			verdict += fmt.Sprintf(" Of %d pairs of ports, %d cannot talk.", len(r.Pairs), blocked)
		}
		return verdict
	case len(r.Unread) > 0:
		return fmt.Sprintf("%s has a route to %s, but not everything could be checked.", from, to)
	case r.Faulty():
		return fmt.Sprintf("%s reaches %s, but there are faults on the way.", from, to)
	}
	return fmt.Sprintf("%s reaches %s, and nothing is wrong on the way.", from, to)
}

// hostOf names one side of all pairs.
func (r *PathReport) hostOf(side func(*Pair) End) string {
	first := side(r.Pairs[0])
	if slices.ContainsFunc(r.Pairs, func(p *Pair) bool { return side(p) != first }) {
		return first.Port.Node.ShortName()
	}
	return first.String()
}

// worst returns the first pair that cannot talk, or else the first with a fault, or else the first.
func (r *PathReport) worst() *Pair {
	rank := func(p *Pair) int {
		switch {
		case p.Blocker != nil:
			return 2
		case slices.ContainsFunc(slices.Concat(p.Hops, p.HopsBack), r.isFaulty):
			return 1
		}
		return 0
	}
	return slices.MaxFunc(r.Pairs, func(a, b *Pair) int { return rank(a) - rank(b) })
}

func (r *PathReport) isFaulty(hop Hop) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity > Note && f.isAt(hop) })
}

// String returns the verdict, the findings, and each path as a table with its bad hops marked.
// Of several pairs, a sound one gets one line.
func (r *PathReport) String() string {
	var text strings.Builder
	text.WriteString(r.Verdict() + "\n")
	if details := r.details(); details != "" {
		text.WriteString("\n" + strings.TrimRight(details, "\n") + "\n")
	}
	adaptive := false
	for _, p := range r.Pairs {
		hops := slices.Concat(p.Hops, p.HopsBack)
		adaptive = adaptive || slices.ContainsFunc(hops, func(h Hop) bool { return h.Adaptive })
		if p != r.worst() && p.Blocker == nil && !slices.ContainsFunc(hops, r.isFaulty) {
			fmt.Fprintf(&text, "\n%s, over %d links\n", heading(p.From, p.To, p.Path), max(len(p.Hops)-1, 0))
			continue
		}
		r.writeHops(&text, heading(p.From, p.To, p.Path), p.Hops)
		r.writeHops(&text, heading(p.To, p.From, p.PathBack), p.HopsBack)
	}
	if adaptive {
		text.WriteString("\nA switch that routes adaptively may send packets by other ports too. Those were not checked.\n")
	}
	return text.String()
}

func heading(from, to End, path *qos.Path) string {
	if path == nil {
		return fmt.Sprintf("%v to %v", from, to)
	}
	return fmt.Sprintf("%v to %v: %v", from, to, path)
}

func (r *PathReport) writeHops(text *strings.Builder, heading string, hops []Hop) {
	if len(hops) == 0 {
		fmt.Fprintf(text, "\n%s: not traced\n", heading)
		return
	}
	var rows [][]string
	for _, hop := range hops {
		row := []string{"", hop.Node().String(), hop.endPort().LID().String(), "", "", "", "", ""}
		if r.isFaulty(hop) {
			row[0] = "->"
		}
		if hop.In != nil && hop.In.Num != 0 {
			row[3] = hop.In.Label()
		}
		if hop.Out != nil {
			row[4], row[5] = hop.Out.Label(), linkText(hop.Out)
		}
		if hop.Lane != nil {
			row[6] = hop.Lane.String()
		}
		if hop.Adaptive {
			row[7] = "adaptive"
		}
		rows = append(rows, row)
	}
	fmt.Fprintf(text, "\n%s\n%s", heading, table([]string{"  ", "node", "LID", "in", "out", "link", "lane", ""}, rows))
}

// linkText returns a link's width and speed, or its state if it carries no data.
func linkText(p *smp.Port) string {
	if p.Info.State != smp.StateActive {
		return p.Info.State.String()
	}
	return p.Link().String()
}

// table lines up some rows under their header.
func table(header []string, rows [][]string) string {
	var aligned, text strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // a strings.Builder does not fail
	for line := range strings.Lines(aligned.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return text.String()
}

func (h Hop) endPort() *smp.Port { return cmp.Or(h.In, h.Out).EndPort() }

// pairJSON and hopJSON are the JSON forms of a [Pair] and a [Hop].
type (
	pairJSON struct {
		From     *smp.Port `json:"from"`
		To       *smp.Port `json:"to"`
		Blocked  bool      `json:"blocked"`
		Path     *qos.Path `json:"path"`
		PathBack *qos.Path `json:"path_back"`
		Hops     []hopJSON `json:"hops"`
		HopsBack []hopJSON `json:"hops_back"`
	}
	hopJSON struct {
		GUID     ibmad.GUID    `json:"guid"`
		Node     string        `json:"node"`
		LID      ibmad.LID     `json:"lid"`
		In       ibmad.PortNum `json:"in_port,omitzero"`
		Out      ibmad.PortNum `json:"out_port,omitzero"`
		Link     string        `json:"link,omitempty"`
		Gbps     float64       `json:"gbps,omitzero"`
		Lane     *qos.Lane     `json:"lane,omitempty"`
		Adaptive bool          `json:"adaptive,omitzero"`
		Faulty   bool          `json:"faulty,omitzero"`
	}
)

// MarshalJSON returns the verdict, the members of the [Report], and the path, hops and
// hops_back of the worst pair. If there are several pairs, pairs has each.
func (r *PathReport) MarshalJSON() ([]byte, error) {
	out := struct {
		Verdict string `json:"verdict"`
		*Report
		pairJSON
		Pairs []pairJSON `json:"pairs,omitempty"`
	}{Verdict: r.Verdict(), Report: r.Report}
	if len(r.Pairs) > 0 {
		out.pairJSON = r.jsonOf(r.worst())
	}
	if len(r.Pairs) > 1 {
		out.Pairs = lists.Map(r.Pairs, r.jsonOf)
	}
	return json.Marshal(out)
}

func (r *PathReport) jsonOf(p *Pair) pairJSON {
	convert := func(hops []Hop) []hopJSON {
		all := []hopJSON{}
		for _, h := range hops {
			j := hopJSON{
				GUID: h.Node().GUID, Node: h.Node().Name(), LID: h.endPort().LID(), In: h.inPort(),
				Lane: h.Lane, Adaptive: h.Adaptive, Faulty: r.isFaulty(h),
			}
			if h.Out != nil {
				j.Out, j.Link, j.Gbps = h.Out.Num, linkText(h.Out), h.Out.Link().Gbps()
			}
			all = append(all, j)
		}
		return all
	}
	return pairJSON{p.From.Port, p.To.Port, p.Blocker != nil, p.Path, p.PathBack, convert(p.Hops), convert(p.HopsBack)}
}
