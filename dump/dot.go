package dump

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/smp"
)

// WriteDOT draws a subnet for Graphviz, as in "dot -Tsvg". Hosts are folded into
// their switch, and parallel cables into one line. The switches of a tree stand
// by level; those of a torus or another mesh are spread out.
//
// A slow link is red, and named. It is one that runs below what both its ends
// support, or below most of the subnet's links of its sort: those of hosts, or
// those between switches. A link that is up but leads to no known node is named too.
func WriteDOT(w io.Writer, subnet *smp.Subnet) error {
	d := &drawing{out: bufio.NewWriter(w), subnet: subnet}
	d.boxes, d.boxOf = newBoxes(subnet)
	d.findUsualLinks()
	d.header()
	for level := range d.levels() {
		if d.tree {
			fmt.Fprintln(d.out, "\t{ rank=same")
		}
		for _, b := range level {
			d.box(b)
		}
		if d.tree {
			fmt.Fprintln(d.out, "\t}")
		}
	}
	for _, b := range d.boxes {
		d.cables(b)
		d.faults(b)
	}
	fmt.Fprintln(d.out, "}")
	return d.out.Flush()
}

const (
	slowColor = `"#cf222e"`
	// wideLevel is the most boxes that are readable side by side. Longer levels
	// are drawn as columns, since names are wider than high.
	wideLevel = 8
)

type drawing struct {
	out    *bufio.Writer
	subnet *smp.Subnet
	boxes  []*box
	boxOf  map[*smp.Node]*box
	tree   bool

	usualHost, usualTrunk smp.Link
}

