package dump

import (
	"fmt"
	"strings"

	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/words"
)

// sheetReader makes a cabling plan of the rows of a spreadsheet.
type sheetReader struct {
	s       *lines.Scanner
	plan    CablingPlan
	columns sheetColumns
	started bool // a header or a cable has come

	above    [2]PlannedEnd   // the last end that each column of names had, for merged cells
	lastLine int             // of the last row that had a cable or a spare port
	names    map[string]bool // of the cables so far, in lower case
	footer   error           // what is wrong with an earlier row, unless that row is part of a footer
}

func (r *sheetReader) row(cells []string, line int) error {
	for i := range cells {
		cells[i] = strings.TrimSpace(words.Visible(cells[i]))
	}
	if !r.started {
		r.columns = firstFour(cells)
	}
	ends, ports := r.columns.ends(cells)
	if ports == 0 || ports == 1 && !r.started {
		if columns, isHeader, err := parseSheetHeader(cells); err != nil {
			return r.s.ErrorAt(line, "%w", err)
		} else if isHeader {
			r.columns, r.started, r.above = columns, true, [2]PlannedEnd{}
			return nil
		}
	}
	a, b := ends[0], ends[1]
	switch {
	case strings.HasPrefix(cells[0], "#") && (ports == 0 || r.columns[0].name == 0):
		return nil // a comment, unless the first column numbers the cables
	case ports == 0 && (!r.started || a.Port == "" && b.Port == "" && (a.Node == "" || b.Node == "")):
		return nil // a title, or an empty row
	case (ports < 2 || a.Node == "" || b.Node == "") && totalRow().MatchString(cells[0]):
		return nil
	}
	return r.cableRow(cells, ends, ports, line)
}

// cableRow takes a cable, a spare port or a line of the footer. ports is how many of
// the two ends have something that looks like a port.
func (r *sheetReader) cableRow(cells []string, ends [2]PlannedEnd, ports, line int) error {
	afterGap := line > r.lastLine+1
	isStrange := !r.names[strings.ToLower(ends[0].Node)] && !r.names[strings.ToLower(ends[1].Node)]
	ends = r.fillMerged(ends, cells)
	if ports > 0 && len(cells) >= 4 && (ends[0] == PlannedEnd{} || ends[1] == PlannedEnd{}) {
		r.lastLine = line
		return nil // a spare port
	}
	for i, end := range ends {
		err := r.check(end, ends[1-i], r.columns[i])
		if err == nil {
			continue
		}
		if len(r.plan.Cables) == 0 || !isStrange || ports == 2 || ports == 1 && !afterGap {
			return r.s.ErrorAt(line, "%w", err)
		}
		if r.footer == nil {
			r.footer = r.s.ErrorAt(line, "%w", err)
		}
		return nil
	}
	return r.add(ends, line)
}

func (r *sheetReader) add(ends [2]PlannedEnd, line int) error {
	switch {
	case r.footer != nil: // No cable follows a footer.
		return r.footer
	case len(r.plan.Cables) == MaxPorts:
		return r.s.ErrorAt(line, "more than %d cables", MaxPorts)
	case r.names == nil:
		r.names = map[string]bool{}
	}
	r.names[strings.ToLower(ends[0].Node)], r.names[strings.ToLower(ends[1].Node)] = true, true
	r.plan.Cables = append(r.plan.Cables, PlannedCable{onBlade(ends[0]), onBlade(ends[1]), line})
	r.started, r.lastLine = true, line
	return nil
}

// fillMerged gives an end that has only a port the name from the row above. A cell that
// is merged over several rows is saved as empty below the first.
func (r *sheetReader) fillMerged(ends [2]PlannedEnd, cells []string) [2]PlannedEnd {
	for i, end := range ends {
		above := r.above[i]
		switch {
		case end.Node != "":
			r.above[i] = end
		case end.Port == "" || above.Node == "" || itemAt(cells, r.columns[i].name) != "":
		case end.Port == above.Port: // One port has one cable, so this column is filled in for spare ports too.
			ends[i] = PlannedEnd{}
		default:
			ends[i].Node = above.Node
		}
	}
	return ends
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
		var isPort bool
		if ends[i], isPort = sheetEndOf(itemAt(cells, column.name), itemAt(cells, column.port)); isPort {
			ports++
		}
	}
	return ends, ports
}

func (r *sheetReader) check(end, far PlannedEnd, column sheetEnd) error {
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
	case isPort || end.Port == "" && far.Port != "":
		return nil
	case dateLike().MatchString(end.Port):
		return fmt.Errorf("column %d has %.40q for a port: the spreadsheet made a date of its label, "+
			"so format the column as text", column.port+1, end.Port)
	}
	return fmt.Errorf("column %d has %.40q for a port: want a number, a label such as 1/2/1, "+
		"or a device such as mlx5_0%s", column.port+1, end.Port, hint)
}
