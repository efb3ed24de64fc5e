package health

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/smp"
)

// picture is a drawing of a subnet, in the terms of SVG. The switches of a tree stand
// in rows, those of any other shape in a ring, and hosts beside their switch.
type picture struct {
	Top, Width, Height float64
	Unit               float64 // of marks and lines, so that they keep their size on the page
	CableWidth         float64 // thinner for many, so that they do not make a solid band
	FontSize           float64
	SwitchSize         float64
	HostSize           float64

	// Paths, since a page with an element for each of 40,000 hosts is slow to open.
	Cables, HostCables, Switches, Hosts string

	Labels []label
	Marks  []mark

	at map[*smp.Node]point
}

type point struct{ X, Y float64 }

func (p point) plus(q point, times float64) point { return point{p.X + q.X*times, p.Y + q.Y*times} }

// String returns the form that SVG's paths take.
func (p point) String() string { return fmt.Sprintf("%.1f %.1f", p.X, p.Y) }

type label struct {
	point
	Text string
}

// mark shows where a finding is.
type mark struct {
	point
	Number   int
	Severity Severity
	Title    string
	Cables   string // a path
}

const (
	pageWidth = 1200
	margin    = 30
	minPitch  = 8 // between two switches
	maxLabels = 12
	maxMarks  = 200
)

func draw(subnet *smp.Subnet, findings []Finding) *picture {
	p := &picture{at: map[*smp.Node]point{}}
	if levels := subnet.Levels(); levels.IsTree {
		p.placeInRows(levels.Switches)
	} else {
		p.placeInRing(slices.Concat(levels.Switches...))
	}
	p.trace(subnet)
	for i, f := range findings[:min(len(findings), maxMarks)] {
		if f.Severity > Note {
			p.mark(i+1, f)
		}
	}
	slices.Reverse(p.Marks) // the worst on top
	return p
}

func (p *picture) setScale(width, pitch float64) {
	p.Width, p.Unit, p.FontSize = width, width/pageWidth, 12*width/pageWidth
	p.SwitchSize, p.HostSize = min(0.7*pitch, 26*p.Unit), min(0.32*pitch, 12*p.Unit)
}

func (p *picture) placeInRows(levels [][]*smp.Node) {
	longest := 1
	for _, row := range levels {
		longest = max(longest, len(row))
	}
	width := max(pageWidth, float64(longest*minPitch))
	p.setScale(width, (width-2*margin)/float64(longest))
	y := margin * p.Unit
	for _, row := range slices.Backward(levels) {
		pitch := (p.Width - 2*margin*p.Unit) / float64(len(row))
		for i, sw := range row {
			at := point{margin*p.Unit + (float64(i)+0.5)*pitch, y}
			p.Height = max(p.Height, y+p.place(sw, at, point{0, 1}, pitch)+margin*p.Unit)
			if len(row) <= maxLabels {
				p.Labels = append(p.Labels, label{point{at.X, y - 0.5*p.SwitchSize - 4*p.Unit}, shorten(sw.ShortName())})
			}
		}
		y += 160 * p.Unit
	}
}

func (p *picture) placeInRing(switches []*smp.Node) {
	width := max(pageWidth, float64(len(switches)*minPitch)/1.4)
	radius := 0.24 * width
	pitch := 2 * math.Pi * radius / float64(len(switches))
	p.setScale(width, pitch)
	reach := 0.0
	for i, sw := range switches {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(switches)))
		outward := point{sin, -cos}
		reach = max(reach, p.place(sw, point{width / 2, 0}.plus(outward, radius), outward, pitch))
	}
	p.Top = -radius - reach - margin*p.Unit
	p.Height = -2 * p.Top
}

// place puts a switch at a point and its hosts in a block beside it, in a direction.
// It returns how far the block reaches.
func (p *picture) place(sw *smp.Node, at, direction point, room float64) (reach float64) {
	p.at[sw] = at
	hosts := slices.DeleteFunc(slices.Collect(sw.Neighbors()), func(n *smp.Node) bool {
		_, placed := p.at[n]
		return placed || n.Type == smp.Switch || n.IsAggregationNode()
	})
	step, gap := 1.3*p.HostSize, p.SwitchSize+p.HostSize
	if p.HostSize > 8*p.Unit {
		step, gap = 2.4*p.HostSize, 2*gap // with room for a mark on each cable
	}
	across := max(1, min(len(hosts), int(0.9*room/step)))
	for i, host := range hosts {
		reach = gap + float64(i/across)*step
		p.at[host] = at.plus(direction, reach).plus(point{direction.Y, -direction.X}, (float64(i%across)-float64(across-1)/2)*step)
	}
	return reach
}

func shorten(name string) string {
	const most = 16
	if runes := []rune(name); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return name
}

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
				fmt.Fprintf(&cables, "M%vL%v", at, to)
				lines++
			case next.Type != smp.Switch && placed && p.HostSize > 8*p.Unit:
				fmt.Fprintf(&hostCables, "M%vL%v", at, to)
			}
		}
	}
	p.Cables, p.HostCables, p.Switches, p.Hosts = cables.String(), hostCables.String(), switches.String(), hosts.String()
	p.CableWidth = p.Unit * min(1, 8/math.Sqrt(float64(lines+1)))
}

// mark puts a finding's number on its cable or node. That of a node which is not in
// the subnet goes to the first port that leads to it.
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
		m.Cables += fmt.Sprintf("M%vL%v", from, to)
		if port == f.Port {
			m.point = from.plus(to.plus(from, -1), 0.35)
		}
	}
	// Marks at one place stand side by side.
	for slices.ContainsFunc(p.Marks, func(other mark) bool { return math.Hypot(other.X-m.X, other.Y-m.Y) < 12*p.Unit }) {
		m.X += 19 * p.Unit
	}
	p.Marks = append(p.Marks, m)
}
