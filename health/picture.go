package health

import (
	"fmt"
	"math"
	"slices"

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

	at     map[*smp.Node]point
	inRows bool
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
		p.placeInRows(levels.ByPod())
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
	p.inRows = true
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
		sideways := (float64(i%across) - float64(across-1)/2) * step
		p.at[host] = at.plus(direction, reach).plus(point{direction.Y, -direction.X}, sideways)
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
