package sim

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

func defaultSwitchInfo() smp.SwitchInfo {
	return smp.SwitchInfo{
		LinearFDBCap: uint16(ibmad.MaxUnicastLID) + 1, MulticastFDBCap: 16383, LifeTimeValue: 18, OptimizedSL2VL: 1,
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
		info.GUIDCap, info.SubnetTimeout, info.RespTimeValue = 8, 18, 16
	} else {
		info.VLStallCount, info.HOQLife = 7, 18
	}
	if p.Num == 0 {
		info.State, info.PhysState = smp.StateActive, smp.PhysLinkUp
	}
	return info
}
