package dump

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// linkLine reads `[1](guid) "id"[2](guid) w=2 # lid 8 lmc 0 "description" lid 1 4xNDR`.
func (p *recordParser) linkLine(c cursor) error {
	if !p.isLinkLine(c) {
		return errNotData
	}
	if p.current == nil || p.hasSettings {
		return fmt.Errorf("%w: a link must follow the heading of its node", errDamaged)
	}
	var l draftLink
	if err := c.end(&l.from, p.current); err != nil {
		return err
	}
	peer, err := p.id(&c)
	if err != nil {
		return err
	}
	l.to.node, l.to.num = peer.index, 1
	if c.sees('[') || !peer.named {
		if err := c.end(&l.to, peer); err != nil {
			return err
		}
	}
	if peer.named || !c.atComment() {
		l.link = p.options(&c)
	}
	if c.failed {
		return damaged("one link on a line, and a number after w=, s= or e=")
	}
	if err := p.linkComment(c, &l, peer); err != nil {
		return err
	}
	if !p.Terminated() && l.link == (smp.Link{}) && p.lastLink() != (smp.Link{}) {
		return damaged("a width and a speed")
	}
	return p.addLink(l)
}

// isLinkLine reports whether a line is a link. Prompts, time stamps and the
// numbers of a shell's jobs can start with a bracket too.
func (p *recordParser) isLinkLine(c cursor) bool {
	c.char('[')
	c.digits(10, 1<<20)
	c.require(c.char(']'))
	isJob := c.sees('+') || c.sees('-') || c.seesDigit() && len(bytes.Trim(c.rest, "0123456789 ")) == 0
	return !c.failed && !isJob && (p.current != nil || bytes.Contains(c.rest, []byte(`"`)))
}

// end takes a port: its number, and then any of `[ext 2]`, ibdiagnet's label and
// the port GUID. A label can look like a GUID, but it comes first, and the ports
// of a switch never have a GUID here.
func (c *cursor) end(end *draftEnd, n *draftNode) error {
	c.require(c.char('['))
	end.node, end.num = n.index, c.portNum()
	c.require(c.char(']'))
	if c.failed || end.num == 0 {
		return damaged("a port number from 1 to 254, in brackets")
	}
	var last cursor
	for !c.failed {
		switch {
		case c.char('('):
			last.rest = c.until(')')
		case c.char('['):
			c.until(']')
		case last.rest == nil || n.info.Type == smp.Switch || bytes.IndexByte(last.rest, '/') >= 0:
			return nil
		default:
			if guid := last.guid(); !last.failed && last.atEnd() {
				end.guid = guid
			} else if !n.named {
				return damaged("a port GUID in parentheses")
			}
			return nil
		}
	}
	return damaged("a closing bracket")
}

// linkMasks are a link's settings for ibsim, in the bits of PortInfo.
type linkMasks struct{ width, speed, extSpeed uint8 }

// read takes a setting with one of these names, if it comes next.
func (m *linkMasks) read(c *cursor, width, speed, extSpeed string) bool {
	switch {
	case c.key(width):
		m.width = uint8(c.number(5))
	case c.key(speed):
		m.speed = uint8(c.number(3))
	case c.key(extSpeed):
		m.extSpeed = uint8(c.number(4))
	default:
		return false
	}
	return true
}

func (m linkMasks) link() smp.Link {
	port := smp.Port{Node: &smp.Node{}, Info: smp.PortInfo{
		Capabilities: smp.CapExtendedSpeeds, LinkSpeedActive: m.speed, LinkSpeedExtActive: m.extSpeed,
	}}
	link := port.Link()
	for _, w := range [...]smp.Width{smp.Width1x, smp.Width2x, smp.Width4x, smp.Width8x, smp.Width12x} {
		if smp.Width(m.width)&w != 0 {
			link.Width = w
		}
	}
	return link
}

// bareComment matches the comment of ibnetdiscover without its #, which ibsim reads too.
var bareComment = lazyPattern(`^(lid\s+\d|".*"\s+lid\s)`)

// options takes what follows a link up to its comment, and returns the link that
// ibsim makes of it: w=, s= and e= count, and other words do not, even 4xDDR.
func (p *recordParser) options(c *cursor) smp.Link {
	masks := p.defaults
	for !c.atComment() && !bareComment().Match(c.rest) {
		if !masks.read(c, "w", "s", "e") {
			c.require(!bytes.ContainsAny(c.token(), `"[]`)) // or the next link has run into this line
		}
	}
	return masks.link()
}

func (p *recordParser) linkComment(c cursor, l *draftLink, peer *draftNode) error {
	c.char('#')
	if !c.sees('"') {
		own := c
		hasLID := own.accept("lid") && own.seesDigit()
		if !hasLID && !bytes.Contains(c.rest, []byte(`" lid `)) {
			return nil // somebody's remark
		}
		if err := p.commentFields(c, l, &l.from); err != nil {
			return err
		}
	}
	c.until('"')
	if c.failed {
		return nil
	}
	description := c.untilLast('"')
	if c.failed {
		return damaged("a closing quote after the description")
	}
	if !peer.described {
		if err := peer.describe(description); err != nil {
			return err
		}
	}
	return p.commentFields(c, l, &l.to)
}

// commentFields reads the fields before or after a description. The fields lid
// and lmc describe end. It passes over words that it does not know and, after
// the last of the usual fields, over numbers too.
func (p *recordParser) commentFields(c cursor, l *draftLink, end *draftEnd) (err error) {
	complete := false
	for err == nil && !c.atComment() && !c.sees('"') {
		switch {
		case !complete && (c.seesDigit() || c.sees('?')):
			l.link, err = p.latestLink.parse(c.token(), nil)
			complete = true
		case !complete && c.accept("lid"):
			end.lid = ibmad.LID(c.number(16))
		case c.accept("lmc"):
			end.lmc, complete = ibmad.LMC(c.number(3)), end == &l.from
			p.hasLMC = p.hasLMC || end.num != 0 // end.num is 0 in a switch's heading
		case c.key("v"):
			l.vlCap = smp.VLCount(c.number(4))
		case c.accept("port"):
			c.token()
		default:
			c.token()
		}
		if c.failed {
			return damaged("a lid from 0 to 65535, and an lmc from 0 to 7")
		}
	}
	return err
}

// toolLink is a width and a speed as the tools print them, with question marks
// for one that they do not know. It keeps its text, since most lines repeat it.
type toolLink struct {
	text []byte
	link smp.Link
}

// parse reads a link that is in one field, or in two.
func (t *toolLink) parse(first, second []byte) (smp.Link, error) {
	if rest, ok := bytes.CutPrefix(t.text, first); ok && t.text != nil && bytes.Equal(rest, second) {
		return t.link, nil
	}
	text := slices.Concat(first, second)
	known, noWidth := bytes.CutPrefix(text, []byte("??"))
	if noWidth {
		known = append([]byte("1x"), known...)
	}
	noSpeed := bytes.HasSuffix(known, []byte("?"))
	if noSpeed {
		known = slices.Concat(bytes.TrimRight(known, "?"), []byte("SDR"))
	}
	link, err := smp.ParseLink(string(known))
	if err != nil {
		return link, fmt.Errorf("%w: %.20q is not a link: want a width and a speed, as in 4xNDR", errDamaged, text)
	}
	if noWidth {
		link.Width = 0
	}
	if noSpeed {
		link.Speed = 0
	}
	*t = toolLink{text, link}
	return link, nil
}
