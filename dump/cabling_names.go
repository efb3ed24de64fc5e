package dump

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// planName is a name in a plan, and the nodes that it fits.
type planName struct {
	text     string
	nodes    []*smp.Node
	uses     int
	reported bool // as ambiguous
}

// planEnd is an end of a planned cable. It has no place if its name fits no node, or several.
type planEnd struct {
	PlannedEnd
	place
	name *planName
}

func (e *planEnd) isAbsent() bool    { return len(e.name.nodes) == 0 }
func (e *planEnd) isAmbiguous() bool { return e.node == nil && len(e.name.nodes) > 1 }

// mayBe reports whether a port is one of several that the end could stand for.
func (e *planEnd) mayBe(p *smp.Port) bool {
	return p != nil && e.isAmbiguous() && slices.Contains(e.name.nodes, p.Node)
}

// lookUp finds the node at each end of the plan's cables.
func (c *comparison) lookUp(subnet *smp.Subnet) []planCable {
	cables, ends := make([]planCable, len(c.plan.Cables)), make([]planEnd, 2*len(c.plan.Cables))
	for i := range cables {
		row := &c.plan.Cables[i]
		cables[i] = planCable{row: row, ends: [2]*planEnd{&ends[2*i], &ends[2*i+1]}}
		for j, planned := range [...]PlannedEnd{row.A, row.B} {
			end := cables[i].ends[j]
			text := planned.Node
			if planned.namesDevice() && !strings.HasSuffix(text, " "+planned.Port) {
				text += " " + planned.Port
			}
			end.PlannedEnd, end.name = planned, c.name(text)
			end.name.uses++
			if len(end.name.nodes) == 1 {
				end.node = end.name.nodes[0]
			} else if planned.GUID != 0 && len(end.name.nodes) > 1 {
				end.node = nodeWithName(subnet, planned)
			}
		}
	}
	return cables
}

func (e PlannedEnd) namesDevice() bool { return e.Port != "" && digitValues[e.Port[0]] >= 10 }

// nodeWithName returns the node that has both the name and the GUID of an end, or nil.
func nodeWithName(subnet *smp.Subnet, end PlannedEnd) *smp.Node {
	n := subnet.NodeByGUID(end.GUID)
	if p := subnet.PortByGUID(end.GUID); n == nil && p != nil {
		n = p.Node
	}
	if n == nil || n.Name() != end.Node && n.Description.String() != end.Node {
		return nil
	}
	return n
}

func (c *comparison) name(text string) *planName {
	name := c.names[text]
	if name != nil {
		return name
	}
	name = &planName{text: text, nodes: c.finder.Nodes(text)}
	if len(name.nodes) == 0 { // One absent node is one fault, however its name is spelled.
		name = cmp.Or(c.absent[strings.ToLower(text)], name)
		c.absent[strings.ToLower(text)] = name
	}
	c.names[text] = name
	return name
}

// findRenamed reports each name that fits no node, if its cables all lead to one that
// the plan does not name. From then on the name stands for that node. It reports
// whether there was such a name.
func (c *comparison) findRenamed(cables []planCable) bool {
	if len(c.absent) == 0 {
		return false
	}
	known := len(c.faults)
	named := map[*smp.Node]bool{}
	for _, name := range c.names {
		for _, n := range name.nodes {
			named[n] = true
		}
	}
	var names []*planName
	found, first, several := map[*planName]*smp.Port{}, map[*planName]*planCable{}, map[*planName]bool{}
	for i := range cables {
		for j, end := range cables[i].ends {
			far := cables[i].ends[1-j]
			if !end.isAbsent() || !far.findPort() || far.peer() == nil {
				continue
			}
			if found[end.name] == nil {
				names, found[end.name], first[end.name] = append(names, end.name), far.peer(), &cables[i]
			}
			several[end.name] = several[end.name] || far.peer().Node != found[end.name].Node
		}
	}
	for _, name := range names {
		if n := found[name].Node; !several[name] && !named[n] {
			c.report(NameUnknown, found[name], []*planCable{first[name]},
				fmt.Sprintf("no node is called %q, and in its place at %s is %q (%v)", name.text, c.portName(found[name].Peer), n.Name(), n.GUID),
				"correct the name, in the plan or on the node")
			name.nodes, named[n] = []*smp.Node{n}, true
		}
	}
	for i := range cables {
		for _, end := range cables[i].ends {
			if len(end.name.nodes) == 1 {
				end.node = end.name.nodes[0]
			}
		}
	}
	return len(c.faults) > known
}

// findPort sets the number of the end's port, if it has a node with such a port.
func (e *planEnd) findPort() bool {
	if e.node == nil {
		return false
	}
	if !e.namesDevice() {
		num, ok := e.node.PortNumber(e.Port)
		e.num = num
		return ok && num != 0
	}
	if p := firstPortOf(e.node); p != nil { // the first that has a cable
		e.num = p.Num
	}
	return e.num != 0
}

// findPorts finds the ports of a cable, and reports its names that fit several nodes.
// It returns false if a node has no such port.
func (c *comparison) findPorts(p *planCable) bool {
	for i, end := range p.ends {
		far := p.ends[1-i]
		if end.isAmbiguous() {
			c.ambiguous(p, end, far)
		}
		if end.node == nil || end.findPort() {
			continue
		}
		var at *smp.Port
		if far.findPort() && far.peer() != nil {
			at = far.port()
			c.explain(at)
		}
		c.report(PortUnknown, at, []*planCable{p}, fmt.Sprintf("%q has no port %q", end.Node, end.Port),
			fmt.Sprintf("give it a number from 1 to %d in the plan", end.node.NumPorts()))
		return false
	}
	if a, b := p.ends[0].node, p.ends[1].node; a != nil && a.Type == smp.Switch && (b == nil || b.Type != smp.Switch) {
		p.ends[0], p.ends[1] = p.ends[1], p.ends[0]
	}
	return true
}

func (c *comparison) ambiguous(p *planCable, end, far *planEnd) {
	name := end.name
	if far.isAmbiguous() {
		c.unchecked[[2]*planName{name, far.name}] = true
	}
	if name.reported {
		return
	}
	name.reported = true
	var nodes []string
	for _, n := range name.nodes {
		nodes = append(nodes, fmt.Sprintf("%q (%v)", n.Name(), n.GUID))
		c.ambiguousNames[n] = append(c.ambiguousNames[n], name)
	}
	c.report(NameAmbiguous, nil, []*planCable{p},
		fmt.Sprintf("%q fits %d nodes: %s", name.text, len(nodes), strings.Join(words.List(nodes, 3), ", ")),
		"give a whole name or a GUID in the plan, or name them apart in a node name map")
}

// isUnchecked reports whether the plan may mean a cable by two names that both fit several nodes.
func (c *comparison) isUnchecked(cable smp.Cable) bool {
	for _, a := range c.ambiguousNames[cable.A.Node] {
		for _, b := range c.ambiguousNames[cable.B.Node] {
			if c.unchecked[[2]*planName{a, b}] {
				return true
			}
		}
	}
	return false
}
