package fanout

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestEach(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, tc := range []struct {
		name                  string
		ctx                   context.Context
		n, goroutines, failAt int
		calls                 int64
		want                  error
	}{
		{"none", t.Context(), 0, 2, -1, 0, nil},
		{"all", t.Context(), 100, 7, -1, 100, nil},
		{"stops at an error", t.Context(), 100, 1, 4, 5, io.EOF},
		{"cancelled", cancelled, 100, 7, -1, 0, context.Canceled},
	} {
		var calls atomic.Int64
		err := Each(tc.ctx, tc.n, tc.goroutines, func(i int) error {
			if calls.Add(1); i == tc.failAt {
				return io.EOF
			}
			return nil
		})
		if !errors.Is(err, tc.want) || calls.Load() != tc.calls {
			t.Errorf("%s: %v after %d calls", tc.name, err, calls.Load())
		}
	}
}

func TestPoolIsBoundedAndWaitsForOffspring(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pool Pool
		var started, offspring atomic.Int64
		gate := make(chan struct{})
		for range 2 * Devices {
			pool.Go(func() {
				started.Add(1)
				<-gate
				pool.Go(func() { offspring.Add(1) })
			})
		}
		synctest.Wait()
		if started.Load() != Devices {
			t.Errorf("%d jobs at once", started.Load())
		}
		close(gate)
		if pool.Wait(); offspring.Load() != 2*Devices {
			t.Errorf("%d offspring", offspring.Load())
		}
	})
}
