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

// WithLink sets the width and speed of every cable. The default, also for one
// of the two that is zero, is 4xHDR.
func WithLink(link smp.Link) TopologyOption {
	return func(b *builder) { b.link = orLink(link, b.link) }
}

// The devices are Mellanox's ConnectX-6 and Quantum.
const (
	vendorID       = 0x0002c9
	hostDeviceID   = 0x101b
	switchDeviceID = 0xd2f0

	firstHostGUID   ibmad.GUID = 0x0002c903_00100000
	firstSwitchGUID ibmad.GUID = 0x0002c903_00200000
	guidsPerNode               = 16
)

// builder collects nodes and cables, and then sets them up as a subnet manager would.
type builder struct {
	lmc             ibmad.LMC
	link            smp.Link
	hosts, switches []*smp.Node
}

func newBuilder(options []TopologyOption) *builder {
	b := &builder{link: smp.Link{Width: smp.Width4x, Speed: smp.HDR}}
	for _, option := range options {
		option(b)
	}
	require(b.lmc <= ibmad.MaxLMC, "there is no LMC %d", b.lmc)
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
		PartitionCap: 8, DeviceID: switchDeviceID, Revision: 0xa0, VendorID: vendorID,
	})
	n.Description, n.Switch = smp.Description(name), defaultSwitchInfo()
	for p := range n.Ports() {
		p.Info = defaultPortInfo(p)
		p.SetLink(b.link)
	}
	n.Port(0).Mellanox = nil // only a cable runs FDR10
	b.switches = append(b.switches, n)
	return n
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
		PartitionCap: 128, DeviceID: hostDeviceID, VendorID: vendorID,
	})
	n.Description = smp.Description(fmt.Sprintf("host-%03d mlx5_0", len(b.hosts)+1))
	for i, peer := range peers {
		if peer != nil {
			p := n.AddPort(ibmad.PortNum(i+1), guid+ibmad.GUID(i+1))
			p.Info = defaultPortInfo(p)
			p.SetLink(b.link)
			smp.Connect(p, peer)
		}
	}
	b.hosts = append(b.hosts, n)
}

func portOf(n *smp.Node, num int) *smp.Port { return n.Port(ibmad.PortNum(num)) }

// subnet hands out the LIDs, hosts first, and puts the subnet manager on the first port.
func (b *builder) subnet() *smp.Subnet {
	nodes := slices.Concat(b.hosts, b.switches)
	var ends []*smp.Port
	for _, n := range nodes {
		for p := range n.Ports() {
			if p.IsEndPort() {
				ends = append(ends, p)
			}
		}
	}
	b.requireLIDs(len(b.switches), len(ends)-len(b.switches))
	next := ibmad.LID(b.lmc.Count())
	for _, p := range ends {
		if p.Node.Type != smp.Switch {
			p.Info.LMC = b.lmc
		}
		p.Info.LID, p.Info.GIDPrefix = next, ibmad.DefaultSubnetPrefix
		p.Info.SMLID = ends[0].Info.LID
		next += ibmad.LID(p.Info.LMC.Count())
	}
	for _, n := range b.switches {
		n.Switch.LinearFDBTop = next - 1
	}
	s := smp.NewSubnet(nodes)
	s.Origin = ends[0]
	s.Origin.Info.Capabilities |= smp.CapIsSM
	return s
}
