package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// recordParser reads the form of ibnetdiscover, ibdiagnet and ibsim: for each
// node some settings, a heading, and a line for each cable.
type recordParser struct {
	*draft
	current *draftNode
	pending pendingNode

	// As in ibsim, for nodes with free names. Only its routers start at 0, which is no GUID.
	nextGUID [smp.Router + 1]ibmad.GUID
	defaults linkMasks
}

// pendingNode holds the settings for the next heading.
type pendingNode struct {
	info smp.NodeInfo
	any  bool
}

// linkMasks are a link's settings for ibsim, in the bits of PortInfo.
type linkMasks struct{ width, speed, extSpeed int }

func (m linkMasks) link() smp.Link {
	port := smp.Port{Node: &smp.Node{}, Info: smp.PortInfo{
		Capabilities: smp.CapExtendedSpeeds, LinkSpeedActive: uint8(m.speed), LinkSpeedExtActive: uint8(m.extSpeed),
	}}
	link := port.Link()
	for _, w := range [...]smp.Width{smp.Width1x, smp.Width2x, smp.Width4x, smp.Width8x, smp.Width12x} {
		if smp.Width(m.width)&w != 0 {
			link.Width = w
		}
	}
	return link
}

func (p *recordParser) init(d *draft) {
	p.draft = d
	p.nextGUID[smp.CA], p.nextGUID[smp.Switch], p.nextGUID[smp.Router] = 0x100000, 0x200000, 0x300000
	p.defaults = linkMasks{width: int(smp.Width4x), speed: 1}
}

// takeGUID returns the GUID that ibsim gives to the next node of a type.
func (p *recordParser) takeGUID(t smp.NodeType, ports ibmad.PortNum) ibmad.GUID {
	guid := p.nextGUID[t]
	if p.nextGUID[t]++; t != smp.Switch {
		p.nextGUID[t] += ibmad.GUID(ports)
	}
	return guid
}

// finish deals with what only the end of the file shows.
func (p *recordParser) finish() {
	if p.pending.any {
		p.cutShort("before a node's heading")
	}
	for _, n := range p.nodes {
		if n.named && n.line == 0 {
			n.info.NodeGUID = p.takeGUID(smp.CA, ibmad.MaxPortNum)
		}
	}
}

var headingWords = [...]struct {
	word string
	t    smp.NodeType
}{{"Ca", smp.CA}, {"Switch", smp.Switch}, {"Hca", smp.CA}, {"Rt", smp.Router}, {"Router", smp.Router}}

func (p *recordParser) line(c topoCursor) error {
	if c.sees('[') {
		return p.linkLine(c)
	}
	for _, known := range headingWords {
		if !c.word(known.word) {
			continue
		}
		if c.word("guid") {
			c.char('s')
			return p.guidSetting(c, known.t)
		}
		return p.heading(c, known.t)
	}
	return p.setting(c)
}

// guidSetting reads what follows "caguid": `=0x…`, and for a switch `(port GUID)`.
func (p *recordParser) guidSetting(c topoCursor, t smp.NodeType) error {
	if !c.char('=') {
		return errNotData
	}
	guid, ok := c.hex()
	var port uint64
	if ok && c.char('(') {
		port, ok = c.hex()
		ok = ok && c.char(')')
	}
	if !ok || !c.atEnd() && !c.sees('#') {
		return damaged("a GUID of up to 16 hexadecimal digits")
	}
	p.nextGUID[t] = ibmad.GUID(guid)
	p.pending.info.Type, p.pending.info.NodeGUID, p.pending.info.PortGUID = t, ibmad.GUID(guid), ibmad.GUID(port)
	p.pending.any = true
	return nil
}

func (p *recordParser) setting(c topoCursor) error {
	var n int
	var ok bool
	switch pending := &p.pending; {
	case c.key("vendid"):
		n, ok = c.number(1<<24 - 1)
		pending.info.VendorID, pending.any = uint32(n), true
	case c.key("devid"):
		n, ok = c.number(1<<16 - 1)
		pending.info.DeviceID, pending.any = uint16(n), true
	case c.key("sysimgguid"):
		var guid uint64
		guid, ok = c.hex()
		pending.info.SystemGUID, pending.any = ibmad.GUID(guid), true
	case c.key("width"):
		p.defaults.width, ok = c.number(31)
	case c.key("speed"):
		p.defaults.speed, ok = c.number(7)
	case c.key("extspeed"):
		p.defaults.extSpeed, ok = c.number(15)
	case c.key("module"), bytes.HasPrefix(c.rest, []byte("@[")), c.word("include") && c.sees('"'):
		return errors.New("ibsim's include, module and @ are not supported: run ibnetdiscover in ibsim, and read its output")
	default:
		return errNotData
	}
	if !ok || !c.atEnd() && !c.sees('#') {
		return damaged("a number that fits, after the equals sign")
	}
	return nil
}

