package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// findLinks fills the inquiry's links, rail by rail.
func (c *jobCheck) findLinks(ctx context.Context) error {
	reported := map[*smp.Port]bool{}
	for _, rail := range c.rails {
		// A port that has no LID is on no route, but its link is checked.
		links, err := c.tracer.Links(ctx, rail)
		broken, isPartial := errors.AsType[*smp.PartialError](err)
		if err != nil && !isPartial {
			return err
		}
		for out, destinations := range links {
			c.links[out] = append(slices.Clip(destinations), c.links[out]...)
		}
		for i := 0; isPartial && i < len(broken.Nodes); i++ {
			if at := broken.Nodes[i]; !reported[at.Node.Port(at.Port)] {
				reported[at.Node.Port(at.Port)] = true
				c.breaks = append(c.breaks, c.pathBreak(ctx, at))
			}
		}
	}
	c.askAdaptive(ctx)
	for _, rail := range c.rails {
		if c.adaptive {
			c.addShortestWays(rail)
		} else {
			c.addRing(ctx, rail)
		}
	}
	return nil
}

// askAdaptive finds out whether any switch on the paths routes adaptively.
func (c *jobCheck) askAdaptive(ctx context.Context) {
	passed := map[*smp.Port]bool{}
	for out := range c.links {
		if out.Node.Type == smp.Switch {
			passed[out.EndPort()] = true
		}
	}
	adaptive := make([]bool, len(passed))
	visit := smp.NewVisit(c.client, c.Subnet, slices.SortedFunc(maps.Keys(passed), comparePorts))
	err := visit.Each(ctx, func(ctx context.Context, d *smp.Device) (err error) {
		adaptive[d.Index], err = smp.RoutesAdaptively(ctx, c.client, d.Address, d.End.Node)
		return err
	})
	c.adaptive = slices.Contains(adaptive, true)
	c.note(TopicTables, incomplete(cmp.Or(err, smp.Partial("ask for adaptive routing", visit.Holes()))))
}

// addShortestWays adds every link that is on a shortest way between two leaves of a rail.
// All the ports of a leaf are reached by the same ways, so its first stands for them.
func (c *jobCheck) addShortestWays(rail []*smp.Port) {
	cabled := slices.DeleteFunc(slices.Clone(rail), func(p *smp.Port) bool { return p.Peer == nil })
	leaves := lists.Group(cabled, func(p *smp.Port) *smp.Node { return p.Peer.Node })
	for _, ports := range leaves {
		distance := distancesTo(ports[0].Peer.Node)
		queue := lists.Map(leaves, func(others []*smp.Port) *smp.Node { return others[0].Peer.Node })
		for seen := map[*smp.Node]bool{}; len(queue) > 0; queue = queue[1:] {
			sw := queue[0]
			if seen[sw] {
				continue
			}
			seen[sw] = true
			for out := range activeUplinks(sw) {
				if near, ok := distance[out.Peer.Node]; ok && near < distance[sw] {
					c.links[out], queue = append(c.links[out], ports[0]), append(queue, out.Peer.Node)
				}
			}
		}
		for _, p := range ports {
			c.links[p.Peer] = append(c.links[p.Peer], ports[0])
		}
	}
}

// activeUplinks yields a switch's ports that carry data to other switches.
func activeUplinks(sw *smp.Node) iter.Seq[*smp.Port] {
	return func(yield func(*smp.Port) bool) {
		for p := range sw.Ports() {
			if p.Peer != nil && !p.Peer.IsEndPort() && !isInactive(p) && !yield(p) {
				return
			}
		}
	}
}

// distancesTo returns the number of cables from each switch to one.
func distancesTo(sw *smp.Node) map[*smp.Node]int {
	distance := map[*smp.Node]int{sw: 0}
	for queue := []*smp.Node{sw}; len(queue) > 0; queue = queue[1:] {
		for p := range activeUplinks(queue[0]) {
			if _, known := distance[p.Peer.Node]; !known {
				distance[p.Peer.Node], queue = distance[queue[0]]+1, append(queue, p.Peer.Node)
			}
		}
	}
	return distance
}

// addRing counts the flows on each link if each port of a rail sends to the next, as in
// NCCL's all-reduce. The tracer has every block that this needs.
func (c *jobCheck) addRing(ctx context.Context, rail []*smp.Port) {
	for i, from := range rail {
		hops, _ := c.tracer.Trace(ctx, from, rail[(i+1)%len(rail)].LID()) // findLinks has reported the breaks
		for _, hop := range hops {
			if hop.Out != nil {
				c.ringFlows[hop.Out]++
			}
		}
	}
}

// sharedLinks returns a note on the links that cannot carry all their flows of the ring at full speed.
func (c *jobCheck) sharedLinks() []Finding {
	var hostGbps float64
	for _, p := range slices.Concat(c.rails...) {
		hostGbps = max(hostGbps, p.Link().Gbps())
	}
	shared := slices.DeleteFunc(slices.Collect(maps.Keys(c.ringFlows)), func(p *smp.Port) bool {
		return c.ringFlows[p] < 2 || p.Peer == nil || float64(c.ringFlows[p])*hostGbps <= p.Link().Gbps()
	})
	if len(shared) == 0 {
		return nil
	}
	slices.SortFunc(shared, func(a, b *smp.Port) int { return cmp.Or(c.ringFlows[b]-c.ringFlows[a], comparePorts(a, b)) })
	most := c.ringFlows[shared[0]]
	return []Finding{{
		Port: shared[0], Others: shared[1:], Figures: Figures{"links": float64(len(shared)), "flows": float64(most)},
		Message: fmt.Sprintf("in a ring over these hosts, the routing makes flows share %s, here %d flows: %s",
			words.Count(len(shared), "link", "links"), most, listed(shared)),
		Advice: "order the ranks by leaf, or compare other routings with ibkit route check --pattern ring",
	}}
}
