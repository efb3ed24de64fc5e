package dump

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// holeComment starts the comment by which a file of ours admits to a hole.
const holeComment = "# Incomplete:"

// WriteHoles writes the error that came with a subnet as comments, to go before
// [WriteTopology] or [WritePorts]. [ReadTopology] then reports the holes again,
// and other tools pass over them. For a nil error it writes nothing.
func WriteHoles(w io.Writer, holes error) error {
	var b text
	partial, ok := errors.AsType[*smp.PartialError](holes)
	if !ok {
		partial = &smp.PartialError{Err: holes}
	}
	if partial.Err != nil {
		first, _, _ := strings.Cut(partial.Err.Error(), "\n")
		b = b.str(holeComment + " ").str(printableStart(first)).str("\n")
	}
	for _, at := range partial.Nodes {
		if !errors.Is(at, smp.ErrDuplicateLID) { // The file shows that by itself.
			b = b.hole(at.Node, at.Port, at.Err.Error())
		}
	}
	_, err := w.Write(b)
	return err
}

func (b text) hole(n *smp.Node, port ibmad.PortNum, cause string) text {
	return b.str(holeComment + " ").id(n).port(port).str(" ").str(printableStart(cause)).str("\n")
}

// printableStart makes any text printable, and short enough for ibsim's 256-byte lines.
func printableStart(s string) string {
	const most = 180
	return smp.Description(s[:min(len(s), most)]).String()
}

// warning is a sign in the file that it is not whole. It may tell where: by a
// node and a port, or by the directed route of a request that failed.
type warning struct {
	err   *Error
	node  ibmad.GUID
	port  ibmad.PortNum
	route []ibmad.PortNum // nil if none
}

// warn notes a warning at the current line. Past the limit, it replaces the latest.
func (d *draft) warn(err error) *warning {
	d.warnings = append(d.warnings[:min(len(d.warnings), MaxNodes)], warning{err: d.Errorf("%w", err)})
	return &d.warnings[len(d.warnings)-1]
}

func (d *draft) cutShort(where string) {
	if !d.cut {
		d.cut = true
		d.warn(fmt.Errorf("%w: %w %s", ErrIncomplete, ErrTruncated, where))
	}
}

// readHole reads what follows a holeComment.
func (d *draft) readHole(c cursor) {
	after := c
	after.expect(`"`)
	_, node, isID := parseNodeID(after.until('"'))
	after.expect("[")
	port := after.portNum()
	after.expect("]")
	if isID && !after.failed {
		c = after
	} else {
		node = 0
	}
	w := d.warn(fmt.Errorf("%w: %s", ErrIncomplete, printableStart(strings.TrimSpace(string(c.rest)))))
	w.node, w.port = node, port
}

var warningRoute = lazyPattern(`DR path (?:slid \d+; dlid \d+; )?0((?:,\d{1,3}){0,63})`)

// readWarning notes a tool's message about a request that failed.
func (d *draft) readWarning(line []byte) {
	w := d.warn(fmt.Errorf("%w: the tool warned: %s", ErrIncomplete, printableStart(string(line))))
	if match := warningRoute().FindSubmatch(line); match != nil {
		w.route = []ibmad.PortNum{}
		for hop := range strings.FieldsFuncSeq(string(match[1]), func(r rune) bool { return r == ',' }) {
			num, _ := strconv.ParseUint(hop, 10, 8) // too great a number gives 255, which no node has
			w.route = append(w.route, ibmad.PortNum(num))
		}
	}
}

// placeWarnings makes holes of the warnings whose place can be told, one for a
// port, and one error of the others.
func (d *draft) placeWarnings(subnet *smp.Subnet) (holes []*smp.NodeError, others error) {
	var unplaced firstErrors
	seen := map[smp.PortID]bool{}
	for _, w := range d.warnings {
		switch node, port := w.place(subnet); {
		case node == nil && errors.Is(w.err, ErrTruncated):
			unplaced.always(w.err)
		case node == nil:
			unplaced.add(w.err)
		case !seen[smp.PortID{GUID: node.GUID, Num: port}]:
			seen[smp.PortID{GUID: node.GUID, Num: port}] = true
			holes = append(holes, &smp.NodeError{Node: node, Port: port, Err: w.err})
		}
	}
	return holes, unplaced.join()
}

// place returns the node that a warning is about or, if the file lacks that node,
// the port whose cable leads towards it.
func (w *warning) place(subnet *smp.Subnet) (*smp.Node, ibmad.PortNum) {
	if w.node != 0 {
		return subnet.NodeByGUID(w.node), w.port
	}
	if w.route == nil || subnet.Origin == nil {
		return nil, 0
	}
	node := subnet.Origin.Node
	for _, num := range w.route {
		switch p := node.Port(num); {
		case p == nil:
			return nil, 0
		case p.Peer == nil:
			return node, num
		default:
			node = p.Peer.Node
		}
	}
	return node, 0
}
