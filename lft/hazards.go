package lft

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// The kinds of hazard of a [Plan].
const (
	HazardUnreachable    smp.HazardKind = "unreachable"     // paths between hosts do not arrive
	HazardForwardingLoop smp.HazardKind = "forwarding-loop" // even for a LID that no port has
	HazardCreditLoop     smp.HazardKind = "credit-loop"
	HazardInactiveLink   smp.HazardKind = "inactive-link"  // paths take a link that is not active
	HazardSwitchCutOff   smp.HazardKind = "switch-cut-off" // a switch stops answering to its LID
	// HazardManagerCutOff means that a port loses its path to or from the subnet manager.
	HazardManagerCutOff = smp.HazardManagerCutOff

	// HazardSubnetManager means that a subnet manager runs: see [Plan.CompareWithManager].
	HazardSubnetManager smp.HazardKind = "subnet-manager"
	// HazardAdaptiveRouting means that packets may take other paths than those that were checked.
	HazardAdaptiveRouting smp.HazardKind = "adaptive-routing"

	HazardIncomplete    smp.HazardKind = "incomplete"     // a port, a table, an SL or a VL is not known
	HazardDuplicate     smp.HazardKind = "duplicate"      // a GUID or a LID is not unique
	HazardNotDiscovered smp.HazardKind = "not-discovered" // the subnet came from a file or the SA
)

// review finds what is wrong with having some tables on the switches. The text of a
// hazard depends only on those tables and the subnet, so that an undo can tell which
// hazards a saved state had. Users keep such files, so the texts must stay as they are.
type review struct {
	tables *Tables
	before *Tables // a port that these cut off already is no hazard; may be nil

	check    *Result
	hazards  []smp.Hazard
	warnings []string
}

func newReview(tables, before *Tables, s checkSettings) *review {
	r := &review{tables: tables, before: before}
	r.judgeRoutes(s)
	r.judgeLinks()
	r.judgeCutOff()
	r.judgeSubnet()
	return r
}

func (r *review) add(kind smp.HazardKind, text string) {
	if h := (smp.Hazard{Kind: kind, Text: text}); text != "" && !slices.Contains(r.hazards, h) {
		r.hazards = append(r.hazards, h)
	}
}

func (r *review) warn(text string) {
	if text != "" {
		r.warnings = append(r.warnings, text)
	}
}

// counted returns "what: 3", or "" for none.
func counted(what string, n int64) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%s: %d", what, n)
}

// suchAs counts some findings and shows the first. It returns "" for none.
func suchAs[T any](what string, found []T) string {
	if len(found) == 0 {
		return ""
	}
	return fmt.Sprintf("%s: %d, such as %v", what, len(found), found[0])
}

func (r *review) judgeRoutes(s checkSettings) {
	var unknown []*smp.NodeError
	r.check, unknown = r.tables.check(s)
	r.add(HazardUnreachable, counted("unreachable paths", r.check.Unreachable))
	r.add(HazardForwardingLoop, counted("paths in forwarding loops", r.check.Looping))
	r.add(HazardCreditLoop, counted("credit loops", int64(len(r.check.CreditLoops))))
	if m := r.check.Multicast; m != nil {
		r.add(HazardCreditLoop, counted("credit loops that need multicast", int64(len(m.CreditLoops))))
	}
	r.add(HazardIncomplete, suchAs("nodes whose paths could not be checked", unknown))

	// A packet in a loop circles for ever, whoever sent it, and hosts go on sending to a
	// port that has gone down. So any loop is a hazard. A gap in the paths of switches
	// loses no user's data, and is only a warning.
	loops, gaps := r.tables.strayLIDs()
	if r.check.Looping == 0 {
		r.add(HazardForwardingLoop, suchAs("LIDs whose entries form a loop that no path between hosts takes", loops))
	}
	if r.check.Unreachable == 0 {
		r.warn(suchAs("LIDs that some switches do not reach", gaps))
	}
}

// strayLIDs follows each LID from every switch. It returns the LIDs whose entries form
// a loop, and the LIDs of ports that some switch cannot reach.
func (t *Tables) strayLIDs() (loops, gaps []ibmad.LID) {
	g, size := t.g, max(t.longest(), int(t.g.Subnet.MaxLID())+1)
	looping, lost, nonePending := make([]bool, size), make([]bool, size), make([]uint64, len(t.rows))
	graph.InParallel(blocksFor(size), t.newPathSearch, func(search *pathSearch, number int) {
		search.start(number, nonePending)
		first := number * blockSize
		for sw, table := range t.rows {
			for lid := max(first, 1); lid < min(size, first+blockSize); lid++ {
				if search.next[sw][lid-first] != graph.NoSwitch {
					looping[lid] = looping[lid] || !search.leadsOn(sw, lid-first)
				} else if dest := g.Subnet.PortByLID(ibmad.LID(lid)); dest != nil {
					lost[lid] = lost[lid] || !delivers(g.Switches[sw].Node.Port(table.Port(ibmad.LID(lid))), dest)
				}
			}
		}
	})
	for lid := range size {
		if looping[lid] {
			loops = append(loops, ibmad.LID(lid))
		} else if lost[lid] {
			gaps = append(gaps, ibmad.LID(lid))
		}
	}
	return loops, gaps
}

