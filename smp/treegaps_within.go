package smp

import "slices"

// findLinksWithin finds the cables that are missing between the switches of one level,
// as between the spines of a Dragonfly+ or in a torus. Most of the switches must have
// the same number of such cables. Two switches that have fewer are paired only if
// neither has another possible partner.
func (t *treeSurvey) findLinksWithin(level int) {
	within := func(v *vertex) int { return v.cablesTo(level) }
	all := t.graph.those(func(v *vertex) bool { return v.level == level && within(v) > 0 })
	usual, count := mode(all, within)
	if usual < 2 || 2*count <= len(all) || slices.ContainsFunc(all, func(v *vertex) bool { return within(v) > usual }) {
		return
	}
	whole := all.those(func(v *vertex) bool { return within(v) == usual })
	parallel, _ := mode(whole, func(v *vertex) int { return usual / v.neighborsOn(level) })
	lacks := func(v *vertex) int { return min(usual-within(v)-v.looseEnds(), v.freePorts()) }
	wanted := map[*vertex][]bundle{}
	for _, v := range all.those(func(v *vertex) bool { return within(v) < usual && lacks(v) > 0 }) {
		wanted[v] = nil
	}
	for v := range wanted {
		for _, other := range v.nearby() {
			if _, isShort := wanted[other]; isShort && v.cablesWith(other) < parallel {
				wanted[v] = append(wanted[v], bundle{other, parallel - v.cablesWith(other)})
			}
		}
	}
	for _, v := range all {
		for _, b := range wanted[v] {
			if v.index < b.to.index && countCables(wanted[v]) == lacks(v) && countCables(wanted[b.to]) == lacks(b.to) {
				gap := LinkGap{From: v.node, To: b.to.node, Cables: b.cables, Usual: usual, Has: within(v), Toward: level}
				gap.Likely = len(all) >= 6
				t.addLink(gap, nil, nil)
			}
		}
	}
}

// nearby returns the other switches that up to three cables within v's level lead to.
func (v *vertex) nearby() (found switchGraph) {
	seen, edge := map[*vertex]bool{v: true}, switchGraph{v}
	for range 3 {
		start := len(found)
		for _, from := range edge {
			for _, b := range from.bundles {
				if b.to.level == v.level && !seen[b.to] {
					found, seen[b.to] = append(found, b.to), true
				}
			}
		}
		edge = found[start:]
	}
	return found
}
