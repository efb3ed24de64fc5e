package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// MaxLFTBytes limits the memory for the tables of one dump. Those of the
// largest subnet take a sixth of it.
const MaxLFTBytes = 1 << 30

// ReadLFTs reads forwarding tables as OpenSM (opensm-lfts.dump, opensm.fdbs),
// ibroute and dump_fts write them, or several such files joined. If r is an
// [*os.File] that is a folder, it reads each file in there that is not hidden.
//
// There is one table for each switch, in the order of the file; if a switch has two,
// the later one counts. The warnings do not make the tables unusable, but the user
// should see them. They name a LID or a switch that comes twice, or LIDs that the tool
// left out.
//
// If tables were cut short, the result has all that was read, and comes with a
// [*smp.PartialError] that lists them and matches [ErrTruncated]. Such an error
// also lists the blocks that dump_fts failed to read, whose LIDs get no route.
func ReadLFTs(r io.Reader) (tables []*LFT, warnings []*Error, err error) {
	reader := lftReader{index: map[ibmad.GUID]int{}}
	if dir, ok := r.(*os.File); ok && isFolder(dir.Stat()) {
		err = reader.readFolder(dir.Name())
	} else {
		err = reader.readFile(r)
	}
	if err != nil {
		return nil, nil, err
	}
	reader.clearFailedBlocks()
	return reader.tables, reader.warnings, partial("read tables", errors.Join(reader.incomplete...))
}

// lftFormat is the tool that wrote a table, as far as it matters.
type lftFormat uint8

const (
	lftOpenSM lftFormat = iota
	lftIBRoute
	lftFDBS
)

type lftReader struct {
	s          *lines.Scanner
	tables     []*LFT
	warnings   []*Error
	index      map[ibmad.GUID]int // into tables
	incomplete []error
	failed     []lftBlock
	size       int // bytes, against MaxLFTBytes
	opened     int // tables, against maxTables

	// What stays the same from table to table.
	format       lftFormat
	destinations []*EndPort
	cache        []cachedEntry // by LID

	lftProgress
}

// lftProgress is what is known of the table that is being read.
type lftProgress struct {
	table        *LFT // nil between tables
	entries      int
	last         ibmad.LID // of the latest entry
	highest      ibmad.LID
	highestPort  ibmad.PortNum
	firstRepeat  int  // a line
	ownsDestList bool // no other table has r.destinations
}

func isFolder(info fs.FileInfo, err error) bool { return err == nil && info.IsDir() }

func (r *lftReader) readFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return &Error{File: dir, Err: errors.Unwrap(err)}
	}
	for _, entry := range entries {
		if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		_, err := readFile(filepath.Join(dir, entry.Name()), func(f io.Reader) (*lftReader, error) {
			return r, r.readFile(f)
		})
		// People keep the topology, or a note, beside their tables.
		if other, ok := errors.AsType[*Error](err); ok && other.Line == 0 && errors.Is(err, ErrWrongKind) {
			other.Err = fmt.Errorf("passed over: %w", other.Err)
			r.warnings = append(r.warnings, other)
		} else if err != nil {
			return err
		}
	}
	if len(r.tables) == 0 {
		return &Error{File: dir, Err: fmt.Errorf("%w: no file in this folder is %v", ErrWrongKind, lines.LFTs)}
	}
	return nil
}

func (r *lftReader) readFile(file io.Reader) error {
	r.s = lines.NewScanner(file, lines.LFTs)
	sizeBefore := r.size
	switch err := eachLine(r.s, r.line, "Unicast lids", "dump_ucast_routes:"); {
	case errors.Is(err, ErrTruncated):
		r.incomplete = append(r.incomplete, err)
		r.closeTable()
	case err != nil:
		return err
	case r.size == sizeBefore:
		return r.s.Missing(lines.LFTs)
	}
	r.endWithoutTrailer()
	return nil
}

