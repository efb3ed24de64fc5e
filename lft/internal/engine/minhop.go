package engine

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// MinHop is OpenSM's minhop engine.
type MinHop struct{ Balance }

// Route returns a table for each switch.
func (e MinHop) Route(g *graph.Graph) graph.Tables { return e.route(g, e) }

func (MinHop) choices(_ *balancer, leastHop portSet) portSet { return leastHop }

// further looks for a system that the lower LIDs have not taken, and then for
// such a switch. The search starts after the last port taken.
func (MinHop) further(b *balancer, batch *batch, taken []ibmad.PortNum) ibmad.PortNum {
	last := taken[len(taken)-1]
	// If all choices lead to one switch, no choice makes the paths differ. And OpenSM
	// does not record the ports of LIDs that add no load.
	if batch.weight == 0 || b.choices.minus(b.sameNode[b.choices.first()]).isEmpty() {
		return b.leastUsed.after(last)
	}
	for _, same := range [...]*[256]portSet{&b.sameSystem, &b.sameNode} {
		unused := b.choices
		for _, port := range taken {
			unused = unused.minus(same[port])
		}
		if best := unused.and(b.leastUsed); !best.isEmpty() {
			return best.after(last)
		}
		if !unused.isEmpty() {
			return b.leastLoaded(unused).after(last)
		}
	}
	return b.breakTie(taken, &b.sameNode, last)
}