// delivers reports whether what leaves a switch by a port, which may be nil, is at dest.
func delivers(out, dest *smp.Port) bool {
	return out == dest || out != nil && out.Peer != nil && out.Peer.FirstPlane() == dest
}

// judgeLinks looks for links that no subnet manager has made active. The check assumes
// that every cabled link works.
func (r *review) judgeLinks() {
	g := r.tables.g
	var inactive, needed []string
	for port := range g.Subnet.Ports() {
		if port.Peer != nil && !isActive(port) {
			inactive = append(inactive, linkText(port))
		}
	}
	for _, load := range r.check.Loads {
		if load.Paths > 0 && load.Port.Peer.Node.Type == smp.Switch && !isActive(load.Port) {
			needed = append(needed, linkText(load.Port))
		}
	}
	// Until some host is active, there is no traffic to lose.
	if slices.ContainsFunc(g.Hosts, func(e graph.EndPort) bool { return isActive(e.Port) }) {
		r.add(HazardInactiveLink, suchAs("links that are not active, and would drop the paths that take them", needed))
	}
	r.warn(suchAs("ports with a link that is not active, and carries no data", inactive))
}

func isActive(p *smp.Port) bool {
	return p.Info.State == smp.StateActive && p.Peer.Info.State == smp.StateActive
}

// judgeCutOff looks for ports that could no longer be managed. Hosts ask the subnet
// manager for paths, and switches tell it of links that fail.
func (r *review) judgeCutOff() {
	const noAnswer = "switches that would not answer to their own LID"
	r.addCutOff(HazardSwitchCutOff, noAnswer, func(t *Tables, end *smp.Port) bool {
		table := t.Of(end.Node)
		return table == nil || table.Port(end.LID()) == 0
	})
	const noPath = "ports that would have no path to or from the subnet manager"
	r.addCutOff(HazardManagerCutOff, noPath, func(t *Tables, end *smp.Port) bool {
		manager := t.g.Subnet.PortByLID(end.Info.SMLID)
		return manager == nil || t.joins(end, manager)
	})
}

// addCutOff adds a hazard if some end port fails a test that it passed before.
func (r *review) addCutOff(kind smp.HazardKind, what string, passes func(t *Tables, end *smp.Port) bool) {
	var failing []string
	worse := false
	for _, e := range r.tables.g.EndPorts() {
		if !passes(r.tables, e.Port) {
			failing = append(failing, fmt.Sprintf("%v (LID %d)", e.Port, e.Base))
			worse = worse || r.before == nil || passes(r.before, e.Port)
		}
	}
	if worse {
		r.add(kind, suchAs(what, failing))
	}
}

// joins reports whether packets get from each of two end ports to the other.
func (t *Tables) joins(a, b *smp.Port) bool {
	_, there := t.trace(a, b.LID())
	_, back := t.trace(b, a.LID())
	return there == nil && back == nil
}

// judgeSubnet looks for signs that the check did not see the whole fabric.
func (r *review) judgeSubnet() {
	g := r.tables.g
	var unseen []*smp.Port
	var unread, undiscovered []string
	for port := range g.Subnet.Ports() {
		if isDiscovered(port) && port.Info == (smp.PortInfo{}) ||
			port.Num != 0 && port.Peer == nil && port.Info.State > smp.StateDown {
			unseen = append(unseen, port)
		}
	}
	for sw, v := range g.Switches {
		if r.tables.rows[sw] == nil {
			unread = append(unread, nodeText(v.Node))
		}
		if !isDiscovered(v.Node.Port(0)) {
			undiscovered = append(undiscovered, nodeText(v.Node))
		}
	}
	r.add(HazardIncomplete,
		suchAs("the discovery is incomplete; ports that were not read, or have a link to an unknown node", unseen))
	r.add(HazardIncomplete, suchAs("switches whose tables were not read", unread))
	r.add(HazardNotDiscovered,
		suchAs("switches that are not known from discovery, so that the check may lack cables or ports", undiscovered))
	r.add(HazardAdaptiveRouting,
		suchAs("switches that route adaptively, so that the check does not show the tables to be safe",
			convert(r.tables.Adaptive(), nodeText)))
	if conflicts, ok := errors.AsType[*smp.PartialError](g.Subnet.Conflicts()); ok {
		r.add(HazardDuplicate, suchAs("duplicate GUIDs or LIDs", conflicts.Nodes))
	}
	noLID := slices.DeleteFunc(slices.Clone(g.Unfit), func(e *smp.NodeError) bool { return !errors.Is(e, ibmad.ErrNoLID) })
	r.warn(suchAs("ports that the check leaves out", noLID))
}

func isDiscovered(port *smp.Port) bool {
	_, directed := port.Address().Route()
	return directed
}
