package smp

import (
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
)

// side is the lower or the upper switches of a family. A switch that is lost from the
// other side leaves a vacancy on each of them.
type side struct {
	switches switchGraph
	toward   int // the level of the other side
	facing   int // how many switches the other side has
	parallel int
}

// vacancy is ports with no link that the switches of a side have in common, and the
// signs that switches are lost there.
type vacancy struct {
	side
	ports []*Port

	wentDown bool // the ports have had a link
	inside   bool // the ports lie among those that lead to the other side, and not at their end
	others   int  // how many other sides have those ports in use, if most of them do
	allOther bool // all the other sides do
}

func (c vacancy) count() int { return max(1, len(c.ports)/len(c.switches)/c.parallel) }

// lostSwitches looks at each level from the switches above it and below it.
func (t *treeSurvey) lostSwitches(tiers []*tier) (gaps []SwitchGap) {
	for level := 0; len(tiers) > 0 && level <= len(tiers); level++ {
		var below, above []vacancy
		if level > 0 {
			below = t.vacancies(tiers[level-1].sides(level))
		}
		if level < len(tiers) {
			above = t.vacancies(tiers[level].sides(level))
		}
		gaps = append(gaps, t.lostOn(level, below, above, level == len(tiers))...)
	}
	return gaps
}

// sides returns the side of each block that faces a level. The chips inside a director
// are left out, since its empty slots are no fault.
func (r *tier) sides(toward int) (sides []side) {
	for _, f := range r.families {
		s := side{f.uppers(), toward, len(f.members), f.parallel()}
		if toward > r.level {
			s.switches, s.facing = f.members, len(f.model)
		}
		system := f.members[0].node.SystemGUID
		if f.isMain() && len(f.model) > 0 && (system == 0 || system != f.model[0].to.node.SystemGUID) {
			sides = append(sides, s)
		}
	}
	return sides
}

// lostOn weighs the vacancies that face one level. Ports with no link may be spare, so
// it takes a second sign: the ports went down, a name is left out, or both sides show it.
func (t *treeSurvey) lostOn(level int, below, above []vacancy, isTop bool) (gaps []SwitchGap) {
	total := func(all []vacancy) (count int) {
		for _, c := range all {
			count += c.count()
		}
		return count
	}
	names := t.namesLeftOut(level)
	if len(names) > max(total(below), total(above)) {
		names = nil // the numbering has gaps of its own
	}
	// A switch between two levels leaves a vacancy on both.
	both := len(below) > 0 && total(below) == total(above)
	isLikely := func(c vacancy) bool {
		isFew := c.count() == 1 || 2*c.count() < c.facing
		return c.wentDown || len(names) >= c.count() && (c.inside || c.others > 0 || len(below)+len(above) == 1) ||
			c.switches[0].level < level && isFew && c.others > 0 && (c.inside && c.count() == 1 || both || isTop && c.allOther && c.others > 1)
	}
	seen := below
	if !slices.ContainsFunc(below, isLikely) && (len(below) == 0 || slices.ContainsFunc(above, isLikely)) {
		seen, both = above, false
	}
	for _, c := range seen {
		gap := SwitchGap{Level: level, Count: c.count(), Usual: c.facing + c.count(), Ports: c.ports, Likely: isLikely(c)}
		if len(seen) == 1 && len(names) == gap.Count {
			gap.Names = names
		}
		if both && len(below) == 1 {
			for _, upper := range above {
				gap.Ports = slices.Concat(gap.Ports, upper.ports)
			}
		}
		if gap.Likely || gap.Count == 1 && (c.inside && c.facing >= 3 || c.allOther && c.others > 1 && level > 0 && isTop) {
			gaps = append(gaps, gap)
			for _, p := range gap.Ports {
				t.claimed[p] = true
			}
		}
	}
	return gaps
}

func (t *treeSurvey) vacancies(sides []side) (found []vacancy) {
	used := lists.Map(sides, t.portsInUse)
	for i, s := range sides {
		if c, ok := t.vacancyOf(s, used[i], slices.Delete(slices.Clone(used), i, i+1)); ok && len(s.switches) > 1 {
			found = append(found, c)
		}
	}
	return found
}

// portUse says, by port number, what most of a side's switches have on that port.
type portUse []use

type use int8

const (
	mixedUse use = iota
	noUse        // on all of them
	facingUse
	hostUse
)

func (u portUse) at(num int) use {
	if num < 1 || num >= len(u) {
		return mixedUse
	}
	return u[num]
}

func (t *treeSurvey) portsInUse(s side) portUse {
	used := make(portUse, s.switches[0].node.NumPorts()+1)
	for num := 1; num < len(used); num++ {
		var counts [hostUse + 1]int
		for _, v := range s.switches {
			switch p := v.node.Port(ibmad.PortNum(num)); {
			case p != nil && isFree(p) && !t.claimed[p]:
				counts[noUse]++
			case t.claimed[p]:
				counts[facingUse]++
			case p == nil || p.Peer == nil:
			case p.Peer.Node.IsHost():
				counts[hostUse]++
			case t.of[p.Peer.Node] != nil && t.of[p.Peer.Node].level == s.toward:
				counts[facingUse]++
			}
		}
		switch all := len(s.switches); {
		case counts[noUse] == all:
			used[num] = noUse
		case 2*counts[facingUse] > all:
			used[num] = facingUse
		case counts[hostUse] > 0:
			used[num] = hostUse
		}
	}
	return used
}
