package dump

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// assembly builds a subnet from a draft, and notes where the lines for the two
// ends of a cable disagree.
type assembly struct {
	*draft
	firstPort []int32 // by node index: where its ports start in ownLine
	ownLine   []*draftLink
	faults    []*smp.NodeError
}

func (d *draft) build() (*Database, error) {
	a := &assembly{draft: d}
	if err := a.countPorts(); err != nil {
		return nil, err
	}
	nodes := make([]*smp.Node, 0, len(d.nodes))
	unlisted := slices.DeleteFunc(slices.Clone(d.nodes), func(n *draftNode) bool { return n.line != 0 })
	for _, n := range slices.Concat(d.listed, unlisted) {
		nodes = append(nodes, n.build())
	}
	// A port's own line takes precedence over its peer's line.
	for i := range d.links {
		if err := a.addOwnEnd(&d.links[i]); err != nil {
			return nil, err
		}
	}
	a.connect()

	subnet := newSubnet(nodes, d.hasLMC)
	subnet.Origin = a.findOrigin(subnet)
	placed, others := a.placeWarnings(subnet)
	return &Database{Subnet: subnet}, topologyError(subnet, append(placed, a.faults...), others)
}

// topologyError returns a partial error with the faults at nodes and ports, the subnet's own conflicts
// and the other errors. It returns nil if there are none.
func topologyError(subnet *smp.Subnet, faults []*smp.NodeError, others error) error {
	if conflicts, ok := errors.AsType[*smp.PartialError](subnet.Conflicts()); ok {
		faults = append(faults, conflicts.Nodes...)
	}
	if others == nil && faults == nil {
		return nil
	}
	return &smp.PartialError{Op: "read topology", Nodes: faults, Err: others}
}

// newSubnet returns a subnet whose LMC is unknown if the file has none, and a host has a LID.
func newSubnet(nodes []*smp.Node, hasLMC bool) *smp.Subnet {
	subnet := smp.NewSubnet(nodes)
	for p := range subnet.EndPorts() {
		subnet.LMCUnknown = subnet.LMCUnknown || !hasLMC && p.Node.Type != smp.Switch && p.LID().IsUnicast()
	}
	return subnet
}

// countPorts checks each port number against its node's count, or raises the
// count where the file gives none.
func (a *assembly) countPorts() error {
	for _, l := range a.links {
		for _, end := range [...]draftEnd{l.from, l.to} {
			n := a.nodes[end.node]
			if end.num <= n.info.NumPorts {
				continue
			}
			if n.counted {
				return a.ErrorAt(l.line, "%v %v %q has %d ports, and so no port %d",
					n.info.Type, n.info.NodeGUID, n.description, n.info.NumPorts, end.num)
			}
			n.info.NumPorts = end.num
		}
	}
	a.firstPort = make([]int32, len(a.nodes))
	total := 0
	for i, n := range a.nodes {
		a.firstPort[i] = int32(total)
		total += int(n.info.NumPorts)
		if total > MaxPorts {
			return a.ErrorAt(n.line, "more than %d ports", MaxPorts)
		}
	}
	a.ownLine = make([]*draftLink, total)
	return nil
}

func (a *assembly) lineOf(end draftEnd) **draftLink {
	return &a.ownLine[a.firstPort[end.node]+int32(end.num)-1]
}

func (n *draftNode) build() *smp.Node {
	const descriptionSize = 64
	node := smp.NewNode(n.info)
	n.node = node
	node.Description = smp.Description(n.description[:min(len(n.description), descriptionSize)])
	// The tools print descriptions in ASCII, so any other name is from a name map.
	if len(n.description) > descriptionSize ||
		strings.ContainsFunc(n.description, func(r rune) bool { return r >= utf8.RuneSelf }) &&
			utf8.ValidString(n.description) {
		node.Alias = n.description
	}
	if node.Type == smp.Switch {
		node.Switch.EnhancedPort0 = n.enhanced
		own := &node.Port(0).Info
		own.LID, own.LMC, own.State, own.PhysState = n.lid, n.lmc, smp.StateActive, smp.PhysLinkUp
	}
	return node
}

