package dump

import (
	"regexp"
	"strconv"
	"sync"

	"github.com/ibkit/ibkit/ibmad"
)

// lazyPattern compiles a pattern that ignores letter case when it is first
// used, so that programs which read no such file do not pay for it.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + pattern) })
}

const lowerDigits, upperDigits = "0123456789abcdef", "0123456789ABCDEF"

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

// appendPadded appends n in decimal, and spaces up to a width of at most 4.
func appendPadded(b []byte, n uint8, width int) []byte {
	end := len(b) + width
	switch {
	case n < 10:
		b = append(b, '0'+n, ' ', ' ', ' ')
	case n < 100:
		b = append(b, '0'+n/10, '0'+n%10, ' ', ' ')
	default:
		return append(b, '0'+n/100, '0'+n/10%10, '0'+n%10, ' ')
	}
	return b[:end]
}

// text builds lines several times as fast as package fmt.
type text []byte

func (b text) str(s string) text { return append(b, s...) }
func (b text) dec(n int) text    { return strconv.AppendInt(b, int64(n), 10) }
func (b text) hex(n uint64) text { return strconv.AppendUint(b, n, 16) }

// rightAligned appends n in decimal, after the spaces that make up the width.
func (b text) rightAligned(n, width int) text {
	var digits [20]byte
	return b.padded(string(strconv.AppendInt(digits[:0], int64(n), 10)), width)
}

// padded appends s after the spaces that make up the width.
func (b text) padded(s string, width int) text {
	for range width - len(s) {
		b = append(b, ' ')
	}
	return b.str(s)
}

func (b text) guid(guid ibmad.GUID) text {
	return appendHex(b.str("0x"), uint64(guid), 16, lowerDigits)
}