// id takes a node's id in quotes: a letter and a GUID, or else any name.
func (p *recordParser) id(c *topoCursor) (*draftNode, error) {
	opened := c.char('"')
	name, closed := c.until('"')
	if !opened || !closed {
		return nil, damaged("a node's id in quotes")
	}
	if t, guid, ok := parseNodeID(name); ok {
		return p.nodeByGUID(t, guid)
	}
	return p.nodeByName(name)
}

// parseNodeID reads an id such as S-0002c90000000a00. One with few digits, such
// as H-1, is somebody's name for a node.
func parseNodeID(id []byte) (t smp.NodeType, guid ibmad.GUID, ok bool) {
	if len(id) < len("S-")+12 || id[1] != '-' {
		return 0, 0, false
	}
	switch id[0] | 0x20 {
	case 's':
		t = smp.Switch
	case 'h':
		t = smp.CA
	case 'r':
		t = smp.Router
	}
	digits := topoCursor{id[2:]}
	n, ok := digits.hex()
	return t, ibmad.GUID(n), ok && t != 0 && digits.atEnd()
}

// heading reads what follows "Switch": `36 "id" # "description" base port 0 lid 1 lmc 0`.
func (p *recordParser) heading(c topoCursor, t smp.NodeType) error {
	count, ok := c.decimal(1 << 20)
	if !ok || !c.sees('"') {
		return errNotData
	}
	if count > int(ibmad.MaxPortNum) {
		return fmt.Errorf("a node has at most %d ports, not %d", ibmad.MaxPortNum, count)
	}
	if err := p.setForm(recordForm); err != nil {
		return err
	}
	n, err := p.id(&c)
	switch {
	case err != nil:
		return err
	case n.line != 0:
		return fmt.Errorf("line %d has a record for this node already: keep one topology in a file", n.line)
	case !n.named && n.info.Type != t:
		return fmt.Errorf("the heading is that of a %v, and its id that of a %v", t, n.info.Type)
	}
	info := p.pending.info
	next := p.takeGUID(t, ibmad.PortNum(count))
	if info.Type != t {
		info.NodeGUID, info.PortGUID = 0, 0
	}
	// The id counts for more than the setting, where ibdiagnet puts the system's GUID.
	info.NodeGUID = cmp.Or(n.info.NodeGUID, info.NodeGUID, next)
	info.PortGUID = cmp.Or(info.PortGUID, info.NodeGUID)
	if n.named && info.SystemGUID == 0 {
		info.SystemGUID = info.NodeGUID
	}
	info.Type, info.NumPorts = t, ibmad.PortNum(count)
	n.info, n.counted = info, true
	p.list(n)
	p.current, p.pending = n, pendingNode{}
	return p.headingComment(c, n)
}

var bareDescriptionEnd = lazyPattern(`(^|\s+)((enhanced|base) port|lid|lmc) \d`)

func (p *recordParser) headingComment(c topoCursor, n *draftNode) error {
	if c.atEnd() {
		return nil
	}
	if !c.char('#') {
		return damaged("a comment after the node's id")
	}
	var description []byte
	quoted := c.char('"')
	if quoted {
		var ok bool
		if description, ok = c.description(); !ok {
			return damaged("a closing quote after the description")
		}
	} else {
		description, c.rest = bytes.TrimSpace(c.rest), nil
		if at := bareDescriptionEnd().FindIndex(description); at != nil {
			description, c.rest = description[:at[0]], description[at[0]:]
		}
	}
	if quoted || len(description) > 0 {
		if err := n.describe(description); err != nil {
			return err
		}
	}
	if n.info.Type != smp.Switch {
		return nil
	}
	var own draftLink
	n.enhanced = c.word("enhanced")
	err := p.commentFields(c, &own, &own.from)
	n.lid, n.lmc = own.from.lid, own.from.lmc
	return err
}

// description takes the text up to the last quote, since it may hold quotes itself.
func (c *topoCursor) description() ([]byte, bool) {
	end := bytes.LastIndexByte(c.rest, '"')
	if end < 0 {
		return nil, false
	}
	description := c.rest[:end]
	c.rest = c.rest[end+1:]
	return description, true
}

