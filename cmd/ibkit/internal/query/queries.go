package query

import (
	"context"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// namedQuery is one thing that can be asked for.
type namedQuery struct {
	names []string
	query
}

type query struct {
	arguments string
	run       func(ctx context.Context, s session, args []string) error
}

// allQueries returns a query for each attribute and table that the library knows.
func allQueries() (all []namedQuery) {
	add := func(name string, q query) {
		if own, ok := ownQueries[name]; ok {
			q = own
		}
		all = append(all, namedQuery{strings.Fields(name + " " + otherNames[name]), q})
	}
	for _, t := range smp.Attributes() {
		add(t.Name, attribute(t))
	}
	add("ClassPortInfo", query{"", saClassPortInfo})
	for _, t := range sa.Tables() {
		add(t.Type().Name, table(t))
	}
	add("Counters", targeted(withPort, ibmad.ClassPMA, allCounters))
	add("PMAClassPortInfo", counters(new(ibmad.ClassPortInfo).AttributeType()))
	for _, t := range pma.Attributes() {
		if t.Name != "PortExtendedSpeedsCountersRSFEC" { // the link decides the layout
			add(t.Name, counters(t))
		}
	}
	add("Device", targeted(withPort, mlx.Class, device))
	for _, t := range mlx.Attributes() {
		add(t.Name, vendorAttribute(t))
	}
	return all
}

// ownQueries are for the attributes that take more than one Get to show.
var ownQueries = map[string]query{
	"GUIDInfo": ofTable(noPort, guids), "PKeyBlock": ofTable(withPort, pkeys),
	"SL2VLTable": ofTable(withPort, sl2vl), "VLArbBlock": ofTable(withPort, vlarb),
	"PortExtendedSpeedsCounters": targeted(withPort, ibmad.ClassPMA, extendedSpeeds),
}

// otherNames has the names and options of the C tools.
var otherNames = map[string]string{
	"NodeInfo": "ni", "NodeDescription": "NodeDesc nd", "SwitchInfo": "si", "SMInfo": "smi", "GUIDInfo": "gi",
	"PortInfo": "pi", "PortInfoExtended": "pie", "MellanoxPortInfo": "MlnxExtPortInfo mepi",
	"PKeyBlock": "PKeyTable pkeys", "SL2VLTable": "sl2vl", "VLArbBlock": "VLArbitration vlarb",

	"ClassPortInfo": "cpi", "NodeRecord": "nr", "PortInfoRecord": "pir", "LinkRecord": "lr", "SwitchInfoRecord": "swir",
	"SMInfoRecord": "smir", "PathRecord": "pr", "LFTRecord": "lftr", "MFTRecord": "mftr", "GUIDInfoRecord": "gir",
	"SL2VLRecord": "SL2VLTableRecord slvlr", "VLArbRecord": "VLArbitrationTableRecord vlar",
	"PKeyRecord": "PKeyTableRecord pktr", "MCMemberRecord": "mcmr", "ServiceRecord": "sr",

	"Counters": "all", "PMAClassPortInfo": "pmacpi", "PortCounters": "pc", "PortCountersExtended": "extended",
	"PortRcvErrorDetails": "rcverr", "PortXmitDiscardDetails": "xmtdisc", "PortExtendedSpeedsCounters": "extended_speeds",
	"PortXmitDataSL": "xmtsl", "PortRcvDataSL": "rcvsl", "PortOpRcvCounters": "oprcvcounters",
	"PortFlowCtlCounters": "flowctlcounters", "PortVLOpPackets": "vloppackets", "PortVLOpData": "vlopdata",
	"PortVLXmitFlowCtlUpdateErrors": "vlxmitflowctlerrors", "PortVLXmitWaitCounters": "vlxmitcounters",
	"SwPortVLCongestion": "swportvlcong", "PortRcvConCtrl": "rcvcc", "PortSLRcvFECN": "slrcvfecn",
	"PortSLRcvBECN": "slrcvbecn", "PortXmitConCtrl": "xmitcc", "PortVLXmitTimeCong": "vlxmittimecc",

	"Device": "mlx", "GeneralInfo": "vendstat",
}
