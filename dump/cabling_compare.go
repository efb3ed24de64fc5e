package dump

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// CablingFaultKind is a way in which a subnet can differ from its plan.
type CablingFaultKind string

// The kinds of fault, in the order in which [CablingPlan.Compare] lists them.
const (
	NameAmbiguous CablingFaultKind = "ambiguous-name" // a name fits several nodes
	NameUnknown   CablingFaultKind = "unknown-name"   // a name fits none, and another node is in its place
	PortUnknown   CablingFaultKind = "unknown-port"   // a node has no such port
	CablesSwapped CablingFaultKind = "swapped"        // two plugs are in each other's ports
	CableMiswired CablingFaultKind = "miswired"       // one end is as planned, and the other is not
	CableMissing  CablingFaultKind = "missing"        // a cable, or a node with all its cables
	CableExtra    CablingFaultKind = "extra"
)

// CablingFault is one difference between a subnet and its plan.
type CablingFault struct {
	Kind CablingFaultKind `json:"kind"`
	// Port is the port to check, and Peer is where its cable leads. Either may be nil.
	Port    *smp.Port      `json:"port,omitempty"`
	Peer    *smp.Port      `json:"peer,omitempty"`
	Planned []PlannedCable `json:"planned,omitempty"` // the cables that it is about
	Line    int            `json:"line,omitzero"`     // of the first of those
	Message string         `json:"message"`
	Advice  string         `json:"advice"`
}

// String returns one line, with the kind, the message and the advice.
func (f CablingFault) String() string {
	return fmt.Sprintf("%s: %s; %s", f.Kind, f.Message, f.Advice)
}

// CablingReview is how a subnet differs from its plan.
type CablingReview struct {
	Faults []CablingFault
	// LeftOut has the subnet's cables that touch no node of the plan, and so were not judged.
	LeftOut []smp.Cable
}

// Caveat returns a sentence that says how much was left out, or "" if nothing was.
func (r *CablingReview) Caveat() string {
	if r == nil || len(r.LeftOut) == 0 {
		return ""
	}
	return fmt.Sprintf("left out %s no node of the plan, such as %v",
		words.Count(len(r.LeftOut), "cable that touches", "cables that touch"), r.LeftOut[0])
}

// Compare returns the faults of [CablingPlan.Review].
func (plan *CablingPlan) Compare(subnet *smp.Subnet) ([]CablingFault, error) {
	review, err := plan.Review(subnet)
	if err != nil {
		return nil, err
	}
	return review.Faults, nil
}

// Review lists where a subnet differs from the plan, with one fault for one cause. A cable
// that the plan does not account for is extra if it touches a node of the plan. Any other
// is left out, so that a plan may cover one pod. A plan that has two cables in one port is
// an [*Error].
func (plan *CablingPlan) Review(subnet *smp.Subnet) (*CablingReview, error) {
	switch {
	case subnet == nil:
		return nil, smp.ErrNoSubnet
	case plan == nil:
		return nil, errors.New("there is no cabling plan")
	}
	c := &comparison{
		plan: plan, finder: smp.NewFinder(subnet), names: make(map[string]*planName, len(subnet.Nodes)),
		planned: make(map[place]*planCable, 2*len(plan.Cables)), explained: map[*smp.Port]bool{},
		absent: map[string]*planName{}, ambiguousNames: map[*smp.Node][]*planName{}, unchecked: map[[2]*planName]bool{},
	}
	cables := c.lookUp(subnet)
	// Each renamed switch that is found can reveal the next, up to the width of a tree of four levels.
	const furthest = 8
	for range furthest {
		if !c.findRenamed(cables) {
			break
		}
	}
	open, err := c.match(cables)
	if err != nil {
		return nil, err
	}
	// A host's end is the likelier to be right, so first ask where its cable went.
	for _, explain := range []func(*planCable) bool{
		c.swapped,
		func(p *planCable) bool { return c.miswired(p, p.ends[0], p.ends[1]) },
		func(p *planCable) bool { return c.miswired(p, p.ends[1], p.ends[0]) },
	} {
		for _, p := range open {
			p.done = p.done || explain(p)
		}
	}
	c.missing(slices.DeleteFunc(open, func(p *planCable) bool { return p.done }))
	leftOut := c.extra(subnet, namedNodes(cables))

	order := []CablingFaultKind{
		NameAmbiguous, NameUnknown, PortUnknown, CablesSwapped, CableMiswired, CableMissing, CableExtra,
	}
	slices.SortStableFunc(c.faults, func(a, b CablingFault) int {
		return slices.Index(order, a.Kind) - slices.Index(order, b.Kind)
	})
	return &CablingReview{c.faults, leftOut}, nil
}

