package lines

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sync"
)

// Kind is a kind of file. Its value is what a message calls it.
type Kind string

// The files that we read, and those that are easily taken for them.
const (
	Topology      Kind = "a topology" // ibnetdiscover's in any form, ibsim's, or opensm-subnet.lst
	LFTs          Kind = "a dump of unicast forwarding tables"
	MFTs          Kind = "a dump of multicast forwarding tables"
	LIDMatrix     Kind = "a lid matrix"
	SL2VL         Kind = "a dump of SL-to-VL tables"
	PathRecords   Kind = "a dump of path records"
	PeerPaths     Kind = "dump_pr's file of peer paths"
	SwitchPaths   Kind = "dump_pr's file of switch-to-switch paths"
	NameMap       Kind = "a node name map"
	GUID2LID      Kind = "a guid2lid file"
	GUID2MKey     Kind = "a guid2mkey file"
	Neighbors     Kind = "a neighbors file"
	OpenSMConf    Kind = "an opensm.conf"
	Thresholds    Kind = "a file of error thresholds"
	CablingPlan   Kind = "a cabling plan"
	Partitions    Kind = "a partitions.conf"
	QoSPolicy     Kind = "a QoS policy"
	GUIDList      Kind = "a list of GUIDs"
	HostList      Kind = "a list of hosts"
	linkInfo      Kind = "the output of iblinkinfo"
	nodeList      Kind = "a list of nodes, as from ibnodes"
	Database      Kind = "ibdiagnet's db_csv file"
	snapshot      Kind = "a snapshot of ibkit health"
	capture       Kind = "a packet capture"
	compressed    Kind = "compressed (unpack it first)"
	zipped        Kind = "compressed or a spreadsheet (unpack it, or save it as CSV)"
	binaryOrUTF16 Kind = "binary, or UTF-16 with no byte order mark"
)

// mark is a pattern for the start of a line that only one kind of file has.
type mark struct {
	kind    Kind
	pattern func() *regexp.Regexp
}

func newMark(kind Kind, pattern string) mark {
	return mark{kind, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i:` + pattern + `)`) })}
}

const guid = `0x[0-9a-f]{5,16}`

var marks = []mark{
	newMark(SwitchPaths, `(#\s*)?routing_engine:`),
	newMark(PeerPaths, `#\s*LID\s*:\s*MTU\s*:\s*RATE|[a-z ]+0x\w+, base LID \d+, LMC \d`),
	newMark(PathRecords, `#\s*LID\s*:\s*SL\s*:\s*MTU\s*:\s*RATE$|0x[0-9a-f]{4}\s*:\s*\d\d?\s*:\s*\d\s*:\s*\d+$`),
	newMark(SL2VL, `#\s*in\s+out\s*:|\d+\s+\d+\s*:(\s+\d+){16}`),
	newMark(LFTs, `Unicast\s+lids|\w*dump_ucast_routes:|LID\s*:\s*Port\s*:\s*Hops`),
	newMark(MFTs, `Multicast\s+mlids|LID\s*:\s*Out Port`),
	newMark(LIDMatrix, `Switch:\s*guid`),
	newMark(Topology, `(Switch|Ca|Hca|Rt)\s*\d+\s*"|(switch|ca|rt)guid=|(SW|CA|RT)\s+\d+\s+\d+\s+0x|`+
		`\{\s*(SW|CA|Rt)\S*\s+Ports:|DR path .* -> `),
	newMark(linkInfo, `[^#]*\]\s*==\(`),
	newMark(nodeList, `(Switch|Ca|Rt)\s*:\s*0x\w+ ports \d`),
	newMark(Database, `START_[A-Z_]+,*$`),
	newMark(Neighbors, guid+`:\d+\s+`+guid+`:\d`),
	newMark(GUID2LID, guid+`\s+0x[0-9a-f]{1,4}\s+0x[0-9a-f]`),
	newMark(GUID2MKey, guid+`\s+0x[0-9a-f]+$`),
	newMark(NameMap, guid+`\s+[^0\s#]([^=]|=[^=])*$`),
	newMark(GUIDList, guid+`\s*(#|$)`),
	newMark(OpenSMConf, `(qos\w*|routing_engine|subnet_prefix|sm_priority|m_key|max_op_vls)\s+[^\s:=]`),
	newMark(QoSPolicy, `(qos-(ulps|levels|match-rules|setup)|port-groups)\b`),
	newMark(Partitions, `[\w.-]*\s*=\s*0x[0-9a-f]{1,4}\s*[,:]`),
	newMark(Thresholds, `(SymbolErrorCounter|Link\w+Counter|Port(Rcv|Xmit)\w+|VL15Dropped)\s*=`),
}

var magics = map[string]Kind{
	"\x1f\x8b": compressed, "PK\x03\x04": zipped,
	"\xfd7zXZ": compressed, "\x28\xb5\x2f\xfd": compressed, "BZh9": compressed,
	SnapshotMark:       snapshot,
	"\xd4\xc3\xb2\xa1": capture, "\xa1\xb2\xc3\xd4": capture, "\x4d\x3c\xb2\xa1": capture, "\n\r\r\n\x1c": capture,
}

// checkKind returns an error if the start of a file has marks of other kinds
// only. One wanted mark is enough, because a terminal log may hold the output of
// several tools.
func checkKind(head []byte, want []Kind) error {
	if len(want) == 0 {
		return nil
	}
	// dump_pr's other files start with their own mark, but their later lines look like its path records.
	first := findMark(head, func(k Kind) bool {
		return slices.Contains(want, k) || want[0] == PathRecords && (k == PeerPaths || k == SwitchPaths)
	})
	if slices.Contains(want, first) {
		return nil
	}
	if found := identify(head); found != "" {
		return fmt.Errorf("%w: it is %v, not %v", ErrWrongKind, found, want[0])
	}
	return nil
}

// Is reports whether the start of the file has the mark of a kind, before that of
// any other kind that is wanted. Call it before the first [Scanner.Scan].
func (s *Scanner) Is(kind Kind) bool {
	return s.err == nil && findMark(s.ahead, func(k Kind) bool { return slices.Contains(s.want, k) }) == kind
}

func identify(head []byte) Kind {
	for magic, kind := range magics {
		if bytes.HasPrefix(head, []byte(magic)) {
			return kind
		}
	}
	if bytes.Count(head, []byte{0}) > len(head)/512 {
		return binaryOrUTF16
	}
	return findMark(head, func(Kind) bool { return true })
}

// findMark returns the kind of the first mark in head that is among some kinds, or "".
func findMark(head []byte, among func(Kind) bool) Kind {
	for line := range bytes.Lines(head) {
		line = bytes.TrimSpace(line)
		for _, m := range marks {
			if among(m.kind) && m.pattern().Match(line) {
				return m.kind
			}
		}
	}
	return ""
}
