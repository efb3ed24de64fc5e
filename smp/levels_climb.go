package smp

import "slices"

// climb ranks the switches that the leaves reach, level by level. A neighbor of one
// level may be above that level. It may also be below it, like a new leaf or pod that
// has no hosts yet. climb returns, by index, which switches it found on the way up.
func (g switchGraph) climb(leaves switchGraph) (placed []bool) {
	g.unrank()
	for _, v := range leaves {
		v.level = 0
	}
	c := climber{parts: newPartition(len(g)), placed: make([]bool, len(g)), shared: make([]int, len(g))}
	var hanging switchGraph
	for level := leaves.rankNeighbors(1); len(level) > 0; {
		c.parts.mergeBelow(level)
		above, below := c.divide(level.rankNeighbors(level[0].level + 1))
		for _, v := range below {
			v.level -= 2
		}
		level, hanging = above, append(hanging, below...)
	}
	for ; len(hanging) > 0; hanging = hanging[1:] {
		hanging = append(hanging, hanging[:1].rankNeighbors(max(hanging[0].level-1, 0))...)
	}
	return c.placed
}

type climber struct {
	parts  partition // the switches that the levels so far join: pods, and then sets of pods
	placed []bool
	shared []int // zero between the calls of likeness
}

// divide separates the switches that are above the last level from those that hang
// below it. A switch that joins two parts of the levels below is above. Any other
// switch goes with the switches whose cabling is most like its own.
func (c climber) divide(next switchGraph) (above, below switchGraph) {
	for _, v := range next {
		c.placed[v.index] = c.joinsParts(v) || v.isInsideDirector()
	}
	isAbove := func(v *vertex) bool {
		if c.placed[v.index] {
			return true
		}
		upper, lower := c.likeness(v)
		if v.hosts > 0 {
			return upper >= 0.5 && upper > lower
		}
		return len(next) > 1 && (lower <= 0.5 || upper >= lower)
	}
	above = next.those(isAbove)
	for _, v := range above {
		c.placed[v.index] = true
	}
	return above, slices.DeleteFunc(next, func(v *vertex) bool { return c.placed[v.index] })
}

func (c climber) joinsParts(v *vertex) bool {
	part := -1
	for _, b := range v.bundles {
		if b.to.level != v.level-1 {
			continue
		}
		if part >= 0 && part != c.parts.of(b.to) {
			return true
		}
		part = c.parts.of(b.to)
	}
	return false
}

// isInsideDirector reports whether v is cabled only to chips of its own system, and
// one of those leads down to another system.
func (v *vertex) isInsideDirector() bool {
	system := v.node.SystemGUID
	isOutside := func(b bundle) bool { return b.to.node.SystemGUID != system }
	return system != 0 && !slices.ContainsFunc(v.bundles, isOutside) &&
		slices.ContainsFunc(v.bundles, func(line bundle) bool {
			return slices.ContainsFunc(line.to.bundles, func(b bundle) bool { return b.to.level == v.level-2 && isOutside(b) })
		})
}

// likeness compares v's neighbors on the last level with those of other switches. It
// returns the best match, from 0 to 1, with a switch that is known to be above that
// level, and with one below it.
func (c climber) likeness(v *vertex) (upper, lower float64) {
	last := v.level - 1
	var others switchGraph
	for _, middle := range v.bundles {
		for _, b := range middle.to.bundles {
			other := b.to
			isKnown := other.level == last-1 || other.level == v.level && c.placed[other.index]
			if middle.to.level == last && isKnown {
				if c.shared[other.index]++; c.shared[other.index] == 1 {
					others = append(others, other)
				}
			}
		}
	}
	own := v.neighborsOn(last)
	for _, other := range others {
		shared := c.shared[other.index]
		c.shared[other.index] = 0
		if match := float64(shared) / float64(own+other.neighborsOn(last)-shared); other.level > last {
			upper = max(upper, match)
		} else {
			lower = max(lower, match)
		}
	}
	return upper, lower
}

func (v *vertex) neighborsOn(level int) (count int) {
	for _, b := range v.bundles {
		if b.to.level == level {
			count++
		}
	}
	return count
}
