package dump

import (
	"bufio"
	"bytes"
	"encoding/csv"
)

// csvSplitter splits one line at a time, so that a stray quote cannot swallow the
// lines after it.
type csvSplitter struct {
	line   bytes.Reader
	buffer *bufio.Reader
	csv    *csv.Reader
}

func newCSVSplitter(separator rune) *csvSplitter {
	s := &csvSplitter{}
	s.buffer = bufio.NewReader(&s.line)
	s.csv = csv.NewReader(s.buffer) // which uses this buffer, and adds none
	s.csv.Comma, s.csv.FieldsPerRecord, s.csv.ReuseRecord = separator, -1, true
	return s
}

// split returns the fields of a line, in a slice that the next call overwrites.
func (s *csvSplitter) split(line []byte) ([]string, error) {
	s.line.Reset(line)
	s.buffer.Reset(&s.line)
	return s.csv.Read()
}
