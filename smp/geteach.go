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
// It works on 64 devices at a time, and a dead one keeps its place until it is given up on.
// So find those in an earlier pass, with [Device.Verify].
func GetEach[A any, P Attribute[A]](ctx context.Context, v *Visit, of func(*Device) Series[A]) error {
	if v == nil || of == nil {
		return errors.New("GetEach needs a visit and a function")
	}
	pass := &seriesPass[A, P]{ctx: ctx, pipeline: newPipeline(v.client), waiting: v.devices, of: of}
	for range switchesAtOnce {
		pass.startNext()
	}
	pass.pipeline.Run(ctx)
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

// startNext starts on the next device that has anything to read.
func (p *seriesPass[A, P]) startNext() {
	for len(p.waiting) > 0 && p.fatal == nil {
		d := &p.waiting[0]
		if p.waiting = p.waiting[1:]; d.err != nil {
			continue
		}
		switch series := p.of(d); {
		case series.Len <= 0:
		case series.Modifier == nil || series.Take == nil:
			p.fatal = errors.New("a series needs its Modifier and Take")
		default:
			r := &seriesReader[A, P]{pass: p, device: d, Series: series}
			r.proceed()
			return
		}
	}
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
	if r.proceed(); r.asked == 0 {
		r.pass.startNext()
	}
}
