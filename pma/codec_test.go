package pma_test

import (
	"testing"

	"github.com/ibkit/ibkit/internal/wiretest"
	"github.com/ibkit/ibkit/pma"
)

func FuzzCodecs(f *testing.F) {
	wiretest.Fuzz(f,
		new(pma.PortCounters), new(pma.PortCountersExtended), new(pma.PortRcvErrorDetails), new(pma.PortXmitDiscardDetails),
		new(pma.PortExtendedSpeedsCounters), new(pma.PortExtendedSpeedsCountersRSFEC), new(pma.PortOpRcvCounters),
		new(pma.PortFlowCtlCounters), new(pma.PortVLOpPackets), new(pma.PortVLOpData), new(pma.PortVLXmitFlowCtlUpdateErrors),
		new(pma.PortVLXmitWaitCounters), new(pma.SwPortVLCongestion), new(pma.PortRcvConCtrl), new(pma.PortSLRcvFECN),
		new(pma.PortSLRcvBECN), new(pma.PortXmitConCtrl), new(pma.PortVLXmitTimeCong), new(pma.PortXmitDataSL), new(pma.PortRcvDataSL),
	)
}
