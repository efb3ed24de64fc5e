package smp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// ErrLinksChanged means that the links are no longer those that a [PortPlan] was
// made for. Discover and plan again.
var ErrLinksChanged = errors.New("the links have changed since the plan was made")

// portJob is the action and the routes for which a [PortPlan] was checked. The plan's
// user cannot change them.
type portJob struct {
	action PortAction
	port   *Port
	route  ibmad.Route

	detour    ibmad.Route // to the peer's node, without the cable
	hasDetour bool
}

// Apply carries out the plan, and waits until the port shows its new state. It does
// not wait for a link to come up. It refuses a plan with a hazard that the options
// do not allow, with an error that matches [ErrUnsafe], before it sends anything.
//
// Before it takes a link down it makes sure that the cable still leads where it did,
// and that the way round it still works. If not, it writes nothing, and the error
// matches [ErrLinksChanged]. A reset that has begun enables the port again even if
// ctx ends.
func (p *PortPlan) Apply(ctx context.Context, client *ibmad.Client, options ...ApplyOption) error {
	if err := p.gate.Pass(options); err != nil {
		return err
	}
	if err := p.job.run(ctx, client); err != nil {
		return p.job.port.Errorf("%s: %w", p.job.action, err)
	}
	return nil
}

func (j portJob) run(ctx context.Context, client *ibmad.Client) error {
	to := along(j.route, j.port)
	if err := Verify(ctx, client, to, j.port); err != nil {
		return err
	}
	info, err := Get[PortInfo](ctx, client, to, j.port.Num)
	if err != nil || !j.action.isNeeded(info.PhysState) {
		return err
	}
	if j.action == Enable {
		return j.setState(ctx, client, info, PhysPolling)
	}
	if err := j.verifyLinks(ctx, client, info.State > StateDown); err != nil {
		return err
	}
	err = j.setState(ctx, client, info, PhysDisabled)
	if j.action == Disable {
		return err
	}
	// A Set that seemed to fail may have disabled the port all the same.
	if err := j.setState(context.WithoutCancel(ctx), client, info, PhysPolling); err != nil {
		return fmt.Errorf("the port may be left disabled: %w", err)
	}
	return err
}

// along returns the address of a port by a route, with the port's M_Key.
func along(route ibmad.Route, port *Port) Address { return ByRoute(route).WithKey(port.Address().Key) }

// verifyLinks makes sure that taking the link down cuts off no more than the plan says.
func (j portJob) verifyLinks(ctx context.Context, client *ibmad.Client, isUp bool) error {
	peer := j.port.Peer
	if peer == nil {
		if isUp && j.port.Info.State == StateDown {
			return fmt.Errorf("%w: its link has come up", ErrLinksChanged)
		}
		return nil
	}
	if j.hasDetour {
		if err := Verify(ctx, client, along(j.detour, peer), peer); err != nil {
			return fmt.Errorf("%w: the other way to %v: %w", ErrLinksChanged, peer.Node, err)
		}
	}
	if !isUp {
		return nil
	}
	// A failing link may not answer, so a timeout here is not an error.
	err := Verify(ctx, client, along(j.route.Append(j.port.Num), peer), peer)
	if errors.Is(err, ErrWrongNode) {
		return fmt.Errorf("%w: %w", ErrLinksChanged, err)
	}
	return ctx.Err()
}

// setState disables the port or lets it poll. A device may take a moment to show that.
func (j portJob) setState(ctx context.Context, client *ibmad.Client, info PortInfo, state PhysState) error {
	const reads, pause = 20, 100 * time.Millisecond

	to, value := along(j.route, j.port), info.Unchanged()
	value.PhysState, value.LID, value.SMLID = state, acceptedLID(value.LID), acceptedLID(value.SMLID)
	info, err := Set(ctx, client, to, j.port.Num, value)
	for n := 0; err == nil && (info.PhysState == PhysDisabled) != (state == PhysDisabled); n++ {
		if n == reads {
			return fmt.Errorf("%v was %w: the port is %v", state, ErrNotTaken, info.PhysState)
		}
		time.Sleep(pause)
		info, err = Get[PortInfo](ctx, client, to, j.port.Num)
	}
	return err
}

// acceptedLID returns a LID that a Set of PortInfo may carry. A port that no manager
// has set up shows 0 or 0xFFFF, but a device refuses to be given those. The substitute
// is the one that ibportstate uses. It carries no traffic: the link is not active until
// a manager, which gives out the LIDs anew, has set the port up.
func acceptedLID(lid ibmad.LID) ibmad.LID {
	const standIn = 0x1234

	if lid == 0 || lid == ibmad.PermissiveLID {
		return standIn
	}
	return lid
}
