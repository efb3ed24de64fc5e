package smp

import (
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
)

// HomeLeaves returns one leaf for each host, by the host's name, for a scheduler that
// wants a tree. That is the leaf of the host's first adapter. If that adapter is missing
// or miscabled, it is the leaf that the host's neighbors have, so that they stay together.
//
// If devices are given, only the adapters with those names count, and a host that should
// have none of them is left out. HCA-1 and mlx5_0 are taken for the same device.
func (s *Subnet) HomeLeaves(devices ...string) map[string]*Node {
	c, keys := newHostCabling(s), lists.Map(devices, deviceKey)
	counts := func(s slot) bool { return len(keys) == 0 || slices.Contains(keys, s.device) }
	homes := make(map[string]*Node, len(c.hosts))
	for _, h := range c.hosts {
		for _, layout := range [...]*hostLayout{c.intendedLayout(h), h.hostLayout} {
			if i := slices.IndexFunc(layout.kind.slots, counts); i >= 0 {
				homes[h.Name] = layout.leaves[i]
				break
			}
		}
	}
	if len(keys) > 0 && len(homes) < len(c.hosts) { // If a whole leaf is lost, no neighbor of its hosts has the device.
		for _, gap := range c.gaps() {
			lacksOne := slices.ContainsFunc(gap.Missing, func(m MissingPort) bool {
				return slices.Contains(keys, deviceKey(m.Like.Node.DeviceName()))
			})
			if gap.Likely && lacksOne && homes[gap.Host.Name] == nil {
				ports, _ := portsOnSwitches(gap.Host)
				homes[gap.Host.Name] = ports[0].Peer.Node
			}
		}
	}
	return homes
}

// intendedLayout returns the cabling of the hosts that a host belongs with. It asks for
// less evidence than [Subnet.HostGaps], since a host that is put with them loses nothing.
func (c *hostCabling) intendedLayout(h *cabledHost) *hostLayout {
	if short := c.compareWithNeighbors(h); short != nil {
		model := short.model
		isAlike := model.kind.stems[h.stem] > 0 || model.kind.hasNoCommonStem() || len(short.matches) > len(short.missing)
		if isAlike && (len(model.hosts) >= len(h.hosts) || !short.lacksTheLast() && 3*len(model.hosts) >= len(h.hosts)) {
			return model
		}
	}
	model := c.usualNeighbor(h, func(l *hostLayout) bool { return l.kind == h.kind && len(l.hosts) > len(h.hosts) })
	if model != nil && h.isNear(model) {
		return model
	}
	return h.hostLayout
}
