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

// GetEach is a [Visit.Pipe] that reads a series from each device that has not been
// given up on. It calls one function at a time. If a request fails, no more are sent to
// that device. GetEach itself fails if ctx ends or the client is closed.
//
// On a large subnet a device's turn can come long after an earlier pass has verified
// it. To be sure that the values came from the right device, call [Verify] in a later
// pass.
func GetEach[A any, P Attribute[A]](ctx context.Context, v *Visit, of func(*Device) Series[A]) error {
	if v == nil || of == nil {
		return errors.New("GetEach needs a visit and a function")
	}
	var value A
	var misuse error
	err := v.Pipe(ctx, func(s *Sender) error {
		series := of(s.Device)
		if series.Len > 0 && (series.Modifier == nil || series.Take == nil) {
			misuse = errors.New("a series needs its Modifier and Take")
			return nil
		}
		request := func(i int) Request { return Request{Modifier: series.Modifier(i), Reply: P(&value)} }
		return s.Send(series.Len, request, func(i int, err error) error {
			if err == nil {
				series.Take(i, &value)
			}
			return err
		})
	})
	return cmp.Or(err, misuse)
}
