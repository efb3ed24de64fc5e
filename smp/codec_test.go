package smp_test

import (
	"testing"

	"github.com/ibkit/ibkit/internal/wiretest"
	"github.com/ibkit/ibkit/smp"
)

func FuzzCodecs(f *testing.F) {
	wiretest.Fuzz(f,
		new(smp.NodeInfo), new(smp.NodeDescription), new(smp.SwitchInfo), new(smp.SMInfo), new(smp.PortInfo),
		new(smp.PortInfoExtended), new(smp.MellanoxPortInfo), new(smp.LFTBlock), new(smp.MFTBlock),
		new(smp.SL2VLTable), new(smp.VLArbBlock), new(smp.PKeyBlock), new(smp.GUIDInfo),
	)
}
