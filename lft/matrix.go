package lft

import (
	"cmp"
	"io"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// LoadHops reads a lid matrix, for [WithHops]. Its rows move as the entries do in
// [Fit], with the same warnings. Counts for a port that leads to no switch are
// left out, with a warning.
func LoadHops(r io.Reader, subnet *smp.Subnet) (h *Hops, warnings []*dump.Error, err error) {
	tables, err := dump.ReadLIDMatrix(r)
	if err != nil {
		return nil, nil, err
	}
	g, err := graph.NewWithinLimit(subnet)
	if err != nil {
		return nil, nil, err
	}
	l := matrixLoader{loader: newLoader(g), hops: g.NewHops(), shared: map[string][]uint8{}}
	for _, table := range tables {
		if sw, ok := l.open(table.Switch, table.File, table.Line); ok {
			l.load(sw, table)
		}
	}
	if err := l.finish(); err != nil {
		return nil, nil, err
	}
	return &Hops{g: g, counts: l.hops}, l.warnings, nil
}

type matrixLoader struct {
	*loader
	hops   graph.Hops
	shared map[string][]uint8 // each different row of Hops.Via, once

	rows  []dump.HopRow // which most tables share
	rowOf []int         // by destination switch; -1 if it has none
}

func (l *matrixLoader) match(rows []dump.HopRow) {
	if l.rowOf != nil && slices.Equal(l.rows, rows) {
		return
	}
	l.rows, l.rowOf = rows, slices.Repeat([]int{-1}, len(l.g.Switches))
	for i, row := range rows {
		p := l.port(row.GUID, row.LID)
		dest := l.g.SwitchOf(cmp.Or(p, l.g.Subnet.PortByLID(row.LID)))
		if dest != graph.NoSwitch && (p != nil || l.rowOf[dest] < 0) {
			l.rowOf[dest] = i
		}
	}
}

func (l *matrixLoader) load(sw int32, table *dump.HopTable) {
	l.match(table.Rows)
	v, least := &l.g.Switches[sw], l.hops.Least[sw]
	via := l.g.HopRows(int(v.Ports))
	stray := 0 // a port that has counts, but leads to no switch
	for dest, i := range l.rowOf {
		if i < 0 {
			continue
		}
		for port, hops := range table.Row(i) {
			switch {
			case hops == dump.NoHops || port == 0:
			case port >= int(v.Ports) || l.g.Peer[int(v.First)+port] == graph.NoSwitch:
				stray = cmp.Or(stray, port)
			default:
				via[port][dest], least[dest] = hops, min(least[dest], hops)
			}
		}
	}
	least[sw] = 0
	for _, link := range v.Links {
		row := via[link.Port]
		if l.shared[string(row)] == nil {
			l.shared[string(row)] = slices.Clone(row)
		}
		l.hops.Via[v.First+int32(link.Port)] = l.shared[string(row)]
	}
	if stray != 0 {
		l.warn("switch %v has hop counts for port %d, which leads to no switch: is the file older than the cabling?",
			table.Switch, stray)
	}
}

// WriteHops writes hop counts as OpenSM writes opensm-lid-matrix.dump, which its
// file engine and [LoadHops] read.
func WriteHops(w io.Writer, h *Hops) error {
	if h == nil {
		return smp.ErrNoSubnet
	}
	if err := h.g.Routable(); err != nil {
		return err
	}
	dests := slices.DeleteFunc(h.g.EndPorts(), func(e graph.EndPort) bool {
		return e.Exit != 0 || e.Home == graph.NoSwitch
	})
	var table dump.HopTable // one at a time: all of them can take gigabytes
	for sw, v := range h.g.Switches {
		table.Switch, table.Rows, table.Hops = v.Node.GUID, table.Rows[:0], table.Hops[:0]
		empty := slices.Repeat([]uint8{dump.NoHops}, int(v.Ports))
		for _, dest := range dests {
			if h.counts.Least[sw][dest.Home] == graph.NoPath {
				continue
			}
			table.Rows = append(table.Rows, dump.HopRow{LID: dest.Base, GUID: dest.Port.GUID})
			table.Hops = append(table.Hops, empty...)
			row := table.Hops[len(table.Hops)-len(empty):]
			row[0] = h.counts.Least[sw][dest.Home]
			for _, l := range v.Links {
				if via := h.counts.Via[v.First+int32(l.Port)]; via != nil {
					row[l.Port] = via[dest.Home]
				}
			}
		}
		if err := dump.WriteLIDMatrix(w, []*dump.HopTable{&table}); err != nil {
			return err
		}
	}
	return nil
}
