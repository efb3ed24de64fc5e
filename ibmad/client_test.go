package ibmad_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/ibkit/ibkit/ibmad"
)

const ms = time.Millisecond

func TestOneRequest(t *testing.T) {
	from := func(n int, then func(*fake, query)) func(*fake, query) {
		return func(f *fake, q query) {
			if q.n >= n {
				then(f, q)
			}
		}
	}
	status := func(s ibmad.Status) func(*fake, query) {
		return func(f *fake, q query) { f.push(0, q.reply(withStatus(s))) }
	}
	for _, tc := range []struct {
		name       string
		agent      func(*fake, query)
		options    []ibmad.Option
		minTimeout time.Duration
		attempts   int
		want       error
		sent       int
		took       time.Duration
	}{
		{name: "answered", agent: answerAtOnce, sent: 1},
		{name: "two lost", agent: from(2, answerAtOnce), sent: 3, took: 500 * ms},
		{name: "dead", agent: neverAnswer, want: ibmad.ErrTimeout, sent: 5, took: 2637500 * time.Microsecond},
		{
			name: "dead, with options", agent: neverAnswer, options: []ibmad.Option{ibmad.WithTimeout(10 * ms), ibmad.WithRetries(1)},
			want: ibmad.ErrTimeout, sent: 2, took: 25 * ms,
		},
		{name: "slow by nature", agent: from(1, answerAtOnce), minTimeout: 3 * time.Second, sent: 2, took: 3 * time.Second},
		{name: "few attempts", agent: neverAnswer, minTimeout: time.Minute, attempts: 2,
			want: ibmad.ErrTimeout, sent: 2, took: 2 * time.Minute},
		{name: "slow", agent: answerIn(1200 * ms), sent: 4, took: 1200 * ms},
		{name: "as slow as can be", agent: answerIn(2637 * ms), sent: 5, took: 2637 * ms},
		{name: "a later attempt's loss leaves the first open", agent: func(f *fake, q query) {
			if q.n == 0 {
				answerIn(2*time.Second)(f, q)
			} else {
				f.incoming <- ibmad.Packet{Data: q.Data, Lost: true}
			}
		}, sent: 5, took: 2 * time.Second},
		{name: "reported lost", agent: func(f *fake, q query) {
			f.incoming <- ibmad.Packet{Data: q.Data[:ibmad.HeaderSize], Lost: true}
		}, want: ibmad.ErrTimeout, sent: 5},
		{name: "the loss of an earlier attempt does not end this one", agent: func(f *fake, q query) {
			if q.n == 1 {
				f.incoming <- ibmad.Packet{Data: f.queries()[0].Data, Lost: true}
				f.push(100*ms, q.reply())
			}
		}, sent: 2, took: 300 * ms},
		{name: "refused", agent: status(ibmad.StatusInvalidField), want: ibmad.StatusInvalidField, sent: 1},
		{name: "unsupported", agent: status(ibmad.StatusUnsupportedAttribute), want: errors.ErrUnsupported, sent: 1},
	} {
		for _, class := range []ibmad.Class{ibmad.ClassDirectedSMP, ibmad.ClassSMP, ibmad.ClassPMA, ibmad.ClassSA, 0x0a, 0x31} {
			t.Run(tc.name+"/"+class.String(), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					client, f := start(t, tc.agent, tc.options...)
					request, began := get(class, 7, 42), time.Now()
					request.MinTimeout, request.MaxAttempts = tc.minTimeout, tc.attempts
					reply, err := client.Do(t.Context(), request)
					if !errors.Is(err, tc.want) || err == nil && echoed(reply) != 42 {
						t.Errorf("got %+v, %v; want %v", reply, err, tc.want)
					}
					if sent, took := len(f.queries()), time.Since(began); sent != tc.sent || took != tc.took {
						t.Errorf("sent %d in %v, want %d in %v", sent, took, tc.sent, tc.took)
					}
					if stats := client.Stats(); stats.Sent != uint64(tc.sent) || stats.Retries != stats.Sent-1 {
						t.Errorf("%+v", stats)
					}
				})
			})
		}
	}
}

// answerIn drops a reply that comes after its packet's timeout, as the kernel does.
func answerIn(d time.Duration) func(*fake, query) {
	return func(f *fake, q query) {
		if d < q.Timeout {
			f.push(d, q.reply())
		}
	}
}

