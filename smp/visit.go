package smp

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
)

// Visit is one job on many devices, in one pass or several. It keeps them all busy at
// once, gives up on a device at its first failure, and lists what is missing from the
// result. A device that fails does not affect the others.
type Visit struct {
	client  *ibmad.Client
	subnet  *Subnet
	devices []Device

	routes   func() map[*Port]ibmad.Route // from our port, for ports that were not discovered
	lidFirst atomic.Bool                  // a LID has led to a device where its route did not
}

// NewVisit prepares a job on some end ports of a subnet. It sends nothing.
func NewVisit(client *ibmad.Client, subnet *Subnet, ends []*Port) *Visit {
	v := &Visit{client: client, subnet: subnet, devices: make([]Device, len(ends))}
	for i, end := range ends {
		d := &v.devices[i]
		d.Index, d.End, d.Address, d.visit = i, end, end.Address(), v
	}
	v.routes = sync.OnceValue(func() map[*Port]ibmad.Route {
		local, err := client.LocalPort()
		if err != nil || subnet == nil {
			return nil
		}
		origin := subnet.PortByGUID(local.GID.GUID())
		if origin != nil && origin.Node.Port(local.Num) != nil {
			origin = origin.Node.Port(local.Num) // our own plane
		}
		return routesAvoiding(origin, nil)
	})
	return v
}

// Device returns the device of the end port that had this index, or nil.
func (v *Visit) Device(index int) *Device {
	if index < 0 || index >= len(v.devices) {
		return nil
	}
	return &v.devices[index]
}

// Each calls do for each device that has not been given up on, many at once. If do
// returns an error, later passes skip that device. Each itself fails only if ctx ends
// or the client is closed.
func (v *Visit) Each(ctx context.Context, do func(context.Context, *Device) error) error {
	// A switch has many times the work of a host, so they go first.
	order := make([]*Device, 0, len(v.devices))
	for _, switches := range [...]bool{true, false} {
		for i := range v.devices {
			if d := &v.devices[i]; (d.End.Node.Type == Switch) == switches && d.err == nil {
				order = append(order, d)
			}
		}
	}
	run := func(i int) error { return order[i].run(ctx, do) }
	if err := fanout.Each(ctx, len(order), fanout.Devices, run); err != nil {
		return err
	}
	return ctx.Err()
}

// InOrder is like [Visit.Each], but yields each device as soon as it and all before it
// are done, those that were given up on too. An error ends the sequence. When the loop
// ends, early or not, nothing more is sent.
func (v *Visit) InOrder(ctx context.Context, do func(context.Context, *Device) error) iter.Seq2[*Device, error] {
	run := func(ctx context.Context, i int) error { return v.devices[i].run(ctx, do) }
	return func(yield func(*Device, error) bool) {
		for i, err := range fanout.InOrder(ctx, len(v.devices), fanout.Devices, run) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(&v.devices[i], nil) {
				return
			}
		}
	}
}

// Holes returns what could not be read at any device, in the order of the devices. Pass
// it to [Partial].
func (v *Visit) Holes() []*NodeError {
	var unread []*NodeError
	for i := range v.devices {
		unread = append(unread, v.devices[i].Holes()...)
	}
	return unread
}
