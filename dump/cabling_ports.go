package dump

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// findPort sets the number of the end's port, if it has a node with such a port.
func (e *planEnd) findPort() bool {
	if e.node == nil {
		return false
	}
	label := e.label
	if number, isInterface := interfaceNumber(label); isInterface && e.node.Type == smp.Switch {
		label = strconv.Itoa(number)
	}
	if label != "" {
		num, ok := e.node.PortNumber(label)
		e.num = num
		return ok && num != 0
	}
	if e.node.Type == smp.Switch {
		return false
	}
	// The plan does not say which port, so any that leads to the far end's node will do.
	for p := range e.node.Ports() {
		if p.Peer != nil && (e.num == 0 || p.Peer.Node == e.far.node && e.peer().Node != e.far.node) {
			e.num = p.Num
		}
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
		c.report(PortUnknown, at, []*planCable{p}, noSuchPort(end),
			fmt.Sprintf("give it a number from 1 to %d in the plan", end.node.NumPorts()))
		return false
	}
	if a, b := p.ends[0].node, p.ends[1].node; a != nil && a.Type == smp.Switch && (b == nil || b.Type != smp.Switch) {
		p.ends[0], p.ends[1] = p.ends[1], p.ends[0]
	}
	return true
}

func noSuchPort(end *planEnd) string {
	if end.Port == "" {
		return fmt.Sprintf("the plan gives no port of %q", end.Node)
	}
	return fmt.Sprintf("%q has no port %q", end.Node, end.Port)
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
