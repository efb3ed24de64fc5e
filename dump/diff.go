package dump

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/smp"
)

// ChangeKind is a way in which two subnets can differ.
type ChangeKind uint8

// The kinds of change, in the order in which [Diff] lists them.
const (
	NodeLost ChangeKind = iota + 1
	NodeAdded
	Recabled // one end of a cable stayed, and the other is a different port
	LinkLost
	LinkAdded
	Slowed
	SpedUp
)

// String returns a name such as "node lost".
func (k ChangeKind) String() string {
	names := [...]string{"node lost", "node added", "recabled", "link lost", "link added", "slowed", "sped up"}
	if k < NodeLost || k > SpedUp {
		return fmt.Sprintf("ChangeKind(%d)", uint8(k))
	}
	return names[k-NodeLost]
}

// MarshalText returns the same text as [ChangeKind.String].
func (k ChangeKind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// Change is one difference between two subnets.
type Change struct {
	Kind ChangeKind

	// Node is the node that was lost or added, and otherwise that of the port.
	Node *smp.Node

	// Before and After are the same port in each subnet, and their Peer and Link
	// show the change. Before is nil for a link that was added, After for one that
	// was lost, and both for a node.
	Before, After *smp.Port

	sharedName bool
}

// String returns one line, as in "slowed: host-1[1] to leaf-1[7], from 4xHDR to 1xHDR".
// Ports come with their node's GUID where several nodes share a name.
func (c Change) String() string {
	name := func(p *smp.Port) string {
		if c.sharedName {
			return fmt.Sprintf("%v (%v)", p, p.Node.GUID)
		}
		return p.String()
	}
	switch p := cmp.Or(c.After, c.Before); c.Kind {
	case NodeLost, NodeAdded:
		return fmt.Sprintf("%v: %v %v %q", c.Kind, c.Node.Type, c.Node.GUID, c.Node.Name())
	case Recabled:
		return fmt.Sprintf("%v: %s, from %s to %s", c.Kind, name(p), name(c.Before.Peer), name(p.Peer))
	case LinkLost, LinkAdded:
		return fmt.Sprintf("%v: %s to %s, %v", c.Kind, name(p), name(p.Peer), cableLink(p))
	case Slowed, SpedUp:
		return fmt.Sprintf("%v: %s to %s, from %v to %v", c.Kind, name(p), name(p.Peer), cableLink(c.Before), cableLink(p))
	}
	return c.Kind.String()
}

// MarshalJSON returns the kind, the node, and for a cable its port, peer and
// link before and after.
func (c Change) MarshalJSON() ([]byte, error) {
	type cable struct {
		Port *smp.Port `json:"port"`
		Peer *smp.Port `json:"peer"`
		Link smp.Link  `json:"link,omitzero"`
	}
	at := func(p *smp.Port) cable {
		if p == nil {
			return cable{}
		}
		return cable{p, p.Peer, cableLink(p)}
	}
	return json.Marshal(struct {
		Kind   ChangeKind `json:"kind"`
		Node   *smp.Node  `json:"node"`
		Before cable      `json:"before,omitzero"`
		After  cable      `json:"after,omitzero"`
	}{c.Kind, c.Node, at(c.Before), at(c.After)})
}

// Diff lists what was lost, added, recabled or slowed between two subnets, from
// any sources. It identifies nodes by their GUIDs, and ignores names and LIDs.
// Each cable is listed from one end, a host's if it has one; the cables of a node
// that was lost or added are listed too. What could not be read of a subnet shows
// as lost or added. A nil subnet counts as empty.
func Diff(before, after *smp.Subnet) []Change {
	before, after = orEmpty(before), orEmpty(after)
	d := smp.Compare(before, after)
	var changes []Change
	for _, n := range d.Lost {
		changes = append(changes, Change{Kind: NodeLost, Node: n})
	}
	for _, n := range d.Added {
		changes = append(changes, Change{Kind: NodeAdded, Node: n})
	}
	onSwitch := func(p smp.PortDifference) bool { return cmp.Or(p.Before, p.After).Node.Type == smp.Switch }
	ends := slices.Concat(
		slices.DeleteFunc(slices.Clone(d.Ports), onSwitch),
		slices.DeleteFunc(d.Ports, func(p smp.PortDifference) bool { return !onSwitch(p) }),
	)

	// The ends of the cables that are accounted for, in both subnets.
	done := map[*smp.Port]bool{}
	pair := func(was, is *smp.Port) {
		done[was], done[was.Peer], done[is], done[is.Peer] = true, true, true, true
		switch order := cableLink(is).Compare(cableLink(was)); {
		case order < 0:
			changes = append(changes, Change{Kind: Slowed, Node: is.Node, Before: was, After: is})
		case order > 0:
			changes = append(changes, Change{Kind: SpedUp, Node: is.Node, Before: was, After: is})
		}
	}
	isOpen := func(p *smp.Port) bool { return p != nil && p.Peer != nil && !done[p] }
	for _, p := range ends {
		if p.SameCable && isOpen(p.Before) {
			pair(p.Before, p.After)
		}
	}
	for _, p := range ends {
		if isOpen(p.Before) && isOpen(p.After) {
			changes = append(changes, Change{Kind: Recabled, Node: p.After.Node, Before: p.Before, After: p.After})
			pair(p.Before, p.After)
		}
	}
	for _, p := range ends {
		if isOpen(p.Before) {
			changes, done[p.Before.Peer] = append(changes, Change{Kind: LinkLost, Node: p.Before.Node, Before: p.Before}), true
		}
		if isOpen(p.After) {
			changes, done[p.After.Peer] = append(changes, Change{Kind: LinkAdded, Node: p.After.Node, After: p.After}), true
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Kind, b.Kind) })
	markSharedNames(changes, before, after)
	return changes
}

// orEmpty returns an empty subnet in place of nil, for the functions that cannot return an error.
func orEmpty(subnet *smp.Subnet) *smp.Subnet { return cmp.Or(subnet, &smp.Subnet{}) }

func markSharedNames(changes []Change, before, after *smp.Subnet) {
	if len(changes) == 0 {
		return
	}
	inBefore, inAfter := nameCounts(before), nameCounts(after)
	shared := func(p *smp.Port, counts map[string]int) bool {
		return p != nil && (counts[p.Node.Name()] > 1 || counts[p.Peer.Node.Name()] > 1)
	}
	for i, c := range changes {
		replaced := c.Kind == Recabled && c.Before.Peer.String() == c.After.Peer.String()
		changes[i].sharedName = replaced || shared(c.Before, inBefore) || shared(c.After, inAfter)
	}
}

// nameCounts returns the number of nodes that have each name.
func nameCounts(subnet *smp.Subnet) map[string]int {
	counts := make(map[string]int, len(subnet.Nodes))
	for _, n := range subnet.Nodes {
		counts[n.Name()]++
	}
	return counts
}

// cableLink returns the link of p's cable.
func cableLink(p *smp.Port) smp.Link { return smp.Cable{A: p, B: cmp.Or(p.Peer, p)}.Link() }
