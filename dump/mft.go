package dump

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
)

// MFT is the multicast forwarding table of one switch.
type MFT struct {
	Switch  ibmad.GUID // the node's GUID
	Entries []MFTEntry // by rising MLID

	File string // where the table was read
	Line int    // the line of its header
}

// MFTEntry has the ports to which a switch copies the packets for a multicast LID.
type MFTEntry struct {
	MLID  ibmad.LID
	Ports []ibmad.PortNum // in rising order
}

// MaxMFTEntries is the most entries that [ReadMFTs] takes, in all tables together.
const MaxMFTEntries = 1 << 23

// WriteMFTs writes tables as OpenSM writes opensm.mcfdbs, which ibdmchk reads. Like
// OpenSM, it leaves out the switches that have no entry.
func WriteMFTs(w io.Writer, tables []*MFT) error {
	if slices.Contains(tables, nil) {
		return errNilTable
	}
	out := bufio.NewWriterSize(w, writeSize)
	var line []byte
	for _, t := range tables {
		if len(t.Entries) > 0 {
			fmt.Fprintf(out, "\nSwitch %v\nLID    : Out Port(s)\n", t.Switch)
		}
		for _, e := range t.Entries {
			line = append(appendHex(append(line[:0], "0x"...), uint64(e.MLID), 4, upperDigits), " :"...)
			for _, port := range e.Ports {
				line = append(appendHex(append(line, " 0x"...), uint64(port), 3, upperDigits), ' ')
			}
			if _, err := out.Write(append(line, '\n')); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

// ReadMFTs reads opensm.mcfdbs, or what dump_fts -M and ibroute -M print. An empty
// file has no tables: OpenSM writes that while no group has two members.
//
// A file that is seen to be cut short is an error that matches [ErrTruncated].
// opensm.mcfdbs has no trailer, so a cut between two of its lines cannot be seen.
func ReadMFTs(r io.Reader) ([]*MFT, error) {
	m := mftReader{s: lines.NewScanner(r, lines.MFTs), seen: map[ibmad.GUID]int{}}
	if err := eachLine(m.s, m.line, "Switch 0x", "Multicast mlids"); err != nil {
		return nil, err
	}
	if len(m.tables) == 0 && m.hasText {
		return nil, m.s.Missing(lines.MFTs)
	}
	if err := m.closeTable(); err != nil {
		return nil, err
	}
	return m.tables, nil
}

type mftReader struct {
	s       *lines.Scanner
	tables  []*MFT
	seen    map[ibmad.GUID]int // the line of each switch's header
	entries int
	hasText bool // some line is not blank

	open    *MFT // the table at hand, or nil
	columns bool // it is ibroute's, with a column for each port and a trailer
	ports   []ibmad.PortNum
}

func (m *mftReader) line(line []byte) error {
	m.hasText = m.hasText || len(line) > 0
	c := cursor{rest: line}
	switch {
	case hasPrefixFold(line, "0x"):
		return m.entry(&c, line)
	case c.accept("Switch") && c.sees('0'):
		guid := c.guid()
		c.require(c.atEnd() && m.s.Terminated())
		return m.openTable(guid, false, c.failed)
	case hasPrefixFold(line, "Multicast"):
		at := indexFold(line, "guid")
		if at < 0 && !bytes.Contains(line, []byte("[0x")) {
			return nil // a title
		}
		c.rest = line[min(at+len("guid"), len(line)):]
		guid := c.guid()
		return m.openTable(guid, true, c.failed || at < 0)
	case c.accept("LID") && c.char(':') && (m.open == nil || len(m.open.Entries) > 0):
		return m.s.Errorf(`the line above this one should be "Switch" and a GUID`)
	case c.accept("MLid") && c.accept("Port"):
		return m.s.Errorf("port masks are not read: run the tool without -n")
	case indexFold(line, "(MFT) failed") >= 0:
		return m.s.Errorf("the tool could not read a table: %s", excerpt(line))
	case c.seesDigit() && indexFold(line, "mlids dumped") >= 0 && m.open != nil:
		if count := c.digits(10, MaxMFTEntries); indexFold(line, "valid") >= 0 && int(count) != len(m.open.Entries) {
			return m.s.Errorf("%w: %d of the switch's %d entries are there", ErrTruncated, len(m.open.Entries), count)
		}
		m.columns = false
		return m.closeTable()
	}
	return nil
}

func (m *mftReader) openTable(guid ibmad.GUID, columns, damaged bool) error {
	if damaged {
		return m.s.Errorf("damaged header: %s", excerpt(m.s.Bytes()))
	}
	if err := m.closeTable(); err != nil {
		return err
	}
	if line, again := m.seen[guid]; again {
		return m.s.Errorf("switch %v has a table at line %d too", guid, line)
	}
	if len(m.tables) == int(ibmad.MaxUnicastLID) {
		return m.s.Errorf("the file has more tables than a subnet has LIDs")
	}
	m.open, m.columns = &MFT{Switch: guid, File: m.s.Name(), Line: m.s.Line()}, columns
	m.tables, m.seen[guid] = append(m.tables, m.open), m.s.Line()
	return nil
}

func (m *mftReader) closeTable() error {
	t := m.open
	switch {
	case t == nil:
		return nil
	case m.columns:
		return m.s.ErrorAt(t.Line, `%w: the table of switch %v has no line "mlids dumped"`, ErrTruncated, t.Switch)
	}
	m.open = nil
	slices.SortFunc(t.Entries, func(a, b MFTEntry) int { return cmp.Compare(a.MLID, b.MLID) })
	for i := 1; i < len(t.Entries); i++ {
		if t.Entries[i].MLID == t.Entries[i-1].MLID {
			return m.s.ErrorAt(t.Line, "switch %v has two entries for MLID %v", t.Switch, t.Entries[i].MLID)
		}
	}
	return nil
}

func (m *mftReader) entry(c *cursor, line []byte) error {
	if m.open == nil {
		return m.s.Errorf("entry outside any switch's table: %s", excerpt(line))
	}
	mlid := ibmad.LID(c.hex(uint64(ibmad.PermissiveLID - 1)))
	m.ports = m.ports[:0]
	var err error
	switch {
	case c.failed || mlid <= ibmad.MaxUnicastLID:
		err = errors.New("want a multicast LID, from 0xc000 to 0xfffe")
	case m.columns:
		err = m.markedPorts(c.rest)
	default:
		err = m.listedPorts(c)
	}
	if err != nil {
		return m.s.Errorf("%w: %s", err, excerpt(line))
	}
	if len(m.ports) == 0 {
		return nil
	}
	if m.entries == MaxMFTEntries {
		return m.s.Errorf("the file has more than %d entries", MaxMFTEntries)
	}
	m.entries++
	slices.Sort(m.ports)
	m.open.Entries = append(m.open.Entries, MFTEntry{mlid, slices.Clone(slices.Compact(m.ports))})
	return nil
}

// listedPorts reads ": 0x001  0x00A".
func (m *mftReader) listedPorts(c *cursor) error {
	c.require(c.char(':'))
	for !c.failed && !c.atEnd() {
		// Without 0x, a number could be decimal or hexadecimal. A short number at the end of the file may
		// have been cut.
		c.expect("0x")
		c.require(m.s.Terminated() || len(c.rest) >= len("001"))
		m.ports = append(m.ports, ibmad.PortNum(c.digits(16, uint64(ibmad.MaxPortNum))))
	}
	if c.failed {
		return errors.New("want a colon and ports from 0x000 to 0x0FE")
	}
	return nil
}

// markedPorts reads six spaces, and then two columns for each port from 0, with an x in the first.
func (m *mftReader) markedPorts(columns []byte) error {
	const margin = 6
	for i, b := range columns {
		port, between := (i-margin)/2, (i-margin)%2 != 0
		switch {
		case b == ' ':
		case b|0x20 != 'x' || i < margin || between || port > int(ibmad.MaxPortNum):
			return errors.New("the marks are not in the ports' columns; was the spacing changed?")
		default:
			m.ports = append(m.ports, ibmad.PortNum(port))
		}
	}
	return nil
}
