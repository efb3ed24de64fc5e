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
// starts no more, and returns that first error. With [Devices], the goroutines
// are those of a [Pool].
func Each(ctx context.Context, n, goroutines int, do func(i int) error) error {
	return each(ctx, n, goroutines, nil, do)
}

// EachDevice is [Each] with [Devices], for jobs whose requests sent counts: see [Pool.Sent].
func EachDevice(ctx context.Context, n int, sent func() uint64, do func(i int) error) error {
	return each(ctx, n, Devices, sent, do)
}

func each(ctx context.Context, n, goroutines int, sent func() uint64, do func(i int) error) error {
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
	if goroutines >= Devices {
		inPool(n, sent, step)
	} else {
		inParallel(min(n, goroutines), step)
	}
	if err := first.Load(); err != nil {
		return *err
	}
	return nil
}

func inPool(steps int, sent func() uint64, step func() bool) {
	pool := Pool{Sent: sent}
	job := func() { step() }
	for range steps {
		pool.Go(job)
	}
	pool.Wait()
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
