package qos

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// String returns the plan as an operator reads it: each group of ports with its
// tables and each VL's share of the link, then the warnings, the hazards and a
// verdict. Its length depends on the kinds of port, not on their number.
func (p *Plan) String() string {
	var text strings.Builder
	shown, ports := map[*Tables]bool{}, 0
	type key struct {
		parts Parts
		to    *Tables
	}
	for _, same := range lists.Group(p.Groups, func(g Group) key { return key{g.Parts, g.To} }) {
		// A later section with the same tables needs only its differences.
		section(same).describe(&text, !shown[same[0].To])
		shown[same[0].To] = true
	}
	for _, g := range p.Groups {
		ports += len(g.Ports)
	}
	printFindings(&text, "Warnings", p.Warnings)
	printFindings(&text, "Unsafe", p.Hazards)
	if len(p.Unread) > 0 {
		fmt.Fprintf(&text, "Not read, and left as they are: %s\n  %s\n\n", countClasses(p.Unread), namePorts(p.Unread))
	}
	switch {
	case len(p.Changes) == 0 && len(p.Hazards) > 0:
		fmt.Fprintf(&text, "Nothing to change on %s, but their tables are UNSAFE with %s in use.\n",
			counted(ports, "port"), p.InUse.named())
	case len(p.Changes) == 0:
		fmt.Fprintf(&text, "Nothing to change on %s.\n", counted(ports, "port"))
	case p.undo && len(p.Hazards) > 0:
		fmt.Fprintf(&text, "%d of %s to put back. UNSAFE.\n", len(p.Changes), counted(ports, "port"))
	case p.undo:
		fmt.Fprintf(&text, "%d of %s to put back.\n", len(p.Changes), counted(ports, "port"))
	case len(p.Hazards) > 0:
		fmt.Fprintf(&text, "%d of %s to change. UNSAFE with %s in use.\n", len(p.Changes), counted(ports, "port"),
			p.InUse.named())
	default:
		fmt.Fprintf(&text, "%d of %s to change. Safe with %s in use.\n", len(p.Changes), counted(ports, "port"),
			p.InUse.named())
	}
	return text.String()
}

func printFindings(text *strings.Builder, title string, list []Finding) {
	const most = 20
	if len(list) == 0 {
		return
	}
	fmt.Fprintf(text, "%s:\n", title)
	for _, f := range list[:min(most, len(list))] {
		fmt.Fprintf(text, "  - %s: %s\n", f.Kind, f.Text)
		if len(f.Ports) > 0 {
			fmt.Fprintf(text, "      on %s\n", f.ports())
		}
		if len(f.Sources) > 0 {
			fmt.Fprintf(text, "      from %s\n", f.sources())
		}
	}
	if len(list) > most {
		fmt.Fprintf(text, "  - %s\n", words.AndMore(len(list)-most))
	}
	text.WriteByte('\n')
}

// section is the groups, of different classes, that get the same change.
type section []Group

func (s section) describe(text *strings.Builder, whole bool) {
	parts, tables, ports, hasLink := s[0].Parts, s[0].To, 0, false
	for _, g := range s {
		ports += len(g.Ports)
		hasLink = hasLink || g.Class != Port0
	}
	verdict := "no change"
	if parts != 0 {
		verdict = "change " + parts.String()
	}
	fmt.Fprintf(text, "%s with %s: %s\n", counted(ports, "port"), counted(tables.VLs.VLs(), "VL"), verdict)
	for _, g := range s {
		fmt.Fprintf(text, "  %s: %s\n", counted(len(g.Ports), classes[g.Class].noun), namePorts(g.Ports))
	}
	for _, part := range allParts {
		switch to := tables.show(s[0].Class, part); {
		case part == HighLimit && parts.Has(part):
			fmt.Fprintf(text, "    %-12s%s -> %s\n", part, s.today(part), to)
		case parts.Has(part):
			fmt.Fprintf(text, "    %-12s%s\n    %11s %s\n", part, s.today(part), "->", to)
		case whole && to != "":
			fmt.Fprintf(text, "    %-12s%s\n", part, to)
		}
	}
	if whole && hasLink && tables.arbitrates() && tables.VLs != smp.VLs1 {
		tables.printShares(text)
	}
	text.WriteByte('\n')
}

