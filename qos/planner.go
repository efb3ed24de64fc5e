package qos

import (
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/smp"
)

// planner works out each kind of port once, however many there are.
type planner struct {
	*Plan
	config *Config // what to plan for, or else
	saved  *State  // what to go back to

	pool     pool
	shared   map[*Tables]*Tables // the states' tables, as the pool has them
	misfits  []*smp.NodeError    // ports that can no longer take their saved tables
	cases    map[portKind]*outcome
	outcomes []*outcome
}

// portKind is all that the plan for a port depends on.
type portKind struct {
	class Class
	from  *Tables
	saved *Tables // in an undo

	// These are zero unless the tables differ by input port.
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

func (p *planner) run() error {
	if p.state == nil || p.state.Subnet == nil {
		return smp.ErrNoSubnet
	}
	p.Changes, p.shared, p.cases = make([]Change, 0, len(p.state.Ports)), map[*Tables]*Tables{}, map[portKind]*outcome{}
	for port := range p.state.Subnet.Ports() {
		if err := p.add(port); err != nil {
			return port.Errorf("%w", err)
		}
	}
	p.judge()
	return nil
}

// share returns the pool's copy of some tables, which it checks the first time.
func (p *planner) share(t *Tables) (*Tables, error) {
	if p.shared[t] == nil {
		if err := t.check(); err != nil {
			return nil, err
		}
		p.shared[t] = p.pool.share(t)
	}
	return p.shared[t], nil
}

func (p *planner) add(port *smp.Port) (err error) {
	given, ok := p.state.Ports[port]
	if given == nil {
		if ok {
			p.Unread = append(p.Unread, port)
		}
		return nil
	}
	s := portKind{class: ClassOf(port)}
	if s.from, err = p.share(given); err != nil {
		return err
	}
	if p.undo {
		s.saved = p.savedFor(port, s.from)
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
	if p.undo {
		return s.saved
	}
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
	slices.SortStableFunc(p.outcomes, func(a, b *outcome) int { return int(a.class) - int(b.class) })
	for _, same := range lists.Group(p.outcomes, func(o *outcome) key { return key{o.class, o.parts, o.to} }) {
		g := Group{Class: same[0].class, Parts: same[0].parts, To: same[0].to, Shares: same[0].to.Shares()}
		for _, o := range same {
			g.Ports = append(g.Ports, o.ports...)
			p.Hazards = append(p.Hazards, on(o.ports, p.hazardsOf(o))...)
		}
		g.From = lists.Map(lists.Group(same, func(o *outcome) *Tables { return o.from }), func(o []*outcome) *Tables {
			return o[0].from
		})
		p.Groups = append(p.Groups, g)
		if !p.undo {
			r := review{config: p.config, class: g.Class, to: g.To}
			p.Warnings = append(p.Warnings, on(g.Ports, r.findings())...)
		}
	}
	p.Hazards = merge(p.Hazards)
	if !p.undo {
		p.Warnings = append(p.config.fileFindings(), merge(p.Warnings)...)
	}
	p.gate = smp.NewGate(lists.Map(p.Hazards, func(f Finding) smp.Hazard {
		return smp.Hazard{Kind: f.Kind, Text: f.String()}
	}))
}

func (p *planner) hazardsOf(o *outcome) []Finding {
	switch {
	case o.parts == 0 && p.named == 0:
		return nil
	case p.undo:
		return o.undoHazards()
	}
	r := review{config: p.config, class: o.class, to: o.to}
	return r.hazards(o.portKind, p.Plan)
}
