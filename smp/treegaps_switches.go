package smp

import (
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
)

// side is the lower or the upper switches of a family. A switch that is lost from the
// other side leaves a vacancy on each of them.
type side struct {
	switches   switchGraph
	toward     int // the level of the other side
	facing     int // how many switches the other side has
	parallel   int
	inDirector bool // the other side is a director's line chips, whose slots may be empty
}

// lostSwitches checks each level from the switches below it and above it. It starts at
// the top, since a core that all spines have lost would otherwise be taken for a lost
// leaf in each pod.
func (t *treeSurvey) lostSwitches(tiers []*tier) (gaps []SwitchGap) {
	for level := len(tiers); level >= 0 && len(tiers) > 0; level-- {
		var below, above []vacancy
		if level > 0 {
			below = t.vacancies(tiers[level-1].sides(level))
		}
		if level < len(tiers) {
			above = t.vacancies(tiers[level].sides(level))
		}
		found := t.lostOn(level, below, above, level == len(tiers))
		if len(found) == 0 && level <= 1 {
			found = t.lostAtTheEnd(tiers[0].sides(level))
		}
		for _, gap := range found {
			t.claim(gap.Ports, level)
		}
		gaps = append(found, gaps...)
	}
	return gaps
}

// sides returns the side of each block that faces a level.
func (r *tier) sides(toward int) (sides []side) {
	for _, f := range r.families {
		if !f.isMain() || len(f.model) == 0 {
			continue
		}
		system, uplinks := f.members[0].node.SystemGUID, countCables(f.model)
		s := side{f.uppers(), toward, len(f.members), f.parallel(), system != 0 && system == f.model[0].to.node.SystemGUID}
		if toward > r.level {
			s.inDirector = false
			s.switches, s.facing = f.members.those(func(v *vertex) bool { return 3*r.uplinks(v) >= 2*uplinks }), len(f.model)
		}
		if len(s.switches) > 0 {
			sides = append(sides, s)
		}
	}
	return sides
}

func countLost(vacancies []vacancy) (switches int) {
	for _, c := range vacancies {
		switches += c.count()
	}
	return switches
}

// lostOn weighs the vacancies that face one level. Ports with no link may be spare, so it
// takes a second sign: the ports went down, a name is left out, or other pods are larger.
func (t *treeSurvey) lostOn(level int, below, above []vacancy, isTop bool) (gaps []SwitchGap) {
	names := t.namesLeftOut(level)
	// A switch between two levels leaves a vacancy on both.
	onBoth := len(below) > 0 && countLost(below) == countLost(above) &&
		!slices.ContainsFunc(above, func(c vacancy) bool { return !c.likely && c.others == 0 })
	for i := range below {
		c := &below[i]
		isFew := c.count() == 1 || 2*c.count() < c.facing && c.others > 1
		c.likely = c.likely || isFew && !c.inDirector && c.others > 0 &&
			(onBoth || c.scattered || c.allOthers && (c.inside && c.count() == 1 || isTop && c.others > 1))
	}
	seen := below
	if !confirm(below, names) && (confirm(above, names) || len(below) == 0) {
		seen, onBoth = above, false
	}
	likely := countLost(slices.DeleteFunc(slices.Clone(seen), func(c vacancy) bool { return !c.likely }))
	for _, c := range seen {
		gap := SwitchGap{Level: level, Count: c.count(), Usual: c.facing + c.count(), Ports: c.ports, Likely: c.likely}
		if c.likely && likely == gap.Count && len(names) == gap.Count {
			gap.Names = names
		}
		if onBoth && len(below) == 1 {
			gap.Ports = slices.Concat(gap.Ports, slices.Concat(lists.Map(above, func(c vacancy) []*Port { return c.ports })...))
		}
		if c.likely || gap.Count == 1 && c.inside && c.facing >= 3 && !c.inDirector {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// confirm makes the best sort of vacancies likely, if they are just as many as the names
// that are left out. It reports whether any vacancy is likely.
func confirm(vacancies []vacancy, names []string) bool {
	isLikely := func(c vacancy) bool { return c.likely }
	for _, isOfSort := range []func(vacancy) bool{
		isLikely,
		func(c vacancy) bool { return c.scattered },
		func(c vacancy) bool { return c.inside && !c.inDirector },
		func(c vacancy) bool { return !c.inDirector },
	} {
		sort := slices.DeleteFunc(slices.Clone(vacancies), func(c vacancy) bool { return !isOfSort(c) })
		if len(sort) == 0 {
			continue
		}
		for i := range vacancies {
			vacancies[i].likely = vacancies[i].likely || isOfSort(vacancies[i]) && countLost(sort) == len(names)
		}
		break
	}
	return slices.ContainsFunc(vacancies, isLikely)
}
