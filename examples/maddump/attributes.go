package main

import (
	"errors"
	"reflect"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// attribute is one that we can name and decode.
type attribute struct {
	id     ibmad.AttributeID
	name   string
	decode func(ibmad.Reply) ([]ibmad.Attribute, error)
}

// attributes has a line for each type. Add your own here.
var attributes = map[ibmad.Class][]attribute{
	ibmad.ClassSMP: {
		known[smp.GUIDInfo](),
		known[smp.LFTBlock](),
		known[smp.MFTBlock](),
		known[smp.MellanoxPortInfo](),
		known[smp.NodeDescription](),
		known[smp.NodeInfo](),
		known[smp.PKeyBlock](),
		known[smp.PortInfo](),
		known[smp.PortInfoExtended](),
		known[smp.SL2VLTable](),
		known[smp.SMInfo](),
		known[smp.SwitchInfo](),
		known[smp.VLArbBlock](),
	},
	ibmad.ClassSA: {
		known[sa.GUIDInfoRecord](),
		known[sa.LFTRecord](),
		known[sa.LinkRecord](),
		known[sa.MCMemberRecord](),
		known[sa.MFTRecord](),
		known[sa.NodeRecord](),
		known[sa.PKeyRecord](),
		known[sa.PathRecord](),
		known[sa.PortInfoRecord](),
		known[sa.SL2VLRecord](),
		known[sa.SMInfoRecord](),
		known[sa.ServiceRecord](),
		known[sa.SwitchInfoRecord](),
		known[sa.VLArbRecord](),
	},
	ibmad.ClassPMA: {
		known[PortExtendedSpeedsCounters](),
		known[pma.PortCounters](),
		known[pma.PortCountersExtended](),
		known[pma.PortFlowCtlCounters](),
		known[pma.PortOpRcvCounters](),
		known[pma.PortRcvConCtrl](),
		known[pma.PortRcvDataSL](),
		known[pma.PortRcvErrorDetails](),
		known[pma.PortSLRcvBECN](),
		known[pma.PortSLRcvFECN](),
		known[pma.PortVLOpData](),
		known[pma.PortVLOpPackets](),
		known[pma.PortVLXmitFlowCtlUpdateErrors](),
		known[pma.PortVLXmitTimeCong](),
		known[pma.PortVLXmitWaitCounters](),
		known[pma.PortXmitConCtrl](),
		known[pma.PortXmitDataSL](),
		known[pma.PortXmitDiscardDetails](),
		known[pma.SwPortVLCongestion](),
	},
}

var classPortInfo = known[ibmad.ClassPortInfo]()

func known[A any, P sa.Record[A]]() attribute {
	decode := func(mad ibmad.Reply) (values []ibmad.Attribute, err error) {
		records := make([]A, 1)
		if mad.Class == ibmad.ClassSA && mad.Method == ibmad.MethodGetTableResp {
			records, err = sa.DecodeTable[A, P](mad)
		} else if err := P(&records[0]).UnmarshalBinary(mad.Data); err != nil {
			return nil, err
		}
		values = make([]ibmad.Attribute, len(records))
		for i := range records {
			values[i] = P(&records[i])
		}
		return values, err
	}
	return attribute{P(new(A)).AttributeID(), reflect.TypeFor[A]().Name(), decode}
}

func lookUp(class ibmad.Class, id ibmad.AttributeID) (attribute, bool) {
	if class.IsSMP() {
		class = ibmad.ClassSMP
	} else if id == classPortInfo.id {
		return classPortInfo, true
	}
	i := slices.IndexFunc(attributes[class], func(a attribute) bool { return a.id == id })
	if i < 0 {
		return attribute{}, false
	}
	return attributes[class][i], true
}

// PortExtendedSpeedsCounters is shown in both its layouts, since a MAD does not
// say which it has.
type PortExtendedSpeedsCounters struct {
	pma.PortExtendedSpeedsCounters
	IfRSFEC pma.PortExtendedSpeedsCountersRSFEC
}

// UnmarshalBinary decodes both layouts.
func (c *PortExtendedSpeedsCounters) UnmarshalBinary(b []byte) error {
	return errors.Join(c.PortExtendedSpeedsCounters.UnmarshalBinary(b), c.IfRSFEC.UnmarshalBinary(b))
}
