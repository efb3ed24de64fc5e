package lft

import (
	"maps"
	"time"

	"github.com/ibkit/ibkit/smp"
)

// steadyAfter is how long a cable must stay up for its losses to be forgotten.
const steadyAfter = 30 * time.Second

// flaps finds the cables between switches that keep going down. Any path that is put
// back on such a cable breaks again when the cable next goes down.
type flaps struct {
	last *smp.Subnet
	lost map[smp.PortID]losses // by each end
}

type losses struct {
	count  int
	steady time.Time // when they are forgotten; zero while the cable is down
}

// see takes in the next subnet of a watch. It returns one end of each cable that has begun to flap.
func (f *flaps) see(subnet *smp.Subnet) (begun []*smp.Port) {
	f.forgetSteady()
	hasCable := func(p *smp.Port) bool { return p != nil && p.Peer != nil && p.Peer.Node.Type == smp.Switch }
	for sw := range f.last.Switches() {
		for p := range sw.Ports() {
			if !hasCable(p) || hasCable(subnet.PortByID(p.ID())) {
				continue
			}
			was := f.isFlapping(p)
			f.lost[p.ID()] = losses{count: f.lost[p.ID()].count + 1}
			if !was && f.isFlapping(p) && f.isFlapping(p.Peer) {
				begun = append(begun, p)
			}
		}
	}
	for id, lost := range f.lost {
		if lost.steady.IsZero() && hasCable(subnet.PortByID(id)) {
			f.lost[id] = losses{lost.count, time.Now().Add(steadyAfter)}
		}
	}
	f.last = subnet
	return begun
}

func (f *flaps) forgetSteady() {
	now := time.Now()
	maps.DeleteFunc(f.lost, func(_ smp.PortID, lost losses) bool {
		return !lost.steady.IsZero() && !lost.steady.After(now)
	})
}

// isFlapping reports whether a cable has gone down twice or more, and has not stayed up
// for steadyAfter in between or since.
func (f *flaps) isFlapping(p *smp.Port) bool { return f.lost[p.ID()].count > 1 }

// nextSteady returns when the next flapping cable can be used again, or the zero time.
func (f *flaps) nextSteady() (next time.Time) {
	for _, lost := range f.lost {
		if lost.count > 1 && !lost.steady.IsZero() && (next.IsZero() || lost.steady.Before(next)) {
			next = lost.steady
		}
	}
	return next
}
