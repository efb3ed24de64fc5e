// Package fanout runs numbered jobs on a bounded number of goroutines.
package fanout

import (
	"context"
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
	return each(ctx, n, do, func(step func() bool) { inParallel(min(n, goroutines), step) })
}

// EachDevice is [Each] for calls that talk to a device each. It uses more goroutines while
// slow or dead devices hold them up. If sent is not nil, it counts the calls' requests,
// which tells long calls from held-up ones.
func EachDevice(ctx context.Context, n int, sent func() uint64, do func(i int) error) error {
	if sent == nil {
		sent = func() uint64 { return 0 }
	}
	return each(ctx, n, do, func(step func() bool) { inPool(n, sent, step) })
}

func each(ctx context.Context, n int, do func(i int) error, run func(step func() bool)) error {
	var (
		next  atomic.Int64
		first atomic.Pointer[error]
	)
	// step makes the next call, and reports whether there was one to make.
	step := func() bool {
		i := int(next.Add(1) - 1)
		if i >= n || first.Load() != nil {
			return false
		}
		err := ctx.Err()
		if err == nil {
			err = do(i)
		}
		if err != nil {
			failure := err // a copy, so that only a failure allocates
			first.CompareAndSwap(nil, &failure)
		}
		return true
	}
	run(step)
	if err := first.Load(); err != nil {
		return *err
	}
	return nil
}

// inParallel takes steps on a fixed number of goroutines, of which the caller's is one.
func inParallel(goroutines int, step func() bool) {
	var wg sync.WaitGroup
	work := func() {
		for more := true; more; {
			more = step()
		}
	}
	for range goroutines - 1 {
		wg.Go(work)
	}
	work()
	wg.Wait()
}
