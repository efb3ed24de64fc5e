package sa

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// receiver takes a client's Reports, and hands their notices to its subscriptions.
// The subscriptions must share one receiver, because the SA keeps a single record
// for them all. Otherwise the first to close would end the others.
type receiver struct {
	client *ibmad.Client

	// A goroutine must put a token in turn before it starts or stops the receiver. Both send MADs, and
	// so can take a while.
	turn chan struct{}
	stop func(context.Context) error // nil while it is not running

	mu      sync.Mutex
	readers map[*subscription]bool
	failure error                  // why no notices arrive for now
	recent  map[reportID]time.Time // when each came; the SA repeats one for about a second
}

// farewellTime is how long the end of a subscription waits for the SA. A dead SA must not
// hold up a program that was told to stop, and a slow SA will still get the request.
const farewellTime = 500 * time.Millisecond

// receivers has the receiver of each client that has subscribed, until the client is closed.
var receivers sync.Map

func receiverOf(client *ibmad.Client) *receiver {
	held, known := receivers.LoadOrStore(client, &receiver{client: client, turn: make(chan struct{}, 1)})
	r, _ := held.(*receiver)
	if !known {
		client.BeforeClose(func() {
			receivers.Delete(client)
			ctx, cancel := context.WithTimeout(context.Background(), farewellTime)
			defer cancel()
			_ = r.inTurn(ctx, func() error { return r.halt(ctx) })
		})
	}
	return r
}

func (r *receiver) inTurn(ctx context.Context, do func() error) error {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// add starts the receiver for its first reader. The callers of add, remove and halt must hold the turn.
func (r *receiver) add(ctx context.Context, s *subscription) error {
	if r.stop == nil {
		return r.start(ctx, s)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure == nil {
		r.readers[s] = true
	}
	return r.failure
}

// remove stops the receiver after its last reader.
func (r *receiver) remove(ctx context.Context, s *subscription) error {
	r.mu.Lock()
	delete(r.readers, s)
	left := len(r.readers)
	r.mu.Unlock()
	if left > 0 {
		return nil
	}
	return r.halt(ctx)
}

// halt takes our record off the SA, if the receiver is running.
func (r *receiver) halt(ctx context.Context) error {
	stop := r.stop
	if stop == nil {
		return nil
	}
	r.stop = nil
	ctx, cancel := context.WithTimeout(ctx, farewellTime)
	defer cancel()
	return stop(ctx)
}

func (r *receiver) start(ctx context.Context, first *subscription) error {
	reports := ibmad.RequestKind{Class: ibmad.ClassSA, ClassVersion: ClassVersion, Method: ibmad.MethodReport}
	listener, err := r.client.Listen(reports)
	if err != nil {
		return err
	}
	entry := &registration{client: r.client, qp: listener.QP()}
	if err := entry.begin(ctx); err != nil {
		return errors.Join(err, listener.Close())
	}
	r.readers, r.failure, r.recent = map[*subscription]bool{first: true}, nil, map[reportID]time.Time{}

	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var receiving, renewing sync.WaitGroup
	receiving.Go(func() {
		r.receive(listener)
		cancel()
	})
	renewing.Go(func() { r.renew(running, entry) })
	r.stop = func(ctx context.Context) error {
		cancel()
		renewing.Wait()
		// Reports are answered until the SA knows that it is to send no more.
		err := errors.Join(entry.end(ctx), listener.Close())
		receiving.Wait()
		if errors.Is(err, ibmad.ErrClosed) {
			return nil
		}
		return err
	}
	return nil
}

// receive answers Reports until the listener or the client is closed.
func (r *receiver) receive(listener *ibmad.Listener) {
	for {
		report, err := listener.Next(context.Background())
		if errors.Is(err, ibmad.ErrMissed) {
			r.tell(event{err: smp.ErrNoticesMissed})
			continue
		} else if err != nil {
			r.tell(event{err: err})
			return
		}
		var notice Notice
		if report.Attribute != notice.AttributeID() || notice.UnmarshalBinary(report.Data) != nil {
			continue
		}
		// If the answer is lost, the SA repeats the Report, and it is answered again.
		_ = listener.Answer(report, 0, nil, report.Data[:min(len(report.Data), perSegment)])
		if notice.Generic && r.isFromManager(report) && r.isNew(reportID{report.TID, notice.Decode()}) {
			r.tell(event{notice: notice.Decode()})
		}
	}
}

// isFromManager reports whether a Report came from the subnet manager. Any host can send one.
func (r *receiver) isFromManager(report ibmad.Incoming) bool {
	local, err := r.client.LocalPort()
	return err != nil || report.From.LID>>local.LMC == local.SMLID>>local.LMC
}

// renew keeps the SA's record of us in force until ctx ends.
func (r *receiver) renew(ctx context.Context, entry *registration) {
	const interval = 3 * time.Second

	for {
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return
		}
		lapsed, err := entry.renew(ctx)
		if ctx.Err() != nil {
			return
		}
		r.mu.Lock()
		maps.DeleteFunc(r.recent, func(_ reportID, came time.Time) bool { return time.Since(came) > interval })
		wasFailing := r.failure != nil
		r.mu.Unlock()
		if err != nil && !wasFailing {
			r.tell(event{err: fmt.Errorf("no notices until the SA takes the subscription again: %w", err)})
		} else if err == nil && (lapsed || wasFailing) {
			r.tell(event{err: smp.ErrNoticesMissed})
		}
	}
}

func (r *receiver) tell(e event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case errors.Is(r.failure, ibmad.ErrClosed):
		return
	case errors.Is(e.err, smp.ErrNoticesMissed):
		r.failure = nil
		clear(r.recent) // a new manager uses the old one's TIDs again
	case e.err != nil:
		r.failure = e.err
	}
	for s := range r.readers {
		s.push(e)
	}
}

func (r *receiver) isNew(id reportID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, seen := r.recent[id]
	r.recent[id] = time.Now()
	return !seen
}

// reportID is what a Report has in common with its repeats.
type reportID struct {
	tid    ibmad.TID
	notice smp.Notice
}
