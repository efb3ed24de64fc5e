package engine

import (
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// DOR is OpenSM's dor engine, which routes in dimension order: to the neighbor on
// the lowest least-hop port, spread over the links to it.
type DOR struct{ Balance }

// Route returns a table for each switch.
func (e DOR) Route(g *graph.Graph) graph.Tables { return e.route(g, e) }

func (DOR) choices(b *balancer, leastHop portSet) portSet {
	return leastHop.and(b.sameNode[leastHop.first()])
}

// further looks for a link that the lower LIDs have not taken, from port 1 on.
func (DOR) further(b *balancer, batch *batch, taken []ibmad.PortNum) ibmad.PortNum {
	if first := b.leastUsed.first(); batch.weight == 0 || !slices.Contains(taken, first) {
		return first
	}
	return b.breakTie(taken, &onlyPort, 0)
}
