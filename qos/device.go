package qos

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/smp"
)

// device is what answers at one address, for the length of one job: a switch, or
// one port of another node. It is given up on at its first silence.
type device struct {
	ctx     context.Context
	client  *ibmad.Client
	end     *smp.Port
	address smp.Address

	lost atomic.Pointer[error] // why nothing more is sent

	mu     sync.Mutex
	errors []*smp.NodeError
}

func newDevice(ctx context.Context, client *ibmad.Client, end *smp.Port) *device {
	return &device{ctx: ctx, client: client, end: end, address: end.Address()}
}

// visit calls do with the index of each device, many at once. It fails only if
// the context ends or the client is closed.
func visit(ctx context.Context, devices []*device, do func(i int)) error {
	// A switch takes a thousand times as long as a host, so they go first.
	order := make([]int, len(devices))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(inputs(devices[b].end), inputs(devices[a].end)) })
	return fanout.Each(ctx, len(order), fanout.Devices, func(i int) error {
		do(order[i])
		if lost := devices[order[i]].lost.Load(); lost != nil && !errors.Is(*lost, ibmad.ErrTimeout) {
			return cmp.Or(ctx.Err(), *lost)
		}
		return nil
	})
}

// each calls do(0) to do(n-1) on enough goroutines to keep the device busy. It
// makes every call, even once the context has ended, so that each can say that
// it failed.
func (d *device) each(n int, do func(i int)) {
	_ = fanout.Each(context.WithoutCancel(d.ctx), n, fanout.PerDevice, func(i int) error {
		do(i)
		return nil
	})
}

// send makes a request unless the device has been given up on.
func (d *device) send(request func() error) error {
	if lost := d.lost.Load(); lost != nil {
		return *lost
	}
	err := request()
	if err != nil && (errors.Is(err, ibmad.ErrTimeout) || errors.Is(err, ibmad.ErrClosed) || d.ctx.Err() != nil) {
		first := err
		d.lost.CompareAndSwap(nil, &first)
		return *d.lost.Load()
	}
	return err
}

func (d *device) verify() error {
	return d.send(func() error { return smp.Verify(d.ctx, d.client, d.address, d.end) })
}

func get[A any, P smp.Attribute[A]](d *device, modifier ibmad.Modifier) (reply A, err error) {
	err = d.send(func() error {
		reply, err = smp.Get[A, P](d.ctx, d.client, d.address, modifier)
		return err
	})
	return reply, err
}

func set[A any, P smp.Attribute[A]](d *device, modifier ibmad.Modifier, value A) (reply A, err error) {
	err = d.send(func() error {
		reply, err = smp.Set[A, P](d.ctx, d.client, d.address, modifier, value)
		return err
	})
	return reply, err
}

// fail notes an error at a port. The device's silence is noted only once.
func (d *device) fail(p *smp.Port, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if lost := d.lost.Load(); lost != nil && errors.Is(err, *lost) {
		if slices.ContainsFunc(d.errors, func(e *smp.NodeError) bool { return errors.Is(e, *lost) }) {
			return
		}
		p = d.end
	}
	d.errors = append(d.errors, p.Errorf("%w", err))
}

// failures lists the errors of all devices, by device and port.
func failures(devices []*device) []*smp.NodeError {
	var all []*smp.NodeError
	for _, d := range devices {
		slices.SortStableFunc(d.errors, func(a, b *smp.NodeError) int { return cmp.Compare(a.Port, b.Port) })
		all = append(all, d.errors...)
	}
	return all
}
