// Package graph numbers the switches of a subnet and their ports, so that the
// engines and the checker loop over flat slices.
package graph

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sort"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// NoSwitch stands for the index of a switch where there is none.
const NoSwitch = -1

// MaxSwitches is the most switches that can be routed or checked.
const MaxSwitches = 16384

// Graph is a numbered subnet. The number of a port is its switch's First, plus
// its own number on that switch. Find, Own and Routable take a nil Graph.
type Graph struct {
	Subnet   *smp.Subnet
	Switches []Switch // in OpenSM's order
	Peer     []int32  // by port: the switch at the other end of its cable, or NoSwitch

	Hosts       []EndPort        // of hosts and routers, in the order of the subnet
	Aggregation []EndPort        // of aggregation nodes, which unlike hosts do not all talk to each other
	Unfit       []*smp.NodeError // the end ports that have no LID of their own

	index  map[*smp.Node]int32
	maxLMC ibmad.LMC // 0 unless the LMC is unknown
}

// Switch is a switch, and what is cabled to it.
type Switch struct {
	Node        *smp.Node
	First       int32     // the number of its port 0
	Ports       int32     // how many it has, port 0 too
	Links       []Link    // to switches, by port number
	Hosts       []EndPort // by port number
	Aggregation []EndPort
	Self        EndPort // without LIDs if it is unfit
}

// Link is a cable to a switch, seen from the other end.
type Link struct {
	Port ibmad.PortNum
	To   int32
}

// New numbers a subnet.
func New(subnet *smp.Subnet) (*Graph, error) {
	if subnet == nil {
		return nil, smp.ErrNoSubnet
	}
	nodes := slices.Collect(subnet.Switches())
	slices.SortStableFunc(nodes, func(a, b *smp.Node) int { return CompareGUIDs(a.GUID, b.GUID) })
	g := &Graph{Subnet: subnet, Switches: make([]Switch, len(nodes)), index: make(map[*smp.Node]int32, len(nodes))}
	if subnet.LMCUnknown {
		g.maxLMC = subnet.MaxLMC()
	}
	ports := 0
	for i, node := range nodes {
		g.index[node] = int32(i)
		g.Switches[i] = Switch{Node: node, First: int32(ports), Ports: int32(node.NumPorts()) + 1}
		ports += int(node.NumPorts()) + 1
	}
	g.Peer = slices.Repeat([]int32{NoSwitch}, ports)
	links := make([]Link, 0, ports)
	for i := range g.Switches {
		v, start := &g.Switches[i], len(links)
		for p := range v.Node.Ports() {
			if to := g.SwitchOf(p.Peer); to != NoSwitch && p.Num != 0 {
				g.Peer[v.First+int32(p.Num)] = to
				links = append(links, Link{p.Num, to})
			}
		}
		v.Links = links[start:]
	}
	g.Hosts = make([]EndPort, 0, len(subnet.Nodes)-len(nodes))
	for p := range subnet.EndPorts() {
		g.addEndPort(p)
	}
	for i := range g.Switches {
		slices.SortFunc(g.Switches[i].Hosts, byExit)
	}
	return g, nil
}

// NewWithinLimit is like [New], but fails if there are too many switches.
func NewWithinLimit(subnet *smp.Subnet) (*Graph, error) {
	g, err := New(subnet)
	if err != nil {
		return nil, err
	}
	return g, g.checkSize()
}

// CompareGUIDs gives OpenSM's order on x86, where it compares big-endian keys
// as little-endian numbers. The order decides which ports the routes take.
func CompareGUIDs(a, b ibmad.GUID) int {
	return cmp.Compare(bits.ReverseBytes64(uint64(a)), bits.ReverseBytes64(uint64(b)))
}

// SwitchOf returns the index of the switch that p, which may be nil, is a port of.
func (g *Graph) SwitchOf(p *smp.Port) int32 {
	if p == nil || p.Node.Type != smp.Switch {
		return NoSwitch
	}
	if i, ok := g.index[p.Node]; ok {
		return i
	}
	return NoSwitch
}

// Next returns the switch that a port of another leads to, or NoSwitch.
func (g *Graph) Next(sw int32, port ibmad.PortNum) int32 {
	if v := &g.Switches[sw]; int32(port) < v.Ports {
		return g.Peer[v.First+int32(port)]
	}
	return NoSwitch
}

// Port returns the port that has a number.
func (g *Graph) Port(number int32) *smp.Port {
	v := &g.Switches[sort.Search(len(g.Switches), func(i int) bool { return g.Switches[i].First > number })-1]
	return v.Node.Port(ibmad.PortNum(number - v.First))
}

// Find returns the index of a switch, which may be of another discovery of the subnet.
func (g *Graph) Find(sw *smp.Node) (int32, bool) {
	if g == nil || sw == nil {
		return 0, false
	}
	i, ok := g.index[sw]
	if !ok {
		i, ok = g.index[g.Subnet.NodeByGUID(sw.GUID)]
	}
	return i, ok
}

// Own returns the subnet's port for one that may be of another discovery of it.
func (g *Graph) Own(p *smp.Port) (*smp.Port, error) {
	if g == nil {
		return nil, smp.ErrNoSubnet
	}
	if p == nil || p.Node == nil {
		return nil, errors.New("no such port in the subnet")
	}
	node := g.Subnet.NodeByGUID(p.Node.GUID)
	if node == p.Node {
		return p, nil
	}
	if end := p.EndPort(); g.Subnet.PortByLID(end.LID()) == end { // its GUID is a duplicate
		return p, nil
	}
	if end := g.Subnet.PortByGUID(p.GUID); node == nil && end != nil { // some files have no node GUIDs for hosts
		node = end.Node
	}
	if node == nil || node.Port(p.Num) == nil {
		return nil, p.Errorf("no such port in the subnet")
	}
	return node.Port(p.Num), nil
}

func (g *Graph) checkSize() error {
	if len(g.Switches) > MaxSwitches {
		return fmt.Errorf("the subnet has %d switches, and the limit is %d", len(g.Switches), MaxSwitches)
	}
	return nil
}

// Routable fails if there is no subnet, or it is too large, or its LIDs are not known.
func (g *Graph) Routable() error {
	if g == nil {
		return smp.ErrNoSubnet
	}
	if g.Subnet.MaxLID() == 0 && len(g.Unfit) > 0 {
		return fmt.Errorf("the subnet cannot be routed: %w", ibmad.ErrNoLID)
	}
	if g.maxLMC > 0 {
		return fmt.Errorf("%w: the topology does not say, and its LIDs allow 0 to %d", smp.ErrUnknownLMC, g.maxLMC)
	}
	return g.checkSize()
}

// CheckEntry returns an error, or nil, for an entry of this switch's table.
func (v *Switch) CheckEntry(lid ibmad.LID, port ibmad.PortNum) error {
	if port == smp.NoRoute || int32(port) < v.Ports {
		return nil
	}
	err := fmt.Errorf("LID %d goes to port %d, but the last port is %d", lid, port, v.Ports-1)
	return &smp.NodeError{Node: v.Node, Err: err}
}
