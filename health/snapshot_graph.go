package health

import (
	"cmp"
	"fmt"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/archive"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/smp"
)

// storedGraph stores a subnet, and whatever points into it.
type storedGraph struct {
	subnet  *smp.Subnet
	numbers map[*smp.Node]int // from 1; only when writing
	lost    int               // nodes outside the subnet that have been read
}

// wholeSubnet is stored node by node. Any other *smp.Subnet only refers to that one.
type wholeSubnet struct{ *smp.Subnet }

type storedSubnet struct {
	Nodes      []storedNode
	Origin     portNumber
	LMCUnknown bool
}

type storedNode struct {
	Info        smp.NodeInfo
	Description smp.Description
	Alias       string
	Switch      smp.SwitchInfo
	Ports       []storedPort
}

type storedPort struct {
	Num      ibmad.PortNum
	GUID     ibmad.GUID
	Peer     portNumber
	Info     smp.PortInfo
	Mellanox *smp.MellanoxPortInfo
}

// portNumber is 256 times the number of a port's node, plus its own number. It is 0 for no port.
type portNumber uint64

// nodeReference is a node of the subnet, one that is no longer in it, or neither.
type nodeReference struct {
	Number int
	Lost   *storedNode
}

type storedTable struct {
	Switch   *smp.Node
	Ports    lft.Table
	Adaptive bool
}

// maxNodes is four times as many as can have a LID.
const maxNodes = 4 * int(ibmad.MaxUnicastLID)

func (g *storedGraph) convert(s *archive.Stream) {
	archive.Convert(s, g.storeSubnet, g.restoreSubnet)
	archive.Convert(s, g.storePort, g.restorePort)
	archive.Convert(s, g.storeNode, g.restoreNode)
	archive.Convert(s, g.storeTables, g.restoreTables)
	archive.Convert(s, func(subnet *smp.Subnet) (bool, error) { return subnet != nil, nil },
		func(has bool) (*smp.Subnet, error) {
			if !has {
				return nil, nil
			}
			return g.subnet, nil
		})
	archive.Convert(s, func(m lft.Multicast) ([]*dump.MFT, error) { return m.Dump(), nil },
		func(tables []*dump.MFT) (lft.Multicast, error) {
			m, err := lft.RestoreMulticast(tables, g.subnet)
			return *cmp.Or(m, new(lft.Multicast)), err
		})
	archive.Convert(s, func(state qos.State) (map[*smp.Port]*qos.Tables, error) { return state.Ports, nil },
		func(ports map[*smp.Port]*qos.Tables) (qos.State, error) {
			return qos.State{Subnet: g.subnet, Ports: ports}, nil
		})
}

func (g *storedGraph) storeSubnet(s wholeSubnet) (stored storedSubnet, err error) {
	if len(s.Nodes) > maxNodes {
		return stored, archive.ErrTooLarge
	}
	g.subnet, g.numbers = s.Subnet, make(map[*smp.Node]int, len(s.Nodes))
	for i, n := range s.Nodes {
		g.numbers[n] = i + 1
	}
	stored = storedSubnet{Nodes: lists.Map(s.Nodes, storeWholeNode), LMCUnknown: s.LMCUnknown}
	for i, n := range stored.Nodes {
		for j, p := range n.Ports {
			port := s.Nodes[i].Port(p.Num)
			if port.Peer != nil && port.Peer.Peer != port {
				return stored, port.Errorf("its cable does not lead back to it")
			}
			if n.Ports[j].Peer, err = g.storePort(port.Peer); err != nil {
				return stored, err
			}
		}
	}
	stored.Origin, err = g.storePort(s.Origin)
	return stored, err
}

// storeWholeNode leaves out the cables.
func storeWholeNode(n *smp.Node) storedNode {
	stored := storedNode{
		Info: (&smp.Port{Node: n}).NodeInfo(), Description: n.Description, Alias: n.Alias, Switch: n.Switch,
	}
	if n.Type == smp.Switch {
		stored.Ports = make([]storedPort, 0, int(n.NumPorts())+1)
	}
	for p := range n.Ports() {
		stored.Ports = append(stored.Ports, storedPort{Num: p.Num, GUID: p.GUID, Info: p.Info, Mellanox: p.Mellanox})
	}
	return stored
}

