package lft

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/lft/internal/check"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// WithMulticast also checks multicast tables, into [Result.Multicast]: that the tree
// of each multicast LID takes every member's packets to all the others, once and
// without a loop, and that no credit loop arises together with unicast.
//
// groups says who the members are, as sa.ReadGroups does. Where it is nil, or lists
// no member, the end ports that the tables lead to count as the members, so one that
// the tables have forgotten goes unnoticed. [WithLanes] needs each group's SL.
func WithMulticast(tables *Multicast, groups []smp.MulticastGroup) CheckOption {
	return func(s *checkSettings) { s.multicast = &multicastCheck{tables, groups} }
}

// MulticastResult is what [WithMulticast] found.
type MulticastResult struct {
	Trees  []Tree       `json:"trees"`  // by MLID
	Faults []*TreeFault `json:"faults"` // by MLID, with at most one of each kind for each

	// CreditLoops has those that need multicast traffic to close. The ones that
	// unicast has alone are in [Result.CreditLoops].
	CreditLoops []CreditLoop `json:"credit_loops"`
}

// Tree is what was checked for one multicast LID.
type Tree struct {
	MLID     ibmad.LID `json:"mlid"`
	Switches int       `json:"switches"` // that have an entry
	Members  int       `json:"members"`
	// Listed says that the members are those of a group, and not taken from the tables.
	Listed bool `json:"listed"`
	// UnknownMembers counts the listed GUIDs that no port of the subnet has, such
	// as those of virtual functions. They are not checked.
	UnknownMembers int `json:"unknown_members,omitempty"`
}

// TreeFaultKind says what is wrong with a multicast tree.
type TreeFaultKind string

// The kinds of fault of a tree.
const (
	TreeLoop      TreeFaultKind = "loop"      // a packet goes round for ever, and is copied each time
	TreeDuplicate TreeFaultKind = "duplicate" // a packet comes to a switch by two ways
	TreeUnreached TreeFaultKind = "unreached" // members do not get a packet
)

// TreeFault is what becomes of one member's packets to a multicast LID.
type TreeFault struct {
	Kind   TreeFaultKind `json:"kind"`
	MLID   ibmad.LID     `json:"mlid"`
	Source *smp.Port     `json:"source"`
	// Port is a member that is not reached, or else the switch's port by which a
	// packet leaves to close the loop or to arrive a second time.
	Port *smp.Port `json:"port"`
	// Members counts those that are not reached from Source.
	Members int `json:"members,omitempty"`
}

// Error says in one line what goes wrong, and where.
func (f *TreeFault) Error() string {
	what := fmt.Sprintf("%s: MLID %v: packets from %v", f.Kind, f.MLID, f.Source)
	switch {
	case f.Kind == TreeUnreached:
		return fmt.Sprintf("%s miss %s, such as %v", what, words.Count(f.Members, "member", "members"), f.Port)
	case f.Port == nil || f.Port.Peer == nil:
		return what
	case f.Kind == TreeLoop:
		return fmt.Sprintf("%s go round through %s", what, linkText(f.Port))
	}
	return fmt.Sprintf("%s arrive a second time by %s", what, linkText(f.Port))
}

// OK reports whether no tree has a fault, and no credit loop needs multicast. A nil result is OK.
func (r *MulticastResult) OK() bool { return r == nil || len(r.Faults)+len(r.CreditLoops) == 0 }

// String sums up the result in lines for a person. For a nil result it is empty.
func (r *MulticastResult) String() string {
	if r == nil {
		return ""
	}
	var text strings.Builder
	unlisted, unknown := 0, 0
	for _, tree := range r.Trees {
		unknown += tree.UnknownMembers
		if !tree.Listed {
			unlisted++
		}
	}
	fmt.Fprintf(&text, "multicast trees: %d\n", len(r.Trees))
	if unlisted > 0 {
		fmt.Fprintf(&text, "  whose members were taken from the tables: %d\n", unlisted)
	}
	if unknown > 0 {
		fmt.Fprintf(&text, "  members that are no port of the subnet, and were not checked: %d\n", unknown)
	}
	fmt.Fprintf(&text, "multicast faults: %d\n", len(r.Faults))
	text.WriteString(words.Lines("  ", r.Faults[:min(shown, len(r.Faults))]))
	describeLoops(&text, "credit loops that need multicast", r.CreditLoops)
	return text.String()
}

