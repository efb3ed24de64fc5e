// Query prints one SMP attribute, SA table or set of counters, as smpquery,
// saquery and perfquery do.
//
//	query --demo portinfo 1 1
//	query --demo noderecord type=switch
//	query --demo counters "leaf-01" 3
package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/examples/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

const usage = `Usage: query [flags] NAME [ARGUMENTS]

Prints one SMP attribute, SA table or set of counters. It only reads.
ADDRESS is a LID or a node's description; with -G a port GUID; with -D a route.
FIELD is any that the record shows, as in: query pir state=active lmc=0`

var (
	live    = cli.LiveFlags()
	byRoute = pflag.BoolP("Direct", "D", false, "ADDRESS is a directed route, such as 0,1,7")
	byGUID  = pflag.BoolP("Guid", "G", false, "ADDRESS is a port GUID")
	skipSL  = pflag.Bool("skip-sl", false, "ask for counters on SL 0 without asking the SA; unsafe with LASH, torus-2QoS and DFSSSP")
	smKey   = pflag.String("smkey", "", "the `SM_KEY`, for a trusted query of the SA")
)

// A command is one thing that can be asked for.
type command struct {
	name, alias string
	query
}

type query struct {
	arguments string
	run       func(ctx context.Context, client *ibmad.Client, args []string) error
}

var commands = []command{
	{"NodeInfo", "ni", ofNode(attribute[smp.NodeInfo])},
	{"NodeDesc", "nd", ofNode(attribute[smp.NodeDescription])},
	{"SwitchInfo", "si", ofNode(attribute[smp.SwitchInfo])},
	{"SMInfo", "smi", ofNode(attribute[smp.SMInfo])},
	{"GUIDInfo", "gi", ofNode(guids)},
	{"PortInfo", "pi", ofPort(attribute[smp.PortInfo])},
	{"PortInfoExtended", "pie", ofPort(attribute[smp.PortInfoExtended])},
	{"MlnxExtPortInfo", "mepi", ofPort(attribute[smp.MellanoxPortInfo])},
	{"PKeyTable", "pkeys", ofPort(pkeys)},
	{"SL2VLTable", "sl2vl", ofPort(sl2vl)},
	{"VLArbitration", "vlarb", ofPort(vlarb)},

	{"ClassPortInfo", "cpi", query{"", saClassPortInfo}},
	{"NodeRecord", "nr", table[sa.NodeRecord]("LID")},
	{"PortInfoRecord", "pir", table[sa.PortInfoRecord]("EndPortLID", "Port", "Options")},
	{"LinkRecord", "lr", table[sa.LinkRecord]("FromLID", "FromPort")},
	{"SwitchInfoRecord", "swir", table[sa.SwitchInfoRecord]("LID")},
	{"SMInfoRecord", "smir", table[sa.SMInfoRecord]("LID")},
	{"PathRecord", "pr", table[sa.PathRecord]("SLID", "DLID")},
	{"LFTRecord", "lftr", table[sa.LFTRecord]("LID", "Block")},
	{"MFTRecord", "mftr", table[sa.MFTRecord]("LID", "Position", "Block")},
	{"SL2VLTableRecord", "slvlr", table[sa.SL2VLRecord]("LID", "InPort", "OutPort")},
	{"VLArbitrationTableRecord", "vlar", table[sa.VLArbRecord]("LID", "Port", "Block")},
	{"PKeyTableRecord", "pktr", table[sa.PKeyRecord]("LID", "Port", "Block")},
	{"GUIDInfoRecord", "gir", table[sa.GUIDInfoRecord]("LID", "Block")},
	{"MCMemberRecord", "mcmr", table[sa.MCMemberRecord]("MGID")},
	{"ServiceRecord", "sr", table[sa.ServiceRecord]("ID")},

	{"Counters", "all", ofAgent(allCounters)},
	{"PMAClassPortInfo", "pmacpi", ofAgent(counters[ibmad.ClassPortInfo])},
	{"PortCounters", "pc", ofAgent(counters[pma.PortCounters])},
	{"PortCountersExtended", "extended", ofAgent(counters[pma.PortCountersExtended])},
	{"PortRcvErrorDetails", "rcverr", ofAgent(counters[pma.PortRcvErrorDetails])},
	{"PortXmitDiscardDetails", "xmtdisc", ofAgent(counters[pma.PortXmitDiscardDetails])},
	{"PortExtendedSpeedsCounters", "extended_speeds", ofAgent(extendedSpeeds)},
	{"PortXmitDataSL", "xmtsl", ofAgent(counters[pma.PortXmitDataSL])},
	{"PortRcvDataSL", "rcvsl", ofAgent(counters[pma.PortRcvDataSL])},
	{"PortOpRcvCounters", "oprcvcounters", ofAgent(counters[pma.PortOpRcvCounters])},
	{"PortFlowCtlCounters", "flowctlcounters", ofAgent(counters[pma.PortFlowCtlCounters])},
	{"PortVLOpPackets", "vloppackets", ofAgent(counters[pma.PortVLOpPackets])},
	{"PortVLOpData", "vlopdata", ofAgent(counters[pma.PortVLOpData])},
	{"PortVLXmitFlowCtlUpdateErrors", "vlxmitflowctlerrors", ofAgent(counters[pma.PortVLXmitFlowCtlUpdateErrors])},
	{"PortVLXmitWaitCounters", "vlxmitcounters", ofAgent(counters[pma.PortVLXmitWaitCounters])},
	{"SwPortVLCongestion", "swportvlcong", ofAgent(counters[pma.SwPortVLCongestion])},
	{"PortRcvConCtrl", "rcvcc", ofAgent(counters[pma.PortRcvConCtrl])},
	{"PortSLRcvFECN", "slrcvfecn", ofAgent(counters[pma.PortSLRcvFECN])},
	{"PortSLRcvBECN", "slrcvbecn", ofAgent(counters[pma.PortSLRcvBECN])},
	{"PortXmitConCtrl", "xmitcc", ofAgent(counters[pma.PortXmitConCtrl])},
	{"PortVLXmitTimeCong", "vlxmittimecc", ofAgent(counters[pma.PortVLXmitTimeCong])},
}

func main() {
	var list strings.Builder
	for _, c := range commands {
		fmt.Fprintf(&list, "\n  %s", strings.TrimSpace(fmt.Sprintf("%-52s%s", c.name+", "+c.alias, c.arguments)))
	}
	cli.Main(usage+"\n\nNames, in any letter case:"+list.String(), run)
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return cli.Usagef("name what to ask for, such as nodeinfo")
	}
	i := slices.IndexFunc(commands, func(c command) bool {
		return strings.EqualFold(args[0], c.name) || strings.EqualFold(args[0], c.alias)
	})
	if i < 0 {
		return cli.Usagef("there is no query %q", args[0])
	}
	client, err := live.Client()
	if err != nil {
		return err
	}
	return commands[i].run(ctx, client, args[1:])
}