func TestEachAttemptIsOpenUntilTheEnd(t *testing.T) {
	for _, retries := range []int{0, 1, 4, 7, 8, 9, 20} {
		synctest.Test(t, func(t *testing.T) {
			client, f := start(t, neverAnswer, ibmad.WithRetries(retries))
			request := get(ibmad.ClassPMA, 1, 0)
			request.MinTimeout = 350 * ms
			_, _ = client.Do(t.Context(), request)
			for _, q := range f.queries() {
				if q.Timeout != time.Since(q.at) {
					t.Errorf("attempt %d of %d is open for %v, and the call went on for %v", q.n, 1+retries, q.Timeout, time.Since(q.at))
				}
			}
		})
	}
}

func TestZeroValues(t *testing.T) {
	for _, client := range []*ibmad.Client{nil, {}, ibmad.NewClient(nil)} {
		_, do := client.Do(t.Context(), get(ibmad.ClassPMA, 1, 0))
		_, local := client.LocalPort()
		_, listen := client.Listen(reports)
		_, next := new(ibmad.Listener).Next(t.Context())
		for i, err := range []error{do, local, listen, next, new(ibmad.Listener).Answer(ibmad.Incoming{}, 0, nil, nil)} {
			if !errors.Is(err, ibmad.ErrClosed) {
				t.Errorf("call %d: got %v", i, err)
			}
		}
		if err := errors.Join(client.Close(), new(ibmad.Listener).Close()); err != nil || client.Stats() != (ibmad.Stats{}) {
			t.Errorf("%v, %+v", err, client.Stats())
		}
	}
	client, _ := start(t, answerAtOnce)
	if _, err := client.Do(t.Context(), nil); err == nil {
		t.Error("a nil request was taken")
	}
}

func TestForeignRepliesAreIgnored(t *testing.T) {
	edited := func(edit func(*ibmad.Header)) func(query) []byte {
		return func(q query) []byte { return q.reply(edit) }
	}
	for name, foreign := range map[string]func(query) []byte{
		"TID":       edited(func(h *ibmad.Header) { h.TID++ }),
		"class":     edited(func(h *ibmad.Header) { h.Class = ibmad.ClassPMA }),
		"attribute": edited(func(h *ibmad.Header) { h.Attribute++ }),
		"modifier":  edited(func(h *ibmad.Header) { h.Modifier++ }),
		"method":    edited(func(h *ibmad.Header) { h.Method = ibmad.MethodGetTableResp }),
		"request":   func(q query) []byte { return q.Data },
		"short":     func(q query) []byte { return q.reply()[:ibmad.Size-1] },
		"no header": func(q query) []byte { return q.reply()[:ibmad.HeaderSize-1] },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, _ := start(t, func(f *fake, q query) {
					f.push(0, foreign(q))
					f.push(ms, q.reply())
				})
				began := time.Now()
				_, err := client.Do(t.Context(), get(ibmad.ClassSMP, 1, 1))
				if took, stats := time.Since(began), client.Stats(); err != nil || took != ms || stats.Ignored != 1 {
					t.Errorf("%v after %v, %+v", err, took, stats)
				}
			})
		})
	}
}

func TestEachCallerGetsItsOwnReply(t *testing.T) {
	for seed := range uint64(5) {
		synctest.Test(t, func(t *testing.T) {
			client, _ := start(t, func(f *fake, q query) {
				random := rand.New(rand.NewPCG(seed, uint64(q.n)))
				for range random.IntN(4) { // lost, answered or repeated, and often late
					f.push(time.Duration(random.IntN(400))*ms, q.reply())
				}
			}, ibmad.WithRetries(20))
			var wg sync.WaitGroup
			for caller := range ibmad.Modifier(200) {
				wg.Go(func() {
					for i := range ibmad.Modifier(10) {
						own := caller*10 + i
						reply, err := client.Do(t.Context(), get(ibmad.ClassPMA, ibmad.LID(1+caller%50), own))
						if err != nil || echoed(reply) != own {
							t.Errorf("seed %d, request %d: %+v, %v", seed, own, reply.Header, err)
						}
					}
				})
			}
			wg.Wait()
		})
	}
}

