package pma

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/smp"
)

func (m *Monitor) where(keep func(*device) bool) (devices []*device) {
	for _, d := range m.devices {
		if keep(d) {
			devices = append(devices, d)
		}
	}
	return devices
}

// visit calls do for some devices, and returns their errors.
func (m *Monitor) visit(
	ctx context.Context, devices []*device, do func(*device, *smp.Device) error,
) ([]*smp.NodeError, error) {
	ends := make([]*smp.Port, len(devices))
	for i, d := range devices {
		ends[i] = d.end
	}
	v := smp.NewVisit(m.client, m.subnet, ends)
	err := v.Each(ctx, func(_ context.Context, at *smp.Device) error { return do(devices[at.Index], at) })
	return v.Holes(), err
}

// read reads the devices that the sweep has no result for, and reports whether the state
// of any changed. With mayStop, it stops once very many devices have stopped answering,
// because a discovery finds out faster which of the rest are cut off.
func (m *Monitor) read(ctx context.Context, mayStop bool) (bool, error) {
	const tooMany = fanout.Devices / 2

	var news atomic.Int64
	_, err := m.visit(ctx, m.where((*device).isDue), func(d *device, at *smp.Device) error {
		if mayStop && news.Load() >= tooMany {
			return nil
		}
		err := m.readDevice(ctx, d, at)
		event := answered
		switch {
		case ctx.Err() != nil:
			return err
		case errors.Is(err, ibmad.ErrTimeout) && !errors.Is(err, ErrUnknownSL):
			event = timedOut
		case err != nil:
			event = refused
		}
		if d.on(event) {
			news.Add(1)
		}
		if err != nil {
			d.reset()
			d.fail(err)
		}
		return err
	})
	return news.Load() > 0, err
}

func (m *Monitor) readDevice(ctx context.Context, d *device, at *smp.Device) (err error) {
	if err := m.reach(ctx, d); err != nil {
		return err
	}
	d.results, err = d.readCounters(ctx, at, m.counters&^FECCounters)
	if err == nil && d.showsJump(d.results) { // one garbled reply would stay in a total for good
		d.results, err = d.readCounters(ctx, at, m.counters&^FECCounters)
	}
	if err == nil {
		d.readTicks(ctx)
		d.readFEC(ctx, at, m.counters&FECCounters)
	}
	return err
}

func (m *Monitor) reach(ctx context.Context, d *device) error {
	if err := checkLID(m.subnet, d.end); err != nil && d.state.isListed() {
		return err
	}
	if !d.state.isSilent() {
		return d.agent.reach(ctx, m.client, m.sls, d.end.LID(), d.end.GUID)
	}
	brief, cancel := context.WithTimeout(ctx, shortWait)
	defer cancel()
	err := d.agent.reach(brief, m.client, m.sls, d.end.LID(), d.end.GUID)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("LID %d: still %w", d.lid, ibmad.ErrTimeout)
	}
	return err
}

// suspects returns the devices whose LIDs must be verified before their readings are
// accepted, or before they are sent a clear.
func (m *Monitor) suspects(quiet bool) []*device {
	return m.where(func(d *device) bool {
		return !d.verified && (d.beganToRefuse() || d.anyReading(func(h *history, r *Reading) bool {
			return !d.state.isListed() || h.isOdd(r) || !quiet && h.isBusy(r) ||
				m.clearsStuck && r.Counters.stuck&^FECCounters != 0
		}))
	})
}

// prefersDiscovery reports whether one discovery puts less load on the SA than a query for
// each suspect, as after somebody has cleared the whole subnet.
func (m *Monitor) prefersDiscovery(suspects []*device) bool {
	return m.verify != nil && len(suspects) > max(fanout.Devices, len(m.devices)/2)
}

// verifyLIDs asks who has the LID of each suspect. One that cannot be verified loses
// its readings.
func (m *Monitor) verifyLIDs(ctx context.Context, suspects []*device) error {
	// Give up on a dead SA, or every few suspects would cost another timeout.
	const maxUnanswered = 16

	var unanswered atomic.Int64 // in a row
	ask, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	_, err := m.visit(ctx, suspects, func(d *device, at *smp.Device) error {
		var err error
		if m.verify != nil {
			err = m.verify(ask, m.client, d.end)
		} else {
			err = at.VerifyLID(ctx)
		}
		switch {
		case err == nil:
			d.verified = true
			unanswered.Store(0)
			return nil
		case errors.Is(err, smp.ErrWrongNode):
			d.on(lidTaken)
			d.fail(err)
			return err
		case ask.Err() != nil:
			err = context.Cause(ask)
		case errors.Is(err, ibmad.ErrTimeout) && unanswered.Add(1) == maxUnanswered:
			giveUp(fmt.Errorf("%w to the checks of other LIDs, so this one was not tried", ibmad.ErrTimeout))
		}
		d.fail(fmt.Errorf("the counters were not used, since LID %d could not be checked: %w", d.lid, err))
		return err
	})
	for _, d := range suspects {
		if d.state == displaced {
			m.on(addressesLost)
		}
	}
	return err
}

// clearStuck clears the stuck counters of the ports that the sweep has just read.
// Their LIDs have been verified.
func (m *Monitor) clearStuck(ctx context.Context) error {
	unread, err := m.visit(ctx, m.devices, func(d *device, _ *smp.Device) error {
		for _, h := range d.ports {
			set := h.stuck & h.recent &^ FECCounters
			if h.Err != nil || set == 0 {
				continue
			}
			// A discovery since the reading may have brought another SL.
			err := d.agent.reach(ctx, m.client, m.sls, d.lid, d.end.GUID)
			if err == nil {
				err = d.agent.clear(ctx, h.Port.Num, set)
			}
			var after Counters // some agents accept a clear and ignore it
			if err == nil {
				err = d.agent.read(ctx, h.Port.Num, set, bothForms(h.Port.Node), &after)
			}
			if err != nil {
				return fmt.Errorf("port %d: %w", h.Port.Num, err)
			}
			h.cleared(after.present &^ after.stuck)
		}
		return nil
	})
	return errors.Join(err, smp.Partial("clear", unread))
}
