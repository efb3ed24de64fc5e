package sim

import (
	"math"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// These are the values of PortInfo's MKeyProtectBits above 0. At 0, only a Set needs the key.
const (
	hideKey     = 1
	protectGets = 2
)

// serveSMP is a node's subnet management agent.
func serveSMP(x *exchange) ibmad.Status {
	end := x.entry.end()
	switch {
	case x.Class == ibmad.ClassSMP && x.subnet.has(NoSMPsByLID), x.Method == ibmad.MethodTrap:
		return noReply
	case x.ClassVersion != 1:
		return ibmad.StatusBadVersion
	case x.Method != ibmad.MethodGet && !x.isSet():
		return ibmad.StatusUnsupportedMethod
	case !x.passesMKey():
		if end.info.MKeyViolations < math.MaxUint16 {
			end.edit().MKeyViolations++
		}
		return noReply
	}
	return x.serveFrom(smpAttributes)
}

var smpAttributes = []attribute{
	answer(servePortInfo),
	answer(serveNodeInfo).readOnly(),
	answer(serveDescription).readOnly(),
	answer(serveSwitchInfo).ofSwitches(),
	answer(serveLFT).ofSwitches(),
	answer(serveMFT).ofSwitches(),
	answer(serveSL2VL).onlyIf(hasSLMapping),
	answer(serveVLArb),
	answer(servePKeys),
	answer(serveGUIDs),
	answer(serveLED),
	answer(serveExtended).onlyIf(hasPortInfoExtended),
	answer(serveMellanox),
	answer(serveSMInfo).readOnly(),
	answer(serveAdaptiveRouting).readOnly().ofSwitches(),
}

func serveNodeInfo(x *exchange, v *smp.NodeInfo) ibmad.Status {
	*v = x.entry.nodeInfo()
	return 0
}

func serveLED(x *exchange, v *smp.LEDInfo) ibmad.Status {
	led := stateOf[smp.LEDInfo](x.entry.node)
	if x.isSet() {
		led.On = v.On
	}
	*v = *led
	return 0
}

func serveDescription(x *exchange, v *smp.NodeDescription) ibmad.Status {
	v.Text = x.entry.node.description
	return 0
}

func (x *exchange) passesMKey() bool {
	return x.hasKey() || !x.isSet() && x.entry.end().info.MKeyProtectBits < protectGets
}

func (x *exchange) hasKey() bool {
	want := x.entry.end().info.MKey
	return want == 0 || want == x.key()
}
