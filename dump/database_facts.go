package dump

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/counterfield"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// SubnetManager is a manager that ibdiagnet found.
type SubnetManager struct {
	Port     *smp.Port
	State    smp.SMState
	Priority uint8
}

// Firmware is what a node runs.
type Firmware struct {
	Node                   *smp.Node
	DeviceID               uint16
	PSID                   string // names the kind of board; safe to print
	Major, Minor, SubMinor uint32
}

// Version returns the form "31.2012.1024", with four digits or more in the last part.
func (f Firmware) Version() string { return fmt.Sprintf("%d.%d.%04d", f.Major, f.Minor, f.SubMinor) }

// Temperature is that of a node's chip.
type Temperature struct {
	Node    *smp.Node
	Celsius float64
}

// Module is the end of a cable, or the transceiver, in a port. Its texts are safe to print.
type Module struct {
	Port                 *smp.Port
	Vendor, Part, Serial string
	Celsius              float64
	HasTemperature       bool
}

// Counters is a table with a column for each counter, and a row for each port.
type Counters struct {
	// Names are ibdiagnet's, such as SymbolErrorCounter. Where it has a second column
	// for a counter's 64-bit form, ending in Ext or Extended, the higher count is taken.
	Names []string
	Rows  []CounterRow
}

// CounterRow has a port's count for each of [Counters.Names], or [Absent].
type CounterRow struct {
	Port   *smp.Port
	Values []uint64
	// Narrow lists the columns where only the narrow form reaches the count, which may
	// therefore be stuck at that form's maximum.
	Narrow []int
	// Invalid lists the columns where the file has a value just under 2^64, which no
	// real count can reach. Values then has the other form's count, or Absent.
	Invalid []int
}

// Column returns the index of a counter in [CounterRow.Values], or -1. Letter case
// does not matter.
func (c Counters) Column(name string) int {
	return slices.IndexFunc(c.Names, func(have string) bool { return strings.EqualFold(have, name) })
}

var factSections = []sectionForm{
	{"SM_INFO", []string{"NodeGUID", "PortNumber", "SmState"}, (*databaseReader).readManager},
	{"PM_INFO", []string{"NodeGUID", "PortNumber"}, func(d *databaseReader, r *record) { d.readCounts(r, &d.Counters) }},
	{"PM_DELTA", []string{"NodeGUID", "PortNumber"}, func(d *databaseReader, r *record) { d.readCounts(r, &d.Deltas) }},
	{"NODES_INFO", []string{"NodeGUID"}, (*databaseReader).readFirmware},
	{"TEMP_SENSING", []string{"NodeGUID", "CurrentTemperature"}, (*databaseReader).readTemperature},
	{"PKEY", []string{"NodeGUID", "LocalPortNum", "PKey"}, (*databaseReader).readPKey},
	{"CABLE_INFO", []string{"NodeGUID", "PortNum"}, (*databaseReader).readModule},
	{"AR_INFO", []string{"NodeGUID"}, (*databaseReader).readAdaptive},
}

// port returns the port that a row is about, or nil, as for a host's port that is down.
func (d *databaseReader) port(r *record, numColumn string) *smp.Port {
	n, num := d.place(r, "NodeGUID", numColumn)
	if n == nil {
		return nil
	}
	return n.Port(num)
}

func (d *databaseReader) readManager(r *record) {
	state, priority := smp.SMState(r.required("SmState", 4)), uint8(r.number("Priority", 4))
	if p := d.port(r, "PortNumber"); p != nil {
		d.Managers = append(d.Managers, SubnetManager{p.EndPort(), state, priority})
	}
}

// counterColumn says where a column of the file goes in [Counters].
type counterColumn struct {
	field, counter int
	wide           bool // it has 64 bits
	reported       bool // as damaged
}

func (c *Counters) addColumns(names []string) []counterColumn {
	var wide, narrow []counterColumn
	for field, name := range names {
		if slices.Contains([]string{"nodeguid", "portguid", "portnumber"}, strings.ToLower(name)) {
			continue
		}
		short := name
		for _, suffix := range [...]string{"Ext", "Extended"} {
			if end := len(name) - len(suffix); end > 0 && strings.EqualFold(name[end:], suffix) {
				short = name[:end]
			}
		}
		if c.Column(short) < 0 {
			c.Names = append(c.Names, short)
		}
		if column := (counterColumn{field: field, counter: c.Column(short), wide: short != name}); column.wide {
			wide = append(wide, column)
		} else {
			narrow = append(narrow, column)
		}
	}
	// Put the wide forms first, so that a narrow form is used only where it is higher.
	return append(wide, narrow...)
}

