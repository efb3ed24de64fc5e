package dump

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// entry parses a line that starts with a LID.
func (r *lftReader) entry(line []byte) error {
	if r.table == nil {
		return r.s.Errorf("entry outside any table: the header before it is missing or damaged")
	}
	c := cursor{rest: line}
	lid, port, portEnd := c.lid(), smp.NoRoute, 0
	if r.format == lftFDBS {
		c.expect(":")
	}
	if !c.accept("UNREACHABLE") {
		port = ibmad.PortNum(c.digits(10, 255))
		portEnd = len(line) - len(c.rest)
	}
	var dest lftComment
	if r.format != lftFDBS {
		dest = parseLFTComment(&c)
	} else if portEnd > 0 {
		skipFDBSHops(&c)
	}
	if c.failed || !c.atEnd() {
		return r.damaged(line)
	}
	if lid > r.top() {
		if r.format != lftFDBS {
			return r.table.errorAt(r.s.Line(), "LID %d is above the top LID of the table's header, %d", lid, r.top())
		}
		if err := r.grow(lid); err != nil {
			return err
		}
	}
	if old := r.table.Ports[lid]; old != smp.NoRoute {
		r.replace(lid, old)
	}
	if r.format != lftFDBS {
		if err := r.setDestination(lid, dest); err != nil {
			return err
		}
	}
	r.cacheEntry(lid, portEnd)
	r.table.Ports[lid] = port
	r.notePort(lid, port, r.s.Line())
	r.last, r.highest = lid, max(r.highest, lid)
	r.entries++
	r.takeCachedEntries()
	return nil
}

func (r *lftReader) damaged(line []byte) error {
	want := "a unicast LID in hexadecimal, a port from 0 to 255, and any port GUID and name in full"
	if r.format == lftFDBS {
		want = "LID : port : hops : optimal"
	}
	return r.table.errorAt(r.s.Line(), "damaged entry %s: want %s", excerpt(line), want)
}

// lftComment is what follows the port in an entry.
type lftComment struct {
	guid     ibmad.GUID // zero if there is none
	nodeType smp.NodeType
	name     []byte
}

// parseLFTComment reads "# Switch portguid 0x…: 'name'", the same in ": (…)",
// ": (path #2 out of 4: portguid 0x…)", any other remark, or nothing.
func parseLFTComment(c *cursor) (dest lftComment) {
	if c.atEnd() {
		return dest
	}
	if !c.accept("#") {
		c.expect(":")
		if c.accept("(") {
			var closed bool
			c.rest, closed = bytes.CutSuffix(c.rest, []byte(")"))
			c.require(closed)
		}
	}
	c.skipSpace()
	dest.nodeType = nodeTypeIn(c.rest)
	at := indexFold(c.rest, "portguid")
	if at < 0 {
		// A number after a node type is a damaged GUID, and not a remark.
		c.require(dest.nodeType == 0 || indexFold(c.rest, "0x") < 0)
		c.rest = nil
		return dest
	}
	c.rest = c.rest[at+len("portguid"):]
	c.expect("0x")
	dest.guid = c.guid()
	if c.accept(":") && c.accept("'") {
		dest.name = c.untilLast('\'')
		// No description is this long, unless the line has run into the next.
		c.require(len(dest.name) <= 64 || !bytes.Contains(dest.name, []byte(" portguid 0x")))
	}
	if c.accept("#") {
		c.rest = nil
	}
	return dest
}

// skipFDBSHops passes over the columns of opensm.fdbs that follow the port.
func skipFDBSHops(c *cursor) {
	c.expect(":")
	if c.accept("HOPS") {
		c.expect("UNKNOWN")
		return
	}
	c.digits(10, 255)
	c.expect(":")
	if !c.accept("yes") {
		c.expect("No")
		c.rest = c.rest[bytes.IndexByte(c.rest, '!')+1:]
	}
}

func (r *lftReader) replace(lid ibmad.LID, port ibmad.PortNum) {
	r.firstRepeat = cmp.Or(r.firstRepeat, r.s.Line())
	r.table.Replaced = append(r.table.Replaced, LFTEntry{lid, port, itemAt(r.destinations, int(lid))})
}

// setDestination records what a LID stands for. If earlier tables said something
// else, they keep their list and this table gets a copy.
func (r *lftReader) setDestination(lid ibmad.LID, dest lftComment) error {
	old := r.destinations[lid]
	var port *EndPort
	switch {
	case dest.guid == 0:
	case old != nil && old.GUID == dest.guid &&
		(dest.name == nil || old.Type == dest.nodeType && old.Name == string(dest.name)):
		port = old
	case dest.name == nil && lid > 0 && r.destinations[lid-1] != nil && r.destinations[lid-1].GUID == dest.guid:
		port = r.destinations[lid-1] // a further LID of a port with LMC
	default:
		port = &EndPort{GUID: dest.guid, Type: dest.nodeType, Name: words.Printable(string(dest.name))}
	}
	if port == old || port != nil && old != nil && *port == *old {
		return nil
	}
	if r.cache[lid].text != nil && !r.ownsDestList {
		if err := r.countMemory(len(r.destinations) * pointerSize); err != nil {
			return err
		}
		r.destinations, r.ownsDestList = slices.Clone(r.destinations), true
	}
	r.destinations[lid] = port
	return nil
}

func (r *lftReader) notePort(lid ibmad.LID, port ibmad.PortNum, line int) {
	if port > r.highestPort && port != smp.NoRoute {
		r.highestPort = port
		r.table.peaks = append(r.table.peaks, lftPeak{lid, port, line})
	}
}
