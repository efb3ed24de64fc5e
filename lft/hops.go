package lft

import (
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/engine"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Hops says how many links lie between each two switches, by way of each port.
// OpenSM calls it the lid matrix. See [WithHops].
type Hops struct {
	g       *graph.Graph
	counts  graph.Hops
	ranking *engine.Ranking // of up/down
}

// MinHops counts the hops along the shortest paths. It needs no LIDs.
func MinHops(subnet *smp.Subnet) (*Hops, error) {
	g, err := graph.NewWithinLimit(subnet)
	if err != nil {
		return nil, err
	}
	return &Hops{g: g, counts: g.MinHops()}, nil
}

// UpDownHops counts hops as OpenSM's updn engine does: along paths that first
// go up towards the roots and then down. Each root is the node GUID of a switch.
// Give the result to [WithHops].
//
// Some pairs of switches get no path, such as two roots. No path of [Route] turns up
// again. Where one of OpenSM's would, as on some irregular subnets, the counts are
// those of paths that go down wherever they can.
func UpDownHops(subnet *smp.Subnet, roots []ibmad.GUID) (*Hops, error) {
	g, err := graph.NewWithinLimit(subnet)
	if err != nil {
		return nil, err
	}
	if len(roots) == 0 {
		return nil, errors.New("up/down routing needs at least one root")
	}
	switches := make([]int32, len(roots))
	for i, guid := range roots {
		var ok bool
		if switches[i], ok = g.Find(subnet.NodeByGUID(guid)); !ok {
			return nil, fmt.Errorf("root %v is not a switch of the subnet", guid)
		}
	}
	ranking := engine.NewRanking(g, switches)
	return &Hops{g, ranking.Hops(), &ranking}, nil
}

// Count returns the least number of links from a switch to an end port, and
// false if there is no path.
func (h *Hops) Count(sw *smp.Node, dest *smp.Port) (int, bool) {
	from, e, ok := h.locate(sw, dest)
	if !ok {
		return 0, false
	}
	return int(h.counts.Least[from][e.Home]) + int(min(e.Exit, 1)), true
}

// Ports returns the ports by which a switch reaches an end port in the least
// number of hops, in rising order: none if there is no path.
func (h *Hops) Ports(sw *smp.Node, dest *smp.Port) []ibmad.PortNum {
	from, e, ok := h.locate(sw, dest)
	switch {
	case !ok:
		return nil
	case from == e.Home:
		return []ibmad.PortNum{e.Exit}
	}
	var ports []ibmad.PortNum
	v := &h.g.Switches[from]
	for _, l := range v.Links {
		if row := h.counts.Via[v.First+int32(l.Port)]; row != nil && row[e.Home] == h.counts.Least[from][e.Home] {
			ports = append(ports, l.Port)
		}
	}
	return ports
}

func (h *Hops) locate(sw *smp.Node, dest *smp.Port) (from int32, e graph.EndPort, ok bool) {
	from, ok = h.g.Find(sw)
	dest, err := h.g.Own(dest)
	if !ok || err != nil {
		return 0, e, false
	}
	e, _ = h.g.EndPort(dest.EndPort()) // hops need no LIDs
	return from, e, e.Home != graph.NoSwitch && h.counts.Least[from][e.Home] != graph.NoPath
}
