package qos

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/change"
	"github.com/ibkit/ibkit/smp"
)

// Parts is a set of the things that a port has in [Tables].
type Parts uint8

// The parts.
const (
	HighLimit Parts = 1 << iota
	HighTable
	LowTable
	SL2VL
)

var allParts = [...]Parts{HighLimit, HighTable, LowTable, SL2VL}

// Has reports whether all of the given parts are in the set.
func (p Parts) Has(parts Parts) bool { return p&parts == parts }

// pick returns the names of the parts in the set, given one for each of allParts.
func (p Parts) pick(all ...string) []string {
	names := []string{}
	for i, name := range all {
		if p.Has(allParts[i]) {
			names = append(names, name)
		}
	}
	return names
}

// String returns a form such as "high limit and SL2VL".
func (p Parts) String() string {
	return listed(p.pick("high limit", "high table", "low table", "SL2VL"))
}

// MarshalJSON returns a list of the keys that the parts have in the JSON of [Tables].
func (p Parts) MarshalJSON() ([]byte, error) {
	return json.Marshal(p.pick("high_limit", "vlarb_high", "vlarb_low", "sl2vl"))
}

// differences returns the parts in which two tables of one port differ.
func differences(from, to *Tables) Parts {
	var parts Parts
	if from.HighLimit != to.HighLimit {
		parts |= HighLimit
	}
	if !slices.Equal(from.High, to.High) {
		parts |= HighTable
	}
	if !slices.Equal(from.Low, to.Low) {
		parts |= LowTable
	}
	for before, after := range mappings(from, to) {
		if before != after {
			parts |= SL2VL
		}
	}
	return parts
}

// Change is what is to be written to one port.
type Change struct {
	Port     *smp.Port `json:"port"`
	Parts    Parts     `json:"parts"` // those that differ
	From, To *Tables   `json:"-"`
}

// String returns a form such as "leaf-1[7]: low table and SL2VL".
func (c Change) String() string { return fmt.Sprintf("%v: %v", c.Port, c.Parts) }

// Group is the ports of one class that get the same change.
type Group struct {
	Class Class       `json:"class"`
	Ports []*smp.Port `json:"ports"`
	Parts Parts       `json:"parts"` // none for ports that already have their tables

	// From is each of the different tables that the ports have today.
	From []*Tables `json:"from"`
	To   *Tables   `json:"to"`
	// Shares is what [Tables.Shares] gives for To.
	Shares [NumDataVLs]float64 `json:"shares"`
}

// Plan is what a config would do to a subnet. [Plan.String] prints it for an
// operator, and it marshals as JSON.
type Plan struct {
	// Changes has the ports whose tables differ, in the order of the subnet.
	Changes []Change `json:"changes"`
	// Groups has all ports that were read, those with no change too.
	Groups []Group `json:"groups"`
	// Unread has the ports whose tables are not known. They are left as they are.
	Unread []*smp.Port `json:"unread,omitempty"`

	// InUse is the SLs that the plan protects.
	InUse SLSet `json:"sls_in_use"`
	// Protected is the SLs that the plan must not drop or starve.
	Protected SLSet `json:"-"`
	// Hazards are why [Plan.Apply] would refuse the plan.
	Hazards []Finding `json:"hazards,omitempty"`
	// Warnings are worth a look, but stop nothing.
	Warnings []Finding `json:"warnings,omitempty"`

	state *State
	gate  change.Gate
}

// NewPlan compares the tables that the ports have with those that a config gives
// them. It sends nothing.
//
// inUse is the SLs that paths use. A change is a hazard if it drops or starves
// one of them, or merges two that are apart today. No subnet runs on no SL, so
// the empty set means "not known" and protects [AllSLs]. It is also a hazard to
// overwrite an external port whose SL2VL tables differ by input port.
func NewPlan(state *State, config *Config, inUse SLSet) (*Plan, error) {
	if state == nil || state.Subnet == nil {
		return nil, smp.ErrNoSubnet
	}
	if config == nil {
		return nil, errors.New("a QoS plan needs a config")
	}
	if err := config.check(); err != nil {
		return nil, err
	}
	if inUse == 0 {
		inUse = AllSLs
	}
	p := planner{
		Plan:   &Plan{InUse: inUse, Protected: inUse, state: state, Changes: make([]Change, 0, len(state.Ports))},
		config: config, shared: map[*Tables]*Tables{}, cases: map[portKind]*outcome{},
	}
	for port := range state.Subnet.Ports() {
		if err := p.add(port); err != nil {
			return nil, port.Errorf("%w", err)
		}
	}
	p.judge()
	return p.Plan, nil
}