var (
	lftHeaderLike = lazyPattern(`^([^#].*)?(Unicast\W+lids|dump_ucast_routes:)`)
	lftHeader     = lazyPattern(`Unicast\s+lids\s*\[(\w+)-(\w+)\]\s*of\s+switch\s+` +
		`(?:Lid\s+(\w+)\s)?.*?guid\s+0x([0-9a-f]{1,16})(?:\s*\((.*)\))?\s*:?$`)
	fdbsHeader = lazyPattern(`dump_ucast_routes:\s*Switch\s+0x([0-9a-f]{1,16})$`)
	privateLFT = lazyPattern(`^PLFT_NUM:\s*[1-9]`) // ibdiagnet counts them from 0
	lftTrailer = lazyPattern(`^(\d+)\s+(?:valid\s+)?lids\s+dumped\b`)
)

func (r *lftReader) line(line []byte) error {
	switch {
	case startsWithLID(line):
		return r.entry(line)
	case len(line) == 0 || line[0] == '#':
	case lftTrailer().Match(line):
		r.trailer(line)
	case lftHeaderLike().Match(line):
		return r.header(line)
	case hasPrefixFold(line, "Multicast mlids"):
		return r.s.Errorf("%w: here starts %v, which must be taken out", ErrWrongKind, lines.MFTs)
	case bytes.Contains(line, []byte("iberror:")):
		r.toolError(line)
	case privateLFT().Match(line):
		return r.s.Errorf("%s: a switch with several private forwarding tables is not supported", excerpt(line))
	case bytes.Contains(line, []byte("SubnGet(LFT) failed")):
		return r.failedBlock(line)
	case r.table != nil && entryLike().Match(line):
		return r.damaged(line)
	}
	return nil
}

func (r *lftReader) header(line []byte) error {
	if r.table != nil && r.format == lftFDBS && r.entries > 0 && r.highest < r.top() {
		r.warn(r.table, r.table.Line, "the table ends at LID %d, but those before it at %d", r.highest, r.top())
		r.closeTable()
	}
	r.endWithoutTrailer()
	t := &LFT{File: r.s.Name(), Line: r.s.Line()}
	if m := fdbsHeader().FindSubmatch(line); m != nil {
		t.Switch, _ = ibmad.ParseGUID(string(m[1]))
		return r.openTable(t, lftFDBS, 0)
	}
	m := lftHeader().FindSubmatch(line)
	if m == nil {
		return r.s.Errorf("damaged header %s: want its range of LIDs and the switch's GUID", excerpt(line))
	}
	first, err1 := ibmad.ParseLID(string(m[1]))
	top, err2 := ibmad.ParseLID(string(m[2]))
	if err1 != nil || err2 != nil || top > ibmad.MaxUnicastLID {
		return r.s.Errorf("damaged header: [%s-%s] is not a range of unicast LIDs", m[1], m[2])
	}
	t.LID, _ = ibmad.ParseLID(string(m[3]))
	t.Switch, _ = ibmad.ParseGUID(string(m[4]))
	format, name := lftIBRoute, m[5]
	if !hasPrefixFold(m[2], "0x") {
		format = lftOpenSM
		name = bytes.TrimSuffix(bytes.TrimPrefix(name, []byte("'")), []byte("'"))
	}
	t.Name = words.Printable(string(name))
	if first > 1 {
		r.warn(t, t.Line, "the dump leaves out the LIDs below %d", first)
	}
	return r.openTable(t, format, top)
}

func (r *lftReader) openTable(t *LFT, format lftFormat, top ibmad.LID) error {
	r.opened++
	if r.opened > maxTables {
		return r.s.Errorf("%w", errManyTables)
	}
	if format != r.format {
		r.format, r.destinations, r.cache = format, nil, nil
	}
	if i, ok := r.index[t.Switch]; ok {
		earlier := r.tables[i]
		where := fmt.Sprintf("line %d", earlier.Line)
		if earlier.File != t.File {
			where += " of " + earlier.File
		}
		r.warn(t, t.Line, "this table replaces the one at %s", where)
		r.tables[i] = t
	} else {
		r.index[t.Switch] = len(r.tables)
		r.tables = append(r.tables, t)
	}
	r.lftProgress = lftProgress{table: t}
	if format == lftFDBS { // it gives no top LID, so expect that of the earlier tables
		top = ibmad.LID(max(len(r.cache)-1, 0))
	}
	return r.grow(top)
}

