package ibmad_test

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// flood sends n requests at once to the given number of LIDs, and waits for them.
func flood(ctx context.Context, client *ibmad.Client, class ibmad.Class, n, lids int) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { _, _ = client.Do(ctx, get(class, ibmad.LID(1+i%lids), ibmad.Modifier(i))) })
	}
	wg.Wait()
}

// bursts returns how many MADs were sent at each instant. Where every reply takes
// the same time, that is how many were in flight.
func bursts(sent []query) (counts []int) {
	at := map[int64]int{}
	for _, q := range sent {
		at[q.at.UnixNano()]++
	}
	for _, instant := range slices.Sorted(maps.Keys(at)) {
		counts = append(counts, at[instant])
	}
	return counts
}

func answerIn1ms(f *fake, q query) { f.push(ms, q.reply()) }

func TestLimits(t *testing.T) {
	for _, tc := range []struct {
		name    string
		class   ibmad.Class
		n, lids int
		options []ibmad.Option
		want    []int
	}{
		{name: "one LID", class: ibmad.ClassPMA, n: 6, lids: 1, want: []int{2, 2, 2}},
		{name: "one route", class: ibmad.ClassDirectedSMP, n: 6, lids: 1, want: []int{2, 2, 2}},
		{name: "the SA", class: ibmad.ClassSA, n: 10, lids: 1, want: []int{4, 4, 2}},
		{name: "other MADs", class: ibmad.ClassPMA, n: 300, lids: 300, want: []int{128, 128, 44}},
		{name: "SMPs", class: ibmad.ClassDirectedSMP, n: 250, lids: 250, want: []int{8, 16, 32, 64, 64, 64, 2}},
		{name: "few SMPs", class: ibmad.ClassSMP, n: 7, lids: 7, options: []ibmad.Option{ibmad.WithMaxSMPs(3)}, want: []int{3, 3, 1}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, f := start(t, answerIn1ms, tc.options...)
				flood(t.Context(), client, tc.class, tc.n, tc.lids)
				if got := bursts(f.queries()); !slices.Equal(got, tc.want) {
					t.Errorf("in flight: %v, want %v", got, tc.want)
				}
			})
		})
	}
}

func TestWindowAfterTrouble(t *testing.T) {
	const warmUp = 200
	for _, tc := range []struct {
		name    string
		dropped func(q query) bool
		want    int
	}{
		{"one lost", func(q query) bool { return q.n == warmUp }, 32},
		{"a burst lost", func(q query) bool { return q.n >= warmUp && q.n < warmUp+10 }, 32},
		{"dead devices", func(q query) bool { return q.n >= warmUp && q.Peer.LID <= 10 }, 64},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, f := start(t, func(f *fake, q query) {
					if !tc.dropped(q) {
						answerIn1ms(f, q)
					}
				})
				flood(t.Context(), client, ibmad.ClassSMP, warmUp, warmUp)
				flood(t.Context(), client, ibmad.ClassSMP, 10, 10)
				before := len(f.queries())
				flood(t.Context(), client, ibmad.ClassSMP, 100, 100)
				if got := bursts(f.queries()[before:])[0]; got != tc.want {
					t.Errorf("the window is %d, want %d", got, tc.want)
				}
			})
		})
	}
}

func TestOverdueRequestsMakeWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := start(t, func(f *fake, q query) {
			if q.Peer.LID > 8 {
				answerAtOnce(f, q)
			}
		})
		var wg sync.WaitGroup
		defer wg.Wait()
		wg.Go(func() { flood(t.Context(), client, ibmad.ClassSMP, 8, 8) })
		synctest.Wait()
		began := time.Now()
		if _, err := client.Do(t.Context(), get(ibmad.ClassSMP, 9, 0)); err != nil || time.Since(began) != 50*ms {
			t.Errorf("%v after %v", err, time.Since(began))
		}
	})
}

func TestCancelledCallersLeaveNoPlaceTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, f := start(t, answerIn1ms)
		for _, lids := range []int{1, 500} {
			ctx, cancel := context.WithTimeout(t.Context(), 2*ms) // ends just as places are handed on
			flood(ctx, client, ibmad.ClassPMA, 1000, lids)
			cancel()
		}
		before := len(f.queries())
		flood(t.Context(), client, ibmad.ClassPMA, 128, 64)
		if got := bursts(f.queries()[before:]); !slices.Equal(got, []int{128}) {
			t.Errorf("in flight: %v", got)
		}
	})
}
