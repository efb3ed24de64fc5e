package dump

import (
	"bytes"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/cnumber"
	"github.com/ibkit/ibkit/internal/lines"
)

// The limits of a db_csv. ibdiagnet writes about a hundred sections.
const (
	maxSections = 10000
	maxColumns  = 1000
)

// Section is one table of ibdiagnet2.db_csv, such as NODES or PM_INFO.
type Section struct {
	Name    string
	Columns []string // none if the section is empty
	Line    int      // of START_NAME

	file    *sectionReader
	lines   iter.Seq2[int, []byte] // the rows that are not yet read, with their numbers
	columns map[string]int         // by the name in lower case
	keys    []int                  // the columns that hold keys
}

// Row is one line of a [Section]. A field that holds a key, such as MKey, is "hidden".
type Row struct {
	Fields []string // one for each of the section's columns
	Line   int

	section *Section
}

// ReadSections reads ibdiagnet2.db_csv section by section, for code that needs more
// than [ReadDatabase] takes from it. A section's rows can be read only before the
// loop moves to the next section. Skipping rows costs next to nothing. An error
// comes with a nil section, and is the last thing yielded.
func ReadSections(r io.Reader) iter.Seq2[*Section, error] {
	return func(yield func(*Section, error) bool) { readSections(lines.NewScanner(r, lines.Database))(yield) }
}

// Column returns the index of a column in [Row.Fields], or -1. Letter case does not
// matter, since ibdiagnet writes both NodeGUID and NodeGuid.
func (s *Section) Column(name string) int {
	if i, ok := s.columns[strings.ToLower(name)]; ok {
		return i
	}
	return -1
}

