package lft

import (
	"errors"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// usablePart returns the part of a discovered subnet that can be routed. It lacks the
// switches that fell silent, what lies only behind those, and the hosts that the manager has
// given no LID of their own. It also lacks the cables that are not active or that flap, if there is
// another way.
func usablePart(subnet *smp.Subnet, unread error, isFlapping func(*smp.Port) bool) (*smp.Subnet, error) {
	g, err := graph.New(subnet)
	if err != nil {
		return nil, err
	}
	silent := silentSwitches(unread)
	answers := func(p *smp.Port) bool { return !silent[p.Node] && !silent[p.Peer.Node] }
	isSound := func(p *smp.Port) bool { return answers(p) && isActive(p) && !isFlapping(p) }
	reachable, sound := islands(g, answers), islands(g, isSound)
	home, _ := g.Entrance(subnet.Origin)
	if home == graph.NoSwitch || silent[g.Switches[home].Node] {
		return nil, errors.New("our own switch does not answer")
	}

	var gone []*smp.Port
	for sw, v := range g.Switches {
		if reachable[sw] != reachable[home] {
			gone = append(gone, v.Node.Port(0))
		}
		for _, l := range v.Links {
			if p := v.Node.Port(l.Port); !isSound(p) && sound[sw] == sound[l.To] {
				gone = append(gone, p)
			}
		}
	}
	for _, unfit := range g.Unfit {
		if unfit.Node.Type != smp.Switch {
			gone = append(gone, unfit.Node.Port(unfit.Port))
		}
	}
	for _, e := range g.Hosts {
		// Such a host has brought its LID from elsewhere. OpenSM does not check that an entry fits its tables.
		if e.Home != graph.NoSwitch && !isActive(e.Port) && e.Base > g.Switches[e.Home].Node.Switch.LinearFDBTop {
			gone = append(gone, e.Port)
		}
	}
	if gone == nil {
		return subnet, nil
	}
	return subnet.Without(gone...)
}

// silentSwitches returns the switches that stopped answering while they were read.
func silentSwitches(unread error) map[*smp.Node]bool {
	silent := map[*smp.Node]bool{}
	if partial, ok := errors.AsType[*smp.PartialError](unread); ok {
		for _, e := range partial.Nodes {
			if e.Node != nil && e.Node.Type == smp.Switch && e.Port == 0 {
				silent[e.Node] = silent[e.Node] || errors.Is(e, ibmad.ErrTimeout) || errors.Is(e, ibmad.StatusBusy)
			}
		}
	}
	return silent
}

// islands gives the same number to the switches that some cables join.
func islands(g *graph.Graph, joins func(*smp.Port) bool) []int {
	island := make([]int, len(g.Switches))
	for first := range island {
		if island[first] != 0 {
			continue
		}
		island[first] = first + 1
		for queue := []int32{int32(first)}; len(queue) > 0; queue = queue[1:] {
			v := &g.Switches[queue[0]]
			for _, l := range v.Links {
				if island[l.To] == 0 && joins(v.Node.Port(l.Port)) {
					island[l.To], queue = first+1, append(queue, l.To)
				}
			}
		}
	}
	return island
}
