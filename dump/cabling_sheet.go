package dump

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/words"
)

// sheetReader reads a cabling plan that was saved from a spreadsheet.
type sheetReader struct {
	plan    CablingPlan
	columns sheetColumns
	started bool // a header or a cable has come
}

const usualHeader = `"From, From port, To, To port"`

func readSheet(s *lines.Scanner) (*CablingPlan, error) {
	sheet := sheetReader{plan: CablingPlan{File: s.Name()}}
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
			return nil, s.ErrorAt(line, "%w", err)
		}
	}
	if len(sheet.plan.Cables) == 0 {
		return nil, s.ErrorAt(0, "%w: want a row for each cable, with a name and a port for each end: in the first four columns, or under a header such as %s", s.Missing(lines.CablingPlan).Err, usualHeader)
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

	// Of the row that is being read, which has several lines if a cell has.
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

func (r *sheetReader) row(cells []string, line int) error {
	for i := range cells {
		cells[i] = strings.TrimSpace(words.Visible(cells[i]))
	}
	if !r.started {
		r.columns = firstFour(cells)
	}
	ends, ports := r.columns.ends(cells)
	a, b := ends[0], ends[1]
	if ports < 2 {
		if columns, isHeader, err := parseSheetHeader(cells); isHeader {
			r.columns, r.started = columns, true
			return err
		}
	}
	switch {
	case strings.HasPrefix(cells[0], "#") && (ports < 2 || r.columns[0].name == 0):
		return nil // a comment, unless the first column numbers the cables
	case ports == 0 && (!r.started || a.Port == "" && b.Port == "" && (a.Node == "" || b.Node == "")):
		return nil // a title, or an empty row
	case (ports < 2 || a.Node == "" || b.Node == "") && totalRow().MatchString(cells[0]):
		return nil
	case ports == 1 && len(cells) >= 4 && (a == PlannedEnd{} || b == PlannedEnd{}):
		return nil // a spare port
	case len(r.plan.Cables) == MaxPorts:
		return fmt.Errorf("more than %d cables", MaxPorts)
	}
	for i, end := range ends {
		if err := r.check(end, r.columns[i]); err != nil {
			return err
		}
	}
	r.plan.Cables, r.started = append(r.plan.Cables, PlannedCable{a, b, line}), true
	return nil
}

// firstFour returns the columns of a sheet with no header. It leaves out empty ones,
// if that makes the row a cable.
func firstFour(cells []string) sheetColumns {
	var filled []int
	for i, cell := range cells {
		if cell != "" {
			filled = append(filled, i)
		}
	}
	if len(filled) >= 4 {
		columns := sheetColumns{{filled[0], filled[1]}, {filled[2], filled[3]}}
		if _, ports := columns.ends(cells); ports == 2 {
			return columns
		}
	}
	return sheetColumns{{0, 1}, {2, 3}}
}

// ends returns what a row has in these columns, and how many of its ports look like one.
func (c sheetColumns) ends(cells []string) (ends [2]PlannedEnd, ports int) {
	for i, column := range c {
		port, isPort := sheetPort(itemAt(cells, column.port))
		ends[i] = PlannedEnd{Node: itemAt(cells, column.name), Port: port}
		if isPort {
			ports++
		}
	}
	return ends, ports
}

func (r *sheetReader) check(end PlannedEnd, column sheetEnd) error {
	hint := ""
	if !r.started {
		hint = "; with no header such as " + usualHeader + ", the ends are the first four columns"
	}
	_, isPort := sheetPort(end.Port)
	switch {
	case end.Node == "":
		return fmt.Errorf("column %d has no name of a node%s", column.name+1, hint)
	case len(end.Node) > MaxNameLength:
		return errLongName
	case !isPort && dateLike().MatchString(end.Port):
		return fmt.Errorf("column %d has %.40q for a port: the spreadsheet made a date of its label, so format the column as text", column.port+1, end.Port)
	case !isPort:
		return fmt.Errorf("column %d has %.40q for a port: want a number, a label such as 1/2/1, or a device such as mlx5_0%s", column.port+1, end.Port, hint)
	}
	return nil
}

var (
	portCell = lazyPattern(`^(?:(?:ib)?\s*(?:p|port)?\s*(\d{1,3}|\d(?:/[1-9]\d?){1,3})(?:[.,]0+)?|((?:hca-|mlx\d_\w*?|hfi1_|mthca|qib|ib[pos]\w*?)\d{1,3}))$`)
	totalRow = lazyPattern(`^((grand |sub)?totals?|sum)\b`)
	dateLike = lazyPattern(`^\d+[-/.]\w+[-/.]\d+`)
)

// sheetPort returns the port in a cell, as for [PlannedEnd], and whether it is one.
func sheetPort(cell string) (string, bool) {
	if prefix, digits := words.CutNumber(cell); prefix == "" && 0 < len(digits) && len(digits) <= 3 {
		return cell, true
	}
	if m := portCell().FindStringSubmatch(cell); m != nil {
		return m[1] + m[2], true
	}
	return cell, false
}
