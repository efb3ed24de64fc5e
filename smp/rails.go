package smp

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
)

// Rail is the adapters that have the same place in their hosts: the first of each
// host, or the second. In a subnet that is built for GPUs, each rail has leaves of its own.
type Rail struct {
	Device   string  // the [Node.DeviceName] that most of the adapters have
	Adapters []*Node // those with a host and a device name, in the order of their hosts' names
	Leaves   []*Node // the switches that they are cabled to
}

// Rails returns the rails in the order of their device names.
//
// Where a leaf serves one rail, the cabling decides. An adapter on that leaf is on that
// rail, whatever it is called, so two crossed cables change the rails of two adapters.
// Elsewhere the order of the device names in a host decides, so that HCA-1 in one rack
// and mlx5_0 in the next are one rail. A host has at most one port on each rail, and an
// adapter with two cabled ports is on two rails. The planes of a port count as one.
// Where every host has one adapter, there is one rail.
func (s *Subnet) Rails() []Rail {
	rails, _ := newHostCabling(s).rails()
	return rails
}

// RailNumbers returns the rail of each port of a host, as an index of [Subnet.Rails].
// An adapter with no host or device name is in the map only if its leaf serves one rail.
func (s *Subnet) RailNumbers() map[*Port]int {
	_, numbers := newHostCabling(s).rails()
	return numbers
}

// railID tells rails apart until they are sorted.
type railID int

func (c *hostCabling) rails() ([]Rail, map[*Port]int) {
	byName := c.railsByName()
	ofLeaf := c.railsOfLeaves(byName)
	ids := map[*Port]railID{}
	for _, kind := range c.kinds {
		for _, layout := range kind.layouts {
			rails := layout.rails(byName[kind], ofLeaf)
			for _, h := range layout.hosts {
				for i, p := range h.ports {
					ids[p] = rails[i]
				}
			}
		}
	}
	var named []*Port
	for _, h := range c.hosts {
		for i, p := range h.ports {
			if h.kind.slots[i].device != "" {
				named = append(named, p)
			} else {
				delete(ids, p)
			}
		}
		addByLeaf(ids, ofLeaf, h.Adapters)
	}
	addByLeaf(ids, ofLeaf, slices.Collect(maps.Keys(c.isUnnamed)))
	joinPlanes(ids)
	return sortRails(named, ids)
}

// mainKinds is how many of the commonest kinds of host serve as models for the others.
const mainKinds = 16

// railsByName gives each slot of each kind a rail, from the names of the devices alone.
func (c *hostCabling) railsByName() map[*hostKind][]railID {
	all := make(map[*hostKind][]railID, len(c.kinds))
	for rank, kind := range c.kinds {
		rails := slices.Repeat([]railID{-1}, len(kind.slots))
		if model := kind.closestOf(c.kinds[:min(rank, mainKinds)]); model != nil {
			for i, s := range kind.slots {
				at := i
				if len(model.slots) != len(kind.slots) {
					at = slices.Index(model.slots, s)
				}
				if at >= 0 && !slices.Contains(rails, all[model][at]) {
					rails[i] = all[model][at]
				}
			}
		}
		all[kind] = fillRails(rails)
	}
	return all
}

// closestOf returns a kind with more or fewer of the same slots, or else one with as
// many slots, or nil. Hosts with one port follow the first kind that fits either way,
// so that a few hosts with two ports do not split a subnet that has no rails.
func (k *hostKind) closestOf(kinds []*hostKind) (closest *hostKind) {
	for _, other := range kinds {
		asMany := len(other.slots) == len(k.slots)
		switch {
		case other.includes(k) || k.includes(other) || asMany && len(k.slots) == 1:
			return other
		case asMany && closest == nil:
			closest = other
		}
	}
	return closest
}

// fillRails gives each slot that has no rail the first that is free.
func fillRails(rails []railID) []railID {
	var next railID
	for i := range rails {
		for ; rails[i] < 0; next++ {
			if !slices.Contains(rails, next) {
				rails[i] = next
			}
		}
	}
	return rails
}

