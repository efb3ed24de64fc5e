package lft

import (
	"io"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// WriteTables writes tables as OpenSM writes opensm-lfts.dump, which its file
// engine and [Load] read. Like OpenSM, it leaves out the entries with a port that
// their switch lacks: the switch drops those LIDs.
func WriteTables(w io.Writer, t *Tables) error {
	if t.Subnet() == nil {
		return smp.ErrNoSubnet
	}
	return dump.WriteLFTs(w, t.Dump())
}

// Dump returns the tables in the form of a file, for [Fit] to move to another discovery
// of the subnet. They share their entries with t.
func (t *Tables) Dump() (tables []*dump.LFT) {
	if t.Subnet() == nil {
		return nil
	}
	destinations := make([]*dump.EndPort, int(t.Subnet().MaxLID())+1)
	for _, e := range t.g.EndPorts() {
		graph.Fill(destinations[e.Base:][:e.LIDs],
			&dump.EndPort{GUID: e.Port.GUID, Type: e.Port.Node.Type, Name: e.Port.Node.Name()})
	}
	for sw, table := range t.All() {
		table = table.within(sw.NumPorts())
		tables = append(tables, &dump.LFT{
			Switch: sw.GUID, LID: sw.Port(0).LID(), Name: sw.Name(), Ports: table, Destinations: destinations,
		})
	}
	return tables
}

// within returns t, or a copy of it with no route in place of each port above last.
func (t Table) within(last ibmad.PortNum) Table {
	shared := true
	for lid, port := range t {
		if port > last && port != smp.NoRoute {
			if shared {
				t, shared = slices.Clone(t), false
			}
			t[lid] = smp.NoRoute
		}
	}
	return t
}