// today returns what the section's ports have now for one part.
func (s section) today(part Parts) (value string) {
	values := map[string]bool{}
	for _, g := range s {
		for _, t := range g.From {
			value = t.show(g.Class, part)
			values[value] = true
		}
	}
	if len(values) != 1 {
		return fmt.Sprintf("(%d different values)", len(values))
	}
	return value
}

// show returns one part as text, or "" if the port does not have it.
func (t *Tables) show(class Class, part Parts) string {
	switch {
	case part == HighLimit && (t.arbitrates() || t.HighLimit != 0):
		return fmt.Sprint(t.HighLimit)
	case part == HighTable && len(t.High) > 0:
		return t.High.String()
	case part == LowTable && len(t.Low) > 0:
		return t.Low.String()
	case part != SL2VL || len(t.SL2VL) == 0:
		return ""
	case len(t.SL2VL) == 1:
		return t.SL2VL[0].String()
	case class == Port0 && len(compact(t.SL2VL[1:])) == 1:
		return fmt.Sprintf("%v (to itself: %v)", t.SL2VL[1], t.SL2VL[0])
	}
	return "(differs by input port)"
}

// printShares writes a column for each VL that has an SL.
func (t *Tables) printShares(text *strings.Builder) {
	vls, sls, shares := "    VL", "    SLs", "    share     "
	for vl, share := range t.Shares() {
		if on := t.on(ibmad.VL(vl)); on != 0 || share > 0 {
			vls += fmt.Sprintf("\t%d", vl)
			sls += "\t" + cmp.Or(on.String(), "?")
			shares += "\t" + percent(share)
		}
	}
	if dropped := t.on(ibmad.VL15); dropped != 0 {
		vls, sls, shares = vls+"\t15", sls+"\t"+dropped.String(), shares+"\tdropped"
	}
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\n%s\n%s  (saturated, MTU %d)\n", vls, sls, shares, t.packetSize())
	_ = table.Flush() // a strings.Builder does not fail
}

// percent never rounds to 0% or 100%, since those mean that a VL starves.
func percent(share float64) string {
	switch {
	case share == 0:
		return "0%"
	case share < 0.001:
		return "<0.1%"
	case 0.999 < share && share < 1-1e-9:
		return ">99.9%"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
}

// namePorts names the ports of the first few nodes, and counts the other nodes.
func namePorts(ports []*smp.Port) string {
	const most = 3
	nodes := lists.Group(ports, func(p *smp.Port) *smp.Node { return p.Node })
	items := lists.Map(nodes[:min(most, len(nodes))], func(own []*smp.Port) string {
		numbers := lists.Map(own, func(p *smp.Port) ibmad.PortNum { return p.Num })
		slices.Sort(numbers)
		return fmt.Sprintf("%s[%s]", own[0].Node.Name(), ranges(numbers))
	})
	if more := len(nodes) - most; more > 0 {
		items = append(items, counted(more, "more node"))
	}
	return listed(items)
}

// String returns how many ports took each part, and names those that did not.
func (r Report) String() string {
	text := "Written: " + cmp.Or(countParts(r.Written), "nothing") + ".\n"
	if len(r.NotWritten) == 0 {
		return text
	}
	ports := lists.Map(r.NotWritten, func(c Change) *smp.Port { return c.Port })
	return fmt.Sprintf("%sNot written: %s.\n  %s\n", text, countParts(r.NotWritten), namePorts(ports))
}

func countParts(changes []Change) string {
	var items []string
	for _, part := range allParts {
		n := 0
		for _, c := range changes {
			if c.Parts.Has(part) {
				n++
			}
		}
		if n > 0 {
			items = append(items, fmt.Sprintf("%v on %s", part, counted(n, "port")))
		}
	}
	return strings.Join(items, ", ")
}
