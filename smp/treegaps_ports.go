package smp

import (
	"slices"

	"github.com/ibkit/ibkit/ibmad"
)

// likelyPorts returns the ports at which v should have so many cables to another
// switch, or nil if no rule points to just so many.
func (t *treeSurvey) likelyPorts(v, to *vertex, cables int, like switchGraph) []*Port {
	free := v.portsThat(t.isOpen)
	pattern := t.patternFollowedBy(v, like)
	leadsThere := func(n *Node, num ibmad.PortNum) bool { return peerAt(n, num) == to.node }
	for _, fits := range []func(*Port) bool{
		func(p *Port) bool {
			return slices.ContainsFunc(pattern, func(other *vertex) bool { return leadsThere(other.node, p.Num) })
		},
		func(p *Port) bool { return leadsThere(v.node, p.Num-1) && leadsThere(v.node, p.Num+1) },
		func(p *Port) bool { return v.level > 0 && t.wentDown(p) }, // a leaf's ports go down with its hosts
		func(*Port) bool { return true },
	} {
		if ports := slices.DeleteFunc(slices.Clone(free), func(p *Port) bool { return !fits(p) }); len(ports) == cables {
			return ports
		}
	}
	return nil
}

// peerAt returns the node on a port, or nil.
func peerAt(n *Node, num ibmad.PortNum) *Node {
	if p := n.Port(num); p != nil && p.Peer != nil {
		return p.Peer.Node
	}
	return nil
}

// patternFollowedBy returns a few of the other switches that reach their common
// neighbors by the same ports as v.
func (t *treeSurvey) patternFollowedBy(v *vertex, like switchGraph) (pattern switchGraph) {
	const enough, mostTried = 4, 64
	for _, other := range like[:min(len(like), mostTried)] {
		same, differ := 0, 0
		for p := range v.node.Ports() {
			switch theirs := peerAt(other.node, p.Num); {
			case p.Peer == nil || p.Peer.Node.Type != Switch || theirs == nil:
			case theirs == p.Peer.Node:
				same++
			case other.cablesWith(t.of[p.Peer.Node]) > 0:
				differ++
			}
		}
		if other != v && same > 4*differ {
			if pattern = append(pattern, other); len(pattern) == enough {
				break
			}
		}
	}
	return pattern
}