func TestBusy(t *testing.T) {
	for _, tc := range []struct {
		busy, sent int
		want       error
	}{{busy: 7, sent: 8}, {busy: 1000, sent: 11, want: ibmad.StatusBusy}} {
		synctest.Test(t, func(t *testing.T) {
			client, f := start(t, func(f *fake, q query) {
				if q.n < tc.busy {
					f.push(0, q.reply(withStatus(ibmad.StatusBusy)))
					return
				}
				answerAtOnce(f, q)
			})
			_, err := client.Do(t.Context(), get(ibmad.ClassSA, 1, 0))
			sent := f.queries()
			if !errors.Is(err, tc.want) || len(sent) != tc.sent {
				t.Fatalf("%v after %d MADs, want %v after %d", err, len(sent), tc.want, tc.sent)
			}
			for i := 1; i < len(sent); i++ {
				if pause := sent[i].at.Sub(sent[i-1].at); pause < ms<<(i-1) {
					t.Errorf("pause %d was only %v", i, pause)
				}
			}
		})
	}
}

func TestRedirection(t *testing.T) {
	moved := ibmad.ClassPortInfo{RedirectLID: 9, RedirectSL: 3, RedirectQP: 77, RedirectQKey: 0x1234, RedirectPKey: 0x8001}
	for _, tc := range []struct {
		name    string
		to      ibmad.ClassPortInfo
		forever bool
		nvidia  bool
		sent    int
		want    error
	}{
		{name: "once", to: moved, sent: 2},
		{name: "behind a vendor key", to: moved, nvidia: true, sent: 2},
		{name: "in a circle", to: moved, forever: true, sent: 5, want: ibmad.StatusRedirect},
		{name: "to no LID", sent: 1, want: ibmad.StatusRedirect},
	} {
		class, offset := ibmad.ClassPMA, 64
		if tc.nvidia {
			class, offset = 0x0a, 32
		}
		t.Run(tc.name, func(t *testing.T) {
			client, f := start(t, func(f *fake, q query) {
				if q.n > 0 && !tc.forever {
					answerAtOnce(f, q)
					return
				}
				mad := q.reply(withStatus(ibmad.StatusRedirect), func(h *ibmad.Header) { h.Attribute = tc.to.AttributeID() })
				_, _ = tc.to.AppendBinary(mad[:offset])
				f.push(0, mad)
			}, ibmad.WithTimeout(time.Minute))
			_, err := client.Do(t.Context(), get(class, 1, 0))
			sent := f.queries()
			if !errors.Is(err, tc.want) || len(sent) != tc.sent {
				t.Fatalf("%v after %d MADs", err, len(sent))
			}
			want := ibmad.Endpoint{LID: 9, SL: 3, QP: 77, QKey: 0x1234, PKey: 0x8001}
			if len(sent) > 1 && sent[1].Peer != want {
				t.Errorf("went to %+v", sent[1].Peer)
			}
		})
	}
}

func TestWhatIsSent(t *testing.T) {
	client, f := start(t, answerAtOnce, ibmad.WithTimeout(time.Minute))
	route := ibmad.NewRoute(1, 200, 3)
	for _, tc := range []struct {
		class ibmad.Class
		want  ibmad.Endpoint
	}{
		{ibmad.ClassDirectedSMP, ibmad.Endpoint{LID: ibmad.PermissiveLID}},
		{ibmad.ClassSMP, ibmad.Endpoint{LID: 5}},
		{ibmad.ClassPMA, ibmad.Endpoint{LID: 5, SL: 2, QP: ibmad.QP1, QKey: ibmad.GSIQKey}},
	} {
		_, err := client.Do(t.Context(), &ibmad.Request{
			To: ibmad.Endpoint{LID: 5, SL: 2}, Route: route, Class: tc.class, Method: ibmad.MethodSet,
			ClassHeader: []byte{0xaa}, Data: []byte{0xbb},
		})
		q := f.queries()[len(f.queries())-1]
		if err != nil || q.Peer != tc.want || q.BaseVersion != 1 || q.Data[24] != 0xaa || q.Data[64] != 0xbb {
			t.Errorf("%v: %v, %+v", tc.class, err, q)
		}
		if got, ok := ibmad.RouteOf(q.Data); ok != (tc.class == ibmad.ClassDirectedSMP) || ok && got != route {
			t.Errorf("%v: route %v, %v", tc.class, got, ok)
		}
	}
}

