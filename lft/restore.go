package lft

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Restore gives a switch a table that [Read] once read from it, and says whether the
// switch then routed adaptively. Like Read, it takes any entries. It keeps the table,
// not a copy of it.
func (t *Tables) Restore(sw *smp.Node, table Table, adaptive bool) error {
	i, ok := t.g.Find(sw)
	switch {
	case !ok:
		return fmt.Errorf("%v is not a switch of the subnet", sw)
	case len(table) == 0 || len(table) > int(ibmad.MaxUnicastLID)+1:
		return fmt.Errorf("the table of %v has %d entries", sw, len(table))
	}
	if t.live == nil {
		t.live = make([]liveSwitch, len(t.rows))
	}
	t.rows[i], t.live[i] = table, liveSwitch{sw.Switch.LinearFDBCap, adaptive}
	return nil
}

// Dump returns the tables that are known, which the caller must not change.
func (m *Multicast) Dump() []*dump.MFT {
	if m == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.rows), func(t *dump.MFT) bool { return t == nil })
}

// RestoreMulticast is the reverse of [Multicast.Dump]. The table of a switch that is
// not among them is not known.
func RestoreMulticast(tables []*dump.MFT, subnet *smp.Subnet) (*Multicast, error) {
	g, err := graph.New(subnet)
	if err != nil {
		return nil, err
	}
	m := &Multicast{g, make([]*dump.MFT, len(g.Switches))}
	for _, t := range tables {
		if t == nil {
			return nil, errors.New("a multicast table is nil")
		}
		node := subnet.NodeByGUID(t.Switch)
		sw, ok := g.Find(node)
		if !ok {
			return nil, fmt.Errorf("%w %v", ErrUnknownSwitch, t.Switch)
		}
		last := firstMLID - 1
		for _, e := range t.Entries {
			if e.MLID <= last || len(e.Ports) == 0 || !slices.IsSorted(e.Ports) || slices.Max(e.Ports) > node.NumPorts() {
				return nil, fmt.Errorf("%v cannot have the entry %v for MLID %v", node, e.Ports, e.MLID)
			}
			last = e.MLID
		}
		m.rows[sw] = t
	}
	return m, nil
}
