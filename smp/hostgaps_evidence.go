package smp

import "slices"

// evidence is how strongly the cabling points to a fault.
type evidence int

const (
	noEvidence evidence = iota
	weakEvidence
	strongEvidence
)

// isInRun reports whether the hosts before or after host i, in the order of names, have
// the same slots. Hosts that are built alike are numbered in a row, while faults are
// scattered. Two such hosts in the midst of others are not a run, since one split cable
// serves two hosts.
func (c *hostCabling) isInRun(i int) bool {
	hasStem := func(at int) bool { return at >= 0 && at < len(c.hosts) && c.hosts[at].stem == c.hosts[i].stem }
	isAlike := func(at int) bool { return hasStem(at) && c.hosts[at].kind == c.hosts[i].kind }
	before, after := i-1-oneIf(isAlike(i-1)), i+1+oneIf(isAlike(i+1))
	switch after - before - 1 {
	case 1:
		return false
	case 2:
		return !hasStem(before) || !hasStem(after) || isAlike(before) || isAlike(after)
	}
	return true
}

// evidence weighs the hosts that have the missing ports against those that lack them.
func (s *shortfall) evidence(inRun bool) evidence {
	h, full := s.host, s.model.kind
	have, lack := full.stems[h.stem], h.kind.stems[h.stem]
	keepsMost, keepsHalf := len(s.matches) > len(s.missing), len(s.matches) == len(s.missing)
	limit := strongEvidence
	if have == 0 { // No host that has all the ports has a name like this one's.
		have, lack = len(full.hosts), len(h.kind.hosts)
		switch {
		case !keepsMost && (!keepsHalf || !full.hasNoCommonStem()):
			return noEvidence
		case !keepsMost || !full.hasNoCommonStem():
			limit = weakEvidence
		}
	}
	if inRun && (s.lacksOtherAdapters() || !keepsMost && s.lacksTheLast()) {
		limit = weakEvidence
	}
	switch {
	case have < 2:
		return noEvidence
	case keepsMost && have >= lack:
		return limit
	case keepsMost && 3*have >= lack:
		return weakEvidence
	case keepsHalf && s.keepsItsLeaves() && (lack == 1 && have > 2 || 5*lack <= have):
		return limit
	case keepsHalf && 2*lack <= have, lack == 1 && have > 2 && s.keepsItsLeaves():
		return weakEvidence
	}
	return noEvidence
}

// keepsItsLeaves reports whether each port of the host is where the model has that slot.
func (s *shortfall) keepsItsLeaves() bool {
	for own, other := range s.matches {
		if s.host.leaves[own] != s.model.leaves[other] || s.host.kind.slots[own] != s.model.kind.slots[other] {
			return false
		}
	}
	return true
}

// lacksTheLast reports whether the host's devices are numbered with no gap, as they
// are in a host that was built with fewer.
func (s *shortfall) lacksTheLast() bool { return s.missing[0] == len(s.matches) }

// lacksOtherAdapters reports whether a missing port is of another product or speed than
// those that the host has, as an adapter for storage often is.
func (s *shortfall) lacksOtherAdapters() bool {
	ports := s.model.hosts[0].ports
	return slices.ContainsFunc(s.missing, func(missing int) bool {
		return !slices.ContainsFunc(s.matches, func(kept int) bool {
			return ports[kept].Node.DeviceID == ports[missing].Node.DeviceID && ports[kept].Link() == ports[missing].Link()
		})
	})
}
