package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
)

// NoHops stands in a [HopTable] for a port by which a LID cannot be reached.
const NoHops = 0xff

// HopTable is one switch's part of the lid matrix: how many hops it takes to
// reach some LIDs by each port. OpenSM usually has rows for the switches' LIDs alone.
type HopTable struct {
	Switch ibmad.GUID // the node's GUID
	Rows   []HopRow   // shared among the tables that agree

	// Hops has the rows one after another, all of one length. See [HopTable.Row].
	Hops []uint8

	File string // where the table was read
	Line int    // the line of its header
}

// HopRow says what a row of a [HopTable] leads to.
type HopRow struct {
	LID  ibmad.LID
	GUID ibmad.GUID // of the port that had the LID; zero if the file does not say
}

// Row returns the hops to Rows[i] by each port of the switch, or [NoHops]. The
// entry for port 0 is the least of those, or 0 for the switch itself. It
// returns nil if there is no such row.
func (t *HopTable) Row(i int) []uint8 {
	if i < 0 || i >= len(t.Rows) {
		return nil
	}
	width := len(t.Hops) / len(t.Rows)
	return t.Hops[i*width:][:width:width]
}

// WriteLIDMatrix writes tables as OpenSM writes opensm-lid-matrix.dump, which
// its file engine loads.
func WriteLIDMatrix(w io.Writer, tables []*HopTable) error {
	if slices.Contains(tables, nil) {
		return errNilTable
	}
	for _, t := range tables {
		if rows := len(t.Rows); rows > 0 && (len(t.Hops) < rows || len(t.Hops)%rows != 0) {
			return fmt.Errorf("switch %v: %d hop counts do not make %d rows", t.Switch, len(t.Hops), rows)
		}
	}
	out := bufio.NewWriterSize(w, writeSize)
	var line, hopsText []byte
	var hops []uint8
	for _, t := range tables {
		if _, err := fmt.Fprintf(out, "Switch: guid %v\n", t.Switch); err != nil {
			return err
		}
		for i, row := range t.Rows {
			if next := t.Row(i); !bytes.Equal(next, hops) {
				hops, hopsText = next, hopsText[:0]
				for _, n := range hops {
					hopsText = append(hopsText, ' ', lowerDigits[n>>4], lowerDigits[n&15])
				}
			}
			line = appendHex(append(line[:0], "0x"...), uint64(row.LID), 4, lowerDigits)
			line = append(append(line, ':'), hopsText...)
			if row.GUID != 0 {
				line = appendHex(append(line, " # portguid 0x"...), uint64(row.GUID), 16, lowerDigits)
			}
			line = append(line, '\n')
			_, _ = out.Write(line) // an error stays in out
		}
	}
	return out.Flush()
}

// ReadLIDMatrix reads opensm-lid-matrix.dump. If the file was cut short, the result
// has all that was read, and comes with a [*smp.PartialError] that matches [ErrTruncated].
func ReadLIDMatrix(r io.Reader) ([]*HopTable, error) {
	m := matrixReader{s: lines.NewScanner(r, lines.LIDMatrix), headers: map[ibmad.GUID]int{}}
	err := eachLine(m.s, m.line, "Switch:")
	m.closeTable()
	switch {
	case err != nil && !errors.Is(err, ErrTruncated):
		return nil, err
	case err == nil && len(m.tables) == 0:
		return nil, m.s.Missing(lines.LIDMatrix)
	case err == nil:
		err = m.checkWhole()
	}
	return m.tables, partial("read lid matrix", err)
}

type matrixReader struct {
	s       *lines.Scanner
	tables  []*HopTable
	headers map[ibmad.GUID]int // the line of each switch
	latest  []latestRow        // by LID

	// The table that is being read. The buffers are used again for the next.
	rows     []HopRow
	hops     []uint8
	width    int
	hopsText []byte // of the latest row
}

// latestRow is what is kept of a LID's row, whose comment the next table will repeat.
type latestRow struct {
	line    int
	comment []byte
	guid    ibmad.GUID
}

var (
	matrixHeader     = lazyPattern(`^Switch:?\s*guid\s+0x([0-9a-f]{1,16})\s*(#.*)?$`)
	matrixHeaderLike = lazyPattern(`^Switch:|^\S{0,8}\s*guid\s+0x`)
	matrixRowEnd     = lazyPattern(`portguid\s+0x[0-9a-f]{16}`)
)

func (m *matrixReader) line(line []byte) error {
	switch {
	case startsWithLID(line):
		return m.row(line)
	case matrixHeaderLike().Match(line):
		return m.header(line)
	case len(m.tables) > 0 && entryLike().Match(line):
		return m.damaged(line)
	}
	return nil
}

func (m *matrixReader) header(line []byte) error {
	match := matrixHeader().FindSubmatch(line)
	if match == nil {
		return m.s.Errorf("damaged header %s: want the switch's GUID", excerpt(line))
	}
	guid, _ := ibmad.ParseGUID(string(match[1]))
	if first, ok := m.headers[guid]; ok {
		return m.s.Errorf("switch %v has a table at line %d already", guid, first)
	}
	if len(m.headers) == maxTables {
		return m.s.Errorf("%w", errManyTables)
	}
	m.closeTable()
	m.headers[guid] = m.s.Line()
	m.tables = append(m.tables, &HopTable{Switch: guid, File: m.s.Name(), Line: m.s.Line()})
	m.rows, m.hops, m.width, m.hopsText = m.rows[:0], m.hops[:0], 0, m.hopsText[:0]
	return nil
}

