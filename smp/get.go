package smp

import (
	"context"

	"github.com/ibkit/ibkit/ibmad"
)

// Address says where an SMP goes, and with which M_Key. Addresses are comparable.
type Address struct {
	// Key is exported so that fmt does not print its value: fmt cannot call the methods
	// of an unexported field.
	Key ibmad.Key

	route    ibmad.Route
	lid      ibmad.LID
	directed bool
}

// ByLID returns the address of the port that has this LID.
func ByLID(lid ibmad.LID) Address { return Address{lid: lid} }

// ByRoute returns the address of the port at the end of a directed route.
func ByRoute(route ibmad.Route) Address { return Address{route: route, directed: true} }

// WithKey returns the same address with an M_Key.
func (a Address) WithKey(key ibmad.Key) Address {
	a.Key = key
	return a
}

// Route returns the directed route, and false for an address by LID.
func (a Address) Route() (ibmad.Route, bool) { return a.route, a.directed }

// String returns the form "LID 7" or "route 0,1,7".
func (a Address) String() string {
	if a.directed {
		return "route " + a.route.String()
	}
	return "LID " + a.lid.String()
}

// Attribute is satisfied by a pointer to an attribute type A. Go infers it.
type Attribute[A any] interface {
	*A
	ibmad.Attribute
}

// Modifier is any number that picks one instance of an attribute: a port, a
// block, or the result of a function such as [SL2VLModifier]. It is 0 for an
// attribute of which a node has only one.
type Modifier interface {
	~uint8 | ~uint16 | ~uint32 | int
}

// Get reads one attribute. One of another class gives [ibmad.ErrWrongClass].
//
//	info, err := smp.Get[smp.PortInfo](ctx, client, smp.ByLID(7), 1)
//
// A Get of [PortInfo] asks for the extended speeds, with bit 31 of the modifier.
func Get[A any, P Attribute[A], M Modifier](
	ctx context.Context, client *ibmad.Client, to Address, modifier M,
) (A, error) {
	var reply A
	err := GetInto(ctx, client, to, modifier, P(&reply))
	return reply, err
}

// GetInto is [Get] for an attribute that is chosen at run time, as from [Attributes].
func GetInto[M Modifier](
	ctx context.Context, client *ibmad.Client, to Address, modifier M, into ibmad.Attribute,
) error {
	q := query{method: ibmad.MethodGet, to: to, modifier: int64(modifier), into: into}
	return q.do(ctx, client)
}

// getter is [GetInto] by way of a client or of a [Sender].
type getter func(to Address, modifier ibmad.Modifier, into ibmad.Attribute) error

func getterOf(ctx context.Context, client *ibmad.Client) getter {
	return func(to Address, modifier ibmad.Modifier, into ibmad.Attribute) error {
		return GetInto(ctx, client, to, modifier, into)
	}
}

// Set writes one attribute, and returns it as the node has it afterwards. That
// can differ from what was sent. Start from a value that [Get] returned: it keeps
// the bits that have no field here. An attribute of another class gives
// [ibmad.ErrWrongClass].
//
// A Set of a [PortInfo] that has extended speeds carries bit 31 in its modifier. An
// [SL2VLTable] for all of a switch's ports is given 500 ms for each attempt.
func Set[A any, P Attribute[A], M Modifier](
	ctx context.Context, client *ibmad.Client, to Address, modifier M, value A,
) (A, error) {
	var reply A
	data, err := P(&value).AppendBinary(nil)
	if err != nil {
		return reply, err
	}
	q := query{method: ibmad.MethodSet, to: to, modifier: int64(modifier), data: data, into: P(&reply)}
	err = q.do(ctx, client)
	return reply, err
}