// port returns the port at an end, and first adds it if it is new.
func (a *assembly) port(end draftEnd) *smp.Port {
	node := a.nodes[end.node].node
	p := node.Port(end.num)
	if p == nil {
		// A few digits beside a real node GUID are ibdiagnet's label for the port.
		const labels = 0x1000
		if end.guid == 0 || end.guid < labels && node.GUID >= labels {
			end.guid = node.GUID + ibmad.GUID(end.num)
		}
		p = node.AddPort(end.num, end.guid)
		p.Info.LID, p.Info.LMC = end.lid, end.lmc
	}
	return p
}

func (a *assembly) addOwnEnd(l *draftLink) error {
	own := a.lineOf(l.from)
	if *own != nil {
		if (*own).to == l.to && (*own).from == l.from && (*own).link == l.link {
			return nil
		}
		if a.form == recordForm {
			return a.ErrorAt(l.line, "line %d lists port %d of this node already", (*own).line, l.from.num)
		}
		a.report(a.port(l.from), l.line,
			"%w, or two topologies in one file: line %d describes this port differently", smp.ErrDuplicateGUID, (*own).line)
		return nil
	}
	*own = l
	p := a.port(l.from)
	p.SetLink(l.link)
	p.Info.VLCap = l.vlCap
	return nil
}

func (a *assembly) report(p *smp.Port, line int, format string, args ...any) {
	a.faults = append(a.faults, &smp.NodeError{Node: p.Node, Port: p.Num, Err: a.ErrorAt(line, format, args...)})
}

// connect lays the cables: first those on which both ends agree.
func (a *assembly) connect() {
	var oneSided []*draftLink
	twice := 0
	for i := range a.links {
		l := &a.links[i]
		if l.to.num == 0 || *a.lineOf(l.from) != l {
			continue
		}
		back := *a.lineOf(l.to)
		if back == nil || back == l || back.to.node != l.from.node || back.to.num != l.from.num {
			oneSided = append(oneSided, l)
			continue
		}
		a.lay(l)
		if l.from.node != l.to.node {
			twice++
		}
		// A speed that was cut short can still parse, as FDR10 does as FDR, and SPD=50 as SPD=5.
		if l.line == a.Line() && !a.Terminated() && l.link.Speed != back.link.Speed && back.link.Speed != 0 {
			a.port(l.from).SetLink(back.link)
			a.cutShort("in the middle of a speed")
		}
	}
	// A subnet.lst lists every link once, or else every link twice. A few repeated links do not show which.
	const strays = 2
	wantTwice := a.form != lstForm || twice/2 > strays
	for _, l := range oneSided {
		from, to := a.port(l.from), a.port(l.to)
		switch {
		case from == to:
			a.report(from, l.line, "%w: the port is its own peer", ErrIncomplete)
			continue
		case to.Peer != nil || from.Peer != nil:
			a.report(from, l.line,
				"%w, or a wrong line: its cable ends at %v, but another line gives one of the two another peer",
				smp.ErrDuplicateGUID, to)
			continue
		case !wantTwice:
		case a.nodes[l.to.node].line == 0:
			a.report(to, l.line, "%w: %v is cabled to it, but it has no record", ErrIncomplete, from)
		default:
			a.report(to, l.line, "%w: %v is cabled to it, but its own end is not listed", ErrIncomplete, from)
		}
		a.lay(l)
	}
}

// lay connects the ends of a link, and fills in what the far end's own line lacks.
func (a *assembly) lay(l *draftLink) {
	from, to := a.port(l.from), a.port(l.to)
	smp.Connect(from, to)
	if l.state != 0 {
		from.Info.State, to.Info.State = l.state, l.state
	}
	if to.Info.LinkWidthActive == 0 && to.Info.LinkSpeedActive == 0 || *a.lineOf(l.to) == nil {
		to.SetLink(l.link)
	}
	own := &to.EndPort().Info
	own.LID = cmp.Or(own.LID, l.to.lid)
}

func (a *assembly) findOrigin(subnet *smp.Subnet) *smp.Port {
	if a.origin.node == 0 {
		// ibsim attaches its clients to the first port of the file.
		if len(a.listed) > 0 && a.listed[0].named {
			return firstPortOf(a.listed[0].node)
		}
		return nil
	}
	node := subnet.NodeByGUID(a.origin.node)
	if node == nil && len(a.links) == 0 {
		a.warn(fmt.Errorf("%w: node %v, where discovery began, has no record", ErrIncomplete, a.origin.node))
	}
	if p := subnet.PortByGUID(a.origin.port); p != nil && p.Node == node {
		return p
	}
	return nil
}
