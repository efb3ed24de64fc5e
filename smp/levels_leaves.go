package smp

import "slices"

// rankAsTree finds the leaves, and climbs from them. Not every switch with hosts is a
// leaf: a core with a few storage hosts differs from a half-filled leaf only in that it
// joins pods. So the fullest switches become leaves first. Those with fewer hosts
// follow only if the climb has not placed them higher up.
func (g switchGraph) rankAsTree() {
	var leaves switchGraph
	waiting := g.mayBeLeaves()
	for g.unrank(); len(waiting) > 0; {
		usual := waiting.usualHosts()
		isFull := func(v *vertex) bool { return 2*v.hosts > usual || v.hosts >= v.cables }
		leaves, waiting = append(leaves, waiting.those(isFull)...), slices.DeleteFunc(waiting, isFull)
		placed := g.climb(leaves)
		waiting = slices.DeleteFunc(waiting, func(v *vertex) bool { return placed[v.index] && v.level > 1 })
	}
	if odd := g.outOfStep(); len(odd) > 0 {
		g.climb(slices.DeleteFunc(leaves, func(v *vertex) bool { return odd[v] }))
	}
	for _, v := range g.those((*vertex).isChained) {
		v.level = 0
	}
	g.rankHostless()
}

// mayBeLeaves returns the switches with hosts, without those whose neighbors show them to be spines.
func (g switchGraph) mayBeLeaves() switchGraph {
	nearby := make([]int, len(g)) // the hosts of a switch's neighbors
	for _, v := range g {
		for _, b := range v.bundles {
			nearby[v.index] += b.to.hosts
		}
	}
	return g.those(func(v *vertex) bool {
		denser := 0 // the neighbors that have more hosts, and twice as many for each cable
		for _, b := range v.bundles {
			if next := b.to; next.hosts > 2*v.hosts || next.hosts >= v.hosts && nearby[v.index] > 3*nearby[next.index] {
				return false
			} else if next.hosts > v.hosts && next.hosts*v.cables >= 2*v.hosts*next.cables {
				denser++
			}
		}
		return v.hosts > 0 && (denser < 2 || 2*denser < len(v.bundles))
	})
}

// usualHosts returns how many hosts share a switch with the median host.
func (g switchGraph) usualHosts() int {
	var counts []int
	total := 0
	for _, v := range g {
		counts, total = append(counts, v.hosts), total+v.hosts
	}
	slices.Sort(counts)
	for left := total / 2; counts[0] <= left; counts = counts[1:] {
		left -= counts[0]
	}
	return counts[0]
}

// outOfStep returns the leaves that hang on an odd level of a larger tree, as storage
// switches on its cores do. Climbing from such leaves makes a part that has far more
// cables across to the rest than up from its leaves. A small group of a Dragonfly+ has
// that too, but there the other groups are also cabled to each other.
func (g switchGraph) outOfStep() map[*vertex]bool {
	upper, parts := g.those(func(v *vertex) bool { return v.level > 0 }), newPartition(len(g))
	parts.mergeBelow(upper)
	eachAcross := func(do func(from, to, cables int)) {
		for _, v := range upper {
			for _, b := range v.bundles {
				if b.to.level == v.level && parts.of(b.to) != parts.of(v) {
					do(parts.of(v), parts.of(b.to), b.cables)
				}
			}
		}
	}
	up, across, hosts := make([]int, len(g)), make([]int, len(g)), make([]int, len(g))
	leaves := g.those(func(v *vertex) bool { return v.level == 0 })
	for _, v := range leaves {
		up[parts.of(v)] += v.cablesTo(1)
		hosts[parts.of(v)] += v.hosts
	}
	eachAcross(func(from, _, cables int) { across[from] += cables })
	isThin := func(part int) bool { return across[part] > 2*up[part] }
	toFull, amongFull := make([]int, len(g)), 0
	eachAcross(func(from, to, cables int) {
		switch {
		case isThin(to):
		case !isThin(from):
			amongFull += cables
		case hosts[to] > hosts[from]:
			toFull[from] += cables
		}
	})
	odd := map[*vertex]bool{}
	for _, v := range leaves {
		if part := parts.of(v); 2*toFull[part] > across[part] && toFull[part] > amongFull {
			odd[v] = true
		}
	}
	return odd
}

// isChained reports whether v has hosts, and is cabled only to a leaf that has real spines.
func (v *vertex) isChained() bool {
	return v.hosts > 0 && len(v.bundles) == 1 && v.bundles[0].to.level == 0 &&
		slices.ContainsFunc(v.bundles[0].to.bundles, func(b bundle) bool { return len(b.to.bundles) > 1 })
}

// cablesTo counts the switch's cables to the switches of one level.
func (v *vertex) cablesTo(level int) (cables int) {
	for _, b := range v.bundles {
		if b.to.level == level {
			cables += b.cables
		}
	}
	return cables
}
