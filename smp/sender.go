package smp

import (
	"cmp"
	"context"
	"iter"

	"github.com/ibkit/ibkit/ibmad"
)

// Pipe is a pass like [Visit.Each] for a job with many SMPs for each device, such as
// the blocks of a table. All its SMPs share one [ibmad.Pipeline], so they take a fraction
// of the CPU. A device that is slow or dead holds up no other.
//
// Only one call of do runs at a time, and the others get their turn while it waits in a
// method of its [Sender]. So do needs no locks, but must not wait for anything else.
func (v *Visit) Pipe(ctx context.Context, do func(*Sender) error) error {
	p := &pass{ctx: ctx, pipeline: newPipeline(v.client), do: do, unstarted: v.devices}
	// Feed stops early if ctx ends, but each call of do that has begun must run to its end.
	for more := true; more; more = len(p.aside) > 0 {
		p.Feed(ctx, underWay, p.next)
	}
	return cmp.Or(ctx.Err(), p.fatal)
}

// pass is one [Visit.Pipe]. Each call of do is a coroutine.
type pass struct {
	*pipeline
	ctx       context.Context
	do        func(*Sender) error
	unstarted []Device
	aside     []*Sender
	fatal     error
}

// next gives a further device its turn, and reports whether there is one.
func (p *pass) next() bool {
	var s *Sender
	switch {
	case len(p.unstarted) > 0 && p.fatal == nil:
		s, p.unstarted = &Sender{Device: &p.unstarted[0], pass: p}, p.unstarted[1:]
		s.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
			s.pause = yield
			err := s.Device.run(p.ctx, func(context.Context, *Device) error { return p.do(s) })
			p.fatal = cmp.Or(p.fatal, err)
		})
	case len(p.aside) > 0:
		s, p.aside = p.aside[0], p.aside[1:]
	default:
		return false
	}
	s.resume()
	return true
}

// Sender sends SMPs to one device during [Visit.Pipe]. Each method returns once its SMPs
// have been answered or have failed. Use it only in the call that it was given to.
type Sender struct {
	Device *Device

	pass     *pass
	pause    func(struct{}) bool
	resume   func() (struct{}, bool)
	verified bool
}

// Request is one SMP of [Sender.Send].
type Request struct {
	Modifier ibmad.Modifier
	// Set is the value to write, or nil for a Get. It is encoded at once.
	Set ibmad.Attribute
	// Reply gets the device's answer just before that is reported, so requests may share one.
	Reply ibmad.Attribute
}

// Send sends request(0) to request(n-1) in that order, as many at once as keep the device
// busy, and calls answered with the outcome of each. Once answered returns an error, Send
// starts no more. It still reports those that are under way, and returns the first error.
func (s *Sender) Send(n int, request func(i int) Request, answered func(i int, err error) error) error {
	return s.send(s.Device.Address, n, request, answered)
}

func (s *Sender) send(
	to Address, n int, request func(i int) Request, answered func(i int, err error) error,
) (first error) {
	next, asked := 0, 0
	var proceed func()
	proceed = func() {
		for ; next < n && asked < tasksPerDevice(s.pass.pipeline) && first == nil; next, asked = next+1, asked+1 {
			i, r := next, request(next)
			s.pass.add(to, int64(r.Modifier), r.Set, r.Reply, func(err error) {
				if err = answered(i, err); first == nil {
					first = err
				}
				asked--
				if proceed(); asked == 0 {
					s.resume()
				}
			})
		}
	}
	if proceed(); asked > 0 {
		s.pause(struct{}{})
	}
	return first
}

func (s *Sender) sendOne(to Address, r Request) error {
	return s.send(to, 1, func(int) Request { return r }, func(_ int, err error) error { return err })
}

// Get is [GetInto] for the device.
func (s *Sender) Get(modifier ibmad.Modifier, into ibmad.Attribute) error {
	return s.getAt(s.Device.Address, modifier, into)
}

func (s *Sender) getAt(to Address, modifier ibmad.Modifier, into ibmad.Attribute) error {
	return s.sendOne(to, Request{Modifier: modifier, Reply: into})
}

// Set is [Set] for the device. It replaces the value by the device's reply.
func (s *Sender) Set(modifier ibmad.Modifier, value ibmad.Attribute) error {
	return s.sendOne(s.Device.Address, Request{modifier, value, value})
}

// EachPort is [Device.EachPort] for one port after another.
func (s *Sender) EachPort(ports []*Port, do func(i int) error) error {
	for i, port := range ports {
		if err := s.Device.notePort(s.pass.ctx, port, do(i)); err != nil {
			return err
		}
	}
	return nil
}

// StepAside waits until the pass has started on every other device. Call it between the first
// SMP and a long job, so that the wait for a dead device overlaps with all the work.
func (s *Sender) StepAside() {
	s.pass.aside = append(s.pass.aside, s)
	s.pause(struct{}{})
}

// Verify is [Device.Verify]. A further call tries no other address, so it also shows that
// the SMPs in between went to this device.
func (s *Sender) Verify() error {
	d := s.Device
	check := func(to Address) error { return verify(s.getAt, to, d.End) }
	if s.verified || d.End.routed {
		return check(d.Address)
	}
	s.verified = true
	return d.eitherWay(s.pass.ctx, check)
}

// RoutesAdaptively is [RoutesAdaptively] for the device.
func (s *Sender) RoutesAdaptively() (bool, error) {
	return routesAdaptively(s.getAt, s.Device.Address, s.Device.End.Node)
}
