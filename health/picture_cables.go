package health

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/smp"
)

// trace draws the nodes, and one line for the cables between two of them.
func (p *picture) trace(subnet *smp.Subnet) {
	var cables, hostCables, switches, hosts strings.Builder
	lines := 0
	for _, n := range subnet.Nodes {
		at, placed := p.at[n]
		if !placed {
			continue
		}
		if n.Type != smp.Switch {
			fmt.Fprintf(&hosts, "M%vh0", at)
			continue
		}
		fmt.Fprintf(&switches, "M%vh0", at)
		for next := range n.Neighbors() {
			to, placed := p.at[next]
			switch {
			case next.Type == smp.Switch && next.GUID > n.GUID:
				cables.WriteString(p.cable(at, to))
				lines++
			case next.Type != smp.Switch && placed && p.HostSize > 8*p.Unit:
				fmt.Fprintf(&hostCables, "M%vL%v", at, to)
			}
		}
	}
	p.Cables, p.HostCables, p.Switches, p.Hosts = cables.String(), hostCables.String(), switches.String(), hosts.String()
	p.CableWidth = p.Unit * min(1, 8/math.Sqrt(float64(lines+1)))
}

// bend returns the control point of a cable. A cable within a row, as between the spines of
// a Dragonfly+, bends upward, since a straight one would lie behind the row's switches.
func (p *picture) bend(from, to point) (_ point, isBent bool) {
	middle := from.plus(to.plus(from, -1), 0.5)
	if !p.inRows || from.Y != to.Y {
		return middle, false
	}
	return point{middle.X, middle.Y - p.SwitchSize - math.Abs(to.X-from.X)/6}, true
}

// cable returns the path of a cable, and makes room for it.
func (p *picture) cable(from, to point) string {
	control, isBent := p.bend(from, to)
	if !isBent {
		return fmt.Sprintf("M%vL%v", from, to)
	}
	top := min(p.Top, p.along(from, to, 0.5).Y-margin*p.Unit/2)
	p.Top, p.Height = top, p.Height+p.Top-top
	return fmt.Sprintf("M%vQ%v %v", from, control, to)
}

// along returns the point at a share of a cable's way.
func (p *picture) along(from, to point, share float64) point {
	control, _ := p.bend(from, to)
	return point{}.plus(from, (1-share)*(1-share)).plus(control, 2*share*(1-share)).plus(to, share*share)
}

// mark puts a finding's number on its cable or node. If the node is not in the subnet,
// the number goes on the first port that leads to it.
func (p *picture) mark(number int, f Finding) {
	m := mark{Number: number, Severity: f.Severity, Title: f.String()}
	ports := f.Others
	if f.Port != nil {
		ports = append([]*smp.Port{f.Port}, ports...)
	}
	at, placed := p.at[f.Node]
	if !placed && len(ports) > 0 {
		at, placed = p.at[ports[0].Node]
	}
	if !placed {
		return
	}
	m.point = at
	for _, port := range ports {
		if port.Peer == nil || f.Port == nil {
			continue
		}
		from, fromPlaced := p.at[port.Node]
		to, toPlaced := p.at[port.Peer.Node]
		if !fromPlaced || !toPlaced {
			continue
		}
		m.Cables += p.cable(from, to)
		if port == f.Port {
			m.point = p.along(from, to, 0.35)
		}
	}
	// Marks at one place stand side by side.
	for slices.ContainsFunc(p.Marks, func(other mark) bool { return math.Hypot(other.X-m.X, other.Y-m.Y) < 12*p.Unit }) {
		m.X += 19 * p.Unit
	}
	p.Marks = append(p.Marks, m)
}
