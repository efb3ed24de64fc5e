package dump

import (
	"bytes"
	"math"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/cnumber"
)

// cursor takes the fields of a line from left to right. Any white space, or none,
// may come before a field: terminal logs lose their tabs. After a field that is
// not as wanted, failed stays true, so that a reader checks once, at the end.
// To look ahead, work on a copy.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) require(ok bool) { c.failed = c.failed || !ok }

func (c *cursor) skipSpace() {
	for len(c.rest) > 0 {
		switch b := c.rest[0]; {
		case b == ' ' || b == '\t':
			c.rest = c.rest[1:]
		case b == 0xc2 && len(c.rest) > 1 && c.rest[1] == 0xa0: // no-break space, from a web page
			c.rest = c.rest[2:]
		default:
			return
		}
	}
}

func (c *cursor) atEnd() bool {
	c.skipSpace()
	return len(c.rest) == 0
}

// atComment reports whether nothing is left but, perhaps, a comment.
func (c *cursor) atComment() bool { return c.atEnd() || c.rest[0] == '#' }

// sees reports whether the next field starts with b.
func (c *cursor) sees(b byte) bool { return !c.atEnd() && c.rest[0] == b }

func (c *cursor) seesDigit() bool { return !c.atEnd() && digitValues[c.rest[0]] < 10 }

// char takes b, if it comes next.
func (c *cursor) char(b byte) bool {
	found := c.sees(b)
	if found {
		c.rest = c.rest[1:]
	}
	return found
}

// accept takes a word, in any letter case, if it comes next.
func (c *cursor) accept(word string) bool {
	c.skipSpace()
	found := hasPrefixFold(c.rest, word)
	if found {
		c.rest = c.rest[len(word):]
	}
	return found
}

// expect takes a word that must come next.
func (c *cursor) expect(word string) { c.require(c.accept(word)) }

// key takes a name and an equals sign, if both come next.
func (c *cursor) key(name string) bool {
	after := *c
	found := after.accept(name) && after.char('=')
	if found {
		*c = after
	}
	return found
}

func (c *cursor) take(size int) []byte {
	field := c.rest[:size]
	c.rest = c.rest[size:]
	return field
}

// token takes everything up to the next white space.
func (c *cursor) token() []byte {
	c.skipSpace()
	end := 0
	for end < len(c.rest) && c.rest[end] != ' ' && c.rest[end] != '\t' && (end == 0 || c.rest[end] != 0xc2) {
		end++
	}
	return c.take(end)
}

// until takes everything up to the first b, and b itself.
func (c *cursor) until(b byte) []byte { return c.cutAt(bytes.IndexByte(c.rest, b)) }

// untilLast is like until with the last b. It is for a name in quotes, which may
// hold quotes itself.
func (c *cursor) untilLast(b byte) []byte { return c.cutAt(bytes.LastIndexByte(c.rest, b)) }

func (c *cursor) cutAt(i int) []byte {
	if i < 0 {
		c.failed = true
		return nil
	}
	return c.take(i + 1)[:i]
}

// digits takes a number of up to 16 digits, which must not be followed by a letter.
func (c *cursor) digits(base uint8, limit uint64) (n uint64) {
	c.skipSpace()
	rest, size := c.rest, 0
	for ; size < len(rest) && digitValues[rest[size]] < base; size++ {
		n = n*uint64(base) + uint64(digitValues[rest[size]])
	}
	c.rest = rest[size:]
	c.require(0 < size && size <= 16 && n <= limit && (size == len(rest) || digitValues[rest[size]] == notInWord))
	return n
}

// hex takes a hexadecimal number, with or without 0x.
func (c *cursor) hex(limit uint64) uint64 {
	c.accept("0x")
	return c.digits(16, limit)
}

// number takes a number that is hexadecimal after 0x, and otherwise decimal.
func (c *cursor) number(bits int) uint64 {
	c.skipSpace()
	size := 0
	for size < len(c.rest) && digitValues[c.rest[size]] != notInWord {
		size++
	}
	n, err := cnumber.ParsePadded(string(c.take(size)), bits)
	c.require(err == nil)
	return n
}

// lid takes a unicast LID in hexadecimal.
func (c *cursor) lid() ibmad.LID { return ibmad.LID(c.hex(uint64(ibmad.MaxUnicastLID))) }

func (c *cursor) guid() ibmad.GUID { return ibmad.GUID(c.hex(math.MaxUint64)) }

// portNum takes a port's number in decimal, from 0 to 254.
func (c *cursor) portNum() ibmad.PortNum {
	return ibmad.PortNum(c.digits(10, uint64(ibmad.MaxPortNum)))
}

const notInWord = 0xff

// digitValues has each byte's value as a digit in base 36, or notInWord.
var digitValues = func() (values [256]uint8) {
	for b := range values {
		switch lower := b | 0x20; {
		case '0' <= b && b <= '9':
			values[b] = uint8(b - '0')
		case 'a' <= lower && lower <= 'z':
			values[b] = uint8(lower - 'a' + 10)
		default:
			values[b] = notInWord
		}
	}
	return values
}()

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
