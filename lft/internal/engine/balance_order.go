package engine

import (
	"cmp"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// batch is LIDs that one switch delivers, all at the same offset from the base
// LIDs of their ports. Any other switch has the same choice of ports for them all.
type batch struct {
	lids   []ibmad.LID
	home   int32
	offset ibmad.LID
	weight uint32 // what each adds to the load on a port: 1 or 0
}

// targetOrder returns the LIDs in the order in which OpenSM routes them.
func targetOrder(g *graph.Graph, switchLoad bool) []batch {
	var leaves [][]graph.EndPort
	selves := make([]graph.EndPort, len(g.Switches))
	for i, v := range g.Switches {
		selves[i] = v.Self
		if attached := v.Attached(); len(attached) > 0 {
			leaves = append(leaves, attached)
		}
	}
	// OpenSM counts the hosts that have no LID too.
	cabled := make([]int, len(g.Switches))
	for _, hosts := range leaves {
		for p := range g.Switches[hosts[0].Home].Node.Ports() {
			if p.Peer != nil && p.Peer.Node.Type != smp.Switch {
				cabled[hosts[0].Home]++
			}
		}
	}
	slices.SortStableFunc(leaves, func(a, b []graph.EndPort) int {
		return cmp.Compare(cabled[b[0].Home], cabled[a[0].Home])
	})
	slices.SortStableFunc(selves, func(a, b graph.EndPort) int { return graph.CompareGUIDs(a.Port.GUID, b.Port.GUID) })

	var order []batch
	lids := make([]ibmad.LID, 0, g.Subnet.MaxLID())
	add := func(ends []graph.EndPort, offset ibmad.LID, weight uint32) {
		start := len(lids)
		for _, e := range ends {
			if offset < ibmad.LID(e.LIDs) {
				lids = append(lids, e.Base+offset)
			}
		}
		if len(lids) > start {
			order = append(order, batch{lids[start:], ends[0].Home, offset, weight})
		}
	}
	var switchWeight uint32
	if switchLoad {
		switchWeight = 1
	}
	for offset, done := ibmad.LID(0), -1; done < len(order); offset++ {
		done = len(order)
		for _, hosts := range leaves {
			add(hosts, offset, 1)
		}
		for i := range selves {
			add(selves[i:i+1], offset, switchWeight)
		}
	}
	return order
}
