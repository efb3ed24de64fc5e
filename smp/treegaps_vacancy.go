package smp

import (
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
)

// vacancy is ports with no link that the switches of a side have in common, and the
// signs that switches are lost there.
type vacancy struct {
	side
	ports []*Port

	likely    bool
	scattered bool // a port has gone down on each leaf, as it also would with a host
	inside    bool // the ports lie among those that lead to the other side, and not at their end
	others    int  // how many other sides face that many more switches, if most of them do
	allOthers bool // all the other sides do
}

func (c vacancy) count() int { return max(1, len(c.ports)/len(c.switches)/c.parallel) }

func (t *treeSurvey) vacancies(sides []side) (found []vacancy) {
	used := lists.Map(sides, t.portsInUse)
	for i, s := range sides {
		if len(s.switches) < 2 {
			continue
		}
		others := slices.Delete(slices.Clone(used), i, i+1)
		if c := t.vacancyOf(s, used[i], others); c.ports != nil {
			found = append(found, c)
		}
	}
	return found
}

// vacancyOf returns the ports of a side that are most likely to have lost their switches, if any.
func (t *treeSurvey) vacancyOf(s side, used portUse, others []portUse) vacancy {
	free := used.numbers(noUse)
	those := func(fit func(num int) bool) []int {
		return slices.DeleteFunc(slices.Clone(free), func(num int) bool { return !fit(num) })
	}
	fits := func(nums []int) bool { return len(nums) > 0 && len(nums)%s.parallel == 0 }
	fuller := slices.DeleteFunc(slices.Clone(others), func(u portUse) bool { return !u.includes(used) })
	usedBy := func(num int) int {
		return len(slices.DeleteFunc(slices.Clone(fuller), func(u portUse) bool { return u.at(num) != facingUse }))
	}
	areLeaves := s.switches[0].level == 0
	down := those(func(num int) bool { return t.mostWentDown(s.portsAt([]int{num})) })
	if areLeaves {
		down = used.uplinksAmong(down, usedBy)
	}
	// A port that is free on the other sides too is spare.
	inside := used.inside(those(func(num int) bool { return 2*usedBy(num) >= len(others) }))
	usedElsewhere := those(func(num int) bool { return 2*usedBy(num) > len(others) })

	c := vacancy{side: s}
	var nums []int
	switch anywhere := t.wentDownOnEach(s); {
	case fits(down):
		nums, c.likely = down, true
	case anywhere != nil && !fits(usedElsewhere):
		c.ports, c.likely, c.scattered = anywhere, !areLeaves, areLeaves
		return c
	case fits(usedElsewhere):
		nums, c.scattered = usedElsewhere, anywhere != nil
	case fits(inside):
		nums = inside
	default:
		nums = used.atTheEdge(s.parallel, areLeaves)
	}
	c.ports, c.inside = s.portsAt(nums), slices.Equal(nums, inside)
	if fits(usedElsewhere) && slices.Equal(nums, usedElsewhere) {
		c.others = usedBy(nums[0])
		c.allOthers = c.others == len(others)
	}
	return c
}

func (s side) portsAt(nums []int) (ports []*Port) {
	for _, v := range s.switches {
		for _, num := range nums {
			ports = append(ports, v.node.Port(ibmad.PortNum(num)))
		}
	}
	return ports
}

// mostWentDown reports whether at least three in four ports went down. It does not ask
// for all, since a switch's counters may have been cleared, or not read.
func (t *treeSurvey) mostWentDown(ports []*Port) bool {
	return 4*len(slices.DeleteFunc(slices.Clone(ports), t.wentDown)) <= len(ports)
}

// wentDownOnEach returns the ports that went down, if each switch has as many as one
// neighbor takes. They need not have the same numbers.
func (t *treeSurvey) wentDownOnEach(s side) (ports []*Port) {
	for _, v := range s.switches {
		own := v.portsThat(func(p *Port) bool { return t.isOpen(p) && t.wentDown(p) })
		if len(own) != s.parallel {
			return nil
		}
		ports = append(ports, own...)
	}
	return ports
}

// uplinksAmong returns those of some leaves' free ports that are no ports for hosts. A host
// with an adapter on each leaf takes the same port of them all down with it.
func (u portUse) uplinksAmong(nums []int, usedBy func(num int) int) (uplinks []int) {
	for _, run := range consecutive(nums) {
		before, after := u.at(run[0]-1), u.at(run[len(run)-1]+1)
		nextToHosts := before == hostUse || after == hostUse
		nonBlocking := len(u.numbers(facingUse))+len(run) == len(u.numbers(hostUse))
		if usedBy(run[0]) > 0 || (before == facingUse || after == facingUse) && (!nextToHosts || nonBlocking) {
			uplinks = append(uplinks, run...)
		}
	}
	return uplinks
}

// atTheEdge returns the free ports that a first neighbor would take, just before a tidy range.
func (u portUse) atTheEdge(parallel int, areLeaves bool) []int {
	first := slices.Index(u, facingUse)
	for _, run := range consecutive(u.numbers(noUse)) {
		if u.isTidy() && run[len(run)-1] == first-1 && len(run) >= parallel && (areLeaves || len(run) == parallel) {
			return run[len(run)-parallel:]
		}
	}
	return nil
}
