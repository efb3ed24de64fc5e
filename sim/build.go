package sim

import (
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// TopologyOption changes what [FatTree], [Torus] and [Random] build.
type TopologyOption func(*builder)

// WithLMC gives each port of a host 2^lmc LIDs. Switches keep one.
func WithLMC(lmc ibmad.LMC) TopologyOption { return func(b *builder) { b.lmc = lmc } }

// WithLink sets the width and speed of every cable. The default is 4xHDR, and a
// width or speed of zero keeps its default.
func WithLink(link smp.Link) TopologyOption {
	return func(b *builder) { b.link = orLink(link, b.link) }
}

// WithAggregationNodes gives each switch one more port, and on it an aggregation
// node, as NVIDIA's Quantum switches have. Those nodes and their LIDs come last.
func WithAggregationNodes() TopologyOption { return func(b *builder) { b.aggregation = true } }

// WithPlanes turns each single-port host into a multi-plane host, as in XDR. The host
// gets one port for each plane, all with the same GUID and LID. The added ports lead to
// added ports of the same switch.
func WithPlanes(planes int) TopologyOption { return func(b *builder) { b.planes = planes } }

// The devices are Mellanox's ConnectX-6 and Quantum.
const (
	vendorID            = 0x0002c9
	hostDeviceID        = 0x101b
	switchDeviceID      = 0xd2f0
	aggregationDeviceID = 0xcf09

	firstHostGUID   ibmad.GUID = 0x0002c903_00100000
	firstSwitchGUID ibmad.GUID = 0x0002c903_00200000
	guidsPerNode               = 16
	maxPlanes                  = 8
)

// builder collects nodes and cables, and then sets them up as a subnet manager would.
type builder struct {
	lmc             ibmad.LMC
	link            smp.Link
	planes          int
	aggregation     bool
	hosts, switches []*smp.Node
}

func newBuilder(options []TopologyOption) *builder {
	b := &builder{planes: 1, link: smp.Link{Width: smp.Width4x, Speed: smp.HDR}}
	for _, option := range options {
		option(b)
	}
	require(b.lmc <= ibmad.MaxLMC, "there is no LMC %d", b.lmc)
	require(b.planes >= 1 && b.planes <= maxPlanes, "a port has 1 to %d planes, not %d", maxPlanes, b.planes)
	return b
}

// require panics on a mistake in the test that calls us, as package httptest does.
func require(ok bool, format string, args ...any) {
	if !ok {
		panic("sim: " + fmt.Sprintf(format, args...)) //nolint:forbidigo // a test must not go on after its own mistake
	}
}

func (b *builder) requireLIDs(switches, hostPorts int) {
	const limit = int(ibmad.MaxUnicastLID)
	require(switches <= limit && hostPorts <= limit && switches+(hostPorts+1)<<b.lmc-1 <= limit,
		"%d switches and %d host ports at LMC %d need more than a subnet's %d LIDs", switches, hostPorts, b.lmc, limit)
}

func (b *builder) addSwitch(name string, ports int) *smp.Node {
	b.requireLIDs(len(b.switches)+1, len(b.hosts))
	guid := firstSwitchGUID + ibmad.GUID(len(b.switches)*guidsPerNode)
	n := smp.NewNode(smp.NodeInfo{
		Type: smp.Switch, NumPorts: ibmad.PortNum(ports), SystemGUID: guid, NodeGUID: guid, PortGUID: guid,
		PartitionCap: defaultPartitionCap(smp.Switch), DeviceID: switchDeviceID, Revision: 0xa0, VendorID: vendorID,
	})
	n.Description, n.Switch = smp.Description(name), defaultSwitchInfo()
	for p := range n.Ports() {
		b.setUp(p)
	}
	b.switches = append(b.switches, n)
	return n
}

func (b *builder) setUp(p *smp.Port) *smp.Port {
	p.Info = defaultPortInfo(p)
	if p.SetLink(b.link); p.Num == 0 {
		p.Mellanox = nil // only a cable runs FDR10
	}
	return p
}

// addSwitches adds switches that are numbered from 1.
func (b *builder) addSwitches(kind string, count, ports int) []*smp.Node {
	switches := make([]*smp.Node, count)
	for i := range switches {
		switches[i] = b.addSwitch(fmt.Sprintf("%s-%02d", kind, i+1), ports)
	}
	return switches
}

// addHost adds a host with a port for each peer. A nil peer leaves its port unknown.
func (b *builder) addHost(peers ...*smp.Port) {
	b.requireLIDs(len(b.switches), len(b.hosts)+1)
	guid := firstHostGUID + ibmad.GUID(len(b.hosts)*guidsPerNode)
	n := smp.NewNode(smp.NodeInfo{
		Type: smp.CA, NumPorts: ibmad.PortNum(len(peers)), SystemGUID: guid, NodeGUID: guid,
		PartitionCap: defaultPartitionCap(smp.CA), DeviceID: hostDeviceID, VendorID: vendorID,
	})
	n.Description = smp.Description(fmt.Sprintf("host-%03d mlx5_0", len(b.hosts)+1))
	for i, peer := range peers {
		if peer != nil {
			smp.Connect(b.setUp(n.AddPort(ibmad.PortNum(i+1), guid+ibmad.GUID(i+1))), peer)
		}
	}
	b.hosts = append(b.hosts, n)
}

// addPorts gives a node more ports, and returns them. On a host, the new ports are planes of its first port.
func (b *builder) addPorts(n *smp.Node, more int) (added []*smp.Port) {
	old := slices.Collect(n.Ports())
	info, last := old[0].NodeInfo(), int(n.NumPorts())
	require(last+more <= int(ibmad.MaxPortNum), "%v cannot have %d ports", n, last+more)
	info.NumPorts += ibmad.PortNum(more)
	wider := smp.NewNode(info)
	wider.Description, wider.Switch = n.Description, n.Switch
	*n = *wider
	for num := range info.NumPorts + 1 {
		if p := n.AddPort(num, info.PortGUID); p != nil {
			p.Node = n
			added = append(added, b.setUp(p))
		}
	}
	for i, p := range old {
		if *added[i] = *p; p.Peer != nil {
			p.Peer.Peer = added[i]
		}
	}
	return added[len(old):]
}

func (b *builder) addPlanes() {
	for _, sw := range b.switches {
		hosts := slices.DeleteFunc(slices.Collect(sw.Neighbors()), func(n *smp.Node) bool {
			return n.Type == smp.Switch || n.NumPorts() > 1
		})
		free := b.addPorts(sw, len(hosts)*(b.planes-1))
		for _, host := range hosts {
			for _, plane := range b.addPorts(host, b.planes-1) {
				smp.Connect(plane, free[0])
				free = free[1:]
			}
		}
	}
}

func (b *builder) addAggregationNode(sw *smp.Node) *smp.Node {
	guid := sw.GUID + guidsPerNode/2
	n := smp.NewNode(smp.NodeInfo{
		Type: smp.CA, NumPorts: 1, SystemGUID: sw.SystemGUID, NodeGUID: guid,
		PartitionCap: 8, DeviceID: aggregationDeviceID, VendorID: vendorID,
	})
	n.Description = "Mellanox Technologies Aggregation Node"
	smp.Connect(b.setUp(n.AddPort(1, guid)), b.addPorts(sw, 1)[0])
	return n
}

func portOf(n *smp.Node, num int) *smp.Port { return n.Port(ibmad.PortNum(num)) }

// subnet hands out the LIDs, hosts first, and puts the subnet manager on the first port.
func (b *builder) subnet() *smp.Subnet {
	nodes := slices.Concat(b.hosts, b.switches)
	if b.planes > 1 {
		b.addPlanes()
	}
	for i := 0; b.aggregation && i < len(b.switches); i++ {
		nodes = append(nodes, b.addAggregationNode(b.switches[i]))
	}
	var ends []*smp.Port
	for _, n := range nodes {
		for p := range n.Ports() {
			if p.IsEndPort() {
				ends = append(ends, p)
			}
		}
	}
	next := b.lmc.Count()
	for i, p := range ends {
		if p.Node.Type != smp.Switch {
			p.Info.LMC = b.lmc
		}
		if count := p.Info.LMC.Count(); i > 0 && p.GUID == ends[i-1].GUID { // a further plane
			p.Info.LID = ends[i-1].Info.LID
		} else {
			base := ceilDiv(next, count) * count
			p.Info.LID, next = ibmad.LID(base), base+count
			require(next-1 <= int(ibmad.MaxUnicastLID),
				"%d end ports at LMC %d need more than a subnet's %d LIDs", len(ends), b.lmc, ibmad.MaxUnicastLID)
		}
		p.Info.GIDPrefix, p.Info.SMLID = ibmad.DefaultSubnetPrefix, ends[0].Info.LID
	}
	for _, n := range b.switches {
		n.Switch.LinearFDBTop = ibmad.LID(next - 1)
	}
	s := smp.NewSubnet(nodes)
	s.Origin = ends[0]
	s.Origin.Info.Capabilities |= smp.CapIsSM
	return s
}