type comparison struct {
	plan      *CablingPlan
	finder    *smp.Finder
	names     map[string]*planName
	planned   map[place]*planCable
	explained map[*smp.Port]bool // the ends of the cables that differ from the plan, and are in a fault
	faults    []CablingFault

	absent         map[string]*planName // the names that fit no node, in lower case
	ambiguousNames map[*smp.Node][]*planName
	unchecked      map[[2]*planName]bool // the pairs of ambiguous names that the plan joins
}

// place is a port of a node. A host's port with no cable has no [smp.Port].
type place struct {
	node *smp.Node
	num  ibmad.PortNum
}

func placeOf(p *smp.Port) place {
	if p == nil {
		return place{}
	}
	return place{p.Node, p.Num}
}

func (p place) port() *smp.Port {
	if p.node == nil {
		return nil
	}
	return p.node.Port(p.num)
}

func (p place) peer() *smp.Port {
	if port := p.port(); port != nil {
		return port.Peer
	}
	return nil
}

// planCable is a cable of the plan, with its ends as found in the subnet. If only
// one is a switch's, that is the second.
type planCable struct {
	row  *PlannedCable
	ends [2]*planEnd
	done bool // it is as planned, or in a fault
}

func (p *planCable) other(at place) *planEnd {
	if p.ends[0].place == at {
		return p.ends[1]
	}
	return p.ends[0]
}

func (c *comparison) report(kind CablingFaultKind, at *smp.Port, cables []*planCable, message, advice string) {
	f := CablingFault{Kind: kind, Port: at, Message: message, Advice: advice}
	if at != nil {
		f.Peer = at.Peer
	}
	for _, p := range cables {
		f.Planned, f.Line = append(f.Planned, *p.row), cmp.Or(f.Line, p.row.Line)
	}
	c.faults = append(c.faults, f)
}

func (c *comparison) explain(p *smp.Port) { c.explained[p], c.explained[p.Peer] = true, true }

// portName names a port so that a person can find it.
func (c *comparison) portName(p *smp.Port) string {
	name := p.Node.ShortName()
	if len(c.finder.Nodes(name)) > 1 {
		name = p.Node.Name()
	}
	if len(c.finder.Nodes(name)) > 1 {
		return fmt.Sprintf("%s[%s] (%v)", name, p.Label(), p.Node.GUID)
	}
	return name + "[" + p.Label() + "]"
}

func (c *comparison) endName(e *planEnd) string {
	if p := e.port(); p != nil {
		return c.portName(p)
	}
	return e.String()
}

// match finds the port of each end, and returns the cables that are not as planned.
func (c *comparison) match(cables []planCable) (open []*planCable, err error) {
	type ends [2]PlannedEnd
	listed := map[ends]bool{}
	for i := range cables {
		p := &cables[i]
		if !c.findPorts(p) {
			continue
		}
		a, b := p.ends[0], p.ends[1]
		if isNew, err := c.claim(p); err != nil {
			return nil, err
		} else if !isNew || listed[ends{b.PlannedEnd, a.PlannedEnd}] || listed[ends{a.PlannedEnd, b.PlannedEnd}] {
			continue
		}
		switch {
		case a.node != nil && b.node != nil && placeOf(a.peer()) == b.place:
			p.done = true
		case a.mayBe(b.peer()):
			c.explain(b.port())
		case b.mayBe(a.peer()):
			c.explain(a.port())
		case a.isAmbiguous() && b.isAmbiguous():
		default:
			open, listed[ends{a.PlannedEnd, b.PlannedEnd}] = append(open, p), true
		}
	}
	return open, nil
}

// claim enters a cable at its ports. It reports false for one that is there already.
func (c *comparison) claim(p *planCable) (isNew bool, err error) {
	isNew = true
	for i, end := range p.ends {
		if end.node == nil {
			continue
		}
		earlier, far := c.planned[end.place], p.ends[1-i]
		if earlier == nil {
			c.planned[end.place] = p
			continue
		}
		before := earlier.other(end.place)
		if earlier == p || before.place != far.place || far.node == nil && !strings.EqualFold(before.Node, far.Node) {
			cause := fmt.Errorf("the plan cables %v to %v, and on line %d to %v",
				end.PlannedEnd, far.PlannedEnd, earlier.row.Line, before.PlannedEnd)
			return false, &Error{File: c.plan.File, Line: p.row.Line, Err: cause}
		}
		isNew = false
	}
	return isNew, nil
}
