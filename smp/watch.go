package smp

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// Subscriber asks the subnet manager for notices. The usual one is a *sa.Cache.
type Subscriber interface {
	Subscribe(ctx context.Context) (Subscription, error)
}

// Update is a subnet as [Watch] has just seen it. Later updates do not change it.
type Update struct {
	Subnet  *Subnet
	Changes []Change // since the update before; none in the first
	Time    time.Time

	// Polling is nil while notices arrive, and otherwise says why they do not.
	Polling error
}

// WithPollEvery sets how often [Watch] discovers the whole subnet while it gets no
// notices. The default is a second for every 500 ports, and at least 2 s.
func WithPollEvery(d time.Duration) Option { return func(s *settings) { s.pollEvery = d } }

// Watch discovers the subnet, and keeps it current until ctx ends or the client is
// closed. It yields an update at first, and then whenever links, nodes, holes or
// [Update.Polling] have changed. It only reads.
//
// On a notice it reads the ports of that switch, and whatever is new behind them.
// Notices that arrive meanwhile, or while the body of the loop runs, are merged. If
// some may have been missed it discovers the subnet again. While it cannot subscribe,
// or with a nil subscriber, it polls.
//
// An update with holes comes with a [*PartialError]. With any other error the update
// is nil, and Watch tries again, unless that is [ibmad.ErrClosed]. It refuses
// [WithStart] and [WithMaxHops].
func Watch(ctx context.Context, client *ibmad.Client, subscriber Subscriber, options ...Option) iter.Seq2[*Update, error] {
	return func(yield func(*Update, error) bool) {
		w := &watcher{client: client, settings: newSettings(options), inbox: newInbox()}
		if whole := newSettings(nil); client == nil || w.start != whole.start || w.maxHops != whole.maxHops {
			yield(nil, errors.New("watch: it needs a client, and takes no start and no limit of hops"))
			return
		}
		var listening sync.WaitGroup
		defer listening.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		listening.Go(func() { w.inbox.listen(ctx, subscriber) })

		for {
			update, err := w.next(ctx)
			if ctx.Err() != nil || !yield(update, err) || errors.Is(err, ibmad.ErrClosed) {
				return
			}
		}
	}
}

// watcher is one run of [Watch].
type watcher struct {
	client *ibmad.Client
	settings
	inbox  *inbox
	agenda agenda

	subnet  *Subnet
	holes   []*NodeError // but for the subnet's conflicts
	polling error
	shown   string // the holes and the polling of the last update

	discovered time.Time     // when the last discovery ended, well or not
	retryAt    time.Time     // of the holes and the links that are not active
	retryGap   time.Duration // from that retry to the next
}

// next works until there is something to yield.
func (w *watcher) next(ctx context.Context) (*Update, error) {
	for {
		job, err := w.await(ctx)
		if err != nil {
			return nil, err
		}
		before := w.subnet
		if err := w.do(ctx, job); err != nil {
			return nil, fmt.Errorf("watch: %w", err)
		}
		if w.subnet == nil {
			continue
		}
		update := &Update{Subnet: w.subnet, Time: time.Now(), Polling: w.polling}
		if before != nil && before != w.subnet {
			update.Changes = changesBetween(before, w.subnet)
		}
		w.agenda.account(job, update.Changes, w.subnet)

		holes := Partial("watch", slices.Concat(w.holes, w.subnet.conflicts))
		state := fmt.Sprint(holes, w.polling != nil)
		if update.Changes != nil || state != w.shown {
			w.shown, w.retryGap = state, 0
			w.scheduleRetry()
			return update, holes
		}
	}
}

// await returns the most urgent job, as soon as there is one.
func (w *watcher) await(ctx context.Context) (*job, error) {
	if err := w.inbox.awaitStart(ctx); err != nil {
		return nil, err
	}
	for {
		mail := w.inbox.take()
		w.polling = mail.lapse
		if errors.Is(mail.lapse, ibmad.ErrClosed) {
			return nil, mail.lapse
		}
		w.agenda.enter(mail, w.subnet)

		wake := time.Now().Add(time.Hour)
		if w.polling != nil || w.subnet == nil || w.agenda.hasStrangers(w.subnet) {
			wake = w.discovered.Add(w.pollInterval())
			w.agenda.discover = w.agenda.discover || !time.Now().Before(wake) && (w.polling != nil || w.agenda.isEmpty())
		}
		if w.polling == nil && !w.retryAt.IsZero() && !time.Now().Before(w.retryAt) {
			w.agenda.retry(w.subnet, w.holes)
			w.scheduleRetry()
		}
		if job := w.agenda.take(); job != nil || mail.lapseChanged {
			return job, nil
		}
		if w.polling == nil && !w.retryAt.IsZero() && w.retryAt.Before(wake) {
			wake = w.retryAt
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-w.inbox.arrived:
		case <-time.After(time.Until(wake)):
		}
	}
}

func (w *watcher) pollInterval() time.Duration {
	const least, perPort = 2 * time.Second, time.Second / 500

	if w.pollEvery > 0 {
		return w.pollEvery
	}
	var d time.Duration
	if w.subnet != nil {
		for _, n := range w.subnet.Nodes {
			d += perPort * time.Duration(n.NumPorts())
		}
	}
	return max(d, least)
}

// scheduleRetry sets when to read again what no notice will tell of: a link's becoming
// active, and a silent node's answering. That is soon after a change, and then ever
// more rarely.
func (w *watcher) scheduleRetry() {
	const first, longest = 100 * time.Millisecond, 5 * time.Minute

	w.retryGap = min(max(2*w.retryGap, first), longest)
	w.retryAt = time.Now().Add(w.retryGap)
}

// do carries out a job, if there is one.
func (w *watcher) do(ctx context.Context, job *job) error {
	if job == nil {
		return nil
	}
	if !job.discover && !slices.ContainsFunc(w.holes, func(e *NodeError) bool { return errors.Is(e, ErrDuplicateGUID) }) {
		if err := w.refresh(ctx, job); !errors.Is(err, errUnclear) {
			return err
		}
	}
	job.discover, w.agenda = true, agenda{}
	subnet, holes, err := discover(ctx, w.client, w.settings)
	w.discovered = time.Now()
	if err != nil {
		w.agenda.failed = true
		return err
	}
	w.subnet, w.holes = subnet, holes
	return nil
}

// refresh reads the job's ports. A notice interrupts one that is not urgent, which
// may be waiting for a node that hangs, and it is done again later.
func (w *watcher) refresh(ctx context.Context, job *job) error {
	work, stop := context.WithCancel(ctx)
	defer stop()
	if job.mayWait() {
		defer w.inbox.onArrival(stop)()
	}
	r := newRefresh(w.client, w.keys, w.subnet)
	job.plan(r)
	subnet, holes, err := r.run(work, w.holes)
	switch {
	case err != nil && work.Err() != nil && ctx.Err() == nil:
		w.agenda.putBack(job)
		return nil
	case err != nil:
		return err
	}
	w.subnet, w.holes = subnet, holes
	return nil
}
