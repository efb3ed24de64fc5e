package ibmad_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
)

func TestPipelineKeepsTheLimits(t *testing.T) {
	for _, tc := range []struct {
		name    string
		class   ibmad.Class
		n, lids int
		want    []int
	}{
		{"one LID", ibmad.ClassPMA, 5, 1, []int{2, 2, 1}},
		{"the SA", ibmad.ClassSA, 10, 1, []int{4, 4, 2}},
		{"SMPs", ibmad.ClassDirectedSMP, 250, 250, []int{8, 16, 32, 64, 64, 64, 2}},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, f := start(t, answerIn1ms)
			pipeline := client.Pipeline()
			for i := range tc.n {
				pipeline.Add(get(tc.class, ibmad.LID(1+i%tc.lids), ibmad.Modifier(i)), nil)
			}
			if synctest.Wait(); pipeline.Len() != tc.n || len(f.queries()) != 0 {
				t.Errorf("%s: before Run, %d were added and %d sent", tc.name, pipeline.Len(), len(f.queries()))
			}
			pipeline.Run(t.Context())
			if got := bursts(f.queries()); !slices.Equal(got, tc.want) || pipeline.Len() != 0 {
				t.Errorf("%s: in flight %v, want %v; %d left", tc.name, got, tc.want, pipeline.Len())
			}
			for i, q := range f.queries() {
				if q.Modifier != ibmad.Modifier(i) {
					t.Fatalf("%s: request %d was sent in place %d", tc.name, q.Modifier, i)
				}
			}
		})
	}
}

func TestPipelineGoesOnWhileAFunctionIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := start(t, answerIn1ms)
		pipeline, replies := client.Pipeline(), 0
		for i := range ibmad.Modifier(200) {
			pipeline.Add(get(ibmad.ClassPMA, 1, i), func(reply ibmad.Reply, err error) {
				// This queues behind the pipeline's own, and takes longer than they may wait.
				_, nested := client.Do(t.Context(), get(ibmad.ClassPMA, 1, 1000))
				<-time.After(time.Minute)
				pipeline.Run(t.Context())
				if err == nil && nested == nil && echoed(reply) == i {
					replies++
				}
			})
		}
		pipeline.Run(t.Context())
		if stats := client.Stats(); replies != 200 || stats.Retries != 0 {
			t.Errorf("%d replies, %+v", replies, stats)
		}
	})
}

func TestPipelineReportsWhatItCannotSend(t *testing.T) {
	working, _ := start(t, answerAtOnce)
	closed, _ := start(t, answerAtOnce)
	_ = closed.Close()
	for _, tc := range []struct {
		name    string
		client  *ibmad.Client
		request *ibmad.Request
		want    error
	}{
		{"no client", nil, get(ibmad.ClassPMA, 1, 0), ibmad.ErrClosed},
		{"closed", closed, get(ibmad.ClassPMA, 1, 0), ibmad.ErrClosed},
		{"no LID", working, get(ibmad.ClassPMA, 0, 0), ibmad.ErrNoLID},
	} {
		for pipeline, want := range map[*ibmad.Pipeline]error{tc.client.Pipeline(): tc.want, {}: ibmad.ErrClosed} {
			var got []error
			pipeline.Add(tc.request, func(_ ibmad.Reply, err error) { got = append(got, err) })
			if pipeline.Run(t.Context()); len(got) != 1 || !errors.Is(got[0], want) {
				t.Errorf("%s: got %v, want %v", tc.name, got, want)
			}
		}
	}
}

// slowSender is a plain transport that answers within Send, after a while.
type slowSender struct{ *fake }

func (s slowSender) Send(p ibmad.Packet) error {
	<-time.After(time.Minute)
	return s.fake.Send(p)
}

func TestTheTimeInSendIsNotTheAgents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(answerAtOnce)
		client := ibmad.NewClient(slowSender{f})
		defer client.Close()
		if _, err := client.Do(t.Context(), get(ibmad.ClassPMA, 1, 0)); err != nil || client.Stats().Sent != 1 {
			t.Errorf("%v, %+v", err, client.Stats())
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := client.Do(ctx, get(ibmad.ClassPMA, 1, 0)); !errors.Is(err, context.DeadlineExceeded) || len(f.queries()) != 2 {
			t.Errorf("%v, with %d sent: a request must not go out after its call has returned", err, len(f.queries()))
		}
	})
}