func (m *matrixReader) closeTable() {
	n := len(m.tables)
	if n == 0 {
		return
	}
	t := m.tables[n-1]
	t.Hops = slices.Clone(m.hops[:len(m.rows)*m.width])
	if n > 1 && slices.Equal(m.rows, m.tables[n-2].Rows) {
		t.Rows = m.tables[n-2].Rows
	} else {
		t.Rows = slices.Clone(m.rows)
	}
}

func (m *matrixReader) row(line []byte) error {
	if len(m.tables) == 0 {
		return m.s.Errorf("row outside any table: the header before it is missing or damaged")
	}
	c := cursor{rest: line}
	row := HopRow{LID: c.lid()}
	c.accept(":")
	width := m.readHops(&c)
	m.latest = grown(m.latest, int(row.LID)+1)
	latest := &m.latest[row.LID]
	if !bytes.Equal(c.rest, latest.comment) {
		latest.comment = append(latest.comment[:0], c.rest...)
		latest.guid = parseRowComment(&c)
	}
	row.GUID = latest.guid
	if !m.s.Terminated() && (len(m.rows) == 0 || m.rows[0].GUID != 0) {
		c.require(matrixRowEnd().Match(line))
	}
	if c.failed || width == 0 || width > int(ibmad.MaxPortNum)+1 {
		return m.damaged(line)
	}
	if m.width != 0 && width != m.width {
		return m.s.Errorf("the row for LID %d has %d hop counts, but those before it have %d", row.LID, width, m.width)
	}
	if first := latest.line; first > m.tables[len(m.tables)-1].Line {
		return m.s.Errorf("LID %d has a row at line %d already", row.LID, first)
	}
	latest.line, m.rows, m.width = m.s.Line(), append(m.rows, row), width
	return nil
}

// parseRowComment reads "# portguid 0x…", any other remark, or nothing.
func parseRowComment(c *cursor) (guid ibmad.GUID) {
	switch {
	case !c.accept("#"):
	case c.accept("portguid"):
		c.expect("0x")
		guid = c.guid()
		c.require(c.atComment())
	case bytes.Contains(c.rest, []byte("0x")): // what is left of a GUID, or of the next row
		c.failed = true
	}
	return guid
}

// readHops adds the hop counts up to any comment to m.hops, and returns how many they were.
func (m *matrixReader) readHops(c *cursor) int {
	text := c.rest
	if end := bytes.IndexByte(text, '#'); end >= 0 {
		text = text[:end]
	}
	c.rest = c.rest[len(text):]
	hops, before := m.hops, len(m.hops)
	if bytes.Equal(text, m.hopsText) {
		m.hops = append(m.hops, hops[before-m.width:]...)
		return m.width
	}
	m.hopsText = append(m.hopsText[:0], text...)
	counts := cursor{rest: text}
	for !counts.failed && !counts.atEnd() {
		hops = append(hops, uint8(counts.digits(16, 0xff)))
		hops, counts.rest = appendHexPairs(hops, counts.rest)
	}
	c.require(!counts.failed)
	m.hops = hops
	return len(hops) - before
}

// appendHexPairs takes numbers for as long as they are spelled as OpenSM does,
// with two digits between spaces.
func appendHexPairs(hops []uint8, text []byte) (_ []uint8, rest []byte) {
	for len(text) > 3 && text[0] == ' ' && text[3] == ' ' {
		high, low := digitValues[text[1]], digitValues[text[2]]
		if high|low > 15 {
			break
		}
		hops, text = append(hops, high<<4|low), text[3:]
	}
	return hops, text
}

func (m *matrixReader) damaged(line []byte) error {
	return m.s.Errorf("damaged row %s: want a unicast LID, a hop count in hexadecimal for each port, and any port GUID",
		excerpt(line))
}

// checkWhole checks whether the file was cut between two lines. The format has no end mark, so it
// can only go by signs.
func (m *matrixReader) checkWhole() error {
	last, others := m.tables[len(m.tables)-1], m.tables[:len(m.tables)-1]
	if len(last.Rows) == 0 {
		return m.s.ErrorAt(last.Line, "%w: switch %v has no rows", ErrTruncated, last.Switch)
	}
	// Some routings leave rows out, but not from one switch alone.
	if len(others) > 0 && len(last.Rows) < len(others[0].Rows) &&
		slices.Equal(last.Rows, others[0].Rows[:len(last.Rows)]) &&
		!slices.ContainsFunc(others, func(t *HopTable) bool { return len(t.Rows) != len(others[0].Rows) }) {
		return m.s.ErrorAt(last.Line, "%w: switch %v has %d of the %d rows that the others have",
			ErrTruncated, last.Switch, len(last.Rows), len(others[0].Rows))
	}
	// A LID at the end of two cables is a switch's, and so should have a table.
	cables, own := make([]int, len(m.latest)), make([]bool, len(m.latest))
	for _, t := range m.tables {
		for i, row := range t.Rows {
			switch hops := t.Row(i); hops[0] {
			case 0:
				own[row.LID] = true
			case 1:
				cables[row.LID] += bytes.Count(hops[1:], []byte{1})
			}
		}
	}
	for lid, count := range cables {
		if count > 1 && !own[lid] {
			return m.s.ErrorAt(0, "%w: the switch with LID %d has no table", ErrTruncated, lid)
		}
	}
	return nil
}
