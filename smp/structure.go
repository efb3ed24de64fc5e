package smp

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
)

// IsHost reports whether n is an adapter in a real host: a channel adapter that
// is no aggregation node.
func (n *Node) IsHost() bool { return n.Type == CA && !n.IsAggregationNode() }

// Adapters yields the adapters of real hosts. Unlike [Subnet.Hosts], it leaves
// out the aggregation nodes inside switches.
func (s *Subnet) Adapters() iter.Seq[*Node] { return s.nodesThat((*Node).IsHost) }

// Host is a computer, as far as the names of its adapters show it.
type Host struct {
	Name     string
	Adapters []*Node // in the order of their device names
}

// Adapter returns the adapter with a device name, or nil. Letter case does not count, and
// HCA-1 and mlx5_0 stand for each other.
func (h Host) Adapter(device string) *Node {
	for _, key := range [...]func(string) string{strings.ToLower, deviceKey} {
		if i := slices.IndexFunc(h.Adapters, func(n *Node) bool { return key(n.DeviceName()) == key(device) }); i >= 0 {
			return h.Adapters[i]
		}
	}
	return nil
}

// GroupByHost returns the hosts in the order of their names. It also returns the
// adapters whose host is not known. Such an adapter has no [Node.HostName], or one that
// several computers use: two adapters may both be called "ubuntu mlx5_0".
func (s *Subnet) GroupByHost() (hosts []Host, unnamed []*Node) {
	for _, group := range lists.Group(s.namedAdapters(), func(a namedAdapter) string { return a.host }) {
		slices.SortStableFunc(group, func(a, b namedAdapter) int { return words.CompareNatural(a.device, b.device) })
		adapters := lists.Map(group, func(a namedAdapter) *Node { return a.node })
		switch {
		case group[0].host == "":
			unnamed = slices.Concat(adapters, unnamed)
		case areOfSeveralHosts(group):
			unnamed = append(unnamed, adapters...)
		default:
			hosts = append(hosts, Host{group[0].host, adapters})
		}
	}
	slices.SortFunc(hosts, func(a, b Host) int { return words.CompareNatural(a.Name, b.Name) })
	return hosts, unnamed
}

// namedAdapter keeps the two parts of an adapter's name, which take time to find.
type namedAdapter struct {
	node         *Node
	host, device string
}

func (s *Subnet) namedAdapters() []namedAdapter {
	all := make([]namedAdapter, 0, len(s.orEmpty().Nodes))
	for n := range s.Adapters() {
		host, device := n.hostAndDevice()
		all = append(all, namedAdapter{n, host, device})
	}
	return all
}

// areOfSeveralHosts reports whether two devices have one name. Some sources make a node
// of each port of a device, and then have the same system GUID for both, or none.
func areOfSeveralHosts(sorted []namedAdapter) bool {
	for i, a := range sorted[1:] {
		if before := sorted[i]; a.node.SystemGUID != before.node.SystemGUID && a.device != "" && a.device == before.device {
			return true
		}
	}
	return false
}

// Cable joins two ports. If only one of them is a switch's, that is B.
type Cable struct{ A, B *Port }

// String returns the form "oak mlx5_0[1] to leaf-1[7]".
func (c Cable) String() string { return c.A.String() + " to " + c.B.String() }

// Link returns the width and speed at which the cable runs: those of the slower end,
// if a file has them differ.
func (c Cable) Link() Link {
	if c.A == nil || c.B == nil {
		return Link{}
	}
	a, b := c.A.Link(), c.B.Link()
	if b.Compare(a) < 0 {
		a, b = b, a
	}
	return Link{cmp.Or(a.Width, b.Width), cmp.Or(a.Speed, b.Speed)}
}

// Cables yields each cable once, in the order of the nodes. The link to an
// aggregation node is inside its switch, and is no cable.
func (s *Subnet) Cables() iter.Seq[Cable] {
	return func(yield func(Cable) bool) {
		done := make(map[*Node]bool, len(s.orEmpty().Nodes))
		for _, n := range s.orEmpty().Nodes {
			for p := range n.Ports() {
				if p.Peer == nil || done[p.Peer.Node] || p.Peer.Node == n && p.Peer.Num < p.Num {
					continue
				}
				cable := Cable{p, p.Peer}
				if n.Type == Switch && p.Peer.Node.Type != Switch {
					cable = Cable{p.Peer, p}
				}
				if !cable.A.Node.IsAggregationNode() && !yield(cable) {
					return
				}
			}
			done[n] = true
		}
	}
}
