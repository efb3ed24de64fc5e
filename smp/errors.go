package smp

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
)

var (
	// ErrDuplicateGUID means that two nodes or ports have the same GUID.
	ErrDuplicateGUID = errors.New("duplicate GUID")
	// ErrDuplicateLID means that two ports have the same LID.
	ErrDuplicateLID = errors.New("duplicate LID")
	// ErrWrongNode means that an address now leads to another node than the
	// subnet has there: LIDs or cables have changed since.
	ErrWrongNode = errors.New("another node answers at its address")
)

// NodeError is what went wrong at one node, or at one of its ports.
type NodeError struct {
	Node *Node
	Port ibmad.PortNum // 0 for the node as a whole
	Err  error
}

// Errorf returns an error at this port. Its cause is made as by [fmt.Errorf].
func (p *Port) Errorf(format string, args ...any) *NodeError {
	return &NodeError{Node: p.Node, Port: p.Num, Err: fmt.Errorf(format, args...)}
}

// Error names the node and the port, and then the cause.
func (e *NodeError) Error() string {
	where := fmt.Sprintf("%v %v", e.Node.Type, e.Node.GUID)
	if name := e.Node.Name(); name != e.Node.GUID.String() {
		where += fmt.Sprintf(" %q", name)
	}
	if e.Port != 0 {
		where += fmt.Sprintf(" port %d", e.Port)
	}
	return where + ": " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *NodeError) Unwrap() error { return e.Err }

// PartialError comes with a result that is good except at the nodes that it
// lists. [errors.Is] and [errors.As] look at each of them.
type PartialError struct {
	Op    string // the job, such as "discover"
	Nodes []*NodeError
}

// Partial returns a [*PartialError], or nil if there are no errors to list.
func Partial(op string, nodes []*NodeError) error {
	if len(nodes) == 0 {
		return nil
	}
	return &PartialError{Op: op, Nodes: nodes}
}

// Error lists the first ten errors, a line for each, and counts the rest.
func (e *PartialError) Error() string {
	const shown = 10
	if len(e.Nodes) == 1 {
		return fmt.Sprintf("%s: %v", e.Op, e.Nodes[0])
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %d errors:", e.Op, len(e.Nodes))
	for _, err := range e.Nodes[:min(shown, len(e.Nodes))] {
		fmt.Fprintf(&text, "\n\t%v", err)
	}
	if len(e.Nodes) > shown {
		fmt.Fprintf(&text, "\n\tand %d more", len(e.Nodes)-shown)
	}
	return text.String()
}

// Unwrap returns the error of each node.
func (e *PartialError) Unwrap() []error {
	errs := make([]error, len(e.Nodes))
	for i, err := range e.Nodes {
		errs[i] = err
	}
	return errs
}
