package lft

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Change is what is to be written to one switch.
type Change struct {
	Switch *smp.Node `json:"switch"`
	// Blocks are the numbers of the blocks of 64 entries, in rising order.
	Blocks []int `json:"blocks,omitempty"`
	// Top is the new LinearFDBTop, or 0 if it stays.
	Top ibmad.LID `json:"top,omitempty"`
}

// String returns the form "leaf-1 (LID 17): blocks 0, 2-5, LinearFDBTop to 350".
func (c Change) String() string {
	parts := lists.Map(lists.Runs(c.Blocks, func(a, b int) bool { return b == a+1 }), func(run []int) string {
		if len(run) == 1 {
			return fmt.Sprint(run[0])
		}
		return fmt.Sprintf("%d-%d", run[0], run[len(run)-1])
	})
	if len(c.Blocks) == 1 {
		parts[0] = "block " + parts[0]
	} else if len(c.Blocks) > 1 {
		parts[0] = "blocks " + parts[0]
	}
	if c.Top != 0 {
		parts = append(parts, fmt.Sprintf("LinearFDBTop to %d", c.Top))
	}
	return fmt.Sprintf("%s: %s", nodeText(c.Switch), strings.Join(parts, ", "))
}

func (c Change) isEmpty() bool { return len(c.Blocks) == 0 && c.Top == 0 }

// Plan is what it takes to put tables on the switches. [Plan.String] prints it
// for an operator, and it marshals as JSON.
type Plan struct {
	Changes []Change `json:"changes"`

	// Old is what the switches have, and New what they will have. Do not change them.
	Old *Tables `json:"-"`
	New *Tables `json:"-"`

	// Check is the result of [Tables.Check] on New.
	Check *Result `json:"check"`
	// Hazards are why [Plan.Apply] would refuse the plan. See [HazardUnreachable] for
	// their kinds, and [WithAllow]. They are a copy, so changing them does not affect
	// Apply.
	Hazards []smp.Hazard `json:"hazards,omitempty"`
	// Warnings are worth reading, but stop nothing.
	Warnings []string `json:"warnings,omitempty"`

	gate     smp.Gate
	settings checkSettings
	old, new *Tables  // Old and New,
	changes  []Change // and Changes, out of the user's reach

	unread       []*smp.NodeError // switches that should get a table, but whose own is not known
	oldIsForeign bool             // the old tables were seen to differ from the subnet manager's
}

var errNoTables = errors.New("a plan needs the tables that Read returned, and the wanted ones")

// NewPlan compares the tables that [Read] returned with the wanted ones, which
// must be for the same LIDs. It sends nothing. A switch that has no table in
// wanted is left alone, and it is that merged result that is checked.
//
// It fails if a table needs a port that its switch lacks, or more entries than
// its LinearFDBCap.
func NewPlan(current, wanted *Tables, options ...CheckOption) (*Plan, error) {
	if current == nil || wanted == nil || current.live == nil || wanted.g == nil {
		return nil, errNoTables
	}
	g, s := current.g, settingsOf(options)
	if err := cmp.Or(s.validate(), g.Routable(), sameLIDs(g, wanted.g)); err != nil {
		return nil, err
	}
	p := &Plan{Old: current.Clone(), New: newTables(g), settings: s}
	p.New.live = current.live
	changes, failed := make([]Change, len(g.Switches)), make([]error, len(g.Switches))
	graph.Each(len(g.Switches), func(sw int) {
		if table := wanted.Of(g.Switches[sw].Node); table != nil && current.rows[sw] != nil {
			changes[sw], failed[sw] = p.add(sw, table)
		}
	})
	if err := cmp.Or(failed...); err != nil {
		return nil, err
	}
	p.Changes = slices.DeleteFunc(changes, Change.isEmpty)
	var alone, unknown []string
	for sw, v := range g.Switches {
		if wanted.Of(v.Node) == nil {
			p.New.rows[sw], alone = slices.Clone(current.rows[sw]), append(alone, nodeText(v.Node))
		} else if current.rows[sw] == nil {
			p.unread = append(p.unread, v.Node.Port(0).Errorf("its table was not read, so it is left alone"))
		}
	}
	for sw := range wanted.All() {
		if _, ok := g.Find(sw); !ok {
			unknown = append(unknown, nodeText(sw))
		}
	}

	r := newReview(p.New, p.Old, s)
	r.warn(suchAs("switches with no new table, which are left alone", alone))
	r.warn(suchAs("tables for switches that are not in the subnet", unknown))
	if len(p.Changes) > 0 {
		r.add(HazardSubnetManager, managerText(g.Subnet))
		r.warn("old and new paths are mixed while the writing lasts, and together they can form a credit loop")
	}
	p.Check, p.Warnings, p.old, p.new = r.check, r.warnings, p.Old, p.New
	p.changes = convert(p.Changes, func(c Change) Change { return Change{c.Switch, slices.Clone(c.Blocks), c.Top} })
	p.setHazards(r.hazards)
	return p, nil
}

