package pma

import (
	"context"
	"encoding"
	"errors"
	"fmt"
	"reflect"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// SLSource tells on which service level to reach a LID. It is called from many
// goroutines at once. The usual one is a *sa.Cache.
type SLSource interface {
	SL(ctx context.Context, lid ibmad.LID) (ibmad.SL, error)
}

// FixedSL is an [SLSource] that skips the look-up and gives one SL for every
// destination. With LASH, torus-2QoS or DFSSSP routing that can deadlock the fabric.
type FixedSL ibmad.SL

// SL returns sl itself.
func (sl FixedSL) SL(context.Context, ibmad.LID) (ibmad.SL, error) { return ibmad.SL(sl), nil }

// ErrUnknownSL means that a port was not asked, because the [SLSource] had no SL for it.
var ErrUnknownSL = errors.New("no SL known")

var errNoClient = errors.New("there is no client")

// Get reads one attribute of one port. The port of a switch can be any of its
// ports, or [AllPorts]; that of a host is the one that has the LID.
//
//	counters, err := pma.Get[pma.PortCounters](ctx, client, paths, 7, 1)
//	info, err := pma.Get[ibmad.ClassPortInfo](ctx, client, paths, 7, 0)
func Get[A any, P smp.Attribute[A]](ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID, port ibmad.PortNum) (A, error) {
	var reply A
	to, err := locate(ctx, client, sls, lid)
	if err == nil {
		err = to.get(ctx, port, P(&reply))
	}
	return reply, err
}

// Set sends one attribute, which clears the counters that its CounterSelect
// fields select on the port in its PortSelect. It returns the agent's reply. For
// the counters that have a [Counter], [ReadAndClear] is safer.
func Set[A any, P smp.Attribute[A]](ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID, value A) (A, error) {
	var reply A
	to, err := locate(ctx, client, sls, lid)
	if err == nil {
		err = to.set(ctx, P(&value), P(&reply))
	}
	return reply, err
}

// target is the way to a performance agent.
type target struct {
	client *ibmad.Client
	lid    ibmad.LID
	sl     ibmad.SL
}

func locate(ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID) (target, error) {
	switch {
	case client == nil:
		return target{}, errNoClient
	case !lid.IsUnicast():
		return target{}, ibmad.ErrNoLID
	case sls == nil:
		return target{}, fmt.Errorf("%w for LID %d: the SLSource is nil", ErrUnknownSL, lid)
	}
	sl, err := sls.SL(ctx, lid)
	if err != nil {
		return target{}, fmt.Errorf("%w for LID %d: %w", ErrUnknownSL, lid, err)
	}
	return target{client: client, lid: lid, sl: sl}, nil
}

func (to target) get(ctx context.Context, port ibmad.PortNum, reply ibmad.Attribute) error {
	if _, ok := reply.(*ibmad.ClassPortInfo); ok {
		return to.exchange(ctx, ibmad.MethodGet, nil, reply)
	}
	// Every other attribute has PortSelect in its second byte.
	return to.exchange(ctx, ibmad.MethodGet, []byte{0, byte(port)}, reply)
}

func (to target) set(ctx context.Context, value encoding.BinaryAppender, reply ibmad.Attribute) error {
	data, err := value.AppendBinary(nil)
	if err != nil {
		return err
	}
	return to.exchange(ctx, ibmad.MethodSet, data, reply)
}

func (to target) exchange(ctx context.Context, method ibmad.Method, data []byte, into ibmad.Attribute) error {
	reply, err := to.client.Do(ctx, &ibmad.Request{
		To: ibmad.Endpoint{LID: to.lid, SL: to.sl}, Class: ibmad.ClassPMA, ClassVersion: 1,
		Method: method, Attribute: into.AttributeID(), Data: data,
	})
	if err == nil {
		err = into.UnmarshalBinary(reply.Data)
	}
	if err != nil {
		return fmt.Errorf("%v %s at LID %d: %w", method, reflect.TypeOf(into).Elem().Name(), to.lid, err)
	}
	return nil
}
