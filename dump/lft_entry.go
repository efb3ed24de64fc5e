package dump

import (
	"bytes"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// knownEntry is the line that was last parsed for a LID. The next switch's line
// is nearly always the same but for the port, and is faster compared than parsed.
type knownEntry struct {
	text   []byte
	portAt uint8     // where the port's three digits are; 0 if it has no such three
	hopsAt uint8     // where the two digits of the hops are in opensm.fdbs, or 0
	next   ibmad.LID // of the entry that followed
}

// entry parses a line that starts with a LID.
func (r *lftReader) entry(line []byte) error {
	if r.table == nil {
		return r.s.Errorf("entry outside any table: the header before it is missing or damaged")
	}
	c := columns{rest: line}
	lid, port, portEnd := c.lid(), smp.NoRoute, 0
	if r.format == lftFDBS {
		c.expect(":")
	}
	if !c.accept("UNREACHABLE") {
		port = ibmad.PortNum(c.number(10, 255))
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
	r.remember(lid, portEnd)
	r.table.Ports[lid] = port
	r.notePort(lid, port, r.s.Line())
	r.last, r.highest = lid, max(r.highest, lid)
	r.entries++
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
func parseLFTComment(c *columns) (dest lftComment) {
	if c.atEnd() {
		return dest
	}
	if !c.accept("#") {
		c.expect(":")
		if c.accept("(") {
			var closed bool
			c.rest, closed = bytes.CutSuffix(c.rest, []byte(")"))
			c.failed = c.failed || !closed
		}
	}
	c.skipBlanks()
	dest.nodeType = nodeTypeIn(c.rest)
	at := indexFold(c.rest, "portguid")
	if at < 0 {
		// A number after a node type is what is left of a GUID, and no remark.
		c.failed = c.failed || dest.nodeType != 0 && indexFold(c.rest, "0x") >= 0
		c.rest = nil
		return dest
	}
	c.rest = c.rest[at+len("portguid"):]
	dest.guid = c.guid()
	if c.accept(":") && c.accept("'") {
		end := bytes.LastIndexByte(c.rest, '\'')
		dest.name = c.rest[:max(end, 0)]
		// No description is this long: the line has run into the next.
		joined := end > 64 && bytes.Contains(dest.name, []byte(" portguid 0x"))
		c.failed = c.failed || end < 0 || joined
		c.rest = c.rest[end+1:]
	}
	if c.accept("#") {
		c.rest = nil
	}
	return dest
}

// skipFDBSHops passes over the columns of opensm.fdbs that follow the port.
func skipFDBSHops(c *columns) {
	c.expect(":")
	if c.accept("HOPS") {
		c.expect("UNKNOWN")
		return
	}
	c.number(10, 255)
	c.expect(":")
	if !c.accept("yes") {
		c.expect("No")
		c.rest = c.rest[bytes.IndexByte(c.rest, '!')+1:]
	}
}

func (r *lftReader) replace(lid ibmad.LID, port ibmad.PortNum) {
	if r.firstRepeat == 0 {
		r.firstRepeat = r.s.Line()
	}
	entry := LFTEntry{LID: lid, Port: port}
	if r.format != lftFDBS {
		entry.Destination = r.destinations[lid]
	}
	r.table.Replaced = append(r.table.Replaced, entry)
}

// setDestination records what a LID stands for. If earlier tables said something
// else, they keep their list and this table gets a copy.
func (r *lftReader) setDestination(lid ibmad.LID, dest lftComment) error {
	old := r.destinations[lid]
	var port *EndPort
	switch {
	case dest.guid == 0:
	case old != nil && old.GUID == dest.guid && (dest.name == nil || old.Type == dest.nodeType && old.Name == string(dest.name)):
		port = old
	case dest.name == nil && lid > 0 && r.destinations[lid-1] != nil && r.destinations[lid-1].GUID == dest.guid:
		port = r.destinations[lid-1] // a further LID of a port with LMC
	default:
		port = &EndPort{GUID: dest.guid, Type: dest.nodeType, Name: words.Printable(string(dest.name))}
	}
	if port == old || port != nil && old != nil && *port == *old {
		return nil
	}
	if r.known[lid].text != nil && !r.ownsDestList {
		if err := r.spend(len(r.destinations) * pointerSize); err != nil {
			return err
		}
		r.destinations, r.ownsDestList = slices.Clone(r.destinations), true
	}
	r.destinations[lid] = port
	return nil
}

// remember keeps the current line for [lftReader.skipKnownEntries]. Its port
// ends portEnd bytes after its indentation, unless it has none.
func (r *lftReader) remember(lid ibmad.LID, portEnd int) {
	line := r.s.Bytes()
	known := &r.known[lid]
	known.text, known.portAt, known.hopsAt = append(known.text[:0], line...), 0, 0
	if at := portEnd - 3; at > 0 && at <= 255 && line[0] == '0' && digitValues[line[at-1]] == columnEnd {
		known.portAt = uint8(at)
		const gap = "  : "
		if at := portEnd + len(gap); r.format == lftFDBS && at <= 255 && bytes.HasPrefix(line[portEnd:], []byte(gap)) &&
			twoDigits(line[at:]) && digitValues[line[at+2]] == columnEnd {
			known.hopsAt = uint8(at)
		}
	}
	r.known[r.last].next = lid
}

func (r *lftReader) notePort(lid ibmad.LID, port ibmad.PortNum, line int) {
	if port > r.highestPort && port != smp.NoRoute {
		r.highestPort = port
		r.table.peaks = append(r.table.peaks, lftPeak{lid, port, line})
	}
}

// skipKnownEntries takes the lines ahead for as long as each is one that entry
// has parsed before, with any port. It judges nothing: whatever differs is left
// to entry.
func (r *lftReader) skipKnownEntries() {
	if r.table == nil || r.entries == 0 || r.last != r.highest {
		return
	}
	ahead, ports, last, count := r.s.Ahead(), r.table.Ports, r.last, 0
	for {
		lid := r.known[last].next
		if lid <= last || int(lid) >= len(ports) {
			break
		}
		port, size := r.known[lid].match(ahead)
		if size == 0 {
			break
		}
		count++
		ports[lid], last, ahead = port, lid, ahead[size:]
		r.notePort(lid, port, r.s.Line()+count)
	}
	r.s.Skip(len(r.s.Ahead())-len(ahead), count)
	r.last, r.highest = last, last
	r.entries += count
}

// match returns the port and the size of the first line of ahead, or a size of
// 0 if that is not the known line.
func (k *knownEntry) match(ahead []byte) (ibmad.PortNum, int) {
	text, at := k.text, int(k.portAt)
	size := len(text) + 1
	if at == 0 || len(ahead) <= size {
		return 0, 0
	}
	if ahead[size-1] == '\r' {
		size++
	}
	if at := int(k.hopsAt); at != 0 && twoDigits(ahead[at:]) { // any number of hops will do
		text[at], text[at+1] = ahead[at], ahead[at+1]
	}
	hundreds, tens, ones := uint(ahead[at]-'0'), uint(ahead[at+1]-'0'), uint(ahead[at+2]-'0')
	port := hundreds*100 + tens*10 + ones
	if ahead[size-1] != '\n' || tens > 9 || ones > 9 || port > 255 ||
		string(ahead[:at]) != string(text[:at]) || string(ahead[at+3:len(text)]) != string(text[at+3:]) {
		return 0, 0
	}
	return ibmad.PortNum(port), size
}

// twoDigits reports whether text starts with two decimal digits, and goes on.
func twoDigits(text []byte) bool { return len(text) > 2 && text[0]-'0' <= 9 && text[1]-'0' <= 9 }
