package pma

import (
	"context"
	"encoding"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/errs"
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
var ErrUnknownSL = errs.UnknownSL

var errNoClient = errors.New("there is no client")

// Keyed returns an [SLSource] that makes each request carry the PM_Key of the port
// that it goes to. An agent that has a key ignores requests without it. It does not
// use keys.Neighbors.
//
// Calls that are given only a LID ask sls for the GUID of its port, in order to
// pick the key. If the ports have different keys, sls must therefore be a
// *sa.Cache.
func Keyed(sls SLSource, keys smp.Keys) SLSource {
	sls, _ = unwrap(sls)
	if sls == nil {
		return nil
	}
	return keyed{sls, &keys}
}

type keyed struct {
	SLSource
	keys *smp.Keys // a pointer, since fmt would show the value of an unexported field
}

func unwrap(sls SLSource) (SLSource, smp.Keys) {
	if k, ok := sls.(keyed); ok {
		return k.SLSource, *k.keys
	}
	return sls, smp.Keys{}
}

// target holds what is needed to reach a performance agent.
type target struct {
	client *ibmad.Client
	sls    SLSource
	lid    ibmad.LID
	sl     ibmad.SL
	guid   ibmad.GUID // of the port, or zero if the caller knew only the LID
	key    []byte     // the PM_Key as it is sent, or nil
}

func locate(ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID, guid ibmad.GUID) (target, error) {
	sls, keys := unwrap(sls)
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
	to := target{client: client, sls: sls, lid: lid, sl: sl, guid: guid}
	if len(keys.ByPort) > 0 {
		if to.guid, err = to.portGUID(ctx); err != nil {
			return target{}, fmt.Errorf("cannot tell which PM_Key to send: %w", err)
		}
	}
	if key := keys.Of(to.guid); key != 0 {
		to.key = binary.BigEndian.AppendUint64(nil, uint64(key))
	}
	return to, nil
}

func (to target) portGUID(ctx context.Context) (ibmad.GUID, error) {
	if to.guid != 0 {
		return to.guid, nil
	}
	paths, ok := to.sls.(interface {
		GID(context.Context, ibmad.LID) (ibmad.GID, error)
	})
	if !ok {
		return 0, fmt.Errorf("only the SA can tell which port has LID %d", to.lid)
	}
	gid, err := paths.GID(ctx, to.lid)
	return gid.GUID(), err
}

func (to target) gid(ctx context.Context) (ibmad.GID, error) {
	guid, guidErr := to.portGUID(ctx)
	local, localErr := to.client.LocalPort()
	if err := errors.Join(guidErr, localErr); err != nil {
		return ibmad.GID{}, fmt.Errorf("%w: %w", ibmad.ErrNeedsGID, err)
	}
	return ibmad.NewGID(local.GID.Prefix(), guid), nil
}

func (to target) get(ctx context.Context, port ibmad.PortNum, reply ibmad.Attribute) error {
	if _, ok := reply.(*ibmad.ClassPortInfo); ok {
		return to.exchange(ctx, ibmad.MethodGet, reply, nil, reply.UnmarshalBinary)
	}
	return to.exchange(ctx, ibmad.MethodGet, reply, selecting(port), reply.UnmarshalBinary)
}

// selecting returns the start of any attribute but ClassPortInfo, up to its PortSelect.
func selecting(port ibmad.PortNum) []byte { return []byte{0, byte(port)} }

func (to target) set(ctx context.Context, value encoding.BinaryAppender, reply ibmad.Attribute) error {
	data, err := value.AppendBinary(nil)
	if err != nil {
		return err
	}
	return to.exchange(ctx, ibmad.MethodSet, reply, data, reply.UnmarshalBinary)
}

func (to target) exchange(
	ctx context.Context, method ibmad.Method, kind ibmad.Attribute, data []byte, decode func([]byte) error,
) error {
	request := ibmad.Request{
		To: ibmad.Endpoint{LID: to.lid, SL: to.sl}, Class: ibmad.ClassPMA, ClassVersion: 1,
		Method: method, Attribute: kind.AttributeID(), ClassHeader: to.key, Data: data,
	}
	reply, err := to.client.Do(ctx, &request)
	if errors.Is(err, ibmad.ErrNeedsGID) { // only the refusal tells such a port from others
		if request.To.GID, err = to.gid(ctx); err == nil {
			reply, err = to.client.Do(ctx, &request)
		}
	}
	if err == nil {
		err = decode(reply.Data)
	}
	if err != nil {
		return fmt.Errorf("%v %s at LID %d: %w", method, reflect.TypeOf(kind).Elem().Name(), to.lid, err)
	}
	return nil
}
