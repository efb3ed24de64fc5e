package smp

import (
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
)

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
			case t.isOpen(p):
				counts[noUse]++
			case p == nil:
			case p.Peer == nil:
				if toward, isClaimed := t.claimed[p]; isClaimed && toward == s.toward {
					counts[facingUse]++
				}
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

// numbers returns the ports that have one use.
func (u portUse) numbers(of use) (nums []int) {
	for num := range u {
		if u[num] == of {
			nums = append(nums, num)
		}
	}
	return nums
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
	end := first
	for u.at(end) == facingUse || u.at(end) == noUse {
		end++
	}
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
