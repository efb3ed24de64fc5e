package lft

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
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
	var parts []string
	for blocks := c.Blocks; len(blocks) > 0; {
		n := 1
		for n < len(blocks) && blocks[n] == blocks[0]+n {
			n++
		}
		if parts = append(parts, fmt.Sprint(blocks[0])); n > 1 {
			parts[len(parts)-1] += fmt.Sprintf("-%d", blocks[n-1])
		}
		blocks = blocks[n:]
	}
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

	// Old is what the switches have, and New what they will have. To undo a plan,
	// whole or half done, [Read] again and plan for Old.
	Old *Tables `json:"-"`
	New *Tables `json:"-"`

	// Check is the result of [Tables.Check] on New.
	Check *Result `json:"check"`
	// Hazards are why [Plan.Apply] would refuse the plan: a check that fails, any
	// forwarding loop, paths on links that are not active, ports cut off from the
	// subnet manager, or a subnet that is not wholly known.
	Hazards []string `json:"hazards,omitempty"`
	// Warnings are worth a look, but stop nothing.
	Warnings []string `json:"warnings,omitempty"`

	unread []*smp.NodeError // switches that should get a table, but whose own is not known
}

// NewPlan compares the tables that [Read] returned with the wanted ones, which
// must be for the same LIDs. It sends nothing. A switch that has no table in
// wanted is left alone, and it is that merged result that is checked.
//
// It fails if a table needs a port that its switch lacks, or more entries than
// its LinearFDBCap.
func NewPlan(current, wanted *Tables, options ...CheckOption) (*Plan, error) {
	if current == nil || wanted == nil || current.caps == nil {
		return nil, errors.New("a plan needs the tables that Read returned, and the wanted ones")
	}
	g, s := current.g, settingsOf(options)
	if err := cmp.Or(s.validate(), g.Routable(), sameLIDs(g, wanted.g)); err != nil {
		return nil, err
	}
	p := &Plan{Changes: []Change{}, Old: current.Clone(), New: newTables(g)}
	for sw := range g.Switches {
		node := g.Switches[sw].Node
		switch table := wanted.Of(node); {
		case table == nil:
			p.New.rows[sw] = slices.Clone(current.rows[sw])
		case current.rows[sw] == nil:
			p.unread = append(p.unread, &smp.NodeError{Node: node, Err: errors.New("its table was not read, so it is left alone")})
		default:
			if err := p.add(sw, table); err != nil {
				return nil, err
			}
		}
	}
	p.judge(s, wanted)
	return p, nil
}

// sameLIDs fails if a port has other LIDs in another snapshot of the subnet.
func sameLIDs(g, other *graph.Graph) error {
	if g.Subnet == other.Subnet {
		return nil
	}
	for _, e := range other.EndPorts() {
		if p := g.Subnet.PortByGUID(e.Port.GUID); p != nil && p.LID() != e.Base {
			return p.Errorf("it has LID %d, but the wanted tables are for LID %d: write and load them to move their entries", p.LID(), e.Base)
		}
	}
	return nil
}

func (p *Plan) add(sw int, wanted Table) error {
	v, old := &p.Old.g.Switches[sw], p.Old.rows[sw]
	top := wanted.lastRouted()
	if capacity := p.Old.caps[sw]; top > 0 && top >= ibmad.LID(capacity) {
		return &smp.NodeError{Node: v.Node, Err: fmt.Errorf("LID %d does not fit: its LinearFDBCap is %d entries", top, capacity)}
	}
	table := Table{}.grown(max(len(old), int(top)+1))
	copy(table, wanted)
	table[0] = smp.NoRoute
	change := Change{Switch: v.Node}
	if len(table) > len(old) {
		change.Top = top
	}
	for block := 0; block*blockSize < len(table); block++ {
		// A block that the new top uncovers, even in part, differs by its length:
		// nobody knows what stale entries lie there.
		if slices.Equal(old.block(block), table.block(block)) {
			continue
		}
		change.Blocks = append(change.Blocks, block)
		for i, port := range table.block(block) {
			lid := ibmad.LID(block*blockSize + i)
			if err := v.CheckEntry(lid, port); err != nil && port != old.Port(lid) {
				return err
			}
		}
	}
	if p.New.rows[sw] = table; !change.isEmpty() {
		p.Changes = append(p.Changes, change)
	}
	return nil
}

// block returns as much of a block as the table has.
func (t Table) block(i int) Table {
	return t[min(len(t), i*blockSize):min(len(t), (i+1)*blockSize)]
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
		fmt.Fprintf(&text, "to write: %s on %s\n", words.Count(blocks, "block", "blocks"), words.Count(len(p.Changes), "switch", "switches"))
	}
	if p.Check != nil {
		fmt.Fprintf(&text, "\n%v", p.Check)
	}
	if len(p.Warnings)+len(p.Hazards) > 0 {
		text.WriteString("\n")
	}
	for _, warning := range p.Warnings {
		fmt.Fprintf(&text, "warning: %s\n", warning)
	}
	for _, hazard := range p.Hazards {
		fmt.Fprintf(&text, "unsafe: %s\n", hazard)
	}
	return text.String()
}
