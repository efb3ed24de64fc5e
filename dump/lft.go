package dump

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// LFT is the linear forwarding table of one switch.
type LFT struct {
	Switch ibmad.GUID // the node's GUID
	LID    ibmad.LID  // zero if the file does not say
	Name   string     // safe to print if it came from a reader

	// Ports has the output port for each LID from 0 to the table's top, and
	// [smp.NoRoute] where there is none.
	Ports []ibmad.PortNum
	// Destinations has the port that each LID stood for. It is shared among the
	// tables that agree, and may be shorter or longer than Ports. See [LFT.Destination].
	Destinations []*EndPort
	// Replaced lists, in order, the entries that a later line for the same LID
	// took the place of.
	Replaced []LFTEntry

	File string // where the table was read
	Line int    // the line of its header

	// peaks are the entries whose port is higher than all before it. The first
	// entry with a port that the switch lacks must be one of them.
	peaks []lftPeak
}

// LFTEntry is one line of a table.
type LFTEntry struct {
	LID         ibmad.LID
	Port        ibmad.PortNum
	Destination *EndPort // nil if the line has no port GUID
}

type lftPeak struct {
	lid  ibmad.LID
	port ibmad.PortNum
	line int
}

// Destination returns the port that a LID with a route stood for, or nil if its
// entry had no port GUID.
func (t *LFT) Destination(lid ibmad.LID) *EndPort { return itemAt(t.Destinations, int(lid)) }

// CheckPorts returns an [*Error] for the first line of the file that gave this
// table a port above last, the number of the switch's last port.
func (t *LFT) CheckPorts(last ibmad.PortNum) error {
	for _, peak := range t.peaks {
		if peak.port > last {
			return t.errorAt(peak.line, "LID %d goes to port %d, but the switch has %d ports", peak.lid, peak.port, last)
		}
	}
	return nil
}

func (t *LFT) errorAt(line int, format string, args ...any) *Error {
	name := t.Switch.String()
	if t.Name != "" {
		name += fmt.Sprintf(" %q", t.Name)
	}
	return &Error{File: t.File, Line: line, Err: fmt.Errorf("switch %s: %w", name, fmt.Errorf(format, args...))}
}

// WriteLFTs writes tables as OpenSM writes opensm-lfts.dump, which its file
// engine loads. It is fastest when the tables share their Destinations.
func WriteLFTs(w io.Writer, tables []*LFT) error {
	if slices.Contains(tables, nil) {
		return errNilTable
	}
	for _, t := range tables {
		if len(t.Ports) > int(ibmad.MaxUnicastLID)+1 {
			return t.errorAt(0, "the table has %d entries, more than there are unicast LIDs", len(t.Ports))
		}
	}
	out := bufio.NewWriterSize(w, writeSize)
	var form lftForm
	for _, t := range tables {
		top := max(len(t.Ports)-1, 0)
		fmt.Fprintf(out, "Unicast lids [0-%d] of switch Lid %d guid %v ('%s'):\n",
			top, t.LID, t.Switch, words.Printable(t.Name))
		form.prepare(t)
		form.write(out, t.Ports)
		if _, err := fmt.Fprintf(out, "%d lids dumped\n", top); err != nil {
			return err
		}
	}
	return out.Flush()
}

// lftForm is the text of a table with a line for every LID. From one switch to
// the next, only the ports have to be filled in.
type lftForm struct {
	destinations []*EndPort
	text         []byte
	starts       []int // of each LID's line, and the end of the last
}

func (f *lftForm) prepare(t *LFT) {
	if len(f.starts) > len(t.Ports) && slices.Equal(f.destinations, t.Destinations) {
		return
	}
	f.destinations, f.text, f.starts = t.Destinations, f.text[:0], append(f.starts[:0], 0)
	for lid := range t.Ports {
		b := text(appendHex(append(f.text, "0x"...), uint64(lid), 4, lowerDigits)).str(" 000 # ")
		if d := t.Destination(ibmad.LID(lid)); d != nil {
			b = b.str(d.typeWords()).str(" portguid ").guid(d.GUID).str(": '").str(words.Printable(d.Name)).str("'\n")
		} else {
			b = b.str("unknown node and type\n")
		}
		f.text, f.starts = b, append(f.starts, len(b))
	}
}

// write sends out each run of LIDs that have a route. An error stays in out.
func (f *lftForm) write(out *bufio.Writer, ports []ibmad.PortNum) {
	const portAt = len("0x0000 ")
	first := 0
	for lid, port := range ports {
		if port == smp.NoRoute {
			_, _ = out.Write(f.text[f.starts[first]:f.starts[lid]])
			first = lid + 1
			continue
		}
		digits := f.text[f.starts[lid]+portAt:][:3]
		digits[0], digits[1], digits[2] = '0'+byte(port/100), '0'+byte(port/10%10), '0'+byte(port%10)
	}
	_, _ = out.Write(f.text[f.starts[first]:f.starts[len(ports)]])
}