// grow makes room in the table for the LIDs up to top.
func (r *lftReader) grow(top ibmad.LID) error {
	size, have := int(top)+1, len(r.table.Ports)
	if err := r.countMemory(size - have); err != nil {
		return err
	}
	r.table.Ports = append(r.table.Ports, slices.Repeat([]ibmad.PortNum{smp.NoRoute}, size-have)...)
	if more := size - len(r.cache); more > 0 {
		r.cache = grown(r.cache, size)
		if r.format != lftFDBS {
			r.destinations = grown(r.destinations, size)
		}
		return r.countMemory(more * pointerSize)
	}
	return nil
}

const pointerSize = strconv.IntSize / 8

func (r *lftReader) countMemory(size int) error {
	r.size += size
	if r.size > MaxLFTBytes {
		return r.s.Errorf("the tables take more than %d MiB, far more than those of any subnet", MaxLFTBytes>>20)
	}
	return nil
}

func (r *lftReader) warn(t *LFT, line int, format string, args ...any) {
	r.warnings = append(r.warnings, t.errorAt(line, format, args...))
}

func (r *lftReader) top() ibmad.LID { return ibmad.LID(len(r.table.Ports) - 1) }

func (r *lftReader) trailer(line []byte) {
	if r.table == nil {
		return
	}
	// Only ibroute's number is a count. OpenSM's repeats the top LID.
	if r.format == lftIBRoute {
		if count := string(lftTrailer().FindSubmatch(line)[1]); count != strconv.Itoa(r.entries) {
			r.warn(r.table, r.s.Line(), "the table has %d entries, but %s were dumped", r.entries, count)
		}
		if top := r.top(); top%smp.LIDsPerLFTBlock == 0 && r.highest < top {
			r.warn(r.table, r.s.Line(),
				"the table lacks LID %d: ibroute and dump_fts leave out a top LID that is a multiple of 64", top)
		}
	}
	r.closeTable()
}

// toolError deals with the line with which ibroute gives up. Some versions ask
// for a block past the top, and so fail after a whole table.
func (r *lftReader) toolError(line []byte) {
	if r.table == nil {
		r.warnings = append(r.warnings, r.s.Errorf("a table may be missing: %s", excerpt(line)))
	} else if r.entries > 0 && r.highest/smp.LIDsPerLFTBlock == r.top()/smp.LIDsPerLFTBlock {
		r.closeTable()
	}
}

// endWithoutTrailer ends the table, if one is still open at a header or at the
// end of a file.
func (r *lftReader) endWithoutTrailer() {
	if r.table == nil {
		return
	}
	why := fmt.Sprintf("the table ends at LID %d of %d", r.highest, r.top())
	switch {
	case r.format != lftFDBS:
		why += `, with no "lids dumped" line`
	case r.entries == 0:
		why = "the table has no entries"
	case r.highest == r.top():
		r.closeTable()
		return
	}
	if repeats := r.repeats(); repeats != "" {
		why += ", and " + repeats
	}
	r.incomplete = append(r.incomplete, r.table.errorAt(r.table.Line, "%w: %s", ErrTruncated, why))
	r.closeTable()
}

func (r *lftReader) closeTable() {
	if r.table == nil {
		return
	}
	if repeats := r.repeats(); repeats != "" {
		r.warn(r.table, r.firstRepeat, "%s; the last entry counts", repeats)
	}
	r.table.Destinations = r.destinations
	r.table = nil
}

// repeats describes the LIDs that the table has more than once, or returns "".
func (r *lftReader) repeats() string {
	replaced := r.table.Replaced
	if len(replaced) == 0 {
		return ""
	}
	times := 1
	for _, entry := range replaced {
		if entry.LID == replaced[0].LID {
			times++
		}
	}
	summary := fmt.Sprintf("LID %d comes %d times", replaced[0].LID, times)
	if others := len(replaced) + 1 - times; others > 0 {
		summary += fmt.Sprintf(" (%d more lines repeat other LIDs)", others)
	}
	return summary
}