func (stored *storedNode) restore() (*smp.Node, error) {
	n := smp.NewNode(stored.Info)
	n.Description, n.Alias, n.Switch = stored.Description, stored.Alias, stored.Switch
	if n.Type == smp.Switch && len(stored.Ports) != int(n.NumPorts())+1 {
		return nil, fmt.Errorf("the switch %v lacks ports", n.GUID)
	}
	for _, p := range stored.Ports {
		port := n.AddPort(p.Num, p.GUID)
		if port == nil {
			return nil, fmt.Errorf("the node %v can have no port %d", n.GUID, p.Num)
		}
		port.GUID, port.Info, port.Mellanox = p.GUID, p.Info, p.Mellanox
	}
	return n, nil
}

func (g *storedGraph) restoreSubnet(stored storedSubnet) (_ wholeSubnet, err error) {
	if len(stored.Nodes) > maxNodes {
		return wholeSubnet{}, archive.ErrTooLarge
	}
	nodes := make([]*smp.Node, len(stored.Nodes))
	for i := range nodes {
		if nodes[i], err = stored.Nodes[i].restore(); err != nil {
			return wholeSubnet{}, err
		}
	}
	g.subnet = &smp.Subnet{Nodes: nodes}
	for i, n := range stored.Nodes {
		for _, p := range n.Ports {
			if nodes[i].Port(p.Num).Peer, err = g.restorePort(p.Peer); err != nil {
				return wholeSubnet{}, err
			}
		}
	}
	for p := range g.subnet.Ports() {
		if p.Peer != nil && (p.Peer.Peer != p || p.Num == 0) {
			return wholeSubnet{}, p.Errorf("its cable does not lead back to it")
		}
	}
	g.subnet = smp.NewSubnet(nodes)
	g.subnet.LMCUnknown = stored.LMCUnknown
	g.subnet.Origin, err = g.restorePort(stored.Origin)
	return wholeSubnet{g.subnet}, err
}

func (g *storedGraph) storePort(p *smp.Port) (portNumber, error) {
	if p == nil {
		return 0, nil
	}
	number := g.numbers[p.Node]
	if number == 0 {
		own, err := g.subnet.Own(p)
		if err != nil {
			return 0, err
		}
		number = g.numbers[own.Node]
	}
	return portNumber(number)<<8 | portNumber(p.Num), nil
}

func (g *storedGraph) restorePort(number portNumber) (*smp.Port, error) {
	if number == 0 {
		return nil, nil
	}
	if i := number>>8 - 1; i < portNumber(len(g.subnet.Nodes)) {
		if port := g.subnet.Nodes[i].Port(ibmad.PortNum(number)); port != nil {
			return port, nil
		}
	}
	return nil, fmt.Errorf("node number %d has no port %d", number>>8, ibmad.PortNum(number))
}

func (g *storedGraph) storeNode(n *smp.Node) (nodeReference, error) {
	if number := g.numbers[n]; n == nil || number != 0 {
		return nodeReference{Number: number}, nil
	}
	return nodeReference{Lost: new(storeWholeNode(n))}, nil
}

func (g *storedGraph) restoreNode(r nodeReference) (*smp.Node, error) {
	switch {
	case r.Lost != nil:
		if g.lost++; g.lost > maxNodes {
			return nil, archive.ErrTooLarge
		}
		return r.Lost.restore()
	case r.Number < 0 || r.Number > len(g.subnet.Nodes):
		return nil, fmt.Errorf("there is no node number %d", r.Number)
	case r.Number == 0:
		return nil, nil
	}
	return g.subnet.Nodes[r.Number-1], nil
}

func (g *storedGraph) storeTables(tables lft.Tables) (stored []storedTable, _ error) {
	adaptive := map[*smp.Node]bool{}
	for _, sw := range tables.Adaptive() {
		adaptive[sw] = true
	}
	for sw, table := range tables.All() {
		own := sw
		if g.numbers[sw] == 0 {
			own = g.subnet.OwnNode(sw)
		}
		if own == nil {
			return nil, fmt.Errorf("there is a table for %v, which is not in the subnet", sw)
		}
		stored = append(stored, storedTable{own, table, adaptive[sw]})
	}
	return stored, nil
}

func (g *storedGraph) restoreTables(stored []storedTable) (lft.Tables, error) {
	tables := lft.New(g.subnet)
	for _, t := range stored {
		if err := tables.Restore(t.Switch, t.Ports, t.Adaptive); err != nil {
			return lft.Tables{}, err
		}
	}
	return *tables, nil
}
