package dump

import (
	"bytes"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// topoCursor takes fields from the start of a line. Any white space, or none,
// may come before a field: terminal logs lose their tabs.
type topoCursor struct{ rest []byte }

func (c *topoCursor) skipSpace() {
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

func (c *topoCursor) atEnd() bool {
	c.skipSpace()
	return len(c.rest) == 0
}

// sees reports whether the next field starts with b.
func (c *topoCursor) sees(b byte) bool { return !c.atEnd() && c.rest[0] == b }

// char takes b.
func (c *topoCursor) char(b byte) bool {
	if !c.sees(b) {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

// word takes w, in either case.
func (c *topoCursor) word(w string) bool {
	if c.skipSpace(); !hasPrefixFold(c.rest, w) {
		return false
	}
	c.rest = c.rest[len(w):]
	return true
}

// token takes everything up to the next white space.
func (c *topoCursor) token() []byte {
	c.skipSpace()
	end := 0
	for end < len(c.rest) && c.rest[end] != ' ' && c.rest[end] != '\t' && (end == 0 || c.rest[end] != 0xc2) {
		end++
	}
	token := c.rest[:end]
	c.rest = c.rest[end:]
	return token
}

// until takes everything up to b, and b itself.
func (c *topoCursor) until(b byte) ([]byte, bool) {
	end := bytes.IndexByte(c.rest, b)
	if end < 0 {
		return nil, false
	}
	field := c.rest[:end]
	c.rest = c.rest[end+1:]
	return field, true
}

// decimal takes a number up to limit.
func (c *topoCursor) decimal(limit int) (n int, ok bool) {
	c.skipSpace()
	i := 0
	for ; i < len(c.rest) && c.rest[i]-'0' <= 9 && n <= limit; i++ {
		n = n*10 + int(c.rest[i]-'0')
	}
	c.rest = c.rest[i:]
	return n, i > 0 && n <= limit
}

// hex takes up to 16 hexadecimal digits, with or without 0x.
func (c *topoCursor) hex() (n uint64, ok bool) {
	c.word("0x")
	rest, i := c.rest, 0
	for ; i < len(rest) && digitValues[rest[i]] < 16; i++ {
		n = n<<4 | uint64(digitValues[rest[i]])
	}
	c.rest = rest[i:]
	return n, 0 < i && i <= 16
}

// number takes a number up to limit: hexadecimal after 0x, and otherwise decimal.
func (c *topoCursor) number(limit int) (int, bool) {
	if c.word("0x") {
		n, ok := c.hex()
		return int(n), ok && n <= uint64(limit)
	}
	return c.decimal(limit)
}

func (c *topoCursor) portNum() (ibmad.PortNum, bool) {
	n, ok := c.decimal(int(ibmad.MaxPortNum))
	return ibmad.PortNum(n), ok && n != 0
}

// parseToolLink reads a width and a speed. The tools print question marks for
// one that they do not know.
func parseToolLink(width, speed []byte) (link smp.Link, err error) {
	unknown := func(field []byte) bool { return len(field) > 0 && len(bytes.Trim(field, "?")) == 0 }
	widthText, speedText := string(width), string(speed)
	if unknown(width) {
		widthText = "1x"
	}
	if unknown(speed) {
		speedText = "SDR"
	}
	if link, err = smp.ParseLink(widthText + speedText); err != nil {
		return link, fmt.Errorf("%w: %.20q is no link: want a width and a speed, as in 4xNDR", errDamaged, string(width)+string(speed))
	}
	if unknown(width) {
		link.Width = 0
	}
	if unknown(speed) {
		link.Speed = 0
	}
	return link, nil
}

// linkMemo remembers the last link that was parsed, since most lines repeat it.
type linkMemo struct {
	width, speed string
	link         smp.Link
}

func (m *linkMemo) parse(width, speed []byte) (smp.Link, error) {
	if m.width != "" && m.width == string(width) && m.speed == string(speed) {
		return m.link, nil
	}
	link, err := parseToolLink(width, speed)
	if err == nil {
		*m = linkMemo{string(width), string(speed), link}
	}
	return link, err
}
