package fanout

import (
	"context"
	"iter"
	"sync/atomic"
)

// InOrder runs do(0) to do(n-1) as [EachDevice] does, and yields each number
// once that call and all before it have returned. The first error, or the end of ctx,
// is the last turn. When the loop ends, no call is running.
func InOrder(ctx context.Context, n int, do func(ctx context.Context, i int) error) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		var (
			done    = make([]atomic.Bool, n)
			awaited atomic.Int64 // only this call's end wakes the loop
			wake    = make(chan struct{}, 1)
			stopped = make(chan struct{})
		)
		ctx, cancel := context.WithCancelCause(ctx)
		go func() {
			defer close(stopped)
			_ = EachDevice(ctx, n, nil, func(i int) error { // the loop gets the error from ctx
				if err := do(ctx, i); err != nil {
					cancel(err)
					return err
				}
				done[i].Store(true)
				if awaited.Load() == int64(i) {
					select {
					case wake <- struct{}{}:
					default:
					}
				}
				return nil
			})
		}()
		defer func() {
			cancel(nil)
			<-stopped
		}()

		for i := range n {
			awaited.Store(int64(i))
			for !done[i].Load() && ctx.Err() == nil {
				select {
				case <-wake:
				case <-ctx.Done():
				}
			}
			if err := context.Cause(ctx); !yield(i, err) || err != nil {
				return
			}
		}
	}
}