func (d *drawing) levels() func(func([]*box) bool) {
	return func(yield func([]*box) bool) {
		for rest := d.boxes; len(rest) > 0; {
			end := 1
			for end < len(rest) && rest[end].level == rest[0].level {
				end++
			}
			if !yield(rest[:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

func isTrunk(p *smp.Port) bool { return p.Node.Type == smp.Switch && p.Peer.Node.Type == smp.Switch }

func (d *drawing) findUsualLinks() {
	counts := map[bool]map[smp.Link]int{false: {}, true: {}}
	for p := range d.subnet.Ports() {
		if p.Peer != nil {
			counts[isTrunk(p)][cableLink(p)]++
		}
	}
	commonest := func(count map[smp.Link]int) smp.Link {
		if len(count) == 0 {
			return smp.Link{}
		}
		return slices.MaxFunc(slices.Collect(maps.Keys(count)), func(a, b smp.Link) int {
			return cmp.Or(cmp.Compare(count[a], count[b]), cmp.Compare(a.Gbps(), b.Gbps()), cmp.Compare(a.Speed, b.Speed), cmp.Compare(a.Width, b.Width))
		})
	}
	d.usualHost, d.usualTrunk = commonest(counts[false]), commonest(counts[true])
}

func (d *drawing) isSlow(p *smp.Port) bool {
	link := cableLink(p)
	return compareLinks(link, p.BestLink()) < 0 || compareLinks(link, d.usualHost) < 0 || isTrunk(p) && compareLinks(link, d.usualTrunk) < 0
}

func (d *drawing) header() {
	longest := 0
	for level := range d.levels() {
		longest = max(longest, len(level))
	}
	fmt.Fprintf(d.out, "graph subnet {\n\tlabel=%s\n", dotString(d.caption()...))
	fmt.Fprintln(d.out, "\tfontname=Helvetica fontsize=11 pad=0.2 outputorder=edgesfirst")
	sides := ""
	switch d.tree = isTree(d.boxes); {
	case !d.tree:
		fmt.Fprintln(d.out, "\tlayout=neato overlap=scale sep=\"+10\"")
	case longest <= wideLevel:
		fmt.Fprintln(d.out, "\tsplines=line ranksep=0.7")
		sides = " tailport=s headport=n"
	default:
		// The limits keep Graphviz from trying for minutes to untangle a full mesh.
		fmt.Fprintf(d.out, "\trankdir=LR splines=line nodesep=0.08 ranksep=%.1f mclimit=0.2 nslimit=2\n", min(float64(longest)/8, 12))
		sides = " tailport=e headport=w"
	}
	fmt.Fprintln(d.out, `	node [shape=box style="rounded,filled" color="#57606a" fillcolor="#f6f8fa" fontname=Helvetica fontsize=10 height=0.3]`)
	fmt.Fprintf(d.out, "\tedge [color=\"#8c959f90\" fontname=Helvetica fontsize=9%s]\n", sides)
}

func (d *drawing) caption() []string {
	var switches, hosts, routers, slowEnds int
	for _, n := range d.subnet.Nodes {
		switch n.Type {
		case smp.Switch:
			switches++
		case smp.Router:
			routers++
		default:
			hosts++
		}
		for p := range n.Ports() {
			if p.Peer != nil && (d.isSlow(p) || d.isSlow(p.Peer)) {
				slowEnds++
			}
		}
	}
	parts := []string{counted(switches, "switch", "switches"), counted(hosts, "host", "hosts")}
	if routers > 0 {
		parts = append(parts, counted(routers, "router", "routers"))
	}
	parts = append(parts, counted(slowEnds/2, "slow link", "slow links"))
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

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func (d *drawing) box(b *box) {
	label, style := []string{b.node.Name()}, ""
	switch {
	case b.node.Type == smp.Router:
		style = " shape=hexagon style=filled"
	case b.node.Type != smp.Switch:
		style = " shape=ellipse"
	case len(b.hosts) > 0:
		label, style = append(label, counted(len(b.hosts), "host", "hosts")), ` fillcolor="#ddf4ff"`
	}
	// Graphviz unescapes a tooltip twice, so that is no place for names.
	fmt.Fprintf(d.out, "\t\tn%d [label=%s tooltip=\"%v\"%s]\n", b.id, dotString(label...), b.node.GUID, style)
}

// cables draws the cables from b to the boxes that come before it, and so stand
// no higher: a line for the good ones to each box, and one for the slow ones.
func (d *drawing) cables(b *box) {
	good, slow := map[int]int{}, map[int][]string{}
	for p := range b.node.Ports() {
		if p.Peer == nil {
			continue
		}
		switch to := d.boxOf[p.Peer.Node]; {
		case to == nil || to.id > b.id || to == b && p.Peer.Num < p.Num:
		case d.isSlow(p) || d.isSlow(p.Peer):
			slow[to.id] = append(slow[to.id], fmt.Sprintf("[%d]-[%d] %v", p.Num, p.Peer.Num, cableLink(p)))
		default:
			good[to.id]++
		}
	}
	edge := func(to int, attributes string) {
		if d.boxes[to].level == b.level {
			attributes += " tailport=c headport=c"
		}
		fmt.Fprintf(d.out, "\tn%d -- n%d [%s]\n", b.id, to, attributes)
	}
	for _, to := range slices.Sorted(maps.Keys(good)) {
		edge(to, fmt.Sprintf("penwidth=%.1f tooltip=%q", 0.5+0.5*float64(min(good[to], 6)), counted(good[to], "cable", "cables")))
	}
	for _, to := range slices.Sorted(maps.Keys(slow)) {
		edge(to, fmt.Sprintf("color=%s fontcolor=%[1]s penwidth=2 style=dashed xlabel=%s", slowColor, dotString(firstFew(slow[to])...)))
	}
}

// faults draws a note on b for what no line shows: slow hosts, and links that
// lead to no known node.
func (d *drawing) faults(b *box) {
	var notes []string
	for p := range b.node.Ports() {
		if isLooseEnd(p) {
			notes = append(notes, fmt.Sprintf("[%d] unknown node", p.Num))
		} else if p.Peer != nil && d.boxOf[p.Peer.Node] == nil && (d.isSlow(p) || d.isSlow(p.Peer)) {
			notes = append(notes, fmt.Sprintf("[%d] %s %v", p.Num, p.Peer.Node.Name(), cableLink(p)))
		}
	}
	if notes != nil {
		fmt.Fprintf(d.out, "\tf%d [label=%s color=%s fontcolor=%[3]s fillcolor=\"#ffebe9\"]\n", b.id, dotString(firstFew(notes)...), slowColor)
		fmt.Fprintf(d.out, "\tn%d -- f%[1]d [color=%s penwidth=2 style=dashed]\n", b.id, slowColor)
	}
}

func firstFew(lines []string) []string {
	const shown = 4
	if len(lines) <= shown+1 {
		return lines
	}
	return append(lines[:shown], fmt.Sprintf("and %d more", len(lines)-shown))
}

// Graphviz gives backslashes and HTML's entities a meaning even inside quotes.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

func dotString(lines ...string) string {
	return `"` + dotEscaper.Replace(strings.Join(lines, "\n")) + `"`
}
