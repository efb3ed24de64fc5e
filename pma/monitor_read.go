package pma

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/smp"
)

// read reads the devices that the sweep has no result for. If it may, it stops once
// very many have fallen silent: a look tells sooner which of the rest are cut off.
func (m *Monitor) read(ctx context.Context, mayStop bool) error {
	const tooManySilent = fanout.Devices / 2

	p := &pass{client: m.client, sls: m.sls, settings: settings{counters: m.counters &^ FECCounters}, subnet: m.subnet, trusted: true}
	var fallen atomic.Int64
	err := fanout.Each(ctx, len(m.devices), fanout.Devices, func(i int) error {
		d := m.devices[i]
		switch {
		case !d.isDue():
		case d.displaced && d.presence == hidden:
			d.fail(smp.ErrWrongNode)
		case mayStop && fallen.Load() >= tooManySilent:
		default:
			v := &visit{pass: p, agent: &d.agent, end: d.end, unlisted: d.presence == hidden, ports: make([]*smp.Port, len(d.ports))}
			for i, h := range d.ports {
				v.ports[i] = h.Port
			}
			if d.read(ctx, v, m.counters&FECCounters); d.stirred && d.silent {
				fallen.Add(1)
			}
			if errors.Is(d.err, ibmad.ErrClosed) {
				return d.err
			}
		}
		return nil
	})
	if err == nil {
		err = ctx.Err()
	}
	return err
}

func (m *Monitor) showsChange() bool { return slices.ContainsFunc(m.devices, (*device).showsChange) }

func (m *Monitor) suspects() (suspects []*device) {
	markLookAlikes(m.devices)
	for _, d := range m.devices {
		if d.isSuspect(m.clearsStuck) {
			suspects = append(suspects, d)
		}
	}
	return suspects
}

// isMost reports whether a look is kinder to the subnet manager than a question for
// each suspect, as after somebody has cleared the whole subnet.
func (m *Monitor) isMost(suspects []*device) bool {
	return len(suspects) > max(fanout.Devices, len(m.devices)/2)
}

// check asks who has the LID of each suspect, and reports whether any has moved.
// One that cannot be cleared of suspicion loses its readings.
func (m *Monitor) check(ctx context.Context, suspects []*device) (moved bool) {
	// An SA that is dead would else be waited for once for every few suspects.
	const atOnce, maxUnanswered = 64, 16

	var (
		wrong      atomic.Bool
		unanswered atomic.Int64 // in a row
	)
	ask, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	_ = fanout.Each(ctx, len(suspects), atOnce, func(i int) error { // the caller sees to ctx
		d := suspects[i]
		err := m.verify(ask, m.client, d.end)
		switch {
		case err == nil:
			d.checked = true
			unanswered.Store(0)
			return nil
		case errors.Is(err, smp.ErrWrongNode):
			d.displace(err)
			wrong.Store(true)
			return nil
		case ask.Err() != nil:
			err = context.Cause(ask)
		case errors.Is(err, ibmad.ErrTimeout) && unanswered.Add(1) == maxUnanswered:
			giveUp(fmt.Errorf("%w to the checks of other LIDs", ibmad.ErrTimeout))
		}
		d.fail(fmt.Errorf("not believed, since LID %d could not be checked: %w", d.lid, err))
		return nil
	})
	return wrong.Load()
}

// clearStuck clears the stuck counters of the ports that the sweep has just read,
// if it is to. Their LIDs have been checked.
func (m *Monitor) clearStuck(ctx context.Context) error {
	if !m.clearsStuck {
		return nil
	}
	failures := make([]*smp.NodeError, len(m.devices))
	err := fanout.Each(ctx, len(m.devices), fanout.Devices, func(i int) error {
		d := m.devices[i]
		for _, h := range d.ports {
			set := h.stuck & h.recent &^ FECCounters
			if h.Err != nil || set == 0 {
				continue
			}
			// A look since the reading may have brought another SL.
			to, err := locate(ctx, m.client, m.sls, d.lid)
			if err == nil {
				d.agent.target = to
				err = d.agent.clear(ctx, h.Port.Num, set)
			}
			var after Counters // some agents accept a clear and ignore it
			if err == nil {
				err = d.agent.read(ctx, h.Port.Num, set, &after)
			}
			if err != nil {
				failures[i] = h.Port.Errorf("%w", err)
				break
			}
			h.cleared(after.present &^ after.stuck)
		}
		return nil
	})
	return errors.Join(err, smp.Partial("clear", slices.DeleteFunc(failures, func(e *smp.NodeError) bool { return e == nil })))
}