// An agent's ways to treat a request.
var moods = []func(*fake, query){
	answerAtOnce, answerIn1ms, answerIn(300 * ms), neverAnswer,
	func(f *fake, q query) { f.incoming <- ibmad.Packet{Data: q.Data, Lost: true} },
	func(f *fake, q query) { f.push(ms, q.reply(withStatus(ibmad.StatusBusy))) },
	func(f *fake, q query) {
		f.push(0, q.reply())
		f.push(ms, q.reply())
	},
}

// Whatever the agents do, and whenever a job is cut short, each request is reported once
// with its own reply, and no place in a gate stays taken.
func TestPipelinesUnderAnyTreatment(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		script := rapid.SliceOfN(rapid.IntRange(0, len(moods)-1), 1, 30).Draw(t, "script")
		limits := rapid.SliceOfN(rapid.IntRange(0, 4000), 1, 5).Draw(t, "limits in ms")
		lids, batches := rapid.IntRange(1, 40).Draw(t, "lids"), rapid.Bool().Draw(t, "batches")
		failAt := time.Duration(rapid.IntRange(0, 8000).Draw(t, "failure in ms")) * ms
		rapid.SyncTest(t, func(t *rapid.T) {
			f := newFake(func(f *fake, q query) {
				if q.Modifier >= 1000 {
					answerIn1ms(f, q)
				} else {
					moods[script[q.n%len(script)]](f, q)
				}
			})
			transport := ibmad.Transport(f)
			if batches {
				open := make(chan struct{})
				close(open)
				transport = &batcher{fake: f, let: open}
			}
			client := ibmad.NewClient(transport)
			defer client.Close()
			f.cause = io.ErrClosedPipe
			failure := time.AfterFunc(failAt, func() { _ = f.Close() })
			var wg sync.WaitGroup
			for _, limit := range limits {
				wg.Go(func() { runFor(t, client, time.Duration(limit)*ms, lids) })
			}
			if wg.Wait(); !failure.Stop() {
				return
			}
			<-time.After(time.Minute)
			before := len(f.queries())
			pipeline := client.Pipeline()
			for i := range 128 {
				pipeline.Add(get(ibmad.ClassPMA, ibmad.LID(14+i%64), 1000), nil)
			}
			pipeline.Run(t.Context())
			if got := bursts(f.queries()[before:]); !slices.Equal(got, []int{128}) {
				t.Errorf("afterwards in flight: %v", got)
			}
		})
	})
}

// runFor runs 100 requests, half of them added by replies, until the time is up.
func runFor(t *rapid.T, client *ibmad.Client, limit time.Duration, lids int) {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	began, pipeline := time.Now(), client.Pipeline()
	var reports [100]int
	var add func(i int)
	add = func(i int) {
		pipeline.Add(get(ibmad.ClassPMA, ibmad.LID(14+i%lids), ibmad.Modifier(i)), func(reply ibmad.Reply, err error) {
			if reports[i]++; err == nil && echoed(reply) != ibmad.Modifier(i) {
				t.Errorf("request %d got the reply to %d", i, echoed(reply))
			}
			if i < 50 {
				add(i + 50)
			}
		})
	}
	for i := range 50 {
		add(i)
	}
	pipeline.Run(ctx)
	if took := time.Since(began); slices.Min(reports[:]) != 1 || slices.Max(reports[:]) != 1 || took > limit {
		t.Errorf("reports %v after %v, with a limit of %v", reports, took, limit)
	}
}

func TestClosingEndsAPauseForABusyAgent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := start(t, func(f *fake, q query) { f.push(0, q.reply(withStatus(ibmad.StatusBusy))) })
		began := time.Now()
		time.AfterFunc(500*ms, func() { _ = client.Close() })
		if _, err := client.Do(t.Context(), get(ibmad.ClassSA, 1, 0)); !errors.Is(err, ibmad.ErrClosed) || time.Since(began) != 500*ms {
			t.Errorf("%v after %v", err, time.Since(began))
		}
	})
}

