package qos

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
)

// String returns the verdict, the findings with their advice, and the path that was
// asked for or else a table of the traffic.
func (f *Forecast) String() string {
	var text strings.Builder
	c := cmp.Or(f.checker, new(checker))
	counts := map[Severity]int{}
	for _, finding := range f.Findings {
		counts[finding.Severity]++
	}
	verdict := "OpenSM accepts the policy"
	if f.Discarded {
		verdict = "OpenSM DISCARDS the policy, and the one that it had before"
	}
	fmt.Fprintf(&text, "%s: %s, %s.\n\n", verdict, counted(counts[Error], "error"), counted(counts[Warning], "warning"))
	for _, finding := range f.Findings {
		fmt.Fprintf(&text, "%v\n    %s\n", finding, finding.Advice)
	}
	if len(f.Findings) > 0 {
		text.WriteByte('\n')
	}
	if f.Discarded && c.inForce {
		text.WriteString("Once the file is saved properly:\n")
	} else if f.Discarded {
		text.WriteString("With no policy:\n")
	}
	switch q := c.query; {
	case q == nil:
		printTraffic(&text, f.Traffic)
	case f.Path != nil && f.Path.Line != 0:
		fmt.Fprintf(&text, "%v to %v: %v (line %d)\n", q.Source, q.Destination, f.Path, f.Path.Line)
	case f.Path != nil:
		fmt.Fprintf(&text, "%v to %v: %v\n", q.Source, q.Destination, f.Path)
	case c.refused:
		fmt.Fprintf(&text, "%v to %v: no path\n", q.Source, q.Destination)
	default:
		fmt.Fprintf(&text, "%v to %v: not known\n", q.Source, q.Destination)
	}
	return text.String()
}

func printTraffic(text *strings.Builder, traffic []Traffic) {
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "LINE\tSERVICE\tSL\tVL\tSHARE\tLEVEL")
	for _, t := range traffic {
		line, sl := "-", "?"
		if t.Line != 0 {
			line = fmt.Sprint(t.Line)
		}
		if t.SL != nil {
			sl = fmt.Sprint(uint8(*t.SL))
		}
		vls := lists.Map(t.Lanes, func(use LaneUse) ibmad.VL { return use.VL })
		slices.Sort(vls)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
			line, t.Service, sl, cmp.Or(ranges(slices.Compact(vls)), "?"), t.shares(), t.level())
	}
	_ = table.Flush() // a strings.Builder does not fail
}

// shares returns a form such as "25%", "8.3% to 25%" or "dropped".
func (t Traffic) shares() string {
	lanes := slices.DeleteFunc(slices.Clone(t.Lanes), func(use LaneUse) bool { return !use.hasShare() })
	if len(lanes) == 0 {
		return "?"
	}
	least, most := percent(lanes[0].Share), percent(lanes[len(lanes)-1].Share)
	if fault := lanes[0].Fault; fault != "" {
		return string(fault)
	} else if least == most {
		return least
	}
	return least + " to " + most
}

// level returns a form such as "Bulk, MTU 2048, 40 Gb/s".
func (t Traffic) level() string {
	text := cmp.Or(t.Level, "-")
	if t.MTU != 0 {
		text += fmt.Sprintf(", MTU %v", t.MTU)
	}
	if t.Rate != 0 {
		text += fmt.Sprintf(", %v Gb/s", t.Rate)
	}
	return text
}
