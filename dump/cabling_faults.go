package dump

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// swapped reports a fault if p and a second cable have traded one end.
func (c *comparison) swapped(p *planCable) bool {
	a, b := p.ends[0], p.ends[1]
	toA, toB := a.peer(), b.peer()
	q := c.planned[placeOf(toA)]
	if toA == nil || toB == nil || q == nil || q.done || q.other(placeOf(toA)).place != placeOf(toB) {
		return false
	}
	// Swapping either pair of plugs mends it. Prefer the pair in one device, which is less work.
	one, another := toA, b.port()
	if one.Node != another.Node && toB.Node == a.node {
		one, another = a.port(), toB
	}
	c.report(CablesSwapped, one, []*planCable{p, q},
		fmt.Sprintf("%s goes to %s, and %s to %s", c.endName(a), c.portName(toA), c.portName(toB), c.endName(b)),
		fmt.Sprintf("swap the plugs in %s and %s", c.portName(one), c.portName(another)))
	c.explain(toA)
	c.explain(toB)
	q.done = true
	return true
}

// miswired reports the cable at one end of p, if that end has a cable that no other fault explains.
func (c *comparison) miswired(p *planCable, stays, wanted *planEnd) bool {
	found := stays.peer()
	if found == nil || c.explained[found] {
		return false
	}
	// If a host's cable is in this port, report the fault from the host's side instead.
	if stays.node.Type == smp.Switch && found.Node.Type != smp.Switch && stays == p.ends[0] &&
		c.planned[placeOf(found)] != nil {
		return false
	}
	message := fmt.Sprintf("%s goes to %s, not to %s", c.endName(stays), c.portName(found), c.endName(wanted))
	advice := fmt.Sprintf("move the plug from %s to %s", c.portName(found), c.endName(wanted))
	if wanted.isAbsent() {
		message += fmt.Sprintf(", and no node is called %q", wanted.name.text)
		advice = "correct the name in the plan, or " + advice
	}
	c.report(CableMiswired, stays.port(), []*planCable{p}, message, advice)
	c.explain(found)
	return true
}

// missing reports the cables of which there is no trace. All cables of a node that
// is not in the subnet make one fault.
func (c *comparison) missing(cables []*planCable) {
	var absent []*planName
	cablesOf := map[*planName][]*planCable{}
	for _, p := range cables {
		a, b := p.ends[0], p.ends[1]
		// Of a host and its switch that are both gone, the switch is the cause.
		gone, other := cmp.Or(a.name.host, a.name), cmp.Or(b.name.host, b.name)
		if b.isAbsent() && (!a.isAbsent() || other.uses > gone.uses) {
			gone = other
		}
		if a.isAbsent() || b.isAbsent() {
			if cablesOf[gone] == nil {
				absent = append(absent, gone)
			}
			cablesOf[gone] = append(cablesOf[gone], p)
			continue
		}
		at := cmp.Or(b.port(), a.port())
		c.report(CableMissing, at, []*planCable{p}, c.endName(a)+" to "+c.endName(b),
			missingAdvice(at, "plug in the cable, or check it"))
	}
	for _, name := range absent {
		var list []string
		var at *smp.Port
		for _, p := range cablesOf[name] {
			list = append(list, c.endName(p.ends[0])+" to "+c.endName(p.ends[1]))
			at = cmp.Or(at, p.ends[1].port(), p.ends[0].port())
		}
		c.report(CableMissing, at, cablesOf[name],
			fmt.Sprintf("%s: no node is called %q", strings.Join(words.List(list, 3), ", "), name.text),
			missingAdvice(at, "check that it is on and cabled, and its name"))
	}
}

func missingAdvice(at *smp.Port, usual string) string {
	if at != nil && isLooseEnd(at) {
		return "the link is up, so find out why the node at its other end does not answer"
	}
	return usual
}

// extra reports the cables that the plan lacks, and returns those that touch none of its
// nodes. The cables of a switch that the plan does not name are one fault.
func (c *comparison) extra(subnet *smp.Subnet, named map[*smp.Node]bool) (leftOut []smp.Cable) {
	var extra []smp.Cable
	for cable := range subnet.Cables() {
		p := c.planned[placeOf(cable.A)]
		switch {
		case p != nil && p.other(placeOf(cable.A)).place == placeOf(cable.B) || c.explained[cable.A] || c.isUnchecked(cable):
		case !named[cable.A.Node] && !named[cable.B.Node] && len(c.plan.Cables) > 0:
			leftOut = append(leftOut, cable)
		case named[cable.A.Node] && !named[cable.B.Node] && cable.A.Node.Type == smp.Switch:
			extra = append(extra, smp.Cable{A: cable.B, B: cable.A})
		default:
			extra = append(extra, cable)
		}
	}
	for _, cables := range lists.Group(extra, func(cable smp.Cable) place {
		if cable.A.Node.Type == smp.Switch && !named[cable.A.Node] && named[cable.B.Node] {
			return place{node: cable.A.Node}
		}
		return placeOf(cable.A)
	}) {
		texts := lists.Map(cables, func(cable smp.Cable) string { return c.portName(cable.A) + " to " + c.portName(cable.B) })
		message, advice := strings.Join(words.List(texts, 3), ", "), "take the cable out, or add it to the plan"
		if len(cables) > 1 {
			message += fmt.Sprintf(": the plan has no %q", cables[0].A.Node.ShortName())
			advice = "add that switch's cables to the plan, or take them out"
		}
		c.report(CableExtra, cables[0].A, nil, message, advice)
	}
	return leftOut
}