func (d *databaseReader) readCounts(r *record, c *Counters) {
	if c.Names == nil {
		d.counterColumns = c.addColumns(r.section.Columns)
	}
	p := d.port(r, "PortNumber")
	if p == nil {
		return
	}
	row := CounterRow{Port: p, Values: slices.Repeat([]uint64{Absent}, len(c.Names))}
	for i := range d.counterColumns {
		column := &d.counterColumns[i]
		switch n, ok := parseField(r.Fields[column.field]); {
		case !ok && !column.reported:
			column.reported = true
			d.damaged.add(d.s.ErrorAt(r.Line, "%s: %q is not a number, here and perhaps in later rows",
				r.section.Name, r.section.Columns[column.field]))
		case !ok || n == Absent:
		case !counterfield.IsCount(n):
			row.Invalid = append(row.Invalid, column.counter)
		case row.Values[column.counter] == Absent || n > row.Values[column.counter]:
			row.Values[column.counter] = n
			if !column.wide && n > 0 {
				row.Narrow = append(row.Narrow, column.counter)
			}
		}
	}
	c.Rows = append(c.Rows, row)
}

func (d *databaseReader) readFirmware(r *record) {
	version := func(major, minor, subMinor string) [3]uint32 {
		return [...]uint32{uint32(r.number(major, 32)), uint32(r.number(minor, 32)), uint32(r.number(subMinor, 32))}
	}
	v := cmp.Or(version("FWInfo_Extended_Major", "FWInfo_Extended_Minor", "FWInfo_Extended_SubMinor"),
		version("FWInfo_Major", "FWInfo_Minor", "FWInfo_SubMinor"))
	device := uint16(r.number("HWInfo_DeviceID", 16))
	if n := d.node(r, "NodeGUID"); n != nil && v != [3]uint32{} {
		d.Firmware = append(d.Firmware, Firmware{n, cmp.Or(device, n.DeviceID), r.label("FWInfo_PSID"), v[0], v[1], v[2]})
	}
}

// label returns a text that is safe to print, or "" for one that is absent.
func (r *record) label(column string) string {
	text := strings.TrimSpace(words.Printable(r.text(column)))
	if slices.Contains([]string{"N/A", "NA", "UNKNOWN"}, strings.ToUpper(text)) {
		return ""
	}
	return strings.Clone(text)
}

// celsius reads a temperature, which may have a sign, a fraction and a C after it.
func (r *record) celsius(column string) (float64, bool) {
	text := r.text(column)
	if n, ok := parseField(text); ok {
		return float64(n), n != Absent
	}
	degrees, err := strconv.ParseFloat(strings.Trim(text, "Cc "), 64)
	if err != nil || math.IsNaN(degrees) || math.IsInf(degrees, 0) {
		r.fail("%s is not a temperature", column)
	}
	return degrees, r.err == nil
}

func (d *databaseReader) readTemperature(r *record) {
	degrees, ok := r.celsius("CurrentTemperature")
	if n := d.node(r, "NodeGUID"); n != nil && ok {
		d.Temperatures = append(d.Temperatures, Temperature{n, degrees})
	}
}

func (d *databaseReader) readPKey(r *record) {
	key := ibmad.PKey(r.number("PKey", 16) | r.number("Membership", 1)<<15)
	if d.PKeys == nil {
		d.PKeys = map[*smp.Port][]ibmad.PKey{}
	}
	if p := d.port(r, "LocalPortNum"); p != nil && key.Partition() != 0 {
		d.PKeys[p] = append(d.PKeys[p], key)
	}
}

func (d *databaseReader) readModule(r *record) {
	m := Module{Vendor: r.label("Vendor"), Part: r.label("PN"), Serial: r.label("SN")}
	if degrees, ok := r.celsius("Temperature"); ok {
		m.Celsius, m.HasTemperature = degrees, true
	}
	m.Port = d.port(r, "PortNum")
	if m.Port != nil {
		d.Modules = append(d.Modules, m)
	}
}

func (d *databaseReader) readAdaptive(r *record) {
	enabled := r.number("e", 8) != 0
	if n := d.node(r, "NodeGUID"); n != nil && enabled {
		d.Adaptive = append(d.Adaptive, n)
	}
}