func (p *Plan) setHazards(hazards []smp.Hazard) { p.Hazards, p.gate = hazards, smp.NewGate(hazards) }

// isAsJudged reports whether the plan still has the tables and changes that were
// checked for hazards.
func (p *Plan) isAsJudged() bool {
	return p.Old == p.old && p.New == p.new && slices.EqualFunc(p.Changes, p.changes, func(a, b Change) bool {
		return a.Switch == b.Switch && a.Top == b.Top && slices.Equal(a.Blocks, b.Blocks)
	})
}

// sameLIDs fails if a port has other LIDs in another discovery of the subnet.
func sameLIDs(g, other *graph.Graph) error {
	if g.Subnet == other.Subnet {
		return nil
	}
	for _, e := range other.EndPorts() {
		if p := g.Subnet.PortByGUID(e.Port.GUID); p != nil && p.LID() != e.Base {
			return p.Errorf("it has LID %d, but the wanted tables are for LID %d: write and load them to move their entries",
				p.LID(), e.Base)
		}
	}
	return nil
}

// add enters a switch's new table, and returns what must be written for it.
func (p *Plan) add(sw int, wanted Table) (Change, error) {
	v, old := &p.Old.g.Switches[sw], p.Old.rows[sw]
	top := wanted.lastRouted()
	if capacity := p.Old.live[sw].capacity; top > 0 && top >= ibmad.LID(capacity) {
		return Change{}, v.Node.Port(0).Errorf("LID %d does not fit: its LinearFDBCap is %d entries", top, capacity)
	}
	table := Table{}.grown(max(len(old), int(top)+1))
	copy(table, wanted)
	table[0] = smp.NoRoute
	last := v.Node.NumPorts()
	for lid, port := range table {
		if port > last && port != smp.NoRoute && port != old.Port(ibmad.LID(lid)) {
			return Change{}, v.CheckEntry(ibmad.LID(lid), port)
		}
	}
	p.New.rows[sw] = table
	return changeOf(v.Node, old, table), nil
}

// changeOf returns what takes a switch from one table to another that is no shorter.
func changeOf(sw *smp.Node, from, to Table) Change {
	c := Change{Switch: sw}
	if len(to) > len(from) {
		c.Top = ibmad.LID(len(to) - 1)
	}
	for number := range blocksFor(len(to)) {
		// A block that a higher top brings into use, even in part, may hold stale entries.
		uncovered := c.Top != 0 && number >= len(from)/blockSize
		if uncovered || from.block(number) != to.block(number) {
			c.Blocks = append(c.Blocks, number)
		}
	}
	return c
}

// longest returns the length of the longest table.
func (t *Tables) longest() (size int) {
	for _, table := range t.rows {
		size = max(size, len(table))
	}
	return size
}

// String lists the changes, the check, the warnings and the hazards.
func (p *Plan) String() string {
	var text strings.Builder
	blocks := 0
	for _, c := range p.Changes {
		fmt.Fprintln(&text, c)
		blocks += len(c.Blocks)
	}
	if len(p.Changes) == 0 {
		text.WriteString("nothing to write\n")
	} else {
		fmt.Fprintf(&text, "to write: %s on %s\n",
			words.Count(blocks, "block", "blocks"), words.Count(len(p.Changes), "switch", "switches"))
	}
	if p.Check != nil {
		fmt.Fprintf(&text, "\n%v", p.Check)
	}
	if len(p.Warnings)+len(p.Hazards) > 0 {
		text.WriteString("\n")
	}
	return text.String() + words.Lines("warning: ", p.Warnings) + words.Lines("unsafe: ", p.Hazards)
}
