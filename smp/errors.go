package smp

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
)

var (
	// ErrNoSubnet means that a function was given a nil [*Subnet].
	ErrNoSubnet = errors.New("there is no subnet")
	// ErrDuplicateGUID means that two nodes or ports have the same GUID.
	ErrDuplicateGUID = errors.New("duplicate GUID")
	// ErrDuplicateLID means that two ports have the same LID.
	ErrDuplicateLID = errors.New("duplicate LID")
	// ErrWrongNode means that an address now leads to another node than the
	// subnet has there: LIDs or cables have changed since.
	ErrWrongNode = errors.New("another node answers at its address")
)

// DuplicateGUIDError says which GUID is not unique. It matches [ErrDuplicateGUID].
type DuplicateGUIDError struct {
	GUID     ibmad.GUID
	evidence string
}

func duplicateGUID(guid ibmad.GUID, format string, args ...any) error {
	return &DuplicateGUIDError{guid, fmt.Sprintf(format, args...)}
}

// Error says how the duplicate showed.
func (e *DuplicateGUIDError) Error() string { return ErrDuplicateGUID.Error() + ": " + e.evidence }

// Unwrap returns [ErrDuplicateGUID].
func (e *DuplicateGUIDError) Unwrap() error { return ErrDuplicateGUID }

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
	if e.Node == nil {
		return fmt.Sprint(e.Err)
	}
	where := fmt.Sprintf("%v %v", e.Node.Type, e.Node.GUID)
	if name := e.Node.String(); name != e.Node.GUID.String() {
		where += fmt.Sprintf(" %q", name)
	}
	if e.Port != 0 {
		where += fmt.Sprintf(" port %d", e.Port)
	}
	return fmt.Sprintf("%s: %v", where, e.Err)
}

// Unwrap returns the cause.
func (e *NodeError) Unwrap() error { return e.Err }

// PartialError comes with a result that lacks the nodes or ports which the error lists.
// [errors.Is] and [errors.As] look at each of its causes. See [IsPartial].
type PartialError struct {
	Op    string // the job, such as "discover"
	Nodes []*NodeError
	Err   error // a cause that belongs to no single node, or nil
}

// Partial returns a [*PartialError], or nil if there are no errors to list.
func Partial(op string, nodes []*NodeError) error {
	if len(nodes) == 0 {
		return nil
	}
	return &PartialError{Op: op, Nodes: nodes}
}

// IsPartial reports whether err comes with a result that is incomplete but can be used.
// With any other error there is no result. That holds in every package:
//
//	subnet, err := smp.Discover(ctx, client)
//	if smp.IsPartial(err) {
//		log.Print(err) // go on with the rest
//	} else if err != nil {
//		return err
//	}
func IsPartial(err error) bool {
	_, ok := errors.AsType[*PartialError](err)
	return ok
}

// Error lists the first ten causes, a line for each, and counts the rest.
func (e *PartialError) Error() string {
	causes := e.Unwrap()
	if len(causes) == 1 {
		return fmt.Sprintf("%s: %v", e.Op, causes[0])
	}
	return fmt.Sprintf("%s: %d errors:\n\t%s", e.Op, len(causes), strings.Join(words.List(causes, 10), "\n\t"))
}

// Unwrap returns Err, if there is one, and the error of each node.
func (e *PartialError) Unwrap() []error {
	errs := make([]error, 0, len(e.Nodes)+1)
	if e.Err != nil {
		errs = append(errs, e.Err)
	}
	for _, err := range e.Nodes {
		errs = append(errs, err)
	}
	return errs
}
