package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/smp"
)

// ErrIncomplete means that a topology shows itself to be only part of a subnet.
var ErrIncomplete = errors.New("incomplete topology")

// The limits of [ReadTopology]. A subnet has room for 49,151 LIDs.
const (
	MaxNodes      = 1 << 17
	MaxPorts      = 1 << 21 // of all nodes together, with or without a cable
	MaxNameLength = 256     // bytes in a node's id, description or alias
)

// ReadTopology reads a subnet from the output of ibnetdiscover (plain, -p, -f or
// -g), ibdiagnet's variant of it, ibdiagnet2.db_csv, a file written for ibsim, or
// opensm-subnet.lst. It tells the form by the content. Nodes keep the order of the file.
//
// A file that is sound but not whole gives a subnet and a [*smp.PartialError]. If it
// holds a timeout warning, has cables whose other end it does not list, or was cut
// short, the error matches [ErrIncomplete]; duplicate GUIDs and LIDs match
// [smp.ErrDuplicateGUID] and [smp.ErrDuplicateLID]. A damaged line gives no subnet,
// and an [*Error].
//
// The output of -p has no node GUIDs, so each port of a host becomes a node of
// its own, under its port GUID. Nodes with no GUID get those that ibsim gives them.
// A file that gives LIDs but no LMC, as -p and opensm-subnet.lst do, sets
// [smp.Subnet.LMCUnknown].
func ReadTopology(r io.Reader) (*smp.Subnet, error) {
	db, err := readSubnetFile(lines.NewScanner(r, lines.Topology, lines.Database), nil)
	if db == nil {
		return nil, err
	}
	return db.Subnet, err
}

// readSubnetFile reads a subnet in any form, and of a db_csv also some facts.
func readSubnetFile(s *lines.Scanner, facts []sectionForm) (*Database, error) {
	if s.Is(lines.Database) {
		return readDatabase(s, facts)
	}
	d := newDraft(s)
	t := &topologyReader{d, newRecordParser(d), portsParser{draft: d, unsplit: map[[2]*draftNode]string{}}}
	for t.Scan() {
		err := t.line(t.Bytes())
		switch {
		case err == nil:
		case errors.Is(err, errDamaged) && !t.Terminated():
			t.cutShort("in the middle of a line")
		default:
			return nil, t.Errorf("%w", err)
		}
	}
	if t.Err() != nil {
		return nil, t.Err()
	}
	t.records.finish()
	if len(t.nodes) == 0 {
		if len(t.warnings) > 0 {
			return nil, t.warnings[0].err
		}
		return nil, t.Missing(lines.Topology)
	}
	t.ports.settleNames()
	return t.build()
}

// topologyForm is one of the ways in which a file can list a subnet.
type topologyForm string

const (
	recordForm topologyForm = "a record for each node"
	portsForm  topologyForm = "the output of ibnetdiscover -p"
	lstForm    topologyForm = "a subnet.lst"
)

// topologyReader hands each line to the parser of its form.
type topologyReader struct {
	*draft
	records recordParser
	ports   portsParser
}

var (
	errDamaged = errors.New("damaged line")
	// errNotData is a parser's answer to a line that is not of its form.
	errNotData = errors.New("not data")
)

func damaged(want string) error { return fmt.Errorf("%w: want %s", errDamaged, want) }

func (t *topologyReader) line(line []byte) error {
	c := cursor{rest: line}
	if c.atEnd() {
		return nil
	}
	switch c.rest[0] {
	case '#':
		t.comment(c)
		return t.checkWrapped(c.rest)
	case '{':
		if err := t.lstLine(c); !errors.Is(err, errNotData) {
			return err
		}
	}
	if err := t.records.line(c); !errors.Is(err, errNotData) {
		return err
	}
	if err := t.ports.line(c); !errors.Is(err, errNotData) {
		return err
	}
	// A shell's control codes can share the first line of a terminal log.
	if i := bytes.LastIndexByte(line, '\r'); i >= 0 {
		return t.line(line[i+1:])
	}
	return t.otherLine(c.rest)
}

func (t *topologyReader) comment(c cursor) {
	if c.accept(incompleteComment) {
		t.readIncomplete(c)
	} else if c.char('#') && c.accept("Initiated") && c.accept("from") && c.accept("node") {
		node := c.guid()
		c.expect("port")
		port := c.guid()
		if !c.failed {
			t.origin.node, t.origin.port = node, port
		}
	}
}

var (
	toolMessage = lazyPattern(`ib(warn|error|panic)\b|\.c:\d+;|^-E- |timed out.*DR path|DR path.*timed out`)
	toolFailure = lazyPattern(`timed? ?out|bad status|failed|unreachable|no response|duplicate`)
	// Many devices refuse Mellanox's extended PortInfo, and nothing is lost by it.
	harmlessRefusal = lazyPattern(`Attr 0xff90:\d+\) bad status 0x`)
	likeTopology    = lazyPattern(`^[^#$>]*("[SHR]-[0-9a-f]{12}|` +
		`"\s*\[\d+\]|[0-9a-f]{12}\s+\d+x\s|(Node|Port)GUID:[0-9a-f]{12})`)
)

// otherLine deals with a line that no parser knows. Most are banners and prompts.
func (t *topologyReader) otherLine(line []byte) error {
	switch {
	case bytes.HasPrefix(line, []byte("DR path")) && bytes.Contains(line, []byte(" -> ")):
		// Progress, which can end in a description.
	case toolMessage().Match(line):
		if toolFailure().Match(line) && !harmlessRefusal().Match(line) && !bytes.Contains(line, []byte("sim_connect")) {
			t.readWarning(line)
		}
	case likeTopology().Match(line):
		return fmt.Errorf("%w: it has part of a node or a link, but does not start like one", errDamaged)
	}
	return t.checkWrapped(line)
}

var wrappedLIDs = lazyPattern(`^#?\s*(".*"\s+)?((enhanced|base|port|lid|\d+)\s+)*lmc \d`)

// checkWrapped refuses the second half of a line that was broken in two, since
// the first half looks complete without it.
func (t *topologyReader) checkWrapped(line []byte) error {
	if t.form == recordForm && wrappedLIDs().Match(line) {
		return fmt.Errorf("%w: it is the end of the line before, which was wrapped", errDamaged)
	}
	return nil
}
