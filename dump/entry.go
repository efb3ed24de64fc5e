package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// EndPort is a port that has a LID, as the dumps of tables and paths describe it.
type EndPort struct {
	GUID ibmad.GUID   // the port's, not the node's
	Type smp.NodeType // zero if the file does not say
	Name string       // the node's; safe to print if it came from a reader
}

// nodeTypeWords is what the dumps call each [smp.NodeType].
var nodeTypeWords = [...]string{"UNKNOWN", smp.CA: "Channel Adapter", smp.Switch: "Switch", smp.Router: "Router"}

func (p *EndPort) typeWords() string {
	return cmp.Or(itemAt(nodeTypeWords[:], int(p.Type)), nodeTypeWords[0])
}

// nodeTypeIn returns the type that a label begins with, or zero.
func nodeTypeIn(label []byte) smp.NodeType {
	for t, name := range nodeTypeWords {
		if hasPrefixFold(label, name[:6]) {
			return smp.NodeType(t)
		}
	}
	return 0
}

// maxTables is the most tables, or blocks of them, in one dump. Each is for a port
// that has a LID.
const maxTables = 1 << 16

var (
	errManyTables = fmt.Errorf("more than %d tables, which no subnet has", maxTables)
	errNilTable   = errors.New("a table to write is nil")
)

// startsWithLID reports whether a line is a table's entry. Other text may start with 0x too, but with a GUID.
func startsWithLID(line []byte) bool {
	const pastLID = len("0x") + 8
	return hasPrefixFold(line, "0x") &&
		(len(line) < pastLID || slices.ContainsFunc(line[2:pastLID], func(b byte) bool { return digitValues[b] >= 16 }))
}

// itemAt returns an item, or the zero value if the list has none at that index.
func itemAt[T any](list []T, i int) (item T) {
	if i < 0 || i >= len(list) {
		return item
	}
	return list[i]
}

// grown returns s with at least size items.
func grown[T any](s []T, size int) []T { return append(s, make([]T, max(size-len(s), 0))...) }

// entryLike matches what is left of a table's entry when its start is damaged:
// a short word with a digit and then a number, or a port GUID.
var entryLike = lazyPattern(
	`^(\S{0,3}\d\S{0,3}|\S{0,4}\d\S{0,2})?\s*[\s:]\s*(\d+\b|ff\b|UNREACHABLE)|^[^#].*portguid\s+0x`)

var blockHeader = lazyPattern(`^(Switch|Channel\s+Adapter|Router|Unknown)\s+0x([0-9a-f]{1,16})` +
	`\s*,\s*base\s+LID\s+(\d{1,5})\s*,\s*"(.*)"(?:\s*,\s*port\s+(\d{1,3}))?$`)

// parseBlockHeader reads the line that opens a port's block of SL-to-VL tables,
// or of path records. The latter ends with a port number; without one, num is -1.
func parseBlockHeader(line []byte) (port EndPort, lid ibmad.LID, num int, ok bool) {
	m := blockHeader().FindSubmatch(line)
	if m == nil {
		return EndPort{}, 0, 0, false
	}
	guid, _ := strconv.ParseUint(string(m[2]), 16, 64)
	base, err := strconv.ParseUint(string(m[3]), 10, 16)
	num = -1
	if m[5] != nil {
		num, _ = strconv.Atoi(string(m[5]))
	}
	port = EndPort{GUID: ibmad.GUID(guid), Type: nodeTypeIn(m[1]), Name: words.Printable(string(m[4]))}
	return port, ibmad.LID(base), num, err == nil && num <= int(ibmad.MaxPortNum)
}

// blockHeaderLike matches a line that is meant for [parseBlockHeader].
var blockHeaderLike = lazyPattern(`^(Switch|Channel\W+Adapter|Router)\W+0x|^[^#].*,\s*base\s+LID\s`)

// eachLine hands each line of a dump to read, without the spaces around it, up to the
// first error. The error is [ErrTruncated] if the last line has no newline, and is
// either damaged or the start of one of the openings that a header can have.
func eachLine(s *lines.Scanner, read func(line []byte) error, openings ...string) error {
	for s.Scan() {
		line := bytes.TrimSpace(s.Bytes())
		err := read(line)
		startsWithLine := func(opening string) bool { return strings.HasPrefix(opening, string(line)) }
		if !s.Terminated() && (err != nil || len(line) > 0 && slices.ContainsFunc(openings, startsWithLine)) {
			return s.Errorf("%w: the file ends in the middle of this line: %s", ErrTruncated, excerpt(line))
		} else if err != nil {
			return err
		}
	}
	return s.Err()
}

var blockOpenings = []string{"Switch 0x", "Channel Adapter 0x", "Router 0x"}