// linkLine reads `[1](guid) "id"[2](guid) w=2 # lid 8 lmc 0 "description" lid 1 4xNDR`.
func (p *recordParser) linkLine(c topoCursor) error {
	// Prompts, time stamps and a shell's job numbers start with a bracket too.
	number := c
	number.char('[')
	_, numbered := number.decimal(1 << 20)
	if !numbered || !number.char(']') || number.sees('+') || number.sees('-') || number.isProcessID() ||
		p.current == nil && !bytes.Contains(number.rest, []byte(`"`)) {
		return errNotData
	}
	if p.current == nil || p.pending.any {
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
	if l.to.node, l.to.num = peer.index, 1; c.sees('[') || !peer.named {
		if err := c.end(&l.to, peer); err != nil {
			return err
		}
	}
	if peer.named || !c.sees('#') && !c.atEnd() {
		if l.link, err = p.options(&c); err != nil {
			return err
		}
	}
	if !c.atEnd() {
		c.char('#')
		if err := p.linkComment(c, &l, peer); err != nil {
			return err
		}
	}
	if !p.Terminated() && l.link == (smp.Link{}) && p.lastLink().link != (smp.Link{}) {
		return damaged("a width and a speed")
	}
	return p.addLink(l)
}

// isProcessID reports whether nothing but a number is left.
func (c *topoCursor) isProcessID() bool {
	return !c.atEnd() && c.rest[0]-'0' <= 9 && len(bytes.Trim(c.rest, "0123456789 ")) == 0
}

// end takes a port: its number, and then any of `[ext 2]`, ibdiagnet's label and
// the port GUID. A label can look like a GUID, but it comes first, and the ports
// of a switch never have a GUID here.
func (c *topoCursor) end(end *draftEnd, n *draftNode) error {
	opened := c.char('[')
	num, ok := c.portNum()
	if !opened || !ok || !c.char(']') {
		return damaged("a port number from 1 to 254, in brackets")
	}
	end.node, end.num = n.index, num
	var last []byte
	for ok {
		switch {
		case c.char('('):
			last, ok = c.until(')')
		case c.char('['):
			_, ok = c.until(']')
		case last == nil || n.info.Type == smp.Switch:
			return nil
		default:
			digits := topoCursor{last}
			if guid, ok := digits.hex(); ok && digits.atEnd() {
				end.guid = ibmad.GUID(guid)
			} else if !n.named && !bytes.Contains(last, []byte("/")) {
				return damaged("a port GUID in parentheses")
			}
			return nil
		}
	}
	return damaged("a closing bracket")
}

// options takes what follows a link up to its comment, and returns the link that
// ibsim makes of it: w=, s= and e= count, and other words do not, even 4xDDR.
// For ibsim, the comment of ibnetdiscover needs no #.
func (p *recordParser) options(c *topoCursor) (smp.Link, error) {
	masks := p.defaults
	for !c.atEnd() && !c.sees('#') && !bareComment().Match(c.rest) {
		var ok bool
		switch {
		case c.key("w"):
			masks.width, ok = c.number(31)
		case c.key("s"):
			masks.speed, ok = c.number(7)
		case c.key("e"):
			masks.extSpeed, ok = c.number(15)
		default:
			ok = !bytes.ContainsAny(c.token(), `"[]`) // the next link, run into this line
		}
		if !ok {
			return smp.Link{}, damaged("one link on a line, and a number after w=, s= or e=")
		}
	}
	return masks.link(), nil
}

var bareComment = lazyPattern(`^(lid\s+\d|".*"\s+lid\s)`)

// key takes a name and an equals sign, or nothing.
func (c *topoCursor) key(name string) bool {
	after := *c
	if !after.word(name) || !after.char('=') {
		return false
	}
	*c = after
	return true
}

func (p *recordParser) linkComment(c topoCursor, l *draftLink, peer *draftNode) error {
	if own := c; !own.sees('"') {
		hasLID := own.word("lid") && !own.atEnd() && own.rest[0]-'0' <= 9
		if !hasLID && !bytes.Contains(c.rest, []byte(`" lid `)) {
			return nil // somebody's remark
		}
		if err := p.commentFields(c, l, &l.from); err != nil {
			return err
		}
	}
	if _, ok := c.until('"'); !ok {
		return nil
	}
	description, ok := c.description()
	if !ok {
		return damaged("a closing quote after the description")
	}
	if !peer.described {
		if err := peer.describe(description); err != nil {
			return err
		}
	}
	return p.commentFields(c, l, &l.to)
}

// commentFields reads the fields before or after a description, of which lid and
// lmc are about end. It passes over words that it does not know, and after the
// last of the usual fields over numbers too.
func (p *recordParser) commentFields(c topoCursor, l *draftLink, end *draftEnd) error {
	complete := false
	for !c.atEnd() && c.rest[0] != '"' && c.rest[0] != '#' {
		n, ok := 0, true
		switch first := c.rest[0]; {
		case !complete && (first-'0' <= 9 || first == '?'):
			complete = true
			token := c.token()
			split := bytes.IndexAny(token, "xX") + 1
			if split == 0 {
				split = min(len("??"), len(token))
			}
			var err error
			if l.link, err = p.memo.parse(token[:split], token[split:]); err != nil {
				return err
			}
		case !complete && c.word("lid"):
			n, ok = c.number(int(ibmad.PermissiveLID))
			end.lid = ibmad.LID(n)
		case c.word("lmc"):
			n, ok = c.number(int(ibmad.MaxLMC))
			end.lmc, complete = ibmad.LMC(n), end == &l.from
		case c.word("v="):
			n, ok = c.number(15)
			l.vlCap = smp.VLCount(n)
		case c.word("port"):
			c.token()
		default:
			c.token()
		}
		if !ok || len(c.rest) > 0 && (c.rest[0]|0x20)-'a' < 26 {
			return damaged("a lid from 0 to 65535, and an lmc from 0 to 7")
		}
	}
	return nil
}
