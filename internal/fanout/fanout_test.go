package fanout

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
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
		{"all, on many", t.Context(), 1000, Devices, -1, 1000, nil},
		{"cancelled, on many", cancelled, 1000, Devices, -1, 0, context.Canceled},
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
		err := Each(tc.ctx, tc.n, tc.goroutines, do)
		if !errors.Is(err, tc.want) || calls.Load() != tc.calls {
			t.Errorf("%s: %v after %d calls", tc.name, err, calls.Load())
		}
	}
}
