// Package fanout runs numbered jobs on a bounded number of goroutines.
package fanout

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
)

// Devices is the most devices that a sweep works on at once. It is well above the
// client's windows, so that dead devices do not hold up the rest.
const Devices = 512

// Each calls do(0) to do(n-1), started in that order, on at most the given
// number of goroutines, and waits for the calls. Once one fails or ctx ends it
// starts no more, and returns that first error.
func Each(ctx context.Context, n, goroutines int, do func(i int) error) error {
	var (
		next  atomic.Int64
		first atomic.Pointer[error]
		wg    sync.WaitGroup
	)
	work := func() {
		for i := int(next.Add(1) - 1); i < n && first.Load() == nil; i = int(next.Add(1) - 1) {
			err := ctx.Err()
			if err == nil {
				err = do(i)
			}
			if err != nil {
				first.CompareAndSwap(nil, new(err))
			}
		}
	}
	for range min(n, goroutines) - 1 {
		wg.Go(work)
	}
	work()
	wg.Wait()
	if err := first.Load(); err != nil {
		return *err
	}
	return nil
}

// InOrder runs do(0) to do(n-1) as [Each] does, and yields each number once that call
// and all before it have returned. The sequence ends after it has yielded the first
// error, or the error of ctx. When the loop ends, no call is running.
func InOrder(ctx context.Context, n, goroutines int, do func(ctx context.Context, i int) error) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		done := make([]chan struct{}, n)
		for i := range done {
			done[i] = make(chan struct{})
		}
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		running.Go(func() {
			_ = Each(ctx, n, goroutines, func(i int) error { // the loop gets the error from ctx
				defer close(done[i])
				if err := do(ctx, i); err != nil {
					cancel(err)
				}
				return nil
			})
		})
		for i := range n {
			select {
			case <-done[i]:
			case <-ctx.Done():
			}
			if err := context.Cause(ctx); !yield(i, err) || err != nil {
				return
			}
		}
	}
}
