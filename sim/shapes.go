package sim

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Dragonfly builds groups of switches. Within a group each switch has a cable to
// every other, and one cable joins each two groups. Switches are named for their
// group and place, as in "switch-3-0". In all else it is like [FatTree].
func Dragonfly(groups, switchesPerGroup, hostsPerSwitch int, options ...TopologyOption) *smp.Subnet {
	const most = int(ibmad.MaxUnicastLID)
	require(groups >= 1 && switchesPerGroup >= 1 && hostsPerSwitch >= 0 && groups <= most/switchesPerGroup,
		"no dragonfly has %d groups of %d switches with %d hosts", groups, switchesPerGroup, hostsPerSwitch)
	global := ceilDiv(groups-1, switchesPerGroup)
	ports := hostsPerSwitch + switchesPerGroup - 1 + global
	require(ports <= int(ibmad.MaxPortNum), "that dragonfly needs switches with %d ports", ports)
	b := newBuilder(options)
	at := func(group, place int) *smp.Node { return b.switches[group*switchesPerGroup+place] }
	for group := range groups {
		for place := range switchesPerGroup {
			n := b.addSwitch(fmt.Sprintf("switch-%d-%d", group, place), ports)
			for h := range hostsPerSwitch {
				b.addHost(portOf(n, h+1))
			}
			for other := range place {
				smp.Connect(portOf(n, hostsPerSwitch+other+1), portOf(at(group, other), hostsPerSwitch+place))
			}
		}
	}
	// A group's nth global port leads to the nth group after it.
	toward := func(from, to int) *smp.Port {
		n := (to - from - 1 + groups) % groups
		return portOf(at(from, n/global), hostsPerSwitch+switchesPerGroup+n%global)
	}
	for group := range groups {
		for other := range group {
			smp.Connect(toward(group, other), toward(other, group))
		}
	}
	return b.subnet()
}

// Worn returns a copy of a subnet that has lost a share of its hosts, and of its
// cables between switches, as every real cluster has: 0.01 is one in a hundred.
// The seed picks which. The Origin stays, but the rest may fall into parts.
func Worn(subnet *smp.Subnet, seed uint64, share float64) *smp.Subnet {
	require(subnet != nil && share >= 0 && share <= 1, "wear needs a subnet, and a share from 0 to 1, not %v", share)
	var hosts, cables, lost []*smp.Port
	seen := map[*smp.Port]bool{subnet.Origin: true}
	for p := range subnet.Ports() {
		switch {
		case p.Peer == nil || p.Node.Type != smp.Switch || seen[p.Peer]:
		case p.Peer.Node.Type == smp.Switch:
			cables, seen[p] = append(cables, p), true
		case !p.Peer.Node.IsAggregationNode():
			hosts = append(hosts, p)
		}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for _, ports := range [...][]*smp.Port{hosts, cables} {
		for _, i := range random.Perm(len(ports))[:int(math.Round(share*float64(len(ports))))] {
			lost = append(lost, ports[i])
		}
	}
	worn, err := subnet.Without(lost...)
	require(err == nil, "%v", err)
	return worn
}
