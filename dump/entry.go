package dump

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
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
	if int(p.Type) >= len(nodeTypeWords) {
		return nodeTypeWords[0]
	}
	return nodeTypeWords[p.Type]
}

// nodeTypeIn returns the type that some words begin with, or zero.
func nodeTypeIn(words []byte) smp.NodeType {
	for t, name := range nodeTypeWords {
		if hasPrefixFold(words, name[:6]) {
			return smp.NodeType(t)
		}
	}
	return 0
}

// oneLine makes a name safe in a line of a dump and on a terminal.
func oneLine(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, name)
}

// lazyPattern compiles a pattern that ignores letter case when it is first
// used, so that programs which read no such file do not pay for it.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + pattern) })
}

// entryLike matches what is left of a table's entry when its start is damaged:
// a short word with a digit and then a number, or a port GUID.
var entryLike = lazyPattern(`^(\S{0,3}\d\S{0,3}|\S{0,4}\d\S{0,2})?\s*[\s:]\s*(\d+\b|ff\b|UNREACHABLE)|^[^#].*portguid\s+0x`)

var blockHeader = lazyPattern(`^(Switch|Channel\s+Adapter|Router|Unknown)\s+0x([0-9a-f]{1,16})\s*,\s*base\s+LID\s+(\d{1,5})\s*,\s*"(.*)"(?:\s*,\s*port\s+(\d{1,3}))?$`)

// parseBlockHeader reads the line that opens a port's block of SL-to-VL tables,
// or of path records. The latter ends with a port number; without one, num is -1.
func parseBlockHeader(line []byte) (port EndPort, lid ibmad.LID, num int, ok bool) {
	m := blockHeader().FindSubmatch(line)
	if m == nil {
		return EndPort{}, 0, 0, false
	}
	guid, _ := strconv.ParseUint(string(m[2]), 16, 64)
	base, err := strconv.ParseUint(string(m[3]), 10, 16)
	if num = -1; m[5] != nil {
		num, _ = strconv.Atoi(string(m[5]))
	}
	port = EndPort{GUID: ibmad.GUID(guid), Type: nodeTypeIn(m[1]), Name: oneLine(string(m[4]))}
	return port, ibmad.LID(base), num, err == nil && num <= int(ibmad.MaxPortNum)
}

// blockHeaderLike matches a line that is meant for [parseBlockHeader].
var blockHeaderLike = lazyPattern(`^(Switch|Channel\W+Adapter|Router)\W+0x|^[^#].*,\s*base\s+LID\s`)

// orCut returns the error that a reader found in the current line, unless the
// file stops in the middle of it: in a damaged line, or in one of the openings
// that a header can have.
func orCut(s *lines.Scanner, err error, openings ...string) error {
	if s.Terminated() {
		return err
	}
	line := bytes.TrimSpace(s.Bytes())
	if err != nil || len(line) > 0 && slices.ContainsFunc(openings, func(o string) bool { return strings.HasPrefix(o, string(line)) }) {
		return s.Errorf("%w: the file ends in the middle of this line: %s", ErrTruncated, excerpt(line))
	}
	return nil
}

var blockOpenings = []string{"Switch 0x", "Channel Adapter 0x", "Router 0x"}

// columns reads a table's entry from left to right. Each method first passes
// over blanks. After a mismatch, failed stays true.
type columns struct {
	rest   []byte
	failed bool
}

func (c *columns) skipBlanks() {
	for len(c.rest) > 0 && (c.rest[0] == ' ' || c.rest[0] == '\t') {
		c.rest = c.rest[1:]
	}
}

// accept passes over a word, in any letter case, if it comes next.
func (c *columns) accept(word string) bool {
	c.skipBlanks()
	found := hasPrefixFold(c.rest, word)
	if found {
		c.rest = c.rest[len(word):]
	}
	return found
}

func (c *columns) expect(word string) {
	if !c.accept(word) {
		c.failed = true
	}
}

func (c *columns) atEnd() bool {
	c.skipBlanks()
	return len(c.rest) == 0
}

// number reads up to 16 digits, which must end where a column can end.
func (c *columns) number(base uint8, limit uint64) uint64 {
	c.skipBlanks()
	var n uint64
	rest, size := c.rest, 0
	for ; size < len(rest) && digitValues[rest[size]] < base; size++ {
		n = n*uint64(base) + uint64(digitValues[rest[size]])
	}
	if size == 0 || size > 16 || n > limit || size < len(rest) && digitValues[rest[size]] != columnEnd {
		c.failed = true
	}
	c.rest = rest[size:]
	return n
}

func (c *columns) lid() ibmad.LID {
	c.expect("0x")
	return ibmad.LID(c.number(16, uint64(ibmad.MaxUnicastLID)))
}

func (c *columns) guid() ibmad.GUID {
	c.expect("0x")
	return ibmad.GUID(c.number(16, 1<<64-1))
}

const columnEnd, noDigit = 0xfe, 0xff

// digitValues gives each byte's value as a digit, or else columnEnd or noDigit.
var digitValues = func() (values [256]uint8) {
	for i := range values {
		values[i] = noDigit
	}
	for _, b := range []byte(" \t:#)") {
		values[b] = columnEnd
	}
	for i := range uint8(16) {
		values[lowerDigits[i]], values[upperDigits[i]] = i, i
	}
	return values
}()

const lowerDigits, upperDigits = "0123456789abcdef", "0123456789ABCDEF"

func hasPrefixFold(line []byte, prefix string) bool {
	if len(line) < len(prefix) {
		return false
	}
	line = line[:len(prefix)]
	return string(line) == prefix || line[0]|0x20 == prefix[0]|0x20 && bytes.EqualFold(line, []byte(prefix))
}

func indexFold(line []byte, word string) int {
	for i, b := range line {
		if b|0x20 == word[0]|0x20 && hasPrefixFold(line[i:], word) {
			return i
		}
	}
	return -1
}

// startsWithLID tells an entry from other text, which may start with a GUID.
func startsWithLID(line []byte) bool {
	if !hasPrefixFold(line, "0x") {
		return false
	}
	for _, b := range line[2:min(len(line), 10)] {
		if digitValues[b] >= 16 {
			return true
		}
	}
	return len(line) < 10
}

// appendHex appends the last digits of n.
func appendHex(b []byte, n uint64, width int, digits string) []byte {
	for shift := 4 * (width - 1); shift >= 0; shift -= 4 {
		b = append(b, digits[n>>shift&15])
	}
	return b
}

// excerpt quotes a line for a message, without the middle of a long one.
func excerpt(line []byte) string {
	const half = 64
	if len(line) > 2*half {
		return strconv.Quote(string(line[:half]) + " ... " + string(line[len(line)-half:]))
	}
	return strconv.Quote(string(line))
}

// writeSize is the size of a table writer's buffer.
const writeSize = 128 << 10
