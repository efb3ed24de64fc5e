package dump

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/smp"
)

// Database is what ibdiagnet2.db_csv says of a subnet. It holds no keys, and none
// of ibdiagnet's own findings. What the file lacks is empty; see [Database.Has].
type Database struct {
	// Subnet has each port's states, LIDs and capabilities, and the widths and
	// speeds that it supports.
	Subnet   *smp.Subnet
	Sections []string // the names of all in the file

	Managers     []SubnetManager            // SM_INFO
	Counters     Counters                   // PM_INFO
	Deltas       Counters                   // PM_DELTA: how the counters grew while ibdiagnet ran
	Firmware     []Firmware                 // NODES_INFO
	Temperatures []Temperature              // TEMP_SENSING
	PKeys        map[*smp.Port][]ibmad.PKey // PKEY, without the empty entries
	Modules      []Module                   // CABLE_INFO
	Adaptive     []*smp.Node                // AR_INFO: the switches that route adaptively
}

// Has reports whether the file has a section, such as "SM_INFO", even an empty one.
func (db *Database) Has(section string) bool { return slices.Contains(db.Sections, section) }

// ReadDatabase reads ibdiagnet2.db_csv. It also takes any other file that
// [ReadTopology] does, and then sets only the Subnet.
//
// A damaged row of NODES, PORTS, LINKS or SWITCHES is an [*Error]. One of another
// section costs only that row, and is listed in a [*smp.PartialError], as are the
// incomplete nodes and cables that ReadTopology reports. No error repeats a field, which might be a key.
func ReadDatabase(r io.Reader) (*Database, error) {
	return readSubnetFile(lines.NewScanner(r, lines.Topology, lines.Database), factSections)
}

// sectionForm says how to read one section.
type sectionForm struct {
	name     string
	required []string // columns
	read     func(*databaseReader, *record)
}

type databaseReader struct {
	Database
	s      *lines.Scanner
	nodes  []*smp.Node
	byGUID map[ibmad.GUID]*smp.Node
	latest *smp.Node // that a row named
	ports  int       // of all nodes
	cables []databaseCable
	hasLMC bool

	counterColumns []counterColumn // of the section that is being read

	faults  []*smp.NodeError
	damaged firstErrors
}

// readDatabase reads the sections that make the subnet, and those of facts.
func readDatabase(s *lines.Scanner, facts []sectionForm) (*Database, error) {
	d := &databaseReader{s: s, byGUID: map[ibmad.GUID]*smp.Node{}}
	forms := slices.Concat(subnetSections, facts)
	// ibdiagnet writes NODES and PORTS first, and the other sections depend on them.
	const basic = 2
	waiting, next := map[int]*Section{}, 0
	var cut error
	for section, err := range readSections(s) {
		if errors.Is(err, ErrTruncated) && len(d.nodes) > 0 {
			cut = err
			break
		} else if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(forms, func(form sectionForm) bool { return form.name == section.Name })
		switch {
		case i < 0:
		case d.Has(section.Name):
			err = s.ErrorAt(section.Line, "a second section %s: keep one database in a file", section.Name)
		case i == next || next >= basic:
			err = d.read(section, forms[i], i < len(subnetSections))
			next++
		default:
			section.keep()
			waiting[i] = section
		}
		if err != nil {
			return nil, err
		}
		d.Sections = append(d.Sections, section.Name)
	}
	for _, i := range slices.Sorted(maps.Keys(waiting)) {
		if err := d.read(waiting[i], forms[i], i < len(subnetSections)); err != nil {
			return nil, err
		}
	}
	return d.finish(cut)
}

// read takes the rows of a section. If the subnet needs it, any damage is an error.
func (d *databaseReader) read(section *Section, form sectionForm, needed bool) error {
	fail := func(err error) error {
		if needed {
			return err
		}
		d.damaged.add(err)
		return nil
	}
	for _, column := range form.required {
		if section.Columns != nil && section.Column(column) < 0 {
			return fail(d.s.ErrorAt(section.Line, "%s has no column %s", section.Name, column))
		}
	}
	r, count := &record{}, 0
	for row, err := range section.Rows() {
		count++
		if count > maxRows {
			return d.s.ErrorAt(row.Line, "%s has more than %d rows", section.Name, maxRows)
		}
		if err == nil {
			r.start(row)
			form.read(d, r)
			err = r.err
		}
		if err != nil && fail(err) != nil {
			return err
		}
	}
	return nil
}

// maxRows leaves room in PKEY for several partitions on every port.
const maxRows = 4 * MaxPorts

func (d *databaseReader) finish(cut error) (*Database, error) {
	if len(d.nodes) == 0 {
		return nil, d.s.ErrorAt(0, "%w: it has no NODES", ErrIncomplete)
	}
	if cut != nil {
		d.damaged.always(fmt.Errorf("%w: %w", ErrIncomplete, cut))
	}
	for _, name := range [...]string{"PORTS", "LINKS"} {
		if !d.Has(name) {
			d.damaged.always(d.s.ErrorAt(0, "%w: it has no section %s", ErrIncomplete, name))
		}
	}
	d.connect()
	d.Subnet = newSubnet(d.nodes, d.hasLMC)
	db := d.Database
	return &db, topologyError(d.Subnet, d.faults, d.damaged.join())
}

// record reads the fields of a row by the names of their columns. After a field
// that is not as wanted, err says so, and the row must not be used.
type record struct {
	Row
	err error

	// Every row of a section is asked for the same columns in the same order, so
	// that a name needs to be looked up only in the first.
	asked []askedColumn
	turn  int
}

type askedColumn struct {
	name  string
	index int
}

func (r *record) start(row Row) { r.Row, r.err, r.turn = row, nil, 0 }

func (r *record) text(column string) string {
	r.asked = grown(r.asked, r.turn+1)
	asked := &r.asked[r.turn]
	if asked.name != column {
		*asked = askedColumn{column, r.section.Column(column)}
	}
	r.turn++
	return itemAt(r.Fields, asked.index)
}

func (r *record) fail(format string, args ...any) {
	if r.err == nil {
		r.err = r.section.file.ErrorAt(r.Line, "%s: %w", r.section.Name, fmt.Errorf(format, args...))
	}
}

// optional returns a number that fits in so many bits, and whether there is one.
func (r *record) optional(column string, bits int) (uint64, bool) {
	n, ok := parseField(r.text(column))
	if !ok || n != Absent && n>>bits != 0 {
		r.fail("%s is not a number of up to %d bits", column, bits)
	}
	if r.err != nil || n == Absent {
		return 0, false
	}
	return n, true
}

// number is like optional, with 0 for a number that is absent.
func (r *record) number(column string, bits int) uint64 {
	n, _ := r.optional(column, bits)
	return n
}

// required is like number for one that cannot be absent.
func (r *record) required(column string, bits int) uint64 {
	n, ok := r.optional(column, bits)
	if !ok {
		r.fail("%s has no value", column)
	}
	return n
}
