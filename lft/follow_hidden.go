package lft

import (
	"maps"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// hidden is what lies behind the links that are up, but lead out of the usable part of a
// subnet. A node whose management agent hangs often still carries data, and the subnet
// manager may get answers where we get none. Only the old tables know its LIDs.
type hidden struct {
	old    *Tables
	exists bool                  // there is such a link
	exits  map[ibmad.LID][]int32 // the switches that send a LID down such a link
}

// findHidden takes the whole subnet, and the old tables for its usable part.
func findHidden(subnet *smp.Subnet, old *Tables) *hidden {
	h := &hidden{old: old, exits: map[ibmad.LID][]int32{}}
	for sw, v := range old.g.Switches {
		var leadsOut [int(smp.NoRoute) + 1]bool
		for p := range v.Node.Ports() {
			leadsOut[p.Num] = p.Num != 0 && p.Peer == nil && leadsToHidden(subnet.PortByID(p.ID()), old.g)
		}
		if !slices.Contains(leadsOut[:], true) {
			continue
		}
		h.exists = true
		for i, port := range old.rows[sw] {
			if lid := ibmad.LID(i); leadsOut[port] && old.g.Subnet.PortByLID(lid) == nil {
				h.exits[lid] = append(h.exits[lid], int32(sw))
			}
		}
	}
	return h
}

// leadsToHidden reports whether a port may have a link to something that is not a switch of the
// graph. A port that could not be read has the state 0.
func leadsToHidden(p *smp.Port, g *graph.Graph) bool {
	if p == nil || p.Peer == nil {
		return p != nil && p.Info.State != smp.StateDown
	}
	_, isRouted := g.Find(p.Peer.Node)
	return !isRouted
}

func (h *hidden) lids() []ibmad.LID { return slices.Sorted(maps.Keys(h.exits)) }

// keepSoundlyIn is [hidden.keepIn], but returns nil if no LID is hidden, or the result fails the check.
func (h *hidden) keepSoundlyIn(tables *Tables, mend bool) *Tables {
	if len(h.exits) == 0 {
		return nil
	}
	kept := h.keepIn(tables, mend)
	if result, _ := kept.check(checkSettings{alsoLIDs: h.lids()}); !result.OK() {
		return nil
	}
	return kept
}

// keepIn returns a copy of new tables, with each old entry that still leads to a hidden LID.
// With mend, the other switches send that LID toward a switch where it leaves.
func (h *hidden) keepIn(tables *Tables, mend bool) *Tables {
	kept, size := tables.Clone(), int(slices.Max(h.lids()))+1
	for sw := range kept.rows {
		kept.rows[sw] = kept.rows[sw].grown(size)
	}
	for lid, exits := range h.exits {
		if exit := h.old.g.Switches[exits[0]].Self; mend && exit.LIDs > 0 {
			for _, table := range kept.rows {
				table[lid] = table[exit.Base]
			}
		}
		// Each switch has one way out, so none comes up twice.
		for queue := slices.Clone(exits); len(queue) > 0; queue = queue[1:] {
			v := &h.old.g.Switches[queue[0]]
			kept.rows[queue[0]][lid] = h.old.rows[queue[0]][lid]
			for _, l := range v.Links {
				if h.old.rows[l.To].Port(lid) == v.Node.Port(l.Port).Peer.Num {
					queue = append(queue, l.To)
				}
			}
		}
	}
	return kept
}

// carryOver adds to a new dump what the old one knows of hidden nodes: which port has
// each LID, and the tables of switches. OpenSM empties the table of a switch that the
// file lacks.
func (h *hidden) carryOver(tables, old []*dump.LFT) []*dump.LFT {
	if !h.exists || len(tables) == 0 {
		return tables
	}
	routed, destinations := len(tables), tables[0].Destinations
	for _, table := range old {
		sw, ok := h.old.g.Find(h.old.g.Subnet.NodeByGUID(table.Switch))
		if !ok {
			tables = append(tables, table)
			continue
		}
		for lid, exits := range h.exits {
			if exits[0] == sw {
				destinations = append(destinations, make([]*dump.EndPort, max(int(lid)+1-len(destinations), 0))...)
				destinations[lid] = table.Destination(lid)
			}
		}
	}
	for _, table := range tables[:routed] {
		table.Destinations = destinations
	}
	return tables
}
