package smp

import (
	"cmp"
	"context"
	"errors"

	"github.com/ibkit/ibkit/ibmad"
)

// Series is many instances of one attribute at one device, such as the blocks of a table.
type Series[A any] struct {
	Len      int
	Modifier func(i int) ibmad.Modifier
	// Take gets each value, in any order. The value is good only during the call.
	Take func(i int, value *A)
}

// GetEach is a pass of a visit that reads a series from each device that has not been
// given up on. It takes a fraction of the CPU that [Get] in [Visit.Each] would, and calls
// all functions on the caller's goroutine. A request that fails gives its device up.
// GetEach itself fails if ctx ends or the client is closed.
//
// On a large subnet a device's turn can come long after an earlier pass has verified it.
// To be sure whose values they are, call [Verify] in a later one.
func GetEach[A any, P Attribute[A]](ctx context.Context, v *Visit, of func(*Device) Series[A]) error {
	if v == nil || of == nil {
		return errors.New("GetEach needs a visit and a function")
	}
	pass := &seriesPass[A, P]{ctx: ctx, pipeline: newPipeline(v.client), waiting: v.devices, of: of}
	pass.pipeline.Feed(ctx, underWay, pass.startNext)
	return cmp.Or(ctx.Err(), pass.fatal)
}

// seriesPass is one [GetEach].
type seriesPass[A any, P Attribute[A]] struct {
	ctx      context.Context
	pipeline *pipeline
	waiting  []Device
	of       func(*Device) Series[A]
	value    A
	fatal    error
}

// startNext starts on the next device, and reports whether there is one.
func (p *seriesPass[A, P]) startNext() bool {
	if len(p.waiting) == 0 || p.fatal != nil {
		return false
	}
	d := &p.waiting[0]
	if p.waiting = p.waiting[1:]; d.err != nil {
		return true
	}
	r := &seriesReader[A, P]{pass: p, device: d, Series: p.of(d)}
	if r.Len > 0 && (r.Modifier == nil || r.Take == nil) {
		p.fatal = errors.New("a series needs its Modifier and Take")
	}
	r.proceed()
	return true
}

// seriesReader reads the series of one device.
type seriesReader[A any, P Attribute[A]] struct {
	Series[A]
	pass        *seriesPass[A, P]
	device      *Device
	next, asked int
}

func (r *seriesReader[A, P]) proceed() {
	p := r.pass
	for r.next < r.Len && r.asked < tasksPerDevice(p.pipeline) && r.device.err == nil && p.fatal == nil {
		i := r.next
		r.next++
		r.asked++
		p.pipeline.get(r.device.Address, int64(r.Modifier(i)), P(&p.value), func(err error) { r.answered(i, err) })
	}
}

func (r *seriesReader[A, P]) answered(i int, err error) {
	switch p := r.pass; {
	case err == nil:
		r.Take(i, &p.value)
	case endsJob(p.ctx, err):
		p.fatal = err
	default:
		r.device.err = cmp.Or(r.device.err, err)
	}
	r.asked--
	r.proceed()
}
