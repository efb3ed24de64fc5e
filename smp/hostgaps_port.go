package smp

import "slices"

// likelyPort returns the port of its leaf that a missing slot should have, or nil. Racks
// are cabled by a rule, so the distance between two ports of a host is the same for most.
func (c *hostCabling) likelyPort(s *shortfall, slot int) *Port {
	var votes [256]int
	for _, peer := range s.model.hosts {
		for own, other := range s.matches {
			votes[s.host.ports[own].Peer.Num+peer.ports[slot].Peer.Num-peer.ports[other].Peer.Num]++
		}
	}
	for p := range s.model.leaves[slot].Ports() {
		if p.Num != 0 && 2*votes[p.Num] > len(s.model.hosts)*len(s.matches) && (isFree(p) || c.hasStranger(p)) {
			return p
		}
	}
	return nil
}

func isFree(p *Port) bool { return p.Num != 0 && p.Peer == nil && p.Info.State <= StateDown }

// hasStranger reports whether a switch port has a link to an unnamed adapter, or to a
// node that did not answer.
func (c *hostCabling) hasStranger(p *Port) bool {
	if p.Peer == nil {
		return p.Num != 0 && !isFree(p)
	}
	return c.isUnnamed[p.Peer.Node]
}

// isReallyAbsent reports whether the leaf has room for the missing port, and no adapter
// without a name that could be it. An unnamed host has an adapter on each of the leaves.
func (c *hostCabling) isReallyAbsent(missing MissingPort, model *hostLayout) bool {
	if missing.LeafPort != nil {
		return isFree(missing.LeafPort)
	}
	strangers := func(leaf *Node) (n int) {
		for p := range leaf.Ports() {
			if c.hasStranger(p) {
				n++
			}
		}
		return n
	}
	here := strangers(missing.Leaf)
	return slices.ContainsFunc(slices.Collect(missing.Leaf.Ports()), isFree) &&
		(here == 0 || slices.ContainsFunc(model.leaves, func(leaf *Node) bool {
			return leaf != missing.Leaf && strangers(leaf) >= here
		}))
}
