package smp

import (
	"cmp"
	"fmt"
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
// end that can still be reached, and that is a switch if it can be.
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

// changesBetween lists what went first, and then what came. Of the nodes that are
// still there, it compares those that were read.
func changesBetween(before, after *Subnet, wasRead func(*Node) bool) []Change {
	var down, lost, came []Change
	for _, n := range before.Nodes {
		if after.NodeByGUID(n.GUID) == nil {
			lost = append(lost, Change{Kind: NodeLost, Port: n.firstPort()})
		}
	}
	for _, n := range after.Nodes {
		if !wasRead(n) || after.NodeByGUID(n.GUID) != n { // the holes report a duplicate
			continue
		}
		old := before.NodeByGUID(n.GUID)
		switch {
		case old == nil:
			came, old = append(came, Change{Kind: NodeAdded, Port: n.firstPort()}), new(Node)
		case old.Description != n.Description && n.Description != "":
			came = append(came, Change{Kind: NodeRenamed, Port: n.firstPort()})
		}
		for is := range n.Ports() {
			was := old.Port(is.Num)
			if wentDown(was, is) && reportsLoss(is, after.same(was.Peer), before) {
				down = append(down, Change{LinkDown, is, cmp.Or(after.same(was.Peer), was.Peer)})
			}
			if kind := linkChange(was, is); kind != 0 && reportsLink(was, is, before) {
				came = append(came, Change{kind, is, is.Peer})
			}
			if was != nil && is.IsEndPort() && is.Info.PhysState != 0 && was.LID() != is.LID() {
				came = append(came, Change{Kind: LIDChanged, Port: is})
			}
		}
	}
	return append(append(down, lost...), came...)
}

func (n *Node) firstPort() *Port {
	for p := range n.Ports() {
		return p
	}
	return nil
}

// same returns the subnet's own port for one of another subnet, or nil.
func (s *Subnet) same(p *Port) *Port {
	if p == nil || s.NodeByGUID(p.Node.GUID) == nil {
		return nil
	}
	return s.NodeByGUID(p.Node.GUID).Port(p.Num)
}

func isSamePort(a, b *Port) bool {
	return a != nil && b != nil && a.Node.GUID == b.Node.GUID && a.Num == b.Num
}

// wentDown reports whether a port's link is down, or must have been meanwhile.
func wentDown(was, is *Port) bool {
	if was == nil || was.Num == 0 || !was.isUp() || is.Info.PhysState == 0 {
		return false
	}
	return !is.isUp() || is.Info.State < was.Info.State || was.Peer != nil && is.Peer != nil && !isSamePort(was.Peer, is.Peer)
}

// linkChange returns what has happened to the link that a port has now, or 0.
func linkChange(was, is *Port) ChangeKind {
	switch {
	case is.Peer == nil:
		return 0
	case was == nil || !isSamePort(was.Peer, is.Peer) || wentDown(was, is):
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

// reportsLoss reports whether p is the end from which to report that its link to peer
// went down.
func reportsLoss(p, peer *Port, before *Subnet) bool {
	return peer == nil || !wentDown(before.same(peer), peer) || comesFirst(p, peer)
}

// reportsLink is the same for the link that a port has now. An end that was known
// goes before one that is new.
func reportsLink(was, is *Port, before *Subnet) bool {
	peerWas := before.same(is.Peer)
	if (was == nil) != (peerWas == nil) {
		return was != nil
	}
	return linkChange(peerWas, is.Peer) == 0 || comesFirst(is, is.Peer)
}

// comesFirst orders the ends of a link: a switch, and then the one nearer to us.
func comesFirst(a, b *Port) bool {
	if (a.Node.Type == Switch) != (b.Node.Type == Switch) {
		return a.Node.Type == Switch
	}
	return cmp.Or(cmp.Compare(a.EndPort().route.Len(), b.EndPort().route.Len()), cmp.Compare(a.Node.GUID, b.Node.GUID), cmp.Compare(a.Num, b.Num)) < 0
}
