package lft

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// noSwitch stands for the index of a switch where there is none.
const noSwitch = -1

// graph is a subnet with its switches and their ports numbered, so that the
// loops over them touch only flat slices.
type graph struct {
	subnet   *smp.Subnet
	switches []vertex // in OpenSM's order
	index    map[*smp.Node]int32
	beyond   []int32 // for each port of each switch: the switch at its other end

	hosts []endpoint       // in the order of the subnet
	unfit []*smp.NodeError // the end ports that have no LID of their own
}

// vertex is a switch.
type vertex struct {
	node  *smp.Node
	first int32      // its port 0 in graph.beyond
	ports int32      // port 0 too
	links []link     // to switches, by port number
	hosts []endpoint // by port number
	self  endpoint   // without LIDs if it is unfit
}

// link is a cable to a switch, seen from the other end.
type link struct {
	port ibmad.PortNum
	to   int32
}

// endpoint is an end port: of a host, a router or a switch.
type endpoint struct {
	port *smp.Port
	home int32 // the switch that delivers its packets
	base ibmad.LID
	lids uint8
	exit ibmad.PortNum // the port by which home delivers them
}

func newGraph(subnet *smp.Subnet) *graph {
	nodes := slices.Collect(subnet.Switches())
	slices.SortStableFunc(nodes, func(a, b *smp.Node) int { return compareGUIDs(a.GUID, b.GUID) })
	g := &graph{subnet: subnet, switches: make([]vertex, len(nodes)), index: make(map[*smp.Node]int32, len(nodes))}
	ports := 0
	for i, node := range nodes {
		g.index[node] = int32(i)
		g.switches[i] = vertex{node: node, first: int32(ports), ports: int32(node.NumPorts()) + 1}
		ports += int(node.NumPorts()) + 1
	}
	g.beyond = slices.Repeat([]int32{noSwitch}, ports)
	links := make([]link, 0, ports)
	for i := range g.switches {
		v, start := &g.switches[i], len(links)
		for p := range v.node.Ports() {
			if to := g.switchOf(p.Peer); to != noSwitch && p.Num != 0 {
				g.beyond[v.first+int32(p.Num)] = to
				links = append(links, link{p.Num, to})
			}
		}
		v.links = links[start:]
	}
	g.hosts = make([]endpoint, 0, len(subnet.Nodes)-len(nodes))
	for p := range subnet.EndPorts() {
		g.addEndPort(p)
	}
	for i := range g.switches {
		slices.SortFunc(g.switches[i].hosts, func(a, b endpoint) int { return cmp.Compare(a.exit, b.exit) })
	}
	return g
}

// compareGUIDs gives OpenSM's order on x86, where it compares big-endian keys
// as little-endian numbers. The order decides which ports the routes take.
func compareGUIDs(a, b ibmad.GUID) int {
	return cmp.Compare(bits.ReverseBytes64(uint64(a)), bits.ReverseBytes64(uint64(b)))
}

func (g *graph) addEndPort(p *smp.Port) {
	if p.Node.Type != smp.Switch && p.Peer == nil {
		return
	}
	e, err := g.endpoint(p)
	if err != nil {
		g.unfit = append(g.unfit, p.Errorf("%w", err))
	}
	switch {
	case p.Node.Type == smp.Switch:
		g.switches[e.home].self = e
	case err == nil:
		g.hosts = append(g.hosts, e)
		if e.home != noSwitch {
			g.switches[e.home].hosts = append(g.switches[e.home].hosts, e)
		}
	}
}

// endpoint says where an end port is. With an error, the result has no LIDs.
func (g *graph) endpoint(p *smp.Port) (endpoint, error) {
	e := endpoint{port: p, base: p.LID(), home: g.switchOf(p)}
	if p.Node.Type != smp.Switch && p.Peer != nil {
		e.home, e.exit = g.switchOf(p.Peer), p.Peer.Num
	}
	if !e.base.IsUnicast() {
		return e, ibmad.ErrNoLID
	}
	for lid := range p.LIDs() {
		if g.subnet.PortByLID(lid) != p {
			e.lids = 0
			return e, fmt.Errorf("%w %d", smp.ErrDuplicateLID, lid)
		}
		e.lids++
	}
	return e, nil
}

// switchOf returns the index of the switch that p, which may be nil, is a port of.
func (g *graph) switchOf(p *smp.Port) int32 {
	if p == nil || p.Node.Type != smp.Switch {
		return noSwitch
	}
	if i, ok := g.index[p.Node]; ok {
		return i
	}
	return noSwitch
}

// next returns the switch that a port of another leads to, or noSwitch.
func (g *graph) next(sw int32, port ibmad.PortNum) int32 {
	if v := &g.switches[sw]; int32(port) < v.ports {
		return g.beyond[v.first+int32(port)]
	}
	return noSwitch
}

// find returns the index of a switch, which may be of another snapshot of the subnet.
func (g *graph) find(sw *smp.Node) (int32, bool) {
	i, ok := g.index[sw]
	if !ok && sw != nil {
		i, ok = g.index[g.subnet.NodeByGUID(sw.GUID)]
	}
	return i, ok
}

// own returns the subnet's port for one that may be of another snapshot of it.
func (g *graph) own(p *smp.Port) (*smp.Port, error) {
	if p == nil {
		return nil, errors.New("no such port in the subnet")
	}
	node := g.subnet.NodeByGUID(p.Node.GUID)
	if node == p.Node {
		return p, nil
	}
	if end := p.EndPort(); g.subnet.PortByLID(end.LID()) == end { // its GUID is a duplicate
		return p, nil
	}
	if end := g.subnet.PortByGUID(p.GUID); node == nil && end != nil { // some files have no node GUIDs for hosts
		node = end.Node
	}
	if node == nil || node.Port(p.Num) == nil {
		return nil, p.Errorf("no such port in the subnet")
	}
	return node.Port(p.Num), nil
}

// byLID returns the hosts' ports that have LIDs, the switches', or both, by rising LID.
func (g *graph) byLID(hosts, switches bool) []endpoint {
	var all []endpoint
	if hosts {
		all = slices.Clone(g.hosts)
	}
	for _, v := range g.switches {
		if switches && v.self.lids > 0 {
			all = append(all, v.self)
		}
	}
	slices.SortFunc(all, func(a, b endpoint) int { return cmp.Compare(a.base, b.base) })
	return all
}

// MaxSwitches is the most switches that a subnet may have to be routed, loaded or
// checked. Hop counts take two or three bytes for each pair of them.
const MaxSwitches = 16384

func (g *graph) checkSize() error {
	if len(g.switches) > MaxSwitches {
		return fmt.Errorf("the subnet has %d switches, and the limit is %d", len(g.switches), MaxSwitches)
	}
	return nil
}

// routable fails if the subnet is too large, or has end ports but no LIDs.
func (g *graph) routable() error {
	if g.subnet.MaxLID() == 0 && len(g.unfit) > 0 {
		return fmt.Errorf("the subnet cannot be routed: %w", ibmad.ErrNoLID)
	}
	return g.checkSize()
}
