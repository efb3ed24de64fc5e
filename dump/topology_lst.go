package dump

import (
	"bytes"
	"cmp"
	"fmt"
	"math"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// lstEnd is one of the two groups in braces on a line of a subnet.lst.
type lstEnd struct {
	info        smp.NodeInfo
	description []byte
	lid         ibmad.LID
}

// lstLine reads `{ SW Ports:24 … {description} LID:0002 PN:05 } { CA … } PHY=4x LOG=ACT SPD=25`.
func (d *draft) lstLine(c cursor) error {
	if start := c; !start.char('{') || d.form != lstForm && start.shortType() == 0 {
		return errNotData
	}
	if err := d.setForm(lstForm); err != nil {
		return err
	}
	var from, to lstEnd
	// A description can hold braces, but is too short to hold a whole lstHead.
	ok := c.lstHead(&from) &&
		c.lstTail(&from, func(after *cursor) bool { return after.lstHead(&to) }) &&
		c.lstTail(&to, func(after *cursor) bool { return !bytes.Contains(after.rest, []byte("}")) })
	if !ok {
		return damaged("two ports in braces, each with Ports, SystemGUID, NodeGUID, PortGUID, " +
			"VenID, DevID, Rev, a description, LID and PN")
	}
	var l draftLink
	if err := d.lstLink(c, &l); err != nil {
		return err
	}
	var err error
	if l.from, err = d.lstNode(&from); err != nil {
		return err
	}
	if l.to, err = d.lstNode(&to); err != nil {
		return err
	}
	return d.addLink(l)
}

// lstField takes a name and a hexadecimal number up to limit.
func (c *cursor) lstField(name string, limit uint64) uint64 {
	c.expect(name)
	return c.hex(limit)
}

// lstHead takes a group up to the brace that opens its description.
func (c *cursor) lstHead(end *lstEnd) bool {
	info := &end.info
	c.expect("{")
	info.Type = c.shortType()
	c.accept("-SM")
	info.NumPorts = ibmad.PortNum(c.lstField("Ports:", uint64(ibmad.MaxPortNum)))
	info.SystemGUID = ibmad.GUID(c.lstField("SystemGUID:", math.MaxUint64))
	info.NodeGUID = ibmad.GUID(c.lstField("NodeGUID:", math.MaxUint64))
	info.PortGUID = ibmad.GUID(c.lstField("PortGUID:", math.MaxUint64))
	info.VendorID = uint32(c.lstField("VenID:", 1<<24-1))
	device := c.lstField("DevID:", math.MaxUint32)
	info.DeviceID = uint16(cmp.Or(device>>16, device)) // OpenSM swaps it as 32 bits for one end.
	info.Revision = uint32(c.lstField("Rev:", math.MaxUint32))
	c.expect("{")
	return !c.failed && info.Type != 0
}

// lstTail takes the description and the rest of a group. The description ends at
// the first brace after which all parses, up to and including next.
func (c *cursor) lstTail(end *lstEnd, next func(*cursor) bool) bool {
	text := c.rest
	for i, b := range text[:min(len(text), MaxNameLength+1)] {
		if b != '}' {
			continue
		}
		*c = cursor{rest: text[i+1:]}
		end.description = text[:i]
		end.lid = ibmad.LID(c.lstField("LID:", uint64(ibmad.PermissiveLID)))
		end.info.LocalPort = ibmad.PortNum(c.lstField("PN:", uint64(ibmad.MaxPortNum)))
		c.expect("}")
		if !c.failed && end.info.LocalPort != 0 && next(c) {
			return true
		}
	}
	return false
}

// lstSpeeds has the speeds by the Gb/s of a lane. With no SPD= it is not known.
var lstSpeeds = map[string][]byte{
	"2.5": []byte("SDR"), "5": []byte("DDR"), "10": []byte("QDR"), "14": []byte("FDR"), "25": []byte("EDR"),
	"50": []byte("HDR"), "100": []byte("NDR"), "200": []byte("XDR"),
}

func (d *draft) lstLink(c cursor, l *draftLink) (err error) {
	c.expect("PHY=")
	width := c.token()
	c.expect("LOG=")
	states := [...]string{smp.StateDown: "DWN", smp.StateInit: "INI", smp.StateArmed: "ARM", smp.StateActive: "ACT"}
	for state, word := range states {
		if word != "" && c.accept(word) {
			l.state = smp.PortState(state)
			break
		}
	}
	if c.failed || l.state == 0 {
		return damaged("PHY= with a width, and LOG= with a state")
	}
	speed := []byte("???")
	if c.accept("SPD=") {
		speed = c.token()
		if name, ok := lstSpeeds[string(speed)]; ok {
			speed = name
		}
	} else if !c.atEnd() || !d.Terminated() && d.lastLink().Speed != 0 {
		return damaged("SPD= with a speed")
	}
	l.link, err = d.latestLink.parse(width, speed)
	return err
}

func (d *draft) lstNode(end *lstEnd) (draftEnd, error) {
	n, err := d.nodeByGUID(end.info.Type, end.info.NodeGUID)
	switch {
	case err != nil:
		return draftEnd{}, err
	case n.counted && n.info.NumPorts != end.info.NumPorts:
		return draftEnd{}, fmt.Errorf("%v has %d ports here, and %d on line %d",
			n.info.NodeGUID, end.info.NumPorts, n.info.NumPorts, n.line)
	case !n.counted || n.info.DeviceID == 0: // Old versions give it for one end only.
		n.info, n.counted, n.lid = end.info, true, end.lid
		d.list(n)
		err = n.describe(end.description)
	}
	return draftEnd{guid: end.info.PortGUID, node: n.index, lid: end.lid, num: end.info.LocalPort}, err
}