// railsOfLeaves returns the rail of each leaf on which the main kind of host has
// one slot at least twice as often as all others together.
func (c *hostCabling) railsOfLeaves(byName map[*hostKind][]railID) map[*Node]railID {
	ofLeaf := map[*Node]railID{}
	for leaf, layouts := range c.onLeaf {
		weights := map[*hostKind]int{}
		for _, layout := range layouts {
			weights[layout.kind] += len(layout.hosts) * len(layout.leaves)
		}
		main := slices.MaxFunc(layouts, func(a, b *hostLayout) int {
			return cmp.Or(cmp.Compare(weights[a.kind], weights[b.kind]), cmp.Compare(b.kind.rank, a.kind.rank))
		}).kind
		use := c.useOf(leaf, main)
		if i := slices.Index(use.bySlot, use.most); 3*use.most >= 2*use.total && main.slots[i].device != "" {
			ofLeaf[leaf] = byName[main][i]
		}
	}
	return ofLeaf
}

// rails returns a different rail for each slot: that of its leaf, or else that of its name.
func (l *hostLayout) rails(byName []railID, ofLeaf map[*Node]railID) []railID {
	rails := slices.Repeat([]railID{-1}, len(l.leaves))
	offer := func(i int, rail railID) {
		if rails[i] < 0 && !slices.Contains(rails, rail) {
			rails[i] = rail
		}
	}
	for _, onlyIfNamedSo := range [...]bool{true, false} {
		for i, leaf := range l.leaves {
			if rail, ok := ofLeaf[leaf]; ok && (!onlyIfNamedSo || rail == byName[i]) {
				offer(i, rail)
			}
		}
	}
	for i, rail := range byName {
		offer(i, rail)
	}
	for i := range rails {
		for _, rail := range byName {
			offer(i, rail)
		}
	}
	return rails
}

// addByLeaf gives the ports that have no rail that of their leaf.
func addByLeaf(ids map[*Port]railID, ofLeaf map[*Node]railID, adapters []*Node) {
	for _, adapter := range adapters {
		for p := range adapter.Ports() {
			if _, known := ids[p]; known || p.Peer == nil {
				continue
			}
			if rail, ok := ofLeaf[p.Peer.Node]; ok {
				ids[p] = rail
			}
		}
	}
}

// joinPlanes puts all planes of a port on the rail of the first. A port that has lost its
// first plane goes where the second planes of the other ports go.
func joinPlanes(ids map[*Port]railID) {
	firsts := map[railID][]railID{}
	for p, rail := range ids {
		if first, ok := ids[p.FirstPlane()]; ok && p.FirstPlane() != p {
			firsts[rail] = append(firsts[rail], first)
		}
	}
	joined := map[railID]railID{}
	for rail, all := range firsts {
		joined[rail] = commonest(all)
	}
	for p, rail := range ids {
		if first, ok := joined[rail]; ok {
			ids[p] = first
		}
	}
}

// commonest returns the value that comes most often, and the least of several such.
func commonest[T cmp.Ordered](values []T) T {
	counts := map[T]int{}
	for _, value := range values {
		counts[value]++
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b T) int { return cmp.Compare(counts[a], counts[b]) })
}

func sortRails(named []*Port, ids map[*Port]railID) ([]Rail, map[*Port]int) {
	type group struct {
		Rail
		id railID
	}
	groups := lists.Map(lists.Group(named, func(p *Port) railID { return ids[p] }), func(ports []*Port) group {
		return group{newRail(ports), ids[ports[0]]}
	})
	slices.SortFunc(groups, func(a, b group) int {
		return cmp.Or(words.CompareNatural(a.Device, b.Device), cmp.Compare(a.id, b.id))
	})
	index := map[railID]int{}
	for i, g := range groups {
		index[g.id] = i
	}
	numbers := make(map[*Port]int, len(ids))
	for p, id := range ids {
		if i, ok := index[id]; ok {
			numbers[p] = i
		}
	}
	return lists.Map(groups, func(g group) Rail { return g.Rail }), numbers
}

func newRail(ports []*Port) Rail {
	rail, listed := Rail{Adapters: nodesOf(ports)}, map[*Node]bool{}
	rail.Device = commonest(lists.Map(rail.Adapters, (*Node).DeviceName))
	for _, p := range ports {
		if leaf := p.Peer.Node; !listed[leaf] {
			rail.Leaves, listed[leaf] = append(rail.Leaves, leaf), true
		}
	}
	return rail
}
