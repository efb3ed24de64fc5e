package lft

import (
	"fmt"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/lft/internal/check"
	"github.com/ibkit/ibkit/smp"
)

// MaxFaults is how many forwarding loops a [Result] lists, and how many other
// faults. Its counts include the rest.
const MaxFaults = check.MaxLosses

// Result is what [Tables.Check] found. A path is one source and one destination LID.
type Result struct {
	Paths       int64    `json:"paths"`
	Unreachable int64    `json:"unreachable"` // paths that do not arrive
	Looping     int64    `json:"looping"`     // those of them that end in a forwarding loop
	Faults      []*Fault `json:"faults"`      // by LID

	// CreditLoops has one cycle from each group of channels that wait for each other.
	CreditLoops []CreditLoop `json:"credit_loops"`

	Lengths []int64 `json:"lengths"` // paths, by the number of switches on them
	Longer  int64   `json:"longer"`  // paths that are longer than the shortest way
	Detour  *Pair   `json:"detour"`  // one of those, or nil

	Loads     []LinkLoad  `json:"loads"`     // for each switch port that has a link
	Diversity []Diversity `json:"diversity"` // for each port with an LMC whose paths all arrive

	// Multicast is nil without [WithMulticast].
	Multicast *MulticastResult `json:"multicast,omitempty"`
}

// OK reports whether every path arrives, there is no credit loop, and multicast has no
// fault if it was checked.
func (r *Result) OK() bool { return r.Unreachable == 0 && len(r.CreditLoops) == 0 && r.Multicast.OK() }

// Channel is one VL of a link, in one direction.
type Channel struct {
	Port *smp.Port `json:"port"` // that sends
	VL   ibmad.VL  `json:"vl"`
}

// CreditLoop is a cycle of channels in which packets on each wait for room on
// the next. Under load it can stop all traffic on those VLs.
type CreditLoop []Channel

// String returns a line for each link.
func (l CreditLoop) String() string { return l.lines("") }

func (l CreditLoop) lines(indent string) string {
	return words.Lines(indent, convert(l, func(c Channel) string {
		return fmt.Sprintf("%s VL %d", linkText(c.Port), c.VL)
	}))
}

// LinkLoad counts the paths that leave by one port of a switch, and arrive.
type LinkLoad struct {
	Port  *smp.Port `json:"port"`
	Paths int64     `json:"paths"`
	LIDs  int       `json:"lids"` // the destinations of those paths
}

// Diversity says how far the paths to the LIDs of one port differ, as seen from
// the sources on other switches.
type Diversity struct {
	Port *smp.Port `json:"port"`

	// The fewest and the most different paths that a source has to the port.
	Fewest int `json:"fewest"`
	Most   int `json:"most"`

	// The number of sources whose paths to the port all pass through the same switch, or
	// the same system, not counting those at the two ends.
	SharedSwitch int `json:"shared_switch"`
	SharedSystem int `json:"shared_system"`
}

// String sums up the result in lines for a person, with the first few faults
// and credit loops.
func (r *Result) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "paths: %d\nunreachable: %d\nin forwarding loops: %d\n", r.Paths, r.Unreachable, r.Looping)
	r.describeFaults(&text)
	describeLoops(&text, "credit loops", r.CreditLoops)
	fmt.Fprintf(&text, "longer than needed: %d", r.Longer)
	if r.Detour != nil {
		fmt.Fprintf(&text, ", such as %v", r.Detour)
	}
	text.WriteString("\n")
	for switches, paths := range r.Lengths {
		if paths > 0 {
			fmt.Fprintf(&text, "paths through %s: %d\n", words.Count(switches, "switch", "switches"), paths)
		}
	}
	r.describeLoads(&text)
	r.describeDiversity(&text)
	text.WriteString(r.Multicast.String())
	return text.String()
}

// shown is how many of each kind of finding a text lists.
const shown = 10

func describeLoops(text *strings.Builder, what string, loops []CreditLoop) {
	fmt.Fprintf(text, "%s: %d\n", what, len(loops))
	for i, loop := range loops[:min(shown, len(loops))] {
		fmt.Fprintf(text, "  credit loop %d:\n%s", i+1, loop.lines("    "))
	}
}

func (r *Result) describeFaults(text *strings.Builder) {
	listed, rest := map[FaultKind]int{}, r.Unreachable
	for _, f := range r.Faults {
		listed[f.Kind]++
		if listed[f.Kind] <= shown {
			fmt.Fprintf(text, "  %v (%s)\n", f, words.Count(f.Paths, "path", "paths"))
			rest -= int64(f.Paths)
		}
	}
	if rest > 0 {
		fmt.Fprintf(text, "  %s paths\n", words.AndMore(int(rest)))
	}
}

// Busiest returns the link between switches that has the most paths. Its Port is nil
// if there is no such link.
func (r *Result) Busiest() (most LinkLoad) {
	for _, load := range r.Loads {
		if load.Port.Peer.Node.Type == smp.Switch && (most.Port == nil || load.Paths > most.Paths) {
			most = load
		}
	}
	return most
}

func (r *Result) describeLoads(text *strings.Builder) {
	most := r.Busiest()
	if most.Port == nil {
		return
	}
	least, sum, links, idle := most.Paths, int64(0), 0, 0
	for _, load := range r.Loads {
		if load.Port.Peer.Node.Type != smp.Switch {
			continue
		}
		least, sum, links = min(least, load.Paths), sum+load.Paths, links+1
		if load.Paths == 0 {
			idle++
		}
	}
	fmt.Fprintf(text, "paths on each link between switches, one way: least %d, mean %.1f, most %d\n",
		least, float64(sum)/float64(links), most.Paths)
	fmt.Fprintf(text, "  busiest: %s, with %s\n  unused: %d of %d\n",
		linkText(most.Port), words.Count(most.LIDs, "LID", "LIDs"), idle, links)
}

func (r *Result) describeDiversity(text *strings.Builder) {
	if len(r.Diversity) == 0 {
		return
	}
	worst, most, switches, systems := r.Diversity[0], 0, 0, 0
	for _, d := range r.Diversity {
		if d.Fewest < worst.Fewest {
			worst = d
		}
		most, switches, systems = max(most, d.Most), switches+d.SharedSwitch, systems+d.SharedSystem
	}
	fmt.Fprintf(text, "different paths to the LIDs of a port: fewest %d (to %v), most %d\n",
		worst.Fewest, worst.Port, most)
	fmt.Fprintf(text, "  pairs whose paths all share a switch on the way: %d\n", switches)
	fmt.Fprintf(text, "  pairs whose paths all share a system on the way: %d\n", systems)
}
