package qos

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/smp"
)

// Kind is a string that says what a [Finding] is about.
type Kind = smp.HazardKind

// What can be wrong with a config.
const (
	Disabled  Kind = "disabled"   // the option "qos" is off
	Misnamed  Kind = "misnamed"   // an option is read here that OpenSM ignores
	Unknown   Kind = "unknown"    // a qos_ option is not known
	ShortList Kind = "short-list" // an SL2VL list has fewer than 16 VLs
)

// What can be wrong with a port's tables.
const (
	Starved      Kind = "starved"       // an SL's VL has no weight in either table
	Preempted    Kind = "preempted"     // an SL is in the low table, and the high one has no limit
	Dropped      Kind = "dropped"       // an SL is mapped to VL 15
	Merged       Kind = "merged"        // SLs that were apart share a VL
	Folded       Kind = "folded"        // the weight of a VL that the port lacks goes to another
	PastCapacity Kind = "past-capacity" // entries with a weight do not fit into the port's table
	PastMaxVLs   Kind = "past-max-vls"  // SLs take VLs beyond [Settings.MaxVLs]
	Routed       Kind = "routed"        // SL2VL tables that differ by input port are overwritten
)

// Finding is one thing that an operator should know about a plan.
type Finding struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
	SLs  SLSet  `json:"sls,omitempty"`

	// Sources are the options that the ports really got these values from.
	Sources []Source `json:"sources"`
	// Ports is empty for a finding about the config itself.
	Ports []*smp.Port `json:"ports,omitempty"`
}

// String returns the finding, its ports and its options on one line.
func (f Finding) String() string {
	text := f.Text
	if len(f.Ports) > 0 {
		text += "; on " + f.ports()
	}
	if len(f.Sources) > 0 {
		text += "; from " + f.sources()
	}
	return text
}

// sources names the file only once.
func (f Finding) sources() string {
	var file string
	return join(f.Sources, ", ", func(s Source) string {
		if s.File == file {
			s.File = ""
		} else if s.File != "" {
			file = s.File
		}
		return s.String()
	})
}

func (f Finding) ports() string {
	if len(f.Ports) == 1 {
		return f.Ports[0].String()
	}
	return fmt.Sprintf("%s, such as %v", countClasses(f.Ports), f.Ports[0])
}

// countClasses returns a form such as "8 host ports and 24 switch ports".
func countClasses(ports []*smp.Port) string {
	var counts [numClasses]int
	for _, p := range ports {
		counts[ClassOf(p)]++
	}
	var items []string
	for class, n := range counts {
		if n > 0 {
			items = append(items, counted(n, classes[class].noun))
		}
	}
	return listed(items)
}

// listed returns "a", "a and b" or "a, b and c".
func listed(items []string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}

// merge makes one finding of those that differ only in their ports.
func merge(found []Finding) []Finding {
	return lists.Map(lists.Group(found, func(f Finding) string { return f.Text + f.sources() }),
		func(same []Finding) Finding {
			same[0].Ports = slices.Concat(lists.Map(same, func(f Finding) []*smp.Port { return f.Ports })...)
			return same[0]
		})
}

// on returns the findings with these ports.
func on(ports []*smp.Port, found []Finding) []Finding {
	for i := range found {
		found[i].Ports = ports
	}
	return found
}

// fileFindings returns what is wrong with the config on any subnet.
func (c *Config) fileFindings() []Finding {
	if c.Enabled {
		return slices.Clone(c.findings)
	}
	off := Finding{Kind: Disabled, Text: "QoS is off, so OpenSM itself writes these tables only if started with -Q"}
	by := c.enabledBy
	switch {
	case by.Option == "" || by.Option == enableOption && by.value == "TRUE":
		by.Source = Source{Option: enableOption} // turned off in Go
	case !strings.EqualFold(by.value, "FALSE"):
		off.Text += `; nothing but "qos TRUE" turns it on`
	}
	off.Sources = []Source{by.Source}
	return append([]Finding{off}, c.findings...)
}
