package dump

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"

	"github.com/ibkit/ibkit/internal/lines"
)

const usualHeader = `"From, From port, To, To port"`

func readSheet(s *lines.Scanner) (*CablingPlan, error) {
	sheet := sheetReader{s: s, plan: CablingPlan{File: s.Name()}}
	text := &sheetText{s: s}
	rows := newSheetCSV(text, sheetSeparator(s.Ahead()))
	for {
		text.rowSize = 0
		row, err := rows.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, s.ErrorAt(syntax.StartLine, "%w", syntax.Err)
		} else if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		line, _ := rows.FieldPos(0)
		if s.Line() > line && text.quotes%2 != 0 {
			return nil, s.ErrorAt(line, "a quote is not closed")
		}
		text.quotes = 0
		if err := sheet.row(row, line); err != nil {
			return nil, err
		}
	}
	if len(sheet.plan.Cables) == 0 {
		return nil, s.ErrorAt(0, "%w: want a row for each cable, with a name and a port for each end: "+
			"in the first four columns, or under a header such as %s", s.Missing(lines.CablingPlan).Err, usualHeader)
	}
	return &sheet.plan, nil
}

// newSheetCSV returns a reader that allows for inches, and other quotes inside a cell.
func newSheetCSV(r io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma, rows.FieldsPerRecord, rows.LazyQuotes, rows.ReuseRecord = separator, -1, true, true
	rows.TrimLeadingSpace = separator != '\t'
	return rows
}

// sheetText hands the scanner's lines to package csv, one at a time.
type sheetText struct {
	s    *lines.Scanner
	rest []byte

	// These describe the row that is being read. A row has several lines if one of its cells has.
	rowSize, quotes int
}

func (t *sheetText) Read(p []byte) (int, error) {
	if len(t.rest) == 0 {
		switch {
		case t.rowSize > MaxLineLength && t.quotes > 0:
			return 0, t.s.Errorf("a quote on an earlier line is not closed")
		case t.s.Scan():
			t.rest = append(append(t.rest, t.s.Bytes()...), '\n')
			t.rowSize += len(t.rest)
			t.quotes += bytes.Count(t.rest, []byte(`"`))
		case t.s.Err() != nil:
			return 0, t.s.Err()
		default:
			return 0, io.EOF
		}
	}
	n := copy(p, t.rest)
	t.rest = t.rest[n:]
	return n, nil
}

// sheetSeparator returns the separator that gives the most rows of four cells or more.
func sheetSeparator(head []byte) rune {
	best, most := ',', 0
	for _, separator := range "\t;," {
		rows, count := newSheetCSV(bytes.NewReader(head), separator), 0
		for row, err := rows.Read(); err == nil; row, err = rows.Read() {
			if len(row) >= 4 {
				count++
			}
		}
		if count > most {
			best, most = separator, count
		}
	}
	return best
}
