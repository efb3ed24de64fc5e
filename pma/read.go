package pma

import (
	"context"
	"errors"

	"github.com/ibkit/ibkit/ibmad"
)

// Read reads those counters of a set that one port has. It reads both forms of the
// [ErrorCounters], and gives the higher count. The LID and the port are as for [Get].
//
//	counters, err := pma.Read(ctx, client, paths, 7, 1, pma.ErrorCounters|pma.TrafficCounters)
func Read(
	ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID, port ibmad.PortNum, set CounterSet,
) (Counters, error) {
	return new(agent).readOnce(ctx, client, sls, lid, port, set)
}

// ReadAndClear is like [Read], and then clears the counters that it has read.
// If the read fails it clears nothing. If the clear fails, it returns the
// counters with the error. A clear blinds every other monitor of the port.
// It refuses [AllPorts] and the [FECCounters].
func ReadAndClear(
	ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID, port ibmad.PortNum, set CounterSet,
) (Counters, error) {
	if err := checkClear(set); err != nil {
		return Counters{}, err
	}
	if port == AllPorts {
		return Counters{}, errors.New("a sum can hide errors, so clear the ports one by one")
	}
	var a agent
	counters, err := a.readOnce(ctx, client, sls, lid, port, set)
	if err != nil {
		return Counters{}, err
	}
	return counters, a.clear(ctx, port, counters.present)
}

func (a *agent) readOnce(
	ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID, port ibmad.PortNum, set CounterSet,
) (Counters, error) {
	var c Counters
	if err := a.reach(ctx, client, sls, lid, 0); err != nil {
		return Counters{}, err
	}
	if err := a.read(ctx, port, set, ErrorCounters, &c); err != nil {
		return Counters{}, err
	}
	return c, nil
}
