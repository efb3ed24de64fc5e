package smp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
)

// Device is what answers at one address during a [Visit]: a switch, or one port of
// another node.
type Device struct {
	Index int // among the ports given to [NewVisit]
	End   *Port
	// Address is where to send SMPs. [Device.Verify] may find a better one.
	Address Address

	visit *Visit
	err   error // why it was given up on

	mu     sync.Mutex
	unread []*NodeError
}

// endsJob reports whether an error means that every other request would fail too.
func endsJob(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, ibmad.ErrClosed))
}

// isSilence reports whether an error is a timeout or a busy status, which the device's
// other requests would get too.
func isSilence(err error) bool {
	status, _ := errors.AsType[ibmad.Status](err)
	return errors.Is(err, ibmad.ErrTimeout) || status&ibmad.StatusBusy != 0
}

func (d *Device) run(ctx context.Context, do func(context.Context, *Device) error) error {
	if d.err != nil {
		return nil //nolint:nilerr // the device was given up on, and Device.Holes reports its error
	}
	err := do(ctx, d)
	if endsJob(ctx, err) {
		return cmp.Or(ctx.Err(), err)
	}
	d.err = err
	return nil
}

// Verify makes sure that the device's Address leads to it: see [Verify]. If the subnet
// was not discovered, it tries both a directed route along the subnet's cables and the
// LID. Either can fail: cables move, and SMPs by LID do not work on every fabric.
func (d *Device) Verify(ctx context.Context) error {
	if d.visit != nil && d.End.routed {
		return Verify(ctx, d.visit.client, d.Address, d.End)
	}
	return d.eitherWay(ctx, func(to Address) error { return Verify(ctx, d.visit.client, to, d.End) })
}

// VerifyLID makes sure that the LID which the subnet has for the device is still
// its own, before a request of another class is sent there. It asks along a directed
// route or by that LID. If the LID has moved, the error matches [ErrWrongNode].
func (d *Device) VerifyLID(ctx context.Context) error {
	return d.eitherWay(ctx, func(to Address) error {
		if err := Verify(ctx, d.visit.client, to, d.End); err != nil || !to.directed {
			return err
		}
		info, err := Get[PortInfo](ctx, d.visit.client, to, d.End.Num)
		if err == nil && info.LID != d.End.LID() {
			err = fmt.Errorf("%w: it has LID %d now, and not %d", ErrWrongNode, info.LID, d.End.LID())
		}
		return err
	})
}

// eitherWay makes a check by route and by LID, until one passes, and keeps that
// address. If one way has worked where the other failed, it goes first for the next
// devices, so that they do not each wait for a timeout.
func (d *Device) eitherWay(ctx context.Context, check func(Address) error) error {
	if d.visit == nil {
		return errors.New("this Device was not made by NewVisit")
	}
	v, key := d.visit, d.End.Address().Key
	route, routed := d.End.route, d.End.routed
	if !routed {
		route, routed = v.routes()[v.subnet.own(d.End)]
	}
	ways := make([]Address, 0, 2)
	if routed {
		ways = append(ways, ByRoute(route).WithKey(key))
	}
	if !routed || d.End.LID().IsUnicast() {
		ways = append(ways, ByLID(d.End.LID()).WithKey(key))
	}
	if v.lidFirst.Load() {
		slices.Reverse(ways)
	}
	var failure error
	for _, to := range ways {
		err := check(to)
		switch {
		case endsJob(ctx, err):
			return err
		case err == nil:
			if failure != nil {
				v.lidFirst.Store(!to.directed)
			}
			d.Address = to
			return nil
		case failure == nil || isSilence(failure): // an answer says more than a timeout
			failure = err
		}
	}
	return failure
}

// Each calls do(0) to do(n-1), as many at once as keep the device busy. It stops at
// the first error, and returns that.
func (d *Device) Each(ctx context.Context, n int, do func(i int) error) error {
	return fanout.Each(ctx, n, ibmad.MaxPerAddress, do)
}

// EachPort calls do for the index of each port, as [Device.Each] does. If a port fails,
// its error is kept for [Device.Holes], and the other ports go on. EachPort stops and
// returns the error only if the device times out or is busy, ctx ends, or the client is
// closed.
func (d *Device) EachPort(ctx context.Context, ports []*Port, do func(i int) error) error {
	return d.Each(ctx, len(ports), func(i int) error { return d.notePort(ctx, ports[i], do(i)) })
}

// notePort records an error that concerns only this port, and returns any other error.
func (d *Device) notePort(ctx context.Context, port *Port, err error) error {
	if err == nil || isSilence(err) || endsJob(ctx, err) {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unread = append(d.unread, port.Errorf("%w", err))
	return nil
}

// Err returns why the device was given up on, or nil.
func (d *Device) Err() error { return d.err }

// Holes returns what could not be read: the errors of single ports, in their order, and
// then [Device.Err].
func (d *Device) Holes() []*NodeError {
	d.mu.Lock()
	defer d.mu.Unlock()
	unread := slices.Clone(d.unread)
	slices.SortStableFunc(unread, func(a, b *NodeError) int { return cmp.Compare(a.Port, b.Port) })
	if d.err != nil {
		unread = append(unread, d.End.Errorf("%w", d.err))
	}
	return unread
}
