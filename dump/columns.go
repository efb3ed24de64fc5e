package dump

import (
	"bytes"

	"github.com/ibkit/ibkit/ibmad"
)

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