// planner works out each kind of port once, however many there are.
type planner struct {
	*Plan
	config *Config

	pool     pool
	shared   map[*Tables]*Tables // the state's tables, as the pool has them
	cases    map[portKind]*outcome
	outcomes []*outcome
}

// portKind is all that the plan for a port depends on.
type portKind struct {
	class Class
	from  *Tables

	// These are zero unless they matter, which is if tables differ by input port.
	inputs int
	out    ibmad.PortNum
	// skipsPort0 means that the switch has short forms, which leave out input port 0.
	skipsPort0 bool
}

type outcome struct {
	portKind
	to    *Tables
	parts Parts
	ports []*smp.Port
}

func (p *planner) add(port *smp.Port) error {
	given, ok := p.state.Ports[port]
	if given == nil {
		if ok {
			p.Unread = append(p.Unread, port)
		}
		return nil
	}
	s := portKind{class: ClassOf(port), from: p.shared[given]}
	if s.from == nil {
		if err := given.check(); err != nil {
			return err
		}
		s.from = p.pool.share(given)
		p.shared[given] = s.from
	}
	if n := len(s.from.SL2VL); n > 1 && n != inputs(port) {
		return fmt.Errorf("%d SL2VL tables for %s", n, counted(inputs(port), "input port"))
	} else if n > 1 || s.class == Port0 {
		sw := p.state.switchInfo(port.Node)
		s.inputs, s.out, s.skipsPort0 = inputs(port), port.Num, hasShortForms(sw) && !sw.EnhancedPort0
	}
	o := p.cases[s]
	if o == nil {
		o = &outcome{portKind: s, to: p.wanted(s)}
		o.parts = differences(s.from, o.to)
		p.cases[s], p.outcomes = o, append(p.outcomes, o)
	}
	o.ports = append(o.ports, port)
	if o.parts != 0 {
		p.Changes = append(p.Changes, Change{Port: port, Parts: o.parts, From: s.from, To: o.to})
	}
	return nil
}

func (p *planner) wanted(s portKind) *Tables {
	to := p.config.Settings[s.class].fit(s.from)
	if s.class == Port0 && len(to.SL2VL) > 0 {
		// Its own mapping is only for what port 0 sends to itself.
		fromCables := to.fitMapping(p.config.Settings[External].SL2VL)
		to.SL2VL = compact(append(to.SL2VL, slices.Repeat([]Mapping{fromCables}, s.inputs-1)...))
	}
	return p.pool.share(&to)
}

// judge groups the ports, and finds what is wrong.
func (p *planner) judge() {
	type key struct {
		class Class
		parts Parts
		to    *Tables
	}
	type member struct {
		group int
		from  *Tables
	}
	var hazards, found findings
	groups, members := map[key]int{}, map[member]bool{}
	slices.SortStableFunc(p.outcomes, func(a, b *outcome) int { return int(a.class) - int(b.class) })
	for _, o := range p.outcomes {
		k := key{o.class, o.parts, o.to}
		i, known := groups[k]
		if !known {
			i, groups[k] = len(p.Groups), len(p.Groups)
			p.Groups = append(p.Groups, Group{Class: o.class, Parts: o.parts, To: o.to, Shares: o.to.Shares()})
		}
		g := &p.Groups[i]
		g.Ports = append(g.Ports, o.ports...)
		if !members[member{i, o.from}] {
			members[member{i, o.from}], g.From = true, append(g.From, o.from)
		}
		if o.parts != 0 {
			r := review{config: p.config, class: o.class, to: o.to}
			hazards.add(r.hazards(o.portKind, p.InUse), o.ports)
		}
	}
	for _, g := range p.Groups {
		r := review{config: p.config, class: g.Class, to: g.To}
		found.add(r.findings(), g.Ports)
	}
	p.Hazards, p.Warnings = hazards.list, append(p.config.fileFindings(), found.list...)
	gated := make([]change.Hazard, len(p.Hazards))
	for i, f := range p.Hazards {
		gated[i] = change.Hazard{Kind: f.Kind, Text: f.String()}
	}
	p.gate = change.NewGate(gated)
}
