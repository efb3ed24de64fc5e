package smp

import (
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
)

// HostGap is a host that has fewer ports in the subnet than the hosts like it.
type HostGap struct {
	Host    Host
	Missing []MissingPort
	Usual   int // how many ports the hosts like it have
	Peers   int // how many hosts like it have them all

	// Likely is false if the host may well be built that way, or if the adapter may be
	// there under another name.
	Likely bool
}

// MissingPort is a port that a host lacks.
type MissingPort struct {
	Like *Port // the same port of a host that has it
	Rail int   // an index of [Subnet.Rails], or -1
	Leaf *Node // the switch that it should be on; nil if that leaf is missing too

	// LeafPort is the port that the cabling of the other hosts points to, or nil. It has
	// a link if an adapter is there that has no host's name, or that did not answer.
	LeafPort *Port
}

// HostGaps returns the hosts that lack an adapter, or one of an adapter's ports, in the
// order of their names.
//
// A host is compared with those on the same leaves, if it has the same kind of adapter and
// a name that differs from theirs only in its numbers. That leaves out storage and login
// hosts. If a whole leaf is missing, its hosts are compared with those of other leaves.
// Adapters that have no [Node.HostName] are not judged.
func (s *Subnet) HostGaps() []HostGap { return newHostCabling(s).gaps() }

// shortfall compares a host with a model, which is the cabling of hosts with more
// ports.
type shortfall struct {
	host    *cabledHost
	model   *hostLayout
	matches []int // for each slot of the host, the model's
	missing []int // the model's other slots
}

func (c *hostCabling) gaps() []HostGap {
	found := map[*cabledHost]HostGap{}
	var alone []*cabledHost // no host on their leaves shows that they lack anything
	for i, h := range c.hosts {
		short, strength := c.compareWithNeighbors(h), noEvidence
		if short != nil {
			strength = short.evidence(c.isInRun(i))
		}
		if strength == noEvidence {
			alone = append(alone, h)
			continue
		}
		gap := short.gap(strength)
		for i, slot := range short.missing {
			port := &gap.Missing[i]
			port.Leaf, port.LeafPort = short.model.leaves[slot], c.likelyPort(short, slot)
			gap.Likely = gap.Likely && c.isReallyAbsent(*port, short.model)
		}
		found[h] = gap
	}
	unnamedLeaf := c.largestUnnamedLeaf()
	for _, hosts := range lists.Group(alone, func(h *cabledHost) *hostKind { return h.kind }) {
		c.findLostLeaves(hosts, unnamedLeaf, found)
	}
	return c.withRails(found)
}

func (c *hostCabling) withRails(found map[*cabledHost]HostGap) (gaps []HostGap) {
	if len(found) == 0 {
		return nil
	}
	_, numbers := c.rails()
	for _, h := range c.hosts {
		gap, lacks := found[h]
		for i, port := range gap.Missing {
			if rail, known := numbers[port.Like]; known {
				gap.Missing[i].Rail = rail
			}
		}
		if lacks {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// compareWithNeighbors returns how a host falls short of the usual host on its leaves, or nil.
func (c *hostCabling) compareWithNeighbors(h *cabledHost) *shortfall {
	model := c.usualNeighbor(h, func(l *hostLayout) bool { return len(l.leaves) > len(h.leaves) })
	if model == nil {
		return nil
	}
	sameLeaf := func(own, other int) bool { return h.leaves[own] == model.leaves[other] }
	sameSlot := func(own, other int) bool { return h.kind.slots[own] == model.kind.slots[other] }
	// The leaf is a better guide than the device's name. When a card drops off the bus,
	// the driver gives its name to the next card.
	return newShortfall(h, model, func(own, other int) bool { return sameLeaf(own, other) && sameSlot(own, other) },
		sameLeaf, sameSlot)
}

// newShortfall matches each port of the host with one of the model, by the first rule
// that fits. It returns nil if a port has no match, or is of another kind of adapter.
func newShortfall(h *cabledHost, model *hostLayout, rules ...func(own, other int) bool) *shortfall {
	s := &shortfall{host: h, model: model, matches: slices.Repeat([]int{-1}, len(h.ports))}
	taken := make([]bool, len(model.leaves))
	for _, fits := range rules {
		for own := range s.matches {
			for other := 0; other < len(taken) && s.matches[own] < 0; other++ {
				if !taken[other] && fits(own, other) {
					s.matches[own], taken[other] = other, true
				}
			}
		}
	}
	for other := range taken {
		if !taken[other] {
			s.missing = append(s.missing, other)
		}
	}
	if slices.Contains(s.matches, -1) || !s.hasSameAdapters() {
		return nil
	}
	return s
}

// hasSameAdapters reports whether any port of the host is of the same product as in the model.
func (s *shortfall) hasSameAdapters() bool {
	for own, other := range s.matches {
		if slices.ContainsFunc(s.model.hosts, func(peer *cabledHost) bool {
			return peer.ports[other].Node.DeviceID == s.host.ports[own].Node.DeviceID
		}) {
			return true
		}
	}
	return false
}

func (s *shortfall) gap(strength evidence) HostGap {
	full := s.model.kind
	gap := HostGap{Host: s.host.Host, Usual: len(full.slots), Peers: len(full.hosts), Likely: strength == strongEvidence}
	for _, slot := range s.missing {
		gap.Missing = append(gap.Missing, MissingPort{Like: s.model.hosts[0].ports[slot], Rail: -1})
	}
	return gap
}
