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
	current     *draftNode
	settings    smp.NodeInfo // for the next heading
	hasSettings bool

	// nextGUID numbers the nodes that have a name but no GUID, as ibsim does. Unlike in ibsim, routers
	// do not start at 0, which is not a valid GUID.
	nextGUID [smp.Router + 1]ibmad.GUID
	defaults linkMasks
}

func newRecordParser(d *draft) recordParser {
	return recordParser{
		draft:    d,
		nextGUID: [...]ibmad.GUID{smp.CA: 0x100000, smp.Switch: 0x200000, smp.Router: 0x300000},
		defaults: linkMasks{width: uint8(smp.Width4x), speed: 1},
	}
}

// takeGUID returns the GUID that ibsim gives to the next node of a type.
func (p *recordParser) takeGUID(t smp.NodeType, ports ibmad.PortNum) ibmad.GUID {
	guid := p.nextGUID[t]
	p.nextGUID[t]++
	if t != smp.Switch {
		p.nextGUID[t] += ibmad.GUID(ports)
	}
	return guid
}

// finish deals with what only the end of the file shows.
func (p *recordParser) finish() {
	if p.hasSettings {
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

func (p *recordParser) line(c cursor) error {
	if c.sees('[') {
		return p.linkLine(c)
	}
	for _, known := range headingWords {
		if !c.accept(known.word) {
			continue
		}
		if c.key("guid") || c.key("guids") {
			return p.guidSetting(c, known.t)
		}
		return p.heading(c, known.t)
	}
	return p.setting(c)
}

// guidSetting reads what follows "caguid=": a GUID, and for a switch `(port GUID)`.
func (p *recordParser) guidSetting(c cursor, t smp.NodeType) error {
	guid, port := c.guid(), ibmad.GUID(0)
	if c.char('(') {
		port = c.guid()
		c.expect(")")
	}
	if c.failed || !c.atComment() {
		return damaged("a GUID of up to 16 hexadecimal digits")
	}
	p.settings.Type, p.settings.NodeGUID, p.settings.PortGUID = t, guid, port
	p.nextGUID[t], p.hasSettings = guid, true
	return nil
}

func (p *recordParser) setting(c cursor) error {
	switch {
	case c.key("vendid"):
		p.settings.VendorID, p.hasSettings = uint32(c.number(24)), true
	case c.key("devid"):
		p.settings.DeviceID, p.hasSettings = uint16(c.number(16)), true
	case c.key("sysimgguid"):
		p.settings.SystemGUID, p.hasSettings = c.guid(), true
	case p.defaults.read(&c, "width", "speed", "extspeed"):
	case c.key("module"), c.accept("@["), c.accept("include") && c.sees('"'):
		return errors.New("ibsim's include, module and @ are not supported: run ibnetdiscover in ibsim, and read its output")
	default:
		return errNotData
	}
	if c.failed || !c.atComment() {
		return damaged("a number that fits, after the equals sign")
	}
	return nil
}

// id takes a node's id in quotes: a letter and a GUID, or else any name.
func (p *recordParser) id(c *cursor) (*draftNode, error) {
	c.require(c.char('"'))
	name := c.until('"')
	if c.failed {
		return nil, damaged("a node's id in quotes")
	}
	if t, guid, ok := parseNodeID(name); ok {
		return p.nodeByGUID(t, guid)
	}
	return p.nodeByName(name)
}

// parseNodeID reads an id such as S-0002c90000000a00. One with few digits, such
// as H-1, is somebody's name for a node.
func parseNodeID(id []byte) (smp.NodeType, ibmad.GUID, bool) {
	for t := smp.CA; t <= smp.Router; t++ {
		if len(id) >= len("S-")+12 && id[0]|0x20 == wordsFor(t).id[0]|0x20 && id[1] == '-' {
			c := cursor{rest: id[2:]}
			guid := c.guid()
			return t, guid, !c.failed && c.atEnd()
		}
	}
	return 0, 0, false
}

// heading reads what follows "Switch": `36 "id" # "description" base port 0 lid 1 lmc 0`.
func (p *recordParser) heading(c cursor, t smp.NodeType) error {
	count := c.digits(10, 1<<20)
	if c.failed || !c.sees('"') {
		return errNotData
	}
	if count > uint64(ibmad.MaxPortNum) {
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
	info := p.settings
	if info.Type != t {
		info.NodeGUID, info.PortGUID = 0, 0
	}
	info.Type, info.NumPorts = t, ibmad.PortNum(count)
	// The GUID in the id takes precedence over the setting, in which ibdiagnet puts the system GUID.
	info.NodeGUID = cmp.Or(n.info.NodeGUID, info.NodeGUID, p.takeGUID(t, info.NumPorts))
	info.PortGUID = cmp.Or(info.PortGUID, info.NodeGUID)
	if n.named && info.SystemGUID == 0 {
		info.SystemGUID = info.NodeGUID
	}
	n.info, n.counted = info, true
	p.list(n)
	p.current, p.settings, p.hasSettings = n, smp.NodeInfo{}, false
	return p.headingComment(c, n)
}

var bareDescriptionEnd = lazyPattern(`(^|\s+)((enhanced|base) port|lid|lmc) \d`)

func (p *recordParser) headingComment(c cursor, n *draftNode) error {
	if !c.atComment() {
		return damaged("a comment after the node's id")
	}
	c.char('#')
	var description []byte
	quoted := c.char('"')
	if quoted {
		description = c.untilLast('"')
	} else if at := bareDescriptionEnd().FindIndex(c.rest); at != nil {
		description = c.take(at[0])
	} else {
		description = bytes.TrimSpace(c.take(len(c.rest)))
	}
	if c.failed {
		return damaged("a closing quote after the description")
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
	n.enhanced = c.accept("enhanced")
	err := p.commentFields(c, &own, &own.from)
	n.lid, n.lmc = own.from.lid, own.from.lmc
	return err
}
