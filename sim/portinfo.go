package sim

import (
	"math"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// modifiedPort returns the port that the modifier names, or nil. On a host, 0 is the
// port that the request came in by.
func (x *exchange) modifiedPort() *port {
	num := uint32(x.Modifier) & 0xff
	if num == 0 {
		return x.entry.end()
	}
	return x.entry.node.port(num)
}

func servePortInfo(x *exchange, v *smp.PortInfo) (status ibmad.Status) {
	p := x.modifiedPort()
	if x.hidesExtendedSpeeds() {
		clearExtendedSpeeds(v)
		defer clearExtendedSpeeds(v)
	}
	switch {
	case p == nil:
		return invalid
	case x.isSet() && p.accepts(v):
		x.setPortInfo(p, v)
	case x.isSet():
		status = invalid
	}
	*v = *p.info
	v.LocalPort = x.entry.num
	if !x.isSet() && !x.hasKey() && v.MKeyProtectBits == hideKey {
		v.MKey = 0
	}
	return status
}

// In a Set, these enable all that the port supports.
const allWidths, allSpeeds, allExtSpeeds, noExtSpeeds, allExt2Speeds = 0xff, 0xf, 0x1f, 0x1e, 0x7

// accepts reports whether a Set of PortInfo is valid. As on a real device, a Set is
// invalid if it repeats the port's present state, or an end port's LID of 0.
func (p *port) accepts(want *smp.PortInfo) bool {
	have := p.info
	within := func(enabled, supported, all uint8) bool { return enabled == all || enabled&^supported == 0 }
	return (want.State <= smp.StateDown || want.State >= smp.StateArmed && want.State == have.State+1) &&
		want.State <= smp.StateActive && want.PhysState <= smp.PhysDisabled && want.LinkDownDefaultState <= smp.PhysPolling &&
		want.OperationalVLs <= have.VLCap &&
		(want.NeighborMTU == have.NeighborMTU || want.NeighborMTU >= ibmad.MTU256 && want.NeighborMTU <= have.MTUCap) &&
		(!p.spec.IsEndPort() || want.LID.IsUnicast()) &&
		within(uint8(want.LinkWidthEnabled), uint8(have.LinkWidthSupported), allWidths) &&
		within(want.LinkSpeedEnabled, have.LinkSpeedSupported, allSpeeds) &&
		(want.LinkSpeedExtEnabled == noExtSpeeds ||
			within(want.LinkSpeedExtEnabled, have.LinkSpeedExtSupported, allExtSpeeds))
}

// setPortInfo takes the fields that can be written.
func (x *exchange) setPortInfo(p *port, want *smp.PortInfo) {
	s, info := x.subnet, p.edit()
	if p.spec.IsEndPort() {
		if info.LID != want.LID || info.LMC != want.LMC {
			s.changed()
		}
		info.MKey, info.MKeyLeasePeriod, info.MKeyProtectBits = want.MKey, want.MKeyLeasePeriod, want.MKeyProtectBits
		info.GIDPrefix, info.LID, info.LMC = want.GIDPrefix, want.LID, want.LMC
		info.SMLID, info.SMSL, info.SubnetTimeout = want.SMLID, want.SMSL, want.SubnetTimeout
		info.MKeyViolations, info.PKeyViolations, info.QKeyViolations =
			want.MKeyViolations, want.PKeyViolations, want.QKeyViolations
	} else {
		info.VLStallCount, info.HOQLife = want.VLStallCount, want.HOQLife
		info.PartitionEnforcementInbound = want.PartitionEnforcementInbound
		info.PartitionEnforcementOutbound = want.PartitionEnforcementOutbound
		info.FilterRawInbound, info.FilterRawOutbound = want.FilterRawInbound, want.FilterRawOutbound
	}
	info.NeighborMTU, info.VLHighLimit = want.NeighborMTU, want.VLHighLimit
	info.LocalPhyErrors, info.OverrunErrors = want.LocalPhyErrors, want.OverrunErrors

	setUnlessZero(&info.OperationalVLs, want.OperationalVLs, math.MaxUint8)
	setUnlessZero(&info.LinkDownDefaultState, want.LinkDownDefaultState, math.MaxUint8)
	setUnlessZero(&info.LinkWidthEnabled, want.LinkWidthEnabled, info.LinkWidthSupported)
	setUnlessZero(&info.LinkSpeedEnabled, want.LinkSpeedEnabled, info.LinkSpeedSupported)
	setUnlessZero(&info.LinkSpeedExtEnabled, want.LinkSpeedExtEnabled, info.LinkSpeedExtSupported)
	setUnlessZero(&info.LinkSpeedExt2Enabled, want.LinkSpeedExt2Enabled, info.LinkSpeedExt2Supported&allExt2Speeds)
	if want.LinkSpeedExtEnabled == noExtSpeeds {
		info.LinkSpeedExtEnabled = 0
	}

	switch {
	case p.num != 0 && (want.State == smp.StateDown || want.PhysState != 0):
		x.resetLink(p, want.PhysState)
	case want.State >= smp.StateArmed:
		info.State = want.State
	}
}

// resetLink takes a port's link down and, unless an end is disabled, up again. The
// reply leaves while it is down, and before the subnet manager has heard of that.
func (x *exchange) resetLink(p *port, phys smp.PhysState) {
	s := x.subnet
	if x.byLID() {
		s.route()
	}
	for _, end := range p.bothEnds() {
		end.up = false
	}
	x.cutOff = !x.hasWayBack()
	s.linkDown(p)
	setUnlessZero(&p.edit().PhysState, phys, math.MaxUint8)
	s.linkUp(p)
}

func setUnlessZero[T ~uint8](field *T, value, mask T) {
	if value != 0 {
		*field = value & mask
	}
}