// Rows yields the section's rows. The Fields of each are overwritten by the next. A
// damaged row yields an [*Error], which has none of its text, and the loop can go on.
func (s *Section) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		if s.lines == nil {
			return
		}
		for number, line := range s.lines {
			row, err := Row{Fields: s.split(line), Line: number, section: s}, error(nil)
			if row.Fields == nil {
				err = s.file.ErrorAt(number, "%s: damaged row: want %d fields, as in the header", s.Name, len(s.Columns))
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

// split returns a field for each column, or nil.
func (s *Section) split(line []byte) []string {
	fits := func(fields []string) bool { // A spreadsheet adds empty ones.
		return len(fields) >= len(s.Columns) && len(withoutEmptyEnd(fields)) <= len(s.Columns)
	}
	fields, err := s.file.splitter.split(line)
	if err != nil || !fits(fields) {
		// ibdiagnet puts quotes around a description, but does not double those in it.
		first, last := bytes.IndexByte(line, '"'), bytes.LastIndexByte(line, '"')
		if first == last {
			return nil
		}
		quoted := bytes.ReplaceAll(line[first+1:last], []byte(`"`), []byte(`""`))
		fields, err = s.file.splitter.split(slices.Concat(line[:first+1], quoted, line[last:]))
		if err != nil || !fits(fields) {
			return nil
		}
	}
	for _, i := range s.keys {
		fields[i] = "hidden"
	}
	if s.Name == "RUN_INFO" { // ibdiagnet's command line may have a key too.
		for i, field := range fields {
			if indexFold([]byte(field), "key") >= 0 {
				fields[i] = "hidden"
			}
		}
	}
	return fields[:len(s.Columns)]
}

func withoutEmptyEnd(fields []string) []string {
	for len(fields) > 0 && strings.TrimSpace(fields[len(fields)-1]) == "" {
		fields = fields[:len(fields)-1]
	}
	return fields
}

// Text returns the field in a column, or "" if the section has no such column. It is
// as the file has it, and a node's description is not safe to print.
func (r Row) Text(column string) string {
	if r.section == nil {
		return ""
	}
	return itemAt(r.Fields, r.section.Column(column))
}

// Number returns the number in a column, which may be decimal or hexadecimal. It
// reports false if there is none, as where ibdiagnet writes N/A or -1.
func (r Row) Number(column string) (uint64, bool) {
	n, ok := parseField(r.Text(column))
	if !ok || n == Absent {
		return 0, false
	}
	return n, true
}

// Absent stands for a count that ibdiagnet did not read.
const Absent uint64 = 0xfffffffffffffffe

// parseField returns a number or [Absent], or reports false for any other text.
func parseField(field string) (n uint64, ok bool) {
	if field == "0" || field == "0x0000000000000000" { // most fields of most files
		return 0, true
	}
	n, err := cnumber.ParsePadded(field, 64)
	if err == nil {
		return min(n, Absent), true
	}
	switch field = strings.TrimSpace(field); strings.ToUpper(field) {
	case "", "N/A", "NA", "-1", "-2", "ERR":
		return Absent, true
	}
	n, err = cnumber.ParsePadded(field, 64)
	return min(n, Absent), err == nil
}

// sectionReader finds the sections in the lines of a file.
type sectionReader struct {
	*lines.Scanner
	splitter *csvSplitter
	current  *Section // nil once its END line is read
	err      error
}

func readSections(s *lines.Scanner) iter.Seq2[*Section, error] {
	return func(yield func(*Section, error) bool) {
		r := &sectionReader{Scanner: s, splitter: newCSVSplitter(',')}
		count := 0
		for r.err == nil && r.Scan() {
			name, ok := marker(r.Bytes(), "START_")
			if !ok {
				continue
			}
			count++
			if count > maxSections {
				yield(nil, r.Errorf("more than %d sections", maxSections))
				return
			}
			section := r.open(name)
			if r.err == nil && !yield(section, nil) {
				return
			}
			for r.nextRow(section) {
				// Pass over the rows that were not read.
			}
		}
		switch {
		case r.Err() != nil:
			yield(nil, r.Err())
		case r.err != nil:
			yield(nil, r.err)
		case count == 0:
			yield(nil, r.Missing(lines.Database))
		}
	}
}

// marker returns the name in a line such as START_NODES.
func marker(line []byte, prefix string) (name string, ok bool) {
	line = bytes.TrimLeft(line, " \t")
	if !hasPrefixFold(line, prefix) {
		return "", false
	}
	line = bytes.TrimRight(line[len(prefix):], ", \t")
	ok = !slices.ContainsFunc(line, func(b byte) bool { return digitValues[b] == notInWord && b != '_' })
	return strings.ToUpper(string(line)), ok && len(line) > 0 && len(line) <= MaxNameLength
}

// open reads a section's header.
func (r *sectionReader) open(name string) *Section {
	s := &Section{Name: name, Line: r.Line(), file: r, columns: map[string]int{}}
	s.lines = func(yield func(int, []byte) bool) {
		for r.nextRow(s) {
			if !yield(r.Line(), r.Bytes()) {
				return
			}
		}
	}
	r.current = s
	if !r.nextRow(s) {
		return s
	}
	// If the header is missing, the first row must not be taken for it, since that row may hold keys.
	header, err := r.splitter.split(bytes.TrimSpace(r.Bytes()))
	isValue := func(name string) bool { return strings.HasPrefix(name, "0x") }
	if err != nil || len(header) > maxColumns || slices.ContainsFunc(header, isValue) {
		r.err = r.Errorf("%s: damaged header: want the names of up to %d columns", name, maxColumns)
		return s
	}
	for i, column := range withoutEmptyEnd(header) {
		column = strings.TrimSpace(column)
		s.Columns, s.columns[strings.ToLower(column)] = append(s.Columns, column), i
		if keyColumn().MatchString(column) && !partitionColumn().MatchString(column) {
			s.keys = append(s.keys, i)
		}
	}
	return s
}

var (
	keyColumn       = lazyPattern(`key(_?\d+|\[\d+\])?$`)
	partitionColumn = lazyPattern(`^p_?key`)
)

// nextRow moves to the next line of a section that is not blank or a comment.
func (r *sectionReader) nextRow(s *Section) bool {
	for r.current == s && r.err == nil {
		more := r.Scan()
		line := r.Bytes()
		ended, isEnd := marker(line, "END_")
		_, isStart := marker(line, "START_")
		switch rest := bytes.TrimLeft(line, ", \t"); {
		case more && isEnd && ended == s.Name:
			r.current = nil
		case !more || !r.Terminated():
			r.err = r.Errorf("%w in section %s", ErrTruncated, s.Name)
		case isStart || isEnd:
			r.err = r.Errorf("section %s, from line %d, has no END_%[1]s", s.Name, s.Line)
		case len(rest) > 0 && rest[0] != '#':
			return true
		}
	}
	return false
}

// keep reads the section's lines now, so that its rows can be read later.
func (s *Section) keep() {
	var numbers []int
	var kept [][]byte
	for number, line := range s.lines {
		numbers, kept = append(numbers, number), append(kept, bytes.Clone(line))
	}
	s.lines = func(yield func(int, []byte) bool) {
		for i, line := range kept {
			if !yield(numbers[i], line) {
				return
			}
		}
	}
}
