package smp

import (
	"cmp"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
)

// tier is the cables from one level of a tree up to the next.
type tier struct {
	*treeSurvey
	level    int
	up, down []int // by index: how many of these cables a lower switch has, and an upper one
	// usual is the commonest number of uplinks, and usualCount how many switches have it.
	usual, usualCount int
	blocks            []*block
	families          []*family
	isRegular         bool // few of the lower switches are cabled to each other, and few upper ones lead nowhere
}

// block is the switches that a tier's cables join, such as a pod.
type block struct {
	lower, upper switchGraph
	usualDown    int // the commonest number of cables that an upper switch has
}

// family is the switches of a block whose uplinks lead to about the same switches.
// Most blocks are one family. The leaves on a director's line chips make several.
type family struct {
	*block
	members switchGraph
	model   []bundle // the uplinks that at least half of the members have
}

func (t *treeSurvey) newTier(level int) *tier {
	r := &tier{treeSurvey: t, level: level, up: make([]int, len(t.graph)), down: make([]int, len(t.graph))}
	lower := t.graph.those(func(v *vertex) bool { return v.level == level && v.cablesTo(level+1) > 0 })
	upper := t.graph.those(func(v *vertex) bool { return v.level == level+1 && v.cablesTo(level) > 0 })
	for _, v := range lower {
		r.up[v.index] = v.cablesTo(level + 1)
	}
	for _, v := range upper {
		r.down[v.index] = v.cablesTo(level)
	}
	r.usual, r.usualCount = mode(lower, r.uplinks)
	strays := lower.those(func(v *vertex) bool { return v.cablesTo(level) > 0 })
	strays = append(strays, upper.those(func(v *vertex) bool { return len(v.bundles) == 1 })...)
	r.isRegular = 4*len(strays) <= len(lower)+len(upper)
	parts := newPartition(len(t.graph))
	parts.mergeBelow(upper)
	for _, joined := range lists.Group(slices.Concat(lower, upper), parts.of) {
		first := slices.IndexFunc(joined, func(v *vertex) bool { return v.level > level })
		b := &block{lower: joined[:first], upper: joined[first:]}
		b.usualDown, _ = mode(b.upper, func(v *vertex) int { return r.down[v.index] })
		r.blocks = append(r.blocks, b)
		r.families = append(r.families, r.divide(b, b.lower)...)
	}
	return r
}

func (r *tier) uplinks(v *vertex) int { return r.up[v.index] }

// divide sorts some switches of a block into families. The largest groups of switches
// with the same neighbors each start a family. Every other switch joins the family that
// has most of its neighbors.
func (r *tier) divide(b *block, switches switchGraph) (families []*family) {
	alike := lists.Group(switches, r.neighborsKey)
	slices.SortStableFunc(alike, func(a, b []*vertex) int {
		return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(r.uplinks(b[0]), r.uplinks(a[0])))
	})
	founded := map[*vertex][]*family{} // by the upper switches of the founder
	for _, group := range alike {
		uplinks := group[0].bundlesTo(r.level + 1)
		var best *family
		shared := map[*family]int{}
		for _, up := range uplinks {
			for _, f := range founded[up.to] {
				if shared[f]++; shared[f] > shared[best] {
					best = f
				}
			}
		}
		if 3*shared[best] < 2*len(uplinks) {
			best = &family{block: b}
			families = append(families, best)
			for _, up := range uplinks {
				founded[up.to] = append(founded[up.to], best)
			}
		}
		best.members = append(best.members, group...)
	}
	for _, f := range families {
		f.model = r.modelOf(f.members)
	}
	return families
}

// neighborsKey is the same for switches that have the same neighbors above.
func (r *tier) neighborsKey(v *vertex) string {
	set := make([]byte, len(r.graph)/8+1)
	for _, b := range v.bundles {
		if b.to.level > r.level {
			set[b.to.index/8] |= 1 << (b.to.index % 8)
		}
	}
	return string(set)
}

func (r *tier) modelOf(members switchGraph) (model []bundle) {
	var all []bundle
	for _, v := range members {
		all = append(all, v.bundlesTo(r.level+1)...)
	}
	for _, same := range lists.Group(all, func(b bundle) *vertex { return b.to }) {
		slices.SortFunc(same, func(a, b bundle) int { return b.cables - a.cables })
		if median := (len(members) - 1) / 2; median < len(same) {
			model = append(model, same[median])
		}
	}
	return model
}

// isMain reports whether the family has most of its block's lower switches.
func (f *family) isMain() bool { return 2*len(f.members) > len(f.lower) }

// uppers returns the switches that the model leads to.
func (f *family) uppers() switchGraph {
	return lists.Map(f.model, func(b bundle) *vertex { return b.to })
}

// parallel returns the commonest number of cables from a member to one upper switch.
func (f *family) parallel() int {
	cables, _ := mode(f.model, func(b bundle) int { return b.cables })
	return cables
}

func countCables(bundles []bundle) (cables int) {
	for _, b := range bundles {
		cables += b.cables
	}
	return cables
}
