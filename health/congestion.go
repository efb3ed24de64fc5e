package health

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// The shares of the time for which a port is stalled.
const (
	leastStall = 0.01 // below this, every link that carries bursts would count
	badStall   = 0.10
	// fullLink is the share of its rate from which a link counts as full.
	fullLink = 0.8
)

// isStalled reports whether a port waited for long enough to matter. Where the tick's
// meaning is not known, any wait counts.
func isStalled(s pma.Stall) bool {
	share, known := s.Share()
	return known && share >= leastStall || !s.Known && s.Ticks > 0
}

// compareStalls orders by time, and by ticks where the time is not known.
func compareStalls(a, b pma.Stall) int {
	aShare, _ := a.Share()
	bShare, _ := b.Share()
	return cmp.Or(cmp.Compare(aShare, bShare), cmp.Compare(a.Ticks, b.Ticks))
}

// stallText returns a form such as "40% of the time" or "for 1200 ticks".
func stallText(s pma.Stall) string {
	least := ""
	if s.AtLeast {
		least = "at least "
	}
	if share, known := s.Share(); known {
		return fmt.Sprintf("%s%.0f%% of the time", least, 100*share)
	}
	return fmt.Sprintf("for %s%d ticks", least, s.Ticks)
}

// congestion finds the roots of congestion. A port stalls when the node at its other end
// has no room. If that node is a switch whose own ports stall, the cause lies further on.
func (q *inquiry) congestion() []Finding {
	waitsFor := q.stallRoots()
	stalled := slices.SortedFunc(maps.Keys(waitsFor), func(a, b *smp.Port) int {
		return cmp.Or(compareStalls(q.traffic[b].stall, q.traffic[a].stall), comparePorts(a, b))
	})
	trees := lists.Group(stalled, func(p *smp.Port) *smp.Port { return waitsFor[p] })
	return lists.Map(trees, func(tree []*smp.Port) Finding {
		root := waitsFor[tree[0]]
		return q.congestionAt(root, tree[0], without(tree, root))
	})
}

// stallRoots returns, for each stalled link, the link that holds it up in the end. That is
// a stalled link with nothing stalled after it, or a link that is full.
func (q *inquiry) stallRoots() map[*smp.Port]*smp.Port {
	next := map[*smp.Port]*smp.Port{}
	for out := range q.links {
		if out.Peer != nil && isStalled(q.traffic[out].stall) {
			next[out] = q.heldUpBy(out)
		}
	}
	roots := make(map[*smp.Port]*smp.Port, len(next))
	for out := range next {
		chain := []*smp.Port{out}
		for at := next[out]; at != nil && !slices.Contains(chain, at); at = next[at] {
			chain = append(chain, at)
		}
		root := chain[len(chain)-1]
		if again := slices.Index(chain, next[root]); again >= 0 { // links that wait for each other have one root
			root = slices.MinFunc(chain[again:], comparePorts)
		}
		roots[out] = root
	}
	return roots
}

// heldUpBy returns the link, one hop on, that a stalled link waits for, or nil.
func (q *inquiry) heldUpBy(out *smp.Port) *smp.Port {
	if out.Peer.IsEndPort() {
		return nil
	}
	wanted := map[*smp.Port]bool{}
	for _, to := range q.links[out] {
		wanted[to] = true
	}
	var stalled, full []*smp.Port
	for p := range out.Peer.Node.Ports() {
		if p.Peer == nil || p == out.Peer || !slices.ContainsFunc(q.links[p], func(to *smp.Port) bool { return wanted[to] }) {
			continue
		}
		if isStalled(q.traffic[p].stall) {
			stalled = append(stalled, p)
		} else if q.load(p) >= fullLink {
			full = append(full, p)
		}
	}
	switch {
	case len(stalled) > 0:
		return slices.MaxFunc(stalled, func(a, b *smp.Port) int {
			return compareStalls(q.traffic[a].stall, q.traffic[b].stall)
		})
	case len(full) > 0:
		return slices.MaxFunc(full, func(a, b *smp.Port) int { return cmp.Compare(q.load(a), q.load(b)) })
	}
	return nil
}

// load returns the share of its rate that a port has sent.
func (q *inquiry) load(p *smp.Port) float64 {
	if gbps := p.Link().Gbps(); gbps > 0 {
		return q.traffic[p].gbps / gbps
	}
	return 0
}

// congestionAt describes one root, with the links that wait behind it. The worst of all
// these links decides the severity.
func (q *inquiry) congestionAt(root, worst *smp.Port, behind []*smp.Port) Finding {
	stall := q.traffic[root].stall
	f := Finding{Port: root, Others: behind, Figures: Figures{"links_behind": float64(len(behind))}}
	switch {
	case !isStalled(stall):
		f.Message = fmt.Sprintf("the link to %v is full, at %.0f of %g Gb/s",
			root.Peer.Node, q.traffic[root].gbps, root.Link().Gbps())
		f.Advice = "more traffic goes this way than the link carries: check the routing, and how the job places its ranks"
		f.Figures["gbps"], stall = math.Round(q.traffic[root].gbps), q.traffic[worst].stall
	case root.Peer.IsEndPort():
		f.Port = root.Peer
		f.Message = fmt.Sprintf("the host takes data too slowly: %v waits to send to it %s", root, stallText(stall))
		f.Advice = "on that host, check the PCIe link of the adapter, the memory bandwidth and the process that receives"
	default:
		f.Message = fmt.Sprintf("the port waits %s for %v, and none of the links that were read explains it",
			stallText(stall), root.Peer.Node)
		f.Advice = fmt.Sprintf("other traffic probably fills %v: read its other ports with ibkit queryerrors", root.Peer.Node)
	}
	if len(behind) > 0 {
		f.Message += fmt.Sprintf("; %s behind it, such as %v (%s)",
			words.Count(len(behind), "link only waits", "links only wait"), behind[0], stallText(q.traffic[behind[0]].stall))
	}
	if share, known := stall.Share(); known {
		f.Figures["stalled_percent"] = math.Round(100 * share)
	} else {
		f.Figures["stalled_ticks"] = float64(stall.Ticks)
	}
	if share, _ := q.traffic[worst].stall.Share(); share >= badStall {
		f.Severity = Warning
	}
	return f
}
