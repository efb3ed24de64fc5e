package health

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

const (
	figureMissingCables   = "missing_cables"
	figureMissingSwitches = "missing_switches"
)

// weighed makes a finding a warning if it is likely. Otherwise it stays a note that says so.
func (f Finding) weighed(likely bool) Finding {
	if likely {
		f.Severity = Warning
	} else {
		f.Message += "; but the subnet may be built that way"
		f.Advice = "if the subnet is not built that way, " + f.Advice
	}
	return f
}

func lostPercent(lost, usual int) float64 { return math.Round(100 * float64(lost) / float64(usual)) }

// linkGapFinding returns the finding for all that one switch lacks toward one level.
func linkGapFinding(gaps []smp.LinkGap, wentDown map[*smp.Port]bool) Finding {
	first, cables := gaps[0], 0
	var own, far []*smp.Port
	for _, gap := range gaps {
		cables, own, far = cables+gap.Cables, append(own, gap.FromPorts...), append(far, gap.ToPorts...)
	}
	what := "cables within its level"
	if first.Toward > first.Level {
		what = "uplinks"
	} else if first.Toward < first.Level {
		what = "cables down"
	}
	percent := lostPercent(cables, first.Usual)
	f := Finding{
		Node: first.From, Others: slices.Concat(own, far), Advice: "reseat both plugs of each cable, or replace the cable",
		Message: fmt.Sprintf("the switch lacks %d of %d %s, or %v%% of that bandwidth", cables, first.Usual, what, percent),
		Figures: Figures{figureMissingCables: float64(cables), "usual_cables": float64(first.Usual), "lost_percent": percent},
	}
	if len(own) > 0 {
		f.Port, f.Others = own[0], f.Others[1:]
	}
	if first.To == nil {
		f.Message += "; the cabling does not show to which switch"
	} else {
		f.Message += ": " + strings.Join(words.List(lists.Map(gaps, gapText), 8), "; ")
	}
	f.Message += portHistory(f.ports(), wentDown)
	return f.weighed(slices.ContainsFunc(gaps, func(gap smp.LinkGap) bool { return gap.Likely }))
}

// gapText returns "ports 33, 34 to spine-01[9,10]", or "2 cables to spine-01" if no ports are known.
func gapText(gap smp.LinkGap) string {
	from, to := words.Count(gap.Cables, "cable", "cables"), gap.To.String()
	if len(gap.FromPorts) == 1 {
		from = "port " + portNumbers(gap.FromPorts)
	} else if len(gap.FromPorts) > 1 {
		from = "ports " + portNumbers(gap.FromPorts)
	}
	if len(gap.ToPorts) > 0 {
		to += "[" + portNumbers(gap.ToPorts) + "]"
	}
	return from + " to " + to
}

func portNumbers(ports []*smp.Port) string {
	return strings.Join(lists.Map(ports, func(p *smp.Port) string { return strconv.Itoa(int(p.Num)) }), ",")
}

// portHistory says what the ports themselves show of a lost link.
func portHistory(ports []*smp.Port, wentDown map[*smp.Port]bool) string {
	if i := slices.IndexFunc(ports, func(p *smp.Port) bool { return p.Info.PhysState == smp.PhysDisabled }); i >= 0 {
		return fmt.Sprintf("; %v is disabled", ports[i])
	}
	if i := slices.IndexFunc(ports, func(p *smp.Port) bool { return wentDown[p] }); i >= 0 {
		return fmt.Sprintf("; the LinkDownedCounter of %v shows that it has had a link", ports[i])
	}
	return ""
}

func lostSwitchFinding(gap smp.SwitchGap, wentDown map[*smp.Port]bool) Finding {
	kind := [...][2]string{{"leaf", "leaves"}, {"spine", "spines"}, {"core", "cores"}}[min(gap.Level, 2)]
	message := fmt.Sprintf("%d of %d %s are missing", gap.Count, gap.Usual, kind[1])
	if !gap.Likely {
		message = fmt.Sprintf("a %s may be missing", kind[0])
	} else if gap.Count == 1 {
		message = fmt.Sprintf("a %s is missing", kind[0])
	}
	if len(gap.Names) > 0 {
		message += ", probably " + strings.Join(words.List(gap.Names, 3), ", ")
	}
	neighbors := lists.Group(gap.Ports, func(p *smp.Port) *smp.Node { return p.Node })
	places := lists.Map(neighbors, func(own []*smp.Port) string {
		return fmt.Sprintf("%v[%s]", own[0].Node, portNumbers(own))
	})
	f := Finding{
		Port: gap.Ports[0], Others: gap.Ports[1:], Advice: "check the power of the missing switch, and its cables",
		Message: fmt.Sprintf("%s: there is no link at %s", message, strings.Join(words.List(places, 3), ", ")),
		Figures: Figures{
			figureMissingSwitches: float64(gap.Count), "usual_switches": float64(gap.Usual),
			figureMissingCables: float64(len(gap.Ports)),
		},
	}
	if gap.Level > 0 {
		f.Figures["lost_percent"] = lostPercent(gap.Count, gap.Usual)
		f.Message += fmt.Sprintf("; the switches below have lost %v%% of their bandwidth up", f.Figures["lost_percent"])
	}
	f.Message += portHistory(gap.Ports, wentDown)
	return f.weighed(gap.Likely)
}

func cutOffFinding(subnet *smp.Subnet, parts []smp.CutOff) Finding {
	var switches []*smp.Node
	for _, part := range parts {
		switches = append(switches, part.Switches...)
	}
	f := Finding{
		Node: switches[0], Others: parts[0].Ports, Advice: "check the power of the switches above, and their cables",
		Figures: Figures{"cut_off_switches": float64(len(switches)), "lost_percent": 100},
	}
	if len(switches) < len(slices.Collect(subnet.Switches())) {
		f.Severity, f.Others = Error, firstPorts(switches[1:])
		f.Message = fmt.Sprintf("the subnet has fallen apart: no cable leads from the rest to %s: %s",
			words.Count(len(switches), "switch", "switches"), listed(switches))
		return f
	}
	f.Message = "no other switch can be reached from this one, which seems to be a leaf that has lost all its uplinks"
	if len(f.Others) > 0 {
		f.Message += ": these ports have had a link: " + listed(f.Others)
	} else {
		f.Message += fmt.Sprintf(": the LIDs, up to %d, are those of a larger subnet", subnet.MaxLID())
		f.Figures["lid"] = float64(subnet.MaxLID())
	}
	return f.weighed(parts[0].Likely)
}
