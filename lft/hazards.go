package lft

import (
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// ErrUnsafe means that a plan could stop or deadlock the fabric: see [Plan.Hazards].
var ErrUnsafe = errors.New("the plan is unsafe")

// judge finds the plan's hazards and warnings.
func (p *Plan) judge(s settings, wanted *Tables) {
	p.judgeRoutes(s)
	p.judgeSubnet()
	var alone, unread, unknown, deaf []*smp.Node
	for sw, v := range p.Old.g.switches {
		if p.Old.rows[sw] == nil {
			unread = append(unread, v.node)
		} else if wanted.Of(v.node) == nil {
			alone = append(alone, v.node)
		} else if lid := v.self.base; p.Old.rows[sw].Port(lid) == 0 && p.New.rows[sw].Port(lid) != 0 {
			deaf = append(deaf, v.node)
		}
	}
	for sw := range wanted.All() {
		if _, ok := p.Old.g.find(sw); !ok {
			unknown = append(unknown, sw)
		}
	}
	note(&p.Hazards, "switches whose tables were not read", unread)
	note(&p.Hazards, "switches that would no longer answer to their own LID", deaf)
	note(&p.Warnings, "switches with no new table, which are left alone", alone)
	note(&p.Warnings, "tables for switches that are not in the subnet", unknown)
	if len(p.Changes) > 0 {
		p.Warnings = append(p.Warnings,
			"a running subnet manager may write its own tables back",
			"old and new routes are mixed while the writing lasts, which can lose packets or stall links")
	}
}

// note adds a line that counts some findings and shows the first, if there are any.
func note[T any](lines *[]string, what string, found []T) {
	if len(found) > 0 {
		*lines = append(*lines, fmt.Sprintf("%s: %d, such as %v", what, len(found), found[0]))
	}
}

func (p *Plan) judgeRoutes(s settings) {
	g := p.New.g
	var holes []*smp.NodeError
	p.Check, holes = p.New.check(s, g.byLID(true, s.switchPaths))
	if p.Check.Unreachable > 0 {
		p.Hazards = append(p.Hazards, fmt.Sprintf("unreachable paths: %d", p.Check.Unreachable))
	}
	if p.Check.Looping > 0 {
		p.Hazards = append(p.Hazards, fmt.Sprintf("paths in forwarding loops: %d", p.Check.Looping))
	}
	if n := len(p.Check.CreditLoops); n > 0 {
		p.Hazards = append(p.Hazards, fmt.Sprintf("credit loops: %d", n))
	}
	note(&p.Hazards, "nodes whose paths could not be checked", holes)
	if s.switchPaths {
		return
	}
	// Managers and monitors on hosts reach switches by LID. A gap there costs no
	// user's data, but a loop fills links that carry it.
	toSwitches, _ := p.New.check(settings{}, g.byLID(false, true))
	for _, f := range toSwitches.Faults {
		if f.Kind == ForwardingLoop {
			p.Hazards = append(p.Hazards, fmt.Sprintf("paths to switches in forwarding loops: %d, such as %v", toSwitches.Looping, f))
			return
		}
	}
	if toSwitches.Unreachable > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("unreachable paths from hosts to switches: %d, such as %v", toSwitches.Unreachable, toSwitches.Faults[0]))
	}
}

// judgeSubnet looks for signs that the check did not see the whole fabric.
func (p *Plan) judgeSubnet() {
	g := p.Old.g
	var unseen, inactive []*smp.Port
	var byLID []*smp.Node
	for port := range g.subnet.Ports() {
		_, discovered := port.Address().Route()
		switch state := port.Info.State; {
		case port.Num == 0 && !discovered:
			byLID = append(byLID, port.Node)
		case discovered && port.Info == smp.PortInfo{}, port.Num != 0 && port.Peer == nil && state > smp.StateDown:
			unseen = append(unseen, port)
		case port.Peer != nil && state != smp.StateActive:
			inactive = append(inactive, port)
		}
	}
	note(&p.Hazards, "the discovery is incomplete; ports that were not read, or have a link to an unknown node", unseen)
	note(&p.Hazards, "switches that are not known from discovery, so that a write could cut the way to them", byLID)
	if conflicts := new(smp.PartialError); errors.As(g.subnet.Conflicts(), &conflicts) {
		note(&p.Hazards, "duplicate GUIDs or LIDs", conflicts.Nodes)
	}
	var noLID []*smp.NodeError
	for _, err := range g.unfit {
		if errors.Is(err, ibmad.ErrNoLID) {
			noLID = append(noLID, err)
		}
	}
	note(&p.Warnings, "ports that the check leaves out", noLID)
	note(&p.Warnings, "ports with a link that is not active, and carries no data", inactive)
}
