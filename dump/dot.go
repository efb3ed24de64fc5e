package dump

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// WriteDOT draws a subnet for Graphviz, as in "dot -Tsvg". Hosts are folded into
// their switch, and parallel cables into one line. The switches of a tree stand
// by level and pod; those of a torus or another mesh are spread out.
//
// The [smp.Subnet.SlowCables] are red, and named. A link that is up but leads to no
// known node is named too.
func WriteDOT(w io.Writer, subnet *smp.Subnet) error {
	if subnet == nil {
		return smp.ErrNoSubnet
	}
	d := &drawing{
		out: bufio.NewWriterSize(w, writeSize), subnet: subnet, names: nameCounts(subnet), slow: map[*smp.Port]bool{},
	}
	var layout sync.WaitGroup // it takes about as long as finding the slow cables
	layout.Go(func() {
		levels := subnet.Levels()
		d.tree = levels.IsTree
		d.boxes, d.boxOf = newBoxes(subnet, levels)
		d.levels = lists.Group(d.boxes, func(b *box) int { return b.level })
	})
	d.usualHost, d.usualTrunk = subnet.UsualLinks()
	for c := range subnet.Cables() {
		if c.IsSlow(d.usualHost, d.usualTrunk) {
			d.slow[c.A], d.slow[c.B] = true, true
		}
	}
	layout.Wait()
	for _, b := range d.boxes {
		d.survey(b)
	}
	d.header()
	for _, level := range d.levels {
		d.level(level)
	}
	for _, b := range d.boxes {
		d.cables(b)
		if b.level == 0 {
			d.note(b)
		}
	}
	fmt.Fprintln(d.out, "}")
	return d.out.Flush()
}

const (
	slowColor = `"#cf222e"`
	slowStyle = "color=" + slowColor + " penwidth=2 style=dashed"
	// wideLevel is the most boxes that are readable side by side. Longer levels
	// are drawn as columns, since names are wider than high.
	wideLevel = 8
)

// thickness is the style of a line that stands for one cable, for two, and so on.
var thickness = [...]string{
	"penwidth=1.0", "penwidth=1.5", "penwidth=2.0", "penwidth=2.5", "penwidth=3.0", "penwidth=3.5",
}

type drawing struct {
	out    *bufio.Writer
	buffer text
	subnet *smp.Subnet
	names  map[string]int
	boxes  []*box
	levels [][]*box
	boxOf  map[*smp.Node]*box
	tree   bool
	sides  string             // where cables between levels meet their boxes
	slow   map[*smp.Port]bool // both ends of each slow link

	usualHost, usualTrunk smp.Link
}

func (d *drawing) header() {
	longest := 0
	for _, level := range d.levels {
		longest = max(longest, len(level))
	}
	fmt.Fprintf(d.out, "graph subnet {\n\tlabel=%s\n", dotString(d.caption()...))
	fmt.Fprintln(d.out, "\tfontname=Helvetica fontsize=11 pad=0.2 outputorder=edgesfirst")
	// A cable within a level must bend around boxes, if Graphviz has the time for it.
	within, between := countLines(d.boxes)
	fmt.Fprintf(d.out, "\tsplines=%t\n", within > 0 && within+between <= 256)
	switch {
	case !d.tree:
		fmt.Fprintln(d.out, "\tlayout=neato overlap=false sep=\"+12\"")
	case longest <= wideLevel:
		fmt.Fprintln(d.out, "\tranksep=0.7")
		d.sides = " tailport=s headport=n"
	default:
		fmt.Fprintf(d.out, "\trankdir=LR nodesep=0.08 ranksep=%.1f\n", min(float64(longest)/8, 12))
		d.sides = " tailport=e headport=w"
	}
	fmt.Fprintln(d.out, `	node [shape=box style="rounded,filled" color="#57606a" fillcolor="#f6f8fa" `+
		`fontname=Helvetica fontsize=10 height=0.3]`)
	fmt.Fprintln(d.out, `	edge [color="#9fa8b280"]`)
}

