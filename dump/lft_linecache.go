package dump

import (
	"bytes"

	"github.com/ibkit/ibkit/ibmad"
)

// Every table of a dump has the same lines in the same order, except for the port
// and, in opensm.fdbs, the hops:
//
//	0x0004 019 # Channel Adapter portguid 0x0002c90000000011: 'oak mlx5_0'
//	       ^^^
//
// Comparing such a line is several times as fast as parsing it. So the reader keeps
// the line that it last parsed for each LID, and which LID came next. In the tables
// that follow, it compares the text ahead with those lines and reads only the port.
// The first line that differs goes to the parser, so the cache never decides that
// something is an error.

// cachedEntry is the line that was last parsed for a LID.
type cachedEntry struct {
	text   []byte
	portAt uint8     // where the port's three digits are; 0 if it has no such three
	hopsAt uint8     // where the two digits of the hops are in opensm.fdbs, or 0
	next   ibmad.LID // of the entry that followed
}

// cacheEntry keeps the current line. Its port ends at portEnd, not counting any
// indentation; portEnd is 0 if it has no port.
func (r *lftReader) cacheEntry(lid ibmad.LID, portEnd int) {
	const beforeHops = "  : "
	line, entry := r.s.Bytes(), &r.cache[lid]
	entry.text, entry.portAt, entry.hopsAt = append(entry.text[:0], line...), 0, 0
	r.cache[r.last].next = lid

	portAt, hopsAt := portEnd-3, portEnd+len(beforeHops)
	if portAt <= 0 || hopsAt > 255 || line[0] != '0' || line[portAt-1] != ' ' && line[portAt-1] != '\t' {
		return
	}
	entry.portAt = uint8(portAt)
	if r.format == lftFDBS && bytes.HasPrefix(line[portEnd:], []byte(beforeHops)) &&
		twoDigits(line[hopsAt:]) && line[hopsAt+2] == ' ' {
		entry.hopsAt = uint8(hopsAt)
	}
}

// takeCachedEntries takes the lines ahead for as long as each is in the cache.
func (r *lftReader) takeCachedEntries() {
	if r.last != r.highest {
		return
	}
	ahead, ports, last, count := r.s.Ahead(), r.table.Ports, r.last, 0
	for {
		lid := r.cache[last].next
		if lid <= last || int(lid) >= len(ports) {
			break
		}
		port, size := r.cache[lid].match(ahead)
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
// 0 if that is not the cached line.
func (e *cachedEntry) match(ahead []byte) (ibmad.PortNum, int) {
	text, at := e.text, int(e.portAt)
	size := len(text) + 1
	if at == 0 || len(ahead) <= size {
		return 0, 0
	}
	if ahead[size-1] == '\r' {
		size++
	}
	if at := int(e.hopsAt); at != 0 && twoDigits(ahead[at:]) { // any number of hops will do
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