// BenchmarkPipeline is [BenchmarkClient] for one goroutine with 64 requests under way.
func BenchmarkPipeline(b *testing.B) {
	client := ibmad.NewClient(&instant{replies: make(chan [ibmad.Size]byte, 256)})
	defer client.Close()
	b.ReportAllocs()
	pipeline, left := client.Pipeline(), b.N
	for lid := range ibmad.LID(64) {
		request := get(ibmad.ClassDirectedSMP, 1+lid, 0)
		var next func(ibmad.Reply, error)
		next = func(_ ibmad.Reply, err error) {
			if err != nil {
				b.Fatal(err)
			}
			if left--; left >= 0 {
				pipeline.Add(request, next)
			}
		}
		next(ibmad.Reply{}, nil)
	}
	pipeline.Run(b.Context())
}

func TestALossReportedDuringSendDoesNotStopTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, f := start(t, func(f *fake, q query) {
			if q.n > 0 { // the first attempt stays open
				f.incoming <- ibmad.Packet{Data: q.Data, Lost: true}
				<-time.After(ms)
			}
		})
		if _, err := client.Do(t.Context(), get(ibmad.ClassPMA, 1, 0)); !errors.Is(err, ibmad.ErrTimeout) || len(f.queries()) != 5 {
			t.Errorf("%v after %d attempts", err, len(f.queries()))
		}
	})
}

// A pipeline whose goroutine is elsewhere must not keep others from the gates.
func TestAnEndedPipelineHoldsNobodyUp(t *testing.T) {
	for _, tc := range []struct {
		name string
		end  func(*ibmad.Client, context.CancelFunc)
		want error
	}{
		{"cancelled", func(_ *ibmad.Client, cancel context.CancelFunc) { cancel() }, nil},
		{"closed", func(client *ibmad.Client, _ context.CancelFunc) { time.AfterFunc(ms, func() { _ = client.Close() }) },
			ibmad.ErrClosed},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := start(t, answerIn1ms)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			pipeline, began := client.Pipeline(), time.Now()
			first := sync.OnceFunc(func() {
				tc.end(client, cancel)
				if _, err := client.Do(t.Context(), get(ibmad.ClassSMP, 1, 0)); !errors.Is(err, tc.want) || time.Since(began) > 5*ms {
					t.Errorf("%s: %v after %v", tc.name, err, time.Since(began))
				}
			})
			for i := range ibmad.LID(1000) {
				pipeline.Add(get(ibmad.ClassSMP, 1+i%100, 0), func(ibmad.Reply, error) { first() })
			}
			pipeline.Run(ctx)
		})
	}
}

func TestNothingIsSentAfterACancel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		client, f := start(t, func(*fake, query) { cancel() })
		pipeline := client.Pipeline()
		for lid := range ibmad.LID(100) {
			pipeline.Add(get(ibmad.ClassPMA, 1+lid, 0), nil)
		}
		if pipeline.Run(ctx); len(f.queries()) != 1 {
			t.Errorf("sent %d", len(f.queries()))
		}
	})
}

func TestFeed(t *testing.T) {
	for _, tc := range []struct {
		name  string
		agent func(*fake, query)
		took  time.Duration
	}{
		{"live devices", answerIn1ms, 10 * ms},
		{"dead ones cost one timeout in all", neverAnswer, 9*50*ms + 2637500*time.Microsecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := start(t, tc.agent)
			pipeline, began := client.Pipeline(), time.Now()
			var lid, reported ibmad.LID
			pipeline.Feed(t.Context(), 10, func() bool {
				if lid++; lid <= 100 {
					pipeline.Add(get(ibmad.ClassPMA, lid, 0), func(ibmad.Reply, error) { reported++ })
				}
				return lid <= 100
			})
			if took := time.Since(began); reported != 100 || took != tc.took {
				t.Errorf("%s: %d after %v, want %v", tc.name, reported, took, tc.took)
			}
		})
	}
}
