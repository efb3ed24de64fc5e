package smp

import "slices"

// weigh judges whether a switch with too few uplinks has lost some. Faults take a few
// cables here and there. A switch that is built with fewer has them spread evenly, or
// serves fewer hosts, or is of another kind.
func (r *tier) weigh(v *vertex, n norm) evidence {
	has, bundles := r.uplinks(v), v.bundlesTo(r.level+1)
	short := n.uplinks - has
	_, even := mode(bundles, func(b bundle) int { return b.cables })
	isEven := len(bundles) > 1 && even == len(bundles) && len(bundles) >= len(n.model) && short%len(bundles) == 0
	isFew := 4*short <= n.uplinks || short == 1 && n.uplinks > 2
	hasLess := 4*v.load() < 3*n.load
	servesLess := hasLess && v.load()*n.uplinks <= (n.load+1)*has
	isMuch := isEven || 4*short > n.uplinks
	isOther := isMuch && !v.isLike(n.near) || short > 2 && len(n.whole) > 0 && !v.isLike(n.whole)
	switch {
	case (isEven || !isFew) && (servesLess || isOther):
		return noEvidence
	case !n.firm || isOther || !isFew && hasLess || servesLess && (short > 2 || isMuch),
		isEven && (hasLess || r.patternFollowedBy(v, n.whole) == nil), r.isBuiltSmaller(v, n):
		return weakEvidence
	}
	return strongEvidence
}

// isLike reports whether another switch is the same product and, if v is a leaf, has
// hosts whose names differ from those of v's only in their numbers.
func (v *vertex) isLike(peers switchGraph) bool {
	stem := v.hostStem()
	return slices.ContainsFunc(peers, func(peer *vertex) bool {
		return peer != v && peer.node.DeviceID == v.node.DeviceID &&
			peer.node.NumPorts() == v.node.NumPorts() && (stem == "" || peer.hostStem() == stem)
	})
}

// hostStem returns the letters of the commonest host name on a switch that serves mostly hosts, or "".
func (v *vertex) hostStem() (stem string) {
	counts := map[string]int{}
	for next := range v.node.Neighbors() {
		if name := next.HostName(); next.IsHost() && name != "" && 2*v.hosts > v.load() {
			name = stemOf(name)
			if counts[name]++; counts[name] > counts[stem] {
				stem = name
			}
		}
	}
	return stem
}
