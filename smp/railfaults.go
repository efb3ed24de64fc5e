package smp

import "slices"

// RailFault is one mistake that has put adapters on the leaves of other rails.
type RailFault struct {
	// Strays has two crossed cables, or else the other misplaced cables of one host.
	Strays []StrayPort
	// Crossed says that swapping the two plugs at the leaves mends the fault.
	Crossed bool
	// Likely is false if there are too few hosts to be sure, or too many exceptions to the rule.
	Likely bool
}

// StrayPort is a host's port that is on another rail's leaf.
type StrayPort struct {
	Port  *Port
	Like  *Port // a port of another host that belongs on the leaf where Port is
	Peers int   // how many hosts have Like's device on that leaf
	Leaf  *Node // the leaf that Port belongs on, or nil if that cannot be told
}

// RailFaults returns the adapters that are on another rail's leaf, in the order of their
// hosts' names. A host is compared with those that have the same devices and leaves. A
// subnet whose leaves do not each serve their own rails has no such faults.
func (s *Subnet) RailFaults() []RailFault {
	c := newHostCabling(s)
	judge := railJudge{c, map[kindOnLeaf]leafUse{}, map[*hostKind][]railRule{}}
	var strays []stray
	for _, h := range c.hosts {
		strays = append(strays, judge.straysOf(h)...)
	}
	return pairStrays(strays)
}

type stray struct {
	StrayPort
	host   *cabledHost
	likely bool
}

// railJudge finds stray ports, and caches its counts.
type railJudge struct {
	*hostCabling
	uses  map[kindOnLeaf]leafUse
	rules map[*hostKind][]railRule
}

type kindOnLeaf struct {
	kind *hostKind
	leaf *Node
}

func (j *railJudge) use(leaf *Node, kind *hostKind) leafUse {
	use, known := j.uses[kindOnLeaf{kind, leaf}]
	if !known {
		use = j.useOf(leaf, kind)
		j.uses[kindOnLeaf{kind, leaf}] = use
	}
	return use
}

func (j *railJudge) straysOf(h *cabledHost) (strays []stray) {
	model := j.railModel(h)
	if model == nil {
		return nil
	}
	kind := model.kind
	isStranger := !kind.hasNoCommonStem() &&
		!slices.ContainsFunc(model.hosts, func(peer *cabledHost) bool { return peer.stem == h.stem })
	if isStranger && len(h.ports) <= 2 { // a storage or login host, which needs no rails
		return nil
	}
	for own, p := range h.ports {
		slot, use := slices.Index(kind.slots, h.kind.slots[own]), j.use(h.leaves[own], kind)
		if slot < 0 || kind.slots[slot].device == "" || use.carries(slot) || !use.isRailLeaf() {
			continue
		}
		usual := slices.Index(use.bySlot, use.most)
		rule, ruleOfLeaf := j.ruleOf(kind, slot), j.ruleOf(kind, usual)
		if !rule.holds() || !ruleOfLeaf.holds() || rule.shares(usual) {
			continue
		}
		like := j.portOn(h.leaves[own], kind, usual)
		s := stray{StrayPort: StrayPort{Port: p, Like: like, Peers: use.most}, host: h}
		if leaf := model.leaves[slot]; j.use(leaf, kind).carries(slot) {
			s.Leaf = leaf
		}
		// The two ports of a host's only adapter back each other up, so either order is
		// right.
		s.likely = !isStranger && len(h.Adapters) > 1 &&
			(rule.isClear() || max(rule.broken, ruleOfLeaf.broken) <= 1 && use.most > 2)
		strays = append(strays, s)
	}
	return strays
}

// railModel returns the cabling that a host should have, or nil if no other is more usual than its own.
func (j *railJudge) railModel(h *cabledHost) *hostLayout {
	if len(h.ports) < 2 {
		return nil
	}
	model := j.usualNeighbor(h, func(other *hostLayout) bool {
		kind := other.kind
		if kind == h.kind {
			return len(other.hosts) > len(h.hosts)
		}
		few, many := min(len(kind.slots), len(h.ports)), max(len(kind.slots), len(h.ports))
		return len(kind.hosts) >= 3*len(h.kind.hosts) && 2*few > many && (kind.includes(h.kind) || h.kind.includes(kind))
	})
	if model == nil || len(model.hosts) < 2 || model.kind != h.kind && isInOrder(h.leaves, model.leaves) {
		return nil
	}
	return model
}

// isInOrder reports whether a host goes through the model's leaves in the model's order.
// Then only its names differ, as they do when a card more or less shifts the numbers.
func isInOrder(leaves, model []*Node) bool {
	rest := model
	for _, leaf := range leaves {
		if at := slices.Index(rest, leaf); at >= 0 {
			rest = rest[at+1:]
		} else if slices.Contains(model, leaf) {
			return false
		}
	}
	return true
}

// portOn returns a port of some host of a kind that has a slot on a leaf.
func (j *railJudge) portOn(leaf *Node, kind *hostKind, slot int) *Port {
	layouts := j.onLeaf[leaf]
	i := slices.IndexFunc(layouts, func(l *hostLayout) bool { return l.kind == kind && l.leaves[slot] == leaf })
	return layouts[i].hosts[0].ports[slot]
}

// pairStrays makes a fault of each two ports that are on each other's leaves, and one of
// the other ports of each host.
func pairStrays(strays []stray) (faults []RailFault) {
	type move struct{ from, to *Node }
	byMove := map[move][]int{}
	for i, s := range strays {
		key := move{s.Port.Peer.Node, s.Leaf}
		byMove[key] = append(byMove[key], i)
	}
	partners := map[int]int{}
	for _, inOneHost := range [...]bool{true, false} {
		for i, s := range strays {
			for _, other := range byMove[move{s.Leaf, s.Port.Peer.Node}] {
				_, paired := partners[i]
				if _, taken := partners[other]; !paired && !taken && (!inOneHost || strays[other].host == s.host) {
					partners[i], partners[other] = other, i
				}
			}
		}
	}
	rest := map[*cabledHost]int{}
	for i, s := range strays {
		partner, paired := partners[i]
		at, known := rest[s.host]
		switch {
		case paired && partner < i:
		case paired:
			other := strays[partner]
			faults = append(faults, RailFault{[]StrayPort{s.StrayPort, other.StrayPort}, true, s.likely || other.likely})
		case known:
			faults[at].Strays, faults[at].Likely = append(faults[at].Strays, s.StrayPort), faults[at].Likely || s.likely
		default:
			rest[s.host] = len(faults)
			faults = append(faults, RailFault{Strays: []StrayPort{s.StrayPort}, Likely: s.likely})
		}
	}
	return faults
}
