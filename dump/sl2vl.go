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
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// SL2VL holds the SL-to-VL tables of a switch, or the one of any other port.
type SL2VL struct {
	EndPort
	LID ibmad.LID // the base LID

	// Tables is indexed by output port and then by input port. It is nil for an
	// output port that the file lacks, as it does those with no link. Output ports
	// that agree share a slice. A host's table is Tables[0][0].
	Tables [][]smp.SL2VLTable
}

// Table returns the table for the packets that come in by one port and leave by
// another, if the file had it. Only a switch uses in and out.
func (p *SL2VL) Table(in, out ibmad.PortNum) (smp.SL2VLTable, bool) {
	if p.Type != smp.Switch {
		in, out = 0, 0
	}
	if int(out) >= len(p.Tables) || int(in) >= len(p.Tables[out]) {
		return smp.SL2VLTable{}, false
	}
	return p.Tables[out][in], true
}

const (
	sl2vlHeading = "#in out : 0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15\n"
	sl2vlRule    = "#--------------------------------------------------------\n"
)

// WriteSL2VL writes tables as OpenSM writes opensm-sl2vl.dump.
func WriteSL2VL(w io.Writer, ports []*SL2VL) error {
	if slices.Contains(ports, nil) {
		return errNilTable
	}
	out := bufio.NewWriterSize(w, writeSize)
	var line []byte
	for _, p := range ports {
		_, err := fmt.Fprintf(out, "%s %v, base LID %d, \"%s\"\n%s",
			p.typeWords(), p.GUID, p.LID, words.Printable(p.Name), sl2vlHeading+sl2vlRule)
		if err != nil {
			return err
		}
		for outPort, tables := range p.Tables {
			for inPort, table := range tables {
				line = append(appendPadded(appendPadded(line[:0], uint8(inPort), 4), uint8(outPort), 4), ": "...)
				for _, vl := range table.VLs {
					line = appendPadded(line, uint8(vl), 3)
				}
				line[len(line)-1] = '\n'
				_, _ = out.Write(line) // an error stays in out
			}
		}
		_, _ = out.WriteString(sl2vlRule + "\n")
	}
	return out.Flush()
}

// ReadSL2VL reads opensm-sl2vl.dump, which OpenSM writes when QoS is on. If the
// file was cut short, the result has the blocks before the cut, and comes with a
// [*smp.PartialError] that matches [ErrTruncated].
func ReadSL2VL(r io.Reader) ([]*SL2VL, error) {
	d := sl2vlReader{s: lines.NewScanner(r, lines.SL2VL), headers: map[ibmad.GUID]int{}}
	err := eachLine(d.s, d.line, blockOpenings...)
	if err == nil && d.port == nil {
		return nil, d.s.Missing(lines.SL2VL)
	} else if err == nil {
		err = d.closeBlock()
	}
	if err != nil && !errors.Is(err, ErrTruncated) {
		return nil, err
	}
	return d.ports, partial("read SL-to-VL tables", err)
}

type sl2vlReader struct {
	s       *lines.Scanner
	ports   []*SL2VL           // those whose block is closed
	headers map[ibmad.GUID]int // the line of each port

	port   *SL2VL // the block that is being read
	rules  int    // its lines of dashes: one opens the rows, and one closes them
	inputs int    // how many input ports it has; 0 until that is known

	out      ibmad.PortNum    // the output port that is being read
	tables   []smp.SL2VLTable // its tables so far
	previous []smp.SL2VLTable // those of the output port before it
	table    smp.SL2VLTable   // of the latest row
	vlsText  []byte           // the same as text
}

var sl2vlRowLike = lazyPattern(`^[^#:]{0,10}:?(\s+\d+){8}|^\d{1,3}\s+\d{1,3}\s*(:\s|:?$)`)

func (d *sl2vlReader) line(line []byte) error {
	switch {
	case len(line) == 0:
	case line[0] == '#':
		if bytes.HasPrefix(line, []byte("#---")) {
			d.rules++
		}
	case digitValues[line[0]] < 10 && d.port != nil && d.rules < 2:
		return d.row(line)
	case blockHeaderLike().Match(line):
		return d.header(line)
	case sl2vlRowLike().Match(line):
		return d.s.Errorf("row %s is damaged, or outside any port's block", excerpt(line))
	}
	return nil
}

func (d *sl2vlReader) header(line []byte) error {
	port, lid, _, ok := parseBlockHeader(line)
	if !ok {
		return d.s.Errorf(`damaged header %s: want a node type, GUID, base LID and "name"`, excerpt(line))
	}
	if first, ok := d.headers[port.GUID]; ok {
		return d.s.Errorf("port %v has a block at line %d already", port.GUID, first)
	}
	if len(d.headers) == maxTables {
		return d.s.Errorf("%w", errManyTables)
	}
	if d.port != nil {
		if err := d.closeBlock(); err != nil {
			return err
		}
	}
	d.headers[port.GUID] = d.s.Line()
	d.port, d.rules, d.inputs = &SL2VL{EndPort: port, LID: lid}, 0, 0
	return nil
}

func (d *sl2vlReader) row(line []byte) error {
	c := cursor{rest: line}
	in := int(c.portNum())
	out := c.portNum()
	c.expect(":")
	if d.vlsText == nil || !bytes.Equal(c.rest, d.vlsText) {
		d.vlsText = append(d.vlsText[:0], c.rest...)
		for sl := range d.table.VLs {
			d.table.VLs[sl] = ibmad.VL(c.digits(10, uint64(ibmad.VL15)))
		}
		c.require(c.atComment())
	}
	if c.failed {
		return d.s.Errorf("damaged row %s: want an input port, an output port, a colon and 16 VLs", excerpt(line))
	}
	if out != d.out {
		if err := d.closeOutput(); err != nil {
			return err
		}
		d.out = out
	}
	if in != len(d.tables) || itemAt(d.port.Tables, int(out)) != nil {
		return d.s.Errorf("input port %d of output port %d is out of order: a row is missing or repeated", in, out)
	}
	d.tables = append(d.tables, d.table)
	return nil
}

func (d *sl2vlReader) closeOutput() error {
	if len(d.tables) == 0 {
		return nil
	}
	if d.inputs != 0 && len(d.tables) != d.inputs {
		return d.s.Errorf("output port %d has %d rows, but those before it have %d", d.out, len(d.tables), d.inputs)
	}
	if !slices.Equal(d.tables, d.previous) {
		d.previous = slices.Clone(d.tables)
	}
	d.port.Tables = grown(d.port.Tables, int(d.out)+1)
	d.port.Tables[d.out], d.inputs, d.tables = d.previous, len(d.tables), d.tables[:0]
	return nil
}

func (d *sl2vlReader) closeBlock() error {
	if d.rules == 1 || d.rules == 0 && len(d.tables) == 0 {
		return d.s.ErrorAt(d.headers[d.port.GUID],
			"%w: the block of port %v has no closing line of dashes", ErrTruncated, d.port.GUID)
	}
	err := d.closeOutput()
	if err == nil {
		d.ports = append(d.ports, d.port)
	}
	return err
}
