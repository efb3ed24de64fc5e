package sa_test

import (
	"testing"

	"github.com/ibkit/ibkit/internal/wiretest"
	"github.com/ibkit/ibkit/sa"
)

func FuzzCodecs(f *testing.F) {
	wiretest.Fuzz(f,
		new(sa.Header), new(sa.PathRecord), new(sa.MCMemberRecord), new(sa.NodeRecord), new(sa.PortInfoRecord),
		new(sa.LinkRecord), new(sa.SwitchInfoRecord), new(sa.SMInfoRecord), new(sa.LFTRecord), new(sa.MFTRecord),
		new(sa.SL2VLRecord), new(sa.VLArbRecord), new(sa.PKeyRecord), new(sa.GUIDInfoRecord), new(sa.ServiceRecord),
	)
}
