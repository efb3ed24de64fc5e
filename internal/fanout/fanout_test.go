package fanout

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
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
		{"all, in a pool", t.Context(), 1000, Devices, -1, 1000, nil},
		{"cancelled, in a pool", cancelled, 1000, Devices, -1, 0, context.Canceled},
		{"stops at an error", t.Context(), 100, 1, 4, 5, io.EOF},
		{"cancelled", cancelled, 100, 7, -1, 0, context.Canceled},
	} {
		var calls atomic.Int64
		do := func(i int) error {
			if calls.Add(1); i == tc.failAt {
				return io.EOF
			}
			return nil
		}
		var err error
		if tc.goroutines == Devices {
			err = EachDevice(tc.ctx, tc.n, nil, do)
		} else {
			err = Each(tc.ctx, tc.n, tc.goroutines, do)
		}
		if !errors.Is(err, tc.want) || calls.Load() != tc.calls {
			t.Errorf("%s: %v after %d calls", tc.name, err, calls.Load())
		}
	}
}

func TestPoolGrowsWhileHeldUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int64
		gate := make(chan struct{})
		go func() {
			defer close(gate)
			for _, want := range []int64{64, 128, 256, Devices, Devices} {
				if synctest.Wait(); started.Load() != want {
					t.Errorf("%d jobs at once, want %d", started.Load(), want)
				}
				<-time.After(patience)
			}
		}()
		err := EachDevice(t.Context(), 2*Devices, nil, func(int) error {
			started.Add(1)
			<-gate
			return nil
		})
		if err != nil || started.Load() != 2*Devices {
			t.Errorf("%d jobs in all: %v", started.Load(), err)
		}
	})
}

func TestPoolStaysSmallForQuickJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rounds = 100
		began := time.Now()
		_ = EachDevice(t.Context(), rounds*firstGoroutines, nil, func(int) error {
			<-time.After(patience / 4)
			return nil
		})
		if took := time.Since(began); took != rounds*patience/4 {
			t.Errorf("took %v, so there were not %d goroutines throughout", took, firstGoroutines)
		}
	})
}

func TestLongJobsGetMoreGoroutinesOnlyIfHeldUp(t *testing.T) {
	for _, c := range []struct {
		name    string
		request time.Duration
		want    int64
	}{{"quick devices", time.Millisecond, 64}, {"slow devices", time.Second, Devices}} {
		synctest.Test(t, func(t *testing.T) {
			var sent atomic.Uint64
			var started, atHalfTime atomic.Int64
			time.AfterFunc(500*time.Millisecond, func() { atHalfTime.Store(started.Load()) })
			err := EachDevice(t.Context(), 600, sent.Load, func(int) error {
				started.Add(1)
				for range time.Second / c.request {
					sent.Add(1)
					time.Sleep(c.request)
				}
				return nil
			})
			if err != nil || atHalfTime.Load() != c.want {
				t.Errorf("%s: %d at once, want %d: %v", c.name, atHalfTime.Load(), c.want, err)
			}
		})
	}
}