func (d *drawing) caption() []string {
	var switches, hosts, routers, aggregation int
	for _, n := range d.subnet.Nodes {
		switch {
		case n.Type == smp.Switch:
			switches++
		case n.Type == smp.Router:
			routers++
		case n.IsAggregationNode():
			aggregation++
		default:
			hosts++
		}
	}
	parts := []string{words.Count(switches, "switch", "switches"), words.Count(hosts, "host", "hosts")}
	if routers > 0 {
		parts = append(parts, words.Count(routers, "router", "routers"))
	}
	if aggregation > 0 {
		parts = append(parts, words.Count(aggregation, "aggregation node", "aggregation nodes"))
	}
	parts = append(parts, words.Count(len(d.slow)/2, "slow link", "slow links"))
	var usual []string
	if d.usualHost.Width != 0 {
		usual = append(usual, fmt.Sprintf("%v to hosts", d.usualHost))
	}
	if d.usualTrunk.Width != 0 {
		usual = append(usual, fmt.Sprintf("%v between switches", d.usualTrunk))
	}
	caption := []string{"", strings.Join(parts, ", ")}
	if usual != nil {
		caption = append(caption, "usual link: "+strings.Join(usual, ", "))
	}
	return caption
}

// level draws boxes side by side. The note of a leaf stands beyond it, and any
// other note next to its box, out of the way of the cables.
func (d *drawing) level(boxes []*box) {
	fmt.Fprintln(d.out, "\t{ rank=same")
	previous := ""
	for _, b := range boxes {
		d.box(b)
		if d.tree && previous != "" { // Graphviz would shuffle them.
			fmt.Fprintf(d.out, "\t\t%s -- n%d [style=invis]\n", previous, b.id)
		}
		previous = fmt.Sprint("n", b.id)
		if b.level > 0 && d.note(b) {
			previous = fmt.Sprint("note", b.id)
		}
	}
	fmt.Fprintln(d.out, "\t}")
}

func (d *drawing) box(b *box) {
	label, style := []string{b.node.Name()}, ""
	if d.names[label[0]] > 1 { // as with switches that keep their maker's description
		label = append(label, b.node.GUID.String())
	}
	switch {
	case b.node.Type == smp.Router:
		style = " shape=hexagon style=filled"
	case b.node.Type != smp.Switch:
		style = " shape=ellipse"
	case b.hosts > 0:
		label, style = append(label, words.Count(b.hosts, "host", "hosts")), ` fillcolor="#ddf4ff"`
	}
	// Graphviz unescapes a tooltip twice, so that is no place for names.
	fmt.Fprintf(d.out, "\t\tn%d [label=%s tooltip=\"%v\"%s]\n", b.id, dotString(label...), b.node.GUID, style)
}

// cables draws a box's lines.
func (d *drawing) cables(b *box) {
	out := d.buffer[:0]
	for _, l := range b.lines {
		style := slowStyle
		if !l.slow {
			style = thickness[min(l.cables, len(thickness))-1]
		}
		from, to, sides := b.id, l.to.id, d.sides
		if l.to.level == b.level {
			from, to, sides = to, from, "" // against the order of the level, it would upset that order
		}
		out = out.str("\tn").dec(from).str(" -- n").dec(to).str(" [").str(style).str(sides)
		out = out.str(` tooltip="`).str(words.Count(l.cables, "cable", "cables")).str("\"]\n")
	}
	_, _ = d.out.Write(out) // Flush reports the error.
	d.buffer = out
}

// note draws a note on b that names its slow links, except those to a box
// before it, which names them, and its links that lead to no known node.
func (d *drawing) note(b *box) (drawn bool) {
	var notes []string
	for p := range b.node.Ports() {
		if isLooseEnd(p) {
			notes = append(notes, fmt.Sprintf("port %d: unknown node", p.Num))
		} else if d.slow[p] && (d.boxOf[p.Peer.Node] == nil || isDrawnFrom(p.Peer, d.boxOf[p.Peer.Node], b)) {
			notes = append(notes, fmt.Sprintf("port %d: %v to %v", p.Num, cableLink(p), p.Peer))
		}
	}
	if notes == nil {
		return false
	}
	fmt.Fprintf(d.out, "\t\tnote%d [label=%s color=%s fontcolor=%[3]s fillcolor=\"#ffebe9\"]\n",
		b.id, dotString(words.List(notes, 4)...), slowColor)
	fmt.Fprintf(d.out, "\t\tn%d -- note%[1]d [color=%s style=dotted weight=100]\n", b.id, slowColor)
	return true
}

// Graphviz gives backslashes and HTML's entities a meaning even inside quotes.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

func dotString(lines ...string) string {
	return `"` + dotEscaper.Replace(strings.Join(lines, "\n")) + `"`
}
