package lft

import (
	"cmp"
	"io"
	"slices"

	"github.com/ibkit/ibkit/dump"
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
	if h, err = newHops(subnet); err != nil {
		return nil, nil, err
	}
	l := matrixLoader{loader: newLoader(h.g), hops: h, shared: map[string][]uint8{}}
	for _, table := range tables {
		if sw, ok := l.open(table.Switch, table.File, table.Line); ok {
			l.load(sw, table)
		}
	}
	if err := l.finish(); err != nil {
		return nil, nil, err
	}
	return h, l.warnings, nil
}

type matrixLoader struct {
	*loader
	hops   *Hops
	shared map[string][]uint8 // each different row of Hops.via, once

	rows  []dump.HopRow // which most tables share
	rowOf []int         // by destination switch; -1 if it has none
}

func (l *matrixLoader) match(rows []dump.HopRow) {
	if l.rowOf != nil && slices.Equal(l.rows, rows) {
		return
	}
	l.rows, l.rowOf = rows, slices.Repeat([]int{-1}, len(l.g.switches))
	for i, row := range rows {
		p := l.port(row.GUID, row.LID)
		if dest := l.g.switchOf(cmp.Or(p, l.g.subnet.PortByLID(row.LID))); dest != noSwitch && (p != nil || l.rowOf[dest] < 0) {
			l.rowOf[dest] = i
		}
	}
}

func (l *matrixLoader) load(sw int32, table *dump.HopTable) {
	l.match(table.Rows)
	v, least := &l.g.switches[sw], l.hops.least[sw]
	via := l.g.hopRows(int(v.ports))
	stray := 0 // a port
	for dest, i := range l.rowOf {
		if i < 0 {
			continue
		}
		for port, hops := range table.Row(i) {
			switch {
			case hops == dump.NoHops || port == 0:
			case port >= int(v.ports) || l.g.beyond[int(v.first)+port] == noSwitch:
				stray = cmp.Or(stray, port)
			default:
				via[port][dest], least[dest] = hops, min(least[dest], hops)
			}
		}
	}
	least[sw] = 0
	for _, link := range v.links {
		row := via[link.port]
		if l.shared[string(row)] == nil {
			l.shared[string(row)] = slices.Clone(row)
		}
		l.hops.via[v.first+int32(link.port)] = l.shared[string(row)]
	}
	if stray != 0 {
		l.warn("switch %v has hop counts for port %d, which leads to no switch: is the file older than the cabling?", table.Switch, stray)
	}
}

// WriteHops writes hop counts as OpenSM writes opensm-lid-matrix.dump, which its
// file engine and [LoadHops] read.
func WriteHops(w io.Writer, h *Hops) error {
	if err := h.g.routable(); err != nil {
		return err
	}
	dests := h.g.byLID(false, true)
	var table dump.HopTable // one at a time: all of them can take gigabytes
	for sw, v := range h.g.switches {
		table.Switch, table.Rows, table.Hops = v.node.GUID, table.Rows[:0], table.Hops[:0]
		empty := slices.Repeat([]uint8{dump.NoHops}, int(v.ports))
		for _, dest := range dests {
			if h.least[sw][dest.home] == noPath {
				continue
			}
			table.Rows = append(table.Rows, dump.HopRow{LID: dest.base, GUID: dest.port.GUID})
			table.Hops = append(table.Hops, empty...)
			row := table.Hops[len(table.Hops)-len(empty):]
			row[0] = h.least[sw][dest.home]
			for _, l := range v.links {
				if via := h.via[v.first+int32(l.port)]; via != nil {
					row[l.port] = via[dest.home]
				}
			}
		}
		if err := dump.WriteLIDMatrix(w, []*dump.HopTable{&table}); err != nil {
			return err
		}
	}
	return nil
}
