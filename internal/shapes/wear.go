package shapes

import (
	"math"
	"math/rand/v2"

	"github.com/ibkit/ibkit/smp"
)

// wear makes f.Subnet from f.Whole.
func (f *Fabric) wear(r *rand.Rand) {
	var links, adapters []smp.Cable
	for c := range f.Whole.Cables() {
		if c.A.Node.Type == smp.Switch {
			links = append(links, c)
		} else if c.A != f.Whole.Origin {
			adapters = append(adapters, c)
		}
	}
	cut := map[*smp.Port]bool{}
	var ports []*smp.Port
	pick := func(cables []smp.Cable, canGo func(smp.Cable) bool) (lost []smp.Cable) {
		count := int(math.Round(f.Wear * float64(len(cables))))
		for _, i := range r.Perm(len(cables)) {
			if len(lost) == count {
				break
			}
			c := cables[i]
			cut[c.A], cut[c.B] = true, true
			if canGo(c) {
				lost, ports = append(lost, c), append(ports, c.B)
			} else {
				cut[c.A], cut[c.B] = false, false
			}
		}
		return lost
	}
	f.LostAdapters = pick(adapters, func(smp.Cable) bool { return true })
	f.LostLinks = pick(links, func(c smp.Cable) bool {
		return f.hasAnother(c.A, cut) && f.hasAnother(c.B, cut) && connected(c.A.Node, c.B.Node, cut)
	})
	f.Subnet = f.Whole
	if len(ports) > 0 {
		var err error
		f.Subnet, err = f.Whole.Without(ports...)
		require(err == nil, "%v", err)
	}
}

// hasAnother reports whether the switch of a cut port keeps a cable to the same level.
func (f *Fabric) hasAnother(gone *smp.Port, cut map[*smp.Port]bool) bool {
	for p := range gone.Node.Ports() {
		if leadsToSwitch(p, cut) && f.Level[p.Peer.Node.GUID] == f.Level[gone.Peer.Node.GUID] {
			return true
		}
	}
	return false
}

func leadsToSwitch(p *smp.Port, cut map[*smp.Port]bool) bool {
	return p.Peer != nil && p.Peer.Node.Type == smp.Switch && !cut[p]
}

func connected(from, to *smp.Node, cut map[*smp.Port]bool) bool {
	seen := map[*smp.Node]bool{from: true}
	for queue := []*smp.Node{from}; len(queue) > 0 && !seen[to]; queue = queue[1:] {
		for p := range queue[0].Ports() {
			if leadsToSwitch(p, cut) && !seen[p.Peer.Node] {
				queue, seen[p.Peer.Node] = append(queue, p.Peer.Node), true
			}
		}
	}
	return seen[to]
}
