package smp

// Difference is what [Compare] finds. [Watch] and dump.Diff make their lists of changes
// from it.
type Difference struct {
	Lost, Added []*Node
	// Ports has each port that only one subnet has, or that differs in its cable, its LID,
	// its node's description, or the state, width or speed of either end of its link.
	Ports []PortDifference
}

// PortDifference is the same port in two subnets. It is nil in one that lacks it.
type PortDifference struct {
	Before, After *Port
	SameCable     bool // in both it has a cable, to the same port
}

// Compare compares two subnets from any sources. It knows nodes and ports by their GUIDs.
// A nil subnet counts as empty.
func Compare(before, after *Subnet) Difference {
	return compare(before.orEmpty(), after.orEmpty(), func(*Node) bool { return true })
}

// compare is Compare, but skips the nodes of after for which mayDiffer is false.
func compare(before, after *Subnet, mayDiffer func(*Node) bool) (d Difference) {
	for _, n := range before.Nodes {
		if own := after.OwnNode(n); own == nil {
			d.Lost = append(d.Lost, n)
		} else if !mayDiffer(own) {
			continue
		}
		for was := range n.Ports() {
			is := after.own(was)
			same := is != nil && is.Peer != nil && is.Peer == after.own(was.Peer)
			if is == nil || differ(was, is) || same && differ(was.Peer, is.Peer) || !same && was.Peer != is.Peer {
				d.Ports = append(d.Ports, PortDifference{was, is, same})
			}
		}
	}
	for _, n := range after.Nodes {
		if !mayDiffer(n) {
			continue
		} else if before.OwnNode(n) == nil {
			d.Added = append(d.Added, n)
		}
		for is := range n.Ports() {
			if before.own(is) == nil {
				d.Ports = append(d.Ports, PortDifference{After: is})
			}
		}
	}
	return d
}

func differ(a, b *Port) bool {
	return a.Info.State != b.Info.State || a.Info.PhysState != b.Info.PhysState || a.Link() != b.Link() ||
		a.LID() != b.LID() || a.Node.Description != b.Node.Description
}
