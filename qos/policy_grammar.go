package qos

import (
	"slices"
	"strings"
)

// The grammar of OpenSM 3.3's policy file. In the pattern of a keyword, a capital stands
// for a letter in either case, and a colon or a comma may have blanks around it.

// form is what follows the keyword of a field.
type form uint8

const (
	formDescription form = iota + 1 // any text, up to the end of the line
	formName
	formNames
	formNodeTypes
	formNumber
	formNumbers
	formPairs     // VL:weight, ...
	formRanges    // n, n-m, ...
	formPorts     // ranges, or a star
	formSelection // ranges, a colon and a number
)

var forms = map[string]form{
	"use:": formDescription, "name:": formName, "qos-level-name:": formName, "node-type:": formNodeTypes,

	"port-name:": formNames, "partition:": formNames, "source:": formNames, "destination:": formNames,
	"group:": formNames, "across:": formNames, "across-from:": formNames, "across-to:": formNames,

	"sl:": formNumber, "mtu-limit:": formNumber, "rate-limit:": formNumber, "packet-life:": formNumber,
	"vl-high-limit:": formNumber, "sl2vl-table:": formNumbers, "vlarb-high:": formPairs, "vlarb-low:": formPairs,

	"port-guid:": formRanges, "pkey:": formRanges, "path-bits:": formRanges, "qos-class:": formRanges,
	"service-id:": formRanges, "from:": formPorts, "to:": formPorts,

	"DEFAULT:": formNumber, "SDP:": formNumber, "RDS:": formNumber, "ISER:": formNumber, "IPOIB:": formNumber,
	"SDP,port-num": formSelection, "RDS,port-num": formSelection, "ISER,port-num": formSelection,
	"IPOIB,pkey": formSelection, "SRP,target-port-guid": formSelection,
	"ANY,service-id": formSelection, "ANY,pkey": formSelection, "ANY,target-port-guid": formSelection,
	"ANY,source-port-guid": formSelection, "ANY,source-target-port-guid": formSelection,
}

// onlyOnce is the fields that a block may not repeat.
var onlyOnce = strings.Fields("name: use: sl: mtu-limit: rate-limit: packet-life: qos-level-name: sl2vl-table:")

var nodeTypeWords = []string{"CA", "SWITCH", "ROUTER", "ALL", "SELF"}

// blockSyntax is what may stand between a keyword and "end-" with that keyword.
type blockSyntax struct {
	blocks, fields []string
	needs          [][]string // one field of each list
	needsAny       bool
}

// wholeFile is the block that holds the sections.
const wholeFile = ""

var grammar = map[string]blockSyntax{
	wholeFile: {blocks: strings.Fields("port-groups qos-levels qos-match-rules qos-ulps qos-setup")},

	"port-groups": {blocks: []string{"port-group"}, needsAny: true},
	"port-group": {
		fields: strings.Fields("name: use: port-guid: port-name: pkey: partition: node-type:"),
		needs:  [][]string{{"name:"}},
	},
	"qos-levels": {blocks: []string{"qos-level"}},
	"qos-level": {
		fields: strings.Fields("name: use: sl: mtu-limit: rate-limit: packet-life: pkey: path-bits:"),
		needs:  [][]string{{"name:"}, {"sl:"}},
	},
	"qos-match-rules": {blocks: []string{"qos-match-rule"}},
	"qos-match-rule": {
		fields: strings.Fields("qos-level-name: use: source: destination: service-id: qos-class: pkey:"),
		needs:  [][]string{{"qos-level-name:"}},
	},
	"qos-ulps": {
		fields: strings.Fields(`DEFAULT: SDP: SDP,port-num RDS: RDS,port-num ISER: ISER,port-num IPOIB: IPOIB,pkey
			SRP,target-port-guid ANY,service-id ANY,pkey ANY,target-port-guid ANY,source-port-guid ANY,source-target-port-guid`),
		needsAny: true,
	},

	"qos-setup":    {blocks: []string{"vlarb-tables", "sl2vl-tables"}},
	"vlarb-tables": {blocks: []string{"vlarb-scope"}},
	"vlarb-scope": {
		fields: strings.Fields("group: across: vlarb-high: vlarb-low: vl-high-limit:"),
		needs:  [][]string{{"group:", "across:"}},
	},
	"sl2vl-tables": {blocks: []string{"sl2vl-scope"}},
	"sl2vl-scope": {
		fields: strings.Fields("group: across: across-from: across-to: from: to: sl2vl-table:"),
		needs:  [][]string{{"sl2vl-table:"}, {"group:", "across:", "across-from:", "across-to:"}},
	},
}

// accepts reports whether a keyword may come next in a block.
func accepts(block, keyword string) bool {
	syntax := grammar[block]
	return keyword == "end-"+block || slices.Contains(syntax.blocks, keyword) || slices.Contains(syntax.fields, keyword)
}

// spelled returns a keyword as people write it.
func spelled(keyword string) string { return strings.ReplaceAll(strings.ToLower(keyword), ",", ", ") }
