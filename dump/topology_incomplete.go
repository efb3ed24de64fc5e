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

// incompleteComment starts the comment that marks a node or port that could not be read, in a file
// that we wrote.
const incompleteComment = "# Incomplete:"

// WriteHoles writes the error that came with a subnet, which lists the nodes
// and ports that could not be read, as comments. Write them before
// [WriteTopology] or [WritePorts]. [ReadTopology] then reports the same nodes
// and ports again, and other tools pass over the comments. For a nil error it
// writes nothing.
func WriteHoles(w io.Writer, unread error) error {
	var b text
	partial, ok := errors.AsType[*smp.PartialError](unread)
	if !ok {
		partial = &smp.PartialError{Err: unread}
	}
	if partial.Err != nil {
		first, _, _ := strings.Cut(partial.Err.Error(), "\n")
		b = b.str(incompleteComment + " ").str(printableStart(first)).str("\n")
	}
	for _, at := range partial.Nodes {
		if !errors.Is(at, smp.ErrDuplicateLID) { // The file shows that by itself.
			b = b.incomplete(at.Node, at.Port, at.Err.Error())
		}
	}
	_, err := w.Write(b)
	return err
}

func (b text) incomplete(n *smp.Node, port ibmad.PortNum, cause string) text {
	return b.str(incompleteComment + " ").id(n).port(port).str(" ").str(printableStart(cause)).str("\n")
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

// readIncomplete reads what follows a incompleteComment.
func (d *draft) readIncomplete(c cursor) {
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

// placeWarnings turns the warnings that point to a node or port into node
// errors, one for each port. It joins the other warnings into one error.
func (d *draft) placeWarnings(subnet *smp.Subnet) (placed []*smp.NodeError, others error) {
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
			placed = append(placed, &smp.NodeError{Node: node, Port: port, Err: w.err})
		}
	}
	return placed, unplaced.join()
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
