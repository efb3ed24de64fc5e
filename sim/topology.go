package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// FatTree builds a non-blocking fat tree from switches with radix ports. It has
// one switch for up to radix/2 hosts, two levels for up to radix²/2, and three for
// up to radix³/4. A switch's lower ports lead down, and its upper ports up.
//
// The hosts come first in Nodes, named "host-001 mlx5_0" and so on, and then the
// switches: "leaf-01", "spine-01", "core-01". The first host is the Origin, and
// runs the subnet manager. FatTree panics if there can be no such subnet.
func FatTree(hosts, radix int, options ...TopologyOption) *smp.Subnet {
	require(radix >= 2 && radix%2 == 0 && radix <= int(ibmad.MaxPortNum),
		"a fat tree needs an even radix from 2 to 254, not %d", radix)
	half := radix / 2
	require(hosts >= 1 && hosts <= half*half*radix,
		"a fat tree of radix %d has 1 to %d hosts, not %d", radix, half*half*radix, hosts)
	b := newBuilder(options)
	leaves := b.addSwitches("leaf", ceilDiv(hosts, half), radix)
	for i := range hosts {
		b.addHost(portOf(leaves[i/half], i%half+1))
	}
	switch {
	case len(leaves) > radix:
		b.addPods(leaves, radix)
	case len(leaves) > 1:
		joinLevels(leaves, b.addSwitches("spine", topSwitches(len(leaves), half), radix))
	}
	return b.subnet()
}

// addPods puts two levels above the leaves. The nth spine of every pod goes to
// the nth group of cores.
func (b *builder) addPods(leaves []*smp.Node, radix int) {
	half := radix / 2
	pods := slices.Collect(slices.Chunk(leaves, half))
	spines := b.addSwitches("spine", len(pods)*half, radix)
	for i, pod := range pods {
		joinLevels(pod, spines[i*half:][:half])
	}
	group := topSwitches(len(pods), half)
	cores := b.addSwitches("core", group*half, radix)
	for n := range half {
		column := make([]*smp.Node, len(pods))
		for i := range column {
			column[i] = spines[i*half+n]
		}
		joinLevels(column, cores[n*group:][:group])
	}
}

// topSwitches returns the fewest switches over which the uplinks of the switches
// below can be spread evenly.
func topSwitches(below, uplinks int) int {
	top := ceilDiv(below, 2)
	for uplinks%top != 0 {
		top++
	}
	return top
}

// joinLevels gives each upper switch an equal share of each lower one's uplinks.
func joinLevels(lower, upper []*smp.Node) {
	for i, n := range lower {
		half := int(n.NumPorts()) / 2
		parallel := half / len(upper)
		for up := range half {
			smp.Connect(portOf(n, half+up+1), portOf(upper[up/parallel], i*parallel+up%parallel+1))
		}
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// Torus builds a torus of switches with the given size in each dimension, and
// the same number of hosts on each switch. In dimension d, counted from 0, port
// 2d+1 leads to the next switch and port 2d+2 to the one before; the hosts follow.
// Switches are named for their place, as in "switch-0-3-1". In all else it is
// like [FatTree].
func Torus(dimensions []int, hostsPerSwitch int, options ...TopologyOption) *smp.Subnet {
	ports := 2*len(dimensions) + hostsPerSwitch
	require(len(dimensions) > 0 && hostsPerSwitch >= 0 && ports <= int(ibmad.MaxPortNum),
		"no torus has %d dimensions and %d hosts on a switch", len(dimensions), hostsPerSwitch)
	b := newBuilder(options)
	count := 1
	for _, size := range dimensions {
		require(size >= 1 && size <= int(ibmad.MaxUnicastLID)/count, "no subnet is a torus of size %v", dimensions)
		count *= size
	}
	for i := range count {
		var name strings.Builder
		for _, size := range dimensions {
			fmt.Fprintf(&name, "-%d", i%size)
			i /= size
		}
		n := b.addSwitch("switch"+name.String(), ports)
		for h := range hostsPerSwitch {
			b.addHost(portOf(n, 2*len(dimensions)+h+1))
		}
	}
	stride := 1
	for d, size := range dimensions {
		for i, n := range b.switches {
			place := i / stride % size
			if next := b.switches[i+((place+1)%size-place)*stride]; next != n {
				smp.Connect(portOf(n, 2*d+1), portOf(next, 2*d+2))
			}
		}
		stride *= size
	}
	return b.subnet()
}

// Random builds an irregular, connected subnet, the same one for the same
// arguments. It has parallel cables, idle ports, switches that share a system GUID,
// and hosts with two ports, of which one or both are cabled. Switches are named
// "switch-01" and so on. In all else it is like [FatTree].
func Random(seed uint64, switches, hosts int, options ...TopologyOption) *smp.Subnet {
	const mostPerSwitch = 100
	b := newBuilder(options)
	b.requireLIDs(switches, hosts)
	require(switches >= 1 && hosts >= 0 && hosts <= switches*mostPerSwitch,
		"a random subnet has a switch or more, and up to %d hosts for each, not %d and %d", mostPerSwitch, switches, hosts)
	r := &cabler{Rand: rand.New(rand.NewPCG(seed, 0))}
	for i := range switches {
		// Enough for two cables to each host, and three to other switches.
		ports := 2*ceilDiv(hosts, switches) + 8 + 2*r.IntN(3)
		n := b.addSwitch(fmt.Sprintf("switch-%02d", i+1), ports)
		if i > 0 && r.IntN(4) == 0 {
			n.SystemGUID = b.switches[i-1].SystemGUID
		}
		var uplink *smp.Port
		if i > 0 {
			uplink = r.anyPort()
		}
		r.add(n)
		if uplink != nil {
			smp.Connect(uplink, r.portOn(n))
		}
	}
	for i := range hosts {
		switch kind := r.IntN(10); {
		case i == 0 || kind > 2:
			b.addHost(r.anyPort())
		case kind == 0:
			b.addHost(nil, r.anyPort())
		default:
			b.addHost(r.anyPort(), r.anyPort())
		}
	}
	for range switches {
		r.addCables(b.switches[r.IntN(switches)], b.switches[r.IntN(switches)], 1+r.IntN(3)/2)
	}
	return b.subnet()
}

// cabler picks free ports of switches at random.
type cabler struct {
	*rand.Rand
	ports []*smp.Port // all that are free, and some that have since been cabled
}

func (c *cabler) add(n *smp.Node) { c.ports = append(c.ports, freePorts(n)...) }

func freePorts(n *smp.Node) []*smp.Port {
	return slices.DeleteFunc(slices.Collect(n.Ports()), func(p *smp.Port) bool { return p.Num == 0 || p.Peer != nil })
}

func (c *cabler) anyPort() *smp.Port {
	for {
		i, last := c.IntN(len(c.ports)), len(c.ports)-1
		p := c.ports[i]
		c.ports[i], c.ports = c.ports[last], c.ports[:last]
		if p.Peer == nil {
			return p
		}
	}
}

// portOn returns nil if the switch is full.
func (c *cabler) portOn(n *smp.Node) *smp.Port {
	free := freePorts(n)
	if len(free) == 0 {
		return nil
	}
	return free[c.IntN(len(free))]
}

func (c *cabler) addCables(a, b *smp.Node, count int) {
	for range count {
		if from, to := c.portOn(a), c.portOn(b); a != b && from != nil && to != nil {
			smp.Connect(from, to)
		}
	}
}
