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

// dataSize is the room for an attribute in an SMP, in bytes.
const dataSize = 64

// Without this bit in the modifier, a device may leave out or ignore PortInfo's extended speeds.
const extendedSpeeds = 1 << 31

// query is one Get or Set. It adds what real devices need for a PortInfo and an
// SL2VLTable.
type query struct {
	method   ibmad.Method
	to       Address
	modifier int64
	data     []byte
	into     ibmad.Attribute
	old      bool // the device seems to be older than FDR
}

// do sends the query, and waits for its outcome.
func (q *query) do(ctx context.Context, client *ibmad.Client) error {
	if client == nil {
		return errors.New("an SMP needs a client")
	}
	request, err := q.request()
	if err != nil {
		return err
	}
	reply, err := client.Do(ctx, &request)
	if q.fallBack(err) {
		return q.do(ctx, client)
	}
	return q.take(&reply, err)
}

func (q *query) request() (ibmad.Request, error) {
	const (
		// With either of these, a switch rewrites the SL2VL tables of all its ports.
		allPorts     = 3 << 16
		allPortsWait = 500 * time.Millisecond // as long as OpenSM waits
	)
	if q.into == nil {
		return ibmad.Request{}, errors.New("an SMP needs an attribute")
	}
	if err := ibmad.CheckClass(q.into, ibmad.ClassSMP); err != nil {
		return ibmad.Request{}, err
	}
	if q.modifier < 0 || q.modifier > math.MaxUint32 || len(q.data) > dataSize {
		return ibmad.Request{}, fmt.Errorf("an SMP has a 32-bit modifier and %d bytes of data, not %d and %d",
			dataSize, q.modifier, len(q.data))
	}
	request := ibmad.Request{
		To: ibmad.Endpoint{LID: q.to.lid}, Route: q.to.route, Class: ibmad.ClassSMP, ClassVersion: 1, Method: q.method,
		Attribute: q.into.AttributeID(), Modifier: ibmad.Modifier(q.modifier), Data: q.data,
	}
	if q.to.Key != 0 {
		request.ClassHeader = binary.BigEndian.AppendUint64(nil, uint64(q.to.Key))
	}
	if q.to.directed {
		request.Class = ibmad.ClassDirectedSMP
	}
	switch isSet := q.method == ibmad.MethodSet; {
	case isSet && request.Attribute == (*SL2VLTable)(nil).AttributeID() && q.modifier&allPorts != 0:
		request.MinTimeout = allPortsWait
	case isSet && q.isPortInfo() && hasExtendedSpeeds(q.data), q.asksForExtendedSpeeds():
		request.Modifier |= extendedSpeeds
	}
	return request, nil
}

func (q *query) isPortInfo() bool { return q.into.AttributeID() == (*PortInfo)(nil).AttributeID() }

func (q *query) asksForExtendedSpeeds() bool {
	return q.method != ibmad.MethodSet && q.modifier&extendedSpeeds == 0 && !q.old && q.isPortInfo()
}

// fallBack reports whether to ask again after this error, and if so changes the query. A
// device from before FDR may take the bit for the extended speeds as part of the port's number.
func (q *query) fallBack(err error) bool {
	if !errors.Is(err, ibmad.StatusInvalidField) || !q.asksForExtendedSpeeds() {
		return false
	}
	q.old = true
	return true
}

// take decodes the reply, or says which query has failed.
func (q *query) take(reply *ibmad.Reply, err error) error {
	if err == nil {
		err = q.into.UnmarshalBinary(reply.Data[:dataSize])
	}
	if err != nil {
		return fmt.Errorf("%v %s at %v: %w", q.method, reflect.Indirect(reflect.ValueOf(q.into)).Type().Name(), q.to, err)
	}
	return nil
}

// hasExtendedSpeeds reports whether an encoded PortInfo is that of a port with FDR or
// faster. The capability does not tell for a switch, which has it in port 0 alone.
func hasExtendedSpeeds(data []byte) bool {
	var info PortInfo
	if info.UnmarshalBinary(data) != nil {
		return false
	}
	speeds := info.LinkSpeedExtSupported | info.LinkSpeedExtEnabled |
		info.LinkSpeedExt2Supported | info.LinkSpeedExt2Enabled
	return speeds != 0 || info.Capabilities.Has(CapExtendedSpeeds)
}
