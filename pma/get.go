package pma

import (
	"context"
	"errors"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Get reads one attribute of one port. On a switch, port can be any of its
// ports, or [AllPorts]. On a host, it must be the port that has the LID.
//
//	counters, err := pma.Get[pma.PortCounters](ctx, client, paths, 7, 1)
//	info, err := pma.Get[ibmad.ClassPortInfo](ctx, client, paths, 7, 0)
func Get[A any, P smp.Attribute[A]](
	ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID, port ibmad.PortNum,
) (A, error) {
	var reply A
	err := GetInto(ctx, client, sls, lid, port, P(&reply))
	return reply, err
}

// GetInto is [Get] for an attribute whose type is known only at run time.
func GetInto(
	ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID, port ibmad.PortNum, into ibmad.Attribute,
) error {
	if into == nil {
		return errors.New("there is no attribute to read into")
	}
	if err := ibmad.CheckClass(into, ibmad.ClassPMA); err != nil {
		return err
	}
	to, err := locate(ctx, client, sls, lid, 0)
	if err != nil {
		return err
	}
	return to.get(ctx, port, into)
}

// Set sends one attribute, which clears the counters that its CounterSelect
// fields select on the port in its PortSelect. It returns the agent's reply. For
// the counters that have a [Counter], [ReadAndClear] is safer.
func Set[A any, P smp.Attribute[A]](
	ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID, value A,
) (A, error) {
	var reply A
	if err := ibmad.CheckClass(P(&value), ibmad.ClassPMA); err != nil {
		return reply, err
	}
	to, err := locate(ctx, client, sls, lid, 0)
	if err == nil {
		err = to.set(ctx, P(&value), P(&reply))
	}
	return reply, err
}
