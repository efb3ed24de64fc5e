package shapes

import (
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// The devices are Mellanox's ConnectX-6 and Quantum.
const (
	vendorID            = 0x0002c9
	adapterDeviceID     = 0x101b
	switchDeviceID      = 0xd2f0
	aggregationDeviceID = 0xcf09

	firstAdapterGUID ibmad.GUID = 0x0002c903_01000000
	firstSwitchGUID  ibmad.GUID = 0x0002c903_02000000
	guidsPerNode                = 16
)

// fabric makes the plan's nodes, cables them and hands out the LIDs.
func (p *plan) fabric() *Fabric {
	f := &Fabric{Spec: p.Spec, Level: map[ibmad.GUID]int{}, Rail: map[ibmad.GUID]int{}}
	var switches []*smp.Node
	top, serials := p.top(), p.Perm(len(p.switches))
	for level := range top + 1 {
		for _, c := range p.makeSwitches(p.level(level), serials[len(switches):]) {
			switches, f.Level[c.node.GUID] = append(switches, c.node), level
			if level == top && top > 0 {
				f.Roots = append(f.Roots, c.node.GUID)
			}
		}
	}
	for _, c := range p.cables {
		connect(c.lower.take(true), c.upper.take(c.upper.level == c.lower.level), min(c.lower.speed, c.upper.speed))
	}
	nodes := slices.Concat(p.makeAdapters(f.Rail), switches)
	if p.Aggregation {
		for _, c := range p.switches {
			nodes = append(nodes, c.makeAggregationNode())
		}
	}
	origin := nodes[0].Port(1)
	origin.Info.Capabilities |= smp.CapIsSM
	p.assignLIDs(nodes, origin)
	f.Whole = smp.NewSubnetFrom(origin, nodes)
	return f
}

// makeSwitches makes the switches of one level, all with the same number of ports.
func (p *plan) makeSwitches(level []*chip, serials []int) []*chip {
	down, up := 0, 0
	for _, c := range level {
		down, up = max(down, c.down), max(up, c.up)
	}
	ports := max(p.Radix, roundUp(down+up, 2)+2*p.IntN(2))
	require(ports < int(ibmad.MaxPortNum), "%v needs switches with %d ports", p.Spec, ports)
	info := smp.NodeInfo{Type: smp.Switch, NumPorts: ibmad.PortNum(ports), VendorID: vendorID, DeviceID: switchDeviceID}
	if p.Aggregation {
		info.NumPorts++
	}
	order := make([]int, ports)
	for i := range order {
		order[i] = i + 1
	}
	for i, c := range level {
		guid := firstSwitchGUID + ibmad.GUID(serials[i]*guidsPerNode)
		info.NodeGUID, info.PortGUID, info.SystemGUID = guid, guid, guid
		c.node = smp.NewNode(info)
		if c.system != nil {
			c.node.SystemGUID = c.system.node.GUID
		}
		c.node.Description = p.switchName(c, i, serials[i])
		if p.Ports == ShuffledPorts || p.Ports == PatternPorts && i == 0 {
			p.Shuffle(ports, func(a, b int) { order[a], order[b] = order[b], order[a] })
		}
		for _, num := range slices.Concat(order[:c.down], order[ports-up:][:c.up]) {
			c.free = append(c.free, c.node.Port(ibmad.PortNum(num)))
		}
	}
	return level
}

func (p *plan) switchName(c *chip, index, serial int) smp.Description {
	switch p.Names {
	case RackNames:
		return smp.Description(fmt.Sprintf("MF0;r%02d-u%02d:MQM8700/U1", serial/8+1, serial%8+1))
	case ShuffledNames:
		return "Quantum Mellanox Technologies"
	default:
		return smp.Description(fmt.Sprintf("%s-%03d", [...]string{"leaf", "spine", "core", "top"}[c.level], index+1))
	}
}

// take returns the next port for a cable up or down.
func (c *chip) take(up bool) *smp.Port {
	if up {
		c.up--
		return c.free[len(c.free)-1-c.up]
	}
	port := c.free[0]
	c.free = c.free[1:]
	return port
}

func connect(a, b *smp.Port, speed smp.Speed) {
	smp.Connect(a, b)
	a.SetLink(smp.Link{Width: smp.Width4x, Speed: speed})
	b.SetLink(smp.Link{Width: smp.Width4x, Speed: speed})
}

func (p *plan) makeAdapters(rails map[ibmad.GUID]int) (adapters []*smp.Node) {
	serials := p.Perm(len(p.hosts))
	for i, h := range p.hosts {
		name := "node"
		if h.storage {
			name = "store"
		}
		number := i
		if p.Names == ShuffledNames {
			number = serials[i]
		}
		for rail, peers := range h.adapters {
			guid := firstAdapterGUID + ibmad.GUID((serials[i]*p.Rails+rail)*guidsPerNode)
			n := smp.NewNode(smp.NodeInfo{
				Type: smp.CA, NumPorts: ibmad.PortNum(len(peers)), NodeGUID: guid, SystemGUID: guid,
				VendorID: vendorID, DeviceID: adapterDeviceID,
			})
			n.Description = smp.Description(fmt.Sprintf("%s%05d mlx5_%d", name, number+1, rail))
			for num, c := range peers {
				connect(n.AddPort(ibmad.PortNum(num+1), guid+ibmad.GUID(num+1)), c.take(false), c.speed)
			}
			if adapters = append(adapters, n); !h.storage {
				rails[guid] = rail
			}
		}
	}
	return adapters
}

func (c *chip) makeAggregationNode() *smp.Node {
	guid := c.node.GUID + guidsPerNode/2
	n := smp.NewNode(smp.NodeInfo{
		Type: smp.CA, NumPorts: 1, NodeGUID: guid, SystemGUID: c.node.SystemGUID,
		VendorID: vendorID, DeviceID: aggregationDeviceID,
	})
	n.Description = "Mellanox Technologies Aggregation Node"
	connect(n.AddPort(1, guid+1), c.node.Port(c.node.NumPorts()), c.speed)
	return n
}

// assignLIDs hands out the LIDs in random order, as a subnet manager does over the
// years.
func (p *plan) assignLIDs(nodes []*smp.Node, manager *smp.Port) {
	ends := slices.Collect(smp.NewSubnet(nodes).EndPorts())
	require(len(ends) <= int(ibmad.MaxUnicastLID), "%v needs %d LIDs", p.Spec, len(ends))
	for i, lid := range p.Perm(len(ends)) {
		ends[i].Info.LID = ibmad.LID(lid + 1)
	}
	for _, end := range ends {
		end.Info.GIDPrefix, end.Info.SMLID = ibmad.DefaultSubnetPrefix, manager.Info.LID
	}
	for _, c := range p.switches {
		c.node.Switch = smp.SwitchInfo{
			LinearFDBCap: uint16(ibmad.MaxUnicastLID) + 1, LinearFDBTop: ibmad.LID(len(ends)), EnhancedPort0: true,
		}
	}
}
