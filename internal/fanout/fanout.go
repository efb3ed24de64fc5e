// Package fanout runs numbered jobs on a bounded number of goroutines.
package fanout

import (
	"context"
	"sync"
	"sync/atomic"
)

const (
	// PerDevice is how many goroutines keep one device busy. The client lets
	// no more requests than that through to one address.
	PerDevice = 2

	// Devices is how many devices a sweep works on at once. It is well above
	// the client's windows, so that dead devices do not hold up the rest.
	Devices = 512
)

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
		for first.Load() == nil {
			i := int(next.Add(1) - 1)
			if i >= n {
				return
			}
			err := ctx.Err()
			if err == nil {
				err = do(i)
			}
			if err != nil {
				failure := err // a copy, so that only a failure allocates
				first.CompareAndSwap(nil, &failure)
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
