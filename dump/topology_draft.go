package dump

import (
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/smp"
)

// draft is what the lines of a topology have said so far. Nodes are built only
// at the end, since a link can name a node long before its port count is known.
type draft struct {
	*lines.Scanner
	form       topologyForm
	latestLink toolLink

	nodes  []*draftNode
	listed []*draftNode // those with lines of their own, in the file's order
	byGUID [smp.Router + 1]map[ibmad.GUID]*draftNode
	byName map[string]*draftNode
	links  []draftLink

	origin   struct{ node, port ibmad.GUID }
	warnings []warning
	cut      bool
	hasLMC   bool // some host's line gives one
}

type draftNode struct {
	info        smp.NodeInfo // with the highest port seen so far, unless counted
	description string
	described   bool
	counted     bool // the file gives the number of ports
	named       bool // it goes by a free name, not by its GUID
	enhanced    bool
	lid         ibmad.LID // of a switch
	lmc         ibmad.LMC
	index       int32
	line        int // of its first line of its own, or 0
	node        *smp.Node
}

// draftEnd is one end of a cable, as one line has it.
type draftEnd struct {
	guid ibmad.GUID // 0 if not given
	node int32      // index in draft.nodes
	lid  ibmad.LID
	lmc  ibmad.LMC
	num  ibmad.PortNum
}

// draftLink is the line about one port. The port is idle if to.num is 0.
type draftLink struct {
	from, to draftEnd
	line     int
	link     smp.Link
	vlCap    smp.VLCount
	state    smp.PortState
}

func newDraft(s *lines.Scanner) *draft {
	d := &draft{Scanner: s, byName: map[string]*draftNode{}}
	for t := range d.byGUID {
		d.byGUID[t] = map[ibmad.GUID]*draftNode{}
	}
	return d
}

// setForm refuses a second form, which can only be a second topology.
func (d *draft) setForm(form topologyForm) error {
	if d.form != "" && d.form != form {
		return fmt.Errorf("%s follows %s: keep one topology in a file", form, d.form)
	}
	d.form = form
	return nil
}

// nodeByGUID returns the node, and first adds it if it is new.
func (d *draft) nodeByGUID(t smp.NodeType, guid ibmad.GUID) (n *draftNode, err error) {
	n = d.byGUID[t][guid]
	if n == nil {
		n, err = d.addNode(&draftNode{info: smp.NodeInfo{Type: t, NodeGUID: guid, PortGUID: guid}})
		d.byGUID[t][guid] = n
	}
	return n, err
}

// nodeByName is like nodeByGUID. The node is a host until its heading says otherwise.
func (d *draft) nodeByName(name []byte) (*draftNode, error) {
	if n := d.byName[string(name)]; n != nil {
		return n, nil
	}
	n := &draftNode{info: smp.NodeInfo{Type: smp.CA}, named: true}
	if err := n.describe(name); err != nil {
		return nil, err
	}
	d.byName[n.description] = n
	return d.addNode(n)
}

func (d *draft) addNode(n *draftNode) (*draftNode, error) {
	if len(d.nodes) == MaxNodes {
		return nil, fmt.Errorf("more than %d nodes", MaxNodes)
	}
	n.index = int32(len(d.nodes))
	d.nodes = append(d.nodes, n)
	return n, nil
}

// list notes that the current line is one of n's own.
func (d *draft) list(n *draftNode) {
	if n.line == 0 {
		n.line = d.Line()
		d.listed = append(d.listed, n)
	}
}

var errLongName = fmt.Errorf("a name is longer than %d bytes", MaxNameLength)

func (n *draftNode) describe(description []byte) error {
	if len(description) > MaxNameLength {
		return errLongName
	}
	n.described = true
	if n.description != string(description) {
		n.description = string(description)
	}
	return nil
}

func (d *draft) addLink(l draftLink) error {
	if len(d.links) == MaxPorts {
		return fmt.Errorf("more than %d ports", MaxPorts)
	}
	if len(d.links) == cap(d.links) {
		d.links = slices.Grow(d.links, len(d.links)) // append would copy them three times as often
	}
	l.line = d.Line()
	d.links = append(d.links, l)
	return nil
}

// lastLink returns the width and speed on the latest line about a port, if there is one.
func (d *draft) lastLink() smp.Link {
	if len(d.links) == 0 {
		return smp.Link{}
	}
	return d.links[len(d.links)-1].link
}
