package pma

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// shortWait is the time for about one attempt. It is used where an answer is unlikely.
const shortWait = 300 * time.Millisecond

// agent is what is known of the performance agent at one end port. It can be
// kept from sweep to sweep, for as long as the same device has the LID. A sweep
// then sends it nothing but counter reads.
type agent struct {
	target

	probed  bool // caps is known
	caps    Capabilities
	refused atomic.Uint64 // a CounterSet: the counters of the optional attributes that it lacks

	tickCode    uint8 // the Tick of its PortSamplesControl, or 0
	askedTick   bool
	tickSettled bool // the agent gave its Tick, or refused to
}

// reach looks up the agent's address, and reads its capabilities unless they are known.
func (a *agent) reach(
	ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID, guid ibmad.GUID,
) (err error) {
	a.target, err = locate(ctx, client, sls, lid, guid)
	if err != nil || a.probed {
		return err
	}
	var info ibmad.ClassPortInfo
	err = a.get(ctx, 0, &info)
	a.caps, a.probed = CapabilitiesOf(info), err == nil
	a.askedTick = false
	return err
}

// bothForms returns the counters that must be read in the narrow form as well as in the
// wide one. ConnectX-7 adapters leave 64-bit error counters at 0 while the narrow ones count.
// On switches the two forms agree, so a switch's port costs one request.
func bothForms(node *smp.Node) CounterSet {
	if node.Type == smp.Switch {
		return 0
	}
	return ErrorCounters
}

// read adds the wanted counters of one port to c. It reads the widest form of each
// counter. It also reads the narrow form if the counter is in both, or if its wide form
// is invalid.
func (a *agent) read(ctx context.Context, port ibmad.PortNum, want, both CounterSet, c *Counters) error {
	want &= ^(c.present | CounterSet(a.refused.Load()))
	for _, source := range sources {
		part := want & source.holds(a.caps)
		if part == 0 {
			continue
		}
		err := source.read(ctx, a.target, port, part, c)
		want &^= part &^ (both | c.invalid)
		switch {
		case err == nil:
		case source.optional && errors.Is(err, errors.ErrUnsupported):
			a.refused.Or(uint64(source.holds(a.caps)))
		case source.optional && errors.Is(err, ibmad.StatusInvalidField): // not on this port
		case errors.Is(err, ibmad.ErrTimeout) && a.caps.Has(CapKey):
			return fmt.Errorf("%w (a missing or wrong PM_Key looks like this too)", err)
		default:
			return err
		}
	}
	return nil
}

// clear clears counters of one port, in each attribute that has them, since a
// device may keep the narrow and the wide form apart.
func (a *agent) clear(ctx context.Context, port ibmad.PortNum, set CounterSet) error {
	for _, source := range sources {
		if part := set & source.holds(a.caps); part != 0 {
			if err := source.clear(ctx, a.target, port, part); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkClear refuses a set that [agent.clear] cannot clear.
func checkClear(set CounterSet) error {
	if set&FECCounters != 0 {
		return errors.New("FEC counters can be cleared only with Set")
	}
	return nil
}
