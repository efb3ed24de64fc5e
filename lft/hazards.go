package lft

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// judge finds the plan's hazards and warnings.
func (p *Plan) judge(s checkSettings, wanted *Tables) {
	p.judgeRoutes(s)
	p.judgeLinks()
	p.judgeManager()
	p.judgeSubnet()
	p.judgeSwitches(wanted)
	if len(p.Changes) > 0 {
		p.Warnings = append(p.Warnings,
			"a running subnet manager may write its own tables back",
			"old and new routes are mixed while the writing lasts, which can lose packets or stall links")
	}
}

func (p *Plan) judgeSwitches(wanted *Tables) {
	var alone, unread, unknown, deaf []string
	for sw, v := range p.Old.g.Switches {
		if p.Old.rows[sw] == nil {
			unread = append(unread, nodeText(v.Node))
		} else if wanted.Of(v.Node) == nil {
			alone = append(alone, nodeText(v.Node))
		} else if lid := v.Self.Base; p.Old.rows[sw].Port(lid) == 0 && p.New.rows[sw].Port(lid) != 0 {
			deaf = append(deaf, nodeText(v.Node))
		}
	}
	for sw := range wanted.All() {
		if _, ok := p.Old.g.Find(sw); !ok {
			unknown = append(unknown, nodeText(sw))
		}
	}
	note(&p.Hazards, "switches whose tables were not read", unread)
	note(&p.Hazards, "switches that would no longer answer to their own LID", deaf)
	note(&p.Warnings, "switches with no new table, which are left alone", alone)
	note(&p.Warnings, "tables for switches that are not in the subnet", unknown)
}

// note adds a line that counts some findings and shows the first, if there are any.
func note[T any](lines *[]string, what string, found []T) {
	if len(found) > 0 {
		*lines = append(*lines, fmt.Sprintf("%s: %d, such as %v", what, len(found), found[0]))
	}
}

func (p *Plan) judgeRoutes(s checkSettings) {
	var holes []*smp.NodeError
	p.Check, holes = p.New.check(s)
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
	// Hosts go on sending to a port that has gone down, and nothing ends a packet in a loop.
	note(&p.Hazards, "LIDs that no port has, in forwarding loops", p.New.loopingUnusedLIDs())
	if !s.switchPaths && p.Check.Unreachable == 0 {
		p.judgeSwitchPaths()
	}
}

// judgeSwitchPaths looks at the paths by which managers and monitors talk with
// switches. A gap there costs no user's data, but a loop fills links that carry it.
func (p *Plan) judgeSwitchPaths() {
	all, _ := p.New.check(checkSettings{switchPaths: true}) // without lanes there are no holes
	if i := slices.IndexFunc(all.Faults, func(f *Fault) bool { return f.Kind == ForwardingLoop }); i >= 0 {
		p.Hazards = append(p.Hazards, fmt.Sprintf("paths from or to switches in forwarding loops: %d, such as %v", all.Looping, all.Faults[i]))
	} else if len(all.Faults) > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("unreachable paths from or to switches: %d, such as %v", all.Unreachable, all.Faults[0]))
	}
}

// loopingUnusedLIDs returns the LIDs that belong to no port, and whose entries form a loop.
func (t *Tables) loopingUnusedLIDs() (lids []ibmad.LID) {
	size := 0
	for _, table := range t.rows {
		size = max(size, len(table))
	}
	walks := make([]int32, len(t.rows)) // by switch: the walk that passed it, from 1
	for lid := ibmad.LID(1); int(lid) < size; lid++ {
		if t.g.Subnet.PortByLID(lid) == nil && t.hasLoop(lid, walks) {
			lids = append(lids, lid)
		}
	}
	return lids
}

func (t *Tables) hasLoop(lid ibmad.LID, walks []int32) bool {
	clear(walks)
	for start := range int32(len(walks)) {
		sw := start
		for sw != graph.NoSwitch && walks[sw] == 0 {
			walks[sw] = start + 1
			sw = t.g.Next(sw, t.rows[sw].Port(lid))
		}
		if sw != graph.NoSwitch && walks[sw] == start+1 {
			return true
		}
	}
	return false
}

// judgeLinks looks for links that are cabled, so that the check takes them for
// good, but that no subnet manager has made active.
func (p *Plan) judgeLinks() {
	var inactive, needed []string
	for port := range p.Old.g.Subnet.Ports() {
		if port.Peer != nil && !isActive(port) {
			inactive = append(inactive, linkText(port))
		}
	}
	for _, load := range p.Check.Loads {
		if load.Paths > 0 && load.Port.Peer.Node.Type == smp.Switch && !isActive(load.Port) {
			needed = append(needed, linkText(load.Port))
		}
	}
	// Until some host is active, there is no traffic to lose.
	if slices.ContainsFunc(p.Old.g.Hosts, func(e graph.EndPort) bool { return isActive(e.Port) }) {
		note(&p.Hazards, "links that are not active, and would drop the paths that take them", needed)
	}
	note(&p.Warnings, "ports with a link that is not active, and carries no data", inactive)
}

func isActive(p *smp.Port) bool {
	return p.Info.State == smp.StateActive && p.Peer.Info.State == smp.StateActive
}

// judgeManager looks for ports that would be cut off from their subnet manager,
// which often runs on a switch. Hosts ask it for paths, and switches tell it of
// links that fail.
func (p *Plan) judgeManager() {
	g := p.Old.g
	var cut []string
	for _, e := range g.EndPorts() {
		manager := g.Subnet.PortByLID(e.Port.Info.SMLID)
		if manager != nil && !p.New.joins(e.Port, manager) && p.Old.joins(e.Port, manager) {
			cut = append(cut, fmt.Sprintf("%v (LID %d)", e.Port, e.Base))
		}
	}
	note(&p.Hazards, "ports that would lose their path to or from the subnet manager", cut)
}

// joins reports whether packets get from each of two end ports to the other.
func (t *Tables) joins(a, b *smp.Port) bool {
	_, there := t.trace(a, b.LID())
	_, back := t.trace(b, a.LID())
	return there == nil && back == nil
}

// judgeSubnet looks for signs that the check did not see the whole fabric.
func (p *Plan) judgeSubnet() {
	g := p.Old.g
	var unseen []*smp.Port
	var byLID []*smp.Node
	for port := range g.Subnet.Ports() {
		_, discovered := port.Address().Route()
		switch state := port.Info.State; {
		case port.Num == 0 && !discovered:
			byLID = append(byLID, port.Node)
		case discovered && port.Info == smp.PortInfo{}, port.Num != 0 && port.Peer == nil && state > smp.StateDown:
			unseen = append(unseen, port)
		}
	}
	note(&p.Hazards, "the discovery is incomplete; ports that were not read, or have a link to an unknown node", unseen)
	note(&p.Hazards, "switches that are not known from discovery, so that a write could cut the way to them", byLID)
	if conflicts := new(smp.PartialError); errors.As(g.Subnet.Conflicts(), &conflicts) {
		note(&p.Hazards, "duplicate GUIDs or LIDs", conflicts.Nodes)
	}
	var noLID []*smp.NodeError
	for _, err := range g.Unfit {
		if errors.Is(err, ibmad.ErrNoLID) {
			noLID = append(noLID, err)
		}
	}
	note(&p.Warnings, "ports that the check leaves out", noLID)
}
