package dump

import (
	"bytes"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// portsParser reads the output of ibnetdiscover -p.
type portsParser struct {
	*draft

	// A name can contain nameSeparator. Such pairs of names are split only after all lines are read.
	unsplit     map[[2]*draftNode]string
	unsplitKeys [][2]*draftNode
}

const nameSeparator = "' - '"

// line reads `SW 4 5 0x… 4x QDR - CA 9 1 0x… ( 'name' - 'name' )`, or for an
// idle port `SW 4 6 0x… 4x QDR 'name'`.
func (p *portsParser) line(c cursor) error {
	start := c
	if start.shortType() == 0 || !start.seesDigit() || p.form != portsForm && indexFold(c.rest, "0x") < 0 {
		return errNotData
	}
	if err := p.setForm(portsForm); err != nil {
		return err
	}
	var l draftLink
	from, err := p.end(&c, &l.from)
	if err != nil {
		return err
	}
	if l.link, err = p.latestLink.parse(c.token(), c.token()); err != nil {
		return err
	}
	if c.char('-') {
		err = p.peer(c, &l, from)
	} else if name, ok := singleQuoted(c.rest); ok {
		err = from.describe(name)
	} else {
		err = damaged("a peer, or the node's name in single quotes")
	}
	if err != nil {
		return err
	}
	p.list(from)
	return p.addLink(l)
}

// shortType takes SW, CA or RT, or returns 0.
func (c *cursor) shortType() smp.NodeType {
	for t := smp.CA; t <= smp.Router; t++ {
		if c.accept(wordsFor(t).column) {
			return t
		}
	}
	return 0
}

func (p *portsParser) end(c *cursor, end *draftEnd) (*draftNode, error) {
	t := c.shortType()
	lid, num := c.digits(10, uint64(ibmad.PermissiveLID)), c.portNum()
	c.expect("0x")
	guid := c.guid()
	if c.failed || t == 0 || num == 0 || c.atEnd() {
		return nil, damaged("SW, CA or RT, a LID, a port number from 1 to 254 and a GUID")
	}
	n, err := p.nodeByGUID(t, guid)
	if err != nil {
		return nil, err
	}
	n.lid = ibmad.LID(lid)
	*end = draftEnd{guid: guid, node: n.index, lid: n.lid, num: num}
	return n, nil
}

func singleQuoted(field []byte) ([]byte, bool) {
	field, opened := bytes.CutPrefix(bytes.TrimSpace(field), []byte("'"))
	field, closed := bytes.CutSuffix(field, []byte("'"))
	return field, opened && closed
}

func (p *portsParser) peer(c cursor, l *draftLink, from *draftNode) error {
	to, err := p.end(&c, &l.to)
	if err != nil {
		return err
	}
	opened := c.char('(')
	names, closed := bytes.CutSuffix(bytes.TrimSpace(c.rest), []byte(")"))
	names, quoted := singleQuoted(names)
	first := bytes.Index(names, []byte(nameSeparator))
	switch {
	case !opened || !closed || !quoted || first < 0:
		return damaged("both names, as ( 'name' - 'name' )")
	case len(names) > 2*MaxNameLength+len(nameSeparator):
		return errLongName
	case bytes.Contains(names[first+1:], []byte(nameSeparator)):
		p.unsplit[[2]*draftNode{from, to}] = string(names)
		p.unsplitKeys = append(p.unsplitKeys, [2]*draftNode{from, to})
		return nil
	}
	if err := from.describe(names[:first]); err != nil {
		return err
	}
	return to.describe(names[first+len(nameSeparator):])
}

// settleNames splits each waiting pair of names where it agrees with what is
// known of either node, and with the line from the cable's other end.
func (p *portsParser) settleNames() {
	for _, guess := range [...]bool{false, true} {
		for _, pair := range p.unsplitKeys {
			if splits := p.splits(pair); len(splits) == 1 || guess && len(splits) > 0 {
				for i, n := range pair {
					n.description, n.described = splits[0][i], true
				}
			}
		}
	}
}

func (p *portsParser) splits(pair [2]*draftNode) (splits [][2]string) {
	names := p.unsplit[pair]
	reverse, listedTwice := p.unsplit[[2]*draftNode{pair[1], pair[0]}]
	fits := func(n *draftNode, name string) bool { return !n.described || n.description == name }
	for i := range len(names) {
		second, ok := strings.CutPrefix(names[i:], nameSeparator)
		first := names[:i]
		if ok && fits(pair[0], first) && fits(pair[1], second) &&
			(!listedTwice || reverse == second+nameSeparator+first) {
			splits = append(splits, [2]string{first, second})
		}
	}
	return splits
}