type multicastCheck struct {
	tables *Multicast
	groups []smp.MulticastGroup
}

func (m *multicastCheck) validate() error {
	if m != nil && (m.tables == nil || m.tables.g == nil) {
		return errors.New("to check multicast, a check needs the tables from ReadMulticast or LoadMulticast")
	}
	return nil
}

// run checks the trees, and adds their waits to those of unicast.
func (m *multicastCheck) run(g *graph.Graph, s checkSettings, waits *check.Waits) (*MulticastResult, []*smp.NodeError) {
	trees, unread := m.trees(g)
	checker := check.NewTreeChecker(g, unread, waits, s.vl)
	r := &MulticastResult{Trees: []Tree{}, Faults: []*TreeFault{}}
	for _, mlid := range slices.Sorted(maps.Keys(trees)) {
		t := trees[mlid]
		if !t.listed {
			t.Members = endsOf(g, t.Branches)
		}
		if len(t.Branches) == 0 && len(t.Members) < 2 { // a subnet manager makes no tree for one member
			continue
		}
		r.Trees = append(r.Trees, Tree{mlid, len(t.Branches), len(t.Members), t.listed, t.unknown})
		found := checker.Check(t.Tree)
		for i, f := range [...]check.TreeFault{found.Loop, found.Duplicate, found.Unreached} {
			if f.Port != nil {
				kind := [...]TreeFaultKind{TreeLoop, TreeDuplicate, TreeUnreached}[i]
				r.Faults = append(r.Faults, &TreeFault{kind, mlid, f.Source, f.Port, f.Members})
			}
		}
	}
	r.CreditLoops = creditLoopsOf(checker.CreditLoops())
	return r, checker.Unknown()
}

// groupTree is the entries and the members of one multicast LID.
type groupTree struct {
	check.Tree
	listed  bool
	unknown int
}

// trees gathers what the tables and the groups say of each multicast LID, for a graph
// that may be of another discovery. unread is by switch.
func (m *multicastCheck) trees(g *graph.Graph) (trees map[ibmad.LID]*groupTree, unread []bool) {
	trees, unread = map[ibmad.LID]*groupTree{}, make([]bool, len(g.Switches))
	treeOf := func(mlid ibmad.LID) *groupTree {
		if trees[mlid] == nil {
			trees[mlid] = &groupTree{Tree: check.Tree{MLID: mlid}}
		}
		return trees[mlid]
	}
	for sw, v := range g.Switches {
		row, ok := m.tables.g.Find(v.Node)
		if !ok || m.tables.rows[row] == nil {
			unread[sw] = true
			continue
		}
		for _, e := range m.tables.rows[row].Entries {
			t := treeOf(e.MLID)
			t.Branches = append(t.Branches, check.Branch{Switch: int32(sw), Ports: e.Ports})
		}
	}
	for _, group := range m.groups { // several may share an MLID
		t := treeOf(group.MLID)
		t.SLs |= 1 << group.SL
		for _, member := range group.Members {
			t.listed = true
			if port := g.Subnet.PortByGUID(member.Port); port != nil {
				t.Members = append(t.Members, check.Member{Port: port, Receives: member.Receives()})
			} else {
				t.unknown++
			}
		}
	}
	for _, t := range trees {
		t.Members = mergeMembers(t.Members)
	}
	return trees, unread
}

// mergeMembers lists each port once.
func mergeMembers(members []check.Member) (merged []check.Member) {
	at := make(map[*smp.Port]int, len(members))
	for _, m := range members {
		if i, again := at[m.Port]; again {
			merged[i].Receives = merged[i].Receives || m.Receives
		} else {
			at[m.Port], merged = len(merged), append(merged, m)
		}
	}
	return merged
}

// endsOf returns the end ports that some entries lead to.
func endsOf(g *graph.Graph, branches []check.Branch) (ends []check.Member) {
	for _, b := range branches {
		for _, num := range b.Ports {
			switch out := g.Switches[b.Switch].Node.Port(num); {
			case num == 0:
				ends = append(ends, check.Member{Port: out, Receives: true})
			case out != nil && out.Peer != nil && out.Peer.Node.Type != smp.Switch:
				ends = append(ends, check.Member{Port: out.Peer, Receives: true})
			}
		}
	}
	return ends
}
