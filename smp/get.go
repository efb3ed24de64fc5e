package smp

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// Address says where an SMP goes, and with which M_Key. Addresses are comparable.
type Address struct {
	// Key is exported so that fmt hides it: it cannot call the methods of an
	// unexported field.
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
func Get[A any, P Attribute[A], M Modifier](ctx context.Context, client *ibmad.Client, to Address, modifier M) (A, error) {
	var reply A
	err := GetInto(ctx, client, to, modifier, P(&reply))
	return reply, err
}

// GetInto is [Get] for an attribute that is chosen at run time, as from [Attributes].
func GetInto[M Modifier](ctx context.Context, client *ibmad.Client, to Address, modifier M, into ibmad.Attribute) error {
	return exchange(ctx, client, ibmad.MethodGet, to, int64(modifier), nil, into)
}

// Set writes one attribute, and returns it as the node has it afterwards. That
// can differ from what was sent. Start from a value that [Get] returned: it keeps
// the bits that have no field here. An attribute of another class gives
// [ibmad.ErrWrongClass].
//
// A Set of a [PortInfo] that has extended speeds carries bit 31 in its modifier. An
// [SL2VLTable] for all of a switch's ports is given 500 ms for each attempt.
func Set[A any, P Attribute[A], M Modifier](ctx context.Context, client *ibmad.Client, to Address, modifier M, value A) (A, error) {
	var reply A
	data, err := P(&value).AppendBinary(nil)
	if err != nil {
		return reply, err
	}
	err = exchange(ctx, client, ibmad.MethodSet, to, int64(modifier), data, P(&reply))
	return reply, err
}

// dataSize is the room for an attribute in an SMP, in bytes.
const dataSize = 64

func exchange(ctx context.Context, client *ibmad.Client, method ibmad.Method, to Address, modifier int64, data []byte, into ibmad.Attribute) error {
	if client == nil || into == nil {
		return errors.New("an SMP needs a client and an attribute")
	}
	if err := ibmad.CheckClass(into, ibmad.ClassSMP); err != nil {
		return err
	}
	if modifier < 0 || modifier > math.MaxUint32 || len(data) > dataSize {
		return fmt.Errorf("an SMP has a 32-bit modifier and %d bytes of data, not %d and %d", dataSize, modifier, len(data))
	}
	var key [8]byte
	binary.BigEndian.PutUint64(key[:], uint64(to.Key))
	request := ibmad.Request{
		To: ibmad.Endpoint{LID: to.lid}, Route: to.route, Class: ibmad.ClassSMP, ClassVersion: 1, Method: method,
		Attribute: into.AttributeID(), Modifier: ibmad.Modifier(modifier), ClassHeader: key[:], Data: data,
	}
	if to.directed {
		request.Class = ibmad.ClassDirectedSMP
	}
	reply, err := send(ctx, client, &request)
	if err == nil {
		err = into.UnmarshalBinary(reply.Data[:dataSize])
	}
	if err != nil {
		return fmt.Errorf("%v %s at %v: %w", method, reflect.Indirect(reflect.ValueOf(into)).Type().Name(), to, err)
	}
	return nil
}

// send adds what two attributes need on real devices, and sends the request.
func send(ctx context.Context, client *ibmad.Client, request *ibmad.Request) (ibmad.Reply, error) {
	const (
		// Without this bit, a device may leave out or ignore PortInfo's extended speeds.
		extendedSpeeds = 1 << 31
		// With either of these, a switch rewrites the SL2VL tables of all its ports.
		allPorts     = 3 << 16
		allPortsWait = 500 * time.Millisecond // as long as OpenSM waits
	)
	isSet, isPortInfo := request.Method == ibmad.MethodSet, request.Attribute == (*PortInfo)(nil).AttributeID()
	switch {
	case isSet && request.Attribute == (*SL2VLTable)(nil).AttributeID() && request.Modifier&allPorts != 0:
		request.MinTimeout = allPortsWait
	case isSet && isPortInfo && hasExtendedSpeeds(request.Data):
		request.Modifier |= extendedSpeeds
	case !isSet && isPortInfo && request.Modifier&extendedSpeeds == 0:
		request.Modifier |= extendedSpeeds
		reply, err := client.Do(ctx, request)
		if !errors.Is(err, ibmad.StatusInvalidField) {
			return reply, err
		}
		// A device from before FDR may take the bit for part of the port's number.
		request.Modifier &^= extendedSpeeds
	}
	return client.Do(ctx, request)
}

// hasExtendedSpeeds reports whether an encoded PortInfo is that of a port with FDR or
// faster. The capability does not tell for a switch, which has it in port 0 alone.
func hasExtendedSpeeds(data []byte) bool {
	var info PortInfo
	if info.UnmarshalBinary(data) != nil {
		return false
	}
	speeds := info.LinkSpeedExtSupported | info.LinkSpeedExtEnabled | info.LinkSpeedExt2Supported | info.LinkSpeedExt2Enabled
	return speeds != 0 || info.Capabilities.Has(CapExtendedSpeeds)
}
