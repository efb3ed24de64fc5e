package lft

import (
	"fmt"
	"iter"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Table is the forwarding table of one switch: the output port for each LID,
// or [smp.NoRoute]. Its last index is the switch's LinearFDBTop.
type Table []ibmad.PortNum

// Port returns the output port for a LID. Past the table's end it is [smp.NoRoute].
func (t Table) Port(lid ibmad.LID) ibmad.PortNum {
	if int(lid) >= len(t) {
		return smp.NoRoute
	}
	return t[lid]
}

// NumLIDs returns the number of LIDs that leave by a port, whether or not any traffic
// passes this switch to reach them. [Result.Loads] counts the paths that do pass.
func (t Table) NumLIDs(port ibmad.PortNum) (lids int) {
	for _, p := range t {
		if p == port {
			lids++
		}
	}
	return lids
}

// lastRouted returns the highest LID that has a route, or 0.
func (t Table) lastRouted() ibmad.LID {
	lid := max(len(t)-1, 0)
	for lid > 0 && t[lid] == smp.NoRoute {
		lid--
	}
	return ibmad.LID(lid)
}

// grown returns t with at least n entries. The new ones have no route.
func (t Table) grown(n int) Table {
	old := len(t)
	if n <= old {
		return t
	}
	t = slices.Grow(t, n-old)[:n]
	graph.Fill(t[old:], smp.NoRoute)
	return t
}

// Tables holds a [Table] for some or all of the switches of a subnet. The nodes and
// ports that its methods take may be of any discovery of that subnet. Tables are safe
// to read from many goroutines.
type Tables struct {
	g      *graph.Graph
	rows   []Table      // by switch; nil where there is no table
	live   []liveSwitch // by switch, if the tables were read from the switches
	engine Engine
}

// MaxSwitches is the most switches that a subnet may have to be routed, loaded or
// checked. Hop counts take two or three bytes for each pair of them.
const MaxSwitches = graph.MaxSwitches

// New returns a set in which no switch has a table yet.
func New(subnet *smp.Subnet) *Tables {
	g, err := graph.New(subnet)
	if err != nil {
		return &Tables{} // tables without a subnet say so when they are used
	}
	return newTables(g)
}

func newTables(g *graph.Graph) *Tables { return &Tables{g: g, rows: make([]Table, len(g.Switches))} }

// flat returns the tables in the form that the engines and the checker take.
func (t *Tables) flat() graph.Tables {
	return convert(t.rows, func(table Table) []ibmad.PortNum { return table })
}

// Subnet returns the subnet that the tables are for.
func (t *Tables) Subnet() *smp.Subnet {
	if t == nil || t.g == nil {
		return nil
	}
	return t.g.Subnet
}

// Of returns a switch's table, not a copy of it, or nil if it has none.
func (t *Tables) Of(sw *smp.Node) Table {
	if t == nil {
		return nil
	}
	if i, ok := t.g.Find(sw); ok {
		return t.rows[i]
	}
	return nil
}

// All yields each switch that has a table, in the order of OpenSM's dumps.
func (t *Tables) All() iter.Seq2[*smp.Node, Table] {
	return func(yield func(*smp.Node, Table) bool) {
		if t == nil {
			return
		}
		for i, table := range t.rows {
			if table != nil && !yield(t.g.Switches[i].Node, table) {
				return
			}
		}
	}
}

// Set makes a switch send a LID out of a port, or drop it if the port is
// [smp.NoRoute]. It gives the switch a table, or a longer one, if need be.
func (t *Tables) Set(sw *smp.Node, lid ibmad.LID, port ibmad.PortNum) error {
	i, ok := t.g.Find(sw)
	switch {
	case !ok:
		return fmt.Errorf("%v is not a switch of the subnet", sw)
	case !lid.IsUnicast():
		return fmt.Errorf("%d is not a unicast LID", lid)
	}
	if err := t.g.Switches[i].CheckEntry(lid, port); err != nil {
		return err
	}
	t.rows[i] = t.rows[i].grown(int(max(lid, t.g.Subnet.MaxLID())) + 1)
	t.rows[i][lid] = port
	return nil
}

// Without returns a copy for the subnet that [smp.Subnet.Without] gives. No entry
// has changed, so a check shows what breaks until the subnet is routed again.
func (t *Tables) Without(ports ...*smp.Port) (*Tables, error) {
	own := make([]*smp.Port, len(ports))
	for i, p := range ports {
		var err error
		if own[i], err = t.g.Own(p); err != nil {
			return nil, err
		}
	}
	subnet, err := t.Subnet().Without(own...)
	if err != nil {
		return nil, err
	}
	less := New(subnet)
	less.rows = convert(less.g.Switches, func(v graph.Switch) Table { return slices.Clone(t.Of(v.Node)) })
	return less, nil
}

// Clone returns a copy that shares only the subnet.
func (t *Tables) Clone() *Tables {
	c := *t
	c.rows = make([]Table, len(t.rows))
	graph.Each(len(c.rows), func(sw int) { c.rows[sw] = slices.Clone(t.rows[sw]) })
	return &c
}
