package mlx

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/errs"
	"github.com/ibkit/ibkit/internal/mlxreg"
	"github.com/ibkit/ibkit/smp"
)

// Class is NVIDIA's management class. Its MADs have a vendor key in their first 8
// bytes of data, and then the attribute.
const Class ibmad.Class = 0x0a

// SLSource tells on which service level to reach a LID. It is called from many
// goroutines at once. The usual one is a *sa.Cache; a pma.FixedSL will do too.
type SLSource interface {
	SL(ctx context.Context, lid ibmad.LID) (ibmad.SL, error)
}

// ErrUnknownSL means that a device was not asked, because the [SLSource] had no SL for it.
var ErrUnknownSL = errs.UnknownSL

// Get reads one attribute of the class. The key is 0 where there are none. An attribute
// of another class gives [ibmad.ErrWrongClass].
//
//	info, err := mlx.Get[mlx.GeneralInfo](ctx, client, paths, 7, 0)
func Get[A any, P smp.Attribute[A]](
	ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID, key ibmad.Key,
) (A, error) {
	var reply A
	err := GetInto(ctx, client, sls, lid, key, P(&reply))
	return reply, err
}

// GetInto is [Get] for an attribute that is chosen at run time, as from [Attributes].
func GetInto(
	ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID, key ibmad.Key, into ibmad.Attribute,
) error {
	if into == nil {
		return errors.New("there is no attribute to get")
	}
	if err := ibmad.CheckClass(into, Class); err != nil {
		return err
	}
	a, err := locate(ctx, client, sls, lid, key)
	if err != nil {
		return err
	}
	return a.get(ctx, into)
}

// agent holds what is needed to reach a device's agent for NVIDIA's class.
type agent struct {
	client *ibmad.Client
	to     ibmad.Endpoint
	key    ibmad.Key
}

func locate(ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID, key ibmad.Key) (agent, error) {
	switch {
	case !lid.IsUnicast():
		return agent{}, ibmad.ErrNoLID
	case sls == nil:
		return agent{}, fmt.Errorf("%w for LID %d: the SLSource is nil", ErrUnknownSL, lid)
	}
	sl, err := sls.SL(ctx, lid)
	if err != nil {
		return agent{}, fmt.Errorf("%w for LID %d: %w", ErrUnknownSL, lid, err)
	}
	return agent{client: client, to: ibmad.Endpoint{LID: lid, SL: sl}, key: key}, nil
}

func (a agent) get(ctx context.Context, into ibmad.Attribute) error {
	data, err := a.ask(ctx, into.AttributeID(), 0, nil, 0)
	if err == nil {
		err = into.UnmarshalBinary(data)
	}
	if errors.Is(err, ibmad.ErrTimeout) {
		err = fmt.Errorf("%w; is the vendor key missing or wrong?", err)
	}
	if err != nil {
		name := reflect.Indirect(reflect.ValueOf(into)).Type().Name()
		return fmt.Errorf("%v %s at LID %d: %w", ibmad.MethodGet, name, a.to.LID, err)
	}
	return nil
}

// ask sends a Get, and returns what follows the key in the reply. Each attempt waits
// at least as long as given.
func (a agent) ask(
	ctx context.Context, id ibmad.AttributeID, modifier ibmad.Modifier, data []byte, wait time.Duration,
) ([]byte, error) {
	reply, err := a.client.Do(ctx, &ibmad.Request{
		To: a.to, Class: Class, ClassVersion: 1, Method: ibmad.MethodGet, Attribute: id, Modifier: modifier,
		Data: append(binary.BigEndian.AppendUint64(nil, uint64(a.key)), data...), MinTimeout: wait,
	})
	if err != nil {
		return nil, err
	}
	return reply.Data[mlxreg.KeySize:], nil
}
