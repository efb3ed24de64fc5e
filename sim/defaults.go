package sim

import (
	"cmp"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Times, as exponents: about 1 s and 0.27 s.
const subnetTimeout, respTimeValue = 18, 16

// A switch says that it heeds MulticastFDBTop. With no multicast tree to route, a subnet
// manager sets that just below the first multicast LID.
const (
	capMulticastFDBTop smp.Capabilities = 1 << 30
	noMulticastLIDs                     = ibmad.MaxUnicastLID
)

// nodeInfo returns what the node says at this port. A file has no PartitionCap.
func (p *port) nodeInfo() smp.NodeInfo {
	info := p.spec.NodeInfo()
	fill(&info.PartitionCap, defaultPartitionCap(info.Type))
	return info
}

func defaultPartitionCap(t smp.NodeType) uint16 {
	if t == smp.Switch {
		return 8
	}
	return 128
}

func defaultSwitchInfo() smp.SwitchInfo {
	return smp.SwitchInfo{
		LinearFDBCap: uint16(ibmad.MaxUnicastLID) + 1, MulticastFDBCap: 16383, MulticastFDBTop: noMulticastLIDs,
		LifeTimeValue: 18, OptimizedSL2VL: 1,
		PartitionEnforcementCap: 32, InboundEnforcementCap: true, OutboundEnforcementCap: true,
		FilterRawInboundCap: true, FilterRawOutboundCap: true, EnhancedPort0: true,
	}
}

// defaultPortInfo is what a port shows before it has a cable, a speed or a LID.
func defaultPortInfo(p *smp.Port) smp.PortInfo {
	info := smp.PortInfo{
		State: smp.StateDown, PhysState: smp.PhysPolling, LinkDownDefaultState: smp.PhysPolling,
		LinkWidthSupported: smp.Width1x, LinkWidthEnabled: smp.Width1x, LinkSpeedSupported: 1, LinkSpeedEnabled: 1,
		NeighborMTU: ibmad.MTU4096, MTUCap: ibmad.MTU4096, VLCap: smp.VLs8, OperationalVLs: smp.VLs8,
		VLArbHighCap: 8, VLArbLowCap: 8, LocalPhyErrors: 8, OverrunErrors: 8,
	}
	if p.IsEndPort() {
		info.Capabilities = smp.CapSLMapping | smp.CapSystemGUID | smp.CapCapabilities2
		info.Capabilities2 = smp.Cap2PortInfoExtended
		info.GUIDCap, info.SubnetTimeout, info.RespTimeValue = 8, subnetTimeout, respTimeValue
	} else {
		info.VLStallCount, info.HOQLife = 7, 18
	}
	if p.Num == 0 {
		info.State, info.PhysState = smp.StateActive, smp.PhysLinkUp
		info.Capabilities |= capMulticastFDBTop
	}
	return info
}

// fillIn completes a PortInfo that did not come from a device, such as a file's.
func (p *port) fillIn() {
	if p.info.MTUCap != 0 && p.info.State != 0 {
		return
	}
	info, standard := p.edit(), defaultPortInfo(p.spec)
	if p.peer != nil {
		standard.State, standard.PhysState = smp.StateActive, smp.PhysLinkUp
	}
	fill(&info.State, standard.State)
	fill(&info.PhysState, standard.PhysState)
	fill(&info.LinkDownDefaultState, standard.LinkDownDefaultState)
	fill(&info.MTUCap, max(info.NeighborMTU, standard.MTUCap))
	fill(&info.NeighborMTU, info.MTUCap)
	fill(&info.VLCap, max(info.OperationalVLs, standard.VLCap))
	fill(&info.OperationalVLs, info.VLCap)
	fill(&info.VLArbHighCap, standard.VLArbHighCap)
	fill(&info.VLArbLowCap, standard.VLArbLowCap)
	fill(&info.GUIDCap, standard.GUIDCap)
	fill(&info.SubnetTimeout, standard.SubnetTimeout)
	fill(&info.RespTimeValue, standard.RespTimeValue)
	fill(&info.LinkWidthActive, smp.Width4x)
	fill(&info.LinkWidthSupported, info.LinkWidthActive)
	fill(&info.LinkWidthEnabled, info.LinkWidthActive)
	fill(&info.LinkSpeedActive, standard.LinkSpeedSupported)
	fill(&info.LinkSpeedSupported, info.LinkSpeedActive)
	fill(&info.LinkSpeedEnabled, info.LinkSpeedActive)
	info.Capabilities |= standard.Capabilities
	info.Capabilities2 |= standard.Capabilities2
	if p.spec.IsEndPort() {
		fill(&info.GIDPrefix, ibmad.DefaultSubnetPrefix)
	}
}

func fill[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }
