package smp

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
)

// ChangeKind is what has happened to a link or a node.
type ChangeKind uint8

// The kinds of [Change].
const (
	LinkDown         ChangeKind = iota + 1
	LinkUp                      // it may not be active yet
	LinkActive                  // the subnet manager has activated a link that was up
	LinkSpeedChanged            // or its width
	NodeAdded
	NodeLost // no cable leads to it any more, or it has stopped answering
	LIDChanged
	NodeRenamed
)

// String returns one word: down, up, active, speed, added, lost, lid or renamed.
func (k ChangeKind) String() string {
	return nameOf(k, "ChangeKind", "", "down", "up", "active", "speed", "added", "lost", "lid", "renamed")
}

// MarshalText returns the same text as [ChangeKind.String].
func (k ChangeKind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// Change is one thing that [Watch] has seen happen. A link is reported once, from an
// end that can still be reached, and from a switch's end where there is one.
type Change struct {
	Kind ChangeKind `json:"kind"`
	// Port is one end of the link, or an end port of the node. It is in the new
	// subnet, except for a node that is lost.
	Port *Port `json:"port"`
	// Peer is the other end of the link, as it was last seen. It is nil for a node,
	// and for a link that went down before its other end had answered.
	Peer *Port `json:"peer,omitzero"`
}

// String returns one line, as in "down: leaf-1[7] to host-1 mlx5_0[1]".
func (c Change) String() string {
	switch {
	case c.Port == nil || c.Port.Node == nil:
		return c.Kind.String()
	case c.Kind == LinkUp, c.Kind == LinkSpeedChanged:
		return fmt.Sprintf("%v: %v to %v, %v", c.Kind, c.Port, c.Peer, c.Port.Link())
	case c.Kind == LIDChanged:
		return fmt.Sprintf("%v: %v has LID %d", c.Kind, c.Port, c.Port.LID())
	case c.Kind >= NodeAdded:
		return fmt.Sprintf("%v: %v %v %q", c.Kind, c.Port.Node.Type, c.Port.Node.GUID, c.Port.Node.Name())
	case c.Peer == nil:
		return fmt.Sprintf("%v: %v", c.Kind, c.Port)
	}
	return fmt.Sprintf("%v: %v to %v", c.Kind, c.Port, c.Peer)
}

func (c Change) isOfWholeSwitch() bool {
	return (c.Kind == NodeAdded || c.Kind == NodeLost) && c.Port.onSwitch()
}

// changesBetween lists what was lost, and then what is new. Of the nodes that are in
// both subnets, it compares only those that were read again.
func changesBetween(before, after *Subnet, wasRead func(*Node) bool) []Change {
	d := compare(before, after, wasRead)
	ports := slices.DeleteFunc(d.Ports, func(p PortDifference) bool { return p.After == nil })
	slices.SortStableFunc(ports, compareAsReporters)

	var went, came, ofNodes []Change
	saidDown, saidUp := map[*Port]bool{}, map[*Port]bool{} // by the link's other end
	for _, p := range ports {
		was, is := p.Before, p.After
		if p.wentDown() && !saidDown[is] {
			peer := cmp.Or(after.own(was.Peer), was.Peer)
			went, saidDown[peer] = append(went, Change{LinkDown, is, peer}), true
		}
		if kind := p.linkChange(); kind != 0 && !saidUp[is] {
			came, saidUp[is.Peer] = append(came, Change{kind, is, is.Peer}), true
		}
		if was != nil && is == is.Node.firstPort() &&
			was.Node.Description != is.Node.Description && is.Node.Description != "" {
			ofNodes = append(ofNodes, Change{Kind: NodeRenamed, Port: is})
		}
		if was != nil && is.IsEndPort() && is.Info.PhysState != 0 && was.LID() != is.LID() {
			ofNodes = append(ofNodes, Change{Kind: LIDChanged, Port: is})
		}
	}
	return slices.Concat(went, nodeChanges(NodeLost, d.Lost), came, nodeChanges(NodeAdded, d.Added), ofNodes)
}

func nodeChanges(kind ChangeKind, nodes []*Node) []Change {
	return lists.Map(nodes, func(n *Node) Change { return Change{Kind: kind, Port: n.firstPort()} })
}

func (n *Node) firstPort() *Port {
	for p := range n.Ports() {
		return p
	}
	return nil
}

// wentDown reports whether a port's link is down, or must have been down between the
// two subnets.
func (p PortDifference) wentDown() bool {
	was, is := p.Before, p.After
	if was == nil || was.Num == 0 || !was.isUp() || is.Info.PhysState == 0 {
		return false
	}
	return !is.isUp() || is.Info.State < was.Info.State || was.Peer != nil && is.Peer != nil && !p.SameCable
}

// linkChange returns what has happened to the link that a port has now, or 0.
func (p PortDifference) linkChange() ChangeKind {
	switch was, is := p.Before, p.After; {
	case is.Peer == nil:
		return 0
	case !p.SameCable || p.wentDown():
		return LinkUp
	case is.Info.PhysState == 0 || was.Info.PhysState == 0: // it was not read
		return 0
	case was.Link() != is.Link():
		return LinkSpeedChanged
	case min(was.Info.State, was.Peer.Info.State) < StateActive && min(is.Info.State, is.Peer.Info.State) == StateActive:
		return LinkActive
	}
	return 0
}

// compareAsReporters puts first the end from which a link is reported: one that was known
// before, then a switch, and then the one nearer to us.
func compareAsReporters(a, b PortDifference) int {
	rank := func(p PortDifference) int {
		return slices.Index([]bool{p.Before != nil && p.After.onSwitch(), p.Before != nil, p.After.onSwitch(), true}, true)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), compareByNearness(a.After, b.After))
}
