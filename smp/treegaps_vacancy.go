package smp

import (
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
)

// vacancyOf returns the ports of a side that are most likely to have lost their switches.
func (t *treeSurvey) vacancyOf(s side, used portUse, others []portUse) (c vacancy, found bool) {
	var free []int
	for num := range used {
		if used[num] == noUse {
			free = append(free, num)
		}
	}
	those := func(fit func(num int) bool) []int {
		return slices.DeleteFunc(slices.Clone(free), func(num int) bool { return !fit(num) })
	}
	fits := func(nums []int) bool { return len(nums) > 0 && len(nums)%s.parallel == 0 }
	fuller := slices.DeleteFunc(slices.Clone(others), func(u portUse) bool { return !u.includes(used) })
	usedBy := func(num int) int {
		return len(slices.DeleteFunc(slices.Clone(fuller), func(u portUse) bool { return u.at(num) != facingUse }))
	}
	down := those(func(num int) bool { return t.mostWentDown(s.portsAt([]int{num})) })
	if s.switches[0].level == 0 {
		down = s.uplinksAmong(down, used, usedBy)
	}
	// A port that is free on the other sides too is spare.
	inside := used.inside(those(func(num int) bool { return 2*usedBy(num) >= len(others) }))
	usedElsewhere := those(func(num int) bool { return 2*usedBy(num) > len(others) })

	c = vacancy{side: s}
	var nums []int
	switch {
	case fits(down):
		nums, c.wentDown = down, true
	case s.switches[0].level > 0 && t.wentDownOnEach(s) != nil:
		c.ports, c.wentDown = t.wentDownOnEach(s), true
		return c, true
	case fits(usedElsewhere):
		nums = usedElsewhere
	case fits(inside):
		nums = inside
	case used.at(1) == noUse && used.at(1+s.parallel) == facingUse && used.isTidy() && len(free) >= s.parallel && free[s.parallel-1] == s.parallel:
		nums = free[:s.parallel]
	default:
		if nums = s.uplinksAmong(free, used, usedBy); len(nums) != s.parallel || s.switches[0].level > 0 {
			return c, false
		}
	}
	c.ports, c.inside = s.portsAt(nums), slices.Equal(nums, inside)
	if slices.Equal(nums, usedElsewhere) {
		c.others = usedBy(nums[0])
		c.allOther = c.others == len(others)
	}
	return c, true
}

func (s side) portsAt(nums []int) (ports []*Port) {
	for _, v := range s.switches {
		for _, num := range nums {
			ports = append(ports, v.node.Port(ibmad.PortNum(num)))
		}
	}
	return ports
}

// mostWentDown allows for a switch whose counters were cleared, or not read.
func (t *treeSurvey) mostWentDown(ports []*Port) bool {
	return 4*len(slices.DeleteFunc(slices.Clone(ports), t.wentDown)) <= len(ports)
}

// wentDownOnEach returns the ports that went down, if each switch has as many as one
// neighbor takes. They need not have the same numbers.
func (t *treeSurvey) wentDownOnEach(s side) (ports []*Port) {
	for _, v := range s.switches {
		own := v.portsThat(func(p *Port) bool { return isFree(p) && !t.claimed[p] && t.wentDown(p) })
		if len(own) != s.parallel || v.hosts > 0 {
			return nil
		}
		ports = append(ports, own...)
	}
	return ports
}

// uplinksAmong returns those of a side's free ports that are no ports for hosts. A host
// with an adapter on each leaf takes the same port of them all down with it.
func (s side) uplinksAmong(nums []int, used portUse, usedBy func(int) int) (uplinks []int) {
	count := func(kind use) int {
		return len(slices.DeleteFunc(slices.Clone(used), func(u use) bool { return u != kind }))
	}
	for _, run := range consecutive(nums) {
		before, after := used.at(run[0]-1), used.at(run[len(run)-1]+1)
		nextToHosts := before == hostUse || after == hostUse
		nonBlocking := count(facingUse)+len(run) == count(hostUse)
		if usedBy(run[0]) > 0 || (before == facingUse || after == facingUse) && (!nextToHosts || nonBlocking) {
			uplinks = append(uplinks, run...)
		}
	}
	return uplinks
}

func consecutive(nums []int) [][]int {
	return lists.Runs(nums, func(before, num int) bool { return num == before+1 })
}

// includes reports whether each port that faces the other side in part does so in u too.
func (u portUse) includes(part portUse) bool {
	for num := range part {
		if part[num] == facingUse && u.at(num) != facingUse {
			return false
		}
	}
	return true
}

// isTidy reports whether the ports that face the other side are in one range, with only free ports between them.
func (u portUse) isTidy() bool {
	first := slices.Index(u, facingUse)
	if first < 0 {
		return false
	}
	end := first + slices.IndexFunc(append(slices.Clone(u[first:]), mixedUse), func(at use) bool { return at != facingUse && at != noUse })
	return !slices.Contains(u[end:], facingUse)
}

// inside returns the free ports within a tidy range of ports that face the other side.
// A range with many of those has no pattern to go by.
func (u portUse) inside(free []int) (nums []int) {
	for _, run := range consecutive(free) {
		if u.at(run[0]-1) == facingUse && u.at(run[len(run)-1]+1) == facingUse {
			nums = append(nums, run...)
		}
	}
	if !u.isTidy() {
		return nil
	}
	return nums
}