func TestBadRequestsAreNotSent(t *testing.T) {
	client, f := start(t, answerAtOnce)
	for want, edit := range map[string]func(*ibmad.Request){
		"no LID":           func(r *ibmad.Request) { r.To.LID = 0 },
		"no SL 16":         func(r *ibmad.Request) { r.To.SL = 16 },
		"not 0 and 193":    func(r *ibmad.Request) { r.Data = make([]byte, 193) },
		"not 41 and 0":     func(r *ibmad.Request) { r.ClassHeader = make([]byte, 41) },
		"is not a request": func(r *ibmad.Request) { r.Method = ibmad.MethodGetResp },
		"63 hops": func(r *ibmad.Request) {
			r.Class, r.Route = ibmad.ClassDirectedSMP, ibmad.NewRoute(slices.Repeat([]ibmad.PortNum{1}, 64)...)
		},
	} {
		request := get(ibmad.ClassPMA, 1, 0)
		edit(request)
		if _, err := client.Do(t.Context(), request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if sent := f.queries(); len(sent) != 0 {
		t.Errorf("sent %+v", sent)
	}
}

func TestWaitingCallersAreLetGo(t *testing.T) {
	for _, tc := range []struct {
		name string
		end  func(*ibmad.Client, *fake, context.CancelFunc)
		want []error
	}{
		{"cancel", func(_ *ibmad.Client, _ *fake, cancel context.CancelFunc) { cancel() }, []error{context.Canceled}},
		{"close", func(c *ibmad.Client, _ *fake, _ context.CancelFunc) { _ = c.Close() }, []error{ibmad.ErrClosed}},
		{"transport fails", func(_ *ibmad.Client, f *fake, _ context.CancelFunc) {
			f.cause = io.ErrClosedPipe
			_ = f.Close()
		}, []error{ibmad.ErrClosed, io.ErrClosedPipe}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, f := start(t, neverAnswer)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				began := time.Now()
				var wg sync.WaitGroup
				for i := range ibmad.LID(100) { // in flight, and queued at either gate
					wg.Go(func() {
						_, err := client.Do(ctx, get(ibmad.ClassSMP, 1+i%10, 0))
						for _, want := range tc.want {
							if !errors.Is(err, want) {
								t.Errorf("got %v, want %v", err, want)
							}
						}
					})
				}
				synctest.Wait()
				tc.end(client, f, cancel)
				wg.Wait()
				if took := time.Since(began); took != 0 {
					t.Errorf("took %v", took)
				}
			})
		})
	}
}

func TestBeforeClose(t *testing.T) {
	client, f := start(t, answerAtOnce)
	client.BeforeClose(func() { t.Error("it was removed") })()
	var remove func()
	remove = client.BeforeClose(func() {
		remove()
		if _, err := client.Do(t.Context(), get(ibmad.ClassSA, 1, 0)); err != nil {
			t.Error(err)
		}
	})
	if err := errors.Join(client.Close(), client.Close()); err != nil || len(f.queries()) != 1 {
		t.Errorf("%v after %d requests", err, len(f.queries()))
	}
}

// instant answers each request as it is sent.
type instant struct {
	ibmad.Transport
	replies chan [ibmad.Size]byte
	last    [ibmad.Size]byte
}

func (i *instant) Send(p ibmad.Packet) error {
	reply := [ibmad.Size]byte(p.Data)
	reply[3] = byte(ibmad.MethodGetResp)
	i.replies <- reply
	return nil
}

func (i *instant) Receive() (p ibmad.Packet, err error) {
	var open bool
	if i.last, open = <-i.replies; !open {
		return p, ibmad.ErrClosed
	}
	return ibmad.Packet{Data: i.last[:]}, nil
}

func (i *instant) Close() error {
	close(i.replies)
	return nil
}

// BenchmarkClient measures what the client costs for a request, with the channel
// of a transport that answers at once.
func BenchmarkClient(b *testing.B) {
	for name, callers := range map[string]int{"1 caller": 1, "64 callers": 64, "512 callers": 512} {
		b.Run(name, func(b *testing.B) {
			client := ibmad.NewClient(&instant{replies: make(chan [ibmad.Size]byte, 256)})
			defer client.Close()
			b.ReportAllocs()
			ctx := b.Context()
			var wg sync.WaitGroup
			for caller := range callers {
				wg.Go(func() {
					request := get(ibmad.ClassDirectedSMP, ibmad.LID(1+caller), 0)
					for i := caller; i < b.N; i += callers {
						if _, err := client.Do(ctx, request); err != nil {
							b.Error(err)
						}
					}
				})
			}
			wg.Wait()
		})
	}
}

func TestAClosedClientIsCollected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := ibmad.NewClient(newFake(answerAtOnce))
		left := weak.Make(client)
		_ = client.Close()
		synctest.Wait()
		if runtime.GC(); left.Value() != nil {
			t.Error("something still holds it")
		}
	})
}
