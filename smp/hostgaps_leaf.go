package smp

import (
	"cmp"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
)

// findLostLeaves adds the gaps of hosts of one kind that have lost a whole leaf. No host on
// their other leaves has the missing adapter, so they are compared with hosts elsewhere.
func (c *hostCabling) findLostLeaves(hosts []*cabledHost, unnamedLeaf int, found map[*cabledHost]HostGap) {
	kind := hosts[0].kind
	for _, full := range c.kinds[:min(len(c.kinds), mainKinds)] {
		if full == kind || len(full.slots) > 2*len(kind.slots) || !full.includes(kind) {
			continue
		}
		alike := slices.DeleteFunc(slices.Clone(hosts), func(h *cabledHost) bool {
			_, known := found[h]
			return known || full.stems[h.stem] < 2 && !full.hasNoCommonStem() || c.sharesLeaves(h, full)
		})
		if len(alike) == 0 {
			continue
		}
		lacking, whole := countUnits(alike), countUnits(full.hosts)
		model := full.modelFor(alike[0])
		for _, h := range alike {
			short := newShortfall(h, model, func(own, other int) bool { return kind.slots[own] == full.slots[other] })
			if short == nil {
				continue
			}
			strength := short.evidenceOfLostLeaf(lacking, whole)
			if unnamedLeaf >= len(h.hosts) { // The leaf may be there, with adapters that nobody has named.
				strength = min(strength, weakEvidence)
			}
			if strength != noEvidence {
				found[h] = short.gap(strength)
			}
		}
	}
}

// largestUnnamedLeaf returns the most adapters on a leaf that has no named host.
func (c *hostCabling) largestUnnamedLeaf() (most int) {
	counts := map[*Node]int{}
	for adapter := range c.isUnnamed {
		for leaf := range adapter.Neighbors() {
			if c.onLeaf[leaf] == nil {
				counts[leaf]++
				most = max(most, counts[leaf])
			}
		}
	}
	return most
}

// sharesLeaves reports whether most of a host's leaves serve several hosts of a kind.
func (c *hostCabling) sharesLeaves(h *cabledHost, kind *hostKind) bool {
	shared := 0
	for _, leaf := range h.leaves {
		if c.useOf(leaf, kind).most > 1 {
			shared++
		}
	}
	return 2*shared > len(h.leaves)
}

// countUnits returns how many sets of leaves some hosts of one kind are on. It counts
// the leaves of the slot that has the fewest, because each stray cable adds a leaf to
// its slot.
func countUnits(hosts []*cabledHost) int {
	units := len(hosts)
	for slot := range hosts[0].leaves {
		units = min(units, len(lists.Group(hosts, func(h *cabledHost) *Node { return h.leaves[slot] })))
	}
	return units
}

// modelFor returns the cabling that most hosts of the kind have. It prefers hosts that call
// their devices as a host does, so that a missing device gets the name that the host uses.
func (k *hostKind) modelFor(h *cabledHost) *hostLayout {
	device := h.ports[0].Node.DeviceName()
	sameNames := func(l *hostLayout) int {
		return oneIf(len(l.hosts) > 1 &&
			slices.ContainsFunc(l.hosts[0].Adapters, func(n *Node) bool { return n.DeviceName() == device }))
	}
	return slices.MaxFunc(k.layouts, func(a, b *hostLayout) int {
		return cmp.Or(cmp.Compare(sameNames(a), sameNames(b)), cmp.Compare(len(a.hosts), len(b.hosts)))
	})
}

// evidenceOfLostLeaf weighs the sets of leaves whose hosts lack the ports against those
// whose hosts have them.
func (s *shortfall) evidenceOfLostLeaf(lacking, whole int) evidence {
	var lost []*Node
	for _, slot := range s.missing {
		if leaf := s.model.leaves[slot]; !slices.Contains(lost, leaf) {
			lost = append(lost, leaf)
		}
	}
	isLost := func(kept int) bool { return slices.Contains(lost, s.model.leaves[kept]) }
	sharesLostLeaf := slices.ContainsFunc(s.matches, isLost)
	keepsMost, size, usualSize := len(s.matches) > len(s.missing), len(s.host.hosts), len(s.model.hosts)
	// A storage or login host can be cabled just like those that have lost an adapter.
	isOther := func(h *cabledHost) bool { return h.stem != s.host.stem }
	namesakes := len(slices.DeleteFunc(slices.Clone(s.host.hosts), isOther))
	switch {
	case sharesLostLeaf || usualSize < 2 || lacking > whole:
		return noEvidence
	case keepsMost && len(lost) == 1 && !s.lacksOtherAdapters():
		return strongEvidence
	case keepsMost:
		return weakEvidence
	case len(lost) > 1 || size < 2 || s.lacksOtherAdapters() || s.model.kind.stems[s.host.stem] < 2:
		return noEvidence
	case !s.lacksTheLast() || lacking == 1 && namesakes <= usualSize && 4*namesakes >= 3*usualSize:
		return strongEvidence
	case lacking == 1:
		return weakEvidence
	}
	return noEvidence
}
